"""What each column of the training rows is: a number, a category, an identifier, or of no use."""

from collections import Counter
from typing import Any

import numpy as np

from knnflow.data.cleaning.categories import MAX_GUESSED_LEVELS, as_category, as_ordered
from knnflow.data.cleaning.gaps import GAP, NINES, find_code, means_zero, missing_words, rewrite
from knnflow.data.cleaning.identifiers import (
    MANY_VALUES,
    are_codes,
    are_date_serials,
    are_dates,
    is_counter,
    is_free_text,
    is_named_like_id,
    is_varied,
    is_written_as_code,
    words_of,
)
from knnflow.data.cleaning.ledger import Step
from knnflow.data.cleaning.levels import TRUTH
from knnflow.data.cleaning.settings import Roles
from knnflow.data.cleaning.verdicts import (
    CONSTANT,
    EMPTY,
    Category,
    Measurement,
    Unused,
    Verdict,
    find_fault,
)
from knnflow.data.names import fold, quote, quote_some
from knnflow.data.reading.cells import MISSING_AMONG_NUMBERS, NOT_DETERMINED, distinct
from knnflow.data.reading.notation import split_unit
from knnflow.data.reading.numerals import NumberReader, Numbers
from knnflow.data.reading.table import Table
from knnflow.method.arrays import FloatArray

IDENTIFIER = Unused("identifier", "looks like an identifier")
_COUNTER = Unused("identifier", "counts the rows")
_DATES = Unused("dates", "dates or times")
_LIMITS = Step(
    "encoded",
    "limits",
    'a value beyond a limit is half a step past it, so "<1.1" is 1.05 and ">90" is 90.5',
)
_NOT_DETECTED = Step(
    "flagged",
    "not_determined",
    '"nd" was taken for "not determined"; if it means "not detected", write a limit such as "<5"',
)
_REMEDY = (
    "Correct the cell, list its text under data.missing, "
    "or list the column under data.ignore or data.categorical."
)
_SAMPLED_ROWS = 2_000
_MOST_SPELLINGS = 10 * MAX_GUESSED_LEVELS
_FEW_LEVELS = 3
_MOSTLY = 0.8
_WORDS_SEARCHED_FOR_A_UNIT = 1_000


