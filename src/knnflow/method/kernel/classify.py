"""Classify queries at every feature count and k: shortlist in float32, decide in float64."""

from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import BoolArray, FloatArray, IntArray
from knnflow.method.kernel.ballot import Ballot, ClassArray, count_votes, vote_weight
from knnflow.method.kernel.compiler import compiled, inlined
from knnflow.method.kernel.lanes import filled, load, lowest_bit, plus_magnitude, total
from knnflow.method.kernel.layout import BLOCK, STRIDE, Layout
from knnflow.method.kernel.shortlist import TILE, Shortlist, mark_candidates
from knnflow.method.kernel.sorting import Pairs, sort_pairs


class Details(NamedTuple):
    """What lies behind each query's vote in a grid of one cell. Empty when nobody asks."""

    shares: FloatArray  # queries x classes
    n_voters: IntArray
    neighbours: IntArray  # queries x as many of the nearest as there is room for
    distances: FloatArray  # of those neighbours
    voter_shares: FloatArray  # of those neighbours


@compiled
def classify(
    reference: Layout,
    queries: Layout,
    scales: FloatArray,
    by_distance: BoolArray,
    shortlist: Shortlist,
    ballot: Ballot,
    pairs: Pairs,
    predicted: ClassArray,
    details: Details,
) -> None:
    """Fill `predicted`, which is queries x feature counts x weightings x ks, and `details`.

    `scales` has one row per feature count, with zeros for the features beyond it.
    """
    n_queries, detailed = len(queries.origin), len(details.shares) > 0
    squared = not shortlist.manhattan
    for first in range(0, n_queries, TILE):
        for place in range(TILE):
            block, lane = divmod(min(first + place, n_queries - 1), BLOCK)
            for feature in range(shortlist.counts[-1]):
                shortlist.queries[place, feature] = queries.rough[block, feature, lane]
        start, stop = mark_candidates(shortlist, reference.rough)

        for query in range(first, min(first + TILE, n_queries)):
            row, previous = queries.origin[query], queries.origin[query - 1]
            for c, count in enumerate(shortlist.counts):
                winners = predicted[row, c]
                # Where thousands of neighbours tie, most queries repeat the one before.
                if count <= queries.shared[query]:
                    _copy(predicted[previous, c], winners)
                    if detailed:
                        _repeat_details(details, previous, row)
                    continue
                size = _list_marked(shortlist.marks[query - first, c], start, stop, pairs.items[0])
                if not detailed and _is_unanimous(ballot.labels, pairs.items[0, :size]):
                    winners[:] = ballot.labels[pairs.items[0, 0]]
                    continue
                for i in range(size):
                    pairs.keys[0, i] = _distance(
                        reference, pairs.items[0, i], queries, query, scales[c], count, squared
                    )
                done = sort_pairs(pairs, size)
                distances, rows = pairs.keys[done, :size], pairs.items[done, :size]
                for w, weighted in enumerate(by_distance):
                    voters = count_votes(ballot, distances, rows, squared, weighted, winners[w])
                    if detailed:
                        details.n_voters[row] = voters
                        _copy(ballot.tally, details.shares[row])
                        for i in range(min(voters, details.neighbours.shape[1])):
                            distance = np.sqrt(distances[i]) if squared else distances[i]
                            weight = vote_weight(distances, i, squared) if weighted else 1.0
                            details.neighbours[row, i] = reference.origin[rows[i]]
                            details.distances[row, i] = distance
                            details.voter_shares[row, i] = weight


@inlined
def _list_marked(marks: IntArray, start: int, stop: int, rows: IntArray) -> int:
    size = 0
    for block in range(start, stop):
        bits = marks[block]
        while bits:
            rows[size] = block * BLOCK + lowest_bit(bits)
            bits &= bits - 1
            size += 1
    return size


@inlined
def _is_unanimous(labels: IntArray, rows: IntArray) -> bool:
    differences = 0
    for row in rows:
        differences |= labels[row] ^ labels[rows[0]]
    return differences == 0


@inlined
def _distance(
    reference: Layout,
    row: int,
    queries: Layout,
    query: int,
    scale: FloatArray,
    count: int,
    squared: bool,
) -> float:
    """Subtract before scaling, so that equal gaps in the table are equal distances."""
    width = len(scale)
    sums = filled(np.float64(0), STRIDE)
    for feature in range(0, count, STRIDE):
        there = load(reference.exact, row * width + feature, STRIDE)
        here = load(queries.exact, query * width + feature, STRIDE)
        gap = (there - here) * load(scale, feature, STRIDE)
        sums = sums + gap * gap if squared else plus_magnitude(sums, gap)
    return float(total(sums))


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    for i in range(source.size):
        target.flat[i] = source.flat[i]


@inlined
def _repeat_details(details: Details, source: int, target: int) -> None:
    details.n_voters[target] = details.n_voters[source]
    _copy(details.shares[source], details.shares[target])
    _copy(details.neighbours[source], details.neighbours[target])
    _copy(details.distances[source], details.distances[target])
    _copy(details.voter_shares[source], details.voter_shares[target])
