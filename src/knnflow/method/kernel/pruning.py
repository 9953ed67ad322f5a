"""Sweep only the blocks whose bounding boxes are within reach of a tile of queries.

How far a query must reach is known only after sweeping. The tile before it lies next to it, and
gives a guess. Any block that the true limits then show to be missing is swept afterwards.
"""

from typing import NamedTuple

import numpy as np
from numpy import uintp

from knnflow.method.arrays import FloatArray, IntArray, RoughArray
from knnflow.method.kernel.blocks import BLOCK, Layout
from knnflow.method.kernel.compiler import inlined
from knnflow.method.kernel.lanes import at_most, clamped, filled, first_bits, load, lowest_bit
from knnflow.method.kernel.shortlist import Shortlist, find_limit
from knnflow.method.kernel.sweep import Sweep, Swept, plus_term, sweep_blocks

GROWTHS = (1.25, 4.0, np.inf)  # how much farther than the last tile each round may reach
SATISFIED = -1.0
FEW_BLOCKS = 8  # are sooner swept than tested


class Reach(NamedTuple):
    """How far each query of a tile must look. The first three are tile x counts."""

    limits: FloatArray  # rough distances that no voter exceeds
    margins: FloatArray
    wanted: FloatArray  # the limits within which a block may still be waiting, or SATISFIED
    guesses: FloatArray  # per count: the last tile's widest limit
    waiting: IntArray  # a bit for each block that has not been swept


def empty_reach(sweep: Sweep) -> Reach:
    """Make room for the tile of a sweep."""
    limits, margins, wanted = np.empty((3, *sweep.norms.shape))
    waiting = np.empty(-(-len(sweep.visited) // BLOCK), np.int64)
    return Reach(limits, margins, wanted, np.full(len(sweep.counts), np.inf), waiting)


@inlined
def sweep_tile(
    sweep: Sweep, shortlist: Shortlist, reach: Reach, reference: Layout, shared: IntArray
) -> Swept:
    """Sweep every block that may hold a voter, and set the limits and margins.

    A query needs nothing at the counts that it has `shared` with the one before it.
    """
    limits, margins, wanted, guesses, waiting = reach
    n_blocks, counts = len(reference.blocks), sweep.counts
    for group in range(len(waiting)):
        waiting[group] = first_bits(n_blocks - group * BLOCK)
    for query in range(len(shared)):
        for c in range(len(counts)):
            limits[query, c] = 0
            wanted[query, c] = np.inf if counts[c] > shared[query] else SATISFIED

    swept = Swept(0, 0, False)
    for growth in GROWTHS:
        n_listed = _list_blocks(sweep, reach, reference.boxes, len(shared), growth, swept.blocks)
        if n_listed == swept.blocks:
            continue
        swept, is_enough = sweep_blocks(sweep, reference.blocks, swept, n_listed), True
        for query in range(len(shared)):
            for c in range(len(counts)):
                if wanted[query, c] != SATISFIED:
                    entries = sweep.entries[query, c]
                    limit, margin = find_limit(sweep, shortlist, query, c, entries, swept.pages)
                    limits[query, c], margins[query, c] = limit, margin
                    wanted[query, c] = limit if limit > guesses[c] * growth else SATISFIED
                    is_enough &= wanted[query, c] == SATISFIED
        if is_enough or n_listed == n_blocks:
            break

    for c in range(len(counts)):
        widest = 0.0
        for query in range(len(shared)):
            widest = max(widest, limits[query, c])
        guesses[c] = widest or guesses[c]
    return swept


@inlined
def _list_blocks(
    sweep: Sweep, reach: Reach, boxes: RoughArray, n_queries: int, growth: float, n_listed: int
) -> int:
    """Add the waiting blocks that are within reach to those visited, and give their new number."""
    for group in range(len(reach.waiting)):
        waiting = reach.waiting[group] if len(sweep.visited) > FEW_BLOCKS else 0
        for query in range(n_queries):
            if waiting:
                waiting = _out_of_reach(sweep, reach, boxes[group], waiting, query, growth)
        found, reach.waiting[group] = reach.waiting[group] & ~waiting, waiting
        while found:
            sweep.visited[uintp(n_listed)] = group * BLOCK + lowest_bit(found)
            found, n_listed = found & found - 1, n_listed + 1
    return n_listed


@inlined
def _out_of_reach(
    sweep: Sweep, reach: Reach, boxes: RoughArray, waiting: int, query: int, growth: float
) -> int:
    """Give the bits of a group's waiting blocks that one query needs at no count.

    A box's nearest point is measured as a row is, so rounding cannot put a row nearer than it.
    """
    wanted, guesses, widest = reach.wanted[query], reach.guesses, SATISFIED
    for c in range(len(wanted)):
        widest = max(widest, min(wanted[c], guesses[c] * growth))
    least, feature = filled(np.float32(0), BLOCK), 0
    for c in range(len(wanted)):
        while feature < min(sweep.counts[c], len(boxes)):
            value, at = sweep.queries[query, uintp(feature)], 2 * feature * BLOCK
            nearest = clamped(value, load(boxes, at, BLOCK), load(boxes, at + BLOCK, BLOCK))
            least, feature = plus_term(least, nearest, value, sweep.manhattan), feature + 1
            if not waiting & at_most(least, widest):
                return waiting
        waiting &= ~at_most(least, min(wanted[c], guesses[c] * growth))
    return waiting
