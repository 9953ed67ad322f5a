"""From a path and the settings to one `Table`."""

from pathlib import Path

from knnflow.data.limits import check_bytes
from knnflow.data.reading.formats import read_content
from knnflow.data.reading.spare_rows import without_summary_rows
from knnflow.data.reading.table import ReadOptions, Table
from knnflow.errors import UserError, did_you_mean


def read_table(path: Path, options: ReadOptions) -> Table:
    """Read a file in any format."""
    table = read_content(path.name, _read_bytes(path), options)
    if not len(table):
        raise UserError(f"{table.source} has no rows.\nCheck that it is the right file.")
    return table if options.every_row else without_summary_rows(table)


def _read_bytes(path: Path) -> bytes:
    try:
        check_bytes(path.name, path.stat().st_size)
        return path.read_bytes()
    except FileNotFoundError:
        neighbours = [other.name for other in path.parent.glob("*")]
        raise UserError(f"{path} does not exist.{did_you_mean(path.name, neighbours)}") from None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None
