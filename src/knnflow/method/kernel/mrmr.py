"""Minimum redundancy, maximum relevance: F over mean absolute correlation with those chosen."""

import numpy as np

from knnflow.method.arrays import TIE, FloatArray, IntArray
from knnflow.method.kernel.compiler import compiled
from knnflow.method.kernel.lanes import filled, load, total

LEAST_CORRELATION = 0.001  # keeps a chance zero from making any feature infinitely good
WIDTH = 16


def choose_by_mrmr(values: FloatArray, scores: FloatArray, by_score: IntArray, depth: int) -> IntArray:
    """Choose `depth` of the columns `by_score`, none of them constant, starting with the first."""
    n_rows = len(values)
    unit = np.zeros((len(by_score), -(-n_rows // WIDTH) * WIDTH))
    centred = unit[:, :n_rows]
    centred[:] = values.T[by_score]
    centred -= centred.mean(axis=1, keepdims=True)
    centred /= np.sqrt(np.einsum("ij,ij->i", centred, centred))[:, None]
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
    length = unit.shape[1]
    for step in range(1, len(chosen)):
        compared[chosen[step - 1]] = -1
        winner, best = -1, 0.0
        for candidate in range(len(scores)):
            score, to_beat = scores[candidate], best * (1 - TIE)
            while 0 <= compared[candidate] < step and score >= to_beat * redundancy[candidate]:
                other = chosen[compared[candidate]]
                sums = filled(np.float64(0), WIDTH)
                for i in range(0, length, WIDTH):
                    mine = load(unit, candidate * length + i, WIDTH)
                    sums = sums + mine * load(unit, other * length + i, WIDTH)
                redundancy[candidate] += max(abs(total(sums)), LEAST_CORRELATION)
                compared[candidate] += 1
            if compared[candidate] == step:
                merit = score / redundancy[candidate]
                wins_tie = merit >= to_beat and columns[candidate] < columns[winner]
                if winner < 0 or merit > best * (1 + TIE) or wins_tie:
                    winner, best = candidate, merit
        chosen[step] = winner
