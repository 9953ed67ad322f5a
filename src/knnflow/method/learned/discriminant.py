"""Distances that discount the variation within classes and stress that between them."""

import numpy as np

from knnflow.method.arrays import FloatArray
from knnflow.method.learned.columns import Sample, map_columns
from knnflow.method.learned.distance import LearnedDistance, Space

SHRINKAGES = (0.02, 0.5)  # of the covariance within classes, towards a sphere
BREADTHS = (0.3, 3, 30)  # the weight of all directions, against those of the class means


def discriminant_distances(sample: Sample, heights: FloatArray, seed: int) -> list[LearnedDistance]:
    """Give a Euclidean distance for each shrinkage and breadth."""
    mapped = map_columns(sample.positions, heights)
    n_rows, n_columns = mapped.shape
    _, labels, sizes = np.unique(sample.labels, return_inverse=True, return_counts=True)
    by_class = mapped[labels.argsort(kind="stable")]
    means = np.add.reduceat(by_class, sizes.cumsum() - sizes) / sizes[:, None]
    within = mapped - means[labels]
    variances, axes = np.linalg.eigh(within.T @ within / n_rows)
    sphere = max(variances.mean(), 1e-6)
    between = means * np.sqrt(sizes / n_rows)[:, None]
    distances = []
    for shrinkage in SHRINKAGES:
        whitening = axes / np.sqrt((1 - shrinkage) * variances + shrinkage * sphere)
        _, strengths, turn = np.linalg.svd(between @ whitening, len(sizes) < n_columns)
        stress = np.zeros(n_columns)
        stress[: len(strengths)] = strengths / max(strengths.sum(), 1e-12)
        space = Space(heights, whitening @ turn.T)
        for breadth in BREADTHS:
            scale = np.sqrt((stress + breadth / n_columns) / (1 + breadth))
            distances.append(LearnedDistance(space, scale, "euclidean"))
    return distances
