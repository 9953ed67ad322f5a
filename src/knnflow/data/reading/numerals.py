"""Columns as numbers.

Arrow parses the usual column and Python the rest. Both round correctly, so every format and
every notation gives the same floats.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from knnflow.data.reading.cells import MISSING_AMONG_NUMBERS, distinct, is_text, raw_text
from knnflow.data.reading.notation import evident_mark, readings, without_unit
from knnflow.data.reading.table import Table
from knnflow.errors import UserError
from knnflow.method.arrays import BoolArray, FloatArray

LARGEST = 1e100
"""Beyond this, squared distances could overflow."""

_BLOCK_CELLS = 50_000
_SAMPLED_CELLS = 5_000
_SAMPLED_COLUMNS = 500
_NUMBERS_PER_WORD = 8
_TRIED_FIRST = 1_000


@dataclass(frozen=True)
class Numbers:
    """A column read as numbers. A cell that is missing, a word or in doubt is NaN."""

    values: FloatArray
    words: BoolArray | None = None
    doubts: BoolArray | None = None
    is_numeric: bool = True
    """Whether the words are strays among numbers, and not the other way round."""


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
        self._missing = MISSING_AMONG_NUMBERS | {word.strip().lower() for word in missing}
        self._missing_numbers = [v["."] for word in missing if "." in (v := readings(word))]
        self.mark = table.options.decimal or evident_mark(map(readings, _sample(table)))
        if self.mark not in (None, ".", ","):
            raise UserError(f'{table.options.prefix}decimal must be "." or ",".')
        self._trusts_points = table.separator != ";" and usual_mark != ","
        if self.mark is None and table.separator == "," and self._trusts_points:
            self.mark = "."
        self._blocks: dict[int, FloatArray | None] = {}

    def read(self, position: int, unit: str = "") -> Numbers:
        """Read a column as far as it is numbers, which may carry `unit` before or after them."""
        column = self.table.columns[position]
        values = self._read_with_neighbours(position) if is_text(column) else _to_floats(column)
        numbers = self._read_any(column, unit) if values is None else Numbers(values)
        if not self._missing_numbers:
            return numbers
        values = np.where(np.isin(numbers.values, self._missing_numbers), np.nan, numbers.values)
        return replace(numbers, values=values)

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

    def _read_with_neighbours(self, position: int) -> FloatArray | None:
        """Parse short columns many at a time: for each alone, the calls cost more than the work."""
        size = _BLOCK_CELLS // max(len(self.table), 1)
        if size > 1:
            start = position - position % size
            if start not in self._blocks:
                block = self.table.columns[start : start + size]
                text = pa.concat_arrays(block) if all(map(is_text, block)) else None
                values = None if text is None else self._read_plain(text)
                self._blocks[start] = None if values is None else values.reshape(len(block), -1)
            if (parsed := self._blocks[start]) is not None:
                return np.asarray(parsed[position - start])
        return self._read_plain(self.table.columns[position])

    def _read_plain(self, text: pa.Array) -> FloatArray | None:
        """Read the usual column, of bare numbers and gaps, without any regular expression."""
        # Arrow finishes a cast before it reports a failure, and failures are slow.
        if len(text) > _TRIED_FIRST and self._read_plain(text[:_TRIED_FIRST]) is None:
            return None
        bounds, characters = raw_text(text)
        if not len(characters):
            return np.full(len(text), np.nan)
        # Only a cell that does not end in a digit can be a gap.
        ends_in_digit = characters.take(bounds[1:] - 1) - ord("0") < 10
        is_present = ends_in_digit & (bounds[1:] > bounds[:-1])
        validity = None
        if not is_present.all():
            gaps = text.take(np.flatnonzero(~is_present)).unique().to_pylist()
            if not all(gap.lower() in self._missing for gap in gaps):
                return None
            validity = pa.py_buffer(np.packbits(is_present, bitorder="little"))
        if self.mark is None and not self._trusts_points and ord(".") in characters:
            return None
        digits = _swap_marks(characters) if self.mark == "," else characters
        buffers = pa.py_buffer(bounds), pa.py_buffer(digits), validity
        with suppress(pa.ArrowInvalid):
            return _to_floats(pa.StringArray.from_buffers(len(text), *buffers))
        return None

    def _read_any(self, column: pa.Array, unit: str) -> Numbers:
        cells, rows = distinct(column)
        if unit:
            cells = [without_unit(cell, unit) for cell in cells]
        options = [readings(cell) for cell in cells]
        mark = self.table.options.decimal or evident_mark(options) or self.mark
        values = np.full(len(cells), np.nan)
        words, doubts = np.zeros((2, len(cells)), dtype=np.bool_)
        for i, (cell, by_mark) in enumerate(zip(cells, options, strict=True)):
            if not by_mark:
                words[i] = cell.lower() not in self._missing
            elif mark in by_mark:
                values[i] = by_mark[mark]
            elif len(set(by_mark.values())) == 1 or (self._trusts_points and "," not in cell):
                values[i] = next(iter(by_mark.values()))
            else:
                doubts[i] = True
        numbers = ~np.isnan(values) | doubts
        # Most rows may say "<0.5" in a column whose other values are all measurements.
        is_numeric = numbers[rows].sum() >= words[rows].sum() or (
            numbers.sum() > _NUMBERS_PER_WORD * words.sum()
        )
        return Numbers(values[rows], words[rows], doubts[rows], bool(is_numeric))


def _swap_marks(characters: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Swap points and commas. Unlike `bytes.translate`, NumPy lets other threads run meanwhile."""
    is_mark = (characters == ord(".")) | (characters == ord(","))
    return np.asarray(characters ^ is_mark.view(np.uint8) * np.uint8(ord(".") ^ ord(",")))


def _sample(table: Table) -> set[str]:
    texts = [column for column in table.columns if is_text(column)]
    texts = texts[:: len(texts) // _SAMPLED_COLUMNS + 1]
    return {cell for text in texts for cell in text[: _SAMPLED_CELLS // len(texts)].to_pylist()}


def _to_floats(column: pa.Array) -> FloatArray:
    floats = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.asarray(floats, dtype=np.float64)
