"""Text files: CSV, TSV and columns separated by spaces.

Python's `csv` module defines the result and finds the faults. Arrow's much faster parser stands
in for it when every line is exactly one row.
"""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from charset_normalizer import from_bytes

from knnflow.data.limits import MAX_BYTES, check_shape
from knnflow.data.reading.layout import (
    HEAD_ROWS,
    Layout,
    Record,
    find_layout,
    take_head,
    usual_length,
)
from knnflow.data.reading.notation import is_number
from knnflow.data.reading.table import ReadOptions, Table, count_from_one
from knnflow.errors import UserError
from knnflow.method.arrays import IntArray
from knnflow.phrases import counted

_ENCODINGS = ["utf_16", "utf_8", "cp1252"]
_SEPARATORS = ("\t", ";", "|", ",", " ")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " "}
_EXCEL_HINT = re.compile(rb'"?sep=([\t -~])"?[^\w\n]*\n')
_JUDGED_BYTES = 4_000_000
_JUDGED_CHARACTERS = 2_000

Body = tuple[list[pa.Array], IntArray]


def read_delimited(source: str, content: bytes, options: ReadOptions) -> Table:
    """Read the bytes of a text file."""
    text = _as_utf8(source, content)
    separator = _given_separator(options)
    if hint := _EXCEL_HINT.match(text):
        separator, text = separator or hint[1].decode(), text[hint.end() - 1 :]
    if separator:
        return _read(source, text, separator, options)
    separator = _detect_separator(text, options)
    try:
        return _read(source, text, separator, options)
    except UserError:
        # Tabs are sometimes doubled to line the columns up.
        if separator == "\t" and b"\t\t" in text:
            with suppress(UserError):
                return _read(source, re.sub(b"\t\t+", b"\t", text), separator, options)
        raise


def _as_utf8(source: str, content: bytes) -> bytes:
    """Return the text as UTF-8 with one kind of line ending, the form that Arrow reads in place."""
    text: bytes | None = content
    if not content.isascii():
        # Every encoding that can decode the bytes is returned. The library's own ranking puts
        # Windows-1252 above valid UTF-8 in a file of numbers with typographic minus signs.
        fitting = from_bytes(content, cp_isolation=_ENCODINGS, threshold=100)
        decoded = min(fitting, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        text = None if decoded is None else str(decoded).encode()
    if text is None or b"\0" in text:
        raise UserError(
            f"{source} is not a workbook, a Parquet file or plain text in UTF-8, UTF-16 or "
            "Windows-1252.\nSave it again as CSV (UTF-8) or xlsx."
        )
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text.removesuffix(b"\x1a")


def _given_separator(options: ReadOptions) -> str | None:
    if not options.separator:
        return None
    separator = _SEPARATOR_NAMES.get(options.separator.lower(), options.separator)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise UserError(f'{options.prefix}separator must be one character, "tab" or "space".')
    return separator


def _lines(text: bytes, first_line: int) -> Iterator[str]:
    return map(bytes.decode, islice(io.BytesIO(text), first_line - 1, None))


def _detect_separator(text: bytes, options: ReadOptions) -> str:
    """Choose the separator that gives rows of one length and the most numbers."""
    start = text[: text.find(b"\n", _JUDGED_BYTES) + 1 or None]
    head = "".join(islice(_lines(start, (options.skip_lines or 0) + 1), HEAD_ROWS))
    head = re.sub(r'"[^"]*"', "text", head)
    # Of a long line the start tells enough.
    lines = [line[:_JUDGED_CHARACTERS] for line in head.split("\n") if line.strip()]
    scores = {separator: _score(lines, separator) for separator in _SEPARATORS}
    # Spaces also stand between words and before units, so they count only when nothing else fits.
    with_commas = [word for line in lines for word in line.split() if "," in word]
    commas_are_decimal = 2 * sum(map(is_number, with_commas)) > len(with_commas)
    rivals = "\t;|" if commas_are_decimal else "\t;|,"
    if max(scores[rival] for rival in rivals) > 0.5:
        scores[" "] = 0
    best = max(_SEPARATORS, key=scores.__getitem__)
    return best if scores[best] > 0 else ","


def _score(lines: list[str], separator: str) -> float:
    lengths, cells = [], []
    for line in lines:
        row = line.split(None if separator == " " else separator)
        lengths.append(len(row) if len(line) < _JUDGED_CHARACTERS else min(len(row), 2))
        cells += [cell.strip() for cell in row[:20] if len(row) > 1]
    regular = max((lengths.count(length) for length in set(lengths) if length > 1), default=0)
    if not regular or lengths[-1] == 1 == regular:
        return 0
    numeric = sum(map(is_number, cells)) / max(len(cells) - cells.count(""), 1)
    return regular / len(lines) * (1 + numeric)


def _read(source: str, text: bytes, separator: str, options: ReadOptions) -> Table:
    if separator == " ":
        text = b"\n".join(b" ".join(line.split()) for line in text.split(b"\n"))
    head = take_head(_records(source, text, separator, first_line=(options.skip_lines or 0) + 1))
    check_shape(source, text.count(b"\n") - 1, usual_length(head) if head else 0)
    layout = find_layout(source, head, options)
    length = usual_length([record for record in head if record.line >= layout.first_line])
    columns, lines = _parse_regular(text, separator, layout, length) or _parse_any(
        source, text, separator, layout, options
    )
    return Table(
        source,
        options,
        layout.headings,
        columns,
        rows=count_from_one(len(lines)),
        lines=lines,
        line_word="line",
        separator=separator,
        remarks=layout.remarks,
    )


def _records(source: str, text: bytes, separator: str, *, first_line: int) -> Iterator[Record]:
    consumed: list[str] = []

    def feed() -> Iterator[str]:
        # The extra line makes a quote that is open on the last line span lines like any other.
        for lines in (_lines(text, first_line), ["\n"]):
            for line in lines:
                consumed.append(line)
                yield line

    csv.field_size_limit(MAX_BYTES)
    number = first_line
    for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=True):
        if len(consumed) > 1 and _swallows_rows(consumed, separator, len(cells)):
            raise UserError(
                f'{source}, line {number}: a quote (") is opened and not closed.\n'
                "Close it or remove it."
            )
        yield Record(number, [cell.strip() for cell in cells])
        number += len(consumed)
        consumed.clear()


