"""Phrases that the figures and the page share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from knnflow.method.grid import NAMED_AXES
from knnflow.method.objectives import OBJECTIVES
from knnflow.phrases import counted

Summary = Mapping[str, Any]
OTHER_AXES = tuple(NAMED_AXES)
SIGNIFICANCE = 0.05

_CHOICES = {value: choice for axis in NAMED_AXES.values() for value, choice in axis.items()}


def listed(items: Iterable[object], conjunction: str = "and") -> str:
    """Return "a, b and c"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def first_of(items: Sequence[object], most: int) -> str:
    """Return "a, b and 3 more"."""
    rest = [f"{len(items) - most:,} more"] if len(items) > most else []
    return listed([*items[:most], *rest])


def capitalised(text: str) -> str:
    """Raise the first letter, and leave the others alone."""
    return text[:1].upper() + text[1:]


def uncapitalised(text: str) -> str:
    """Lower the first letter, and leave the others alone."""
    return text[:1].lower() + text[1:]


def about(count: float) -> str:
    """Write a count of rows, which is a mean where folds were repeated."""
    return f"{count:,.0f}" if count == round(count) else f"about {max(count, 1):,.0f}"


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
    return str(_CHOICES[value].words)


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
    return OBJECTIVES[summary["metric"]].words


def optimism_note(summary: Summary) -> str:
    """Return the warning that goes wherever a search without refitting is shown."""
    if not summary["optimistic"]:
        return ""
    return "Optimistic: scaling and ranking were fitted once, on rows that the splits then scored. "


def search_label(summary: Summary, quantity: str) -> str:
    """Label an axis or a column of figures that come from the search."""
    return f"{quantity} (optimistic)" if summary["optimistic"] else quantity
