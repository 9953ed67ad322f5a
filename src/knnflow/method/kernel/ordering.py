"""An order of the rows in which near ones, and equal ones, lie side by side.

As in a k-d tree, the rows are sorted by the first feature and cut into runs, each run is sorted by
the second and cut again, and so on. The first feature is cut finest, since every count includes it.
"""

from math import ceil

import numpy as np

from knnflow.method.arrays import BoolArray, FloatArray, RoughArray
from knnflow.method.kernel.compiler import compiled, inlined
from knnflow.method.kernel.sorting import Pairs, RowArray, empty_pairs, sort_pairs

LONG_TIE = 32  # so many equal queries stay together, to share one answer


def near_order(
    values: FloatArray, centre: FloatArray, scale: FloatArray, block: int, *, as_queries: bool
) -> RowArray:
    """Order the rows into compact blocks. Queries are sorted within their blocks too."""
    order, is_cut = np.arange(len(values), dtype=np.uint32), np.zeros(len(values), bool)
    _sort_and_cut(values, centre, scale, block, as_queries, empty_pairs(len(values)), is_cut, order)
    return order


@compiled
def _sort_and_cut(
    values: FloatArray,
    centre: FloatArray,
    scale: FloatArray,
    block: int,
    as_queries: bool,
    pairs: Pairs,
    is_cut: BoolArray,
    order: RowArray,
) -> None:
    n_rows, n_features = values.shape
    for feature in range(n_features):
        start, is_finished = 0, True
        for stop in range(1, n_rows + 1):
            if stop < n_rows and not is_cut[stop]:
                continue
            size = stop - start
            if size > (1 if as_queries else block):
                for i in range(size):
                    value = values[order[start + i], feature]
                    pairs.keys[0, i] = (value - centre[feature]) * scale[feature]
                    pairs.items[0, i] = order[start + i]
                done = sort_pairs(pairs, size)
                for i in range(size):
                    order[start + i] = pairs.items[done, i]
                piece = block * _blocks_per_piece(ceil(size / block), feature, n_features)
                long_tie = 0 if size <= block else LONG_TIE if as_queries else piece
                _cut(pairs.keys[done, :size], start, block, piece, long_tie, is_cut)
                is_finished = False
            start = stop
        if is_finished:
            break


@inlined
def _blocks_per_piece(n_blocks: int, feature: int, n_features: int) -> int:
    """Cut the first feature into a square root, and share the rest among the others."""
    n_pieces = n_blocks ** (1 / (n_features - feature) if feature else 0.5)
    return int(np.ceil(n_blocks / max(n_pieces, 2)))


@inlined
def _cut(
    keys: RoughArray, start: int, block: int, piece: int, long_tie: int, is_cut: BoolArray
) -> None:
    """Cut a sorted run around its long ties, and elsewhere between blocks once a piece is full."""
    tie = last_cut = 0
    for stop in range(1, len(keys) + 1):
        if stop < len(keys) and keys[stop] == keys[tie]:
            continue
        if stop - tie > long_tie:
            is_cut[start + tie], last_cut = True, stop
            if stop < len(keys):
                is_cut[start + stop] = True
        else:
            for i in range(tie, stop):
                if i - last_cut > piece - block and (start + i) % block == 0:
                    is_cut[start + i], last_cut = True, i
        tie = stop
