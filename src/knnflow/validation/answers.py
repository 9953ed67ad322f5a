"""The validated rows, and what each model said about them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray


class Answers(NamedTuple):
    """One model's answers, each repeats x rows. The last two concern the positive class."""

    predicted: IntArray
    score: FloatArray  # anything that rises with it; NaN where there is none
    probability: FloatArray  # NaN where the model gives none

    def take(self, rows: IntArray) -> "Answers":
        """Keep some of the rows."""
        return Answers(self.predicted[:, rows], self.score[:, rows], self.probability[:, rows])


ModelAnswers = dict[tuple[str, int | None], Answers]  # by name and k, the delivered model first


@dataclass(frozen=True, eq=False)
class Validation:
    """The rows that were scored, and how: in one hold-out, or in repeated folds."""

    labels: IntArray
    groups: IntArray
    classes: Sequence[str]
    positive: int | None
    folds: IntArray | None  # repeats x rows; None for one hold-out
    seed: int
    part_of: int = 0  # for a subgroup, the number of rows that it was taken from

    def take(self, rows: IntArray) -> Self:
        """Keep some of the rows."""
        return replace(
            self,
            labels=self.labels[rows],
            groups=self.groups[rows],
            folds=None if self.folds is None else self.folds[:, rows],
            part_of=len(self.labels),
        )

    @cached_property
    def units(self) -> IntArray:
        """Each row's group, numbered from zero without gaps."""
        return np.unique(self.groups, return_inverse=True)[1]

    @cached_property
    def is_grouped(self) -> bool:
        """Whether any two rows belong together."""
        return is_grouped(self.groups)

    @cached_property
    def is_positive(self) -> np.ndarray:
        """Whether each row is of the positive class."""
        return np.asarray(self.labels == self.positive)

    @cached_property
    def fits(self) -> IntArray:
        """Repeats x rows: the number of the fitted model that scored each row."""
        return number_fits(self.folds, len(self.labels))


def number_fits(folds: IntArray | None, n_rows: int) -> IntArray:
    """Number the folds of all repeats in one series. A hold-out is one fold of one repeat."""
    if folds is None:
        return np.zeros((1, n_rows), np.int64)
    if folds.min() < 0:
        raise ValueError("Rows that were never scored must be left out of a validation.")
    return np.asarray(folds + (folds.max() + 1) * np.arange(len(folds))[:, None])


def answers_of_shares(predicted: IntArray, shares: FloatArray, positive: int | None) -> Answers:
    """Describe a model whose class shares, along the last axis, are its score and probability."""
    share = np.full(predicted.shape, np.nan) if positive is None else shares[..., positive]
    return Answers(*np.atleast_2d(predicted, share, share))


def is_grouped(groups: IntArray) -> bool:
    """Tell whether any two rows belong together."""
    return len(np.unique(groups)) < len(groups)
