"""Sorting without unpredictable branches, which cost more here than the distances do."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uintp
from numpy.typing import NDArray

from knnflow.method.arrays import RoughArray
from knnflow.method.kernel.compiler import REGISTER_LANES, inlined
from knnflow.method.kernel.lanes import filled, load, plus, plus_one_where_above, store

WIDTH = 4 * REGISTER_LANES
RUN = 256  # the most keys that are sorted by comparing all pairs

RowArray = NDArray[np.uint32]


class Pairs(NamedTuple):
    """Keys, and the items that move with them. Both have a second row for the sort to use."""

    keys: RoughArray
    items: RowArray
    ranks: RowArray  # each key's rank in its run, and how many keys have taken each rank


def empty_pairs(capacity: int) -> Pairs:
    """Make room to sort up to `capacity` pairs."""
    shape = (2, capacity + 2 * WIDTH)  # loads of up to 64 lanes run past the last pair
    return Pairs(
        np.empty(shape, np.float32), np.empty(shape, np.uint32), np.empty((2, RUN), np.uint32)
    )


@inlined
def count_below(keys: RoughArray, start: int, length: int, at: int, margin: float) -> Any:
    """Count the keys of a run that are below each of its WIDTH keys from `at`, plus `margin`."""
    some = plus(load(keys, start + at, WIDTH), filled(np.float32(margin), WIDTH))
    counts = filled(np.uint32(0), WIDTH)
    for i in range(length):
        counts = plus_one_where_above(counts, some, keys[0, uintp(start + i)])
    return counts


@inlined
def sort_pairs(pairs: Pairs, size: int) -> int:
    """Sort the first `size` pairs of row 0 by key. Return the row that then holds them."""
    keys, items, ranks = pairs
    for start in range(0, size, RUN):
        # A key's place is the number of smaller keys, or else the next one that is free.
        length = min(RUN, size - start)
        for at in range(0, length, WIDTH):
            store(ranks, RUN + at, filled(np.uint32(0), WIDTH))
            store(ranks, at, count_below(keys, start, length, at, 0.0))
        for i in range(length):
            rank, source = ranks[0, i], uintp(start + i)
            place = uintp(start) + rank + ranks[1, rank]
            ranks[1, rank] += 1
            keys[1, place], items[1, place] = keys[0, source], items[0, source]
    done, length = 1, RUN
    while length < size:
        for start in range(0, size, 2 * length):
            middle, stop = min(start + length, size), min(start + 2 * length, size)
            left, right = start, middle
            for place in range(start, stop):
                in_order = keys[done, uintp(left)] <= keys[done, uintp(right)]
                take_left = (left < middle) & (in_order | (right == stop))
                source = uintp(right + (left - right) * take_left)
                keys[1 - done, place], items[1 - done, place] = (
                    keys[done, source],
                    items[done, source],
                )
                left, right = left + take_left, right + 1 - take_left
        done, length = 1 - done, 2 * length
    return done
