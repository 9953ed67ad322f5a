"""Grow shallow classification trees, and keep only what their splits gain at each threshold."""

from typing import NamedTuple

import numpy as np
from numpy import uintp
from numpy.typing import NDArray

from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.kernel.compiler import compiled, inlined

FEWEST_ROWS = 4  # in a node that is split


class Room(NamedTuple):
    """What growing one tree needs."""

    spans: IntArray  # per node, in heap order: where its rows start and stop
    class_sizes: IntArray  # in one node
    counts: IntArray  # classes x bins; zero between uses
    sums: FloatArray  # 3 x bins; zero between uses


def empty_room(depth: int, n_classes: int, n_bins: int) -> Room:
    """Make room for trees with `depth` levels of splits."""
    return Room(
        np.zeros((2 ** (depth + 1) - 1, 2), np.int64),
        np.zeros(n_classes, np.int64),
        np.zeros((n_classes, n_bins), np.int64),
        np.zeros((3, n_bins)),
    )


@compiled
def add_gains(
    bins: NDArray[np.uint8],
    labels: IntArray,
    samples: IntArray,
    draws: IntArray,
    room: Room,
    gains: FloatArray,
) -> None:
    """Grow a tree on each sample of rows, and add each split's fall in Gini impurity to `gains`.

    `bins` is columns x rows. `gains` is columns x bins, for the splits just below each bin. Each
    node tries the columns in the next row of `draws`. The samples are reordered.
    """
    spans, class_sizes, turn = room.spans, room.class_sizes, 0
    for tree in range(len(samples)):
        spans[0, 1] = samples.shape[1]
        for node in range(len(spans) // 2):
            start, stop = spans[node, 0], spans[node, 1]
            rows = samples[tree, start:stop]
            spans[2 * node + 1, 1] = spans[2 * node + 2, 1] = 0
            if len(rows) < FEWEST_ROWS:
                continue
            class_sizes[:] = 0
            for i in range(len(rows)):
                class_sizes[uintp(labels[uintp(rows[i])])] += 1
            if class_sizes[labels[rows[0]]] == len(rows):
                continue
            best, column, low, high = 0.0, 0, 0, 0
            turn = (turn + 1) % len(draws)
            for i in range(draws.shape[1]):
                gain, below, above = _best_split(bins[draws[turn, i]], labels, rows, room)
                if gain > best:
                    best, column, low, high = gain, draws[turn, i], below, above
            if best == 0:
                continue
            for gap in range(low, high):
                gains[column, gap + 1] += best / (high - low)
            n_left = 0
            for i in range(len(rows)):
                row = rows[i]
                rows[i], rows[uintp(n_left)] = rows[uintp(n_left)], row
                n_left += bins[column, uintp(row)] <= low
            spans[2 * node + 1, 0], spans[2 * node + 1, 1] = start, start + n_left
            spans[2 * node + 2, 0], spans[2 * node + 2, 1] = start + n_left, stop


@inlined
def _best_split(
    bins: NDArray[np.uint8], labels: IntArray, rows: IntArray, room: Room
) -> tuple[float, int, int]:
    """Give one column's best gain, and the occupied bins on either side of that split."""
    _, class_sizes, counts, sums = room
    n_bins, first, last = counts.shape[1], counts.shape[1], 0
    for i in range(len(rows)):
        row = uintp(rows[i])
        counts[uintp(labels[row]), bins[row]] += 1
        first, last = min(first, bins[row]), max(last, bins[row])
    unsplit = 0.0
    for label in range(len(class_sizes)):
        size, left = class_sizes[label], 0
        unsplit += size * size / len(rows)
        for at in range(uintp(first), uintp(last + 1 if size else 0)):
            left += counts[label, at]
            counts[label, at] = 0
            sums[0, at] += left
            sums[1, at] += left * left
            sums[2, at] += (size - left) * (size - left)
    best, below, above = unsplit + 1e-9, n_bins - 1, n_bins - 1
    for at in range(first, last + 1):
        n_left = sums[0, uintp(at)]
        purity = sums[1, uintp(at)] / n_left + sums[2, uintp(at)] / (len(rows) - n_left)
        if purity >= best and at < last:
            below, above, best = below if purity == best else at, at + 1, purity
        sums[0, uintp(at)] = sums[1, uintp(at)] = sums[2, uintp(at)] = 0
    return (best - unsplit) * (below < last), below, above
