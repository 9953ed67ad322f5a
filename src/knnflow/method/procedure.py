"""The whole procedure, from training rows to a chosen cell, and the checks that repeat it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from knnflow.errors import UserError
from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.grid import Cell, Grid
from knnflow.method.search import Search, fit_once
from knnflow.method.selection import select_cell
from knnflow.method.splits import Splitter, Stream, random_generator


class NestedScores(NamedTuple):
    """How a cell did in the search that chose it, and on rows that the search never saw."""

    inner_error: float
    error: float
    balanced_error: float
    n_reference: int
    n_scored: int


@dataclass(frozen=True)
class Procedure:
    """Every setting that leads from a table to a chosen cell."""

    grid: Grid
    splits: int
    fraction: float
    seed: int
    vote_ties: str = "nearest"
    refit_per_split: bool = True
    metric: str = "error"
    rule: str = "best"
    on_split: Callable[[], object] = lambda: None

    def nested(
        self, values: FloatArray, labels: IntArray, groups: IntArray, repeat: int
    ) -> tuple[Cell, NestedScores]:
        """Choose a cell on one part of the rows, and score it on the rest."""
        split = self._splitter(labels, groups, Stream.NESTED).draw(repeat)
        inner = split.reference
        if not len(self._splitter(labels[inner], groups[inner], Stream.SEARCH).draw(0).scored):
            raise UserError("checks.nested: there are too few rows to split three times over.")
        cell, means = self._choose(values[inner], labels[inner], groups[inner])
        outer = Search(values, labels, Grid.around(cell), vote_ties=self.vote_ties).score([split])
        errors = (outer.error.item(), outer.balanced_error.item())
        return cell, NestedScores(means["error"], *errors, len(inner), len(split.scored))

    def permuted(
        self, values: FloatArray, labels: IntArray, groups: IntArray, repeat: int
    ) -> float:
        """Give the chosen cell's mean error when the labels carry no information."""
        generator = random_generator(self.seed, Stream.PERMUTATION, repeat)
        _, means = self._choose(values, shuffle_labels(labels, groups, generator), groups)
        return means[self.metric]

    def _splitter(self, labels: IntArray, groups: IntArray, stream: Stream) -> Splitter:
        return Splitter(labels, groups, fraction=self.fraction, seed=self.seed, stream=stream)

    def _choose(
        self, values: FloatArray, labels: IntArray, groups: IntArray
    ) -> tuple[Cell, dict[str, float]]:
        once = None if self.refit_per_split else fit_once(values, labels, self.grid)
        search = Search(values, labels, self.grid, vote_ties=self.vote_ties, fitted_once=once)
        splits = map(self._splitter(labels, groups, Stream.SEARCH).draw, range(self.splits))
        errors = search.score(splits, self.on_split)
        selection = select_cell(lambda: [errors], self.grid, metric=self.metric, rule=self.rule)
        means = {metric: selection.mean(metric) for metric in ("error", self.metric)}
        return self.grid.cells()[selection.selected], means


def shuffle_labels(labels: IntArray, groups: IntArray, generator: np.random.Generator) -> IntArray:
    """Shuffle labels by group, so that rows that belong together keep their dependence.

    Groups with one label trade it. A group with several shuffles them among its own rows.
    """
    _, first_rows, group = np.unique(groups, return_index=True, return_inverse=True)
    group_labels = labels[first_rows]
    is_mixed = np.bincount(group, labels != group_labels[group]) > 0
    group_labels[~is_mixed] = generator.permutation(group_labels[~is_mixed])
    within = np.empty_like(labels)
    shuffled_rows = np.lexsort((generator.random(len(labels)), group))
    within[group.argsort(kind="stable")] = labels[shuffled_rows]
    return np.where(is_mixed[group], within, group_labels[group])
