"""Decision regions: what a model on two or three features predicts across their whole range."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from knnflow.data.stored.study import Study
from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.classifier import fit_classifier
from knnflow.report.figures.points import Points, choose_points, feature_values, points_note
from knnflow.report.views import View

_STEPS = {2: 140, 3: 20}  # boxes along each axis, by the number of features


@dataclass(frozen=True)
class Regions:
    """A view's prediction at the centre of each box of a lattice, and the rows to draw on it."""

    view: View
    low: FloatArray
    high: FloatArray
    predicted: IntArray  # one array axis per feature
    points: Points

    def to_units(self, corners: IntArray | FloatArray) -> FloatArray:
        """Convert positions on the lattice to the features' original units."""
        return self.low + (self.high - self.low) * corners / len(self.predicted)


@dataclass(frozen=True)
class Atlas:
    """The regions of some views with the same number of features, and what to say about them."""

    panels: Sequence[Regions]
    classes: Sequence[str]
    note: str


def predict_atlas(training: Study, views: Sequence[View], note: str, *, vote_ties: str) -> Atlas:
    """Work out the regions of each view."""
    panels = [_predict_regions(training, view, vote_ties) for view in views]
    note = f"{note} Points are training rows. {points_note([panel.points for panel in panels])}"
    return Atlas(panels, training.classes, note)


def _predict_regions(training: Study, view: View, vote_ties: str) -> Regions:
    """Fit a view on all training rows, and ask it about a lattice a little wider than they are."""
    values = feature_values(training, view.features)
    classifier = fit_classifier(
        values,
        training.labels,
        n_classes=len(training.classes),
        k=view.k,
        scaling=view.scaling,
        distance=view.distance,
        weights=view.weights,
        vote_ties=vote_ties,
    )
    points = choose_points(values, training.labels)
    covered = np.vstack([classifier.values, points.values])
    span = np.ptp(covered, axis=0)
    margin = np.where(span > 0, 0.03 * span, 0.5)
    low, high = covered.min(axis=0) - margin, covered.max(axis=0) + margin

    shape = (_STEPS[len(view.features)],) * len(view.features)
    centres = (np.indices(shape).reshape(len(shape), -1).T + 0.5) / shape
    predicted = classifier.vote(low + (high - low) * centres).predicted
    return Regions(view, low, high, predicted.reshape(shape), points)