def _swallows_rows(lines: list[str], separator: str, length: int) -> bool:
    """Tell a stray quote from a quoted cell that holds line breaks."""
    try:
        trimmed = [line.rstrip(" \n") + "\n" for line in lines]
        list(csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return length > 1 and all(line.count(separator) == length - 1 for line in lines if line.strip())


def _parse_regular(text: bytes, separator: str, layout: Layout, length: int) -> Body | None:
    """Parse with Arrow, unless some line is not one row of `length` cells."""
    start = sum(map(len, islice(io.BytesIO(text), layout.first_line - 1)))
    tail = text[-_JUDGED_CHARACTERS:]
    end = len(text) - len(tail) + len(tail.rstrip(b" \n"))

    def holds(characters: str) -> bool:
        return text.find(characters.encode(), start, end) >= 0

    has_quotes = holds('"')
    # Arrow would keep a quote that follows a space, and accept one left open on the last line.
    is_left_open = text.count(b'"', text.rfind(b"\n", 0, end) + 1) % 2 == 1
    follows_space = has_quotes and (
        holds(f'{separator} "') or holds('\n "') or text.startswith(b" ", start)
    )
    if length < layout.width or is_left_open or follows_space:
        return None
    names = [str(position) for position in range(length)]
    try:
        parsed = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)[start:end]),
            pyarrow.csv.ReadOptions(
                column_names=names,
                block_size=min(max(1 << 20, length << 13), MAX_BYTES),
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, ignore_empty_lines=False, newlines_in_values=has_quotes
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns, n_rows = parsed.columns, parsed.num_rows
    if has_quotes and n_rows != text.count(b"\n", start, end) + 1:
        return None
    # Each column reuses the memory that the one before it let go.
    del parsed
    for position in range(length):
        columns[position] = columns[position].combine_chunks()
    spaces = " \t" if has_quotes else " \t".replace(separator, "")
    if any(map(holds, spaces)) or not text.isascii():
        columns = [pc.utf8_trim_whitespace(column) for column in columns]
    if any(pc.any(pc.not_equal(extra, "")).as_py() for extra in columns[layout.width :]):
        return None
    return columns[: layout.width], count_from_one(n_rows) + layout.first_line - 1


def _parse_any(
    source: str, text: bytes, separator: str, layout: Layout, options: ReadOptions
) -> Body:
    cells: list[str] = []
    lines = []
    for record in _records(source, text, separator, first_line=layout.first_line):
        if record.is_blank:
            continue
        if len(record.cells) < layout.width or any(record.cells[layout.width :]):
            raise UserError(
                f"{source}, line {record.line}: {counted(len(record.cells), 'cell')} where the "
                f"table has {counted(layout.width, 'column')}.\nCorrect the line, or set "
                f"{options.prefix}separator or {options.prefix}skip_lines if the table was misread."
            )
        cells += record.cells[: layout.width]
        lines.append(record.line)
    columns = [pa.array(cells[i :: layout.width], pa.string()) for i in range(layout.width)]
    return columns, np.array(lines, dtype=np.int64)
