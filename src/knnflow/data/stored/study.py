"""The clean, partitioned table that most stages start from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from knnflow.data.names import match_name
from knnflow.data.stored.parquet import read_columns, read_matrix
from knnflow.errors import UserError
from knnflow.method.arrays import BoolArray, FloatArray, IntArray
from knnflow.method.splits import number_groups


@dataclass(frozen=True)
class Study:
    """Rows as arrays. Features and classes are sorted by name, which is what settles ties."""

    rows: IntArray
    labels: IntArray
    classes: list[str]
    groups: IntArray
    features: list[str]
    values: FloatArray
    is_training: BoolArray

    def training(self) -> "Study":
        """Keep the training rows."""
        return self._keep(self.is_training)

    def validation(self) -> "Study":
        """Keep the hold-out."""
        return self._keep(~self.is_training)

    def label_names(self) -> np.ndarray:
        """Give each row's label as text."""
        return np.array(self.classes)[self.labels]

    def columns_of(self, features: Sequence[str]) -> IntArray:
        """Find features by their exact names."""
        position = {name: column for column, name in enumerate(self.features)}
        return np.array([position[name] for name in features])

    def positive_class(self, name: str | None) -> int | None:
        """Find the class that `data.positive` names."""
        if name is None:
            return None
        positive = self.classes.index(match_name(name, self.classes, setting="data.positive"))
        if positive not in self.labels[self.is_training]:
            raise UserError(
                f'data.positive: no training row is "{name}", so no model could find it.\n'
                "Name another class, or move some of its rows out of the hold-out."
            )
        return positive

    def features_named(self, names: Sequence[str], *, setting: str) -> list[str]:
        """Find the features that a user names. A category stands for all its indicators."""
        meanings: dict[str, list[str]] = {}
        for feature in self.features:
            meanings.setdefault(feature.partition("=")[0], []).append(feature)
        meanings |= {feature: [feature] for feature in self.features}
        matches = (match_name(name, list(meanings), setting=setting) for name in names)
        return list(dict.fromkeys(feature for match in matches for feature in meanings[match]))

    def _keep(self, kept: BoolArray) -> "Study":
        return replace(
            self,
            rows=self.rows[kept],
            labels=self.labels[kept],
            groups=self.groups[kept],
            values=self.values[kept],
            is_training=self.is_training[kept],
        )


def load_study(results: Path, features: list[str] | None = None) -> Study:
    """Read the results of load_and_clean and split, with all features or those listed."""
    samples = read_columns(results / "clean/samples.parquet", ["row", "group", "label"])
    partition = read_columns(results / "split/partition.parquet", ["partition"])["partition"]
    names, values = read_matrix(results / "clean/features.parquet", features)
    by_name = sorted(range(len(names)), key=names.__getitem__)
    classes, labels = encode(samples["label"])
    return Study(
        rows=samples["row"],
        labels=labels,
        classes=classes,
        groups=number_groups(samples["group"]),
        features=sorted(names),
        values=values.reshape(len(labels), len(names))[:, by_name],
        is_training=partition == "train",
    )


def encode(texts: np.ndarray) -> tuple[list[str], IntArray]:
    """Give the distinct texts in order, and each row's position among them."""
    distinct = sorted(set(texts))
    code = {text: position for position, text in enumerate(distinct)}
    return distinct, np.array([code[text] for text in texts])
