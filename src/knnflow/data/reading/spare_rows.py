"""Rows that are not samples: blank ones, and totals or means at the foot of the table."""

import math
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnflow.data.reading.cells import as_text, is_text, to_mask
from knnflow.data.reading.notation import is_number, split_unit
from knnflow.data.reading.numerals import NumberReader
from knnflow.data.reading.records import BLANK, is_word
from knnflow.data.reading.table import Remark, Table, count_from_one
from knnflow.method.arrays import BoolArray, FloatArray

_MOST_SUMMARY_ROWS = 12
_FEWEST_SAMPLES = 3
_BY_CHANCE = 0.005
_JUDGED_ROWS = 200
_JUDGED_AT_EACH_SIDE = 20
_DECIMALS = re.compile(r"[.,](\d+)\D*$")


def without_blank_rows(table: Table) -> Table:
    """Leave out the rows that are empty or only a rule of dashes, and number the rest."""
    blank = np.flatnonzero(_is_blank(table.columns[0]))
    for column in table.columns[1:]:
        if not len(blank):
            return table
        blank = blank[_is_blank(column.take(blank))]
    table = table.take(np.delete(np.arange(len(table)), blank))
    return replace(table, rows=count_from_one(len(table)))


def _is_blank(column: pa.Array) -> BoolArray:
    if not is_text(column):
        return to_mask(column.is_null())
    return to_mask(pc.match_substring_regex(column, f"^{BLANK}$"))


def without_summary_rows(table: Table) -> Table:
    """Leave out the last rows, from one that holds a statistic of the rows above it.

    No word is looked for. Each of the rows must also break a pattern that the samples keep.
    """
    side = _JUDGED_AT_EACH_SIDE
    judged = replace(table, columns=table.columns[:side] + table.columns[side:][-side:])
    tail = [as_text(column[max(len(table) - _JUDGED_ROWS, 0) :]) for column in judged.columns]
    cells = [column.to_pylist() for column in tail]
    end, values = len(table), None
    for back in range(1, min(_MOST_SUMMARY_ROWS, len(table) - _FEWEST_SAMPLES) + 1):
        row = len(table) - back
        # Other summary rows may stand above this one, so the pattern is taken from further up.
        above = max(len(cells[0]) - _MOST_SUMMARY_ROWS, (len(cells[0]) - back + 1) // 2)
        if not any(_breaks_pattern(column[-back], column[:above]) for column in cells):
            break
        if values is None:
            values = _numbers(judged, [column[0] for column in cells])
        if _is_statistic(values[:row], values[row], [column[-back] for column in cells]):
            end = row
    if end == len(table):
        return table
    first, last, word = table.lines[end], table.lines[-1], table.line_word
    place = f"{word} {first}" if first == last else f"{word}s {first} to {last}"
    remark = Remark("ignored", "summary_rows", f"{place}: totals, means or the like")
    return table.take(np.arange(end)).with_remark(remark)


def _breaks_pattern(cell: str, above: list[str]) -> bool:
    """Tell a gap in a full column, a word among numbers, or a new value among a few levels."""
    counts = Counter(above)
    if cell in counts:
        return False
    # The share of values that occur once is about the chance that a sample brings a new one.
    is_category = 4 * len(counts) <= len(above) >= 50 * list(counts.values()).count(1)
    return (
        not cell or is_category or (is_word(cell) and 2 * sum(map(is_number, above)) > len(above))
    )


def _numbers(table: Table, examples: list[str]) -> FloatArray:
    """Read the columns in which `examples` are not words; the others are all NaN."""
    reader = NumberReader(table, missing=())
    values = np.full((len(table), len(examples)), np.nan)
    for position, (number, unit) in enumerate(map(split_unit, examples)):
        if not is_word(number):
            values[:, position] = reader.read(position, unit).values
    return np.where(np.isfinite(values), values, np.nan)


def _is_statistic(above: FloatArray, row: FloatArray, cells: list[str]) -> bool:
    """Tell whether most of a row's numbers are one statistic, as no sample's could well be."""
    usable = ~np.isnan(row) & (np.count_nonzero(~np.isnan(above), axis=0) > 1)
    usable &= (row != above[-1] + 1) | (row != above[-2] + 2)  # A counter says nothing.
    if not usable.any():
        return False
    decimals = np.array([len(found[1]) if (found := _DECIMALS.search(c)) else 0 for c in cells])
    above, row, rounding = above[:, usable], row[usable], 0.51 * 0.1 ** decimals[usable]
    with np.errstate(all="ignore"):
        statistics = [
            *(
                f(above, axis=0)
                for f in (np.nansum, np.nanmean, np.nanmedian, np.nanmin, np.nanmax)
            ),
            np.nanstd(above, axis=0, ddof=1),
            np.count_nonzero(~np.isnan(above), axis=0),
        ]
    for statistic in statistics:
        # A total may have been taken before the cells were rounded.
        tolerance = rounding + 1e-4 * np.abs(statistic)
        fits = np.abs(row - statistic) <= tolerance
        fit, samples_fit = int(fits.sum()), np.abs(above - statistic) <= tolerance
        chance = math.comb(len(row), fit) * samples_fit.mean(axis=0)[fits].prod()
        if 2 * fit > len(row) and fit > samples_fit.sum(axis=1).max() and chance < _BY_CHANCE:
            return True
    return False
