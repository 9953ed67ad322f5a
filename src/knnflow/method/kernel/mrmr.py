"""Minimum redundancy, maximum relevance: F over mean absolute correlation with those chosen."""

import numpy as np

from knnflow.method.arrays import TIE, FloatArray, IntArray
from knnflow.method.kernel.compiler import compiled, summing

LEAST_CORRELATION = 0.001  # keeps a chance zero from making any feature infinitely good
TINY = float(np.finfo(float).tiny)
AT_ONCE = 8  # correlations that a candidate gets while it is in the cache


def choose_by_mrmr(
    values: FloatArray, scores: FloatArray, by_score: IntArray, depth: int
) -> IntArray:
    """Choose `depth` of the columns `by_score`, none of them constant, starting with the first."""
    unit, chosen = np.empty((len(by_score), len(values))), np.zeros(depth, np.int64)
    compared, redundancy = np.zeros(len(by_score), np.int64), np.zeros(len(by_score))
    by_column = np.require(values.T, np.float64, ["C", "W"])
    _choose(by_column, scores[by_score], by_score, unit, compared, redundancy, chosen)
    return by_score[chosen]


@compiled
def _choose(
    by_column: FloatArray,
    scores: FloatArray,
    columns: IntArray,
    unit: FloatArray,
    compared: IntArray,
    redundancy: FloatArray,
    chosen: IntArray,
) -> None:
    _standardise(by_column[columns[0]], unit[0])
    # All candidates' means have the same divisor, so sums will do. A sum only grows: a candidate
    # that loses on a partial sum needs no more correlations, and most never need many.
    for step in range(1, len(chosen)):
        redundancy[chosen[step - 1]] = np.nan  # which no comparison passes
        winner, best = -1, 0.0
        for candidate in range(len(scores)):
            score = scores[candidate]
            if score < 0.99 * best * step * LEAST_CORRELATION:
                break  # the rest score less still, and would lose with the least redundancy
            while score >= best * (1 - TIE) * redundancy[candidate]:
                if compared[candidate] == step:
                    merit = score / redundancy[candidate]
                    wins_tie = columns[candidate] < columns[winner]
                    if winner < 0 or merit > best * (1 + TIE) or wins_tie:
                        winner, best = candidate, merit
                    break
                if not compared[candidate]:
                    _standardise(by_column[columns[candidate]], unit[candidate])
                stop = min(compared[candidate] + AT_ONCE, step)
                for i in range(compared[candidate], stop):
                    correlation = abs(_dot(unit[candidate], unit[chosen[i]]))
                    redundancy[candidate] += max(correlation, LEAST_CORRELATION)
                compared[candidate] = stop
        chosen[step] = winner


@summing
def _standardise(column: FloatArray, unit: FloatArray) -> None:
    """Centre a column and give it a length of 1, so that a dot product is a correlation."""
    total = 0.0
    for i in range(len(column)):
        total += column[i]
    for i in range(len(column)):
        unit[i] = column[i] - total / len(column)
    shrink = 1 / np.sqrt(max(_dot(unit, unit), TINY))
    for i in range(len(column)):
        unit[i] *= shrink


@summing
def _dot(left: FloatArray, right: FloatArray) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total
