"""From shares of a vote to probabilities."""

from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray

FLOOR = 0.02  # added to each share, since no vote rules a class out
PULL = 2.0  # towards leaving the shares as they are
NEWTON_STEPS = 8


class Calibration(NamedTuple):
    """A probability is proportional to (share + floor) ** slope * class size ** lean."""

    slope: float = 1.0
    lean: float = 0.0

    def probabilities(self, shares: FloatArray, class_sizes: IntArray) -> FloatArray:
        """Calibrate rows x classes. A class without rows gets nothing."""
        logs = self.slope * np.log(shares + FLOOR) + self.lean * np.log(np.maximum(class_sizes, 1))
        logs[:, class_sizes == 0] = -np.inf
        odds: FloatArray = np.exp(logs - logs.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds


def fit_calibration(
    shares: FloatArray, labels: IntArray, row_weights: FloatArray, class_sizes: IntArray
) -> Calibration:
    """Maximise the penalised likelihood of votes on rows that took no part in them."""
    terms = np.stack(
        np.broadcast_arrays(np.log(shares + FLOOR), np.log(np.maximum(class_sizes, 1)))
    )
    terms -= terms[:, np.arange(len(labels)), labels][:, :, None]
    start = fitted = np.array(Calibration())
    for _ in range(NEWTON_STEPS):
        weighted = terms * Calibration(*fitted).probabilities(shares, class_sizes)
        expected = weighted.sum(axis=2)
        gradient = expected @ row_weights + PULL * (fitted - start)
        second = (weighted * row_weights[:, None]).reshape(2, -1) @ terms.reshape(2, -1).T
        curvature = second - (expected * row_weights) @ expected.T + PULL * np.eye(2)
        step = np.linalg.solve(curvature, gradient)
        fitted = fitted - step / max(1, np.abs(step).max())
    return Calibration(*fitted.tolist())
