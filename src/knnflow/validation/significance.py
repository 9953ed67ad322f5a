"""Two-sided tests between two models on the same rows, and the test against shuffled labels."""

from math import erfc
from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.objectives import OBJECTIVES
from knnflow.validation.answers import Answers, Validation
from knnflow.validation.intervals import INTERVAL_STEPS, Z, normal_steps
from knnflow.validation.statistic import Statistic, sum_by
from knnflow.validation.variance import FEW_GROUPS, smaller_side, whole_variance

MOST_SUMS = 2**22  # the work beyond which an exact test gives way to the normal approximation

TEST_STEPS = INTERVAL_STEPS | {
    "mcnemar": "McNemar’s exact test",
    "sign_flip": "an exact sign-flip test over rows",
    "group_sign_flip": "an exact sign-flip test over groups",
    "delong": "DeLong’s paired method",
    "widened_to_agresti_caffo": (
        "with at least the Agresti–Caffo variance on the smaller class, because the rows showed "
        f"no variation or that class had fewer than {FEW_GROUPS} independent rows"
    ),
}


class ErrorComparison(NamedTuple):
    """Another model's error against the delivered one's. Counts are means over the repeats."""

    difference: float  # the other's minus the delivered one's
    only_selected_wrong: float
    only_model_wrong: float
    p_value: float
    test: str  # keys of TEST_STEPS, joined by "+"


class AucComparison(NamedTuple):
    """Another model's AUC against the delivered one's."""

    auc_difference: float = np.nan  # the other's minus the delivered one's
    auc_low: float = np.nan
    auc_high: float = np.nan
    auc_p_value: float = np.nan
    auc_test: str | None = None


def error_differences(
    labels: IntArray, first: IntArray, second: IntArray, metric: str
) -> FloatArray:
    """Give what each pair of predictions adds to the second model's metric less the first's."""
    worse = (second != labels).astype(np.int64) - (first != labels)
    return np.asarray(worse * _row_weights(labels, metric) / len(worse))


def compare_errors(
    validation: Validation, selected: Answers, other: Answers, metric: str
) -> ErrorComparison:
    """Test whether two models have the same `error` or `balanced_error`."""
    differences = error_differences(validation.labels, selected.predicted, other.predicted, metric)
    difference, p_value = round(float(differences.sum()), 15), None
    if validation.folds is None:
        weights = _row_weights(validation.labels, metric)
        by_group = sum_by(validation.units, differences[0], len(weights))
        p_value = sign_flip_p_value(by_group / weights.min())
        test = "sign_flip" if np.ptp(weights) else "mcnemar"
        test = "group_sign_flip" if validation.is_grouped else test
    if p_value is None:
        # As in McNemar's test, the variance is the one that holds if the models are alike.
        p_value = _normal_p_value(difference, whole_variance(validation, differences))
        test = normal_steps(validation)
    better, worse = (float(side.sum() / len(side)) for side in (differences < 0, differences > 0))
    return ErrorComparison(difference, better, worse, p_value, test)


def compare_aucs(validation: Validation, selected: Statistic, other: Statistic) -> AucComparison:
    """Test whether two areas under the ROC curve, from the same rows, are equal."""
    difference, trials = (other.values - selected.values).item(), smaller_side(validation)
    if np.isnan(difference):
        return AucComparison()
    influence, test = other.influence - selected.influence, normal_steps(validation)
    if test == "normal":
        sides = [influence[0, side] for side in (validation.is_positive, ~validation.is_positive)]
        spread = sum(np.sum(side**2) * len(side) / max(len(side) - 1, 1) for side in sides)
        test = "delong"
    else:
        spread = whole_variance(validation, influence)
    if not influence.any() or trials < FEW_GROUPS:
        areas = (np.append(selected.values, other.values) * trials + 1) / (trials + 2)
        spread = max(spread, np.sum(areas * (1 - areas)) / (trials + 2))
        test += "+widened_to_agresti_caffo"
    margin = Z * float(spread) ** 0.5
    low, high = max(difference - margin, -1.0), min(difference + margin, 1.0)
    return AucComparison(difference, low, high, _normal_p_value(difference, spread), test)


def sign_flip_p_value(differences: FloatArray) -> float | None:
    """Give the chance of a sum as far from zero if each sign were a coin's, or None if too costly.

    With differences of one size this is McNemar's test.
    """
    sums, chances = np.zeros(1), np.ones(1)  # the distribution of the sum of the positive ones
    sizes = np.abs(differences)
    _, first, counts = np.unique(sizes.round(9), return_index=True, return_counts=True)
    for size, n in zip(sizes[first], counts, strict=True):
        if size < 1e-9:
            continue
        if len(sums) * (n + 1) > MOST_SUMS:
            return None
        heads = np.arange(n + 1)
        log_binomial = np.append(0, np.log((n - heads[:-1]) / heads[1:]).cumsum())
        joint = np.outer(chances, np.exp(log_binomial - n * np.log(2))).ravel()
        sums, index = np.unique(np.add.outer(sums, size * heads).round(9), return_inverse=True)
        chances = np.bincount(index.ravel(), joint).astype(np.float64)
    smaller = min(sizes[differences > 0].sum(), sizes[differences < 0].sum())
    return min(2 * float(chances[sums <= smaller + 1e-6].sum()), 1.0)


def permutation_p_value(observed: float, null: FloatArray) -> float:
    """Give the share of errors, the observed one included, that are at or below it."""
    return (1 + int(np.sum(null <= observed + 1e-12))) / (len(null) + 1)


def _row_weights(labels: IntArray, metric: str) -> FloatArray:
    """Give what a wrong answer on each row adds to the metric."""
    sizes = np.bincount(labels)
    return OBJECTIVES[metric].of_mistakes(np.eye(len(sizes), dtype=np.int64), sizes)[labels]


def _normal_p_value(difference: float, variance: float) -> float:
    return erfc(abs(difference) / (2 * variance) ** 0.5) if variance else 1.0
