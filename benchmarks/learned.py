"""Fitting the learned model to two thirds of the rows and predicting the rest, on one core

The times are in seconds, beside a random forest of 200 trees. LARGE=1 adds a million rows.
"""

import os
from typing import Any

from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

from benchmarks.problems import synthetic
from benchmarks.timing import heading, line, seconds
from knnflow import LearnedKNeighborsClassifier

SHAPES = [  # rows, columns, classes
    (150, 10, 2),
    (600, 30, 2),
    (300, 20_000, 2),
    (1500, 200, 2),
    (12_000, 10, 100),
    (20_000, 30, 2),
    (100_000, 30, 2),
]
MOST_FOREST_ROWS = 100_000


def _measure(model: Any, n_rows: int, n_columns: int, n_classes: int) -> tuple[float, float, str]:
    values, labels, _, _ = synthetic(n_rows, n_columns, [n_columns], n_classes)
    known, new = slice(2 * n_rows // 3), slice(2 * n_rows // 3, None)
    repeats, accuracies = 3 if n_rows < 1000 else 1, []
    fitting = seconds(lambda: model.fit(values[known], labels[known]), repeats)
    predicting = seconds(lambda: accuracies.append(model.score(values[new], labels[new])))
    return fitting, predicting, f"{1 - accuracies[0]:.1%}"


def run() -> None:
    titles = ["Fit", "Predict", "Error"]
    heading("Rows x features, classes", *titles, *(f"Forest: {t.lower()}" for t in titles), "Ratio")
    with threadpool_limits(1):
        _measure(LearnedKNeighborsClassifier(), *SHAPES[0])  # compiles the kernels
        for shape in SHAPES + [(1_000_000, 20, 2)] * ("LARGE" in os.environ):
            name = "{:,} x {:,}, {}".format(*shape)
            ours = _measure(LearnedKNeighborsClassifier(), *shape)
            if shape[0] > MOST_FOREST_ROWS:
                line(name, *ours, "", "", "", "")
                continue
            theirs = _measure(RandomForestClassifier(200, random_state=0), *shape)
            line(name, *ours, *theirs, sum(ours[:2]) / sum(theirs[:2]))
