"""Any supported file to a `Table`. The content decides the format, not the file's name."""

import gzip
import io
import re
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnflow.data.limits import check_bytes
from knnflow.data.reading.cells import as_text, is_text, to_mask
from knnflow.data.reading.frames import read_parquet
from knnflow.data.reading.layout import BLANK
from knnflow.data.reading.numerals import NumberReader
from knnflow.data.reading.table import ReadOptions, Remark, Table, count_from_one
from knnflow.errors import UserError, did_you_mean
from knnflow.method.arrays import BoolArray

_GZIP = b"\x1f\x8b"
_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum):?")


def read_table(path: Path, options: ReadOptions) -> Table:
    """Read a text file, a workbook or a Parquet file, gzipped or not."""
    content = _read_bytes(path)
    if content.startswith(_PARQUET) and b"\0" in content:
        table = read_parquet(path.name, content, options)
    else:
        if content.startswith(_WORKBOOKS):
            from knnflow.data.reading.workbook import read_workbook as read
        else:
            from knnflow.data.reading.delimited import read_delimited as read
        table = _without_total_row(_without_blank_rows(read(path.name, content, options)))
    if not len(table):
        raise UserError(f"{table.source} has no rows.\nCheck that it is the right file.")
    return table


def _read_bytes(path: Path) -> bytes:
    try:
        check_bytes(path.name, path.stat().st_size)
        content = path.read_bytes()
        return _decompress(path.name, content) if content.startswith(_GZIP) else content
    except FileNotFoundError:
        neighbours = [other.name for other in path.parent.glob("*")]
        raise UserError(f"{path} does not exist.{did_you_mean(path.name, neighbours)}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is a damaged gzip file ({error}).\nCopy it again.") from None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}.") from None


def _decompress(source: str, content: bytes) -> bytes:
    # The last four bytes state the size, modulo 4 GiB: enough to refuse most at once. A file
    # cut short ends in anything, so a size that deflate could not reach is not believed.
    stated = int.from_bytes(content[-4:], "little")
    if stated <= 1032 * len(content):
        check_bytes(source, stated)
    unpacked = io.BytesIO()
    with gzip.open(io.BytesIO(content)) as file:
        while block := file.read(1 << 24):
            unpacked.write(block)
            check_bytes(source, unpacked.tell())
    return unpacked.getvalue()


def _is_blank(column: pa.Array) -> BoolArray:
    if not is_text(column):
        return to_mask(column.is_null())
    return to_mask(pc.match_substring_regex(column, f"^{BLANK}$"))


def _without_blank_rows(table: Table) -> Table:
    blank = np.flatnonzero(_is_blank(table.columns[0]))
    for column in table.columns[1:]:
        if not len(blank):
            return table
        blank = blank[_is_blank(column.take(blank))]
    table = table.take(np.delete(np.arange(len(table)), blank))
    return replace(table, rows=count_from_one(len(table)))


def _without_total_row(table: Table) -> Table:
    """Leave out a last row that is called a total and does hold the sum of some column."""
    leading = (as_text(column[-1:])[0].as_py() for column in table.columns[:3])
    if len(table) < 3 or not any(map(_TOTAL.fullmatch, leading)):
        return table
    reader = NumberReader(table, missing=())
    columns = (reader.read(position).values for position in range(len(table.columns)))
    if not any(x[-1] and np.isclose(x[-1], np.nansum(x[:-1]), rtol=1e-3) for x in columns):
        return table
    phrase = f"{table.line_word} {table.lines[-1]}, which holds totals"
    return table.take(np.arange(len(table) - 1)).with_remark(
        Remark("ignored", "summary_rows", phrase)
    )
