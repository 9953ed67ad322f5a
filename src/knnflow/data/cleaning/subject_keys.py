"""Whether a column's values mark subjects, judged by structure.

A subject key has many levels of a few rows each. Its rows share their label, or resemble each
other, far beyond chance. And the order of its values tells nothing: rows of neighbouring values
are no more alike than any others, as they would be for a measurement.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray

FEWEST_SUBJECTS = 5

_SEVERAL = 8
_MANY = 20
_A_FEW_ROWS = 30
_SAMPLED_LEVELS = 400
_SAMPLED_ROWS = 2_000
_CLASS_BINS = 16
_FALSE_ALARM_RATE = 1e-5
_PURE = 0.97


@dataclass(frozen=True)
class Key:
    """A candidate: each row's rank among the distinct values, or -1 where it has none."""

    codes: IntArray
    numbers: FloatArray | None
    """The distinct values in order, unless they are text."""
    is_id: bool = False
    """Whether the values are known to be no category and no measurement."""

    @cached_property
    def sizes(self) -> IntArray:
        """The number of rows at each level that has any."""
        counts = np.bincount(self.codes[self.codes >= 0])
        return counts[counts > 0]

    @cached_property
    def size(self) -> float:
        """The mean number of rows at a level."""
        return float(self.sizes.mean())

    @cached_property
    def is_arranged(self) -> bool:
        """Whether the levels stand in runs, or are more equal in size than drawn values are."""
        codes = self.codes[self.codes >= 0]
        in_runs = np.count_nonzero(codes[1:] != codes[:-1]) < 1.05 * len(self.sizes)
        return self.size >= 1.5 and bool(in_runs or self.sizes.var() <= 0.3 * (self.size - 1))

    @property
    def has_small_levels(self) -> bool:
        """Whether there are many levels of a few rows each."""
        return len(self.sizes) >= _MANY and self.size <= _A_FEW_ROWS

    @property
    def repeats(self) -> bool:
        """Whether some value recurs among enough others, none of which dominates."""
        sizes = self.sizes
        return len(sizes) >= FEWEST_SUBJECTS and 1 < sizes.max() <= max(sizes.sum() / 3, 2)

    @property
    def has_favourites(self) -> bool:
        """Whether some values are far commoner than others, as a machine's usual settings are."""
        return bool(self.sizes.var() > 1.25 * self.size * (self.size - 1))

    @property
    def is_numbered(self) -> bool:
        """Whether the values run from 1, 101, 1000 or the like with none left out."""
        numbers = self.numbers
        if numbers is None:
            return False
        return bool(numbers[0] > 0 and numbers[0] % 100 <= 1 and np.ptp(numbers) < len(numbers))

    @property
    def looks_issued(self) -> bool:
        """Whether the values seem handed out, as no category's or measurement's would."""
        count = len(self.sizes)
        if self.numbers is None:
            return self.is_id or (self.is_arranged and count >= 4 * self.size)
        steps = np.diff(self.numbers)
        # Values this sparse would not recur by chance, unless they are rounded.
        is_sparse = np.median(steps) >= 5 * np.gcd.reduce(steps.astype(np.int64))
        return self.is_arranged or bool(
            count >= _MANY and (self.is_numbered or (is_sparse and not self.has_favourites))
        )


class _Likeness(NamedTuple):
    """For each column, how much of its variance two rows share: 0 by chance, 1 at most."""

    same: FloatArray
    """Rows at the same level."""
    neighbouring: FloatArray
    """Rows at neighbouring levels."""

    @property
    def excess(self) -> FloatArray:
        return self.same - self.neighbouring


def is_subject_key(
    key: Key, features: Callable[[IntArray], FloatArray], labels: IntArray, tests: int
) -> bool:
    """Judge a key by the other `features` of some rows, allowing for luck in so many `tests`."""
    if not key.repeats or len(key.sizes) < max(_SEVERAL, 2 * (labels.max() + 1)):
        return False
    if key.numbers is None:
        has_shape = key.is_id or len(key.sizes) >= max(_MANY, key.size)
    else:  # A few near copies make any precise measurement recur.
        has_shape = len(key.sizes) >= _MANY and key.size > 1.1
    if not (has_shape or key.is_arranged):
        return False
    rows, sizes = _sample(key.codes)
    if len(sizes) < FEWEST_SUBJECTS:
        return False
    # Values that stand in runs or in equal numbers are unlikely to be an accident already.
    bar = _noise(sizes) * (3.5 if key.is_arranged else sqrt(2 * log(tests / _FALSE_ALARM_RATE)))
    classes = _as_indicators(labels[rows])
    return _shares_label(key, classes, sizes, bar) or _resembles(
        key, _within_classes(features(rows), classes), sizes, bar
    )


