"""How large a table may be. The limits are far above real use; they make a mistake fail fast."""

from knnflow.errors import UserError

MAX_BYTES = 2_000_000_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 200_000
MAX_CELLS = 250_000_000
MAX_CLASSES = 1_000


class LimitError(UserError):
    """A table that is too large, however it is read."""


def check_bytes(source: str, size: int) -> None:
    """Refuse a file that is too large, on disk or once decompressed."""
    _check(source, size, MAX_BYTES, "bytes (uncompressed)")


def check_shape(source: str, rows: int, columns: int) -> None:
    """Refuse a table with too many rows, columns or cells."""
    _check(source, rows, MAX_ROWS, "rows")
    _check(source, columns, MAX_COLUMNS, "columns")
    check_cells(source, rows * columns)


def check_cells(source: str, cells: int) -> None:
    """Refuse a table with too many cells."""
    _check(source, cells, MAX_CELLS, "cells")


def _check(source: str, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise LimitError(
            f"{source} is past the limit of {limit:,} {unit}.\n"
            "Save only the rows and columns that the study needs."
        )
