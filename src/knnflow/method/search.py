"""Score every cell of a grid on each split, refitting everything on the split's reference rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from knnflow.errors import UserError
from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.grid import Errors, Grid
from knnflow.method.neighbours import Neighbours
from knnflow.method.ranking import Anova, anova_order, mrmr_order, rank_features
from knnflow.method.scaling import fit_scaler, impute, medians
from knnflow.method.splits import NOTHING_TO_SCORE, Split

BATCH_NUMBERS = 2**21  # about how many numbers each array of a batch of splits may hold


class FittedOnce(NamedTuple):
    """Preprocessing fitted on all rows, the scored ones too: the optimistic protocol."""

    fill: FloatArray
    scales: Mapping[str, FloatArray]  # by scaling
    orders: Mapping[str, IntArray]  # by ranking


def fit_once(values: FloatArray, labels: IntArray, grid: Grid) -> FittedOnce:
    """Fit to all rows what the grid needs."""
    fill, count = medians(values), grid.n_features[-1]
    complete = impute(values, fill)
    return FittedOnce(
        fill,
        {scaling: fit_scaler(complete, scaling).scale for scaling in grid.scaling},
        {ranking: rank_features(complete, labels, ranking, count)[0] for ranking in grid.ranking},
    )


class Trial(NamedTuple):
    """One split under one ranking and scaling, ready to vote."""

    columns: IntArray
    neighbours: Neighbours
    queries: FloatArray


Trials = Iterator[
    tuple[tuple[int, int], Trial]
]  # keyed by position on the scaling and ranking axes


class Search:
    """A table and a grid. Columns must be in the order that settles ranking ties."""

    def __init__(
        self,
        values: FloatArray,
        labels: IntArray,
        grid: Grid,
        *,
        vote_ties: str,
        fitted_once: FittedOnce | None = None,
    ) -> None:
        complete = values if fitted_once is None else impute(values, fitted_once.fill)
        self._values = np.ascontiguousarray(complete)
        self._labels, self._grid, self._vote_ties = labels, grid, vote_ties
        self._fitted_once = fitted_once
        self.n_classes = int(labels.max()) + 1
        self._anova = Anova(self._values, labels)
        self._incomplete_values = self._values[:, self._anova.incomplete]

    def score(
        self, splits: Iterable[Split], on_split: Callable[[], object] = lambda: None
    ) -> Errors:
        """Score the grid on each split, calling `on_split` after each."""
        results = []
        for split, trials in self.trials(splits):
            results.append((*self._errors(split, trials), len(split.reference), len(split.scored)))
            on_split()
        return Errors._make(np.array(column) for column in zip(*results, strict=True))

    def _errors(self, split: Split, trials: Trials) -> tuple[FloatArray, FloatArray]:
        grid, truth = self._grid, self._labels[split.scored].astype(np.int16)
        if not len(truth):
            raise UserError(NOTHING_TO_SCORE)
        class_sizes = np.bincount(truth)
        balanced_cost = 1 / (class_sizes[truth] * np.count_nonzero(class_sizes))
        totals = np.zeros((2, *grid.shape))
        for (s, r), trial in trials:
            for d, distance in enumerate(grid.distance):
                for batch, predicted in trial.neighbours.predict_grid(
                    trial.queries,
                    counts=grid.n_features,
                    ks=grid.k,
                    distance=distance,
                    weights=grid.weights,
                ):
                    shape, size = predicted.shape[1:], predicted[0].size
                    wrong = np.flatnonzero(predicted.reshape(-1, size) != truth[batch, None])
                    row = wrong // size
                    for i, cost in enumerate([None, balanced_cost[batch][row]]):
                        sums = np.bincount(wrong - row * size, cost, size)
                        totals[i, s, r, d] += sums.reshape(shape).swapaxes(0, 1)
        return totals[0].ravel() / len(truth), totals[1].ravel()

    def trials(self, splits: Iterable[Split]) -> Iterator[tuple[Split, Trials]]:
        """Yield each split with its trials."""
        remaining = iter(splits)
        batch_size = min(max(BATCH_NUMBERS // max(self._values.shape), 1), 64)
        while batch := list(islice(remaining, batch_size)):
            references = [split.reference for split in batch]
            fills = np.zeros((len(batch), len(self._anova.incomplete)))
            if fills.size:
                fills[:] = [medians(self._incomplete_values[rows]) for rows in references]
            separations = self._anova.separations(references, fills)
            for split, fill, separation in zip(batch, fills, separations, strict=True):
                yield split, self._trials_of(split, fill, separation)

    def _trials_of(self, split: Split, fill: FloatArray, separation: FloatArray) -> Trials:
        grid, once, labels = self._grid, self._fitted_once, self._labels[split.reference]
        for r, ranking in enumerate(grid.ranking):
            if once is not None:
                columns = once.orders[ranking][: grid.n_features[-1]]
            elif ranking == "mrmr":
                everything = self._take(np.arange(len(separation)), fill)[split.reference]
                columns = mrmr_order(everything, labels, separation, grid.n_features)
            else:
                columns = anova_order(separation, grid.n_features[-1])
            chosen = self._take(columns, fill)
            reference, queries = chosen[split.reference], chosen[split.scored]
            for s, scaling in enumerate(grid.scaling):
                if once is not None:
                    scale = once.scales[scaling][columns]
                else:
                    scale = fit_scaler(reference, scaling).scale
                neighbours = Neighbours(
                    reference, labels, scale, n_classes=self.n_classes, vote_ties=self._vote_ties
                )
                yield (s, r), Trial(columns, neighbours, queries)

    def _take(self, columns: IntArray, fill: FloatArray) -> FloatArray:
        values = self._values.take(columns, axis=1)
        if not fill.size:
            return values
        fill_by_column = np.zeros(self._values.shape[1])
        fill_by_column[self._anova.incomplete] = fill
        return impute(values, fill_by_column[columns])
