"""Exact nearest-neighbour votes: the one door to the compiled search."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.kernel.ballot import Ballot, ClassArray
from knnflow.method.kernel.classify import Details, classify
from knnflow.method.kernel.layout import Layout, lay_out, padded
from knnflow.method.kernel.shortlist import empty_shortlist
from knnflow.method.kernel.sorting import empty_pairs

BATCH_NUMBERS = 2**21  # about how many numbers a batch of queries may hold


class Votes(NamedTuple):
    """One vote per query, with the nearest reference rows."""

    predicted: IntArray
    shares: FloatArray  # queries x classes
    n_voters: IntArray  # k, or more where rows tie with the k-th
    neighbours: IntArray  # queries x listed, nearest first; only the first n_voters count
    distances: FloatArray
    voter_shares: FloatArray


def _empty_details(n_queries: int, n_classes: int, listed: int) -> Details:
    return Details(
        shares=np.empty((n_queries, n_classes)),
        n_voters=np.empty(n_queries, np.int64),
        neighbours=np.zeros((n_queries, listed), np.int64),
        distances=np.full((n_queries, listed), np.inf),
        voter_shares=np.zeros((n_queries, listed)),
    )


_NO_DETAILS = _empty_details(0, 0, 0)


class Neighbours:
    """Reference rows, ready to vote.

    Values are unscaled and complete, with the best-ranked feature first. Each feature's
    differences are multiplied by its `scale`. A k above the number of rows lets them all vote.
    """

    def __init__(
        self,
        values: FloatArray,
        labels: IntArray,
        scale: FloatArray,
        *,
        n_classes: int,
        vote_ties: str,
    ) -> None:
        self._scale = np.array(scale, np.float64)
        # Any row will do as the origin: it keeps a large offset from using up float32's digits.
        self._centre = np.array(values[len(values) // 2], np.float64)
        self._reference = self._lay_out(values)
        self._labels = labels[self._reference.origin].astype(np.int64, copy=False)
        self._nearest_wins = vote_ties == "nearest"
        sizes = np.bincount(labels, minlength=n_classes) * self._nearest_wins
        self._precedence = sizes * n_classes - np.arange(n_classes)

    def predict_grid(
        self,
        queries: FloatArray,
        *,
        counts: Sequence[int],
        ks: Sequence[int],
        distance: str,
        weights: Sequence[str],
    ) -> Iterator[tuple[slice, ClassArray]]:
        """Yield batches of queries with their classes: queries x counts x weights x ks."""
        for batch in self._batches(queries, len(counts) * len(weights) * len(ks) // 4):
            yield batch, self._classify(queries[batch], counts, ks, distance, weights, _NO_DETAILS)

    def vote(
        self, queries: FloatArray, *, k: int, distance: str, weights: str, listed: int = 1
    ) -> Votes:
        """Vote on all features, and list each query's `listed` nearest rows."""
        details = _empty_details(len(queries), len(self._precedence), listed)
        predicted = np.empty(len(queries), np.int64)
        for batch in self._batches(queries, 0):
            part = Details._make(array[batch] for array in details)
            classes = self._classify(
                queries[batch], [len(self._scale)], [k], distance, [weights], part
            )
            predicted[batch] = classes.ravel()
        all_votes = details.shares.sum(axis=1, keepdims=True)
        for votes in (details.shares, details.voter_shares):
            votes /= all_votes
        return Votes(predicted, *details)

    def _batches(self, queries: FloatArray, answers_per_query: int) -> Iterator[slice]:
        size = max(BATCH_NUMBERS // (queries.shape[1] + answers_per_query), 64)
        return (slice(start, start + size) for start in range(0, len(queries), size))

    def _lay_out(self, values: FloatArray) -> Layout:
        # A read-only or strided array is another type to Numba, which would compile again.
        return lay_out(np.require(values, np.float64, ["C", "W"]), self._centre, self._scale)

    def _classify(
        self,
        queries: FloatArray,
        counts: Sequence[int],
        ks: Sequence[int],
        distance: str,
        weights: Sequence[str],
        details: Details,
    ) -> ClassArray:
        n_rows, n_features = len(self._labels), len(self._scale)
        count_array = np.array(counts, np.int64)
        scales = np.zeros((len(counts), padded(n_features)))
        scales[:, :n_features] = self._scale * (np.arange(n_features) < count_array[:, None])
        shortlist = empty_shortlist(
            count_array,
            int(min(ks[-1], n_rows)),
            len(self._reference.rough),
            manhattan=distance == "manhattan",
        )
        tally = np.empty(len(self._precedence))
        predicted = np.empty((len(queries), len(counts), len(weights), len(ks)), np.int16)
        classify(
            self._reference,
            self._lay_out(queries),
            scales,
            np.array([weighting == "distance" for weighting in weights]),
            shortlist,
            Ballot(
                np.array(ks, np.int64), self._labels, self._nearest_wins, self._precedence, tally
            ),
            empty_pairs(n_rows),
            predicted,
            details,
        )
        return predicted
