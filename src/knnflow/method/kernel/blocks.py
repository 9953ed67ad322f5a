"""Rows arranged for the search: sorted, with a rough float32 copy in blocks."""

import ctypes
from math import prod
from typing import NamedTuple

import numpy as np
from numpy import uintp

from knnflow.method.arrays import FloatArray, IntArray, RoughArray
from knnflow.method.kernel.compiler import compiled
from knnflow.method.kernel.ordering import order_rows
from knnflow.method.kernel.sorting import Pairs, RowArray, empty_pairs

BLOCK = 64  # rows whose rough distances are computed at once
BUNDLE = 8  # rows of a block that can be ruled out together: every eighth
STRIP = 8  # rows that are read side by side; it divides BLOCK
BOXED = 32  # leading features in which a block has a bounding box
ROUGH_LIMIT = 1e30  # rough values are clipped, so that no difference is inf - inf


class Layout(NamedTuple):
    """Rows in an order in which near and equal ones lie side by side."""

    values: FloatArray  # as given: unscaled, and in the original order
    origin: RowArray  # each row's position in `values`
    shared: IntArray  # how many leading features each row shares with the one before
    blocks: RoughArray  # blocks x features x BLOCK, scaled, and padded with NaN
    boxes: RoughArray  # groups of BLOCK blocks x features x 2 x BLOCK: their least and greatest


def lay_out(
    values: FloatArray, centre: FloatArray, scale: FloatArray, *, as_queries: bool
) -> Layout:
    """Arrange a C-ordered matrix with no missing values."""
    n_rows, n_features = values.shape
    n_blocks = -(-n_rows // BLOCK)
    layout = Layout(
        values,
        origin=np.arange(n_rows, dtype=np.uint32),
        shared=np.zeros(n_rows, np.int64),
        blocks=aligned(n_blocks, n_features, BLOCK),
        boxes=aligned(-(-n_blocks // BLOCK), min(n_features, BOXED), 2, BLOCK),
    )
    _fill(layout, centre, scale, empty_pairs(n_rows), as_queries)
    return layout


def bundled(blocks: RoughArray) -> RoughArray:
    """Copy blocks into bundles x features x BUNDLE."""
    n_blocks, n_features, _ = blocks.shape
    bundles = aligned(n_blocks, BLOCK // BUNDLE, n_features, BUNDLE)
    bundles[:] = blocks.reshape(n_blocks, n_features, BUNDLE, -1).transpose(0, 3, 1, 2)
    return bundles.reshape(-1, n_features, BUNDLE)


def aligned(*shape: int) -> RoughArray:
    """Allocate float32 on a 64-byte boundary, so that no vector straddles two cache lines."""
    size = prod(shape)
    spare = np.empty(size + 16, np.float32)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(spare.data)) % 64 // 4
    return spare[start : start + size].reshape(shape)


@compiled
def _fill(
    layout: Layout, centre: FloatArray, scale: FloatArray, pairs: Pairs, as_queries: bool
) -> None:
    values, origin, shared, blocks, boxes = layout
    n_rows, n_features = values.shape
    order_rows(values, centre, scale, BLOCK, as_queries, pairs, shared, origin)
    for i in range(n_rows):
        row, before, n_shared = values[origin[i]], values[origin[i - 1]], 0
        while as_queries and i and n_shared < n_features and row[n_shared] == before[n_shared]:
            n_shared += 1
        shared[i] = n_shared

    blocks[-1] = np.nan
    for first in range(0, n_rows, STRIP):
        rows, block = origin[first : first + STRIP], blocks[first // BLOCK]
        for feature in range(n_features):
            middle, unit = centre[feature], scale[feature]
            for i in range(len(rows)):
                scaled = max((values[rows[i], feature] - middle) * unit, -ROUGH_LIMIT)
                block[feature, uintp(first % BLOCK + i)] = min(scaled, ROUGH_LIMIT)

    for b in range(0 if as_queries else len(blocks)):
        for feature in range(boxes.shape[1]):
            column, box = blocks[b, feature], boxes[b // BLOCK, feature, :, b % BLOCK]
            low = high = column[0]
            for lane in range(min(BLOCK, n_rows - b * BLOCK)):
                low, high = min(low, column[lane]), max(high, column[lane])
            box[0], box[1] = low, high
