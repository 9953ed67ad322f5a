"""Pictures of the two optional checks."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from knnflow.phrases import counted, percent
from knnflow.report.figures.layout import NARROW, legend_entry, panel_figure, show_as_percent
from knnflow.report.figures.style import BLUE, PALE, VERMILION, styled
from knnflow.report.records import Record, pluck
from knnflow.report.words import Summary, metric_name, optimism_note, p_statement, search_label

_MEAN: dict[str, Any] = {"color": BLUE, "linestyle": "-"}
_CONTRAST: dict[str, Any] = {"color": VERMILION, "linestyle": "--"}


@styled
def nested_figure(repeats: Sequence[Record], summary: Summary) -> Figure:
    """Set the error on rows that took no part in a choice against the error that won it."""
    outer = pluck(repeats, "error")
    outer_mean, inner_mean = float(np.mean(outer)), float(np.mean(pluck(repeats, "inner_error")))
    inner = search_label(summary, "Mean in the winners’ own searches")
    figure, (axes,) = panel_figure(
        f"Nested check: the whole procedure, {counted(len(repeats), 'time')}",
        note="Each repeat searches on part of the training rows and scores its winner on the rest. "
        "The search’s own splits learn from fewer rows, so their error can be the larger.",
        legend=[
            legend_entry(f"Mean on rows left out: {percent(outer_mean)}", **_MEAN),
            legend_entry(f"{inner}: {percent(inner_mean)}", **_CONTRAST),
        ],
        width=NARROW,
        height=2.0,
    )
    _draw_histogram(axes, outer, "Error on rows left out", "Repeats")
    axes.axvline(outer_mean, **_MEAN)
    axes.axvline(inner_mean, **_CONTRAST)
    return figure


@styled
def permutations_figure(repeats: Sequence[Record], summary: Summary) -> Figure:
    """Set the search's result against what it finds when the labels mean nothing."""
    check = summary["permutations"]
    figure, (axes,) = panel_figure(
        f"Permutation check: {p_statement(check['p_value'])}",
        note=f"{optimism_note(summary)}With {counted(len(repeats), 'shuffle')}, "
        f"p cannot fall below 1/{len(repeats) + 1}.",
        legend=[
            legend_entry("Shuffled labels", color=PALE, marker="s"),
            legend_entry(f"Real labels: {percent(check['observed'])}", **_CONTRAST),
        ],
        width=NARROW,
        height=2.0,
    )
    across = f"Mean {metric_name(summary)} of the chosen cell"
    _draw_histogram(axes, pluck(repeats, "error"), across, "Shuffles")
    axes.axvline(check["observed"], **_CONTRAST)
    return figure


def _draw_histogram(axes: Axes, errors: Sequence[float], across: str, up: str) -> None:
    # NumPy would give identical errors a bin one unit wide, reaching below zero.
    span = (min(errors), max(*errors, min(errors) + 0.01))
    axes.stairs(*np.histogram(errors, "sturges", span), fill=True, color=PALE)
    axes.use_sticky_edges = False
    axes.set(xlabel=across, ylabel=up, ylim=(0, None))
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    show_as_percent(axes.xaxis)
