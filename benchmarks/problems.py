"""Training rows with a grid to search on them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from knnflow.data.reading.wisconsin import wisconsin_table
from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.grid import Grid
from knnflow.method.splits import Splitter, Stream

ODD_COUNTS, ODD_KS = list(range(3, 30, 2)), list(range(3, 20, 2))


class Problem(NamedTuple):
    """One search to time."""

    values: FloatArray
    labels: IntArray
    groups: IntArray
    grid: Grid

    def splitter(self, stream: Stream = Stream.SEARCH) -> Splitter:
        """Score a third of the rows."""
        return Splitter(self.labels, self.groups, fraction=1 / 3, seed=1, stream=stream)

    def along(self, **axes: Any) -> "Problem":
        """Change axes of the grid."""
        return self._replace(grid=self.grid._replace(**axes))


def problem(values: FloatArray, labels: IntArray, counts: Sequence[int]) -> Problem:
    """Search `counts` and k = 3, 5, ..., 19 with the default settings."""
    grid = Grid(["minmax"], ["anova"], ["euclidean"], ["uniform"], list(counts), ODD_KS)
    return Problem(values, labels, np.arange(len(labels)), grid)


def synthetic(n_rows: int, n_columns: int, counts: Sequence[int], n_classes: int = 2) -> Problem:
    """Make overlapping classes in up to ten features. The rest are noise."""
    values, labels = make_classification(
        n_rows,
        n_columns,
        n_informative=min(n_columns, 10),
        n_redundant=0,
        n_classes=n_classes,
        flip_y=0.05,
        random_state=0,
    )
    return problem(values, labels, counts)


def training_rows(table: pd.DataFrame, label: str, counts: Sequence[int]) -> Problem:
    """Keep the two thirds of a table that a study would train on."""
    labels = pd.factorize(table[label], sort=True)[0]
    whole = problem(table.drop(columns=label).to_numpy(np.float64), labels, counts)
    kept = whole.splitter(Stream.HOLDOUT).draw(0).reference
    return problem(whole.values[kept], labels[kept], counts)


def wisconsin() -> Problem:
    """Give the built-in study's search."""
    return training_rows(wisconsin_table(), "diagnosis", ODD_COUNTS)


def public_table(name: str, label: str, counts: Sequence[int]) -> Problem | None:
    """Read `name`.csv from the folder that the variable TABLES names, if it is there."""
    path = Path(os.environ.get("TABLES", ""), f"{name}.csv")
    return training_rows(pd.read_csv(path), label, counts) if path.exists() else None
