"""95% intervals. Each is named by the steps that made it, and each step has its words here."""

from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from knnflow.method.arrays import BoolArray, FloatArray, IntArray
from knnflow.validation.answers import Validation
from knnflow.validation.bootstrap import RESAMPLES, can_resample, percentiles
from knnflow.validation.statistic import Statistic, divide, mean_miss, means
from knnflow.validation.variance import (
    FEW_GROUPS,
    count_trials,
    has_few_groups,
    smaller_side,
    variance,
    whole_variance,
)

LEVELS = (0.025, 0.975)
Z = NormalDist().inv_cdf(LEVELS[1])

# Which way more training rows move a figure; None if they may as well trade it for another.
Better = Literal["lower", "higher"] | None

_WIDENED = "widened where necessary to"
INTERVAL_STEPS = {
    "wilson": "Wilson’s score method",
    "quadrature": "the classes’ Wilson intervals, added in quadrature",
    "bootstrap": f"the percentiles of {RESAMPLES:,} bootstrap resamples stratified by class",
    "group_bootstrap": f"the percentiles of {RESAMPLES:,} bootstrap resamples of whole groups",
    "normal": "the normal approximation with a sandwich variance",
    "group_normal": "the normal approximation with a sandwich variance clustered by group",
    "effective_wilson": "Wilson’s score method at the effective sample size",
    "widened_to_group_bootstrap": (
        f"{_WIDENED} the percentiles of {RESAMPLES:,} bootstrap resamples of whole groups"
    ),
    "widened_to_group_normal": f"{_WIDENED} a normal interval with a variance clustered by group",
    "widened_to_smaller_side": (
        f"{_WIDENED} Wilson’s interval on the smaller class, because the score was perfect or "
        f"that class had fewer than {FEW_GROUPS} independent rows"
    ),
    "few_groups": f"counting each group as one row where fewer than {FEW_GROUPS} contributed",
    "folds": "with the variance under folds",
}


class Estimate(NamedTuple):
    """A figure and its interval; NaN where no row defines it."""

    value: float
    low: float
    high: float
    interval: str | None  # keys of INTERVAL_STEPS, joined by "+"
    events: float = np.nan  # a proportion is `events` of `total`, as means over the repeats
    total: float = np.nan


UNDEFINED = Estimate(np.nan, np.nan, np.nan, None)


def wilson_interval(share: float, n: float) -> tuple[float, float]:
    """Give the Wilson 95% interval of a share of `n` independent trials."""
    low, high = wilson_ends(share, n)
    return float(low), float(high)


def wilson_ends(shares: ArrayLike, trials: ArrayLike) -> FloatArray:
    """Give the low ends and the high ends of many Wilson intervals."""
    share, pull = np.asarray(shares), divide(Z**2, trials)
    middle, margin = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    with np.errstate(invalid="ignore"):
        low, high = (middle - margin) / (1 + pull), (middle + margin) / (1 + pull)
    return np.array([np.clip(low, 0, share), np.clip(high, share, 1)])


def proportions(
    validation: Validation,
    counted: BoolArray,
    parts: IntArray | int = 0,
    size: int = 1,
    *,
    better: Better = None,
) -> list[Estimate]:
    """Estimate the share of the predictions that are counted, within each part."""
    shares = means(counted, parts, size)
    trials, by_group = count_trials(validation, shares.parts, size)
    if validation.folds is None:
        ends, name = _allow_for_groups(validation, shares, wilson_ends(shares.values, trials))
        name = "wilson" + name
    else:
        ends, name = _across_folds(validation, shares, trials, better)
    lines = zip(shares.values, *ends, by_group, shares.tally(counted), shares.tally(), strict=True)
    return [
        _estimate(value, low, high, name + "+few_groups" * int(few))._replace(
            events=float(events), total=float(total)
        )
        for value, low, high, few, events, total in lines
    ]


