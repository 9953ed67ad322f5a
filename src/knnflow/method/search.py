"""Score every cell of a grid on each split, refitting everything on the split's reference rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from knnflow.errors import UserError
from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.grid import Errors, Grid
from knnflow.method.kernel.ballot import count_mistakes
from knnflow.method.kernel.classify import Workspace
from knnflow.method.neighbours import Neighbours, empty_workspace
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
        self._values = np.asfortranarray(complete)  # each split takes whole columns
        self._labels, self._grid, self._vote_ties = labels, grid, vote_ties
        self._fitted_once = fitted_once
        self._n_classes = int(labels.max()) + 1
        self._anova = Anova(self._values, labels)
        self._incomplete_values = self._values[:, self._anova.incomplete]

    def score(
        self, splits: Iterable[Split], on_split: Callable[[], object] = lambda: None
    ) -> Errors:
        """Score the grid on each split, calling `on_split` after each. This is thread-safe."""
        grid, results = self._grid, []

        @lru_cache(maxsize=1)
        def workspaces(n_reference: int) -> list[Workspace]:
            axes: dict[str, Any] = {
                "counts": grid.n_features,
                "ks": grid.k,
                "weights": grid.weights,
            }
            return [
                empty_workspace(n_reference, self._n_classes, distance=d, **axes)
                for d in grid.distance
            ]

        for split, trials in self.trials(splits):
            if not len(split.scored):
                raise UserError(NOTHING_TO_SCORE)
            errors = self._errors(
                self._labels[split.scored], trials, workspaces(len(split.reference))
            )
            results.append((*errors, len(split.reference), len(split.scored)))
            on_split()
        error, balanced, n_reference, n_scored = map(np.array, zip(*results, strict=True))
        # The kernel has feature counts outside weightings, and the grid has them inside.
        error, balanced = (e.swapaxes(-2, -3).reshape(len(results), -1) for e in (error, balanced))
        return Errors(error, balanced, n_reference, n_scored)

    def _errors(
        self, truth: IntArray, trials: Trials, workspaces: list[Workspace]
    ) -> tuple[FloatArray, FloatArray]:
        *outer, n_weights, n_counts, n_ks = self._grid.shape
        class_sizes = np.bincount(truth, minlength=self._n_classes)
        mistakes = np.zeros((*outer, self._n_classes, n_counts * n_weights * n_ks), np.int64)
        for place, trial in trials:
            for workspace, counted in zip(workspaces, mistakes[place], strict=True):
                for batch, predicted in trial.neighbours.predict_in(workspace, trial.queries):
                    count_mistakes(predicted.reshape(len(predicted), -1), truth[batch], counted)
        error = mistakes.sum(axis=-2) / len(truth)
        by_class = mistakes / np.maximum(class_sizes, 1)[:, None]
        balanced = by_class.sum(axis=-2) / np.count_nonzero(class_sizes)
        shape = (*outer, n_counts, n_weights, n_ks)
        return error.reshape(shape), balanced.reshape(shape)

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
                everything = self._imputed(self._values.T.take(split.reference, axis=1).T, fill)
                columns = mrmr_order(everything, labels, separation, grid.n_features)
            else:
                columns = anova_order(separation, grid.n_features[-1])
            chosen = self._imputed(np.ascontiguousarray(self._values.T[columns].T), fill, columns)
            reference, queries = (chosen.take(rows, axis=0) for rows in split)
            for s, scaling in enumerate(grid.scaling):
                if once is not None:
                    scale = once.scales[scaling][columns]
                else:
                    scale = fit_scaler(reference, scaling).scale
                neighbours = Neighbours(
                    reference, labels, scale, n_classes=self._n_classes, vote_ties=self._vote_ties
                )
                yield (s, r), Trial(columns, neighbours, queries)

    def _imputed(
        self, values: FloatArray, fill: FloatArray, columns: IntArray | slice = slice(None)
    ) -> FloatArray:
        if not fill.size:
            return values
        fill_by_column = np.zeros(self._values.shape[1])
        fill_by_column[self._anova.incomplete] = fill
        return impute(values, fill_by_column[columns])
