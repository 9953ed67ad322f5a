"""What a model said about some rows."""

from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray


class Outcome(NamedTuple):
    """One model's answers. The last two concern the positive class."""

    predicted: IntArray
    score: FloatArray  # anything that rises with it; NaN where there is none
    probability: FloatArray  # NaN where the model gives none


def outcome_of_shares(predicted: IntArray, shares: FloatArray, positive: int | None) -> Outcome:
    """Describe a model whose class shares serve as both score and probability."""
    share = np.full(len(predicted), np.nan) if positive is None else shares[:, positive]
    return Outcome(predicted, share, share)
