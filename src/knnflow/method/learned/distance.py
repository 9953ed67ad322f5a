"""A learned distance: a map for each column, a projection, and a weight for each axis."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.kernel.falling_votes import cast_votes
from knnflow.method.kernel.maps import project
from knnflow.method.learned.columns import map_columns
from knnflow.method.neighbours import Neighbours
from knnflow.method.voting import DISTANCES


@dataclass(frozen=True, eq=False)
class Space:
    """Coordinates that several distances may share."""

    heights: FloatArray  # columns x knots
    projection: FloatArray | None = None  # columns x axes; without one, each column is an axis

    def coordinates(self, positions: FloatArray) -> FloatArray:
        """Give rows x axes, from the rows' positions among the knots."""
        mapped = map_columns(positions, self.heights)
        return mapped if self.projection is None else _product(mapped, self.projection)


class LearnedDistance(NamedTuple):
    """A Manhattan or Euclidean distance in a space, with each axis multiplied by its `scale`."""

    name: str
    space: Space
    scale: FloatArray
    metric: str

    def between(self, these: FloatArray, those: FloatArray) -> FloatArray:
        """Measure between coordinates, which lie along the last axis."""
        gaps = (these - those) * self.scale
        distances: FloatArray = np.linalg.norm(gaps, DISTANCES[self.metric].power, axis=-1)
        return distances

    def terms(self, these: FloatArray, those: FloatArray) -> FloatArray:
        """Split the distance between positions among the columns; its square, if Euclidean."""
        heights, projection = self.space.heights, self.space.projection
        gaps = map_columns(these, heights) - map_columns(those, heights)
        if projection is None:
            return np.abs(gaps * self.scale) ** DISTANCES[self.metric].power
        stretch = projection * self.scale
        return gaps * _product(gaps, _product(stretch, stretch.T.copy()))


class Ballots(NamedTuple):
    """The votes under one distance."""

    shares: FloatArray  # ks x queries x classes
    neighbours: IntArray  # queries x listed
    voter_shares: FloatArray  # of those neighbours, summed over the ks by their weights


class Voters:
    """Reference rows under one distance, whose votes fall to nothing at the (k+1)-th nearest."""

    def __init__(
        self, distance: LearnedDistance, coordinates: FloatArray, labels: IntArray, n_classes: int
    ) -> None:
        self.coordinates, self._metric = coordinates, distance.metric
        self._labels = np.require(labels, np.int64, ["C", "W"])
        self._neighbours = Neighbours(
            coordinates, labels, distance.scale, n_classes=n_classes, vote_ties="nearest"
        )

    def vote(self, queries: FloatArray, ks: IntArray, weights: FloatArray) -> Ballots:
        """Vote on coordinates with each of the rising `ks`, from one search."""
        listed = min(int(ks[-1]) + 1, len(self._labels))
        near = self._neighbours.vote(
            queries, k=listed, distance=self._metric, weights="uniform", listed=listed
        )
        shares = np.zeros((len(ks), *near.shares.shape))
        voter_shares = np.zeros(near.distances.shape)
        found = near.neighbours, near.distances, near.n_voters, near.shares
        cast_votes(*found, self._labels, ks, weights, shares, voter_shares)
        return Ballots(shares, near.neighbours, voter_shares)


def _product(rows: FloatArray, matrix: FloatArray) -> FloatArray:
    product = np.zeros((len(rows), matrix.shape[1]))
    project(rows, matrix, product)
    return product
