"""The Methods sentences for the intervals and tests that the tables say were used."""

from collections.abc import Iterable, Mapping
from typing import Any

from knnflow.validation.calibration import CALIBRATION_METHOD
from knnflow.validation.intervals import INTERVAL_STEPS
from knnflow.validation.metrics import METRICS, metric_named
from knnflow.validation.significance import TEST_STEPS
from knnflow.validation.variance import FOLD_VARIANCE_METHOD

Lines = Iterable[Mapping[Any, Any]]


def describe_intervals(metrics: Lines) -> list[str]:
    """Say how the intervals in some lines of the metrics or subgroups table were computed."""
    used = _titles_by_method((line["metric"], line["interval"]) for line in metrics)
    sentences = [
        f"95% intervals ({', '.join(titles)}) came from {_spell(method, INTERVAL_STEPS)}."
        for method, titles in used.items()
    ]
    is_calibrated = any(METRICS["calibration_intercept"].title in each for each in used.values())
    in_folds = any("folds" in method.split("+") for method in used)
    return sentences + [FOLD_VARIANCE_METHOD] * in_folds + [CALIBRATION_METHOD] * is_calibrated


def describe_tests(comparisons: Lines) -> list[str]:
    """Say how the models in the comparisons table were tested against the delivered one."""
    used = _titles_by_method(
        pair
        for line in comparisons
        for pair in ((line["metric"], line["test"]), ("auc", line["auc_test"]))
    )
    sentences = [
        f"Differences in {' and '.join(titles)} were tested by {_spell(method, TEST_STEPS)}."
        for method, titles in used.items()
    ]
    return sentences + ["Tests were two-sided and not adjusted for their number."] * bool(used)


def _titles_by_method(pairs: Iterable[tuple[str, object]]) -> dict[str, list[str]]:
    used: dict[str, list[str]] = {}
    for metric, method in dict.fromkeys(pairs):
        if isinstance(method, str):  # an undefined figure has none
            titles, title = used.setdefault(method, []), metric_named(metric).title
            titles += [title] * (title not in titles)
    return used


def _spell(method: str, steps: Mapping[str, str]) -> str:
    return ", ".join(steps[step] for step in method.split("+"))
