"""What a search can minimise: the values of `select.metric`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray

RARE_SHARE = 0.3


class Objective(NamedTuple):
    """A function of the mistakes, which are ... x classes x cells, and of the classes' sizes."""

    words: str
    of_mistakes: Callable[[IntArray, IntArray], FloatArray]
    se_column: str
    weighs_classes: bool  # whether votes are then weighted so that every class counts alike


def _error(mistakes: IntArray, class_sizes: IntArray) -> FloatArray:
    return np.asarray(mistakes.sum(axis=-2) / class_sizes.sum())


def _balanced_error(mistakes: IntArray, class_sizes: IntArray) -> FloatArray:
    by_class = mistakes / np.maximum(class_sizes, 1)[:, None]
    return np.asarray(by_class.sum(axis=-2) / np.count_nonzero(class_sizes))


OBJECTIVES = {
    "error": Objective("error", _error, "se", False),
    "balanced_error": Objective("balanced error", _balanced_error, "balanced_se", True),
}


def auto_objective(labels: IntArray) -> str:
    """Take balanced error for two classes of which one is rare, since error would ignore it.

    A single row can never be scored, so weighing it up would only raise false alarms.
    """
    sizes = np.unique(labels, return_counts=True)[1]
    is_rare = len(sizes) == 2 and 1 < sizes.min() < RARE_SHARE * len(labels)
    return "balanced_error" if is_rare else "error"


def score_calls(labels: IntArray, predicted: IntArray) -> dict[str, float]:
    """Give every objective's value for one set of predictions."""
    sizes = np.bincount(labels)
    mistakes = np.bincount(labels[labels != predicted], minlength=len(sizes))[:, None]
    return {name: o.of_mistakes(mistakes, sizes).item() for name, o in OBJECTIVES.items()}
