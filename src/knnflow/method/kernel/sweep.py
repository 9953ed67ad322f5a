"""Rough distances from a few queries to the reference rows, at every feature count at once.

Distances grow feature by feature in registers, and are written down whenever a count is reached.
In a large table only each bundle's least distance is written: an eighth of the memory to fill and
to search, for the price of measuring a few bundles again. Euclidean distances stay squared.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uintp

from knnflow.method.arrays import FloatArray, IntArray, RoughArray
from knnflow.method.kernel.blocks import BLOCK, BUNDLE, aligned
from knnflow.method.kernel.compiler import REGISTER_LANES, inlined, summing
from knnflow.method.kernel.lanes import (
    filled,
    fold_least,
    load,
    plus_absolute_gap,
    plus_squared_gap,
    store,
)
from knnflow.method.kernel.sorting import RowArray

SLAB = 64  # features of a block that fit in the fastest cache
PAGE = 64  # entries that are searched at once
ABREAST = 8 * REGISTER_LANES // BLOCK  # 1 or 2 queries: eight running sums keep a core busy


class Sweep(NamedTuple):
    """One tile of queries, and its rough distances."""

    counts: IntArray  # feature counts, rising
    manhattan: bool
    most_unbundled: int  # beyond so many blocks, an entry is a bundle and not a row
    queries: RoughArray  # tile x features
    norms: FloatArray  # tile x counts: each query's distance from the origin
    carried: RoughArray  # tile x BLOCK: distances on their way from one slab to the next
    visited: RowArray  # the blocks, in the order of their entries
    entries: RoughArray  # tile x counts x (pages * PAGE)


class Swept(NamedTuple):
    """How much of a sweep is filled in."""

    blocks: int
    pages: int
    is_bundled: bool


def empty_sweep(counts: IntArray, k: int, n_rows: int, *, manhattan: bool) -> Sweep:
    """Make room for a tile, with bundles wherever they are cheaper."""
    measured_again = k * BUNDLE * (counts.mean() + 8)  # terms, and what listing a row costs
    most_unbundled = int(measured_again) // BLOCK
    # A tile shares each block while it is cached, but its entries must share the cache too.
    entries_per_row = len(counts) / (BUNDLE if n_rows > most_unbundled * BLOCK else 1)
    tile = 2 * int(np.clip(counts[-1] / entries_per_row / 6, 2, 16))
    return sweep_of_shape(counts, n_rows, tile, most_unbundled, manhattan=manhattan)


def sweep_of_shape(
    counts: IntArray, n_rows: int, tile: int, most_unbundled: int, *, manhattan: bool
) -> Sweep:
    """Allocate for an even `tile` of queries."""
    n_blocks = -(-n_rows // BLOCK)
    n_pages = max(min(n_blocks, most_unbundled), n_blocks // BUNDLE + 1)
    return Sweep(
        counts,
        manhattan,
        most_unbundled,
        queries=np.empty((tile, counts[-1]), np.float32),
        norms=np.empty((tile, len(counts))),
        carried=aligned(tile, BLOCK),
        visited=np.arange(n_blocks, dtype=np.uint32),
        # A spare page, and an odd number of cache lines so that rows do not compete for a few.
        entries=aligned(tile, len(counts), (n_pages + 1) * PAGE + 16),
    )


@inlined
def load_tile(sweep: Sweep, queries: RoughArray, first: int) -> None:
    """Take the next tile of queries, repeating the last query if they run out."""
    for place in range(len(sweep.queries)):
        query, size, start = queries[min(first + place, len(queries) - 1)], 0.0, 0
        for feature in range(sweep.queries.shape[1]):
            sweep.queries[place, feature] = query[feature]
        for c in range(len(sweep.counts)):
            size += _size(query[start : sweep.counts[c]], sweep.manhattan)
            start = sweep.counts[c]
            sweep.norms[place, c] = size if sweep.manhattan else np.sqrt(size)


@summing
def _size(values: RoughArray, manhattan: bool) -> float:
    size = 0.0
    for i in range(len(values)):
        size += abs(values[i]) if manhattan else np.float64(values[i]) ** 2
    return size


@inlined
def sweep_blocks(sweep: Sweep, blocks: RoughArray, before: Swept, n_blocks: int) -> Swept:
    """Go on until the first `n_blocks` of those visited have their entries."""
    is_bundled = n_blocks > sweep.most_unbundled
    for slot in range(before.blocks if is_bundled == before.is_bundled else 0, n_blocks):
        # With a constant, each metric gets a loop of its own that fits in the registers.
        if sweep.manhattan:
            _sweep_block(sweep, blocks[sweep.visited[slot]], slot, is_bundled, True)
        else:
            _sweep_block(sweep, blocks[sweep.visited[slot]], slot, is_bundled, False)
    if not is_bundled:
        return Swept(n_blocks, n_blocks, False)
    tile, n_counts, row_length = sweep.entries.shape
    for row in range(tile * n_counts):
        store(sweep.entries, row * row_length + n_blocks * BUNDLE, filled(np.float32(np.nan), PAGE))
    return Swept(n_blocks, -(-n_blocks * BUNDLE // PAGE), True)


@inlined
def _sweep_block(
    sweep: Sweep, block: RoughArray, slot: int, is_bundled: bool, manhattan: bool
) -> None:
    counts, queries, carried, entries = sweep.counts, sweep.queries, sweep.carried, sweep.entries
    n_features, row_length, c = queries.shape[1], entries.shape[2], 0
    for low in range(0, n_features, SLAB):
        first_count = c
        for query in range(0, len(queries), ABREAST):
            other, c = query + ABREAST - 1, first_count
            these = those = filled(np.float32(0), BLOCK)
            if low:
                these = load(carried, query * BLOCK, BLOCK)
                those = load(carried, other * BLOCK, BLOCK)
            at = (query * len(counts) + c) * row_length + slot * (BUNDLE if is_bundled else PAGE)
            for feature in range(low, min(low + SLAB, n_features)):
                column = load(block, feature * BLOCK, BLOCK)
                these = plus_term(these, column, queries[query, uintp(feature)], manhattan)
                those = plus_term(those, column, queries[other, uintp(feature)], manhattan)
                if feature + 1 == counts[uintp(c)]:
                    _write(entries, at, these, is_bundled)
                    if ABREAST > 1:
                        _write(entries, at + len(counts) * row_length, those, is_bundled)
                    at, c = at + row_length, c + 1
            if n_features > SLAB:
                store(carried, query * BLOCK, these)
                if ABREAST > 1:
                    store(carried, other * BLOCK, those)


@inlined
def _write(entries: RoughArray, at: int, distances: Any, is_bundled: bool) -> None:
    if is_bundled:
        store(entries, at, fold_least(distances, BUNDLE))
    else:
        store(entries, at, distances)


@inlined
def measure_bundles(
    query: RoughArray, manhattan: bool, bundles: RoughArray, which: RowArray, measured: RoughArray
) -> None:
    """Write the rough distances of the rows in some bundles, four bundles at a time."""
    size = bundles.shape[1] * BUNDLE
    for i in range(0, len(which), 4):
        last = len(which) - 1
        at_a, at_b = which[uintp(i)] * size, which[uintp(min(i + 1, last))] * size
        at_c, at_d = which[uintp(min(i + 2, last))] * size, which[uintp(min(i + 3, last))] * size
        a = b = c = d = filled(np.float32(0), BUNDLE)
        for feature in range(len(query)):
            value, at = query[feature], feature * BUNDLE
            a = plus_term(a, load(bundles, at_a + at, BUNDLE), value, manhattan)
            b = plus_term(b, load(bundles, at_b + at, BUNDLE), value, manhattan)
            c = plus_term(c, load(bundles, at_c + at, BUNDLE), value, manhattan)
            d = plus_term(d, load(bundles, at_d + at, BUNDLE), value, manhattan)
        store(measured, i * BUNDLE, a)
        store(measured, (i + 1) * BUNDLE, b)
        store(measured, (i + 2) * BUNDLE, c)
        store(measured, (i + 3) * BUNDLE, d)


@inlined
def plus_term(distances: Any, column: Any, value: float, manhattan: bool) -> Any:
    """Add one feature's term to lanes of rough distances."""
    if manhattan:
        return plus_absolute_gap(distances, column, value)
    return plus_squared_gap(distances, column, value)
