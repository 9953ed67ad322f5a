"""Intervals and tests."""

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from knnflow.method.arrays import BoolArray, FloatArray, IntArray
from knnflow.method.splits import Stream, random_generator

LEVELS = (0.025, 0.975)
RESAMPLES = 2000
FEW_GROUPS = 10
BATCH_NUMBERS = 2**21


def wilson_interval(share: float, n: float) -> tuple[float, float]:
    """Give the Wilson 95% interval of a share of `n` independent trials."""
    z = NormalDist().inv_cdf(LEVELS[1])
    middle = share + z**2 / (2 * n)
    margin = z * (share * (1 - share) / n + z**2 / (4 * n**2)) ** 0.5
    low, high = ((middle + sign * margin) / (1 + z**2 / n) for sign in (-1, 1))
    return min(max(low, 0.0), share), max(min(high, 1.0), share)


def is_grouped(groups: IntArray) -> bool:
    """Tell whether any two rows belong together."""
    return len(np.unique(groups)) < len(groups)


def trials(groups: IntArray) -> int:
    """Count rows as trials, unless they come from too few groups to show how groups differ.

    Then each group counts once, which is the cautious view.
    """
    n_groups = len(np.unique(groups))
    return n_groups if n_groups < FEW_GROUPS else len(groups)


def bootstrap_weights(labels: IntArray, groups: IntArray, seed: int) -> Iterator[FloatArray]:
    """Yield batches of resamples x rows: how often each row was drawn.

    Whole groups are drawn if there are any; otherwise rows, within each class.
    """
    generator = random_generator(seed, Stream.BOOTSTRAP)
    if is_grouped(groups):
        units = np.unique(groups, return_inverse=True)[1]
        strata = np.zeros(units.max() + 1, np.int64)
    else:
        units, strata = labels.argsort(kind="stable").argsort(), np.sort(labels)
    first, stop = strata.searchsorted(strata), strata.searchsorted(strata, side="right")
    batch = max(BATCH_NUMBERS // len(labels), 1)
    for done in range(0, RESAMPLES, batch):
        size = min(batch, RESAMPLES - done)
        drawn = first + (generator.random((size, len(strata))) * (stop - first)).astype(np.int64)
        drawn += np.arange(size)[:, None] * len(strata)
        counts = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        yield counts.astype(np.float64).take(units, axis=1)


def paired_p_value(first_wrong: BoolArray, second_wrong: BoolArray, groups: IntArray) -> float:
    """Test whether two models err equally often, by flipping each group's difference in sign.

    The test is exact and two-sided. With one row per group it is McNemar's.
    """
    differences = np.bincount(groups, first_wrong.astype(np.int64) - second_wrong).astype(np.int64)
    null = np.ones(1)  # the distribution of the sum of the positive differences
    for size, n in zip(
        *np.unique(abs(differences[differences != 0]), return_counts=True), strict=True
    ):
        heads = np.arange(1, n + 1)
        log_binomial = np.append(0, np.log((n - heads + 1) / heads).cumsum())
        spaced = np.zeros(n * size + 1)
        spaced[::size] = np.exp(log_binomial - n * np.log(2))
        null = np.convolve(null, spaced)
    smaller = min(differences[differences > 0].sum(), -differences[differences < 0].sum())
    return min(2 * float(null[: smaller + 1].sum()), 1.0)


def permutation_p_value(observed: float, null: FloatArray) -> float:
    """Give the share of errors, the observed one included, that are at or below it."""
    return (1 + int(np.sum(null <= observed + 1e-12))) / (len(null) + 1)
