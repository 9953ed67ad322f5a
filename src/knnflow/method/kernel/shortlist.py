"""Rule out, in float32, the reference rows that cannot be among a query's k nearest.

Distances grow feature by feature, so one sweep serves every feature count. A first sweep keeps
the least distance that each of a block's 64 lanes has seen. Those belong to 64 different rows,
so the k-th smallest bounds the k-th distance. A second sweep marks the rows within that bound,
widened by the most that float32 can err. For k = 19 about 24 rows remain, whatever the table.
Euclidean distances stay squared.
"""

from typing import Any, NamedTuple

import numpy as np

from knnflow.method.arrays import IntArray
from knnflow.method.kernel.compiler import inlined, subroutine
from knnflow.method.kernel.lanes import (
    count_bits,
    filled,
    lesser,
    load,
    lowest_bit,
    plus_magnitude,
    plus_square,
    store,
)
from knnflow.method.kernel.layout import BLOCK, RoughArray, aligned

TILE = 4  # queries that visit a block while it is in the fastest cache
QUOTA = 24  # most neighbours that one set of lanes vouches for; larger k takes several sets
ROUNDING = 2.0**-23
SMALLEST, LARGEST = 1e-17, 1e18  # beyond these distances, squares leave float32's range


class Shortlist(NamedTuple):
    """The question asked of one tile of queries, and room for its answer."""

    counts: IntArray  # feature counts, rising
    k: int
    manhattan: bool
    queries: RoughArray  # TILE x features
    minima: RoughArray  # sets of lanes x (TILE * counts) x BLOCK
    limits: RoughArray  # TILE x counts
    marks: IntArray  # TILE x counts x blocks: one bit for each row that remains


def empty_shortlist(counts: IntArray, k: int, n_blocks: int, *, manhattan: bool) -> Shortlist:
    """Make room to find the `k` nearest at each feature count."""
    return Shortlist(
        counts,
        k,
        manhattan,
        queries=np.empty((TILE, counts[-1]), np.float32),
        minima=aligned((-(-k // QUOTA), TILE * len(counts), BLOCK)),
        limits=np.empty((TILE, len(counts)), np.float32),
        marks=np.empty((TILE, len(counts), n_blocks), np.int64),
    )


@subroutine
def mark_candidates(shortlist: Shortlist, blocks: RoughArray) -> tuple[int, int]:
    """Fill in `marks` for the tile in `queries`, and return the range of blocks filled in."""
    minima, n_counts = shortlist.minima, len(shortlist.counts)
    for at in range(0, minima.size, BLOCK):
        store(minima, at, filled(np.float32(np.inf), BLOCK))

    # Blocks are sorted by the leading feature. The nearby ones give a first bound, and blocks
    # that lie beyond it in that feature alone are never visited.
    home = _block_at(blocks, shortlist.queries[TILE // 2, 0])
    nearby = 2 + len(minima) + int(len(blocks) ** 0.5 / 2)
    first, last = max(home - nearby, 0), min(home + nearby + 1, len(blocks))
    _keep_minima(shortlist, blocks, first, last)
    if last - first < len(blocks):
        _set_limits(shortlist, n_counts - 1)
        start, stop = _blocks_in_reach(shortlist, blocks)
        _keep_minima(shortlist, blocks, start, first)
        _keep_minima(shortlist, blocks, last, stop)
    _set_limits(shortlist, n_counts * 0)

    start, stop = _blocks_in_reach(shortlist, blocks)
    for block in range(start, stop):
        for query in range(TILE):
            distances, done = filled(np.float32(0), BLOCK), 0
            for c, count in enumerate(shortlist.counts):
                distances = _grow(distances, shortlist, query, blocks, block, done, count)
                shortlist.marks[query, c, block] = distances <= shortlist.limits[query, c]
                done = count
    return start, stop


@inlined
def _grow(
    distances: Any,
    shortlist: Shortlist,
    query: int,
    blocks: RoughArray,
    block: int,
    start: int,
    stop: int,
) -> Any:
    for feature in range(start, stop):
        column = load(blocks, (block * blocks.shape[1] + feature) * BLOCK, BLOCK)
        gap = column - shortlist.queries[np.uintp(query), np.uintp(feature)]
        if shortlist.manhattan:
            distances = plus_magnitude(distances, gap)
        else:
            distances = plus_square(distances, gap)
    return distances


@subroutine
def _keep_minima(shortlist: Shortlist, blocks: RoughArray, start: int, stop: int) -> None:
    minima = shortlist.minima
    for block in range(start, stop):
        at = block % len(minima) * minima.shape[1] * BLOCK
        for query in range(TILE):
            distances, done = filled(np.float32(0), BLOCK), 0
            for count in shortlist.counts:
                distances = _grow(distances, shortlist, query, blocks, block, done, count)
                store(minima, at, lesser(distances, load(minima, at, BLOCK)))
                at, done = at + BLOCK, count


@subroutine
def _set_limits(shortlist: Shortlist, first_count: int) -> None:
    counts, minima, manhattan = shortlist.counts, shortlist.minima, shortlist.manhattan
    quota = -(-shortlist.k // len(minima))
    for query in range(TILE):
        size, done = 0.0, 0
        for c in range(first_count, len(counts)):
            for feature in range(done, counts[c]):
                value = np.float64(shortlist.queries[query, feature])
                size += abs(value) if manhattan else value * value
            done = counts[c]
            bound = 0.0
            for lanes in range(len(minima)):
                bound = max(bound, _bound_of(minima, lanes, query * len(counts) + c, quota))
            # Rounding a row to float32 moves it by a share of its size, and each feature's
            # term adds a relative error. Both the bound and a candidate may be off that much.
            norm, bound = (size, bound) if manhattan else (np.sqrt(size), np.sqrt(bound))
            limit = (bound + 4 * ROUNDING * norm + SMALLEST) * (1 + 2 * ROUNDING * (done + 4))
            if limit > LARGEST:
                limit = np.inf
            shortlist.limits[query, c] = limit if manhattan else limit * limit


@inlined
def _bound_of(minima: RoughArray, lanes: int, row: int, quota: int) -> float:
    """Find a value that `quota` lanes, and few more, do not exceed: quickselect on bit masks."""
    values = load(minima, (lanes * minima.shape[1] + row) * BLOCK, BLOCK)
    undecided, bound = -1, np.float32(np.inf)
    while undecided:
        pivot = minima[lanes, row, lowest_bit(undecided)]
        within = values <= pivot
        surplus = count_bits(within) - quota
        bound = pivot if surplus >= 0 else bound
        undecided &= (undecided - 1) & (within if surplus >= 0 else ~within)
        if 0 <= surplus <= 2:
            break
    return float(bound)


@inlined
def _blocks_in_reach(shortlist: Shortlist, blocks: RoughArray) -> tuple[int, int]:
    low, high = np.inf, -np.inf
    for query in range(TILE):
        limit = np.float64(shortlist.limits[query, -1])
        reach = limit if shortlist.manhattan else np.sqrt(limit)
        low = min(low, shortlist.queries[query, 0] - reach)
        high = max(high, shortlist.queries[query, 0] + reach)
    return _block_at(blocks, low), _block_at(blocks, high) + 1


@inlined
def _block_at(blocks: RoughArray, value: float) -> int:
    """Find the last block that starts below `value` in the leading feature, or the first."""
    low, high = 0, len(blocks)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if blocks[middle, 0, 0] < value else (low, middle)
    return low
