"""The ways in which neighbours can be found and their votes weighed."""

from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray


class Distance(NamedTuple):
    """A Minkowski distance. The kernel has loops for the powers 1 and 2."""

    words: str
    power: int
    method: str = ""


class Weighting(NamedTuple):
    """How much a neighbour's vote counts."""

    words: str
    by_distance: bool
    method: str = ""


class TieRule(NamedTuple):
    """Which class takes a tied vote."""

    words: str
    nearest_wins: bool


DISTANCES = {"euclidean": Distance("Euclidean", 2), "manhattan": Distance("Manhattan", 1)}
WEIGHTINGS = {
    "uniform": Weighting("uniform", False),
    "distance": Weighting(
        "distance",
        True,
        "Distance weights give each neighbour a vote inversely proportional to its distance.",
    ),
}
TIE_RULES = {
    "nearest": TieRule("with the nearest voter", True),
    "first": TieRule("whose name sorts first", False),
}


def balanced_weights(labels: IntArray, n_classes: int) -> FloatArray:
    """Weigh each class so that all have the same total. The largest weight is 1."""
    sizes = np.bincount(labels, minlength=n_classes)
    smallest = sizes[sizes > 0].min()
    weights: FloatArray = smallest / np.maximum(sizes, smallest)
    return weights
