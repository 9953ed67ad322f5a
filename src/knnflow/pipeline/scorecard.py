"""The tables that score every model on the hold-out."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from knnflow.data.stored.outcomes import Outcomes
from knnflow.data.stored.study import Study
from knnflow.method.metrics import confusion_counts, measure
from knnflow.method.uncertainty import paired_p_value

Lines = Iterator[dict[str, Any]]


def confusion_lines(outcomes: Outcomes, validation: Study) -> Lines:
    """Count each model's answers by true and predicted class, zeros included."""
    classes = validation.classes
    for (model, k), outcome in outcomes.items():
        counts = confusion_counts(validation.labels, outcome.predicted, len(classes))
        for label, row in zip(classes, counts.tolist(), strict=True):
            for predicted, count in zip(classes, row, strict=True):
                yield {
                    "model": model,
                    "k": k,
                    "label": label,
                    "predicted": predicted,
                    "count": count,
                }


def metric_lines(
    outcomes: Outcomes, validation: Study, *, positive: int | None, seed: int
) -> Lines:
    """Give each model's metrics with their intervals."""
    for (model, k), outcome in outcomes.items():
        estimates = measure(
            validation.labels,
            validation.groups,
            outcome,
            classes=validation.classes,
            positive=positive,
            seed=seed,
        )
        for metric, estimate in estimates.items():
            yield {"model": model, "k": k, "metric": metric, **estimate._asdict()}


def comparison_lines(outcomes: Outcomes, validation: Study) -> Lines:
    """Test each other model against the first, which is the selected one."""
    selected_wrong, *others = (o.predicted != validation.labels for o in outcomes.values())
    for (model, k), wrong in zip(list(outcomes)[1:], others, strict=True):
        yield {
            "model": model,
            "k": k,
            "difference": float(wrong.mean() - selected_wrong.mean()),
            "only_selected_wrong": int(np.sum(selected_wrong & ~wrong)),
            "only_model_wrong": int(np.sum(wrong & ~selected_wrong)),
            "p_value": paired_p_value(selected_wrong, wrong, validation.groups),
        }
