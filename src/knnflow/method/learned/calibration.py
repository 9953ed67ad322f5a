"""From shares of a vote to probabilities."""

from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray

FLOOR = 0.04  # added to the shares in the proportions of the classes: no vote rules one out
PULL = 2.0  # towards leaving the shares as they are
LEAST_SLOPE = 0.1  # a vote for a class never counts against it
MOST_STEPS = 50
LONGEST_STEP, SHORTEST_STEP = 2.0, 1e-4  # in log odds


class Calibration(NamedTuple):
    """A probability is proportional to (share + floor) ** slope * class size ** lean."""

    slope: float = 1.0
    lean: float = 0.0

    def probabilities(self, shares: FloatArray, class_sizes: IntArray) -> FloatArray:
        """Calibrate rows x classes. A class without rows gets nothing."""
        by_share, by_size = _log_terms(shares, class_sizes)
        logs = np.where(class_sizes > 0, self.slope * by_share + self.lean * by_size, -np.inf)
        odds: FloatArray = np.exp(logs - logs.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds


def fit_calibration(
    shares: FloatArray, labels: IntArray, row_weights: FloatArray, class_sizes: IntArray
) -> Calibration:
    """Maximise the penalised likelihood of out-of-fold votes, by Newton's method."""
    terms = np.stack(np.broadcast_arrays(*_log_terms(shares, class_sizes)))
    terms -= terms[:, np.arange(len(labels)), labels][:, :, None]
    flat = terms.reshape(2, -1)
    start = fitted = np.array(Calibration())
    for _ in range(MOST_STEPS):
        weighted = terms * Calibration(*fitted).probabilities(shares, class_sizes)
        expected = weighted.sum(axis=2)
        gradient = expected @ row_weights + PULL * (fitted - start)
        second = (weighted * row_weights[:, None]).reshape(2, -1) @ flat.T
        curvature = second - (expected * row_weights) @ expected.T + PULL * np.eye(2)
        step = np.linalg.solve(curvature, gradient)
        step[0] = min(step[0], fitted[0] - LEAST_SLOPE)
        step[1] = (gradient[1] - curvature[1, 0] * step[0]) / curvature[1, 1]
        length = np.abs(step @ flat).max()
        fitted = fitted - step / max(1, length / LONGEST_STEP)
        if length < SHORTEST_STEP:
            break
    return Calibration(*fitted.tolist())


def _log_terms(shares: FloatArray, class_sizes: IntArray) -> tuple[FloatArray, FloatArray]:
    proportions = np.maximum(class_sizes, 1) / class_sizes.sum()
    return np.log(shares + FLOOR * proportions), np.log(proportions)
