"""Decision regions: what a model on two or three variables predicts across their whole range."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.classifier import Classifier, fit_classifier
from knnflow.method.protocol import Protocol
from knnflow.method.voting import balanced_weights
from knnflow.report.figures.points import (
    ClassKey,
    Points,
    choose_points,
    feature_values,
    points_note,
    sample_rows,
)
from knnflow.report.views import View

STEPS = {2: 140, 3: 20}  # boxes along each side, by the number of dimensions
MOST_VOTERS = 10_000


@dataclass(frozen=True)
class Regions:
    """A view's prediction at the centre of each box of a lattice, and the rows to draw on it."""

    view: View
    low: FloatArray
    high: FloatArray
    predicted: IntArray  # places in a ClassKey, with one array axis per dimension
    points: Points

    def to_units(self, corners: IntArray | FloatArray) -> FloatArray:
        """Convert positions on the lattice to the variables' original units."""
        return self.low + (self.high - self.low) * corners / len(self.predicted)


@dataclass(frozen=True)
class RegionPanels:
    """The regions of some views with as many dimensions, and what to say about them."""

    panels: Sequence[Regions]
    classes: ClassKey
    note: str


def predict_regions(protocol: Protocol, views: Sequence[View], note: str) -> RegionPanels:
    """Work out the regions of each view, on the protocol's training rows."""
    training, key = protocol.training, ClassKey.of(protocol.training)
    voters = np.sort(sample_rows(training.labels, MOST_VOTERS, 1))
    panels = [_regions_of(view, protocol, voters, key) for view in views]
    if protocol.class_weights is not None:
        note += "The classes’ votes are weighted alike. "
    if protocol.settings["select.min_sensitivity"] is not None:
        note += "The sensitivity threshold is not applied. "
    if len(voters) < len(training.rows):
        note += f"A random {len(voters):,} of the training rows vote. "
    note += f"Points are training rows. {points_note([panel.points for panel in panels])}"
    return RegionPanels(panels, key, note)


def _regions_of(view: View, protocol: Protocol, voters: IntArray, key: ClassKey) -> Regions:
    """Fit a view, and ask it about a lattice a little wider than the rows."""
    training, dimensions = protocol.training, view.dimensions
    labels, n_classes = training.labels[voters], len(training.classes)
    classifier = fit_classifier(
        feature_values(training.take(voters), view.features),
        labels,
        n_classes=n_classes,
        vote_ties=protocol.settings["search.vote_ties"],
        class_weights=None
        if protocol.class_weights is None
        else balanced_weights(labels, n_classes),
        **view.voting,
    )
    positions = np.column_stack(
        [d.positions(feature_values(training, d.features)) for d in dimensions]
    )
    points = choose_points(positions, key.places[training.labels])
    covered = np.vstack([positions[voters], points.values])
    low, high = np.nan_to_num([np.fmin.reduce(covered), np.fmax.reduce(covered)])
    margin = np.where(high > low, 0.03 * (high - low), 0.5)
    n_levels = np.array([len(dimension.levels) for dimension in dimensions])
    low, high = (
        np.where(n_levels, -0.5, low - margin),
        np.where(n_levels, n_levels - 0.5, high + margin),
    )

    shape = (STEPS[len(dimensions)],) * len(dimensions)
    centres = low + (high - low) * (np.indices(shape).reshape(len(shape), -1).T + 0.5) / shape
    queries = np.hstack([d.values(along) for d, along in zip(dimensions, centres.T, strict=True)])
    predicted = key.places[_classes_of(classifier, queries)]
    return Regions(view, low, high, predicted.reshape(shape), points)


def _classes_of(classifier: Classifier, queries: FloatArray) -> IntArray:
    """Classify without the shares, which would take a number for every box and class."""
    batches = classifier.neighbours.predict_grid(
        queries,
        counts=[queries.shape[1]],
        ks=[classifier.k],
        distance=classifier.distance,
        weights=[classifier.weights],
    )
    return np.concatenate([predicted.ravel() for _, predicted in batches]).astype(np.int64)
