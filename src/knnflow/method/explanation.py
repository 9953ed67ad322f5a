"""Why a model gave its answer: the rows that voted, and the features that put the case there."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import Columns, FloatArray, IntArray
from knnflow.method.classifier import Classifier
from knnflow.method.learned.classifier import LearnedClassifier
from knnflow.method.learned.distance import LearnedDistance
from knnflow.method.model import AnyClassifier, Model
from knnflow.method.neighbours import Neighbours
from knnflow.method.scaling import impute
from knnflow.method.voting import DISTANCES

MOST_FEATURES = 10
MOST_TIED_LISTED = 100  # beyond k; all tied rows vote, but thousands explain nothing more
COMPARED_ROWS = 5
BATCH_NUMBERS = 2**22  # about how many numbers one array of a batch of cases may hold


class _View(NamedTuple):
    """The cases and the reference rows under one of a classifier's distances."""

    weight: float
    k: int
    metric: str
    scale: FloatArray
    cases: FloatArray
    reference: FloatArray
    terms: Callable[[FloatArray, FloatArray], FloatArray]  # by feature, from the original units

    def nearest(self, cases: IntArray, rows: IntArray, k: int) -> tuple[IntArray, FloatArray]:
        """Give each case's k nearest among some reference rows, and their distances."""
        labels = np.zeros(len(rows), np.int64)
        search = Neighbours(
            self.reference[rows], labels, self.scale, n_classes=1, vote_ties="first"
        )
        votes = search.vote(
            self.cases[cases], k=k, distance=self.metric, weights="uniform", listed=k
        )
        return rows[votes.neighbours], votes.distances


def list_neighbours(model: Model, rows: IntArray, values: FloatArray) -> Columns:
    """Give one line per case and voter: the nearest first, or for a blend the largest share."""
    return _in_batches(_neighbours, model, rows, values, _most_listed(model.classifier))


def list_contributions(model: Model, rows: IntArray, values: FloatArray) -> Columns:
    """Give one line per case and feature, for the features that matter most to it.

    A case is compared with its nearest rows of the predicted class and of the runner-up. A
    feature's `support` is its share of the difference between the two mean distances, and is
    positive where it brings the case nearer to the predicted class. A blend's distances count
    by their weights.
    """
    return _in_batches(_contributions, model, rows, values, len(model.features))


