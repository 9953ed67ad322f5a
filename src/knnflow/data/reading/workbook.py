"""Workbooks: xlsx, xlsb, xls and ods."""

import io
import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from knnflow.data.limits import check_shape
from knnflow.data.names import quote
from knnflow.data.reading.layout import find_layout
from knnflow.data.reading.markup import Cell, Markup, ods_markup, xls_markup, xlsx_markup
from knnflow.data.reading.parts import Part, choose_part
from knnflow.data.reading.records import Record, take_head
from knnflow.data.reading.spare_rows import without_blank_rows
from knnflow.data.reading.table import ReadOptions, Remark, Table, count_from_one
from knnflow.phrases import counted

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

WORKBOOK_MEMBERS = frozenset(["xl/workbook.xml", "xl/workbook.bin", "content.xml"])
"""A zip that holds one of these is a workbook."""

Rows = list[list[Any]]


def read_workbook(source: str, content: bytes, options: ReadOptions) -> Table:
    """Read the sheet that `options` names, or else the one that holds the table."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    content, markups = _markup(source, content)
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    heights: dict[str, int] = {}

    def read(name: str) -> Table:
        markup = markups.get(name, Markup())
        sheet = book.get_sheet_by_name(name, load_merged_cells=markup.merged is None)
        heights[name] = sheet.height
        return _read_sheet(f"{source}, sheet {quote(name)}", sheet, markup, options)

    parts = [
        Part(
            entry.name,
            partial(read, entry.name),
            partial(heights.__getitem__, entry.name),
            entry.typ != SheetTypeEnum.WorkSheet or entry.visible != SheetVisibleEnum.Visible,
        )
        for entry in book.sheets_metadata
    ]
    return choose_part(source, parts, options, noun="sheet")


def _markup(source: str, content: bytes) -> tuple[bytes, dict[str, Markup]]:
    if not content.startswith(b"PK"):
        return content, xls_markup(source, content)
    members = zipfile.ZipFile(io.BytesIO(content)).namelist()
    if "xl/workbook.xml" in members:
        return xlsx_markup(source, content)
    return content, ods_markup(source, content) if "content.xml" in members else {}


def _read_sheet(source: str, sheet: "CalamineSheet", markup: Markup, options: ReadOptions) -> Table:
    check_shape(f"{source},", sheet.height, sheet.width)
    rows: Rows = sheet.to_python()
    top, left = sheet.start or (0, 0)
    for row, column in markup.percentages:
        with suppress(IndexError):  # An empty cell can have a format too.
            if row >= top and column >= left:
                rows[row - top][column - left] = _as_percentage(rows[row - top][column - left])
    ranges = sheet.merged_cell_ranges if markup.merged is None else markup.merged
    n_spread = sum(
        _spread(rows, (first[0] - top, first[1] - left), (last[0] - top, last[1] - left))
        for first, last in ranges
    )
    lines = np.array(markup.lines or count_from_one(len(rows)) + top, dtype=np.int64)
    numbered = zip(lines.tolist(), rows, strict=True)
    records = (Record(line, list(map(_as_text, row))) for line, row in numbered)
    head = take_head(record for record in records if record.line > (options.skip_lines or 0))
    layout = find_layout(source, head, options)
    start = int(np.searchsorted(lines, layout.first_line))
    table = Table(
        source,
        options,
        layout.headings and layout.headings + [""] * (sheet.width - layout.width),
        [_as_column(cells) for cells in zip(*rows[start:], strict=True)],
        rows=count_from_one(len(rows) - start),
        lines=lines[start:],
        remarks=layout.remarks,
        further_headers=layout.further_headers,
    )
    if n_spread:
        phrase = f"{counted(n_spread, 'merged cell')}, repeating each in the cells that it covers"
        table = table.with_remark(Remark("encoded", "merged_cells", phrase))
    return without_blank_rows(table)


def _spread(rows: Rows, first: Cell, last: Cell) -> bool:
    """Repeat a merged cell over its range, unless it is a title: wide, and alone in its row."""
    (top, left), (bottom, right) = first, last
    if not (0 <= top < len(rows) and 0 <= left < len(rows[0])) or rows[top][left] == "":
        return False
    if right > left and rows[top].count("") == len(rows[top]) - 1:
        return False
    values = [rows[top][left]] * (min(right + 1, len(rows[0])) - left)
    for row in rows[top : bottom + 1]:
        row[left : right + 1] = values
    return True


def _as_percentage(cell: object) -> object:
    if isinstance(cell, bool) or not isinstance(cell, float | int):
        return cell
    # Fifteen digits, as spreadsheets show, undo the rounding error of the product.
    return _as_text(float(f"{cell * 100:.15g}")) + "%"


def _as_column(cells: Sequence[object]) -> pa.Array:
    if set(map(type, cells)) <= {float, int}:
        return pa.array(cells, pa.float64())
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pa.array([None if cell == "" else cell for cell in cells], pa.float64())
    return pa.array(map(_as_text, cells), pa.string())


def _as_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell).strip()
    text = repr(cell).removesuffix(".0")
    # A stored number is never in doubt, so it must not look like a thousand written "1.234".
    return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
