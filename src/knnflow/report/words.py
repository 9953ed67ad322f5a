"""Phrases that the figures and the page share."""

from collections.abc import Iterable, Mapping
from typing import Any

from knnflow.phrases import counted

Summary = Mapping[str, Any]
OTHER_AXES = ("scaling", "ranking", "distance", "weights")

_NAMES = {
    "anova": "ANOVA",
    "euclidean": "Euclidean",
    "manhattan": "Manhattan",
    "minmax": "min-max",
    "mrmr": "mRMR",
    "none": "no",
}


def listed(items: Iterable[object], conjunction: str = "and") -> str:
    """Return "a, b and c"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def leading_note(shown: int, total: int, what: str) -> str:
    """Say that a figure shows only some of its subjects, if it does."""
    return f"Showing {shown:,} of {total:,} {what}. " if shown < total else ""


def p_value_text(p_value: float) -> str:
    """Return a p-value as journals print it, with enough digits to place it against 0.05."""
    if p_value < 0.001:
        return "< 0.001"
    return f"{p_value:.3f}" if p_value < 0.1 else f"{p_value:.2f}"


def p_statement(p_value: float) -> str:
    """Return "p = 0.031" or "p < 0.001"."""
    return f"p = {p_value_text(p_value)}".replace("= <", "<")


def choice_name(value: str) -> str:
    """Spell the value of a variant axis for a reader."""
    return _NAMES.get(value, value)


def variant_name(cell: Mapping[str, Any], axes: Iterable[str] = OTHER_AXES) -> str:
    """Return "min-max scaling, ANOVA ranking", for the given axes."""
    return ", ".join(f"{choice_name(cell[axis])} {axis}" for axis in axes)


def cell_name(cell: Mapping[str, Any]) -> str:
    """Return "15 features, k = 5"."""
    return f"{counted(cell['n_features'], 'feature')}, k = {cell['k']}"


def varied_axes(summary: Summary) -> list[str]:
    """Return the variant axes along which the search had a choice."""
    return [axis for axis in OTHER_AXES if len(summary["grid"][axis]) > 1]


def metric_name(summary: Summary) -> str:
    """Name what the search minimised."""
    return str(summary["settings"]["select.metric"]).replace("_", " ")


def optimism_note(summary: Summary) -> str:
    """Return the warning that goes wherever a search without refitting is shown."""
    if not summary["optimistic"]:
        return ""
    return "Optimistic: scaling and ranking were fitted once, on rows that the splits then scored. "


def search_label(summary: Summary, quantity: str) -> str:
    """Label an axis or a column of figures that come from the search."""
    return f"{quantity} (optimistic)" if summary["optimistic"] else quantity
