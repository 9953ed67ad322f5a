"""What a model achieved on the hold-out, each figure with its 95% interval."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import BoolArray, FloatArray, IntArray
from knnflow.method.outcome import Outcome
from knnflow.method.uncertainty import LEVELS, bootstrap_weights, is_grouped, wilson_interval


class Estimate(NamedTuple):
    """A figure and its interval; NaN where no row defines it."""

    value: float
    low: float
    high: float


Proportion = tuple[BoolArray, BoolArray]  # the rows counted, and the rows that could have been


def measure(
    labels: IntArray,
    groups: IntArray,
    outcome: Outcome,
    *,
    classes: Sequence[str],
    positive: int | None,
    seed: int,
) -> dict[str, Estimate]:
    """Give every metric by name.

    Proportions take Wilson's interval, widened to the bootstrap's when rows are grouped. The
    others take the bootstrap's, or Wilson's on the smallest class if a perfect score leaves the
    bootstrap nothing to vary.
    """
    proportions = _proportions(labels, outcome.predicted, classes, positive)
    grouped = is_grouped(groups)
    members = np.array([rows for pair in proportions.values() for rows in pair], np.float32).T

    def statistics(weights: FloatArray, *, with_proportions: bool) -> dict[str, FloatArray]:
        found = {}
        with np.errstate(divide="ignore", invalid="ignore"):
            if with_proportions:
                sums = (weights.astype(np.float32) @ members).astype(np.float64).T
                found = dict(zip(proportions, sums[::2] / sums[1::2], strict=True))
            return found | _other_metrics(weights, labels, outcome, positive)

    observed = statistics(np.ones((1, len(labels))), with_proportions=True)
    batches = [
        statistics(weights, with_proportions=grouped)
        for weights in bootstrap_weights(labels, groups, seed)
    ]
    smallest_class = np.unique(labels, return_counts=True)[1].min()
    estimates = {}
    for name, [value] in observed.items():
        resampled = np.concatenate([batch.get(name, []) for batch in batches])
        resampled = resampled[~np.isnan(resampled)]
        ends = [*np.quantile(resampled, LEVELS)] if len(resampled) else []
        if np.isnan(value):
            ends = [np.nan]
        elif name in proportions:
            ends += wilson_interval(value, proportions[name][1].sum())
        elif value in (0, 1):
            ends += wilson_interval(value, smallest_class)
        estimates[name] = Estimate(*map(float, (value, min(value, *ends), max(value, *ends))))
    return estimates


def _proportions(
    labels: IntArray, predicted: IntArray, classes: Sequence[str], positive: int | None
) -> dict[str, Proportion]:
    def agreement(truly: BoolArray, called: BoolArray) -> tuple[Proportion, Proportion]:
        return (truly & called, truly), (truly & called, called)

    found = {"error": (labels != predicted, np.ones(len(labels), bool))}
    for code, name in enumerate(classes):
        pair = agreement(labels == code, predicted == code)
        found[f"recall_{name}"], found[f"precision_{name}"] = pair
    if positive is not None:
        found["sensitivity"], found["ppv"] = agreement(labels == positive, predicted == positive)
        found["specificity"], found["npv"] = agreement(labels != positive, predicted != positive)
    return found


def _other_metrics(
    weights: FloatArray, labels: IntArray, outcome: Outcome, positive: int | None
) -> dict[str, FloatArray]:
    """Give one value per row of `weights` for the metrics that are not proportions."""
    missed, sizes = _sums_by(labels, weights, labels != outcome.predicted)
    found = {"balanced_error": np.nansum(missed / sizes, axis=1) / (sizes > 0).sum(axis=1)}
    if positive is None:
        return found
    is_positive = labels == positive
    positives, everyone = _sums_by(outcome.score, weights, is_positive)
    negatives = everyone - positives
    outranked = negatives.cumsum(axis=1) - negatives / 2
    pairs = positives.sum(axis=1) * negatives.sum(axis=1)
    found["auc"] = (positives * outranked).sum(axis=1) / pairs
    if not np.isnan(outcome.probability).any():
        squared_errors = (outcome.probability - is_positive) ** 2
        found["brier"] = (weights * squared_errors).sum(axis=1) / weights.sum(axis=1)
    return found


def _sums_by(
    keys: IntArray | FloatArray, weights: FloatArray, marked: BoolArray
) -> tuple[FloatArray, FloatArray]:
    """Sum the weights of the marked rows, and of all rows, for each key in rising order."""
    order = keys.argsort(kind="stable")
    starts = np.unique(keys[order], return_index=True)[1]
    ordered = weights.take(order, axis=1)
    return (
        np.add.reduceat(ordered * marked[order], starts, axis=1),
        np.add.reduceat(ordered, starts, axis=1),
    )


def confusion_counts(labels: IntArray, predicted: IntArray, n_classes: int) -> IntArray:
    """Count the rows of each true class (down) and predicted class (across)."""
    counts = np.bincount(labels * n_classes + predicted, minlength=n_classes**2)
    return counts.reshape(n_classes, n_classes)
