"""The gradient of neighbourhood components analysis, for a Manhattan distance of mapped columns."""

from typing import NamedTuple

import numpy as np
from numpy import float32, uintp

from knnflow.method.arrays import FloatArray, IntArray, RoughArray
from knnflow.method.kernel.compiler import compiled, summing
from knnflow.method.kernel.maps import height_at


class Batch(NamedTuple):
    """Some rows, of which the first `n_queries` pick neighbours among them all, and room."""

    positions: FloatArray
    labels: IntArray
    groups: IntArray
    n_queries: int
    mapped: RoughArray  # columns x rows
    slopes: RoughArray  # columns x rows: the gradient for each mapped value
    pulls: RoughArray  # per row: its distance from one query, and then that distance's gradient


@compiled
def add_gradient(batch: Batch, heights: FloatArray, gradient: FloatArray) -> None:
    """Add the gradient, by height, of the log chance that each query picks its own class."""
    positions, labels, groups, n_queries, mapped, slopes, pulls = batch
    n_rows, n_columns = positions.shape
    for row in range(n_rows):
        for column in range(n_columns):
            mapped[column, row] = height_at(heights, column, positions[row, column])
            slopes[column, row] = 0
    for query in range(n_queries):
        for row in range(n_rows):
            pulls[row] = 0
        for column in range(n_columns):
            values, own = mapped[column], mapped[column, query]
            for row in range(n_rows):
                pulls[row] += abs(values[row] - own)
        _turn_into_pulls(pulls, labels, groups, query)
        for column in range(n_columns):
            _spread(pulls, mapped[column], slopes[column], query)
    for row in range(n_rows):
        for column in range(n_columns):
            position = positions[row, column]
            below = min(int(position), heights.shape[1] - 2)
            upper = slopes[column, row] * (position - below)
            gradient[column, uintp(below)] += slopes[column, row] - upper
            gradient[column, uintp(below + 1)] += upper


@summing
def _closeness(distance: np.float32) -> tuple[np.float32, np.float32]:
    """Give (1 + d / 16) ** -16, which is near exp(-d) but runs in vector lanes, and its root."""
    root = float32(1) / (float32(1) + min(distance, float32(400)) * float32(1 / 16))
    fourth = (root * root) * (root * root)
    return (fourth * fourth) * (fourth * fourth), root


@summing
def _turn_into_pulls(pulls: RoughArray, labels: IntArray, groups: IntArray, query: int) -> None:
    label, group = labels[query], groups[query]
    everyone, own_class = float32(1e-30), float32(0)
    for row in range(len(pulls)):
        closeness = _closeness(pulls[row])[0] * float32(groups[row] != group)
        everyone += closeness
        own_class += closeness * float32(labels[row] == label)
    # The floor keeps a row that lies among another class from steering everything.
    chance = own_class / everyone
    factor = float32(1) / (everyone * (chance + float32(0.05)))
    for row in range(len(pulls)):
        closeness, root = _closeness(pulls[row])
        surprise = (chance - float32(labels[row] == label)) * float32(groups[row] != group)
        pulls[row] = closeness * factor * root * surprise


@summing
def _spread(pulls: RoughArray, values: RoughArray, slopes: RoughArray, query: int) -> None:
    own, total = values[query], float32(0)
    for row in range(len(pulls)):
        pull = pulls[row]
        signed = (pull if values[row] > own else float32(0)) - (
            pull if values[row] < own else float32(0)
        )
        slopes[row] += signed
        total += signed
    slopes[query] -= total
