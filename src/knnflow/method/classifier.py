"""A fitted k-nearest-neighbour classifier, with its imputation and scaling."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.neighbours import Neighbours, Votes
from knnflow.method.scaling import fit_scaler, impute, medians
from knnflow.method.threads import map_in_threads


@dataclass(frozen=True)
class Classifier:
    """Reference rows in their original units, and the rules by which they vote."""

    values: FloatArray  # complete
    labels: IntArray
    fill: FloatArray
    scale: FloatArray
    n_classes: int
    k: int
    distance: str
    weights: str
    vote_ties: str
    class_weights: FloatArray | None = None
    threads: int = 1

    @cached_property
    def neighbours(self) -> Neighbours:
        """The reference rows, arranged for searching."""
        return Neighbours(
            self.values,
            self.labels,
            self.scale,
            n_classes=self.n_classes,
            vote_ties=self.vote_ties,
            class_weights=self.class_weights,
        )

    def vote(self, values: FloatArray, *, listed: int = 1) -> Votes:
        """Classify rows in the original units, each regardless of the others."""
        vote = partial(
            self.neighbours.vote,
            k=self.k,
            distance=self.distance,
            weights=self.weights,
            listed=listed,
        )
        parts = np.array_split(impute(values, self.fill), self.threads)
        return Votes.joined(map_in_threads(vote, parts, self.threads))


def fit_classifier(
    values: FloatArray,
    labels: IntArray,
    *,
    n_classes: int,
    k: int,
    scaling: str,
    distance: str,
    weights: str,
    vote_ties: str,
    class_weights: FloatArray | None = None,
    threads: int = 1,
) -> Classifier:
    """Fit imputation and scaling to the reference rows."""
    fill = medians(values)
    complete = impute(values, fill)
    scale = fit_scaler(complete, scaling).scale
    return Classifier(
        complete,
        labels,
        fill,
        scale,
        n_classes,
        k,
        distance,
        weights,
        vote_ties,
        class_weights,
        threads,
    )
