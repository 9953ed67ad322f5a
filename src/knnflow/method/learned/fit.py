"""From training rows to a learned model: score the candidates in folds, blend and calibrate."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from knnflow.errors import UserError
from knnflow.method.arrays import FloatArray, IntArray, RoughArray
from knnflow.method.learned.blend import choose_blend, error_products
from knnflow.method.learned.calibration import fit_calibration
from knnflow.method.learned.candidates import FAMILIES, KS
from knnflow.method.learned.classifier import LearnedClassifier, Member, Tuning
from knnflow.method.learned.columns import MOST_COLUMNS, Sample, positions_of, prepare_sample
from knnflow.method.learned.distance import Voters
from knnflow.method.learned.sampling import assign_folds, even_sample
from knnflow.method.scaling import impute
from knnflow.method.splits import NOTHING_TO_SCORE, Split

FOLDS = 5
MOST_LEARNING_ROWS = 20_000
MOST_SCORED_ROWS = 4000
MOST_SCORED_SHARES = 400_000  # rows x classes
MOST_REFERENCE_VALUES = 1_000_000  # rows x columns, in a fold
MOST_SEARCHED_VALUES = 30_000_000  # rows x columns x distances, in the final model

_thread_pools = cache(ThreadpoolController)


class LearnedFit(NamedTuple):
    """A learned model, and what it predicts for rows that it has not seen."""

    classifier: LearnedClassifier
    columns: IntArray  # the positions of the input columns that the classifier takes
    scored: IntArray  # rows of the input; on a large table, a sample that favours rare classes
    probabilities: FloatArray  # scored x classes, each from the other folds


class _Table(NamedTuple):
    values: FloatArray
    labels: IntArray
    groups: IntArray
    order: IntArray  # of the columns
    n_classes: int
    seed: int

    def sample(self, rows: IntArray) -> Sample:
        random = np.random.default_rng(self.seed)
        rows = rows[even_sample(self.labels[rows], MOST_LEARNING_ROWS, random)[0]]
        values = self.values[np.ix_(rows, self.order)]
        sample = prepare_sample(values, self.labels[rows], self.groups[rows])
        return sample._replace(columns=self.order[sample.columns])

    def complete(self, rows: IntArray, sample: Sample) -> FloatArray:
        return impute(self.values[np.ix_(rows, sample.columns)], sample.fill)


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
    table = _Table(
        values, labels.astype(np.int64), groups, _order_by_content(values), n_classes, seed
    )
    # BLAS rounds differently with more threads.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return _fit(table, threads)


def _fit(table: _Table, threads: int) -> LearnedFit:
    labels, random = table.labels, np.random.default_rng(table.seed)
    n_columns = min(len(table.order), MOST_COLUMNS)
    folds = assign_folds(labels, table.groups, FOLDS, random)
    most_scored = min(MOST_SCORED_ROWS, MOST_SCORED_SHARES // table.n_classes)
    scored, row_weights = even_sample(labels, most_scored, random)
    parts = [np.flatnonzero(folds[scored] == fold) for fold in np.unique(folds[scored])]
    splits = [Split(np.flatnonzero(folds != folds[scored[p[0]]]), scored[p]) for p in parts]
    most_reference = MOST_REFERENCE_VALUES // n_columns
    score = partial(_score_candidates, table, most_reference)
    with ThreadPoolExecutor(threads) as pool:
        names, votes = zip(*(pool.map if threads > 1 else map)(score, splits), strict=True)

    products = [
        error_products(shares, labels[scored[part]], row_weights[part])
        for shares, part in zip(votes, parts, strict=True)
    ]
    total = np.sum(products, axis=0)
    most_distances = max(MOST_SEARCHED_VALUES // (len(labels) * n_columns), 1)
    shares = np.empty((len(scored), table.n_classes))
    for part, own, candidates in zip(parts, products, votes, strict=True):
        weights = choose_blend(total - own, len(KS), most_distances)
        shares[part] = np.tensordot(weights[weights > 0], candidates[weights > 0], 1)
    class_sizes = np.bincount(labels, minlength=table.n_classes)
    calibration = fit_calibration(shares, labels[scored], row_weights, class_sizes)

    everyone = np.arange(len(labels))
    sample = table.sample(everyone)
    tuning = Tuning(
        input_columns=len(table.order),
        candidates=len(total),
        folds=len(splits),
        learning_rows=len(sample.labels),
        scored_rows=len(scored),
        reference_rows=min(max(len(split.reference) for split in splits), most_reference),
    )
    classifier = LearnedClassifier(
        table.complete(everyone, sample),
        labels,
        sample.fill,
        sample.knots,
        table.n_classes,
        _learn_members(sample, names[0], choose_blend(total, len(KS), most_distances), table.seed),
        calibration,
        tuning,
        threads=threads,
    )
    return LearnedFit(classifier, sample.columns, scored, classifier.probabilities(shares))


def _order_by_content(values: FloatArray) -> IntArray:
    """Order the columns so that their places can settle no tie and change no rounding."""
    return np.argsort([hashlib.sha256(c.tobytes()).hexdigest() for c in values.T], kind="stable")


def _score_candidates(
    table: _Table, most_reference: int, split: Split
) -> tuple[list[tuple[str, int]], RoughArray]:
    """Learn from the reference rows, and give distances x ks x scored x classes of shares."""
    sample, reference = table.sample(split.reference), split.reference
    if len(reference) > most_reference:
        reference = np.random.default_rng(table.seed).choice(reference, most_reference, False)
    rows = np.concatenate([reference, split.scored])
    positions = positions_of(table.complete(rows, sample), sample.knots)
    names, votes, space = [], [], None
    for name, family in FAMILIES.items():
        for place, distance in enumerate(family.learn(sample, table.seed)):
            if distance.space is not space:
                space = distance.space
                known, queries = np.split(space.coordinates(positions), [len(reference)])
            voters = Voters(distance, known, table.labels[reference], table.n_classes)
            votes.append(voters.vote(queries, KS, np.zeros(len(KS))).shares.astype(np.float32))
            names.append((name, place))
    return names, np.array(votes)


def _learn_members(
    sample: Sample, names: list[tuple[str, int]], blend: FloatArray, seed: int
) -> tuple[Member, ...]:
    learn = cache(lambda name: FAMILIES[name].learn(sample, seed))
    members = [
        Member(name, learn(name)[place], KS[weights > 0], weights[weights > 0])
        for (name, place), weights in zip(names, blend, strict=True)
        if weights.any()
    ]
    return tuple(sorted(members, key=lambda member: -member.weights.sum()))
