"""Rows arranged for the search: sorted, in full precision and as a rough float32 copy."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.kernel.compiler import compiled
from knnflow.method.kernel.sorting import Pairs, empty_pairs, sort_pairs

BLOCK = 64  # rows whose rough distances are computed at once
STRIDE = 4  # features whose exact differences are computed at once
ROUGH_LIMIT = 1e30  # rough values are clipped, so that no difference is inf - inf

RoughArray = NDArray[np.float32]


class Layout(NamedTuple):
    """Rows in lexicographic order, so that near and equal rows lie side by side."""

    origin: IntArray  # each row's position before sorting
    shared: IntArray  # how many leading features each row shares with the one before
    exact: FloatArray  # rows x features, unscaled, padded with zeros to a multiple of STRIDE
    rough: RoughArray  # blocks x features x BLOCK, scaled, padded with NaN


def lay_out(values: FloatArray, centre: FloatArray, scale: FloatArray) -> Layout:
    """Arrange a C-ordered matrix with no missing values."""
    n_rows, n_features = values.shape
    layout = Layout(
        origin=np.arange(n_rows),
        shared=np.zeros(n_rows, np.int64),
        exact=np.zeros((n_rows, padded(n_features))),
        rough=aligned((-(-n_rows // BLOCK), n_features, BLOCK)),
    )
    _fill(layout, values, centre, scale, empty_pairs(n_rows))
    return layout


def padded(n_features: int) -> int:
    """Round a number of features up to whole strides."""
    return -(-n_features // STRIDE) * STRIDE


def aligned(shape: tuple[int, int, int]) -> RoughArray:
    """Allocate float32 on a 64-byte boundary, so that no vector straddles two cache lines."""
    size = shape[0] * shape[1] * shape[2]
    spare = np.empty(size + 16, np.float32)
    start = -spare.__array_interface__["data"][0] % 64 // 4
    return spare[start : start + size].reshape(shape)


@compiled
def _fill(
    layout: Layout, values: FloatArray, centre: FloatArray, scale: FloatArray, pairs: Pairs
) -> None:
    origin, shared, exact, rough = layout
    n_rows, n_features = values.shape
    for feature in range(n_features):
        # Sort each run of rows that are equal so far by this feature.
        start, any_equal = 0, False
        for stop in range(1, n_rows + 1):
            if stop < n_rows and shared[stop] == feature:
                continue
            if stop - start > 1:
                for i in range(stop - start):
                    pairs.keys[0, i] = values[origin[start + i], feature]
                    pairs.items[0, i] = origin[start + i]
                done = sort_pairs(pairs, stop - start)
                for i in range(stop - start):
                    origin[start + i] = pairs.items[done, i]
                    if i and pairs.keys[done, i] == pairs.keys[done, i - 1]:
                        shared[start + i] += 1
                        any_equal = True
            start = stop
        if not any_equal:
            break
    for row in range(n_rows):
        for feature in range(n_features):
            exact[row, feature] = values[origin[row], feature]
    for block in range(len(rough)):
        size = min(BLOCK, n_rows - block * BLOCK)
        for feature in range(n_features):
            for lane in range(size):
                scaled = (exact[block * BLOCK + lane, feature] - centre[feature]) * scale[feature]
                rough[block, feature, lane] = min(max(scaled, -ROUGH_LIMIT), ROUGH_LIMIT)
            for lane in range(size, BLOCK):
                rough[block, feature, lane] = np.nan
