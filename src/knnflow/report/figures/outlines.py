"""The outline of a region made of lattice boxes: edges in two dimensions, faces in three."""

import numpy as np

from knnflow.method.arrays import BoolArray, IntArray

_MOST_SHADED = 4
# The corners of a unit side, in drawing order, along the axes that it spans.
_SIDES = {2: np.array([[0], [1]]), 3: np.array([[0, 0], [1, 0], [1, 1], [0, 1]])}


def outline(inside: BoolArray) -> IntArray:
    """Return the sides between the marked boxes and all else, as sides x corners x coordinates."""
    sides = []
    for axis in range(inside.ndim):
        origins = np.argwhere(np.diff(inside, axis=axis, prepend=False, append=False))
        sides.append(origins[:, None, :] + np.insert(_SIDES[inside.ndim], axis, 0, axis=1))
    return np.concatenate(sides)


def shaded_classes(predicted: IntArray) -> list[int]:
    """Choose the regions to draw as solids. The largest, or too many, would hide the others."""
    codes, sizes = np.unique(predicted, return_counts=True)
    largest_first = codes[np.argsort(-sizes, kind="stable")].tolist()
    return sorted(largest_first[1 : 1 + _MOST_SHADED] or largest_first)
