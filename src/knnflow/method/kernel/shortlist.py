"""Rule out, in float32, the reference rows that cannot be among a query's k nearest.

Folding a query's pages together leaves the least entry that each of 64 lanes has seen. Those
belong to 64 different rows, so the k-th smallest of them bounds the k-th distance. The rows within
that bound, widened by the most that float32 can err, remain: about 24 for k = 19, in any table.
"""

from typing import NamedTuple

import numpy as np
from numpy import uintp

from knnflow.method.arrays import IntArray, RoughArray
from knnflow.method.kernel.blocks import BLOCK, BUNDLE, aligned
from knnflow.method.kernel.compiler import inlined
from knnflow.method.kernel.lanes import (
    at_most,
    count_bits,
    filled,
    fold_least,
    least_where_reached,
    lesser,
    load,
    lowest_bit,
    plus,
    plus_one_where_at_least,
    store,
)
from knnflow.method.kernel.sorting import Pairs, RowArray
from knnflow.method.kernel.sweep import PAGE, Sweep, Swept, measure_bundles

QUOTA = 24  # a larger k folds the pages into several sets of lanes, one for each so many
PIVOTS = 16
MOST_BURST = 32  # rows of a page that are listed between two checks
ROUNDING = 2.0**-23
SMALLEST, LARGEST = 1e-17, 1e18  # beyond these distances, squares leave float32's range


class Shortlist(NamedTuple):
    """Room to find the `k` nearest."""

    k: int
    minima: RoughArray  # sets x PAGE
    masks: IntArray  # 2 x sets
    bundles: RowArray  # those that remain
    measured: RoughArray  # their rows' distances


