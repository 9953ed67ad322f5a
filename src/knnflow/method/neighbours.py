"""Exact nearest-neighbour votes: the one door to the compiled search."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray, RoughArray
from knnflow.method.kernel.ballot import ClassArray, VoteRules, empty_ballot
from knnflow.method.kernel.blocks import BUNDLE, Queries, bundled, lay_out, line_up
from knnflow.method.kernel.classify import Details, Workspace, classify
from knnflow.method.kernel.pruning import empty_reach
from knnflow.method.kernel.shortlist import empty_shortlist
from knnflow.method.kernel.sorting import empty_pairs
from knnflow.method.kernel.subsets import classify_subsets, empty_subsets
from knnflow.method.kernel.sweep import empty_sweep
from knnflow.method.voting import DISTANCES, TIE_RULES, WEIGHTINGS

BATCH_NUMBERS = 2**21  # about how many numbers a batch of queries may hold
USEFUL_BATCH = 4096  # queries that are worth a call, however few the reference rows


class Votes(NamedTuple):
    """One vote per query, with the nearest reference rows."""

    predicted: IntArray
    shares: FloatArray  # queries x classes
    n_voters: IntArray  # k, or more where rows tie with the k-th
    neighbours: IntArray  # queries x listed, nearest first; only the first n_voters count
    distances: FloatArray
    voter_shares: FloatArray

    @staticmethod
    def joined(parts: Sequence["Votes"]) -> "Votes":
        """Put the votes on some batches of queries end to end."""
        if len(parts) == 1:
            return parts[0]
        return Votes._make(map(np.concatenate, zip(*parts, strict=True)))


def _empty_details(n_queries: int, n_classes: int, listed: int) -> Details:
    return Details(
        shares=np.empty((n_queries, n_classes)),
        n_voters=np.empty(n_queries, np.int64),
        neighbours=np.zeros((n_queries, listed), np.int64),
        distances=np.full((n_queries, listed), np.inf),
        voter_shares=np.zeros((n_queries, listed)),
    )


_NO_DETAILS = _empty_details(0, 0, 0)
_NO_BUNDLES = np.empty((0, 0, BUNDLE), np.float32)


def empty_workspace(
    n_rows: int,
    n_classes: int,
    *,
    counts: Sequence[int],
    ks: Sequence[int],
    distance: str,
    weights: Sequence[str],
) -> Workspace:
    """Make room to ask one grid of any set of exactly `n_rows` reference rows."""
    k = int(min(ks[-1], n_rows))
    manhattan = {1: True, 2: False}[DISTANCES[distance].power]
    sweep = empty_sweep(np.array(counts, np.int64), k, n_rows, manhattan=manhattan)
    return Workspace(
        sweep,
        empty_shortlist(k, n_rows),
        empty_reach(sweep),
        empty_pairs(n_rows),
        np.empty(n_rows),
        empty_ballot(np.array(ks, np.int64), n_classes, n_rows),
        np.array([WEIGHTINGS[name].by_distance for name in weights]),
    )


class Neighbours:
    """Reference rows, ready to vote.

    Values are unscaled and complete, with the best-ranked feature first. Each feature's
    differences are multiplied by its `scale`. A k above the number of rows lets them all vote.
    `class_weights` decide who wins a vote, and leave the shares that are reported as they are.
    """

    def __init__(
        self,
        values: FloatArray,
        labels: IntArray,
        scale: FloatArray,
        *,
        n_classes: int,
        vote_ties: str,
        class_weights: FloatArray | None = None,
    ) -> None:
        self._labels = labels
        self._scale = np.array(scale, np.float64)
        # Any row will do as the origin: it keeps a large offset from using up float32's digits.
        self._centre = np.array(values[len(values) // 2], np.float64)
        self._reference = lay_out(_plain(values), self._centre, self._scale)
        self._size = (len(values), n_classes)
        nearest_wins = TIE_RULES[vote_ties].nearest_wins
        class_sizes = np.bincount(labels, minlength=n_classes)
        self._rules = VoteRules(
            labels.astype(np.uint16).take(self._reference.origin),
            np.empty(0) if class_weights is None else class_weights / class_weights.max(),
            nearest_wins,
            precedence=class_sizes * (n_classes * nearest_wins) - np.arange(n_classes),
        )

    def predict_grid(self, queries: FloatArray, **grid: Any) -> Iterator[tuple[slice, ClassArray]]:
        """Yield batches of queries with their classes: queries x counts x weights x ks.

        `grid` holds the keywords of `empty_workspace`.
        """
        return self.predict_in(empty_workspace(*self._size, **grid), queries)

    def predict_in(
        self, workspace: Workspace, queries: FloatArray
    ) -> Iterator[tuple[slice, ClassArray]]:
        """Do as `predict_grid` does, in a workspace that many splits share."""
        for batch in self._batches(queries, prod(_answers_shape(workspace)) // 4):
            layout = self._line_up(queries[batch])
            yield batch, self._classify(layout, workspace, _NO_DETAILS)

    def predict_subsets(
        self,
        queries: FloatArray,
        subsets: IntArray,
        widths: IntArray,
        *,
        ks: Sequence[int],
        distance: str,
        weights: str,
    ) -> ClassArray:
        """Give queries x subsets x ks of classes, each from one subset of the variables alone.

        Variable i is the next `widths[i]` features. A row of `subsets` lists variables, and costs
        little more than its last one if the row before it starts alike.
        """
        workspace = empty_workspace(
            *self._size, counts=[1], ks=ks, distance=distance, weights=[weights]
        )
        work, sweep = empty_subsets(subsets, widths, self._size[0], workspace.sweep.manhattan)
        predicted = np.empty((len(queries), len(subsets), 1, len(ks)), np.uint16)
        classify_subsets(
            self._reference,
            _NO_BUNDLES,
            self._line_up(queries),
            self._scale,
            self._rules,
            workspace._replace(sweep=sweep),
            work,
            predicted,
        )
        return predicted[:, :, 0]

    def vote(
        self, queries: FloatArray, *, k: int, distance: str, weights: str, listed: int = 1
    ) -> Votes:
        """Vote on all features, and list each query's `listed` nearest rows."""
        workspace = empty_workspace(
            *self._size, counts=[len(self._scale)], ks=[k], distance=distance, weights=[weights]
        )
        details = _empty_details(len(queries), self._size[1], listed)
        predicted = np.empty(len(queries), np.int64)
        for batch in self._batches(queries, 0):
            layout = self._line_up(queries[batch])
            part = Details._make(array[batch] for array in details)
            predicted[batch] = self._classify(layout, workspace, part).ravel()
            is_repeat = layout.shared == len(self._scale)
            first_of_kind = layout.origin[~is_repeat][(~is_repeat).cumsum() - 1]
            for array in part:
                array[layout.origin[is_repeat]] = array[first_of_kind[is_repeat]]
        shares, voter_shares = details.shares, details.voter_shares
        if len(class_weights := self._rules.class_weights):
            shares /= class_weights
            voter_shares /= class_weights[self._labels[details.neighbours]]
        voter_shares /= shares.sum(axis=1, keepdims=True)
        shares /= shares.sum(axis=1, keepdims=True)
        if len(class_weights):
            shares.round(12, out=shares)  # or undoing the weights would part equal shares
        return Votes(predicted, *details)

    @cached_property
    def _bundles(self) -> RoughArray:
        return bundled(self._reference.blocks)

    def _batches(self, queries: FloatArray, answers_per_query: int) -> Iterator[slice]:
        fitting = max(BATCH_NUMBERS // (queries.shape[1] + answers_per_query), 64)
        # Queries as dense as the reference rows prune well. More would only leave the cache.
        size = min(fitting, max(self._size[0], USEFUL_BATCH))
        return (slice(start, start + size) for start in range(0, len(queries), size))

    def _line_up(self, queries: FloatArray) -> Queries:
        return line_up(_plain(queries), self._centre, self._scale)

    def _classify(self, queries: Queries, workspace: Workspace, details: Details) -> ClassArray:
        predicted = np.empty((len(queries.values), *_answers_shape(workspace)), np.uint16)
        may_bundle = len(self._reference.blocks) > workspace.sweep.most_unbundled
        classify(
            self._reference,
            self._bundles if may_bundle else _NO_BUNDLES,
            queries,
            self._scale,
            self._rules,
            workspace,
            predicted,
            details,
        )
        return predicted


def _plain(values: FloatArray) -> FloatArray:
    """Copy a read-only or strided array, for which Numba would compile again."""
    return np.require(values, np.float64, ["C", "W", "E"])


def _answers_shape(workspace: Workspace) -> tuple[int, int, int]:
    return len(workspace.sweep.counts), len(workspace.by_distance), len(workspace.ballot.ks)
