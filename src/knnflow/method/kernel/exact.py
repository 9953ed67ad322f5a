"""Float64 distances, for the candidates whose order float32 cannot settle."""

import numpy as np
from numpy import uintp

from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.kernel.blocks import Layout
from knnflow.method.kernel.compiler import inlined, summing
from knnflow.method.kernel.sorting import Pairs, RowArray

NOISE = 1e-14  # far below a tie: distances this close need no reordering


@inlined
def settle(
    pairs: Pairs,
    done: int,
    n_candidates: int,
    margin: float,
    k: int,
    reference: Layout,
    query: FloatArray,
    scale: FloatArray,
    features: IntArray | None,
    squared: bool,
    distances: FloatArray,
) -> int:
    """Put the sorted candidates in row `done` in their true order, and give how many may vote.

    A candidate within `margin` of the next gets an exact distance. One that stands apart keeps
    its rough distance, which gives the same place and the same votes.
    Distances are over `features`, or else over as many leading features as `scale` has.
    """
    rough, rows, close = pairs.keys[done], pairs.items[done], pairs.items[1 - done]
    size = min(k, n_candidates)
    while size < n_candidates and not rough[uintp(size)] - rough[uintp(size - 1)] > margin:
        size += 1
    # Listed first and measured afterwards, because a branch on each would be a coin toss.
    n_close, was_close = 0, margin == np.inf
    for i in range(size):
        is_close = (i + 1 < size) & (not rough[i + 1] - rough[i] > margin)
        distances[i], close[uintp(n_close)] = rough[i], i
        n_close, was_close = n_close + (was_close | is_close), is_close
    for i in close[:n_close]:
        distances[i] = _distance(
            reference.values[reference.origin[rows[i]]], query, scale, features, squared
        )
    if n_close:
        _shell_sort(distances[:size], rows, margin == np.inf)
    return size


@summing
def _distance(
    row: FloatArray, query: FloatArray, scale: FloatArray, features: IntArray | None, squared: bool
) -> float:
    """Subtract before scaling, so that equal gaps in the table are equal distances."""
    distance = 0.0
    for i in range(len(scale) if features is None else len(features)):
        feature = uintp(i if features is None else features[i])
        gap = (row[feature] - query[feature]) * scale[feature]
        distance += gap * gap if squared else abs(gap)
    return distance


@inlined
def _shell_sort(distances: FloatArray, rows: RowArray, is_strict: bool) -> None:
    """Sort what is usually all ties or nearly in order, and stay fast when it is neither.

    A strict sort orders ties too, by row, so that a list of neighbours is always the same.
    """
    is_sorted = True
    for i in range(len(distances) - 1):
        is_sorted &= not _follows(distances[i], rows[i], distances[i + 1], rows[i + 1], is_strict)
    step = 1 if is_sorted else len(distances)
    while step > 1:
        step = step // 8 * 2 + 1
        for i in range(step, len(distances)):
            distance, row, place = distances[uintp(i)], rows[uintp(i)], i
            while place >= step:
                other, other_row = distances[uintp(place - step)], rows[uintp(place - step)]
                if not _follows(other, other_row, distance, row, is_strict):
                    break
                distances[uintp(place)], rows[uintp(place)], place = other, other_row, place - step
            distances[uintp(place)], rows[uintp(place)] = distance, row


@inlined
def _follows(distance: float, row: int, other: float, other_row: int, is_strict: bool) -> bool:
    if is_strict:
        return (distance > other) | ((distance == other) & (row > other_row))
    return distance > other * (1 + NOISE)