def empty_shortlist(k: int, n_rows: int) -> Shortlist:
    """Make room for a search of `n_rows`."""
    n_sets = -(-k // QUOTA)
    return Shortlist(
        k,
        minima=aligned(n_sets, PAGE),
        masks=np.empty((2, n_sets), np.int64),
        bundles=np.empty(n_rows // BUNDLE + 2 * PAGE, np.uint32),
        measured=aligned(n_rows + 2 * PAGE),
    )


@inlined
def find_limit(
    sweep: Sweep, shortlist: Shortlist, query: int, c: int, entries: RoughArray, n_pages: int
) -> tuple[float, float]:
    """Give a rough distance that no voter exceeds, and a margin for those within it.

    Rough distances that differ by more than the margin are in their true order, and not tied.
    """
    minima = shortlist.minima
    for lanes in range(len(minima)):
        least = filled(np.float32(np.inf), PAGE)
        page = lanes
        while page < n_pages:
            least = lesser(least, load(entries, page * PAGE, PAGE))
            page += len(minima)
        store(minima, lanes * PAGE, least)
    bound = _best_pivot(minima, shortlist.k) if len(minima) == 1 else np.inf
    if bound == np.inf:
        bound = _select(minima, shortlist.masks, shortlist.k)

    # Rounding to float32 moves a row by a share of its size, and each feature's term adds a
    # relative error. Two distances may be off by that much in opposite directions.
    shift = 3 * ROUNDING * sweep.norms[uintp(query), uintp(c)] + SMALLEST
    stretch = 1 + ROUNDING * (sweep.counts[uintp(c)] + 4)
    limit = ((bound if sweep.manhattan else np.sqrt(bound)) + shift) * stretch
    beyond = (limit + shift) * stretch
    if limit > LARGEST:
        return np.inf, np.inf
    return (limit, beyond - limit) if sweep.manhattan else (limit**2, beyond**2 - limit**2)


@inlined
def _best_pivot(values: RoughArray, k: int) -> float:
    """Try a few of a page's smaller values at once, which needs none of quickselect's branches.

    Give the least that k entries do not exceed, or infinity if there is none.
    """
    pivots = fold_least(load(values, 0, PAGE), PIVOTS)
    even = odd = filled(np.int32(0), PIVOTS)  # two counts, so that neither waits for the other
    for i in range(0, PAGE, 2):
        even = plus_one_where_at_least(even, pivots, values[0, i])
        odd = plus_one_where_at_least(odd, pivots, values[0, i + 1])
    return float(least_where_reached(pivots, plus(even, odd), k))


@inlined
def _select(values: RoughArray, masks: IntArray, k: int) -> float:
    """Find a value that k entries, and few more, do not exceed: quickselect on bit masks."""
    undecided, within = masks[0], masks[1]
    for lanes in range(len(values)):
        undecided[lanes] = -1
    bound = np.inf
    for lanes in range(len(values)):
        while undecided[lanes]:
            pivot = values[lanes, uintp(lowest_bit(undecided[lanes]))]
            undecided[lanes] &= undecided[lanes] - 1
            surplus = -k
            for other in range(len(values)):
                within[other] = at_most(load(values, other * PAGE, PAGE), pivot)
                surplus += count_bits(within[other])
            if 0 <= surplus <= 1 + k // 8:
                return float(pivot)
            bound = pivot if surplus > 0 else bound
            for other in range(len(values)):
                undecided[other] &= within[other] ^ -(surplus < 0)
    return bound


@inlined
def list_candidates(
    sweep: Sweep,
    shortlist: Shortlist,
    bundles: RoughArray,
    query: int,
    c: int,
    swept: Swept,
    limit: float,
    pairs: Pairs,
) -> int:
    """Put the rows within `limit`, and their rough distances, in `pairs`. Give their number."""
    entries, keys, rows = sweep.entries[uintp(query), uintp(c)], pairs.keys[0], pairs.items[0]
    if not swept.is_bundled:
        size = _list_within(entries, swept.pages, limit, shortlist.k, rows)
        for i in range(size):
            keys[i] = entries[rows[i]]
            rows[i] = sweep.visited[rows[i] // BLOCK] * BLOCK + rows[i] % BLOCK
        return size

    remaining, measured = shortlist.bundles, shortlist.measured
    n_bundles = _list_within(entries, swept.pages, limit, shortlist.k, remaining)
    stride = BLOCK // BUNDLE
    for i in range(n_bundles):
        remaining[i] = sweep.visited[remaining[i] // stride] * stride + remaining[i] % stride
    values = sweep.queries[query, : sweep.counts[c]]
    measure_bundles(values, sweep.manhattan, bundles, remaining[:n_bundles], measured)
    store(measured, n_bundles * BUNDLE, filled(np.float32(np.nan), PAGE))
    n_pages = -(-n_bundles * BUNDLE // PAGE)
    size = _list_within(measured, n_pages, limit, shortlist.k, rows)
    if size > 2 * shortlist.k + BUNDLE:
        # The neighbours crowd into a few bundles, whose least distances gave a loose limit.
        limit = min(limit, find_limit(sweep, shortlist, query, c, measured, n_pages)[0])
        size = _list_within(measured, n_pages, limit, shortlist.k, rows)
    for i in range(size):
        bundle, member = remaining[rows[i] // BUNDLE], rows[i] % BUNDLE
        keys[i] = measured[rows[i]]
        rows[i] = bundle // stride * BLOCK + member * stride + bundle % stride
    return size


@inlined
def _list_within(entries: RoughArray, n_pages: int, limit: float, k: int, found: RowArray) -> int:
    size, burst = 0, min(2 + 2 * k // n_pages, MOST_BURST)
    for page in range(n_pages):
        bits = at_most(load(entries, page * PAGE, PAGE), limit)
        at, size = size, size + count_bits(bits)
        # Writing a few too many is cheaper than a loop whose length cannot be predicted.
        while True:
            for i in range(burst):
                found[uintp(at + i)] = page * PAGE + lowest_bit(bits)
                bits &= bits - 1
            at += burst
            if at >= size:
                break
    return size
