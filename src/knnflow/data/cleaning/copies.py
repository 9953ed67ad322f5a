"""Identical rows, and whether chance explains them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from knnflow.method.arrays import BoolArray, FloatArray, IntArray

_MOST_VARIABLES = 64
"""Rows that agree in more variables than this never do so by chance."""
_MOST_LEEWAY = 2.5
_DEVIATIONS = 3
_FEWEST_BLANKS = 10


def link_copies(values: FloatArray) -> IntArray | None:
    """Give copies of a row one key and other rows -1, or `None` if chance explains them all."""
    keys = identical_rows(values)
    if keys.max(initial=-1) < 0 or _are_coincidences(values):
        return None
    is_blank = _is_blank(values, keys)
    if is_blank.sum() < max(_FEWEST_BLANKS, len(values) / 20):
        return keys
    keys[is_blank] = -1
    return None if keys.max() < 0 or _are_coincidences(values[~is_blank]) else keys


def _is_blank(values: FloatArray, keys: IntArray) -> BoolArray:
    """Mark identical rows in which nothing was found: all values are missing, or at their floor."""
    is_blank = keys >= 0
    for column in values.T:
        is_blank &= ~(column > np.fmin.reduce(column))
        if not is_blank.any():
            break
    return is_blank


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


def _are_coincidences(values: FloatArray) -> bool:
    """Tell whether chance explains the pairs of identical rows that are there.

    Where rows coincide, others just miss. If two rows agree in a variable with probability q, then
    for each pair that differs in that variable alone, q / (1 - q) pairs should be identical.
    """
    variables = []
    for codes in _variables(values):
        variables.append(codes)
        if len(variables) > _MOST_VARIABLES:
            return False
    if len(variables) < 2:
        return True
    # A row's hash is a sum over its variables, so that one is left out by a subtraction.
    rng = np.random.default_rng(0)
    hashes = [rng.integers(2**64, size=c.max() + 1, dtype=np.uint64)[c] for c in variables]
    whole = sum(hashes[1:], hashes[0])
    identical, all_pairs = _equal_pairs(whole), len(values) * (len(values) - 1) / 2
    chances = [_equal_pairs(own) / all_pairs for own in hashes]
    if_independent = all_pairs * np.prod(chances)
    for own, chance in zip(hashes, chances, strict=True):
        expected = (_equal_pairs(whole - own) - identical) * chance / (1 - chance)
        # The more the variables go together, the more the last of them agrees beyond q too.
        dependence = expected / max(if_independent, np.finfo(float).eps)
        expected *= np.clip(dependence ** (3 / len(variables)), 1, _MOST_LEEWAY)
        if max(identical, 1) <= expected + _DEVIATIONS * np.sqrt(expected):
            return True
    return False


def _variables(values: FloatArray) -> Iterator[IntArray]:
    """Yield the codes of each variable that varies. A run of indicators is one variable."""
    run = np.zeros(len(values), dtype=np.int64)
    for column in values.T:
        is_on, is_gap = column == 1, np.isnan(column)
        if (is_on | is_gap | (column == 0)).all():
            if run[is_on].any() or not np.array_equal(is_gap, run < 0):
                yield from _if_varied(run)
                run = -is_gap.astype(np.int64)
            run[is_on] = max(run.max(), 0) + 1
        else:
            yield from _if_varied(column)
    yield from _if_varied(run)


def _if_varied(column: FloatArray | IntArray) -> Iterator[IntArray]:
    codes, levels = pd.factorize(column, use_na_sentinel=False)
    if len(levels) > 1:
        yield codes


def _equal_pairs(hashes: NDArray[np.uint64]) -> float:
    counts = np.unique(hashes, return_counts=True)[1]
    return float(counts @ (counts - 1) / 2)
