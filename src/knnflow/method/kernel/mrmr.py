"""Minimum redundancy, maximum relevance: F over mean absolute correlation with those chosen."""

import numpy as np

from knnflow.method.arrays import TIE, FloatArray, IntArray
from knnflow.method.kernel.compiler import compiled, summing

LEAST_CORRELATION = 0.001  # keeps a chance zero from making any feature infinitely good


def choose_by_mrmr(
    values: FloatArray, scores: FloatArray, by_score: IntArray, depth: int
) -> IntArray:
    """Choose `depth` of the columns `by_score`, none of them constant, starting with the first."""
    unit = np.array(values.T, order="C")
    unit -= unit.mean(axis=1, keepdims=True)
    unit *= np.maximum(np.einsum("ij,ij->i", unit, unit), np.finfo(float).tiny)[:, None] ** -0.5
    chosen = np.zeros(depth, np.int64)
    compared, redundancy = np.zeros(len(by_score), np.int64), np.zeros(len(by_score))
    _choose(unit, scores[by_score], by_score, compared, redundancy, chosen)
    return by_score[chosen]


@compiled
def _choose(
    unit: FloatArray,
    scores: FloatArray,
    columns: IntArray,
    compared: IntArray,
    redundancy: FloatArray,
    chosen: IntArray,
) -> None:
    # All candidates' means have the same divisor, so sums will do. A sum only grows: a candidate
    # that loses on a partial sum needs no more correlations, and most never need many.
    for step in range(1, len(chosen)):
        compared[chosen[step - 1]] = -1
        winner, best = -1, 0.0
        for candidate in range(len(scores)):
            score, to_beat = scores[candidate], best * (1 - TIE)
            while 0 <= compared[candidate] < step and score >= to_beat * redundancy[candidate]:
                other = chosen[compared[candidate]]
                correlation = _dot(unit[columns[candidate]], unit[columns[other]])
                redundancy[candidate] += max(abs(correlation), LEAST_CORRELATION)
                compared[candidate] += 1
            if compared[candidate] == step:
                merit = score / redundancy[candidate]
                wins_tie = merit >= to_beat and columns[candidate] < columns[winner]
                if winner < 0 or merit > best * (1 + TIE) or wins_tie:
                    winner, best = candidate, merit
        chosen[step] = winner


@summing
def _dot(left: FloatArray, right: FloatArray) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total
