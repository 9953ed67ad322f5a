"""Column maps and projections, computed so that a row's result depends on no other row."""

from numpy import uintp

from knnflow.method.arrays import FloatArray
from knnflow.method.kernel.compiler import compiled, inlined

FARTHEST = 1e12  # in ranges of a column; keeps squared distances finite
TILE = 8  # rows that share a part of the projection while it is cached


@compiled
def locate(values: FloatArray, knots: FloatArray, positions: FloatArray) -> None:
    """Place each value among its column's knots: 2.5 is half way from knot 2 to knot 3.

    Beyond the first or the last knot, the unit is the column's range.
    """
    last = knots.shape[1] - 1
    for column in range(len(knots)):
        at = knots[column]
        for row in range(len(values)):
            value = values[row, column]
            if at[0] == at[last]:
                position = 0.0
            elif value < at[0]:
                position = max((value - at[0]) / (at[last] - at[0]), -FARTHEST)
            elif value >= at[last]:
                position = last + min((value - at[last]) / (at[last] - at[0]), FARTHEST)
            else:
                below = -1
                for knot in range(last):
                    below += at[knot] <= value
                low, high = at[uintp(below)], at[uintp(below + 1)]
                position = below + (value - low) / (high - low)
            positions[row, column] = position


@inlined
def _height_at(heights: FloatArray, column: int, position: float) -> float:
    """Interpolate between a column's heights, and go on beyond them at their mean slope."""
    last = heights.shape[1] - 1
    inside = min(max(position, 0.0), last)
    below = min(int(inside), last - 1)
    low, high = heights[column, uintp(below)], heights[column, uintp(below + 1)]
    beyond = (position - inside) * (heights[column, uintp(last)] - heights[column, 0])
    height: float = low + (inside - below) * (high - low) + beyond
    return height


@compiled
def interpolate(positions: FloatArray, heights: FloatArray, mapped: FloatArray) -> None:
    """Turn positions among the knots into heights."""
    for row in range(len(positions)):
        for column in range(len(heights)):
            mapped[row, column] = _height_at(heights, column, positions[row, column])


@compiled
def project(mapped: FloatArray, projection: FloatArray, projected: FloatArray) -> None:
    """Add a matrix product to `projected`. BLAS would round a row by its place in the batch."""
    n_columns, n_axes = projection.shape
    in_fours = n_columns - n_columns % 4
    for first in range(0, len(mapped), TILE):
        for at in range(0, in_fours, 4):
            a, b, c, d = projection[at], projection[at + 1], projection[at + 2], projection[at + 3]
            for row in range(first, min(first + TILE, len(mapped))):
                x, sums = mapped[row], projected[row]
                xa, xb, xc, xd = x[at], x[at + 1], x[at + 2], x[at + 3]
                for axis in range(n_axes):
                    sums[axis] += (xa * a[axis] + xb * b[axis]) + (xc * c[axis] + xd * d[axis])
    for row in range(len(mapped)):
        for at in range(in_fours, n_columns):
            a, xa, sums = projection[at], mapped[row, at], projected[row]
            for axis in range(n_axes):
                sums[axis] += xa * a[axis]
