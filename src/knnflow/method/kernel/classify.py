"""Classify queries at every feature count and k: sweep, shortlist, settle and vote."""

from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import BoolArray, FloatArray, IntArray, RoughArray
from knnflow.method.kernel.ballot import (
    Ballot,
    ClassArray,
    VoteRules,
    call_clear_votes,
    count_votes,
)
from knnflow.method.kernel.blocks import Layout, Queries
from knnflow.method.kernel.compiler import compiled, inlined
from knnflow.method.kernel.exact import settle
from knnflow.method.kernel.pruning import Reach, sweep_tile
from knnflow.method.kernel.shortlist import Shortlist, list_candidates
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
    reach: Reach
    pairs: Pairs
    distances: FloatArray
    ballot: Ballot
    by_distance: BoolArray  # per weighting


@compiled
def classify(
    reference: Layout,
    bundles: RoughArray,
    queries: Queries,
    scale: FloatArray,
    rules: VoteRules,
    workspace: Workspace,
    predicted: ClassArray,
    details: Details,
) -> None:
    """Fill `predicted`, which is queries x feature counts x weightings x ks, and `details`.

    A query that repeats the one before it gets no details of its own.
    """
    sweep, shortlist, reach = workspace.sweep, workspace.shortlist, workspace.reach
    n_queries, tile, detailed = len(queries.origin), len(sweep.queries), len(details.shares) > 0
    for first in range(0, n_queries, tile):
        load_tile(sweep, queries.rough, first)
        swept = sweep_tile(sweep, shortlist, reach, reference, queries.shared[first : first + tile])

        for place in range(min(tile, n_queries - first)):
            query, previous = queries.origin[first + place], queries.origin[first + place - 1]
            for c in range(len(sweep.counts)):
                count, winners = sweep.counts[c], predicted[query, c]
                # Where thousands of neighbours tie, most queries repeat the one before.
                if count <= queries.shared[first + place]:
                    copy_winners(predicted[previous, c], winners)
                    continue
                limit, margin = reach.limits[place, c], reach.margins[place, c]
                size = list_candidates(
                    sweep, shortlist, bundles, place, c, swept, limit, workspace.pairs
                )
                done, n = hold_vote(
                    workspace,
                    size,
                    margin,
                    reference,
                    rules,
                    queries.values[query],
                    scale[:count],
                    None,
                    detailed,
                    winners,
                )
                if detailed:
                    voters = workspace.pairs.items[done, :n]
                    _write_details(details, query, voters, workspace, reference, rules)


@inlined
def hold_vote(
    workspace: Workspace,
    size: int,
    margin: float,
    reference: Layout,
    rules: VoteRules,
    query: FloatArray,
    scale: FloatArray,
    features: IntArray | None,
    detailed: bool,
    winners: ClassArray,
) -> tuple[int, int]:
    """Turn the `size` candidates in the workspace into weightings x ks of winners.

    Give the row of the pairs that holds the last k's voters, and their number, with their distances
    and votes left in the workspace. Unless `detailed`, a clear vote lists no voters.
    """
    sweep, shortlist, _, pairs, distances, ballot, by_distance = workspace
    if detailed or by_distance[0] or by_distance[-1]:
        margin = np.inf
    if not detailed and call_clear_votes(ballot, rules, pairs, size, margin, winners):
        return 0, 0
    done, squared = sort_pairs(pairs, size), not sweep.manhattan
    k, rows = shortlist.k, pairs.items[done]
    size = settle(
        pairs, done, size, margin, k, reference, query, scale, features, squared, distances
    )
    for w in range(len(by_distance)):
        n = count_votes(ballot, rules, distances[:size], rows, squared, by_distance[w], winners[w])
    return done, n


@inlined
def copy_winners(source: ClassArray, winners: ClassArray) -> None:
    """Copy weightings x ks, for which a slice assignment would allocate."""
    for w in range(len(winners)):
        for j in range(winners.shape[1]):
            winners[w, j] = source[w, j]


@inlined
def _write_details(
    details: Details,
    query: int,
    voters: RowArray,
    workspace: Workspace,
    reference: Layout,
    rules: VoteRules,
) -> None:
    sweep, _, _, _, distances, ballot, by_distance = workspace
    details.n_voters[query] = len(voters)
    for label in range(len(ballot.tally)):
        details.shares[query, label] = ballot.tally[label]
    weights = ballot.weights[int(by_distance[0] or len(rules.class_weights) > 0)]
    for i in range(min(len(voters), details.neighbours.shape[1])):
        details.neighbours[query, i] = reference.origin[voters[i]]
        details.distances[query, i] = distances[i] if sweep.manhattan else np.sqrt(distances[i])
        details.voter_shares[query, i] = weights[i]
