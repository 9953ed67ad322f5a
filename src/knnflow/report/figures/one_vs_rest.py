"""The delivered model's validation, class by class, and the words for how it was done."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from knnflow.method.arrays import BoolArray, FloatArray
from knnflow.report.figures.points import largest_classes
from knnflow.validation.answers import Validation


@dataclass(frozen=True)
class OneVsRest:
    """One class against the rest. The model's answers are repeats x rows."""

    name: str
    code: int
    is_member: BoolArray
    is_called: BoolArray
    probability: FloatArray  # a plain model's share of the vote

    @property
    def recall(self) -> float:
        """The share of the class's rows that were found."""
        return float(self.is_called[:, self.is_member].mean())


def read_one_vs_rest(predictions: Path, validation: Validation) -> list[OneVsRest]:
    """Set the positive class against the rest, or else each of the largest classes.

    A class that has none of the validated rows, or all, is left out.
    """
    labels, classes, file = validation.labels, validation.classes, pq.ParquetFile(predictions)
    codes = [validation.positive]
    if validation.positive is None:
        codes = largest_classes(labels, len(classes)).tolist()
    kind = "probability" if f"probability_{classes[0]}" in file.schema_arrow.names else "share"
    wanted = {code: f"{kind}_{classes[code]}" for code in codes if code is not None}
    table = file.read(["predicted", *wanted.values()], use_threads=False).to_pandas()
    return [
        OneVsRest(
            classes[code],
            code,
            labels == code,
            (table["predicted"] == classes[code]).to_numpy().reshape(-1, len(labels)),
            table[column].to_numpy().reshape(-1, len(labels)),
        )
        for code, column in wanted.items()
        if 0 < np.sum(labels == code) < len(labels)
    ]


def validated_where(validation: Validation) -> str:
    """End a title with "on the hold-out" or "in 3 × 5 outer folds"."""
    if validation.folds is None:
        return "on the hold-out"
    repeats = len(validation.folds)
    return f"in {f'{repeats} × ' if repeats > 1 else ''}{validation.folds.max() + 1} outer folds"
