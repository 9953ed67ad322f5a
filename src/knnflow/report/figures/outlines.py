"""The outline of a region made of lattice boxes: edges in two dimensions, faces in three."""

import numpy as np

from knnflow.method.arrays import BoolArray, IntArray
from knnflow.report.figures.style import PALETTE

_MOST_SHADED = 4
# The corners of a unit side, in drawing order, along the axes that it spans.
_SIDES = {2: np.array([[0], [1]]), 3: np.array([[0, 0], [1, 0], [1, 1], [0, 1]])}


def outline(boxes: BoolArray | IntArray) -> IntArray:
    """Return the sides between unequal boxes, as sides x corners x coordinates.

    Beyond the lattice, all is False.
    """
    sides = []
    for axis in range(boxes.ndim):
        origins = np.argwhere(np.diff(boxes, axis=axis, prepend=False, append=False))
        sides.append(origins[:, None, :] + np.insert(_SIDES[boxes.ndim], axis, 0, axis=1))
    return np.concatenate(sides)


def clear_class(predicted: IntArray) -> int | None:
    """Give the largest region, which as a solid would hide the others, unless it is alone."""
    first, *others = largest_regions(predicted)
    return first if others else None


def shaded_classes(predicted: IntArray) -> list[int]:
    """Choose the regions to draw as solids. Too many would hide each other."""
    clear = clear_class(predicted)
    return sorted([code for code in largest_regions(predicted) if code != clear][:_MOST_SHADED])


def classes_in_view(predicted: IntArray, n_classes: int) -> list[int]:
    """Choose the classes whose rows are drawn among the solids: all, unless hues would repeat."""
    return list(range(n_classes)) if n_classes <= len(PALETTE) else shaded_classes(predicted)


def largest_regions(predicted: IntArray) -> list[int]:
    """List the classes that are predicted anywhere, by the size of their regions."""
    codes, sizes = np.unique(predicted, return_counts=True)
    return list(codes[np.argsort(-sizes, kind="stable")].tolist())
