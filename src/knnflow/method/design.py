"""How a study is validated: on one hold-out, or in repeated outer folds."""

import numpy as np

from knnflow.errors import UserError
from knnflow.method.arrays import BoolArray, IntArray
from knnflow.method.folds import draw_folds, wants_folds
from knnflow.method.splits import NOTHING_TO_SCORE, Splitter, Stream

AUTO_FOLDS = 5


def draw_design(
    labels: IntArray,
    groups: IntArray,
    *,
    folds: int | str,
    repeats: int,
    fraction: float,
    seed: int,
) -> tuple[BoolArray, IntArray]:
    """Mark the hold-out's rows, or else give repeats x rows of folds. The other is left empty."""
    is_held_out, drawn = np.zeros(len(labels), bool), np.empty((0, len(labels)), np.int64)
    if n_folds := AUTO_FOLDS * wants_folds(labels, groups) if folds == "auto" else int(folds):
        drawn = draw_folds(labels, groups, folds=n_folds, repeats=repeats, seed=seed)
    else:
        splitter = Splitter(labels, groups, fraction=fraction, seed=seed, stream=Stream.HOLDOUT)
        is_held_out[splitter.draw(0).scored] = True
    if not is_held_out.any() and not (drawn >= 0).any():
        raise UserError(NOTHING_TO_SCORE)
    return is_held_out, drawn
