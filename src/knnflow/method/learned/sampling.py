"""Folds that keep groups whole, and samples that bound the work on a large table."""

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray


def assign_folds(
    labels: IntArray, groups: IntArray, n_folds: int, random: np.random.Generator
) -> IntArray:
    """Deal the groups to the folds, class by class. A group counts under its rarest class."""
    rarity = np.bincount(labels).argsort(kind="stable").argsort()
    strata = np.full(groups.max() + 1, len(rarity))
    np.minimum.at(strata, groups, rarity[labels])
    places = (strata + random.random(len(strata)) / 2).argsort().argsort()
    folds: IntArray = places[groups] % n_folds
    return folds


def even_sample(
    labels: IntArray, size: int, random: np.random.Generator
) -> tuple[IntArray, FloatArray]:
    """Draw up to `size` rows, from each class in turn, so that rare classes are kept whole.

    Also give the weights, with a mean of 1, that restore the classes' proportions.
    """
    if len(labels) <= size:
        return np.arange(len(labels)), np.ones(len(labels))
    sizes, keys = np.bincount(labels), random.random(len(labels)) / 2
    turns = (labels + keys).argsort().argsort() - (sizes.cumsum() - sizes)[labels]
    rows = np.sort((turns + random.random(len(labels)) / 2).argpartition(size)[:size])
    weights = sizes[labels[rows]] / np.bincount(labels[rows])[labels[rows]]
    return rows, weights / weights.mean()
