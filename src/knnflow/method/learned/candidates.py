"""The distances and the values of k from which a blend is made."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import FloatArray
from knnflow.method.learned.columns import Sample, linear_heights, rank_heights, standardised
from knnflow.method.learned.components import weighted_distances
from knnflow.method.learned.discriminant import discriminant_distances
from knnflow.method.learned.distance import LearnedDistance

KS = np.array([1, 3, 5, 9, 15, 25, 41, 67])


class Family(NamedTuple):
    """Distances that are learned together."""

    words: str
    heights: Callable[[FloatArray], FloatArray]
    learner: Callable[[Sample, FloatArray, int], list[LearnedDistance]]

    def learn(self, sample: Sample, seed: int) -> list[LearnedDistance]:
        """Learn the family's distances, always as many and in the same order."""
        heights, _ = standardised(self.heights(sample.knots), sample.positions)
        return self.learner(sample, heights, seed)


FAMILIES = {
    "weighted_values": Family("weighted values", linear_heights, weighted_distances),
    "weighted_ranks": Family("weighted ranks", rank_heights, weighted_distances),
    "discriminant_values": Family(
        "discriminants of values", linear_heights, discriminant_distances
    ),
    "discriminant_ranks": Family("discriminants of ranks", rank_heights, discriminant_distances),
}
