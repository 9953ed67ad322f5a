"""The outline of a region made of lattice boxes: edges in two dimensions, faces in three."""

import numpy as np

from knnflow.method.arrays import BoolArray, IntArray

# The corners of a unit side, in drawing order, along the axes that it spans.
_SIDES = {2: np.array([[0], [1]]), 3: np.array([[0, 0], [1, 0], [1, 1], [0, 1]])}


def outline(inside: BoolArray) -> IntArray:
    """Return the sides between the marked boxes and all else, as sides x corners x coordinates."""
    sides = []
    for axis in range(inside.ndim):
        origins = np.argwhere(np.diff(inside, axis=axis, prepend=False, append=False))
        sides.append(origins[:, None, :] + np.insert(_SIDES[inside.ndim], axis, 0, axis=1))
    return np.concatenate(sides)


def clear_class(predicted: IntArray) -> int:
    """Return the class with the largest region, which is left clear so as not to hide the rest."""
    return int(np.bincount(predicted.ravel()).argmax())
