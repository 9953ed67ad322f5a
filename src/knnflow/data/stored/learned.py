"""The learn stage's results on disk."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from knnflow.data.stored.model_store import read_model, write_model
from knnflow.data.stored.parquet import read_columns, write_table
from knnflow.method.learned.classifier import LearnedClassifier
from knnflow.method.model import Model
from knnflow.method.procedure import Learned


def write_learned(folder: Path, table: Path, learned: Learned, schema: dict[str, Any]) -> None:
    """Write the model, and a table of its held-out probabilities."""
    model, scored, probabilities = learned
    write_model(folder, model, schema)
    names = (f"probability_{name}" for name in model.classes)
    write_table(
        table, {"row": model.rows[scored], **dict(zip(names, probabilities.T, strict=True))}
    )


def read_learned(folder: Path, table: Path, threads: int) -> Learned:
    """Read what `write_learned` wrote."""
    model, columns = read_model(folder)[0], read_columns(table)
    model = replace(model, classifier=replace(_classifier_of(model), threads=threads))
    scored = model.rows.searchsorted(columns.pop("row"))
    return Learned(model, scored, np.column_stack(list(columns.values())))


def describe_learned(model: Model) -> dict[str, Any]:
    """Say what the blend is, and how much its distances lean on each feature."""
    classifier = _classifier_of(model)
    importance = dict(zip(model.features, classifier.importance.tolist(), strict=True))
    return classifier.describe() | {"importance": importance}


def _classifier_of(model: Model) -> LearnedClassifier:
    assert isinstance(model.classifier, LearnedClassifier)
    return model.classifier