def _in_batches(
    explain: Callable[[Model, IntArray, FloatArray], Columns],
    model: Model,
    rows: IntArray,
    values: FloatArray,
    width: int,
) -> Columns:
    size = max(BATCH_NUMBERS // (width + len(model.classes)), 1)
    batches = (slice(start, start + size) for start in range(0, len(rows) or 1, size))
    parts = [explain(model, rows[batch], values[batch]) for batch in batches]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _most_listed(classifier: AnyClassifier) -> int:
    if isinstance(classifier, LearnedClassifier):
        return sum(int(member.ks[-1]) + 1 for member in classifier.members)
    return classifier.k + MOST_TIED_LISTED


def _neighbours(model: Model, rows: IntArray, values: FloatArray) -> Columns:
    classifier, classes = model.classifier, np.array(model.classes, object)
    n_voters = classifier.vote(values).n_voters
    listed = min(int(n_voters.max(initial=1)), _most_listed(classifier))
    votes = classifier.vote(values, listed=listed)
    case, rank = np.nonzero(np.arange(listed) < n_voters[:, None])
    neighbour = votes.neighbours[case, rank]
    return {
        "row": rows[case],
        "predicted": classes[model.predict(values).predicted[case]],
        "rank": rank + 1,
        "neighbour_row": model.rows[neighbour],
        "neighbour_label": classes[classifier.labels[neighbour]],
        "distance": votes.distances[case, rank],
        "vote_share": votes.voter_shares[case, rank],
    }


def _contributions(model: Model, rows: IntArray, values: FloatArray) -> Columns:
    classifier = model.classifier
    predictions, complete = model.predict(values), impute(values, classifier.fill)
    predicted, views = predictions.predicted, list(_views(classifier, complete))
    by_class = _positions_by_label(classifier.labels)
    rival = _runner_up(views[0], by_class, predicted, predictions.shares)
    support, typical = np.zeros((2, *complete.shape))
    for view in views:
        gap = np.zeros(complete.shape)
        for sign, classes in ((-1, predicted), (1, rival)):
            for nearest, weights in zip(*_nearest_in_class(view, by_class, classes), strict=True):
                near = classifier.values[nearest]
                gap += sign * weights[:, None] * view.terms(near, complete)
                typical += (sign < 0) * view.weight * weights[:, None] * near
        support += view.weight * _as_shares(gap)
    support = _as_shares(support)
    leading = np.argsort(-np.abs(support), kind="stable")[:, :MOST_FEATURES]
    case, feature = np.repeat(np.arange(len(values)), leading.shape[1]), leading.ravel()
    return {
        "row": rows[case],
        "feature": np.array(model.features, object)[feature],
        "value": values[case, feature],
        "neighbour_mean": typical[case, feature],
        "rival": np.array(model.classes, object)[rival[case]],
        "support": support[case, feature],
    }


def _views(classifier: AnyClassifier, cases: FloatArray) -> Iterator[_View]:
    if isinstance(classifier, Classifier):
        k, metric, scale = classifier.k, classifier.distance, classifier.scale
        terms = partial(_plain_terms, classifier)
        yield _View(1, k, metric, scale, cases, classifier.values, terms)
        return
    positions = classifier.positions(cases)
    for (distance, ks, weights), voters in zip(classifier.members, classifier.voters, strict=True):
        _, space, scale, metric = distance
        coordinates = space.coordinates(positions), voters.coordinates
        terms = partial(_learned_terms, classifier, distance)
        yield _View(weights.sum(), ks[-1], metric, scale, *coordinates, terms)


def _plain_terms(classifier: Classifier, these: FloatArray, those: FloatArray) -> FloatArray:
    return np.abs((these - those) * classifier.scale) ** DISTANCES[classifier.distance].power


def _learned_terms(
    classifier: LearnedClassifier, distance: LearnedDistance, these: FloatArray, those: FloatArray
) -> FloatArray:
    return distance.terms(classifier.positions(these), classifier.positions(those))


def _nearest_in_class(
    view: _View, by_class: dict[int, IntArray], classes: IntArray
) -> tuple[IntArray, FloatArray]:
    """Give ranks x cases of the nearest rows in each case's class, and their weights in a mean."""
    shape = (min(view.k, COMPARED_ROWS), len(classes))
    nearest, weights = np.zeros(shape, np.int64), np.zeros(shape)
    for label, cases in _positions_by_label(classes).items():
        k = min(len(nearest), len(by_class[label]))
        nearest[:k, cases], weights[:k, cases] = view.nearest(cases, by_class[label], k)[0].T, 1 / k
    return nearest, weights


def _runner_up(
    view: _View, by_class: dict[int, IntArray], predicted: IntArray, shares: FloatArray
) -> IntArray:
    """Give the other class with the largest share; of equal ones, that with the nearest row."""
    others = np.where(np.arange(shares.shape[1]) == predicted[:, None], -1, shares)
    is_contender = others == others.max(axis=1, keepdims=True)
    rival, reach = predicted.copy(), np.full(len(predicted), np.inf)
    for label, rows in by_class.items():
        cases = np.flatnonzero(is_contender[:, label])
        distances = view.nearest(cases, rows, 1)[1][:, 0]
        is_nearer = distances < reach[cases]
        rival[cases[is_nearer]], reach[cases[is_nearer]] = label, distances[is_nearer]
    return rival


def _positions_by_label(labels: IntArray) -> dict[int, IntArray]:
    order = labels.argsort(kind="stable")
    present, starts = np.unique(labels[order], return_index=True)
    return dict(zip(present.tolist(), np.split(order, starts)[1:], strict=True))


def _as_shares(gaps: FloatArray) -> FloatArray:
    total: FloatArray = np.abs(gaps).sum(axis=1, keepdims=True)
    return gaps / np.maximum(total, np.finfo(float).tiny)
