"""Sorting without unpredictable branches, which cost more here than the distances do."""

from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.kernel.compiler import inlined, subroutine
from knnflow.method.kernel.lanes import count_bits, load, lowest_bit

RUN = 32


class Pairs(NamedTuple):
    """Keys, and the items that move with them. Both have a second row for the sort to use."""

    keys: FloatArray
    items: IntArray


def empty_pairs(capacity: int) -> Pairs:
    """Make room to sort up to `capacity` pairs."""
    shape = (2, capacity + RUN)
    return Pairs(np.empty(shape), np.empty(shape, np.int64))


@subroutine
def sort_pairs(pairs: Pairs, size: int) -> int:
    """Sort the first `size` pairs of row 0 by key, stably. Return the row that then holds them."""
    keys, items = pairs
    for start in range(0, size, RUN):
        # Within a run, a key's place is the number of smaller keys, or the next one free.
        run = load(keys, start, RUN)
        length = min(RUN, size - start)
        in_run = free = (1 << length) - 1
        for i in range(start, start + length):
            smaller = count_bits((run < keys[0, i]) & in_run)
            place = lowest_bit(free >> smaller << smaller)
            free ^= 1 << place
            keys[1, start + place], items[1, start + place] = keys[0, i], items[0, i]
    source, length = 1, RUN
    while length < size:
        for start in range(0, size, 2 * length):
            _merge(pairs, source, start, min(start + length, size), min(start + 2 * length, size))
        source, length = 1 - source, 2 * length
    return source


@inlined
def _merge(pairs: Pairs, source: int, start: int, middle: int, stop: int) -> None:
    keys, items = pairs
    left, right = start, middle
    for place in range(start, stop):
        in_order = (right == stop) | (keys[source, left] <= keys[source, right])
        take_left = (left < middle) & in_order
        taken = left if take_left else right
        keys[1 - source, place] = keys[source, taken]
        items[1 - source, place] = items[source, taken]
        left += take_left
        right += 1 - take_left
