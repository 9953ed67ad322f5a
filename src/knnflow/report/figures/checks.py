"""Pictures of the two optional checks."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from knnflow.method.objectives import OBJECTIVES
from knnflow.phrases import counted, percent
from knnflow.report.figures.style import BLUE, PALE, VERMILION, styled
from knnflow.report.figures.subplots import Chart, legend_entry, panel_figure, show_as_percent
from knnflow.report.words import Summary, optimism_note, p_statement, search_label

_MEAN: dict[str, Any] = {"color": BLUE, "linestyle": "-"}
_CONTRAST: dict[str, Any] = {"color": VERMILION, "linestyle": "--"}


@styled
def nested_figure(repeats: pd.DataFrame, summary: Summary) -> Chart:
    """Set the error on rows that took no part in a choice against the error that won it."""
    check = summary["nested"]
    means = [("Mean on rows left out", check["error"], _MEAN)]
    note = "Each repeat fits to part of the training rows, and is scored on the rest. "
    # The search's error is the plain model's, and says nothing about another's.
    if summary["selected"]["model"] == "plain":
        inner = search_label(summary, "Mean in the winners’ own searches")
        means.append((inner, check["inner_error"], _CONTRAST))
        note += "The search’s own splits learn from fewer rows, so their error can be the larger."
    figure, (axes,) = panel_figure(
        f"Nested check: the whole procedure, {counted(len(repeats), 'time')}",
        note=note,
        legend=[legend_entry(f"{name}: {percent(mean)}", **style) for name, mean, style in means],
        height=2.0,
    )
    _draw_histogram(axes, repeats["error"], "Error on rows left out", "Repeats")
    for _, mean, style in means:
        axes.axvline(mean, **style)
    return figure


@styled
def permutations_figure(repeats: pd.DataFrame, summary: Summary) -> Chart:
    """Set the search's result against what it finds when the labels mean nothing."""
    check = summary["permutations"]
    figure, (axes,) = panel_figure(
        f"Permutation check of the plain search: {p_statement(check['p_value'])}",
        note=f"{optimism_note(summary)}With {counted(len(repeats), 'shuffle')}, "
        f"p cannot fall below 1/{len(repeats) + 1}.",
        legend=[
            legend_entry("Shuffled labels", color=PALE, marker="s"),
            legend_entry(f"Real labels: {percent(check['observed'])}", **_CONTRAST),
        ],
        height=2.0,
    )
    across = f"Mean {OBJECTIVES[summary['metric']].words} of the chosen cell"
    _draw_histogram(axes, repeats["error"], across, "Shuffles")
    axes.axvline(check["observed"], **_CONTRAST)
    return figure


def _draw_histogram(axes: Axes, errors: "pd.Series[float]", across: str, up: str) -> None:
    # NumPy would give identical errors a bin one unit wide, reaching below zero.
    span = (min(errors), max(*errors, min(errors) + 0.01))
    axes.stairs(*np.histogram(errors, "sturges", span), fill=True, color=PALE)
    axes.use_sticky_edges = False
    axes.set(xlabel=across, ylabel=up, ylim=(0, None))
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    show_as_percent(axes.xaxis)
