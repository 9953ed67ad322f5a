"""Distances whose column weights come from neighbourhood components analysis."""

import numpy as np

from knnflow.method.arrays import FloatArray
from knnflow.method.kernel.components import Batch, add_gradient
from knnflow.method.learned.columns import Sample, map_columns
from knnflow.method.learned.distance import LearnedDistance, Space
from knnflow.method.ranking import separation_of

STEPS = 40
QUERIES = 48  # in a step
BATCH_ROWS = 512
RATE = 0.2
TOTAL_WEIGHT = 8
PULL = 0.002


def weighted_distances(sample: Sample, heights: FloatArray, seed: int) -> list[LearnedDistance]:
    """Give a Manhattan distance with learned weights, and a Euclidean one with milder weights."""
    separation = separation_of(map_columns(sample.positions, heights), sample.labels)
    start = np.log(np.maximum(separation, 1e-6)) / 4
    logs, mean, square = start.copy(), np.zeros_like(start), np.zeros_like(start)
    n_rows, n_columns = sample.positions.shape
    size = min(n_rows, BATCH_ROWS)
    n_queries = min(size, QUERIES)
    room = np.empty((2, n_columns, size), np.float32)
    pulls = np.empty(size, np.float32)
    order = np.random.default_rng(seed).permutation(n_rows)
    order = np.concatenate([order, order[:size]])
    positions, labels, groups = sample.positions[order], sample.labels[order], sample.groups[order]
    for step in range(STEPS):
        rows = slice(first := step * n_queries % n_rows, first + size)
        batch = Batch(positions[rows], labels[rows], groups[rows], n_queries, *room, pulls)
        shares = np.exp(logs) / np.exp(logs).sum()
        weighted, by_height = heights * (TOTAL_WEIGHT * shares)[:, None], np.zeros_like(heights)
        add_gradient(batch, weighted, by_height)
        gradient = (by_height * weighted).sum(axis=1) / n_queries
        gradient -= shares * gradient.sum() + PULL * (logs - start)
        mean += 0.2 * (gradient - mean)
        square += (gradient**2 - square) / min(step + 1, 20)
        logs += RATE * (1 - step / STEPS) * mean / (np.sqrt(square) + 1e-8)
    weights, space = np.exp(logs), Space(heights)
    milder = weights**0.7
    return [
        LearnedDistance(space, weights / weights.sum(), "manhattan"),
        LearnedDistance(space, milder / np.linalg.norm(milder), "euclidean"),
    ]
