"""What a model achieved on the hold-out, each figure with its 95% interval."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import BoolArray, FloatArray, IntArray
from knnflow.method.outcome import Outcome
from knnflow.method.uncertainty import (
    FEW_GROUPS,
    LEVELS,
    bootstrap_weights,
    is_grouped,
    trials,
    wilson_interval,
)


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

    A proportion takes Wilson's interval, and balanced error combines those of the classes. Both
    widen to the bootstrap's when rows are grouped. AUC and Brier score take the bootstrap's.
    """
    proportions = _proportions(labels, outcome.predicted, classes, positive)
    estimates = {name: _wilson(*rows, groups) for name, rows in proportions.items()}
    recalls = [f"recall_{classes[label]}" for label in np.unique(labels)]
    estimates["balanced_error"] = _balanced_error([estimates[name] for name in recalls])
    members = np.array([rows for pair in proportions.values() for rows in pair], np.float32).T

    def resampled_proportions(weights: FloatArray) -> dict[str, FloatArray]:
        sums = (weights.astype(np.float32) @ members).astype(np.float64).T
        found = dict(zip(proportions, sums[::2] / sums[1::2], strict=True))
        # A class that a resample misses keeps its recall, or the mean would change its meaning.
        kept = [np.nan_to_num(found[name], nan=estimates[name].value) for name in recalls]
        return found | {"balanced_error": 1 - np.mean(kept, axis=0)}

    statistics = [resampled_proportions] if is_grouped(groups) else []
    with np.errstate(divide="ignore", invalid="ignore"):
        if positive is not None:
            statistics.append(partial(_score_metrics, labels == positive, outcome))
            for name, [value] in statistics[-1](np.ones((1, len(labels)))).items():
                # A perfect score, or a handful of groups, leaves the bootstrap too little to vary.
                n = min(trials(groups[labels == positive]), trials(groups[labels != positive]))
                is_blind = n and (value in (0, 1) or n < FEW_GROUPS)
                ends = wilson_interval(value, n) if is_blind else (value, value)
                estimates[name] = Estimate(float(value), *map(float, ends))
        for statistic in statistics:
            batches = list(map(statistic, bootstrap_weights(labels, groups, seed)))
            for name in batches[0]:
                estimates[name] = _widened(
                    estimates[name], np.concatenate([b[name] for b in batches])
                )
    return estimates


def _wilson(counted: BoolArray, among: BoolArray, groups: IntArray) -> Estimate:
    if not (n := int(among.sum())):
        return Estimate(np.nan, np.nan, np.nan)
    share = int(counted.sum()) / n
    return Estimate(share, *wilson_interval(share, trials(groups[among])))


def _balanced_error(recalls: Sequence[Estimate]) -> Estimate:
    """Add the classes' distances to their interval ends in quadrature, as Newcombe does for two."""
    recall, low, high = np.array(recalls).T
    error = 1 - float(recall.mean())
    below, above = (float(np.linalg.norm(end - recall)) / len(recall) for end in (high, low))
    return Estimate(error, max(error - below, 0.0), error + above)


def _widened(estimate: Estimate, resampled: FloatArray) -> Estimate:
    if np.isnan(estimate.value):
        return estimate
    low, high = map(float, np.nanquantile(resampled, LEVELS))
    return Estimate(estimate.value, min(estimate.low, low), max(estimate.high, high))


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


def _score_metrics(
    is_positive: BoolArray, outcome: Outcome, weights: FloatArray
) -> dict[str, FloatArray]:
    """Give the AUC, and the Brier score if there is one, for each row of `weights`."""
    order = outcome.score.argsort(kind="stable")
    levels = np.unique(outcome.score[order], return_index=True)[1]
    ordered = weights.take(order, axis=1)
    positives = np.add.reduceat(ordered * is_positive[order], levels, axis=1)
    negatives = np.add.reduceat(ordered, levels, axis=1) - positives
    outranked = negatives.cumsum(axis=1) - negatives / 2
    pairs = positives.sum(axis=1) * negatives.sum(axis=1)
    found = {"auc": (positives * outranked).sum(axis=1) / pairs}
    if not np.isnan(outcome.probability).any():
        squared_errors = (outcome.probability - is_positive) ** 2
        found["brier"] = (weights * squared_errors).sum(axis=1) / weights.sum(axis=1)
    return found


def confusion_counts(labels: IntArray, predicted: IntArray, n_classes: int) -> IntArray:
    """Count the rows of each true class (down) and predicted class (across)."""
    counts = np.bincount(labels * n_classes + predicted, minlength=n_classes**2)
    return counts.reshape(n_classes, n_classes)
