"""Columns that alone tell the classes apart: more often a leak than a discovery."""

from collections.abc import Mapping
from math import lgamma, log

import numpy as np

from knnflow.data.cleaning.verdicts import Category, Measurement, Variable, Verdict
from knnflow.method.arrays import BoolArray, FloatArray, IntArray

_FALSE_ALARM_RATE = 0.01
_SCREENED_PER_CLASS = 16
_SHORTEST_SERIES = 30
_HARDLY_EVER = 0.03
_OFTEN = 0.25
_NEARLY_ALWAYS = 0.9


def filling_tells(is_filled: BoolArray, labels: IntArray, columns: int, *, is_tick: bool) -> bool:
    """Tell whether it gives the label away that a cell is filled at all.

    Some classes must hardly ever have a value, beyond luck among so many `columns`. Then either an
    empty cell names those classes, or a filled one names the one class that is left. For a tick,
    being filled is the measurement itself, so only the first counts.
    """
    sizes, filled = np.bincount(labels), np.bincount(labels, is_filled)
    lacks = filled <= _HARDLY_EVER * sizes
    if lacks.all() or not lacks.any():
        return False
    rate = filled[~lacks].sum() / sizes[~lacks].sum()
    names_one = np.count_nonzero(~lacks) == 1 and rate >= _OFTEN and not is_tick
    rows, values, apart, strays = len(labels), filled.sum(), sizes[lacks].sum(), filled[lacks].sum()
    log_luck = (
        _log_choose(apart, strays)
        + _log_choose(rows - apart, values - strays)
        - _log_choose(rows, values)
    )
    is_beyond_luck = log_luck + log(columns * len(sizes)) < log(_FALSE_ALARM_RATE)
    return bool((names_one or rate >= _NEARLY_ALWAYS) and is_beyond_luck)


def _log_choose(n: float, k: float) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def numbers_sorted_rows(column: Verdict, labels: IntArray) -> bool:
    """Tell whether whole numbers only ever rise down a file that lists one class after another.

    A measurement would have to separate the classes, have no ties, and be what sorted the file.
    """
    if not isinstance(column, Measurement) or not column.is_whole:
        return False
    values = column.values
    if len(values) < _SHORTEST_SERIES or not values[0] < values[1] < values[2] < values[3]:
        return False
    return bool((np.diff(values) > 0).all() and np.count_nonzero(np.diff(labels)) == labels.max())


def find_giveaways(columns: Mapping[int, Variable], labels: IntArray) -> list[int]:
    """Find the columns that determine the label, unless the rows are so few that luck could."""
    counts = np.bincount(labels)
    log_orderings = lgamma(len(labels) + 1) - sum(lgamma(count + 1) for count in counts)
    log_luck = lgamma(len(counts) + 1) - log_orderings + log(len(columns))
    if log_luck > log(_FALSE_ALARM_RATE):
        return []
    numbers = {i: c.values for i, c in columns.items() if isinstance(c, Measurement)}
    found = [i for i, c in columns.items() if isinstance(c, Category) and _is_pure(c, labels)]
    if numbers:
        # Classes that overlap in a sample overlap in the whole, which clears nearly every column.
        by_class, firsts = labels.argsort(kind="stable"), counts.cumsum() - counts
        steps = np.outer(counts, np.arange(_SCREENED_PER_CLASS)) // _SCREENED_PER_CLASS
        sample = by_class[np.unique((firsts[:, None] + steps)[counts > 0])]
        screened = np.array([values[sample] for values in numbers.values()])
        for i, overlaps in zip(numbers, _count_overlaps(screened, labels[sample]), strict=True):
            if not overlaps and _ranges_are_apart(numbers[i], labels):
                found.append(i)
    return sorted(found)


def _is_pure(category: Category, labels: IntArray) -> bool:
    codes, label_of = category.codes, np.zeros(len(category.levels) + 1, dtype=np.int64)
    label_of[codes] = labels
    if ((label_of[codes] != labels) & (codes >= 0)).any():
        return False
    is_telling = 2 * np.count_nonzero(codes >= 0) > len(labels) >= 4 * len(category.levels)
    return bool(is_telling and np.ptp(label_of[:-1]))


def _ranges_are_apart(values: FloatArray, labels: IntArray) -> bool:
    is_present = ~np.isnan(values)
    is_telling = 2 * is_present.sum() > len(labels) and np.ptp(labels[is_present])
    return bool(is_telling and not _count_overlaps(values[np.newaxis], labels)[0])


def _count_overlaps(columns: FloatArray, labels: IntArray) -> IntArray:
    """For each of `columns` (one a row), count the classes whose range reaches into the next."""
    order = np.argsort(labels, kind="stable")
    starts = np.unique(labels[order], return_index=True)[1]
    by_class = columns[:, order]
    lows = np.sort(np.fmin.reduceat(by_class, starts, axis=1), axis=1)
    highs = np.sort(np.fmax.reduceat(by_class, starts, axis=1), axis=1)
    return np.asarray(np.sum(highs[:, :-1] >= lows[:, 1:], axis=1), dtype=np.int64)
