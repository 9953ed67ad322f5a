"""Classify queries by many subsets of the variables, which share their partial distances.

Each query in the sweep has a row of rough distances for each level: level c is the distance in
a subset's first c + 1 variables. Only the levels where a subset differs from the one before it are
computed again, so most subsets cost one variable's terms and a vote.
"""

from typing import NamedTuple

import numpy as np
from numpy import uintp
from numpy.typing import NDArray

from knnflow.method.arrays import BoolArray, FloatArray, IntArray, RoughArray
from knnflow.method.kernel.ballot import ClassArray, VoteRules
from knnflow.method.kernel.blocks import BLOCK, Layout, Queries
from knnflow.method.kernel.classify import Workspace, copy_winners, hold_vote
from knnflow.method.kernel.compiler import compiled, inlined
from knnflow.method.kernel.lanes import filled, load, store
from knnflow.method.kernel.shortlist import find_limit, list_candidates
from knnflow.method.kernel.sweep import Sweep, Swept, plus_term, sweep_of_shape

TILE = 4  # queries that go through the subsets together
SLOTS = 509  # queries that each subset remembers, in case a later one has the same values
SPREAD = 1234.5678  # any large uneven number, to scatter queries over the slots


class Subsets(NamedTuple):
    """The subsets to try, and room to work through them."""

    variables: IntArray  # subsets x levels
    starts: IntArray  # each variable's first feature, and the number of features
    shared: IntArray  # how many leading variables each subset shares with the one before
    features: IntArray  # those of the subset in hand
    is_repeat: BoolArray  # per query of the tile
    limits: FloatArray  # tile x 2: each query's limit and margin
    marks: FloatArray  # tile x levels: a number that equal queries have in common
    remembers: BoolArray  # per subset: whether its slots are in use
    earlier: NDArray[np.int32]  # subsets x SLOTS: a query with that mark, or -1


def empty_subsets(
    variables: IntArray, widths: IntArray, n_rows: int, manhattan: bool
) -> tuple[Subsets, Sweep]:
    """Allocate for subsets of variables that have `widths` features each."""
    n_subsets, n_levels = variables.shape
    is_shared = np.logical_and.accumulate(variables[1:, :-1] == variables[:-1, :-1], axis=1)
    subsets = Subsets(
        np.array(variables, np.int64, order="C"),
        starts=np.append(0, widths.cumsum()),
        shared=np.append(0, is_shared.sum(axis=1)),
        features=np.empty(widths.sum(), np.int64),
        is_repeat=np.empty(TILE, bool),
        limits=np.empty((TILE, 2)),
        marks=np.empty((TILE, n_levels)),
        remembers=np.zeros(n_subsets, bool),
        earlier=np.empty((n_subsets, SLOTS), np.int32),
    )
    counts = np.ones(n_levels, np.int64)
    return subsets, sweep_of_shape(counts, n_rows, TILE, n_rows, manhattan=manhattan)


