"""What each column of the training rows is: a number, a category, an identifier, or of no use."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from knnflow.data.cleaning.identifiers import (
    are_codes,
    is_counter,
    is_named_like_id,
    is_zero_padded,
    words_of,
)
from knnflow.data.names import quote
from knnflow.data.reading.cells import MISSING_AMONG_NUMBERS, Levels, distinct, is_text, read_levels
from knnflow.data.reading.notation import split_unit
from knnflow.data.reading.numerals import NumberReader, Numbers
from knnflow.errors import UserError
from knnflow.method.arrays import FloatArray

MAX_GUESSED_LEVELS = 50
MAX_LEVELS = 1_000

_FEW_LEVELS = 3
_MOSTLY = 0.8
_WORDS_IN_A_SENTENCE = 5
_WORDS_SEARCHED_FOR_A_UNIT = 1_000
_SMALLEST_DATE_SERIAL = 10_000
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|[+-]\d\d:?(?:\d\d)?))?"
_DAY = (
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.](?:\d\d){1,2}|(?:19|20)\d\d-\d\d"
    rf"|(?:\d{{1,2}}\.?[ -]?)?{_MONTH}[ -]?(?:\d{{1,2}},? )?\d{{2,4}}"
)
_DATE = re.compile(rf"(?i)(?:{_DAY})(?:,?[t ]{_TIME})?|{_TIME}")
_DATE_NAME = re.compile(r"\b(date|datetime|timestamp|dob|birthdate|datum|fecha)\b")
_COMMENT_NAME = re.compile(r"(.* )?(comments?|notes?|remarks?)")
_REMEDY = (
    "Correct the cell, list its text under data.missing, "
    "or list the column under data.ignore or data.categorical."
)


@dataclass(frozen=True)
class Measurement:
    """A column of numbers, perhaps all written with one unit."""

    values: FloatArray
    unit: str = ""


@dataclass(frozen=True)
class Unused:
    """A column that gives no feature."""

    reason: str
    is_id: bool = False


Verdict = Measurement | Levels | Unused

_EMPTY = Unused("empty")
_CONSTANT = Unused("the same in every row")
_DATES = Unused("dates or times")
_FREE_TEXT = Unused("free text")
_IDENTIFIER = Unused("looks like an identifier", is_id=True)
_COUNTER = Unused("counts the rows", is_id=True)


def judge_column(reader: NumberReader, position: int, missing: Collection[str]) -> Verdict:
    """Decide what a column is, when the user has not said."""
    numbers, unit = _read_numbers(reader, position)
    if unused := _unused(reader, position, numbers):
        return unused
    if numbers.is_numeric:
        return _measurement(reader, position, numbers, unit)
    levels = read_levels(reader.table.columns[position], missing)
    if len(levels.keys) > min(MAX_GUESSED_LEVELS, max(_FEW_LEVELS, levels.counts.sum() / 2)):
        return Unused("text with too many different values")
    return _category(levels)


def judge_listed_column(reader: NumberReader, position: int, missing: Collection[str]) -> Verdict:
    """Read a column that the user wants as a feature, whatever it looks like."""
    numbers, unit = _read_numbers(reader, position)
    if numbers.is_numeric:
        return _measurement(reader, position, numbers, unit)
    return judge_categorical_column(reader, position, missing)


def judge_categorical_column(
    reader: NumberReader, position: int, missing: Collection[str]
) -> Verdict:
    """Read a column that the user wants as a category."""
    table = reader.table
    levels = read_levels(table.columns[position], missing)
    if len(levels.keys) > MAX_LEVELS:
        raise UserError(
            f"{table.source}, column {quote(table.names[position])}: {len(levels.keys):,} "
            f"different values are past the limit of {MAX_LEVELS:,} for a category.\n"
            "Take the column out of data.features and data.categorical."
        )
    return _category(levels)


def looks_like_id(reader: NumberReader, position: int) -> bool:
    """Look at a column that is not wanted as a feature, and so may hold anything."""
    unused = _unused(reader, position, _read_numbers(reader, position)[0])
    return unused is not None and unused.is_id


def _read_numbers(reader: NumberReader, position: int) -> tuple[Numbers, str]:
    numbers = reader.read(position)
    if numbers.is_numeric:
        return numbers, ""
    words = distinct(reader.table.columns[position].filter(numbers.words))[0]
    units = Counter(split_unit(word)[1] for word in words[:_WORDS_SEARCHED_FOR_A_UNIT])
    unit, count = units.most_common(1)[0]
    if not unit or count <= max(units.total() / 2, _FEW_LEVELS):
        return numbers, ""
    return reader.read(position, unit), unit


def _measurement(reader: NumberReader, position: int, numbers: Numbers, unit: str) -> Verdict:
    values = reader.require(position, numbers, remedy=_REMEDY)
    lowest = np.fmin.reduce(values)
    if np.isnan(lowest):
        return _EMPTY
    return _CONSTANT if lowest == np.fmax.reduce(values) else Measurement(values, unit)


def _category(levels: Levels) -> Verdict:
    if len(levels.keys) < 2:
        return _CONSTANT if levels.keys else _EMPTY
    return levels


def _unused(reader: NumberReader, position: int, numbers: Numbers) -> Unused | None:
    """Recognise identifiers, dates and free text."""
    table = reader.table
    name, column, values = table.names[position], table.columns[position], numbers.values
    if position in table.index_columns:
        return Unused("the pandas index", is_id=True)
    if numbers.is_numeric and (_has_fractions(values) or np.isnan(values).all()):
        return None
    is_unnamed = position == 0 and table.headings is not None and not table.headings[0]
    if is_named_like_id("index" if is_unnamed else name, column):
        return _IDENTIFIER
    if not numbers.is_numeric:
        return _unused_text(name, column)
    if is_counter(values, table.rows):
        return _COUNTER
    if _DATE_NAME.search(words_of(name)) and np.fmin.reduce(values) >= _SMALLEST_DATE_SERIAL:
        return _DATES
    return _IDENTIFIER if is_text(column) and is_zero_padded(column) else None


def _has_fractions(values: FloatArray) -> bool:
    # The first few values nearly always settle it.
    return any((np.floor(part) < part).any() for part in (values[:16], values))


def _unused_text(name: str, column: pa.Array) -> Unused | None:
    cells, positions = distinct(column)
    uses = zip(cells, np.bincount(positions).tolist(), strict=True)
    counts = {cell: count for cell, count in uses if cell.lower() not in MISSING_AMONG_NUMBERS}
    texts, rows = list(counts), sum(counts.values())
    if sum(counts[text] for text in filter(_DATE.fullmatch, texts)) >= _MOSTLY * rows:
        return _DATES
    is_varied = len(texts) > max(_FEW_LEVELS, _MOSTLY * rows)
    words = 1 + sum(text.count(" ") for text in texts) / len(texts)
    if words > 1 and _COMMENT_NAME.fullmatch(words_of(name)):
        return _FREE_TEXT
    if words >= _WORDS_IN_A_SENTENCE and (is_varied or len(texts) > MAX_GUESSED_LEVELS):
        return _FREE_TEXT
    is_filled = rows >= _MOSTLY * len(column)
    return _IDENTIFIER if is_filled and (is_varied or are_codes(texts, rows)) else None
