"""Mean errors over splits, their corrected standard errors, and the choice of a cell."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import BoolArray, Columns, FloatArray
from knnflow.method.grid import Errors, Grid
from knnflow.method.objectives import OBJECTIVES

ROUNDING = 1e-12  # means closer than this are tied


class Rule(NamedTuple):
    """A value of `select.rule`."""

    takes_simplest_tied: bool
    method: str


RULES = {
    "best": Rule(False, "The candidate with the lowest mean {metric}"),
    "one_se": Rule(
        True,
        "The simplest candidate (fewest features, then largest k) whose mean {metric} was within "
        "one paired standard error of the lowest",
    ),
}


class Selection(NamedTuple):
    """Each cell's summary over all splits, and the cell chosen."""

    means: dict[str, FloatArray]  # by objective
    standard_errors: dict[str, FloatArray]
    difference: FloatArray  # from the best cell, paired by split, in the objective of the choice
    difference_se: FloatArray
    tied_with_best: BoolArray
    selected: int

    def mean(self, metric: str) -> float:
        """Give the selected cell's mean in one objective."""
        return float(self.means[metric][self.selected])

    def columns(self) -> Columns:
        """Give one line per cell."""
        summaries = {}
        for name, objective in OBJECTIVES.items():
            summaries[f"mean_{name}"] = self.means[name]
            summaries[objective.se_column] = self.standard_errors[name]
        return summaries | {
            "difference": self.difference,
            "difference_se": self.difference_se,
            "tied_with_best": self.tied_with_best,
            "selected": np.arange(len(self.difference)) == self.selected,
        }


class Moments:
    """Running sums over splits, added one at a time so that chunking cannot change a digit."""

    def __init__(self) -> None:
        self._count = 0
        self._sums = np.zeros((2, 1))

    def add(self, splits: FloatArray) -> None:
        """Take in a matrix of splits x cells."""
        terms = np.array([splits, splits**2])
        terms[:, 0] += self._sums
        self._sums = terms.cumsum(axis=1)[:, -1].copy()
        self._count += len(splits)

    def mean(self) -> FloatArray:
        """Give each cell's mean."""
        mean: FloatArray = self._sums[0] / self._count
        return mean

    def standard_error(self, scored_per_reference: float) -> FloatArray:
        """Correct for the overlap of the splits, after Nadeau and Bengio."""
        variance = (self._sums[1] - self._sums[0] * self.mean()) / max(self._count - 1, 1)
        inflation = 1 / self._count + scored_per_reference
        return np.asarray(np.sqrt(np.maximum(variance, 0) * inflation))


def select_cell(
    chunks: Callable[[], Iterable[Errors]], grid: Grid, *, metric: str, rule: str
) -> Selection:
    """Summarise the splits and choose a cell, holding one chunk at a time.

    `chunks` is called twice: paired differences need the best cell to be known.
    """
    moments = {name: Moments() for name in OBJECTIVES}
    n_scored = n_reference = 0
    for chunk in chunks():
        for name, running in moments.items():
            running.add(chunk.by_objective[name])
        n_scored += int(chunk.n_scored.sum())
        n_reference += int(chunk.n_reference.sum())
    overlap = n_scored / n_reference

    means = moments[metric].mean()
    best = _simplest(means <= means.min() + ROUNDING, grid, means)
    paired = Moments()
    for chunk in chunks():
        paired.add(chunk.by_objective[metric] - chunk.by_objective[metric][:, [best]])
    tied = paired.mean() <= paired.standard_error(overlap) + ROUNDING
    return Selection(
        means={name: running.mean() for name, running in moments.items()},
        standard_errors={name: m.standard_error(overlap) for name, m in moments.items()},
        difference=paired.mean(),
        difference_se=paired.standard_error(overlap),
        tied_with_best=tied,
        selected=_simplest(tied, grid, means) if RULES[rule].takes_simplest_tied else best,
    )


def _simplest(eligible: BoolArray, grid: Grid, means: FloatArray) -> int:
    """Prefer fewer features, then larger k, then less error, then what is listed first."""
    cells = grid.columns()
    return int(np.lexsort((means.round(12), -cells["k"], cells["n_features"], ~eligible))[0])
