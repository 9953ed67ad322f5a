"""A hold-out that was chosen in advance."""

import numpy as np

from knnflow.data.cleaning.levels import read_levels
from knnflow.data.names import fold_loosely, quote
from knnflow.data.reading.table import Table
from knnflow.errors import UserError

_TRAINING = frozenset(["train", "training"])
_VALIDATION = frozenset(["validation", "validate", "valid", "val", "test", "testing", "holdout"])


def split_by_column(table: Table, position: int, label: int) -> tuple[Table, Table]:
    """Return the training rows and the validation rows.

    A row with neither a side nor a label goes with the training rows, to be dropped there.
    """
    levels = read_levels(table.columns[position], missing=())
    words = np.array([fold_loosely(key) for key in levels.names])
    is_training = np.isin(words, list(_TRAINING))[levels.codes]
    is_validation = np.isin(words, list(_VALIDATION))[levels.codes]
    is_labelled = read_levels(table.columns[label], missing=[""]).codes >= 0
    if (is_unclear := ~is_training & ~is_validation & is_labelled).any():
        problem = 'is neither "train" nor "validation".\nCorrect the cell, or check holdout.column.'
        raise table.cell_error(int(is_unclear.argmax()), position, problem)
    for side, rows in (("train", is_training), ("validation", is_validation)):
        if not rows.any():
            raise UserError(
                f'{table.source}, column {quote(table.names[position])}: no row is marked "{side}".'
                "\nMark some, or remove holdout.column."
            )
    return table.take(np.flatnonzero(~is_validation)), table.take(np.flatnonzero(is_validation))