class ColumnJudge:
    """Decides what the columns of one table are, as far as the settings have not."""

    def __init__(self, table: Table, roles: Roles, missing: list[str]) -> None:
        self.table, self.roles = table, roles
        self.reader, self.missing = NumberReader(table, missing), missing_words(missing)
        self._of_sample = None
        if (stride := len(table) // _SAMPLED_ROWS) > 2:
            sample = table.take(np.arange(0, len(table), stride))
            self._of_sample = ColumnJudge(sample, roles, missing)

    def judge(self, position: int) -> Verdict:
        """Read a column, and say what it is."""
        table, roles = self.table, self.roles
        if position in roles.orders:
            return as_ordered(table, position, roles.orders[position], self.missing)
        if position in roles.categorical:
            return self._category(position)
        is_wanted = position in roles.wanted
        if position in table.index_columns and not is_wanted:
            return Unused("identifier", "the pandas index")
        if self._of_sample and not is_wanted and (text := self._of_sample.varied_text(position)):
            return text
        numbers, unit = self._read_numbers(position)
        if not numbers.is_numeric:
            return self._category(position) if is_wanted else self._text(position)
        low, high = _range(numbers.values)
        is_whole = not _has_fractions(numbers.values)
        if is_whole and (other := self._other_than_measured(position, numbers, unit, low, high)):
            return other
        return self._measurement(position, numbers, unit, (low, high), is_whole)

    def varied_text(self, position: int) -> Verdict | None:
        """Judge a column only if it is text of far too many values, which a sample can tell."""
        if self._read_numbers(position)[0].is_numeric:
            return None
        is_varied = len(self.table.columns[position].unique()) > _MOST_SPELLINGS
        return self._text(position) if is_varied else None

    def _read_numbers(self, position: int) -> tuple[Numbers, str]:
        numbers = self.reader.read(position)
        if numbers.is_numeric:
            return numbers, ""
        words = self._words(position, numbers)[:_WORDS_SEARCHED_FOR_A_UNIT]
        units = Counter(split_unit(word)[1] for word in words)
        unit, count = units.most_common(1)[0]
        if not unit or count <= max(_MOSTLY * units.total(), _FEW_LEVELS):
            return numbers, ""
        return self.reader.read(position, unit), unit

    def _words(self, position: int, numbers: Numbers) -> list[str]:
        if numbers.words is None:
            return []
        return distinct(self.table.columns[position].filter(numbers.words))[0]

    def _name_in_words(self, position: int) -> str:
        headings = self.table.headings
        is_unnamed = position == 0 and headings is not None and not headings[0]
        return "index" if is_unnamed else words_of(self.table.names[position])

    def _category(self, position: int) -> Verdict:
        may_guess = position not in self.roles.missing
        return as_category(self.table, position, self.missing, may_guess=may_guess)

    def _other_than_measured(
        self, position: int, numbers: Numbers, unit: str, low: float, high: float
    ) -> Verdict | None:
        """Recognise whole numbers that are ticks, answers, identifiers or dates."""
        column, words = self.table.columns[position], self._words(position, numbers)
        are_answers = low >= 0 and high <= 1 and all(fold(word) in TRUTH for word in words)
        if are_answers and (words or low == 1):
            return self._category(position)
        if position in self.roles.wanted or np.isnan(low):
            return None
        name = self._name_in_words(position)
        if is_named_like_id(name, column):
            is_few = len(column.unique()) < min(MANY_VALUES, len(column) / 2)
            return self._category(position) if is_few else IDENTIFIER
        if words and are_codes(words, column):
            return IDENTIFIER
        if is_counter(numbers.values, high - low, self.table.rows):
            return _COUNTER
        if are_date_serials(name, low):
            return _DATES
        return IDENTIFIER if not unit and is_written_as_code(column, high) else None

    def _text(self, position: int) -> Verdict:
        name, column = self._name_in_words(position), self.table.columns[position]
        cells, positions = distinct(column)
        uses = zip(cells, np.bincount(positions).tolist(), strict=True)
        counts = {cell: count for cell, count in uses if cell.lower() not in MISSING_AMONG_NUMBERS}
        rows = sum(counts.values())
        if are_dates(counts):
            return _DATES
        if is_free_text(name, counts, MAX_GUESSED_LEVELS):
            return Unused("free_text", "free text")
        is_named = len(counts) >= MANY_VALUES and is_named_like_id(name, column)
        if is_named or (rows >= _MOSTLY * len(column) and is_varied(counts)):
            return IDENTIFIER
        if len(counts) <= _MOST_SPELLINGS:
            verdict = self._category(position)
            most = min(MAX_GUESSED_LEVELS, max(_FEW_LEVELS, rows / 2))
            if not isinstance(verdict, Category) or len(verdict.levels) <= most:
                return verdict
        return Unused("many_values", "text with too many different values")

    def _measurement(
        self, position: int, numbers: Numbers, unit: str, ends: tuple[float, float], is_whole: bool
    ) -> Verdict:
        low, high = ends
        if fault := find_fault(numbers, max(-low, high), self.table.options.prefix, _REMEDY):
            return fault
        values, steps = numbers.values, [_LIMITS] if numbers.has_limits else []
        facts: dict[str, Any] = {}
        if unit:
            facts["unit"] = unit
            steps.append(Step("encoded", "unit", "read without the unit", unit))
        may_mislead = numbers.may_have_odd_gaps or low in NINES or high in NINES
        if may_mislead and position not in self.roles.missing:
            values, meanings = self._interpret(position, values, steps)
            facts |= {"meanings": meanings} if meanings else {}
            low, high = _range(values)
            is_whole = not _has_fractions(values)
        if not low < high:
            return CONSTANT if low == high else EMPTY
        facts["range"] = [low, high]
        return Measurement(values, facts, steps, is_whole)

    def _interpret(
        self, position: int, values: FloatArray, steps: list[Step]
    ) -> tuple[FloatArray, dict[str, str]]:
        """Read codes such as -999 as missing, and `none` as 0 where the column shows it to be."""
        meanings, column = {}, self.table.columns[position]
        cells, rows = distinct(column.filter(np.isnan(values)))
        uses = Counter[str]()
        for cell, count in zip(cells, np.bincount(rows).tolist(), strict=True):
            uses[cell.lower()] += count
        odd = uses.keys() & (MISSING_AMONG_NUMBERS | NOT_DETERMINED)
        gaps = sorted(word for word in odd if fold(word) not in self.missing)
        if NOT_DETERMINED.intersection(gaps):
            steps.append(_NOT_DETECTED)
        while (code := find_code(values, *_range(values))) is not None:
            values = np.where(values == code, np.nan, values)
            meanings[fold(f"{code:.2f}")] = GAP
        for word in gaps:
            if means_zero(word, uses[word] / len(values), values):
                meanings[word] = "0"
                is_zero = self.reader.read_cells(rewrite(column, {word: "0"})).values == 0
                values = np.where(is_zero, 0, values)
                reason = f"{quote(word)} is 0, the step below the lowest number"
                steps.append(Step("encoded", "zero_word", f"{reason}; data.missing undoes this"))
        if words := [
            word for word in dict.fromkeys([*gaps, *meanings]) if meanings.get(word) != "0"
        ]:
            steps.append(Step("missing", "gap_words", f"{quote_some(words)} read as missing"))
        return values, meanings


def _range(values: FloatArray) -> tuple[float, float]:
    return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))


def _has_fractions(values: FloatArray) -> bool:
    # The first value nearly always settles it.
    return float(values[0]) % 1 > 0 or bool((np.floor(values) < values).any())
