"""Float64 distances, for the candidates whose order float32 cannot settle."""

import numpy as np
from numpy import uintp

from knnflow.method.arrays import FloatArray, IntArray, RoughArray
from knnflow.method.kernel.blocks import Layout
from knnflow.method.kernel.compiler import inlined, summing
from knnflow.method.kernel.sorting import RowArray

NOISE = 1e-14  # far below a tie: distances this close need no reordering


@inlined
def settle(
    rough: RoughArray,
    rows: RowArray,
    margin: float,
    k: int,
    reference: Layout,
    query: FloatArray,
    scale: FloatArray,
    features: IntArray | None,
    squared: bool,
    distances: FloatArray,
) -> int:
    """Put sorted candidates in their true order, and give how many of them may vote.

    A run of candidates within `margin` of each other gets exact distances. One that stands
    apart keeps its rough distance, which gives the same place and the same votes.
    Distances are over `features`, or else over as many leading features as `scale` has.
    """
    start = 0
    for last in range(len(rough)):
        distances[last] = rough[last]
        is_apart = last + 1 == len(rough) or rough[last + 1] - rough[last] > margin
        if not is_apart:
            continue
        if last > start or margin == np.inf:
            for i in range(start, last + 1):
                row = reference.values[reference.origin[rows[uintp(i)]]]
                distances[uintp(i)] = _distance(row, query, scale, features, squared)
            _shell_sort(distances[start : last + 1], rows[start : last + 1])
        start = last + 1
        if start >= k:
            break
    return start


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
def _shell_sort(distances: FloatArray, rows: RowArray) -> None:
    """Sort what is usually all ties or nearly in order, and stay fast when it is neither."""
    step = len(distances)
    while step > 1:
        step = step // 8 * 2 + 1
        for i in range(step, len(distances)):
            distance, row, place = distances[uintp(i)], rows[uintp(i)], i
            while place >= step and distances[uintp(place - step)] > distance * (1 + NOISE):
                distances[uintp(place)] = distances[uintp(place - step)]
                rows[uintp(place)] = rows[uintp(place - step)]
                place -= step
            distances[uintp(place)], rows[uintp(place)] = distance, row
