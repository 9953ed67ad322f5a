"""Workbooks: xlsx, xlsb, xls and ods."""

import io
import re
import zipfile
from collections.abc import Sequence

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from knnflow.data.limits import check_bytes, check_shape
from knnflow.data.names import NameIndex, quote, quote_some
from knnflow.data.reading.layout import Record, count_expected, find_layout, take_head
from knnflow.data.reading.table import ReadOptions, Remark, Table, count_from_one
from knnflow.errors import UserError
from knnflow.phrases import counted

_DWARFS = 5
"""A sheet this many times larger than its rivals is the table; they are notes or summaries."""


def read_workbook(source: str, content: bytes, options: ReadOptions) -> Table:
    """Read the sheet that `options` names, or else the one that holds the table."""
    try:
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                check_bytes(source, sum(member.file_size for member in archive.infolist()))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if not options.sheet:
            return _find_table(source, book, options)
        setting = f"{source}, {options.prefix}sheet"
        position = NameIndex(book.sheet_names).match_or_count(str(options.sheet), setting=setting)
        return _read_sheet(source, _load(source, book, book.sheet_names[position]), options)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise UserError(
            f"{source} cannot be opened as a workbook ({error}).\n"
            "Save it again as xlsx or CSV, without a password."
        ) from None


def _find_table(source: str, book: CalamineWorkbook, options: ReadOptions) -> Table:
    tables: dict[str, Table] = {}
    failures = []
    for entry in book.sheets_metadata:
        if entry.typ == SheetTypeEnum.WorkSheet and entry.visible == SheetVisibleEnum.Visible:
            sheet = _load(source, book, entry.name)
            try:
                tables[entry.name] = _read_sheet(source, sheet, options)
            except UserError as error:
                failures.append((sheet.height, error))
    hits = {name: count_expected(table.names, options) for name, table in tables.items()}
    # A sheet that could not be read matters only if it may have been the table.
    height, failure = max(failures, key=lambda pair: pair[0], default=(0, None))
    if failure and not any(hits.values()) and height >= max(map(len, tables.values()), default=0):
        raise failure
    if not tables:
        raise UserError(f"{source} has no visible sheet.\nName one in {options.prefix}sheet.")

    sizes = {name: len(table) * len(table.columns) for name, table in tables.items()}
    fitting = [name for name in tables if hits[name] == max(hits.values())]
    best = max(fitting, key=sizes.__getitem__)
    rivals = [
        name
        for name in fitting
        if sizes[name] * _DWARFS > sizes[best] or tables[name].names == tables[best].names
    ]
    if len(rivals) > 1:
        raise UserError(
            f"{source}: the table could be on any of the sheets {quote_some(rivals)}.\n"
            f"Name one in {options.prefix}sheet."
        )
    table = tables[best]
    if others := len(tables) - 1:
        phrase = f"{counted(others, 'sheet')} other than {quote(best)}"
        return table.with_remark(Remark("ignored", "other_sheets", phrase))
    return table


def _load(source: str, book: CalamineWorkbook, name: str) -> CalamineSheet:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    check_shape(f"{source}, sheet {quote(name)},", sheet.height, sheet.width)
    return sheet


def _read_sheet(source: str, sheet: CalamineSheet, options: ReadOptions) -> Table:
    source = f"{source}, sheet {quote(sheet.name)}"
    top = sheet.start[0] + 1 if sheet.start else 1
    rows = sheet.to_python()
    records = (Record(line, list(map(_as_text, row))) for line, row in enumerate(rows, top))
    head = take_head(record for record in records if record.line > (options.skip_lines or 0))
    layout = find_layout(source, head, options)
    body = rows[layout.first_line - top :]
    headings = layout.headings and layout.headings + [""] * (sheet.width - layout.width)
    return Table(
        source,
        options,
        headings,
        [_as_column(cells) for cells in zip(*body, strict=True)],
        rows=count_from_one(len(body)),
        lines=count_from_one(len(body)) + layout.first_line - 1,
        remarks=layout.remarks,
    )


def _as_column(cells: Sequence[object]) -> pa.Array:
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pa.array([None if cell == "" else cell for cell in cells], pa.float64())
    return pa.array(map(_as_text, cells), pa.string())


def _as_text(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell).strip()
    text = repr(cell).removesuffix(".0")
    # A stored number is never in doubt, so it must not look like a thousand written "1.234".
    return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text
