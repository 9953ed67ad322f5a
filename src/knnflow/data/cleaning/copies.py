"""Identical rows, and whether chance explains them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from knnflow.method.arrays import FloatArray, IntArray


def identical_rows(values: FloatArray) -> IntArray:
    """Give identical rows one key, and -1 to a row that is like no other.

    Each column splits the rows that still agree, so a few columns usually settle nearly all.
    """
    rows = np.arange(len(values))
    keys = np.zeros(len(values), dtype=np.int64)
    for column in values.T:
        codes, levels = pd.factorize(column[rows], use_na_sentinel=False)
        keys = pd.factorize(keys * len(levels) + codes)[0]
        is_shared = np.bincount(keys)[keys] > 1
        rows, keys = rows[is_shared], keys[is_shared]
        if not len(rows):
            break
    result = np.full(len(values), -1)
    result[rows] = keys
    return result


def chance_explains_copies(columns: Iterable[FloatArray | IntArray], rows: int) -> bool:
    """Tell whether independent columns would be expected to give an identical pair of rows."""
    expected_pairs = rows * (rows - 1) / 2
    for values in columns:
        expected_pairs *= np.sum((np.unique(values, return_counts=True)[1] / rows) ** 2)
        if expected_pairs < 1:
            return False
    return True
