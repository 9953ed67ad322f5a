"""Choose the weights of the candidates' votes."""

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray, RoughArray

PICKS = 8


def error_products(shares: RoughArray, labels: IntArray, row_weights: FloatArray) -> FloatArray:
    """Give the matrix P for which a blend w of candidates x rows x classes has Brier score w'Pw."""
    errors = shares.reshape(-1, *shares.shape[-2:]).copy()
    errors[:, np.arange(len(labels)), labels] -= 1
    errors *= np.sqrt(row_weights, dtype=np.float32)[:, None]
    flat = errors.reshape(len(errors), -1)
    return (flat @ flat.T).astype(np.float64)


def choose_blend(products: FloatArray, n_ks: int, most_distances: int) -> FloatArray:
    """Give distances x ks of weights: greedy picks, with replacement, for the least Brier score."""
    picks = np.zeros(len(products))
    by_distance, scores = picks.reshape(-1, n_ks), products.diagonal().copy()
    for _ in range(PICKS):
        best = scores.argmin()
        picks[best] += 1
        scores += 2 * products[best]
        is_used = by_distance.any(axis=1)
        if is_used.sum() == most_distances:
            scores[np.repeat(~is_used, n_ks)] = np.inf
    return by_distance / PICKS