def is_worth_judging(
    key: Key, features: Callable[[IntArray], FloatArray], labels: IntArray
) -> bool:
    """Screen a key on some rows of a tall table, asking half the likeness that the test will."""
    if not key.repeats:
        return False
    rows, sizes = _sample(key.codes)
    if len(sizes) < FEWEST_SUBJECTS:
        return False
    classes = _as_indicators(labels[rows])
    if classes.shape[1] == 1:
        return True
    label, bar = _likeness(classes, sizes), 3 * _noise(sizes)
    if label.excess.max() > max(bar, 0.15) or label.same.max() > 0.8:
        return True
    excess = _likeness(_within_classes(features(rows), classes), sizes).excess
    return bool(
        len(excess) and (excess.mean() > max(bar / 2, 0.075) or excess.max() > max(bar, 0.3))
    )


def _noise(sizes: IntArray) -> float:
    """Give the standard deviation of one column's excess likeness, where there is none."""
    return sqrt(np.mean(2 / (sizes * (sizes - 1)) + 1 / sizes**2) / len(sizes))


def _as_indicators(labels: IntArray) -> FloatArray:
    bins = labels % _CLASS_BINS
    return np.asarray(bins[:, np.newaxis] == np.unique(bins), dtype=np.float64)


def _shares_label(key: Key, classes: FloatArray, sizes: IntArray, bar: float) -> bool:
    # A class that fits into a level or two could lie there by luck.
    if len(classes) - classes.sum(axis=0).max() < max(2.5 * np.median(sizes), 6):
        return False
    likeness, weights = _likeness(classes, sizes), classes.var(axis=0)
    same, excess = (np.average(x, weights=weights) for x in (likeness.same, likeness.excess))
    # Subjects are often numbered class by class, so that neighbours share their label too.
    is_level = key.looks_issued and key.size >= 1.5 and key.sizes.var() <= 1.5 * key.size
    if key.numbers is None or ((key.is_arranged or is_level) and same >= _PURE):
        excess = same
    if key.looks_issued:
        return bool(excess >= max(bar, 0.3))
    return bool(excess >= max(bar, 0.5) and same >= (0.8 if key.numbers is None else _PURE))


def _resembles(key: Key, features: FloatArray, sizes: IntArray, bar: float) -> bool:
    is_likely = key.looks_issued or key.is_arranged
    if not features.shape[1] or (key.has_favourites and not is_likely):
        return False
    likeness = _likeness(features, sizes)
    excess, best = likeness.excess.mean(), likeness.excess.argmax()
    if key.numbers is not None and likeness.neighbouring.mean() > max(excess, bar):
        return False
    independent = features.shape[1] ** 2 / np.sum(np.corrcoef(features.T) ** 2)
    if excess >= max(bar / sqrt(independent), 0.15 if is_likely else 0.5):
        return True
    # One trait, such as age, may be all that a subject's rows have in common.
    is_shared = likeness.excess[best] >= max(1.3 * bar, 0.6) and likeness.same[best] >= 0.8
    return bool(is_shared and is_likely and key.size <= _A_FEW_ROWS)


def _sample(codes: IntArray) -> tuple[IntArray, IntArray]:
    """Pick rows of the levels that repeat, level by level. Return them, and each level's size."""
    counts = np.bincount(codes + 1)[1:]
    repeated = np.flatnonzero(counts > 1)
    levels = repeated[:: len(repeated) // _SAMPLED_LEVELS + 1]
    # Of a large level, a share of its rows spread through the file is enough.
    shares = np.zeros(len(counts) + 1, dtype=np.float32)
    shares[levels] = _SAMPLED_ROWS / len(levels) / counts[levels]
    rows = np.flatnonzero(np.random.default_rng(0).random(len(codes), np.float32) < shares[codes])
    rows = rows[np.bincount(codes[rows])[codes[rows]] > 1]
    rows = rows[np.argsort(codes[rows], kind="stable")]
    return rows, np.unique(codes[rows], return_counts=True)[1]


def _within_classes(features: FloatArray, classes: FloatArray) -> FloatArray:
    """Remove outliers, gaps and the class means, and leave out columns that then hardly vary."""
    ordered = np.sort(features, axis=0)
    filled = np.count_nonzero(~np.isnan(features), axis=0)
    places = (np.array([[0.05], [0.5], [0.95]]) * (filled - 1)).round().astype(np.int64)
    low, median, high = np.take_along_axis(ordered, places, axis=0)
    tamed = np.where(np.isnan(features), median, features.clip(low, high))[:, low < high]
    residuals = tamed - classes @ (classes.T @ tamed / classes.sum(axis=0)[:, np.newaxis])
    return np.asarray(residuals[:, residuals.var(axis=0) > 0.01 * tamed.var(axis=0)])


def _likeness(columns: FloatArray, sizes: IntArray) -> _Likeness:
    starts, counts = np.cumsum(sizes) - sizes, sizes[:, np.newaxis]
    columns = columns - columns.mean(axis=0)
    means = np.add.reduceat(columns, starts) / counts
    spreads = np.add.reduceat(columns**2, starts) / counts - means**2
    total = spreads.mean(axis=0) + means.var(axis=0, ddof=1)
    within = (spreads * counts / (counts - 1)).mean(axis=0)
    between = (np.diff(means, axis=0) ** 2 + spreads[1:] + spreads[:-1]).mean(axis=0) / 2
    return _Likeness(1 - within / total, 1 - between / total)
