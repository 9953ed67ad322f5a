"""The columns that distances are learned on, and the piecewise linear maps that rescale them."""

from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.kernel.maps import interpolate, locate
from knnflow.method.ranking import anova_order, separation_of
from knnflow.method.scaling import SMALLEST_SPREAD, impute, medians

MOST_COLUMNS = 200
N_KNOTS = 33
SMOOTHING = 5  # of a profile: the deviation of a Gaussian kernel, in knots


class Sample(NamedTuple):
    """The rows that distances are learned from, on the columns that separate them best."""

    columns: IntArray
    fill: FloatArray
    knots: FloatArray  # columns x knots: evenly spaced quantiles
    positions: FloatArray  # rows x columns, among the knots
    labels: IntArray


def prepare_sample(values: FloatArray, labels: IntArray) -> Sample:
    """Fill the gaps, keep the best columns by F, and place each value among the quantiles."""
    fill = medians(values)
    complete = impute(values, fill)
    separation = separation_of(complete, labels)
    n_varying = int(np.sum(np.ptp(complete, axis=0) > SMALLEST_SPREAD))
    columns = anova_order(separation, min(max(n_varying, 1), MOST_COLUMNS))
    complete = complete[:, columns]
    places = np.linspace(0, len(values) - 1, N_KNOTS).round().astype(np.int64)
    knots = np.sort(complete.T)[:, places].copy()
    return Sample(columns, fill[columns], knots, positions_of(complete, knots), labels)


def positions_of(values: FloatArray, knots: FloatArray) -> FloatArray:
    """Place complete rows among the knots."""
    positions = np.empty(values.shape)
    locate(np.require(values, np.float64, ["C", "W"]), knots, positions)
    return positions


def map_columns(positions: FloatArray, heights: FloatArray) -> FloatArray:
    """Apply the maps that take each knot to its height."""
    mapped = np.empty(positions.shape)
    interpolate(positions, heights, mapped)
    return mapped


def linear_heights(knots: FloatArray) -> FloatArray:
    """Give the maps that keep each column's shape."""
    extent = knots[:, -1:] - knots[:, :1]
    heights: FloatArray = (knots - knots[:, :1]) / np.where(extent, extent, 1)
    return heights


def rank_heights(knots: FloatArray) -> FloatArray:
    """Give the maps from a value to its rank. Equal knots share their mean rank."""
    heights: FloatArray = np.sign(knots[:, :, None] - knots[:, None, :]).sum(axis=2) / 2
    return heights


def profile_heights(sample: Sample) -> FloatArray:
    """Give the maps from a value to the mix of classes around it, along that mix's main axis.

    Unlike the others they may rise and fall, which joins the two ends of a U-shaped risk.
    """
    n_columns = len(sample.knots)
    _, labels, sizes = np.unique(sample.labels, return_inverse=True, return_counts=True)
    knots = np.arange(n_columns) * N_KNOTS + sample.positions.round().astype(np.int64)
    cells = (knots * len(sizes) + labels[:, None]).ravel()
    counts = np.bincount(cells, minlength=n_columns * N_KNOTS * len(sizes))
    counts = counts.reshape(n_columns, N_KNOTS, len(sizes))
    ranks = rank_heights(sample.knots)
    around = np.exp(-0.5 * ((ranks[:, :, None] - ranks[:, None, :]) / SMOOTHING) ** 2) @ counts
    overall = sizes / len(labels)
    excess = (around / around.sum(axis=2, keepdims=True) - overall) / np.sqrt(overall)
    axes = np.linalg.svd(excess * np.sqrt(counts.sum(axis=2, keepdims=True)), False).Vh[:, 0]
    heights: FloatArray = np.einsum("ckl,cl->ck", excess, axes)
    return heights
