"""Rows arranged for the search: reordered, with a rough float32 copy."""

import ctypes
from math import prod
from typing import NamedTuple

import numpy as np
from numpy import uintp

from knnflow.method.arrays import FloatArray, IntArray, RoughArray
from knnflow.method.kernel.compiler import compiled, inlined
from knnflow.method.kernel.ordering import near_order
from knnflow.method.kernel.sorting import RowArray

BLOCK = 64  # rows whose rough distances are computed at once
BUNDLE = 8  # rows of a block that can be ruled out together: every eighth
STRIP = 8  # rows that are read side by side; it divides BLOCK
BOXED = 32  # leading features in which a block has a bounding box
ROUGH_LIMIT = 1e30  # rough values are clipped, so that no difference is inf - inf


class Layout(NamedTuple):
    """Reference rows, in an order in which near ones lie side by side."""

    values: FloatArray  # as given: unscaled, and in the original order
    origin: RowArray  # each row's position in `values`
    blocks: RoughArray  # blocks x features x BLOCK, scaled, and padded with NaN
    boxes: RoughArray  # groups of BLOCK blocks x features x 2 x BLOCK: their least and greatest


class Queries(NamedTuple):
    """Rows to classify, in an order in which near and equal ones lie side by side."""

    values: FloatArray
    origin: RowArray
    shared: IntArray  # how many leading features each row shares with the one before
    rough: RoughArray  # rows x features, scaled


def lay_out(values: FloatArray, centre: FloatArray, scale: FloatArray) -> Layout:
    """Arrange a C-ordered matrix with no missing values."""
    n_blocks, n_features = -(-len(values) // BLOCK), values.shape[1]
    layout = Layout(
        values,
        near_order(values, centre, scale, BLOCK, as_queries=False),
        blocks=aligned(n_blocks, n_features, BLOCK),
        boxes=aligned(-(-n_blocks // BLOCK), min(n_features, BOXED), 2, BLOCK),
    )
    _fill_blocks(layout, centre, scale)
    return layout


def line_up(values: FloatArray, centre: FloatArray, scale: FloatArray) -> Queries:
    """Arrange such a matrix as queries."""
    origin = near_order(values, centre, scale, BLOCK, as_queries=True)
    queries = Queries(values, origin, np.zeros(len(values), np.int64), np.empty(values.shape, "f4"))
    _fill_queries(queries, centre, scale)
    return queries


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
def _fill_blocks(layout: Layout, centre: FloatArray, scale: FloatArray) -> None:
    values, origin, blocks, boxes = layout
    blocks[-1] = np.nan
    for first in range(0, len(values), STRIP):
        rows, block = origin[first : first + STRIP], blocks[first // BLOCK]
        for feature in range(len(scale)):
            middle, unit = centre[feature], scale[feature]
            for i in range(len(rows)):
                rough = _rough(values[rows[i], feature], middle, unit)
                block[feature, uintp(first % BLOCK + i)] = rough

    for b in range(len(blocks)):
        for feature in range(boxes.shape[1]):
            column, box = blocks[b, feature], boxes[b // BLOCK, feature, :, b % BLOCK]
            low = high = column[0]
            for lane in range(min(BLOCK, len(values) - b * BLOCK)):
                low, high = min(low, column[lane]), max(high, column[lane])
            box[0], box[1] = low, high


@compiled
def _fill_queries(queries: Queries, centre: FloatArray, scale: FloatArray) -> None:
    values, origin, shared, rough = queries
    for i in range(len(values)):
        row, before, n_shared = values[origin[i]], values[origin[i - 1]], 0
        while i and n_shared < len(row) and row[uintp(n_shared)] == before[uintp(n_shared)]:
            n_shared += 1
        shared[i] = n_shared
        for feature in range(len(row)):
            rough[i, feature] = _rough(row[feature], centre[feature], scale[feature])


@inlined
def _rough(value: float, centre: float, scale: float) -> float:
    return min(max((value - centre) * scale, -ROUGH_LIMIT), ROUGH_LIMIT)
