"""Choose the weights of the candidates' votes."""

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray, RoughArray

PICKS = 16
RIDGE = 32  # against a Brier score that is summed over rows, so it fades as the table grows


def error_products(shares: RoughArray, labels: IntArray, row_weights: FloatArray) -> FloatArray:
    """Give the matrix P for which a blend w has the summed Brier score w'Pw.

    `shares` is distances x ks x rows x classes.
    """
    errors = shares.reshape(-1, *shares.shape[-2:]).copy()
    errors[:, np.arange(len(labels)), labels] -= 1
    errors *= np.sqrt(row_weights, dtype=np.float32)[:, None]
    flat = errors.reshape(len(errors), -1)
    return (flat @ flat.T).astype(np.float64)


def choose_blend(products: FloatArray, n_ks: int, most_distances: int) -> FloatArray:
    """Give distances x ks of weights: greedy picks, with replacement, for the least Brier score.

    A ridge penalty spreads the weight, since on few rows the best candidate is largely luck.
    """
    products = products + RIDGE * np.eye(len(products))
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
