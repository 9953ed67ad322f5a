"""Find the best subset of variables of each size, in two steps of which the first can fan out."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from knnflow.errors import UserError
from knnflow.method.arrays import BoolArray, Columns, FloatArray, IntArray
from knnflow.method.objectives import OBJECTIVES
from knnflow.method.panel.budget import (
    MOST_CANDIDATES,
    MOST_SPLITS,
    all_subsets,
    exhaustive_size,
    grown_subsets,
    rounds,
    thinned,
)
from knnflow.method.panel.race import Standings, mean_and_se, race, rank
from knnflow.method.panel.result import Panel, PanelFacts, PanelResult
from knnflow.method.panel.scoring import SubsetScorer, Voting
from knnflow.method.ranking import anova_order
from knnflow.method.selection import ROUNDING
from knnflow.method.splits import NOTHING_TO_SCORE, Split


class PanelSearch:
    """A table, its splits, and the largest panel wanted.

    `variables` gives each variable's columns in `values`, by name, and `draw` gives each of the
    `n_splits` by its number. Without `drop_early`, every subset is scored on every split used.
    """

    def __init__(
        self,
        values: FloatArray,
        labels: IntArray,
        variables: Mapping[str, Sequence[int]],
        draw: Callable[[int], Split],
        n_splits: int,
        *,
        size: int,
        voting: Voting,
        drop_early: bool = True,
    ) -> None:
        self._scorer = SubsetScorer(values, labels, variables, voting)
        self._voting, self._size = voting, min(size, len(variables))
        self._exhaustive_size = exhaustive_size(len(variables), self._size)
        balanced = OBJECTIVES[voting.metric].weighs_classes
        self._splits, self._is_thinned = [], False
        for split in map(draw, range(min(n_splits, MOST_SPLITS))):
            if not len(split.scored):
                raise UserError(NOTHING_TO_SCORE)
            self._splits.append(thinned(split, labels, balanced=balanced))
            self._is_thinned |= sum(map(len, self._splits[-1])) < sum(map(len, split))
        ends = rounds(len(self._splits), labels[self._splits[0].scored], balanced=balanced)
        self._rounds = ends if drop_early else ends[-1:]
        self._first_splits = self._splits[: self._rounds[0]]

    def search_part(self, part: int, n_parts: int) -> Columns:
        """Score one share of the exhaustive search's subsets on the first round's splits.

        The table has a row per subset and split, and a column of errors per k.
        """
        places, errors = [], []
        for size in range(1, self._exhaustive_size + 1):
            subsets = all_subsets(len(self._scorer.names), size)
            share = np.array_split(np.arange(len(subsets)), n_parts)[part]
            split, subset = np.meshgrid(range(self._rounds[0]), share, indexing="ij")
            places.append([np.full(split.size, size), split.ravel(), subset.ravel()])
            scored = self._scorer.errors(subsets[share], self._first_splits)
            errors.append(scored.reshape(-1, len(self._voting.ks)))
        names = ["size", "split", "subset", *self._error_columns()]
        columns = [*np.concatenate(places, axis=1), *np.concatenate(errors).T.copy()]
        return dict(zip(names, columns, strict=True))

    def finish(self, parts: Iterable[Columns]) -> PanelResult:
        """Join all the parts, race each size to its end, and grow the sizes that remain."""
        scorer, first_round = self._scorer, self._first_round(parts)
        separations = scorer.separations(self._splits)
        candidates = _screened(separations)
        by_size: list[Standings] = []
        for size in range(1, self._size + 1):
            if size <= self._exhaustive_size:
                subsets, errors = all_subsets(len(scorer.names), size), first_round[size]
            else:
                subsets = grown_subsets(by_size[-1].subsets, candidates)
                errors = scorer.errors(subsets, self._first_splits)
            by_size.append(race(scorer, subsets, errors, self._splits, self._rounds))

        best = min(by_size, key=lambda standings: standings.mean_error[0].round(12))
        tables = [self._table(standings, best) for standings in by_size]
        panels = [
            Panel(
                table["variables"][0],
                scorer.columns_of(np.sort(standings.subsets[0])).tolist(),
                *(table[name][0].item() for name in ("k", "mean_error", "se", "tied_with_best")),
            )
            for table, standings in zip(tables, by_size, strict=True)
        ]
        table = _joined(tables)
        sizes = {name: table[name][table["rank"] == 1] for name in _SIZE_COLUMNS}
        sizes |= self._ranking(separations)
        return PanelResult(table, sizes, panels, self._facts(table["splits"], len(candidates)))

    def _error_columns(self) -> list[str]:
        return [f"error_k{k}" for k in self._voting.ks]

    def _first_round(self, parts: Iterable[Columns]) -> dict[int, FloatArray]:
        """Give each size's errors as splits x subsets x ks."""
        table = _joined(list(parts))
        order = np.lexsort((table["subset"], table["split"]))
        errors = np.column_stack([table[name] for name in self._error_columns()])[order]
        shape = (self._rounds[0], -1, len(self._voting.ks))
        sizes = range(1, self._exhaustive_size + 1)
        return {size: errors[table["size"][order] == size].reshape(shape) for size in sizes}

    def _table(self, standings: Standings, best: Standings) -> Columns:
        n_subsets, size = standings.subsets.shape
        names = np.array(self._scorer.names, object)[np.sort(standings.subsets, axis=1)]
        return {
            "size": np.full(n_subsets, size),
            "rank": np.arange(1, n_subsets + 1),
            "variables": np.fromiter(names.tolist(), object),
            "k": np.array(self._voting.ks)[standings.k],
            "mean_error": standings.mean_error,
            "se": standings.se,
            "splits": standings.splits,
            "tied_with_best": self._is_tied(standings, best),
            "tied_within_size": self._is_tied(standings, standings),
        }

    def _is_tied(self, standings: Standings, best: Standings) -> BoolArray:
        """Mark the finalists that trail the best by at most one paired standard error."""
        behind, se = mean_and_se(standings.finalists - best.finalists[:, :1], self._splits)
        return np.pad(behind <= se + ROUNDING, (0, len(standings.subsets) - len(behind)))

    def _ranking(self, separations: FloatArray) -> Columns:
        """Score the top variables by F of each split, at each size."""
        errors = np.empty((len(self._splits), self._size, len(self._voting.ks)))
        for split, separation, row in zip(self._splits, separations, errors, strict=True):
            top = anova_order(separation, self._size)
            for size in range(1, self._size + 1):
                row[size - 1] = self._scorer.errors(top[None, :size], [split])
        order, standings = rank(np.arange(self._size), errors, self._splits)
        by_size = order.argsort()
        return {
            "ranking_k": np.array(self._voting.ks)[standings.k[by_size]],
            "ranking_mean_error": standings.mean_error[by_size],
            "ranking_se": standings.se[by_size],
        }

    def _facts(self, splits_of_subsets: IntArray, n_candidates: int) -> PanelFacts:
        n_variables = len(self._scorer.names)
        is_screened = self._size > self._exhaustive_size and n_candidates < n_variables
        return PanelFacts(
            metric=self._voting.metric,
            ks=[int(k) for k in self._voting.ks],
            variables=n_variables,
            size=self._size,
            subsets=len(splits_of_subsets),
            exhaustive_size=self._exhaustive_size,
            screened_to=n_candidates if is_screened else None,
            splits=len(self._splits),
            first_splits=int(splits_of_subsets.min()),
            dropped_early=int((splits_of_subsets < len(self._splits)).sum()),
            reference_rows=len(self._splits[0].reference),
            scored_rows=len(self._splits[0].scored),
            thinned=self._is_thinned,
        )


_SIZE_COLUMNS = ("size", "variables", "k", "mean_error", "se", "tied_with_best")


def _screened(separations: FloatArray) -> IntArray:
    """Give the variables with the best mean rank over the splits, as many as the budget allows."""
    n_variables = separations.shape[1]
    ranks = sum(anova_order(separation, n_variables).argsort() for separation in separations)
    return np.sort(np.argsort(ranks, kind="stable")[:MOST_CANDIDATES])


def _joined(tables: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