def balanced_error(validation: Validation, is_wrong: BoolArray) -> Estimate:
    """Estimate the mean, over the classes that have rows, of the share that is wrong."""
    size = len(validation.classes)
    recalls = means(~is_wrong, validation.labels, size)
    error, present = mean_miss(recalls), ~np.isnan(recalls.values)
    trials, by_group = (part[present] for part in count_trials(validation, recalls.parts, size))
    if validation.folds is None:
        # The classes' distances to their interval ends add as Newcombe adds those of two.
        recall = recalls.values[present]
        above, below = np.linalg.norm(wilson_ends(recall, trials) - recall, axis=1) / len(recall)
        ends = np.array([np.maximum(error.values - below, 0), error.values + above])
        ends, name = _allow_for_groups(validation, error, ends)
        name = "quadrature" + name
    else:
        most_trials = len(trials) ** 2 / np.sum(1 / trials)
        ends, name = _across_folds(validation, error, most_trials, better="lower")
    return _estimate(
        error.values[0], ends[0, 0], ends[1, 0], name + "+few_groups" * int(by_group.any())
    )


def bounded_score(validation: Validation, score: Statistic, *, better: Better) -> Estimate:
    """Estimate a score between 0 and 1 that contrasts the positive class with the rest."""
    value, trials = score.values[0], smaller_side(validation)
    if np.isnan(value):
        return UNDEFINED
    if validation.folds is None:
        ends, name = _resampled(validation, score)
    else:
        ends, name = _across_folds(validation, score, np.inf, better)
    ends = _envelope(ends, score.values[None])
    # A perfect score, or a handful of rows, shows too little variation.
    if trials and (value in (0, 1) or trials < FEW_GROUPS):
        ends = _envelope(ends, wilson_ends(score.values, trials))
        name += "+widened_to_smaller_side"
    return _estimate(value, ends[0, 0], ends[1, 0], name)


def unbounded(validation: Validation, value: float, influence: FloatArray) -> Estimate:
    """Estimate a figure that is about normally distributed."""
    margin = Z * whole_variance(validation, influence) ** 0.5
    return _estimate(value, value - margin, value + margin, normal_steps(validation))


def normal_steps(validation: Validation) -> str:
    """Name the steps of a normal interval from `whole_variance`."""
    return (
        ("group_normal" if validation.is_grouped else "normal")
        + "+folds" * (validation.folds is not None)
        + "+few_groups" * has_few_groups(validation)
    )


def _across_folds(
    validation: Validation, statistic: Statistic, most_trials: ArrayLike, better: Better
) -> tuple[FloatArray, str]:
    """Take Wilson's interval on as many trials as vary alike, and add the models' own variance."""
    values = statistic.values
    sampling, fits, gain = variance(validation, statistic.influence, statistic.parts, len(values))
    trials = np.fmin(divide(values * (1 - values), sampling), most_trials)
    added = [fits + gain * (better == side) for side in ("lower", "higher")]
    below, above = np.hypot(wilson_ends(values, trials) - values, Z * np.sqrt(added))
    return np.clip([values - below, values + above], 0, 1), "effective_wilson+folds"


def _allow_for_groups(
    validation: Validation, statistic: Statistic, ends: FloatArray
) -> tuple[FloatArray, str]:
    if not validation.is_grouped or np.isnan(statistic.values).all():
        return ends, ""
    by_group, name = _resampled(validation, statistic)
    return _envelope(ends, by_group), f"+widened_to_{name}"


def _resampled(validation: Validation, statistic: Statistic) -> tuple[FloatArray, str]:
    """Take the bootstrap's interval or, on many rows, the normal one that it approaches."""
    prefix, values = "group_" * validation.is_grouped, statistic.values
    if can_resample(validation):
        return percentiles(validation, statistic, LEVELS), f"{prefix}bootstrap"
    spread = variance(validation, statistic.influence, statistic.parts, len(values))
    margin = Z * np.sqrt(spread.sampling)
    return np.clip([values - margin, values + margin], 0, 1), f"{prefix}normal"


def _envelope(first: FloatArray, second: FloatArray) -> FloatArray:
    return np.array([np.fmin(first[0], second[0]), np.fmax(first[-1], second[-1])])


def _estimate(value: float, low: float, high: float, interval: str) -> Estimate:
    if np.isnan(value):
        return UNDEFINED
    return Estimate(float(value), float(low), float(high), interval)
