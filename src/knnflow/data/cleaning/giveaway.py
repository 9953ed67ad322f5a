"""Columns that alone tell the classes apart: more often a leak than a discovery."""

from collections.abc import Mapping
from math import lgamma, log

import numpy as np

from knnflow.data.cleaning.columns import Measurement
from knnflow.data.reading.cells import Levels
from knnflow.method.arrays import FloatArray, IntArray

_FALSE_ALARM_RATE = 0.01
_SCREENED_ROWS = 256


def find_giveaways(columns: Mapping[str, Measurement | Levels], labels: IntArray) -> list[str]:
    """Name the columns that determine the label, unless the rows are so few that luck could."""
    counts = np.bincount(labels)
    log_orderings = lgamma(len(labels) + 1) - sum(lgamma(count + 1) for count in counts)
    log_luck = lgamma(len(counts) + 1) - log_orderings + log(len(columns))
    if log_luck > log(_FALSE_ALARM_RATE):
        return []
    numbers = {name: c.values for name, c in columns.items() if isinstance(c, Measurement)}
    found = {n for n, c in columns.items() if isinstance(c, Levels) and _levels_are_pure(c, labels)}
    if numbers:
        # Classes that overlap in a sample overlap in the whole, which clears nearly every column.
        sample = slice(None, None, max(len(labels) // _SCREENED_ROWS, 1))
        screened = np.array([values[sample] for values in numbers.values()])
        for name, overlaps in zip(numbers, _count_overlaps(screened, labels[sample]), strict=True):
            if not overlaps and _ranges_are_apart(numbers[name], labels):
                found.add(name)
    return [name for name in columns if name in found]


def _levels_are_pure(levels: Levels, labels: IntArray) -> bool:
    is_present = levels.codes >= 0
    pairs = np.unique(levels.codes[is_present] * (labels.max() + 1) + labels[is_present])
    is_telling = 2 * is_present.sum() > len(labels) >= 4 * len(levels.keys)
    return bool(is_telling and len(pairs) == len(levels.keys) and np.ptp(labels[is_present]))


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
