"""From training rows to a learned model: score the candidates in folds, blend and calibrate."""

import hashlib
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from knnflow.errors import UserError
from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.learned.blend import FoldVotes, fit_blend
from knnflow.method.learned.candidates import learn_distances
from knnflow.method.learned.classifier import LearnedClassifier, Member, Tuning
from knnflow.method.learned.columns import MOST_COLUMNS, Sample, positions_of, prepare_sample
from knnflow.method.learned.distance import Voters
from knnflow.method.learned.sampling import assign_folds, even_sample
from knnflow.method.scaling import impute
from knnflow.method.splits import NOTHING_TO_SCORE, Split
from knnflow.method.threads import map_in_threads

KS = (3, 9, 25, 67)
FOLDS = 5
MOST_LEARNING_ROWS = 20_000
MOST_SCORED_ROWS = 4000
MOST_SCORED_SHARES = 1_000_000  # rows x classes
MOST_REFERENCE_VALUES = 2_000_000  # rows x columns, in a fold
MOST_SEARCHED_VALUES = 20_000_000  # rows x columns x distances, in the final model

_thread_pools = cache(ThreadpoolController)


class LearnedFit(NamedTuple):
    """A learned model, and what it predicts for rows that it has not seen."""

    classifier: LearnedClassifier
    columns: IntArray  # the positions of the input columns that the classifier takes
    scored: IntArray  # rows of the input; on a large table, a sample that favours rare classes
    probabilities: FloatArray  # scored x classes, from the other folds' distances and weights


@dataclass(frozen=True)
class _Training:
    values: FloatArray
    labels: IntArray
    order: IntArray  # of the columns
    n_classes: int
    seed: int

    def sample(self, rows: IntArray) -> Sample:
        """Prepare to learn from some rows, and from no others."""
        random = np.random.default_rng(self.seed)
        rows = rows[even_sample(self.labels[rows], MOST_LEARNING_ROWS, random)[0]]
        sample = prepare_sample(self.values[np.ix_(rows, self.order)], self.labels[rows])
        return sample._replace(columns=self.order[sample.columns])

    def complete(self, rows: IntArray, sample: Sample) -> FloatArray:
        """Give some rows in the sample's columns, with their gaps filled."""
        return impute(self.values[np.ix_(rows, sample.columns)], sample.fill)

    def score(self, ks: IntArray, row_weights: FloatArray, split: Split) -> FoldVotes:
        """Learn from the reference rows, and let every candidate vote on the scored ones."""
        sample, labels = self.sample(split.reference), self.labels[split.reference]
        positions = positions_of(self.complete(np.concatenate(split), sample), sample.knots)
        votes, space = [], None
        for distance in learn_distances(sample, self.seed):
            if distance.space is not space:
                space = distance.space
                reference, scored = np.split(space.coordinates(positions), [len(labels)])
            voters = Voters(distance, reference, labels, self.n_classes)
            votes.append(voters.vote(scored, ks, np.zeros(len(ks))).shares.astype(np.float32))
        return FoldVotes(np.array(votes), self.labels[split.scored], row_weights[split.scored])


def fit_learned(
    values: FloatArray,
    labels: IntArray,
    groups: IntArray,
    *,
    n_classes: int,
    seed: int,
    threads: int = 1,
) -> LearnedFit:
    """Learn distances, and the blend of their votes that best predicts rows of other groups.

    The result depends neither on `threads` nor on the order of the columns.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    if not groups.any():
        raise UserError(NOTHING_TO_SCORE)
    training = _Training(values, labels.astype(np.int64), _by_content(values), n_classes, seed)
    # BLAS rounds differently with more threads.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return _fit(training, groups, threads)


def _fit(training: _Training, groups: IntArray, threads: int) -> LearnedFit:
    labels, n_columns = training.labels, min(len(training.order), MOST_COLUMNS)
    splits, row_weights = _draw_splits(training, groups, MOST_REFERENCE_VALUES // n_columns)
    n_reference = max(len(split.reference) for split in splits)
    ks = np.unique(np.minimum(KS, max(n_reference - 1, 1)))
    folds = map_in_threads(partial(training.score, ks, row_weights), splits, threads)
    most_distances = max(MOST_SEARCHED_VALUES // (len(labels) * n_columns), 1)
    blend = fit_blend(folds, np.bincount(labels, minlength=training.n_classes), most_distances)
    scored = np.concatenate([split.scored for split in splits])

    everyone = np.arange(len(labels))
    sample = training.sample(everyone)
    members = [
        Member(distance, ks[weights > 0], weights[weights > 0])
        for distance, weights in zip(
            learn_distances(sample, training.seed), blend.weights, strict=True
        )
        if weights.any()
    ]
    classifier = LearnedClassifier(
        training.complete(everyone, sample),
        labels,
        sample.fill,
        sample.knots,
        training.n_classes,
        tuple(sorted(members, key=lambda member: -member.weights.sum())),
        blend.calibration,
        Tuning(
            input_columns=len(training.order),
            candidates=blend.weights.size,
            folds=len(splits),
            learning_rows=len(sample.labels),
            scored_rows=len(scored),
            reference_rows=n_reference,
        ),
        threads=threads,
    )
    return LearnedFit(
        classifier, sample.columns, np.sort(scored), blend.probabilities[scored.argsort()]
    )


def _draw_splits(
    training: _Training, groups: IntArray, most_reference: int
) -> tuple[list[Split], FloatArray]:
    """Give a split for each fold, and every row's weight in the scores: 0 if it is not scored."""
    labels, random = training.labels, np.random.default_rng(training.seed)
    folds = assign_folds(labels, groups, FOLDS, random)
    most_scored = min(MOST_SCORED_ROWS, MOST_SCORED_SHARES // training.n_classes)
    scored, weights = even_sample(labels, most_scored, random)
    splits = []
    for fold in np.unique(folds[scored]):
        reference = np.flatnonzero(folds != fold)
        if len(reference) > most_reference:
            reference = random.choice(reference, most_reference, replace=False)
        splits.append(Split(reference, scored[folds[scored] == fold]))
    return splits, np.bincount(scored, weights, len(labels)).astype(np.float64)


def _by_content(values: FloatArray) -> IntArray:
    """Order the columns so that their places can settle no tie and change no rounding."""
    return np.argsort([hashlib.sha256(c.tobytes()).hexdigest() for c in values.T], kind="stable")
