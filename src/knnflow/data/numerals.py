"""Cells as numbers, however they are written.

Nearly every number reads only one way: `1.5`, `1,5`, `1 234,5`, `1,234.5`. The exceptions are
`1.234` and `1,234`, which the rest of the table or the `decimal` setting must settle.
Arrow does all the parsing, with correct rounding, so every format gives the same floats.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnflow.data.cells import MISSING_AMONG_NUMBERS, is_one_of, is_text, matches
from knnflow.data.names import fold
from knnflow.data.table import Table
from knnflow.errors import UserError
from knnflow.method.arrays import BoolArray, FloatArray

LARGEST = 1e100
"""Beyond this, squared distances could overflow."""

_OTHER_MARK = {".": ",", ",": "."}
_SWAP_MARKS = bytes.maketrans(b".,", b",.")
_SPACES = " '’\u00a0\u2009\u202f"
_SAMPLED_CELLS = 100_000
_TRIED_FIRST = 1_000


def _written_with(mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:,\d\d)*[{_OTHER_MARK[mark]}{_SPACES}]\d{{3}})+"
    return rf"[+-]?(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"


_PATTERNS = {mark: _written_with(mark) for mark in ".,"}
NUMBER = f"(?:{_PATTERNS['.']}|{_PATTERNS[',']})"
_NUMBER = re.compile(NUMBER)
_INFINITY = r"(?i)[+-]?inf(?:inity)?"
_RESPELLINGS = ((r"^[−–]", "-"), (r"^\(([\d.,]+)\)$", r"-\1"), (r"^([\d.,]+)-$", r"-\1"))


def is_number(cell: str) -> bool:
    """Tell whether one cell is a number under either decimal mark."""
    return _NUMBER.fullmatch(cell.replace("−", "-")) is not None


@dataclass(frozen=True)
class Numbers:
    """A column read as numbers. A cell that is missing, a word or in doubt is NaN."""

    values: FloatArray
    words: BoolArray | None = None
    doubts: BoolArray | None = None


class NumberReader:
    """Reads the columns of one table, having learned its decimal mark.

    Parameters
    ----------
    table
        The table to read.
    missing
        Further spellings of a missing value. A number such as `-999` is matched by value.
    usual_mark
        The mark of the table that this one follows. If it was a comma, `1.234` is not taken
        for a fraction without evidence.
    """

    def __init__(self, table: Table, missing: Sequence[str], usual_mark: str | None = None) -> None:
        self.table = table
        self._missing = MISSING_AMONG_NUMBERS | {fold(word) for word in missing}
        common = {case(word) for word in self._missing for case in (str, str.upper, str.title)}
        self._common_missing = pc.SetLookupOptions(pa.array(sorted(common), pa.string()))
        self._missing_numbers = [float(key) for key in self._missing if _is_plain_number(key)]
        self.mark = table.options.decimal or _evident_mark(_sample(table))
        if self.mark not in (None, ".", ","):
            raise UserError(f'{table.options.prefix}decimal must be "." or ",".')
        self._trusts_points = table.separator != ";" and usual_mark != ","
        if self.mark is None and table.separator == "," and self._trusts_points:
            self.mark = "."

    def read(self, position: int, unit: str = "") -> Numbers:
        """Read a column as far as it is numbers, which may carry `unit` before or after them."""
        column = self.table.columns[position]
        if not is_text(column):
            numbers = Numbers(_to_floats(column))
        else:
            numbers = self._read_plain(column) or self._read_any(column, unit)
        if not self._missing_numbers:
            return numbers
        values = np.where(np.isin(numbers.values, self._missing_numbers), np.nan, numbers.values)
        return Numbers(values, numbers.words, numbers.doubts)

    def require(self, position: int, numbers: Numbers, *, remedy: str) -> FloatArray:
        """Return a column's values, or refuse its first cell that is no usable number."""
        problems = (
            (numbers.words, f"is not a number.\n{remedy}"),
            (
                numbers.doubts,
                "could have a decimal mark or a thousands separator.\n"
                f'Set {self.table.options.prefix}decimal to "." or ",".',
            ),
            (
                np.abs(numbers.values) > LARGEST,
                f"is infinite or beyond {LARGEST:g}.\nCorrect the cell, or empty it.",
            ),
        )
        for cells, problem in problems:
            if cells is not None and cells.any():
                raise self.table.cell_error(int(cells.argmax()), position, problem)
        return numbers.values

    def _read_plain(self, text: pa.Array) -> Numbers | None:
        """Read the usual column, of bare numbers and gaps, without any regular expression."""
        # Arrow finishes a cast before it reports a failure, and failures are slow.
        if len(text) > _TRIED_FIRST and self._read_plain(text[:_TRIED_FIRST]) is None:
            return None
        is_missing = pc.is_in(text, options=self._common_missing)
        if self.mark == ",":
            text = _swap_marks(text)
        elif self.mark is None and not self._trusts_points and b"." in _bytes_of(text):
            return None
        if is_missing.true_count:
            text = _with_validity(text, pc.invert(is_missing))
        with suppress(pa.ArrowInvalid):
            return Numbers(_to_floats(text))
        return None

    def _read_any(self, column: pa.Array, unit: str) -> Numbers:
        encoded = column.dictionary_encode()
        text, rows = encoded.dictionary, encoded.indices.to_numpy()
        is_missing = is_one_of(text, self._missing)
        text = _respell(text, unit)
        fits = {mark: matches(text, pattern) for mark, pattern in _PATTERNS.items()}
        fits["."] |= matches(text, _INFINITY)
        as_point, as_comma = (_parse(text, fits[mark], mark) for mark in ".,")
        values = np.where(fits["."], as_point, as_comma)
        doubts = fits["."] & fits[","] & (as_point != as_comma)
        if doubts.any():
            mark = self.table.options.decimal or _evident_mark(text) or self.mark
            if mark == ",":
                values[doubts] = as_comma[doubts]
            if mark:
                doubts[:] = False
            elif self._trusts_points:
                doubts &= matches(text, ".*,.*")
        words = ~(fits["."] | fits[","] | is_missing)
        return Numbers(np.where(doubts, np.nan, values)[rows], words[rows], doubts[rows])


