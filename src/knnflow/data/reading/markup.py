"""What calamine does not tell about a workbook: percent formats, and merged cells in ods.

Calamine also allocates the whole box around a sheet's cells, so a stray cell in a far corner is
dealt with before it opens the file.
"""

import io
import re
import zipfile
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from xml.etree import ElementTree

from knnflow.data.limits import check_cells, check_shape
from knnflow.data.names import quote
from knnflow.errors import UserError

Cell = tuple[int, int]
"""A row and a column, from 0."""

_SMALL_BOX = 3_000_000
_CELLS_PER_VALUE = 10
_BUILT_IN_PERCENT = ("9", "10")
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')
_FILLED_CELL = re.compile(rb'c (?=[^>]*?\br="([A-Z]+)(\d+)")[^>]*(?<!/)>')
_PLACE = re.compile(rb' r="([A-Z]+)(\d+)')
_REFERENCE = re.compile(rb'(?:(?<= r=")|(?<= ref=")|(?<=\d:))([A-Z]{1,3})(\d+)(?=[":])')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


@dataclass
class Markup:
    """The facts about one sheet."""

    percentages: list[Cell] = field(default_factory=list)
    merged: list[tuple[Cell, Cell]] | None = None
    """The first and last cell of each range, or `None` where calamine knows them."""
    lines: Sequence[int] | None = None
    """The number that each row had, if empty rows were squeezed out."""


