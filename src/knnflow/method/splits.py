"""Stratified random splits that keep each group of rows on one side."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import IntArray

NOTHING_TO_SCORE = (
    "The rows cannot be split: no class has two independent rows or groups to put on two sides.\n"
    "Add rows, or check that data.group and data.id name what a patient or subject is."
)


class Stream(IntEnum):
    """The independent uses of one seed."""

    HOLDOUT = 0
    SEARCH = 1
    NESTED = 2
    PERMUTATION = 3
    BOOTSTRAP = 4
    FOLDS = 5
    LEARNING_CURVE = 6


class Split(NamedTuple):
    """The rows that vote, and the rows that they vote on."""

    reference: IntArray
    scored: IntArray


def random_generator(seed: int, stream: Stream, index: int = 0) -> np.random.Generator:
    """Give the random numbers that belong to one use of the seed, and to nothing else."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, index)))


def number_groups(groups: np.ndarray) -> IntArray:
    """Number groups as they first appear, so that renaming them changes no split."""
    code: dict[str, int] = {}
    return np.array([code.setdefault(group, len(code)) for group in groups])


class Splitter:
    """Draws splits that score about `fraction` of each class.

    A group counts under the rarest class in it. A class with a single group is never scored,
    and every class keeps at least one reference row.
    """

    def __init__(
        self, labels: IntArray, groups: IntArray, *, fraction: float, seed: int, stream: Stream
    ) -> None:
        self._seed, self._stream = seed, stream
        _, self._groups, self._sizes = np.unique(groups, return_inverse=True, return_counts=True)
        rarity = np.bincount(labels).argsort(kind="stable").argsort()
        strata = np.full(len(self._sizes), len(rarity))
        np.minimum.at(strata, self._groups, rarity[labels])
        # A class can lose all its rows only if it shares all its groups with rarer ones.
        at_risk = [label for label in np.unique(labels) if rarity[label] not in strata]
        self._holders_at_risk = [self._groups[labels == label] for label in at_risk]
        _, self._strata, n_groups = np.unique(strata, return_inverse=True, return_counts=True)
        self._last = n_groups.cumsum() - 1
        self._first = self._last - n_groups + 1
        self._stratum_rows = np.bincount(self._strata, self._sizes)
        self._quotas = fraction * self._stratum_rows
        rows_before = self._stratum_rows.cumsum() - self._stratum_rows
        self._cutoffs = np.repeat(rows_before + self._quotas, n_groups)

    def draw(self, index: int) -> Split:
        """Draw one split from the seed and `index` alone, so that chunking cannot change it."""
        keys = random_generator(self._seed, self._stream, index).random(len(self._sizes))
        shuffled = (self._strata + keys / 2).argsort()
        sizes = self._sizes[shuffled]
        taken = sizes.cumsum() - sizes / 2 < self._cutoffs
        taken[self._first], taken[self._last] = True, False
        is_scored = np.empty(len(taken), bool)
        is_scored[shuffled] = taken
        for holders in self._holders_at_risk:
            if is_scored[holders].all():
                is_scored[holders[keys[holders].argmax()]] = False
        scored = is_scored[self._groups]
        return Split((~scored).nonzero()[0], scored.nonzero()[0])

    def smallest_reference(self) -> int:
        """Give the number of reference rows that every split is sure to have."""
        largest, smallest = np.zeros(len(self._quotas)), self._stratum_rows.copy()
        np.maximum.at(largest, self._strata, self._sizes)
        np.minimum.at(smallest, self._strata, self._sizes)
        most_scored = np.maximum(np.ceil(self._quotas + largest / 2) - 1, largest)
        return int(np.maximum(self._stratum_rows - most_scored, smallest).sum())
