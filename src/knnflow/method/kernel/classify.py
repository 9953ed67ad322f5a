"""Classify queries at every feature count and k: sweep, shortlist, settle and vote."""

from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import BoolArray, FloatArray, IntArray, RoughArray
from knnflow.method.kernel.ballot import Ballot, ClassArray, VoteRules, count_votes
from knnflow.method.kernel.blocks import Layout
from knnflow.method.kernel.compiler import compiled, inlined
from knnflow.method.kernel.exact import settle
from knnflow.method.kernel.shortlist import Shortlist, find_limit, list_candidates, sweep_tile
from knnflow.method.kernel.sorting import Pairs, RowArray, sort_pairs
from knnflow.method.kernel.sweep import Sweep, load_tile


class Details(NamedTuple):
    """What lies behind each query's vote in a grid of one cell. Empty when nobody asks."""

    shares: FloatArray  # queries x classes
    n_voters: IntArray
    neighbours: IntArray  # queries x as many of the nearest as there is room for
    distances: FloatArray  # of those neighbours
    voter_shares: FloatArray  # of those neighbours


class Workspace(NamedTuple):
    """The question that a search asks, and the room that it needs. One thread may reuse it."""

    sweep: Sweep
    shortlist: Shortlist
    pairs: Pairs
    distances: FloatArray
    ballot: Ballot
    by_distance: BoolArray  # per weighting


@compiled
def classify(
    reference: Layout,
    bundles: RoughArray,
    queries: Layout,
    scale: FloatArray,
    rules: VoteRules,
    workspace: Workspace,
    predicted: ClassArray,
    details: Details,
) -> None:
    """Fill `predicted`, which is queries x feature counts x weightings x ks, and `details`.

    A query that repeats the one before it gets no details of its own.
    """
    sweep, shortlist, pairs, distances, ballot, by_distance = workspace
    n_queries, squared = len(queries.origin), not sweep.manhattan
    tile, detailed = len(sweep.queries), len(details.shares) > 0
    distances_matter = detailed or by_distance[0] or by_distance[-1]
    for first in range(0, n_queries, tile):
        load_tile(sweep, queries, first)
        pages = sweep_tile(sweep, shortlist, reference.blocks)

        for place in range(min(tile, n_queries - first)):
            query, previous = queries.origin[first + place], queries.origin[first + place - 1]
            for c in range(len(sweep.counts)):
                count, winners = sweep.counts[c], predicted[query, c]
                # Where thousands of neighbours tie, most queries repeat the one before.
                if count <= queries.shared[first + place]:
                    for w in range(len(winners)):
                        for j in range(len(ballot.ks)):
                            winners[w, j] = predicted[previous, c, w, j]
                    continue
                limit, margin = find_limit(sweep, shortlist, place, c, pages[0], pages[1])
                size = list_candidates(sweep, shortlist, bundles, place, c, pages, limit, pairs)
                if not detailed and _is_unanimous(rules.labels, pairs.items[0, :size]):
                    winners[:] = rules.labels[pairs.items[0, 0]]
                    continue
                done = sort_pairs(pairs, size)
                rows = pairs.items[done]
                size = settle(
                    pairs.keys[done, :size],
                    rows,
                    np.inf if distances_matter else margin,
                    shortlist.k,
                    reference,
                    queries.values[query],
                    scale[:count],
                    squared,
                    distances,
                )
                for w in range(len(by_distance)):
                    weighted = by_distance[w]
                    n = count_votes(
                        ballot, rules, distances[:size], rows, squared, weighted, winners[w]
                    )
                    if detailed:
                        details.n_voters[query] = n
                        weights = ballot.weights[int(weighted or len(rules.class_weights) > 0)]
                        for label in range(len(ballot.tally)):
                            details.shares[query, label] = ballot.tally[label]
                        for i in range(min(n, details.neighbours.shape[1])):
                            distance = np.sqrt(distances[i]) if squared else distances[i]
                            details.neighbours[query, i] = reference.origin[rows[i]]
                            details.distances[query, i] = distance
                            details.voter_shares[query, i] = weights[i]


@inlined
def _is_unanimous(labels: ClassArray, rows: RowArray) -> bool:
    differences = 0
    for i in range(len(rows)):
        differences |= labels[rows[i]] ^ labels[rows[0]]
    return differences == 0
