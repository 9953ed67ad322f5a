"""Figures computed from the validated rows, in the forms that intervals and tests need."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from knnflow.method.arrays import BoolArray, FloatArray, IntArray
from knnflow.validation.answers import Validation

NO_PART = -1

Resamples = list[NDArray[np.uint16]]  # batches of resamples x rows: how often each was drawn


class Statistic(NamedTuple):
    """One figure, or one for each class. A prediction takes part in one of them at most."""

    values: FloatArray  # NaN where no row defines it
    parts: IntArray  # repeats x rows: the figure that each prediction takes part in
    influence: FloatArray  # repeats x rows: how far each prediction moves that figure
    resample: Callable[[Resamples], FloatArray]  # for a hold-out: resamples x figures

    def tally(self, amounts: ArrayLike = 1.0) -> FloatArray:
        """Add up each figure's predictions, as a mean over the repeats."""
        return sum_by(self.parts, amounts, len(self.values)) / len(self.parts)


def sum_by(parts: IntArray, amounts: ArrayLike, size: int) -> FloatArray:
    """Add up the amounts of each part, leaving out those of `NO_PART`."""
    weights = np.broadcast_to(amounts, parts.shape).ravel()
    return np.bincount(parts.ravel() + 1, weights, size + 1)[1:].astype(np.float64)


def divide(above: ArrayLike, below: ArrayLike) -> FloatArray:
    """Divide, giving NaN for 0/0 without a warning."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.divide(above, below))


def only(rows: BoolArray) -> IntArray:
    """Give the parts of a single figure that rests on some of the rows."""
    return np.where(rows, 0, NO_PART)


def means(amounts: BoolArray | FloatArray, parts: IntArray | int = 0, size: int = 1) -> Statistic:
    """Average the amounts (repeats x rows) within each of `size` parts, pooling the repeats."""
    part = np.broadcast_to(parts, amounts.shape)
    counts = sum_by(part, 1.0, size)
    values = divide(sum_by(part, amounts, size), counts)
    influence = np.where(part == NO_PART, 0, divide(amounts - values[part], counts[part]))

    def resample(resamples: Resamples) -> FloatArray:
        rows = np.flatnonzero(part[0] != NO_PART)
        rows = rows[part[0, rows].argsort(kind="stable")]
        present, starts = np.unique(part[0, rows], return_index=True)
        ordered, found = amounts[0, rows], []
        for weights in resamples:
            drawn = weights.take(rows, axis=1)
            found.append(np.full((len(weights), size), np.nan))
            sums = np.add.reduceat(drawn * ordered, starts, axis=1)
            found[-1][:, present] = divide(sums, np.add.reduceat(drawn, starts, axis=1))
        return np.concatenate(found)

    return Statistic(values, part, influence, resample)


def mean_miss(recalls: Statistic) -> Statistic:
    """Give one minus the mean recall of the classes that have rows."""
    present = ~np.isnan(recalls.values)

    def resample(resamples: Resamples) -> FloatArray:
        # A class that a resample misses keeps its recall, or the mean would change its meaning.
        found = recalls.resample(resamples)
        kept = np.where(np.isnan(found), recalls.values, found)[:, present]
        return np.asarray(1 - kept.mean(axis=1, keepdims=True))

    value = 1 - recalls.values[present].mean(keepdims=True)
    influence = -recalls.influence / present.sum()
    return Statistic(value, np.zeros_like(recalls.parts), influence, resample)


def area_under_roc(validation: Validation, score: FloatArray) -> Statistic:
    """Give the share of pairs, a positive row and another, that the score puts in order.

    Only rows that one fitted model scored are paired. A fold with more positive rows leaves fewer
    to train on and so gets lower scores, and pairs across folds would put noise below one half.
    """
    fits = validation.fits
    is_positive = np.broadcast_to(validation.is_positive, fits.shape)
    ranks = np.unique(score, return_inverse=True)[1].reshape(fits.shape)
    keys = fits * score.size + ranks
    in_order, pairs = np.zeros((2, *fits.shape))
    for side in (is_positive, ~is_positive):
        others, own, floor = np.sort(keys[~side]), keys[side], fits[side] * score.size
        first = others.searchsorted(floor)
        pairs[side] = others.searchsorted(floor + score.size) - first
        in_order[side] = (others.searchsorted(own) + others.searchsorted(own, "right")) / 2 - first
    in_order = np.where(is_positive, in_order, pairs - in_order)
    value = divide([in_order.sum()], pairs.sum())

    def resample(resamples: Resamples) -> FloatArray:
        cases, others = (np.flatnonzero(side[0]) for side in (is_positive, ~is_positive))
        others = others[ranks[0, others].argsort()]
        below = ranks[0, others].searchsorted(ranks[0, cases])
        not_above = ranks[0, others].searchsorted(ranks[0, cases], "right")
        found = []
        for weights in resamples:
            passed = np.zeros((len(weights), len(others) + 1), np.int64)
            weights.take(others, axis=1).cumsum(axis=1, out=passed[:, 1:])
            drawn = weights.take(cases, axis=1)
            twice = drawn * (passed.take(below, axis=1) + passed.take(not_above, axis=1))
            found.append(divide(twice.sum(axis=1) / 2, drawn.sum(axis=1) * passed[:, -1]))
        return np.concatenate(found)[:, None]

    # A pair shows in both of its rows, but a fold's distance from the whole must count once.
    excess = in_order - value * pairs
    fold_excess, fold_pairs = (sum_by(fits, each, fits.max() + 1)[fits] for each in (excess, pairs))
    influence = divide(2 * excess - fold_excess * pairs / np.maximum(fold_pairs, 1), pairs.sum())
    return Statistic(value, np.zeros_like(fits), influence, resample)
