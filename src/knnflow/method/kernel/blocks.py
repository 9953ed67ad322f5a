"""Rows arranged for the search: sorted, with a rough float32 copy in blocks."""

import ctypes
from math import prod
from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray, RoughArray
from knnflow.method.kernel.compiler import compiled
from knnflow.method.kernel.sorting import Pairs, RowArray, empty_pairs, sort_pairs

BLOCK = 64  # rows whose rough distances are computed at once
BUNDLE = 8  # rows of a block that can be ruled out together: every eighth
ROUGH_LIMIT = 1e30  # rough values are clipped, so that no difference is inf - inf


class Layout(NamedTuple):
    """Rows in lexicographic order, so that near and equal rows lie side by side."""

    values: FloatArray  # as given: unscaled, and in the original order
    origin: RowArray  # each row's position in `values`
    shared: IntArray  # how many leading features each row shares with the one before
    blocks: RoughArray  # blocks x features x BLOCK, scaled, and padded with NaN


def lay_out(
    values: FloatArray, centre: FloatArray, scale: FloatArray, *, as_queries: bool
) -> Layout:
    """Arrange a C-ordered matrix with no missing values. Only queries sort beyond one feature."""
    n_rows, n_features = values.shape
    n_blocks = -(-n_rows // BLOCK)
    layout = Layout(
        values,
        origin=np.arange(n_rows, dtype=np.uint32),
        shared=np.zeros(n_rows, np.int64),
        blocks=aligned(n_blocks, n_features, BLOCK),
    )
    _fill(layout, centre, scale, empty_pairs(n_rows), n_features if as_queries else 1)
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
def _fill(layout: Layout, centre: FloatArray, scale: FloatArray, pairs: Pairs, depth: int) -> None:
    values, origin, shared, blocks = layout
    n_rows, n_features = values.shape
    for feature in range(depth):
        # Sort each run of rows that are equal so far by this feature.
        start, any_equal = 0, False
        for stop in range(1, n_rows + 1):
            if stop < n_rows and shared[stop] == feature:
                continue
            if stop - start > 1:
                for i in range(stop - start):
                    value = values[origin[start + i], feature]
                    pairs.keys[0, i] = (value - centre[feature]) * scale[feature]
                    pairs.items[0, i] = origin[start + i]
                done = sort_pairs(pairs, stop - start)
                for i in range(start, stop):
                    origin[i] = pairs.items[done, i - start]
                    if i > start and values[origin[i], feature] == values[origin[i - 1], feature]:
                        shared[i] += 1
                        any_equal = True
            start = stop
        if not any_equal:
            break

    for block in range(len(blocks)):
        rows = origin[block * BLOCK : (block + 1) * BLOCK]
        for feature in range(n_features):
            for lane in range(len(rows)):
                scaled = (values[rows[lane], feature] - centre[feature]) * scale[feature]
                blocks[block, feature, lane] = min(max(scaled, -ROUGH_LIMIT), ROUGH_LIMIT)
            for lane in range(len(rows), BLOCK):
                blocks[block, feature, lane] = np.nan
