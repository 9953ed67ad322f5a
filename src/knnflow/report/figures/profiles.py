"""Error along one axis of the grid, with the other axes held at the chosen cell."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from knnflow.phrases import counted
from knnflow.report.figures.layout import NARROW, legend_entry, panel_figure, show_as_percent
from knnflow.report.figures.style import BLUE, GREY, MARKERS, PALETTE, VERMILION, blend, styled
from knnflow.report.records import Record, pluck, where
from knnflow.report.words import (
    OTHER_AXES,
    Summary,
    metric_name,
    optimism_note,
    search_label,
    variant_name,
)

_BAND = blend(BLUE, "white", 0.85)
_MEAN: dict[str, Any] = {"color": BLUE, "linestyle": "-", "marker": "o", "zorder": 3}
_CHOSEN: dict[str, Any] = {"color": VERMILION, "marker": "o", "markersize": 9, "mfc": "none"}


@styled
def error_profile_figure(
    cells: Sequence[Record], summary: Summary, along: Literal["k", "n_features"]
) -> Figure:
    """Plot the chosen variant with its uncertainty, and each variant one setting away from it."""
    chosen, metric = summary["plain"], metric_name(summary)
    held = {axis: chosen[axis] for axis in (*OTHER_AXES, "n_features", "k") if axis != along}
    changes = [
        {axis: value}
        for axis in OTHER_AXES
        for value in summary["grid"][axis]
        if value != chosen[axis]
    ]
    styles: list[dict[str, Any]] = [
        {"color": colour, "marker": marker, "linestyle": "--", "linewidth": 1, "markersize": 3}
        for colour, marker, _ in zip(PALETTE[2:], MARKERS[1:], changes, strict=False)
    ]
    subject, at = {
        "k": ("k", counted(chosen["n_features"], "feature")),
        "n_features": ("number of features", f"k = {chosen['k']}"),
    }[along]
    figure, (axes,) = panel_figure(
        f"{metric.capitalize()} by {subject}, at {at}",
        note=optimism_note(summary)
        + "Training rows only; standard errors allow for the splits’ overlap."
        + (" Each dashed line changes one setting of the chosen model." if changes else ""),
        legend=[
            legend_entry("Mean", **_MEAN),
            Patch(color=_BAND, label="± 1 standard error"),
            legend_entry("Chosen", **_CHOSEN),
            *(
                legend_entry(variant_name(change, change), **style)
                for change, style in zip(changes, styles, strict=True)
            ),
        ],
        width=NARROW,
        height=2.3,
    )

    def profile(change: dict[str, str]) -> np.ndarray:
        line = where(cells, **{**held, **change})
        return np.array(sorted((cell[along], cell["mean"], cell["mean_se"]) for cell in line)).T

    for change, style in zip(changes, styles, strict=True):
        axes.plot(*profile(change)[:2], **style)
    x, mean, se = profile({})
    low, high = np.clip([mean - se, mean + se], 0, 1)
    axes.fill_between(x, low, high, color=_BAND)
    axes.vlines(x, low, high, color=blend(BLUE, "white", 0.65), linewidth=1)
    axes.plot(x, mean, **_MEAN)
    axes.plot(chosen[along], mean[x == chosen[along]], mew=1.8, zorder=4, **_CHOSEN)
    _finish(axes, x, subject, search_label(summary, f"Mean {metric}"))
    return figure


@styled
def k_sweep_figure(sweep: Sequence[Record], summary: Summary) -> Figure:
    """Follow the accuracy far past the grid, to where every reference row votes."""
    chosen = summary["plain"]
    majority: dict[str, Any] = {"color": GREY, "linestyle": "--"}
    mark: dict[str, Any] = {"color": VERMILION, "linestyle": ":"}
    figure, (axes,) = panel_figure(
        f"Accuracy as k grows, at {counted(chosen['n_features'], 'feature')}",
        note=f"{optimism_note(summary)}From a sample of the splits’ scored rows, so noisier than "
        "the grid. "
        + (
            "Near rows keep more weight, so accuracy need not fall to the majority rate."
            if chosen["weights"] == "distance"
            else "When every row votes, the largest class always wins."
        ),
        legend=[
            legend_entry("Accuracy", **_MEAN),
            legend_entry("Majority rate", **majority),
            legend_entry(f"Chosen k = {chosen['k']}", **mark),
        ],
        width=NARROW,
        height=2.3,
    )
    ks = pluck(sweep, "k")
    axes.plot(ks, pluck(sweep, "accuracy"), **_MEAN)
    axes.plot(ks, pluck(sweep, "majority_rate"), **majority)
    axes.axvline(chosen["k"], **mark)
    _finish(axes, np.array(ks), "k", search_label(summary, "Mean accuracy"))
    return figure


def _finish(axes: Axes, counts: np.ndarray, across: str, up: str) -> None:
    """Label the axes, with a log scale where the counts span too much for a linear one."""
    across = across if across == "k" else across.capitalize()
    if counts.max() >= 30 * counts.min():
        axes.set_xscale("log")
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter("{x:,.0f}")
        across += " (log scale)"
    elif len(counts) <= 10:
        axes.set_xticks(counts)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
    show_as_percent(axes.yaxis)
    axes.set(xlabel=across, ylabel=up)
