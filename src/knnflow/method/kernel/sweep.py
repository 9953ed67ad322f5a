"""Rough distances from a few queries to the reference rows, at every feature count at once.

Distances grow feature by feature in registers, and are written down whenever a count is reached.
In a large table only each bundle's least distance is written: an eighth of the memory to fill and
to search, for the price of measuring a few bundles again. Euclidean distances stay squared.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uintp

from knnflow.method.arrays import FloatArray, IntArray, RoughArray
from knnflow.method.kernel.blocks import BLOCK, BUNDLE, Layout, aligned
from knnflow.method.kernel.compiler import inlined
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


class Sweep(NamedTuple):
    """One tile of queries, and its rough distances."""

    counts: IntArray  # feature counts, rising
    manhattan: bool
    blocks_per_page: int  # 1 if an entry is a row, and BUNDLE if it is a bundle
    queries: RoughArray  # tile x features
    norms: FloatArray  # tile x counts: each query's distance from the origin
    carried: RoughArray  # tile x BLOCK: distances on their way from one slab to the next
    entries: RoughArray  # tile x counts x (pages * PAGE)


def empty_sweep(counts: IntArray, k: int, n_rows: int, *, manhattan: bool) -> Sweep:
    """Make room for a tile, with bundles if that is cheaper."""
    saved, measured_again = n_rows / 3, k * (counts.mean() + 8)
    per_page = BUNDLE if saved > measured_again and n_rows > 4 * BUNDLE * k else 1
    # A tile shares each block while it is cached, which matters more the larger a block is.
    tile = min(4 + int(counts[-1]) // 16, 32)
    return sweep_of_shape(counts, n_rows, tile, per_page, manhattan=manhattan)


def sweep_of_shape(
    counts: IntArray, n_rows: int, tile: int, per_page: int, *, manhattan: bool
) -> Sweep:
    """Allocate for `tile` queries, with `per_page` blocks to a page."""
    # An odd number of cache lines, or the rows of `entries` would compete for the same few.
    row_length = -(-n_rows // (BLOCK * per_page)) * PAGE + 16
    entries = aligned(tile, len(counts), row_length)
    entries.fill(np.nan)
    queries, norms = np.empty((tile, counts[-1]), np.float32), np.empty((tile, len(counts)))
    return Sweep(counts, manhattan, per_page, queries, norms, aligned(tile, BLOCK), entries)


@inlined
def load_tile(sweep: Sweep, queries: Layout, first: int) -> None:
    """Take the next tile of queries, repeating the last query if they run out."""
    for place in range(len(sweep.queries)):
        query = uintp(min(first + place, len(queries.origin) - 1))
        size, feature = 0.0, 0
        for c in range(len(sweep.counts)):
            while feature < sweep.counts[c]:
                value = queries.blocks[query // uintp(BLOCK), uintp(feature), query % uintp(BLOCK)]
                sweep.queries[place, uintp(feature)] = value
                size += abs(value) if sweep.manhattan else np.float64(value) * value
                feature += 1
            sweep.norms[place, c] = size if sweep.manhattan else np.sqrt(size)


@inlined
def sweep_pages(sweep: Sweep, blocks: RoughArray, start: int, stop: int) -> None:
    """Fill in the entries of some pages."""
    # With a constant, each metric gets a loop of its own that fits in the registers.
    if sweep.manhattan:
        _sweep_pages(sweep, blocks, start, stop, True)
    else:
        _sweep_pages(sweep, blocks, start, stop, False)


@inlined
def _sweep_pages(sweep: Sweep, blocks: RoughArray, start: int, stop: int, manhattan: bool) -> None:
    counts, per_page, queries, entries = (
        sweep.counts,
        sweep.blocks_per_page,
        sweep.queries,
        sweep.entries,
    )
    n_features, row_length = queries.shape[1], entries.shape[2]
    for block in range(start * per_page, min(stop * per_page, len(blocks))):
        c = 0
        for low in range(0, n_features, SLAB):
            first_count = c
            for query in range(len(queries)):
                so_far = load(sweep.carried, query * BLOCK, BLOCK)
                distances, c = so_far if low else filled(np.float32(0), BLOCK), first_count
                at = (query * len(counts) + c) * row_length + block * (PAGE // per_page)
                for feature in range(low, min(low + SLAB, n_features)):
                    column = load(blocks, (block * blocks.shape[1] + feature) * BLOCK, BLOCK)
                    value = queries[query, uintp(feature)]
                    distances = plus_term(distances, column, value, manhattan)
                    if feature + 1 == counts[uintp(c)]:
                        if per_page == 1:
                            store(entries, at, distances)
                        else:
                            store(entries, at, fold_least(distances, BUNDLE))
                        at, c = at + row_length, c + 1
                if n_features > SLAB:
                    store(sweep.carried, query * BLOCK, distances)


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