@compiled
def classify_subsets(
    reference: Layout,
    no_bundles: RoughArray,
    queries: Queries,
    scale: FloatArray,
    rules: VoteRules,
    workspace: Workspace,
    subsets: Subsets,
    predicted: ClassArray,
) -> None:
    """Fill `predicted`, which is queries x subsets x weightings x ks."""
    sweep, shortlist, pairs = workspace.sweep, workspace.shortlist, workspace.pairs
    last, swept = len(sweep.counts) - 1, Swept(len(reference.blocks), len(reference.blocks), False)
    for first in range(0, len(queries.origin), TILE):
        tile, rough = queries.origin[first : first + TILE], queries.rough[first : first + TILE]
        for s in range(len(subsets.variables)):
            for level in range(subsets.shared[s], last + 1):
                variable = uintp(subsets.variables[s, uintp(level)])
                _add_variable(sweep, subsets, reference.blocks, rough, uintp(level), variable)
            features = subsets.features[: sweep.counts[uintp(last)]]
            # All the limits first, so that the processor can work on several at once.
            for place in range(len(tile)):
                # Where hundreds of neighbours tie, most queries repeat an earlier one.
                earlier = _recall(subsets, s, place, queries.values, tile[place], features)
                subsets.is_repeat[place] = earlier >= 0
                if earlier >= 0:
                    copy_winners(predicted[earlier, s], predicted[tile[place], s])
                else:
                    entries = sweep.entries[place, uintp(last)]
                    found = find_limit(sweep, shortlist, place, last, entries, swept.pages)
                    subsets.limits[place, 0], subsets.limits[place, 1] = found

            for place in range(len(tile)):
                if subsets.is_repeat[place]:
                    continue
                values, winners = queries.values[tile[place]], predicted[tile[place], s]
                limit, margin = subsets.limits[place, 0], subsets.limits[place, 1]
                size = list_candidates(
                    sweep, shortlist, no_bundles, place, last, swept, limit, pairs
                )
                _, n_voters = hold_vote(
                    workspace,
                    size,
                    margin,
                    reference,
                    rules,
                    values,
                    scale,
                    features,
                    False,
                    winners,
                )
                if n_voters > shortlist.k or size > shortlist.k + BLOCK // 2:
                    _remember(subsets, s, place, tile[place])


@inlined
def _add_variable(
    sweep: Sweep,
    subsets: Subsets,
    blocks: RoughArray,
    tile: RoughArray,
    level: uintp,
    variable: uintp,
) -> None:
    """Make a level from the one below it and one variable. `tile` is queries x features."""
    below, is_first = level - uintp(1), level == 0
    start, stop = subsets.starts[variable], subsets.starts[variable + uintp(1)]
    count = 0 if is_first else sweep.counts[below]
    for feature in range(start, stop):
        subsets.features[uintp(count + feature - start)] = feature
    sweep.counts[level] = count + stop - start

    _, n_levels, length = sweep.entries.shape
    for place in range(len(tile)):
        norm = 0.0 if is_first else sweep.norms[place, below]
        mark = 0.0 if is_first else subsets.marks[place, below]
        target = (place * n_levels + np.int64(level)) * length
        source = -1 if is_first else target - length
        for feature in range(start, stop):
            value = tile[place, uintp(feature)]
            # With a constant, each metric gets a loop of its own.
            if sweep.manhattan:
                _add_feature(sweep.entries, source, target, blocks, feature, value, True)
            else:
                _add_feature(sweep.entries, source, target, blocks, feature, value, False)
            source = target
            norm += abs(value)  # at least the Euclidean norm, and so it serves both distances
            mark += value * SPREAD * (feature + SPREAD)
        sweep.norms[place, level], subsets.marks[place, level] = norm, mark


@inlined
def _add_feature(
    entries: RoughArray,
    source: int,
    target: int,
    blocks: RoughArray,
    feature: int,
    value: float,
    manhattan: bool,
) -> None:
    for block in range(len(blocks)):
        at = block * BLOCK
        so_far = load(entries, source + at, BLOCK) if source >= 0 else filled(np.float32(0), BLOCK)
        column = load(blocks, (block * blocks.shape[1] + feature) * BLOCK, BLOCK)
        store(entries, target + at, plus_term(so_far, column, value, manhattan))


@inlined
def _remember(subsets: Subsets, s: int, place: int, query: int) -> None:
    if not subsets.remembers[s]:
        subsets.remembers[s] = True
        subsets.earlier[s] = -1
    subsets.earlier[s, _slot(subsets, place)] = query


@inlined
def _recall(
    subsets: Subsets, s: int, place: int, values: FloatArray, query: int, features: IntArray
) -> int:
    """Give a remembered query that equals this one in `features`, or -1."""
    earlier = int(subsets.earlier[s, _slot(subsets, place)]) if subsets.remembers[s] else -1
    if earlier >= 0:
        for feature in features:
            if values[earlier, feature] != values[query, feature]:
                return -1
    return earlier


@inlined
def _slot(subsets: Subsets, place: int) -> uintp:
    return uintp(min(abs(subsets.marks[place, -1]), 2.0**52)) % uintp(SLOTS)
