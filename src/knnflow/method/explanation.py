"""Why a model gave its answer: the rows that voted, and the features that put the case there."""

from dataclasses import replace

import numpy as np

from knnflow.method.arrays import Columns, FloatArray, IntArray
from knnflow.method.model import Model
from knnflow.method.scaling import impute

MOST_FEATURES = 10
MOST_TIED_LISTED = 100  # beyond k; all tied rows vote, but thousands explain nothing more
COMPARED_ROWS = 5


def list_neighbours(model: Model, rows: IntArray, values: FloatArray) -> Columns:
    """Give one line per case and voter, nearest first."""
    classifier, classes = model.classifier, np.array(model.classes, object)
    n_voters = classifier.vote(values).n_voters
    listed = min(int(n_voters.max(initial=1)), classifier.k + MOST_TIED_LISTED)
    votes = classifier.vote(values, listed=listed)
    case, rank = np.nonzero(np.arange(listed) < n_voters[:, None])
    neighbour, distance = votes.neighbours[case, rank], votes.distances[case, rank]
    label = classifier.labels[neighbour]
    return {
        "row": rows[case],
        "predicted": classes[model.predict(values).predicted[case]],
        "rank": rank + 1,
        "neighbour_row": model.rows[neighbour],
        "neighbour_label": classes[label],
        "distance": distance,
        "vote_share": votes.voter_shares[case, rank],
    }


def list_contributions(model: Model, rows: IntArray, values: FloatArray) -> Columns:
    """Give one line per case and feature, for the features that matter most to it.

    A case is compared with its nearest rows of the predicted class and of the runner-up. A
    feature's `support` is its share of the difference between the two mean distances, and is
    positive where it brings the case nearer to the predicted class.
    """
    classifier, cases = model.classifier, np.arange(len(values))
    predictions, complete = model.predict(values), impute(values, classifier.fill)
    nearest, reach = {}, np.full(predictions.shares.shape, np.inf)
    for label in np.unique(classifier.labels):
        members = np.flatnonzero(classifier.labels == label)
        k = min(classifier.k, COMPARED_ROWS, len(members))
        one_class = replace(
            classifier, values=classifier.values[members], labels=classifier.labels[members], k=k
        )
        votes = one_class.vote(complete, listed=k)
        nearest[label], reach[:, label] = members[votes.neighbours], votes.distances[:, 0]
    is_predicted = np.arange(len(model.classes)) == predictions.predicted[:, None]
    rival = np.lexsort((reach, -predictions.shares, is_predicted))[:, 0]

    power = 1 if classifier.distance == "manhattan" else 2
    gap, typical = np.zeros((2, *complete.shape))
    for label, neighbours in nearest.items():
        for sign, these in ((-1, predictions.predicted == label), (1, rival == label)):
            near = classifier.values[neighbours[these]]
            terms = np.abs((near - complete[these, None]) * classifier.scale) ** power
            gap[these] += sign * terms.mean(axis=1)
            if sign < 0:
                typical[these] = near.mean(axis=1)
    support = gap / np.maximum(np.abs(gap).sum(axis=1, keepdims=True), np.finfo(float).tiny)
    leading = np.argsort(-np.abs(support), kind="stable")[:, :MOST_FEATURES]
    case, feature = np.repeat(cases, leading.shape[1]), leading.ravel()
    return {
        "row": rows[case],
        "feature": np.array(model.features, object)[feature],
        "value": values[case, feature],
        "neighbour_mean": typical[case, feature],
        "rival": np.array(model.classes, object)[rival[case]],
        "support": support[case, feature],
    }
