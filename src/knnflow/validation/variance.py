"""How much a figure would vary from sample to sample, with groups and with repeated folds."""

import numpy as np

from knnflow.method.arrays import BoolArray, FloatArray, IntArray
from knnflow.validation.answers import Validation
from knnflow.validation.statistic import NO_PART, divide, only, sum_by

FEW_GROUPS = 10
FOLD_INFLATION = 1.3


def count_trials(
    validation: Validation, parts: IntArray, size: int = 1
) -> tuple[FloatArray, BoolArray]:
    """Count each part's rows as trials, and tell where its groups were counted in their place.

    That is the cautious view, taken when there are too few groups to show how groups differ.
    """
    rows = sum_by(parts, 1.0, size) / len(parts)
    groups = sum_by(_sum_by_group(validation, parts, np.ones(parts.shape))[0], 1.0, size)
    by_group = (groups < FEW_GROUPS) & (groups < rows)
    return np.where(by_group, groups, rows), by_group


def smaller_side(validation: Validation) -> float:
    """Count the trials of the positive class or of the rest, whichever has fewer."""
    return float(
        count_trials(validation, validation.is_positive[None].astype(np.int64), 2)[0].min()
    )


def variance(
    validation: Validation, influence: FloatArray, parts: IntArray | None = None, size: int = 1
) -> FloatArray:
    """Give each part's variance from the influence of its predictions (the sandwich estimate).

    All predictions of a group, in all repeats, are added up first, so neither counts as new rows.
    """
    parts = only(np.ones(influence.shape, bool)) if parts is None else parts
    part, sums = _sum_by_group(validation, parts, influence)
    groups = sum_by(part, 1.0, size)
    sampling = sum_by(part, sums**2, size) * divide(groups, np.maximum(groups - 1, 1))
    return sampling if validation.folds is None else FOLD_INFLATION * sampling


def cautious_variance(validation: Validation, influence: FloatArray) -> float:
    """Give one figure's variance, counting each group as one row if there are few."""
    found, groups = variance(validation, influence).item(), validation.units.max() + 1
    if groups >= FEW_GROUPS:
        return found
    return float(max(found, np.sum(influence.sum(axis=0) ** 2) * influence.shape[1] / groups))


def _sum_by_group(
    validation: Validation, parts: IntArray, amounts: FloatArray
) -> tuple[IntArray, FloatArray]:
    """Add up the amounts by part and group, and give the part of each sum beside it."""
    n_rows, used = len(validation.labels), parts != NO_PART
    keys, index = np.unique((parts * n_rows + validation.units)[used], return_inverse=True)
    return keys // n_rows, sum_by(index, amounts[used], len(keys))
