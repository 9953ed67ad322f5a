"""Models fixed in advance, which call a class by the same rule as the tuned ones."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.baseline_budget import THRESHOLD_FOLDS, forest_size, linear_rows, neighbour_rows
from knnflow.method.classifier import fit_classifier
from knnflow.method.folds import draw_folds
from knnflow.method.preprocessing import fit_normalizer
from knnflow.method.protocol import Protocol
from knnflow.method.splits import thinned
from knnflow.method.threshold import HeldOut, apply_threshold

FOREST_BATCH_NUMBERS = 10_000_000  # rows x classes x the trees that are held at once


class Calls(NamedTuple):
    """A model's classes, and its evidence for the positive one."""

    predicted: IntArray
    score: FloatArray
    probability: FloatArray  # NaN if the score is a margin

    @property
    def share(self) -> FloatArray:
        """The evidence on a scale from 0 to 1, where a threshold can act on it."""
        return np.where(np.isnan(self.probability), expit(self.score), self.probability)


Baseline = Callable[[Protocol, FloatArray], Calls]


def with_threshold(baseline: Baseline, protocol: Protocol, queries: FloatArray) -> Calls:
    """Classify, under a threshold for any sensitivity target, chosen in inner folds."""
    calls = baseline(protocol, queries)
    weights = None if np.isnan(calls.probability).any() else protocol.class_weights
    threshold = protocol.threshold(partial(_out_of_fold, baseline, protocol), weights)
    if threshold is None or protocol.positive is None:
        return calls
    predicted = apply_threshold(
        calls.predicted, calls.share, positive=protocol.positive, threshold=threshold.value
    )
    return calls._replace(predicted=predicted)


def majority(protocol: Protocol, queries: FloatArray) -> Calls:
    """Always answer the largest class."""
    sizes = np.bincount(protocol.training.labels, minlength=len(protocol.training.classes))
    share = np.full(len(queries), np.nan if protocol.positive is None else sizes[protocol.positive])
    return Calls(np.full(len(queries), sizes.argmax()), share / sizes.sum(), share / sizes.sum())


def logistic_regression(protocol: Protocol, queries: FloatArray) -> Calls:
    """Fit it untuned to all features, standardised."""
    model, queries = _fit_linear(LogisticRegression(max_iter=1000), protocol, queries)
    return _calls(protocol, model.classes_, model.predict_proba(queries))


def linear_svm(protocol: Protocol, queries: FloatArray) -> Calls:
    """Fit it untuned. Having no probabilities to weigh, it weighs the classes as it is fitted."""
    weights = None if protocol.class_weights is None else "balanced"
    model, queries = _fit_linear(LinearSVC(random_state=0, class_weight=weights), protocol, queries)
    margins = model.decision_function(queries)
    margins = margins if margins.ndim == 2 else np.column_stack([-margins, margins])
    score = _calls(protocol, model.classes_, margins).score
    return Calls(model.classes_[margins.argmax(axis=1)], score, np.full(len(queries), np.nan))


def random_forest(protocol: Protocol, queries: FloatArray) -> Calls:
    """Grow an untuned forest, a few trees at a time where many classes make them large."""
    training = protocol.training
    normalizer = fit_normalizer(training.values, ["standard"])
    values, queries = (normalizer.transform(x) for x in (training.values, queries))
    trees, rows = forest_size(len(values), len(training.classes))
    batch = max(FOREST_BATCH_NUMBERS // (rows * len(training.classes)), 1)
    generator = np.random.RandomState(protocol.settings["seed"] % 2**32)
    votes = 0
    for done in range(0, trees, batch):
        size = min(batch, trees - done)
        forest = RandomForestClassifier(size, max_samples=rows, random_state=generator)
        forest.set_params(n_jobs=protocol.threads).fit(values, training.labels)
        # Threads would add the trees' votes up in any order.
        votes = votes + size * forest.set_params(n_jobs=1).predict_proba(queries)
    return _calls(protocol, forest.classes_, np.divide(votes, trees))


def fixed_neighbours(
    columns: IntArray, voting: Mapping[str, Any], protocol: Protocol, queries: FloatArray
) -> Calls:
    """Vote on some columns, under the `voting` of a cell."""
    training = protocol.training
    classifier = fit_classifier(
        training.values[:, columns],
        training.labels,
        n_classes=len(training.classes),
        vote_ties=protocol.settings["search.vote_ties"],
        class_weights=protocol.class_weights,
        threads=protocol.threads,
        **voting,
    )
    votes = classifier.vote(queries[:, columns])
    score = _calls(protocol, np.arange(len(training.classes)), votes.shares).score
    return Calls(votes.predicted, score, score)


def rule_of_thumb(k: int, protocol: Protocol, queries: FloatArray) -> Calls:
    """Vote on all features under min-max scaling."""
    labels, columns = protocol.training.labels, np.arange(queries.shape[1])
    sample = protocol.within(thinned(np.arange(len(labels)), labels, neighbour_rows(len(labels))))
    voting = {"k": k, "scaling": "minmax", "distance": "euclidean", "weights": "uniform"}
    return fixed_neighbours(columns, voting, sample, queries)


def _fit_linear(model: Any, protocol: Protocol, queries: FloatArray) -> tuple[Any, FloatArray]:
    values, labels = protocol.training.values, protocol.training.labels
    most = linear_rows(len(labels), len(protocol.training.classes))
    normalizer, rows = (
        fit_normalizer(values, ["standard"]),
        thinned(np.arange(len(labels)), labels, most),
    )
    with warnings.catch_warnings():
        # A solver that stops at its limit is still a fair untuned baseline.
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(normalizer.transform(values[rows]), labels[rows])
    return model, normalizer.transform(queries)


def _calls(protocol: Protocol, classes: IntArray, probabilities: FloatArray) -> Calls:
    weights = 1 if protocol.class_weights is None else protocol.class_weights[classes]
    share = probabilities[:, classes == protocol.positive].sum(axis=1)
    share = np.full(len(share), np.nan) if protocol.positive is None else share
    return Calls(classes[(probabilities * weights).argmax(axis=1)], share, share)


def _out_of_fold(baseline: Baseline, protocol: Protocol) -> HeldOut:
    training, seed = protocol.training, protocol.settings["seed"]
    [fold] = draw_folds(
        training.labels, training.groups, folds=THRESHOLD_FOLDS, repeats=1, seed=seed
    )
    parts = [HeldOut(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    for number in range(fold.max() + 1):
        scored = np.flatnonzero(fold == number)
        calls = baseline(protocol.within(np.flatnonzero(fold != number)), training.values[scored])
        parts.append(HeldOut(scored, calls.predicted, calls.share))
    return HeldOut._make(map(np.concatenate, zip(*parts, strict=True)))
