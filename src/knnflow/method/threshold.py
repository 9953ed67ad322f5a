"""Trade specificity for sensitivity by letting a minority of the votes call a row positive."""

from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import TIE, FloatArray, IntArray


class Threshold(NamedTuple):
    """A vote threshold, and what it achieved on the predictions that it was chosen from."""

    target: float
    value: float
    reached: bool
    search_sensitivity: float
    search_specificity: float


def apply_threshold(
    predicted: IntArray, positive_share: FloatArray, *, positive: int, threshold: float
) -> IntArray:
    """Call a row positive if that class wins the vote, or its share reaches the threshold."""
    return np.where(positive_share >= threshold * (1 - TIE), positive, predicted)


def choose_threshold(
    labels: IntArray,
    predicted: IntArray,
    positive_share: FloatArray,
    *,
    positive: int,
    target: float,
) -> Threshold:
    """Take the highest threshold, up to one half, whose sensitivity is at least `target`.

    Zero would call every row positive. If nothing above it will do, take the most sensitive.
    """
    is_positive = labels == positive
    # A row that wins the vote is found at any threshold.
    needed = np.where(predicted == positive, 0.5, np.minimum(positive_share, 0.5))[is_positive]
    findable = np.sort(needed[needed > 0])[::-1]
    wanted = int(np.ceil(target * len(needed) - TIE))
    value = float(findable[:wanted].min(initial=0.5))
    called = apply_threshold(predicted, positive_share, positive=positive, threshold=value)
    return Threshold(
        target,
        value,
        reached=wanted <= len(findable),
        search_sensitivity=float(np.mean(called[is_positive] == positive)),
        search_specificity=float(np.mean(called[~is_positive] != positive)),
    )
