"""The columns that distances are learned on, and the piecewise linear maps that rescale them."""

from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.kernel.maps import interpolate, locate
from knnflow.method.ranking import anova_order, separation_of
from knnflow.method.scaling import SMALLEST_SPREAD, impute, medians

MOST_COLUMNS = 200
N_KNOTS = 33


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
    n_varying = np.count_nonzero(np.ptp(complete, axis=0) > SMALLEST_SPREAD)
    columns = anova_order(separation, min(max(n_varying, 1), MOST_COLUMNS))
    complete = complete[:, columns]
    places = np.linspace(0, len(values) - 1, N_KNOTS).round().astype(np.int64)
    knots = np.sort(complete.T)[:, places].copy()
    return Sample(columns, fill[columns], knots, positions_of(complete, knots), labels)


def positions_of(values: FloatArray, knots: FloatArray) -> FloatArray:
    """Place complete rows among the knots."""
    positions = np.empty(values.shape)
    locate(np.require(values, np.float64, "CW"), knots, positions)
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
    heights: FloatArray = np.sign(knots[:, :, None] - knots[:, None, :]).sum(axis=2)
    return heights
