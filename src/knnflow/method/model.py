"""The model that a study delivers: a classifier, its names, and what it says beside a class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import TIE, BoolArray, FloatArray, IntArray
from knnflow.method.classifier import Classifier
from knnflow.method.threshold import apply_threshold

USUAL_SHARE = 0.99
USUAL_SAMPLE = 2000
MOST_GROUP_MATES = 500


class Predictions(NamedTuple):
    """One answer per row."""

    predicted: IntArray
    by_plain_vote: IntArray
    shares: FloatArray
    far: BoolArray


@dataclass(frozen=True)
class Model:
    """A classifier with names for its rows, features and classes."""

    classifier: Classifier
    rows: IntArray
    features: Sequence[str]
    classes: Sequence[str]
    usual_distance: float
    positive: int | None
    threshold: float | None

    def predict(self, values: FloatArray) -> Predictions:
        """Classify rows that hold `features` in their original units."""
        votes = self.classifier.vote(values)
        predicted = votes.predicted
        if self.positive is not None and self.threshold is not None:
            share = votes.shares[:, self.positive]
            predicted = apply_threshold(
                predicted, share, positive=self.positive, threshold=self.threshold
            )
        far = votes.distances[:, 0] > self.usual_distance * (1 + TIE)
        return Predictions(predicted, votes.predicted, votes.shares, far)

    def tabulate(self, predictions: Predictions) -> dict[str, np.ndarray]:
        """Give the columns `predicted`, `share_<class>` and `far`."""
        shares = zip(self.classes, predictions.shares.T, strict=True)
        return {
            "predicted": np.array(self.classes)[predictions.predicted],
            **{f"share_{name}": share for name, share in shares},
            "far": predictions.far,
        }


def usual_distance(classifier: Classifier, groups: IntArray) -> float:
    """Give the distance within which 99% of the reference rows have a row of another group.

    A row's own group would make a new patient look unusually far from everyone.
    """
    sample = np.arange(0, len(groups), -(-len(groups) // USUAL_SAMPLE))
    listed = min(int(np.bincount(groups).max()), MOST_GROUP_MATES, len(groups) - 1) + 1
    votes = replace(classifier, k=listed).vote(classifier.values[sample], listed=listed)
    is_stranger = groups[votes.neighbours] != groups[sample, None]
    is_stranger[:, -1] = True
    nearest = votes.distances[np.arange(len(sample)), is_stranger.argmax(axis=1)]
    return float(np.quantile(nearest, USUAL_SHARE, method="higher"))
