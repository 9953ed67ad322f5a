"""Small tables as lists of rows, which spares the plotting jobs the import of pandas."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from knnflow.data.stored.parquet import read_columns

Record = dict[str, Any]


def read_records(path: Path) -> list[Record]:
    """Read a table as one dictionary per row."""
    columns = read_columns(path)
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def where(records: Iterable[Record], **values: object) -> list[Record]:
    """Keep the rows that hold all the given values."""
    return [row for row in records if all(row[name] == value for name, value in values.items())]


def pluck(records: Iterable[Record], name: str) -> list[Any]:
    """Return one column."""
    return [row[name] for row in records]


def group_by(records: Iterable[Record], *names: str) -> dict[tuple[Any, ...], list[Record]]:
    """Gather the rows that agree on the named columns, in order of first appearance."""
    groups: dict[tuple[Any, ...], list[Record]] = {}
    for row in records:
        groups.setdefault(tuple(row[name] for name in names), []).append(row)
    return groups
