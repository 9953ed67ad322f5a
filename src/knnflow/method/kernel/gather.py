"""Take some rows and columns of a table and fill their gaps, in one pass."""

import numpy as np
from numpy import uintp

from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.kernel.compiler import compiled

STRIP = 8  # columns that are read side by side, and fill one cache line of a row

# Once glibc has freed an array this large, it keeps smaller ones' memory for reuse. Every split
# would otherwise get its arrays anew from the system, which costs more than filling them.
np.empty(30 * 2**20, np.uint8)


def gather(
    by_column: FloatArray, rows: IntArray, columns: IntArray, fill: FloatArray
) -> FloatArray:
    """Give rows x columns of a C-ordered table that is columns x rows. `fill` covers all of it."""
    taken = np.empty((len(rows), len(columns)))
    _gather(by_column, rows.astype(np.int64), columns.astype(np.int64), fill, taken)
    return taken


@compiled
def _gather(
    by_column: FloatArray, rows: IntArray, columns: IntArray, fill: FloatArray, taken: FloatArray
) -> None:
    for first in range(0, len(columns), STRIP):
        some = columns[first : first + STRIP]
        for i in range(len(rows)):
            row, strip = uintp(rows[i]), taken[i, first : first + STRIP]
            for j in range(len(some)):
                value = by_column[uintp(some[j]), row]
                strip[j] = fill[uintp(some[j])] if np.isnan(value) else value


def extremes(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Give each column's least and greatest, in one pass where NumPy takes two slower ones."""
    low, high = values[0].copy(), values[0].copy()
    _widen(values, low, high)
    return low, high


@compiled
def _widen(values: FloatArray, low: FloatArray, high: FloatArray) -> None:
    for row in range(len(values)):
        for column in range(len(low)):
            value = values[row, column]
            low[column], high[column] = min(low[column], value), max(high[column], value)
