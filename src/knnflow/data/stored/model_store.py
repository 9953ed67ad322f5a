"""A model on disk: JSON and Parquet, with a format version and a checksum."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from knnflow.data.stored.model_files import (
    DESCRIPTION,
    DISTANCES,
    FEATURES,
    FORMAT_VERSION,
    SAMPLES,
    SCALER,
    TABLES,
)
from knnflow.data.stored.parquet import read_columns, read_matrix, write_matrix, write_table
from knnflow.errors import UserError
from knnflow.method.arrays import FloatArray
from knnflow.method.classifier import Classifier
from knnflow.method.learned.calibration import Calibration
from knnflow.method.learned.classifier import LearnedClassifier, Member, Tuning
from knnflow.method.learned.distance import LearnedDistance, Space
from knnflow.method.model import AnyClassifier, Model

_VOTING = ("k", "distance", "weights", "vote_ties")
_UNSAID_IN_FORMAT_1: dict[str, Any] = {"model": "plain", "class_weights": None}


def narrow_schema(schema: dict[str, Any], features: Sequence[str]) -> dict[str, Any]:
    """Keep only what `features` need. `knnflow.data.cleaning.schema` lists the keys."""
    return schema | {"features": {name: schema["features"][name] for name in features}}


def write_model(folder: Path, model: Model, schema: dict[str, Any]) -> None:
    """Write a model, and the `schema` that turns a new table into its features."""
    classifier, classes = model.classifier, np.array(model.classes)
    if isinstance(classifier, LearnedClassifier):
        kind, scale = "learned", classifier.yardstick.scale
        rules, arrays = dict.fromkeys(_VOTING) | classifier.describe(), _arrays_of(classifier)
    else:
        kind, scale = "plain", classifier.scale
        rules, arrays = {name: getattr(classifier, name) for name in _VOTING}, {}
    folder.mkdir(parents=True, exist_ok=True)
    samples, features, scaler, distances = (folder / name for name in TABLES[FORMAT_VERSION])
    write_table(samples, {"row": model.rows, "label": classes[classifier.labels]})
    write_matrix(features, model.features, classifier.values)
    write_table(
        scaler, {"feature": np.array(model.features), "fill": classifier.fill, "scale": scale}
    )
    write_table(
        distances,
        {
            "array": np.array(list(arrays), str).repeat([a.size for a in arrays.values()]),
            "value": np.concatenate([[], *arrays.values()], axis=None),
        },
    )
    class_weights = classifier.class_weights
    description = {
        "format_version": FORMAT_VERSION,
        "model": kind,
        **rules,
        "classes": model.classes,
        "class_weights": None if class_weights is None else class_weights.tolist(),
        "positive": None if model.positive is None else model.classes[model.positive],
        "threshold": model.threshold,
        "usual_distance": model.usual_distance,
        "schema": narrow_schema(schema, model.features),
    }
    description["checksum"] = _checksum(description, folder)
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=1) + "\n")


def read_model(folder: Path) -> tuple[Model, dict[str, Any]]:
    """Read a model and its schema, or refuse one that is not exactly as it was written."""
    description = _UNSAID_IN_FORMAT_1 | _verified_description(folder)
    rows, fitted = read_columns(folder / SAMPLES), read_columns(folder / SCALER)
    names, values = read_matrix(folder / FEATURES)
    classes, class_weights = description["classes"], description["class_weights"]
    code = {name: position for position, name in enumerate(classes)}
    common: dict[str, Any] = {
        "values": values,
        "labels": np.array([code[label] for label in rows["label"]]),
        "fill": fitted["fill"],
        "n_classes": len(classes),
        "class_weights": None if class_weights is None else np.array(class_weights),
    }
    classifier: AnyClassifier
    match description["model"]:
        case "plain":
            voting = {name: description[name] for name in _VOTING}
            classifier = Classifier(scale=fitted["scale"], **voting, **common)
        case "learned":
            classifier = _read_learned(folder / DISTANCES, description, common)
        case unknown:
            raise ValueError(f"Unknown kind of model: {unknown!r}")
    model = Model(
        classifier,
        rows["row"],
        names,
        classes,
        usual_distance=description["usual_distance"],
        positive=code.get(description["positive"]),
        threshold=description["threshold"],
    )
    return model, description["schema"]


def _arrays_of(classifier: LearnedClassifier) -> dict[str, FloatArray]:
    arrays = {"knots": classifier.knots}
    for number, space in enumerate(classifier.spaces):
        arrays[f"heights_{number}"] = space.heights
        if space.projection is not None:
            arrays[f"projection_{number}"] = space.projection
    return arrays | {f"scale_{n}": m.distance.scale for n, m in enumerate(classifier.members)}


def _read_learned(
    path: Path, description: dict[str, Any], common: dict[str, Any]
) -> LearnedClassifier:
    names, values = read_columns(path).values()
    starts = np.flatnonzero(names != np.roll(names, 1))
    arrays = {
        name: flat.reshape(len(common["fill"]), -1)
        for name, flat in zip(names[starts], np.split(values, starts[1:]), strict=True)
    }
    spaces = {
        number: Space(arrays[f"heights_{number}"], arrays.get(f"projection_{number}"))
        for number in {member["space"] for member in description["members"]}
    }
    members = []
    for number, member in enumerate(description["members"]):
        space, scale = spaces[member["space"]], arrays[f"scale_{number}"].ravel()
        distance = LearnedDistance(member["name"], space, scale, member["metric"])
        ks, weights = np.array(member["ks"]), np.array(member["weights"])
        members.append(Member(distance, ks, weights))
    return LearnedClassifier(
        knots=arrays["knots"],
        members=tuple(members),
        calibration=Calibration(**description["calibration"]),
        tuning=Tuning(**description["tuning"]),
        **common,
    )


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
        found = version in TABLES and _checksum(description, folder)
    except (OSError, ValueError, TypeError, KeyError):
        raise damaged from None
    if version not in TABLES:
        raise UserError(
            f"The model in {folder} has format version {version!r}, and this knnflow reads "
            f"versions up to {FORMAT_VERSION}.\nUpgrade knnflow."
        )
    if found != expected:
        raise damaged
    return description


def _checksum(description: dict[str, Any], folder: Path) -> str:
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    for table in TABLES[description["format_version"]]:
        digest.update((folder / table).read_bytes())
    return digest.hexdigest()
