"""The errors of subsets of the variables, with everything refitted in each split."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.kernel.ballot import count_mistakes
from knnflow.method.neighbours import Neighbours
from knnflow.method.objectives import OBJECTIVES
from knnflow.method.ranking import Anova
from knnflow.method.scaling import fit_scaler, impute, medians
from knnflow.method.splits import Split
from knnflow.method.voting import balanced_weights

BATCH = 1024  # subsets per call of the kernel, so that their columns and answers stay cached


class Voting(NamedTuple):
    """How every subset votes, and how its votes are judged."""

    ks: Sequence[int]  # rising
    scaling: str
    distance: str
    weights: str
    vote_ties: str
    metric: str


class SubsetScorer:
    """A table whose variables are numbered in the order of their names."""

    def __init__(
        self,
        values: FloatArray,
        labels: IntArray,
        variables: Mapping[str, Sequence[int]],
        voting: Voting,
    ) -> None:
        self.names = sorted(variables)
        self._values, self._labels, self._voting = values, labels, voting
        self._n_classes = int(labels.max()) + 1
        self._widths = np.array([len(variables[name]) for name in self.names])
        self._columns = np.array([column for name in self.names for column in variables[name]])
        self._starts = self._widths.cumsum() - self._widths

    def columns_of(self, variables: IntArray) -> IntArray:
        """Give the table's columns that some variables consist of, in their order."""
        widths = self._widths[variables]
        offsets = self._starts[variables] - (widths.cumsum() - widths)
        columns: IntArray = self._columns[np.repeat(offsets, widths) + np.arange(widths.sum())]
        return columns

    def errors(self, subsets: IntArray, splits: Sequence[Split]) -> FloatArray:
        """Give splits x subsets x ks of the metric. Each row of `subsets` lists variables."""
        errors = np.empty((len(splits), len(subsets), len(self._voting.ks)))
        for start in range(0, len(subsets), BATCH):
            batch = slice(start, start + BATCH)
            used, renumbered = np.unique(subsets[batch], return_inverse=True)
            columns = self.columns_of(used)
            for split, row in zip(splits, errors, strict=True):
                row[batch] = self._errors(renumbered, self._widths[used], columns, split)
        return errors

    def separations(self, splits: Sequence[Split]) -> FloatArray:
        """Score splits x variables as F does, on the reference rows, each by its best column."""
        used = np.unique(np.concatenate([split.reference for split in splits]))
        values = self._values[used]  # of a tall table, a small part
        anova = Anova(values, self._labels[used])
        references = [used.searchsorted(split.reference) for split in splits]
        fills = [medians(values[np.ix_(rows, anova.incomplete)]) for rows in references]
        by_column = anova.separations(references, np.array(fills))
        return np.maximum.reduceat(by_column[:, self._columns], self._starts, axis=1)

    def _errors(
        self, subsets: IntArray, widths: IntArray, columns: IntArray, split: Split
    ) -> FloatArray:
        voting, objective = self._voting, OBJECTIVES[self._voting.metric]
        reference, queries = (self._values[np.ix_(rows, columns)] for rows in split)
        labels, truth = (self._labels[rows] for rows in split)
        if np.isnan(reference).any() or np.isnan(queries).any():
            fill = medians(reference)
            reference, queries = impute(reference, fill), impute(queries, fill)
        class_weights = balanced_weights(labels, self._n_classes)
        neighbours = Neighbours(
            reference,
            labels,
            fit_scaler(reference, voting.scaling).scale,
            n_classes=self._n_classes,
            vote_ties=voting.vote_ties,
            class_weights=class_weights if objective.weighs_classes else None,
        )
        predicted = neighbours.predict_subsets(
            queries, subsets, widths, ks=voting.ks, distance=voting.distance, weights=voting.weights
        ).reshape(len(queries), -1)
        mistakes = np.zeros((self._n_classes, predicted.shape[1]), np.int64)
        count_mistakes(predicted, truth, mistakes)
        class_sizes = np.bincount(truth, minlength=self._n_classes)
        return objective.of_mistakes(mistakes, class_sizes).reshape(len(subsets), -1)
