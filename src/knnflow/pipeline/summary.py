"""summary.json: the answer, and all that is needed to say how it was reached."""

import math
from collections import Counter
from typing import Any

import numpy as np

from knnflow.data.stored.chunks import read_grid
from knnflow.data.stored.parquet import read_columns
from knnflow.data.stored.study import Study, load_study
from knnflow.method.arrays import Columns
from knnflow.method.grid import Cell
from knnflow.method.selection import Moments
from knnflow.method.uncertainty import is_grouped, permutation_p_value
from knnflow.pipeline.digests import installed_version
from knnflow.pipeline.job import Job
from knnflow.pipeline.remarks import remarks

Part = dict[str, Any]
REPORTED_VERSIONS = ("knnflow", "snakemake", "numpy", "numba", "pandas", "scikit-learn", "pyarrow")
SIGNIFICANCE = 0.05


def build_summary(job: Job, nested: Columns, permutations: Columns) -> Part:
    """Gather the results of every stage. A check that is off has no columns."""
    study, settings = load_study(job.results, features=[]), job.settings
    means = job.results / "aggregate/mean_error.parquet"
    cells = read_columns(means)
    winner = {name: column[cells["selected"]].tolist()[0] for name, column in cells.items()}
    cell = Cell(**job.read_json("aggregate/selected.json"))
    features = read_columns(job.results / "model/scaler.parquet")["feature"].tolist()
    metrics = _read_metrics(job)
    table = job.read_json("clean/table.json")
    digests = table.pop("digests")
    summary = {
        **table,
        "classes": dict(zip(study.classes, np.bincount(study.labels).tolist(), strict=True)),
        "positive": job.read_json("model/model.json")["positive"],
        "training_rows": int(study.is_training.sum()),
        "grouped": is_grouped(study.groups),
        "groups": len(np.unique(study.groups)),
        "holdout": next(
            (way for way in ("column", "path") if settings[f"holdout.{way}"]), "random"
        ),
        "grid": read_grid(means)._asdict(),
        "selected": cell._asdict() | {"features": features},
        "cv_error": winner["mean_error"],
        "cv_se": winner["se"],
        "optimistic": not settings["search.refit_per_split"],
        "tied_cells": int(cells["tied_with_best"].sum()),
        "review_splits": min(settings["select.review_splits"], settings["search.splits"]),
        "validation": _validation(study, *metrics["selected", "error"]),
        "threshold": _threshold(job.read_json("review/threshold.json"), metrics),
        "nested": _nested(nested, cell) if nested else None,
        "permutations": _permutations(permutations, winner[f"mean_{settings['select.metric']}"]),
        "settings": {k: v for k, v in settings.items() if not k.endswith("chunk_size")},
        "provenance": _provenance(job, digests),
    }
    return summary | {"remarks": remarks(summary, beats_majority=_beats_majority(job))}


def _read_metrics(job: Job) -> dict[tuple[str, str], list[float]]:
    table = read_columns(job.results / "validate/metrics.parquet")
    lines = zip(
        *(table[n].tolist() for n in ("model", "metric", "value", "low", "high")), strict=True
    )
    return {(model, metric): estimate for model, metric, *estimate in lines}


def _validation(study: Study, error: float, low: float, high: float) -> Part:
    validation = study.validation()
    sizes = np.bincount(validation.labels, minlength=len(study.classes))
    return {
        "rows": len(validation.rows),
        "groups": len(np.unique(validation.groups)),
        "errors": round(error * len(validation.rows)),
        "error": error,
        "low": low,
        "high": high,
        "interval": "group_bootstrap" if is_grouped(validation.groups) else "wilson",
        "not_validated": [
            name for name, size in zip(study.classes, sizes, strict=True) if not size
        ],
    }


def _threshold(chosen: Part | None, metrics: dict[tuple[str, str], list[float]]) -> Part | None:
    if chosen is None:
        return None
    achieved = {
        prefix + metric: metrics[model, metric][0]
        for prefix, model in (("", "selected"), ("plain_", "selected_plain_vote"))
        for metric in ("sensitivity", "specificity")
    }
    return chosen | {name: None if math.isnan(share) else share for name, share in achieved.items()}


def _nested(repeats: Columns, cell: Cell) -> Part:
    errors = Moments()
    errors.add(repeats["error"][:, None])
    choices = Counter(zip(*(repeats[axis].tolist() for axis in Cell._fields), strict=True))
    overlap = repeats["n_scored"].sum() / repeats["n_reference"].sum()
    return {
        "repeats": choices.total(),
        "error": errors.mean().item(),
        "se": errors.standard_error(overlap).item(),
        "inner_error": repeats["inner_error"].mean(),
        "same_choice": choices[cell] / choices.total(),
    }


def _permutations(repeats: Columns, observed: float) -> Part | None:
    if not repeats:
        return None
    return {
        "repeats": len(repeats["error"]),
        "observed": observed,
        "null_mean": repeats["error"].mean(),
        "p_value": permutation_p_value(observed, repeats["error"]),
    }


def _beats_majority(job: Job) -> bool:
    table = read_columns(job.results / "validate/comparisons.parquet")
    [line] = np.flatnonzero(table["model"] == "majority")
    return bool(table["difference"][line] > 0 and table["p_value"][line] < SIGNIFICANCE)


def _provenance(job: Job, digests: Part) -> Part:
    return {
        "table": job.settings["data.path"],
        **digests,
        "seed": job.settings["seed"],
        "versions": {name: installed_version(name) for name in REPORTED_VERSIONS},
    }
