"""Classifying 100,000 new rows on one core, in seconds"""

from functools import partial

import pandas as pd
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from threadpoolctl import threadpool_limits

from benchmarks.commands import study_folder, timed_run
from benchmarks.problems import synthetic
from benchmarks.timing import heading, line, seconds
from knnflow import KNeighborsSearchCV, load_model

N_NEW, K = 100_000, 7


def _compare(n_rows: int, n_columns: int) -> None:
    values, labels, _, _ = synthetic(n_rows + 100 + N_NEW, n_columns, [n_columns])
    table = pd.DataFrame(values).add_prefix("x")
    new, training = table.tail(N_NEW), table.head(n_rows)
    sides = ["train"] * n_rows + ["validation"] * 100
    known = table.head(len(sides)).assign(label=labels[: len(sides)], side=sides)
    search = {"splits": 2, "n_features": n_columns, "k": K}
    with study_folder({"search": search, "holdout": {"column": "side"}}, known) as folder:
        timed_run(folder, "results/model/model.json")
        saved = seconds(lambda: load_model(folder / "results/model").predict(new), 2)

    estimator = KNeighborsSearchCV(n_columns, K, cv=1, progress=False).fit(
        training, labels[:n_rows]
    )
    peer = make_pipeline(MinMaxScaler(), KNeighborsClassifier(K)).fit(training, labels[:n_rows])
    theirs, ours = (seconds(partial(m.predict_proba, new), 2) for m in (peer, estimator))
    shape = f"{n_rows:,} x {n_columns}"
    line(shape, theirs, saved, f"{theirs / saved:.1f}x", ours, f"{theirs / ours:.1f}x")


def run() -> None:
    heading(
        "Training rows x features", "scikit-learn", "Saved model", "Ratio", "Estimator", "Ratio"
    )
    with threadpool_limits(1):
        for shape in ((380, 23), (20_000, 30), (2000, 300), (100_000, 3), (100_000, 7)):
            _compare(*shape)
