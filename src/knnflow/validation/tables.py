"""The tables under validate/. Under folds, a count is the mean over the repeats."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from knnflow.validation.answers import ModelAnswers, Validation
from knnflow.validation.calibration import calibration_curve
from knnflow.validation.curves import THRESHOLDS, net_benefit
from knnflow.validation.metrics import METRICS, measure
from knnflow.validation.significance import (
    AucComparison,
    ErrorComparison,
    compare_aucs,
    compare_errors,
)
from knnflow.validation.statistic import area_under_roc

MOST_CLASSES_WITH_ZEROS = 30

_ESTIMATE = ("metric", "value", "low", "high", "interval", "count", "total")
_TEXT = ("model", "metric", "interval", "test", "auc_test", "label", "predicted", "column", "level")
_TYPES = dict.fromkeys(_TEXT, "str") | {"k": "Int64", "rows": "int64"}


def metrics_table(validation: Validation, models: ModelAnswers) -> pd.DataFrame:
    """Give each model's metrics with their intervals. A proportion is `count` of `total`."""
    lines = (
        (*model, name, *estimate)
        for model, answers in models.items()
        for name, estimate in measure(validation, answers).items()
    )
    return _table(lines, ("model", "k", *_ESTIMATE))


def confusion_table(validation: Validation, models: ModelAnswers) -> pd.DataFrame:
    """Count each model's answers by true and predicted class. Many classes list no zeros."""
    classes, size = np.array(validation.classes, object), len(validation.classes)
    always = np.arange(size**2 if size <= MOST_CLASSES_WITH_ZEROS else 0)
    tables = []
    for (model, k), answers in models.items():
        found = (validation.labels * size + answers.predicted).ravel()
        cells, counts = np.unique(np.append(found, always), return_counts=True)
        counts[: len(always)] -= 1
        names = {"label": classes[cells // size], "predicted": classes[cells % size]}
        count = counts / len(answers.predicted)
        tables.append(pd.DataFrame({"model": model, "k": k, **names, "count": count}))
    return _typed(pd.concat(tables, ignore_index=True), _whole(validation, "count"))


def comparisons_table(validation: Validation, models: ModelAnswers, *, metric: str) -> pd.DataFrame:
    """Test each other model against the delivered one, on `metric` and on the AUC."""
    areas = {
        model: area_under_roc(validation, answers.score)
        for model, answers in models.items()
        if METRICS["auc"].applies_to(validation, answers)
    }
    (delivered, selected), *others = models.items()
    lines = []
    for model, answers in others:
        by_auc = AucComparison()
        if delivered in areas and model in areas:
            by_auc = compare_aucs(validation, areas[delivered], areas[model])
        by_error = compare_errors(validation, selected, answers, metric)
        lines.append((*model, metric, *by_error, *by_auc))
    columns = ("model", "k", "metric", *ErrorComparison._fields, *AucComparison._fields)
    return _table(lines, columns, _whole(validation, "only_selected_wrong", "only_model_wrong"))


def calibration_table(validation: Validation, models: ModelAnswers) -> pd.DataFrame:
    """Give the delivered model's smooth calibration curve, with a pointwise 95% band."""
    selected = next(iter(models.values()))
    if not METRICS["brier"].applies_to(validation, selected):
        return _table([], ("probability", "observed", "low", "high"))
    return pd.DataFrame(calibration_curve(validation, selected.probability))


def net_benefit_table(validation: Validation, models: ModelAnswers) -> pd.DataFrame:
    """Give the decision curves of the models with probabilities, `treat_all` and `treat_none`."""
    probabilities = {
        model: answers.probability
        for model, answers in models.items()
        if METRICS["brier"].applies_to(validation, answers)
    }
    if probabilities:
        everyone = np.ones(len(validation.labels))
        probabilities |= {("treat_all", None): everyone, ("treat_none", None): 0 * everyone}
    lines = (
        (*model, *point)
        for model, probability in probabilities.items()
        for point in zip(THRESHOLDS, net_benefit(validation.is_positive, probability), strict=True)
    )
    return _table(lines, ("model", "k", "threshold", "net_benefit"))


def subgroups_table(
    validation: Validation, models: ModelAnswers, columns: pd.DataFrame
) -> pd.DataFrame:
    """Give the delivered model's metrics in each level of each column. Gaps are a null level."""
    selected, lines = next(iter(models.values())), []
    for column, cells in columns.items():
        codes, levels = pd.factorize(cells, sort=True, use_na_sentinel=False)
        members = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
        for level, rows in zip(levels, members, strict=True):
            estimates = measure(validation.take(rows), selected.take(rows), per_class=False)
            lines += [(column, level, len(rows), name, *found) for name, found in estimates.items()]
    return _table(lines, ("column", "level", "rows", *_ESTIMATE))


def _whole(validation: Validation, *counts: str) -> Sequence[str]:
    """Name the counts that are whole numbers, as they are in a hold-out."""
    return counts if validation.folds is None else ()


def _table(
    lines: Iterable[tuple[Any, ...]], columns: Sequence[str], whole: Sequence[str] = ()
) -> pd.DataFrame:
    return _typed(pd.DataFrame(list(lines), columns=list(columns)), whole)


def _typed(table: pd.DataFrame, whole: Sequence[str]) -> pd.DataFrame:
    """Give each column its type, which an empty or all-null column would not show."""
    types = _TYPES | dict.fromkeys(whole, "int64")
    return table.astype({name: types.get(name, "float64") for name in table.columns})
