"""How far a figure may lie from the delivered model's true one, with groups and with folds."""

from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import BoolArray, FloatArray, IntArray
from knnflow.validation.answers import Validation
from knnflow.validation.statistic import NO_PART, sum_by

FEW_GROUPS = 10

# Folds share their training rows, which no formula allows for in general. These weights come from
# simulation, and benchmarks/coverage.py tests them. Instability is the variance between repeats.
ROWS_WEIGHT = 1.1
INSTABILITY_WEIGHT = 0.5
GAIN_WEIGHT = 1.5
UNSEEN_INSTABILITY = 0.5  # as a share of the rows' variance, since one repeat cannot show it

FOLD_VARIANCE_METHOD = (
    f"Repeats were not counted as new rows: the variance under folds was {ROWS_WEIGHT} times that "
    f"between rows (or groups), plus {INSTABILITY_WEIGHT} times that between their repeats, plus "
    "that between the folds’ models. Since the final model is fitted to more rows than any "
    f"fold’s, a further {GAIN_WEIGHT} times the variance between repeats was added on the better "
    "side of a figure that covers all classes, and on both sides of comparisons and calibration. "
    "These weights were set by simulation."
)


class Variance(NamedTuple):
    """The three parts of each figure's variance. A hold-out has only the first."""

    sampling: FloatArray  # other rows might have been drawn
    between_fits: FloatArray  # the delivered model differs from those that were scored
    gain: FloatArray  # and, having more rows, tends to be better


def count_trials(
    validation: Validation, parts: IntArray, size: int = 1
) -> tuple[FloatArray, BoolArray]:
    """Count each part's rows as trials, and tell where its groups were counted in their place.

    That is the cautious view, taken when there are too few groups to show how groups differ.
    """
    rows = sum_by(parts, 1.0, size) / len(parts)
    groups = sum_by(_sum_by_group(validation, parts, np.ones(parts.shape)).parts, 1.0, size)
    by_group = (groups < FEW_GROUPS) & (groups < rows)
    return np.where(by_group, groups, rows), by_group


def smaller_side(validation: Validation) -> float:
    """Count the trials of the positive class or of the rest, whichever has fewer."""
    trials, _ = count_trials(validation, validation.is_positive[None].astype(np.int64), 2)
    return float(trials.min())


def variance(
    validation: Validation, influence: FloatArray, parts: IntArray, size: int = 1
) -> Variance:
    """Give each part's variance from the influence of its predictions (a sandwich estimate).

    A group's predictions are added up first, so neither they nor the repeats count as new rows.
    """
    part, units, sums = _sum_by_group(validation, parts, influence)
    groups, repeats = sum_by(part, 1.0, size), len(sums)
    # Taking three from the groups widens an interval about as Student's t would.
    correction = groups / np.maximum(groups - (3 if validation.is_grouped else 1), 1)
    rows = correction * sum_by(part, sums.sum(axis=0) ** 2, size)
    if validation.folds is None:
        return Variance(rows, np.zeros(size), np.zeros(size))

    if repeats > 1:
        surprises = (sums - sums.mean(axis=0)) * repeats / (repeats - 1)
        instability = correction * (repeats - 1) * sum_by(part, np.sum(surprises**2, axis=0), size)
    else:
        surprises = sums - (sum_by(part, sums[0], size) / np.maximum(groups, 1))[part]
        instability = UNSEEN_INSTABILITY * rows
    # A better or worse model moves all the groups that it scores the same way.
    n_fits, fits = validation.fits.max() + 1, np.zeros_like(validation.fits)
    fits[:, validation.units] = validation.fits
    cells = part * n_fits + fits[:, units]
    totals, squares = (sum_by(cells, surprises**power, size * n_fits) for power in (1, 2))
    products = (totals**2 - squares).reshape(size, n_fits).sum(axis=1)
    between_fits = n_fits * np.maximum(products, 0)
    sampling = ROWS_WEIGHT * rows + INSTABILITY_WEIGHT * instability
    return Variance(sampling, between_fits, GAIN_WEIGHT * instability)


def whole_variance(validation: Validation, influence: FloatArray) -> float:
    """Give all of one figure's variance, counting each group as one row if there are few."""
    found = float(np.sum(variance(validation, influence, np.zeros(influence.shape, np.int64))))
    if not has_few_groups(validation):
        return found
    rows_per_group = len(validation.units) / (validation.units.max() + 1)
    return float(max(found, np.sum(influence.sum(axis=0) ** 2) * rows_per_group))


def has_few_groups(validation: Validation) -> bool:
    """Tell whether the rows come from too few groups to show how groups differ."""
    return validation.is_grouped and bool(validation.units.max() + 1 < FEW_GROUPS)


class _GroupSums(NamedTuple):
    """One entry for each part and group that share a prediction."""

    parts: IntArray
    units: IntArray
    sums: FloatArray  # repeats x entries


def _sum_by_group(validation: Validation, parts: IntArray, amounts: FloatArray) -> _GroupSums:
    (repeats, n_rows), used = parts.shape, parts != NO_PART
    keys, entry = np.unique((parts * n_rows + validation.units)[used], return_inverse=True)
    sums = sum_by(used.nonzero()[0] * len(keys) + entry, amounts[used], repeats * len(keys))
    return _GroupSums(keys // n_rows, keys % n_rows, sums.reshape(repeats, len(keys)))
