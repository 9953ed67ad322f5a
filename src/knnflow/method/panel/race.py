"""Successive halving: score subsets of one size on more and more splits, and drop those behind."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.panel.budget import survivors
from knnflow.method.panel.scoring import SubsetScorer
from knnflow.method.selection import Moments
from knnflow.method.splits import Split


class Standings(NamedTuple):
    """Subsets of one size, each at its best k: the finalists first, then those dropped last."""

    subsets: IntArray  # subsets x size
    k: IntArray  # a position among the ks
    mean_error: FloatArray
    se: FloatArray
    splits: IntArray  # how many each was scored on
    finalists: FloatArray  # splits x finalists: their errors


def race(
    scorer: SubsetScorer,
    subsets: IntArray,
    errors: FloatArray,
    splits: Sequence[Split],
    rounds: Sequence[int],
) -> Standings:
    """Go on from the first round's `errors`, which are splits x subsets x ks."""
    dropped: list[Standings] = []
    for stop in rounds[1:]:
        order, standings = rank(subsets, errors, splits)
        count = survivors(len(subsets))
        dropped.insert(0, Standings._make(column[count:] for column in standings))
        kept = np.sort(order[:count])  # the order in which they share partial distances
        subsets = subsets[kept]
        more = scorer.errors(subsets, splits[len(errors) : stop])
        errors = np.concatenate([errors[:, kept], more])
    _, final = rank(subsets, errors, splits)
    columns = zip(*(standings[:-1] for standings in [final, *dropped]), strict=True)
    return Standings._make([*map(np.concatenate, columns), final.finalists])


def rank(
    subsets: IntArray, errors: FloatArray, splits: Sequence[Split]
) -> tuple[IntArray, Standings]:
    """Order subsets by their least mean error. Ties go to the larger k, and the earlier subset."""
    means = errors.mean(axis=0).round(12)
    k = means.shape[1] - 1 - means[:, ::-1].argmin(axis=1)
    order = np.lexsort((-k, means.min(axis=1)))
    at_best_k = errors[:, order, k[order]]
    mean, se = mean_and_se(at_best_k, splits)
    n_splits = np.full(len(order), len(errors))
    return order, Standings(subsets[order], k[order], mean, se, n_splits, at_best_k)


def mean_and_se(errors: FloatArray, splits: Sequence[Split]) -> tuple[FloatArray, FloatArray]:
    """Summarise splits x anything over the first splits, as the grid's cells are summarised."""
    moments = Moments()
    moments.add(errors)
    n_reference, n_scored = np.sum([list(map(len, split)) for split in splits[: len(errors)]], 0)
    return moments.mean(), moments.standard_error(n_scored / n_reference)
