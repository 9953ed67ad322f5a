"""Choose the weights of the candidates' votes, and the calibration of their sum."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import BoolArray, FloatArray, IntArray, RoughArray
from knnflow.method.learned.calibration import Calibration, fit_calibration

PICKS = 16
RIDGE = 32  # against a Brier score that is summed over rows, so it fades as the table grows


class FoldVotes(NamedTuple):
    """Every candidate's vote on the rows that one fold scores."""

    shares: RoughArray  # distances x ks x rows x classes
    labels: IntArray
    row_weights: FloatArray


class Blend(NamedTuple):
    """A calibrated blend, and how it did in the folds."""

    weights: FloatArray  # distances x ks
    calibration: Calibration
    probabilities: FloatArray  # the folds' rows, in order, x classes
    brier_score: float


def fit_blend(folds: Sequence[FoldVotes], class_sizes: IntArray, most_distances: int) -> Blend:
    """Make a blend from each k upwards, and take the best once they are calibrated.

    Raw shares favour a small k: a large one is timid, even where it puts the right class first.
    """
    labels = np.concatenate([fold.labels for fold in folds])
    row_weights = np.concatenate([fold.row_weights for fold in folds])
    truth = np.arange(len(class_sizes)) == labels[:, None]
    products = [_error_products(fold) for fold in folds]
    total = np.sum(products, axis=0)

    def blend_of(allowed: BoolArray) -> Blend:
        # Each fold gets the weights that the others choose, or the calibration would be too bold.
        weights = np.array([_pick(total - own, allowed, most_distances) for own in products], "f4")
        parts = [np.tensordot(w, fold.shares) for w, fold in zip(weights, folds, strict=True)]
        shares = np.concatenate(parts, dtype=np.float64)
        calibration = fit_calibration(shares, labels, row_weights, class_sizes)
        probabilities = calibration.probabilities(shares, class_sizes)
        score = float(row_weights @ ((probabilities - truth) ** 2).sum(axis=1))
        return Blend(_pick(total, allowed, most_distances), calibration, probabilities, score)

    places = np.indices(folds[0].shares.shape[:2])[1]
    return min((blend_of(places >= first) for first in places[0]), key=lambda b: b.brier_score)


def _error_products(fold: FoldVotes) -> FloatArray:
    """Give the matrix P for which flattened weights w have the summed Brier score w'Pw."""
    errors = fold.shares.reshape(-1, *fold.shares.shape[2:]).copy()
    errors[:, np.arange(len(fold.labels)), fold.labels] -= 1
    errors *= np.sqrt(fold.row_weights, dtype=np.float32)[:, None]
    flat = errors.reshape(len(errors), -1)
    return (flat @ flat.T).astype(np.float64)


def _pick(products: FloatArray, allowed: BoolArray, most_distances: int) -> FloatArray:
    """Give distances x ks of weights: greedy picks, with replacement, for the least Brier score.

    A ridge penalty spreads the weight, since on few rows the best candidate is largely luck.
    """
    products = products + RIDGE * np.eye(len(products))
    picks = np.zeros(allowed.shape)
    scores = np.where(allowed, products.diagonal().reshape(allowed.shape), np.inf)
    for n_picked in range(1, PICKS + 1):
        best = scores.argmin()
        picks.flat[best] += 1
        scores += 2 * products[best].reshape(allowed.shape)
        if n_picked >= most_distances and picks.any(axis=1).sum() == most_distances:
            scores[~picks.any(axis=1)] = np.inf
    return picks / PICKS
