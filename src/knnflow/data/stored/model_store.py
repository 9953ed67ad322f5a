"""A model on disk: JSON and Parquet, with a format version and a checksum."""

import hashlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from knnflow.data.stored.parquet import read_columns, read_matrix, write_matrix, write_table
from knnflow.errors import UserError
from knnflow.method.classifier import Classifier
from knnflow.method.model import Model

FORMAT_VERSION = 1
DESCRIPTION = "model.json"
TABLES = ("samples.parquet", "features.parquet", "scaler.parquet")
_VOTING = ("k", "distance", "weights", "vote_ties")


def narrow_schema(schema: dict[str, Any], features: Sequence[str]) -> dict[str, Any]:
    """Keep only what `features` need. Saved models store the result, as part of format 1.

    Returns
    -------
    dict
        `features`
            Maps each feature to `{"column": name}`. An indicator adds `"level"`, the folded value
            for which it is 1. Numbers that were written with a unit add `"unit"`.
        `id`
            The name of the id column, or null.
        `missing`
            The spellings of a missing value that `data.missing` added.
        `decimal`
            The training table's decimal mark, or null if it showed none.
        `positions`
            Null, unless the training table had no header. Then `{"width": ..., "label": ...}` gives
            its number of columns and the label's position from 1, and names are `column N`.
    """
    return schema | {"features": {name: schema["features"][name] for name in features}}


def write_model(path_of: Callable[[str], Path], model: Model, schema: dict[str, Any]) -> None:
    """Write a model, and the `schema` that turns a new table into its features."""
    classifier, classes = model.classifier, np.array(model.classes)
    samples, features, scaler = tables = [path_of(name) for name in TABLES]
    write_table(samples, {"row": model.rows, "label": classes[classifier.labels]})
    write_matrix(features, model.features, classifier.values)
    write_table(
        scaler,
        {"feature": np.array(model.features), "fill": classifier.fill, "scale": classifier.scale},
    )
    description = {
        "format_version": FORMAT_VERSION,
        **{name: getattr(classifier, name) for name in _VOTING},
        "classes": model.classes,
        "positive": None if model.positive is None else model.classes[model.positive],
        "threshold": model.threshold,
        "usual_distance": model.usual_distance,
        "schema": narrow_schema(schema, model.features),
    }
    description["checksum"] = _checksum(description, tables)
    path_of(DESCRIPTION).write_text(json.dumps(description, indent=1) + "\n")


def read_model(folder: Path) -> tuple[Model, dict[str, Any]]:
    """Read a model and its schema, or refuse one that is not exactly as it was written."""
    description = _verified_description(folder)
    samples, features, scaler = (folder / name for name in TABLES)
    rows, fitted = read_columns(samples), read_columns(scaler)
    names, values = read_matrix(features)
    classes, positive = description["classes"], description["positive"]
    code = {name: position for position, name in enumerate(classes)}
    classifier = Classifier(
        values=values,
        labels=np.array([code[label] for label in rows["label"]]),
        fill=fitted["fill"],
        scale=fitted["scale"],
        n_classes=len(classes),
        **{name: description[name] for name in _VOTING},
    )
    model = Model(
        classifier,
        rows["row"],
        names,
        classes,
        usual_distance=description["usual_distance"],
        positive=code.get(positive),
        threshold=description["threshold"],
    )
    return model, description["schema"]


def _verified_description(folder: Path) -> dict[str, Any]:
    if not (folder / DESCRIPTION).is_file():
        raise UserError(
            f"{folder} is not a model: it has no {DESCRIPTION}.\n"
            "Name the model folder of a finished run, such as results/model."
        )
    damaged = UserError(
        f"The model in {folder} is damaged: a file is missing or has changed.\n"
        "Copy the whole folder again, or rerun its study."
    )
    try:
        description = dict(json.loads((folder / DESCRIPTION).read_bytes()))
        version = description["format_version"]
        expected = description.pop("checksum", None)
        found = version == FORMAT_VERSION and _checksum(description, [folder / t for t in TABLES])
    except (OSError, ValueError, TypeError, KeyError):
        raise damaged from None
    if version != FORMAT_VERSION:
        raise UserError(
            f"The model in {folder} has format version {version!r}, and this knnflow reads "
            f"version {FORMAT_VERSION}.\nUpgrade knnflow."
        )
    if found != expected:
        raise damaged
    return description


def _checksum(description: dict[str, Any], tables: list[Path]) -> str:
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for table in tables:
        digest.update(table.read_bytes())
    return digest.hexdigest()
