"""Accuracy beside the usual classifiers, on the tables in the folder that SUITE names

A table is a .csv or .csv.gz with its label in the column `class`. PEERS=forest,svm restricts the
peers; the forest always runs.
"""

import os
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.timing import heading, line
from knnflow import LearnedKNeighborsClassifier
from knnflow.method.arrays import FloatArray, IntArray

RARE = 0.3
CUSHION = 0.005  # added to both errors of a ratio, so that a near-perfect table cannot dominate


def _tuned(model: Any, **grid: list[Any]) -> Any:
    steps = [("fill", SimpleImputer(strategy="median")), ("scale", StandardScaler())]
    choices = {f"model__{name}": values for name, values in grid.items()}
    return GridSearchCV(Pipeline([*steps, ("model", model)]), choices)


PEERS = {
    "forest": make_pipeline(
        SimpleImputer(strategy="median"), RandomForestClassifier(200, random_state=0)
    ),
    "boosting": make_pipeline(
        SimpleImputer(strategy="median"), HistGradientBoostingClassifier(random_state=0)
    ),
    "svm": _tuned(SVC(), C=[0.1, 1, 10, 100], gamma=["scale", 0.001, 0.01, 0.1]),
    "logistic": _tuned(LogisticRegression(max_iter=500), C=[0.01, 0.1, 1, 10, 100]),
    "knn": _tuned(
        KNeighborsClassifier(),
        n_neighbors=[1, 3, 5, 9, 15, 25],
        weights=["uniform", "distance"],
        p=[1, 2],
    ),
}


def _read(path: Path) -> tuple[FloatArray, IntArray]:
    table = pd.read_csv(path, dtype={"class": "str"})
    labels = pd.factorize(table.pop("class"), sort=True)[0]
    columns = [
        column
        if pd.api.types.is_numeric_dtype(column)
        else pd.get_dummies(column, drop_first=column.nunique() == 2)
        for _, column in table.items()
    ]
    return pd.concat(columns, axis=1).to_numpy(np.float64), labels


def _score(model: Any, values: FloatArray, labels: IntArray) -> dict[str, float]:
    """Predict each row once. A model without probabilities gets NaN for the scores on them."""
    sizes, truth = np.bincount(labels), np.eye(labels.max() + 1)[labels]
    predicted, probabilities = np.empty_like(labels), np.zeros_like(truth)
    start = time.perf_counter()
    for known, new in StratifiedKFold(3, shuffle=True, random_state=0).split(values, labels):
        fitted = clone(model).fit(values[known], labels[known])
        if hasattr(fitted, "predict_proba"):
            probabilities[np.ix_(new, fitted.classes_)] = fitted.predict_proba(values[new])
            predicted[new] = probabilities[new].argmax(axis=1)
        else:
            predicted[new], probabilities[new] = fitted.predict(values[new]), np.nan
    scores = {
        "seconds": time.perf_counter() - start,
        "error": np.mean(predicted != labels),
        "brier": ((probabilities - truth) ** 2).sum(axis=1).mean(),
        "balanced": np.nan,
    }
    if len(sizes) == 2 and sizes.min() < RARE * len(labels) and hasattr(fitted, "predict_proba"):
        weighed_alike = (probabilities / sizes).argmax(axis=1)
        scores["balanced"] = 1 - balanced_accuracy_score(labels, weighed_alike)
    return scores


def _summarise(scores: dict[str, pd.DataFrame]) -> None:
    forest, ours = scores["forest"], scores["knnflow"]
    balanced = f"Balanced error ({ours['balanced'].count()} rare outcomes)"
    heading("Model", "Mean error", "Error ratio", "Brier", balanced, "Time ratio (range)")
    for name, table in scores.items():
        mean, times = table.mean(), table["seconds"] / forest["seconds"]
        line(
            name,
            f"{mean['error']:.1%}",
            f"{gmean((table['error'] + CUSHION) / (forest['error'] + CUSHION)):.3f}",
            "" if np.isnan(mean["brier"]) else f"{mean['brier']:.3f}",
            "" if np.isnan(mean["balanced"]) else f"{mean['balanced']:.1%}",
            f"{gmean(times):.2f} ({times.min():.2f} to {times.max():.2f})",
        )
    errors = pd.DataFrame({name: table["error"] for name, table in scores.items()})
    losses = errors[errors["knnflow"] > errors["forest"]]
    print(f"\nThe forest errs less on {len(losses)} of {len(errors)} tables:\n")
    heading("Table", *errors)
    for table_name, row in losses.iterrows():
        line(table_name, *(f"{error:.1%}" for error in row))


def run() -> None:
    folder = Path(os.environ.get("SUITE", ""))
    paths = [*folder.glob("*.csv"), *folder.glob("*.csv.gz")] if "SUITE" in os.environ else []
    tables = {
        path.name.partition(".csv")[0]: _read(path)
        for path in sorted(paths)
        if "class" in pd.read_csv(path, nrows=0)
    }
    if not tables:
        print("Skipped: set SUITE to a folder of tables with the column `class`.")
        return
    names = ["forest", *os.environ.get("PEERS", ",".join(PEERS)).split(",")]
    models = {"knnflow": LearnedKNeighborsClassifier(), **{name: PEERS[name] for name in names}}
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        _score(models["knnflow"], *next(iter(tables.values())))  # compiles the kernels
        scores = {
            name: pd.DataFrame([_score(model, *table) for table in tables.values()], list(tables))
            for name, model in models.items()
        }
    _summarise(scores)