def _sample(table: Table) -> pa.Array:
    texts = [column for column in table.columns if is_text(column)]
    rows = max(_SAMPLED_CELLS // max(len(texts), 1), 5)
    return pa.concat_arrays([pa.array([], pa.string()), *(text[:rows] for text in texts)])


def _evident_mark(text: pa.Array) -> str | None:
    """Return the decimal mark if some cells can be read only with it, and none only without."""
    point, comma = (matches(text, _PATTERNS[mark]) for mark in ".,")
    needs_point, needs_comma = (point & ~comma).any(), (comma & ~point).any()
    if needs_point == needs_comma:
        return None
    return "." if needs_point else ","


def _respell(text: pa.Array, unit: str) -> pa.Array:
    if unit:
        escaped = rf"\Q{unit}\E"
        text = pc.replace_substring_regex(text, rf"^(-?){escaped}\pZ*|\pZ*{escaped}$", r"\1")
    text = pc.utf8_normalize(text, "NFKC") if not _bytes_of(text).isascii() else text
    for pattern, replacement in _RESPELLINGS:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _parse(text: pa.Array, fits: BoolArray, mark: str) -> FloatArray:
    values = np.full(len(text), np.nan)
    bare = pc.replace_substring_regex(text.filter(fits), f"[{_OTHER_MARK[mark]}{_SPACES}]", "")
    values[fits] = _to_floats(pc.replace_substring(bare, ",", "."))
    return values


def _is_plain_number(key: str) -> bool:
    return re.fullmatch(r"-?\d+(\.\d+)?", key) is not None


def _to_floats(column: pa.Array) -> FloatArray:
    floats = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.asarray(floats, dtype=np.float64)


def _bytes_of(text: pa.Array) -> bytes:
    """Return the characters of all the cells, end to end."""
    _, offsets, characters = text.buffers()
    end = np.frombuffer(offsets, np.int32)[text.offset + len(text)]
    return bytes(characters[:end]) if end else b""


def _swap_marks(text: pa.Array) -> pa.Array:
    swapped = pa.py_buffer(_bytes_of(text).translate(_SWAP_MARKS))
    return pa.StringArray.from_buffers(len(text), text.buffers()[1], swapped, offset=text.offset)


def _with_validity(text: pa.Array, is_valid: pa.Array) -> pa.Array:
    """Turn cells into nulls without copying the text."""
    if text.offset:
        return pc.if_else(is_valid, text, None)
    return pa.StringArray.from_buffers(len(text), *text.buffers()[1:], is_valid.buffers()[1])