def xlsx_markup(source: str, content: bytes) -> tuple[bytes, dict[str, Markup]]:
    """Return an xlsx file without vast empty areas, and each sheet's markup."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    styles = b"|".join(_percent_styles(archive))
    percent_cell = re.compile(rb'c (?=[^>]*?\bs="(?:%b)")[^>]*?\br="([A-Z]+)(\d+)"' % styles)
    markups, squeezed = {}, {}
    for name, path in _sheet_paths(archive).items():
        xml, markup = archive.read(path), Markup()
        if _is_sparse(xml):
            xml, markup.lines = _squeeze(f"{source}, sheet {quote(name)},", xml)
            squeezed[path] = xml
        if styles:
            found = percent_cell.findall(xml)
            markup.percentages = [(int(row) - 1, _column(letters)) for letters, row in found]
        markups[name] = markup
    if not squeezed:
        return content, markups
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as rewritten:
        for path in archive.namelist():
            rewritten.writestr(path, squeezed.get(path) or archive.read(path))
    return copy.getvalue(), markups


def xls_markup(source: str, content: bytes) -> dict[str, Markup]:
    """Return the markup of each sheet of an xls file, and refuse a sheet that is nearly empty."""
    import xlrd

    try:
        book = xlrd.open_workbook(
            file_contents=content,
            formatting_info=True,
            ragged_rows=True,
            ignore_workbook_corruption=True,
            logfile=io.StringIO(),
        )
    except Exception:  # Calamine opens some irregular files that xlrd does not, or says why not.
        return {}
    formats = {key for key, entry in book.format_map.items() if _is_percent(entry.format_str or "")}
    styles = {style.xf_index for style in book.xf_list if style.format_key in formats}
    markups, empty = {}, (xlrd.XL_CELL_EMPTY, xlrd.XL_CELL_BLANK)
    for sheet in book.sheets():
        kinds = enumerate(map(sheet.row_types, range(sheet.nrows)))
        cells = [(i, j) for i, row in kinds for j, kind in enumerate(row) if kind not in empty]
        if cells:
            height, width = cells[-1][0] + 1, max(column for _, column in cells) + 1
            _refuse_if_sparse(source, sheet.name, height, width, len(cells))
        shown = [cell for cell in cells if sheet.cell_xf_index(*cell) in styles] if styles else []
        markups[sheet.name] = Markup(shown)
    return markups


def ods_markup(source: str, content: bytes) -> dict[str, Markup]:
    """Return the markup of each sheet of an ods file, and refuse a sheet that is nearly empty."""
    markups: dict[str, Markup] = {}
    percentages: list[Cell] = []
    merged: list[tuple[Cell, Cell]] = []
    row = values = height = width = 0
    with zipfile.ZipFile(io.BytesIO(content)).open("content.xml") as xml:
        for _, element in ElementTree.iterparse(xml):
            if element.tag == f"{_TABLE}table":
                name = element.get(f"{_TABLE}name", "")
                _refuse_if_sparse(source, name, height, width, values)
                markups[name] = Markup(percentages, merged)
                percentages, merged = [], []
                row = values = height = width = 0
            elif element.tag == f"{_TABLE}table-row":
                rows, column = range(row, row + _count(element, "rows-repeated")), 0
                for cell in element:
                    columns = range(column, column + _count(cell, "columns-repeated"))
                    if kind := cell.get(_VALUE_TYPE):
                        height, width = rows.stop, max(width, columns.stop)
                        values += len(rows) * len(columns)
                        check_cells(source, values)
                        down, across = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
                        if down * across > 1:
                            merged.append(((row, column), (row + down - 1, column + across - 1)))
                        if kind == "percentage":
                            percentages += [(i, j) for i in rows for j in columns]
                    column = columns.stop
                row = rows.stop
                element.clear()
    return markups


def _refuse_if_sparse(source: str, sheet: str, height: int, width: int, values: int) -> None:
    if height * width > _SMALL_BOX + _CELLS_PER_VALUE * values:
        raise UserError(
            f"{source}, sheet {quote(sheet)}, reaches row {height:,} and column {width:,} but is "
            "nearly empty.\nDelete the stray cells there."
        )


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))


def _is_percent(number_format: str) -> bool:
    """Tell a format that multiplies by 100 from one that only prints a quoted percent sign."""
    return "%" in _LITERALS.sub("", number_format)


def _percent_styles(archive: zipfile.ZipFile) -> list[bytes]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    root = ElementTree.fromstring(archive.read("xl/styles.xml"))
    custom = root.iterfind("{*}numFmts/*")
    formats = [
        entry.get("numFmtId") for entry in custom if _is_percent(entry.get("formatCode", ""))
    ]
    return [
        b"%d" % position
        for position, style in enumerate(root.iterfind("{*}cellXfs/*"))
        if style.get("numFmtId") in (*_BUILT_IN_PERCENT, *formats)
    ]


def _sheet_paths(archive: zipfile.ZipFile) -> dict[str, str]:
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    paths = {
        sheet.get("name", ""): "xl/" + targets[value].removeprefix("/").removeprefix("xl/")
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/*")
        for key, value in sheet.items()
        if key.endswith("}id") and value in targets
    }
    return {name: path for name, path in paths.items() if path in archive.namelist()}


def _column(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**power for power, letter in enumerate(letters[::-1])) - 1


def _letters(column: int) -> bytes:
    before = _letters(column // 26 - 1) if column >= 26 else b""
    return before + bytes([ord("A") + column % 26])


def _is_sparse(xml: bytes) -> bool:
    """Compare the box around the last cell of each row with the size of the sheet's text."""
    rows = pairwise([0, *(end.start() for end in re.finditer(rb"row>", xml))])
    last = [found for row in rows if (found := _PLACE.match(xml, xml.rfind(b' r="', *row)))]
    width = max(map(_column, {found[1] for found in last}), default=0) + 1
    return bool(last) and int(last[-1][2]) * width > _SMALL_BOX + len(xml) // 4


def _squeeze(source: str, xml: bytes) -> tuple[bytes, list[int]]:
    """Renumber the cells as if the empty rows and columns had been deleted."""
    cells = _FILLED_CELL.findall(xml)
    lines = sorted({int(line) for _, line in cells})
    columns = sorted(map(_column, {letters for letters, _ in cells}))
    check_shape(source, len(lines), len(columns))

    def renumber(reference: re.Match[bytes]) -> bytes:
        # The end of a range moves back to the last row and column that it still covers.
        is_end = xml[reference.start() - 1] == ord(":")
        column = bisect_left(columns, _column(reference[1]) + is_end) - is_end
        row = bisect_left(lines, int(reference[2]) + is_end) - is_end
        return b"%b%d" % (_letters(max(column, 0)), max(row, 0) + 1)

    return _REFERENCE.sub(renumber, xml), lines
