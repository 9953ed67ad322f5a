"""Several models' answers on the hold-out, on disk: one line per model and row."""

from pathlib import Path

import numpy as np

from knnflow.data.stored.parquet import read_columns, write_table
from knnflow.data.stored.study import Study
from knnflow.method.outcome import Outcome

Outcomes = dict[tuple[str, int | None], Outcome]  # by the model's name and its k


def write_outcomes(path: Path, outcomes: Outcomes, validation: Study) -> None:
    """Write each model's answer for each row."""
    predicted, score, probability = map(np.concatenate, zip(*outcomes.values(), strict=True))
    columns = {
        "model": [name for name, _ in outcomes for _ in validation.rows],
        "k": [k for _, k in outcomes for _ in validation.rows],
        "row": np.tile(validation.rows, len(outcomes)),
        "predicted": np.array(validation.classes)[predicted],
    }
    write_table(path, columns | {"score": score, "probability": probability})


def read_outcomes(path: Path, validation: Study) -> Outcomes:
    """Read what `write_outcomes` wrote."""
    columns = {name: c.reshape(-1, len(validation.rows)) for name, c in read_columns(path).items()}
    predicted = np.searchsorted(np.array(validation.classes, object), columns["predicted"])
    models = zip(columns["model"][:, 0].tolist(), columns["k"][:, 0].tolist(), strict=True)
    answers = map(Outcome, predicted, columns["score"], columns["probability"])
    return dict(zip(models, answers, strict=True))
