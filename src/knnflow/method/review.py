"""A closer look at the chosen cell: its Monte Carlo predictions, row by row."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from knnflow.method.arrays import IntArray
from knnflow.method.grid import Cell, log_spaced
from knnflow.method.search import Search
from knnflow.method.splits import Split
from knnflow.method.threshold import HeldOut

SWEEP_STEPS = 30
SWEEP_PAIRS = 3_000_000  # each row scored in the sweep sorts every reference row
SWEEP_ROWS = (200, 3000)


class Review(NamedTuple):
    """The chosen cell's predictions on many splits, end to end."""

    held_out: HeldOut
    columns: IntArray  # splits x the columns that each split chose

    def by_row(self, labels: IntArray) -> dict[str, IntArray]:
        """Count how often each row was scored, and how often wrongly."""
        scored, predicted, _ = self.held_out
        wrong = scored[predicted != labels[scored]]
        return {
            "times_scored": np.bincount(scored, minlength=len(labels)),
            "times_wrong": np.bincount(wrong, minlength=len(labels)),
        }

    def by_feature(self, features: Sequence[str]) -> dict[str, np.ndarray]:
        """Give the share of the splits that chose each feature."""
        times = np.bincount(self.columns.ravel(), minlength=len(features))
        return {"feature": np.array(features), "share_chosen": times / len(self.columns)}


def review_cell(
    search: Search, cell: Cell, splits: Iterable[Split], positive: int | None
) -> Review:
    """Vote again on `splits`, in a search whose grid is just `cell`."""
    parts = []
    for split, [(_, fit)] in search.fits(splits):
        votes = fit.neighbours.vote(
            fit.queries, k=cell.k, distance=cell.distance, weights=cell.weights
        )
        share = votes.shares[:, positive or 0]
        parts.append((split.scored, votes.predicted, share.copy(), fit.columns[None]))
    scored, predicted, shares, columns = map(np.concatenate, zip(*parts, strict=True))
    return Review(HeldOut(scored, predicted, shares), columns)


def sweep_k(
    search: Search, labels: IntArray, cell: Cell, splits: Iterable[Split], n_reference: int
) -> dict[str, np.ndarray]:
    """Measure accuracy from k = 1 to every reference row, on a sample of the scored rows."""
    ks = log_spaced(n_reference, SWEEP_STEPS)
    wanted = int(np.clip(SWEEP_PAIRS // n_reference, *SWEEP_ROWS))
    correct, by_majority, n_scored = np.zeros(len(ks)), 0, 0
    for split, [(_, fit)] in search.fits(splits):
        sample = slice(None, None, -(-len(split.scored) // wanted))
        truth = labels[split.scored[sample]]
        for batch, predicted in fit.neighbours.predict_grid(
            fit.queries[sample],
            counts=[cell.n_features],
            ks=ks,
            distance=cell.distance,
            weights=[cell.weights],
        ):
            correct += (predicted[:, 0, 0] == truth[batch, None]).sum(axis=0)
        by_majority += int(np.sum(truth == np.bincount(labels[split.reference]).argmax()))
        n_scored += len(truth)
        if n_scored >= wanted:
            break
    return {
        "k": np.array(ks),
        "accuracy": correct / n_scored,
        "majority_rate": np.full(len(ks), by_majority / n_scored),
    }
