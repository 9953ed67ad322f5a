"""Confusion matrices, as numbers and as a picture."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from knnflow.method.arrays import IntArray
from knnflow.phrases import counted
from knnflow.report.figures.layout import (
    COLOUR_BAR_ROOM,
    MOST_NAMES,
    NARROW,
    add_colour_bar,
    name_columns,
    name_rows,
    panel_figure,
    shorten,
    show_as_percent,
    text_width,
)
from knnflow.report.figures.style import INK, styled
from knnflow.report.records import Record, where
from knnflow.report.words import Summary, leading_note


@styled
def confusion_figure(confusion: Sequence[Record], summary: Summary) -> Figure:
    """Show the chosen model's counts, coloured by their share of the true class."""
    classes = sorted(summary["classes"])
    counts = _matrix(where(confusion, model="selected"), classes)
    sizes = counts.sum(axis=1)
    shown = np.sort(np.argsort(-sizes, kind="stable")[:MOST_NAMES])
    shares = (counts / np.maximum(sizes, 1)[:, None])[np.ix_(shown, shown)]
    counts = counts[np.ix_(shown, shown)]

    names = [shorten(classes[code]) for code in shown]
    room, few = text_width(names), len(shown) <= 10
    side = min(max(2.7, 0.4 * len(shown)), 5.2)
    upright = room + 0.05 < side / len(shown)
    below = 0.13 if upright else room
    figure, (axes,) = panel_figure(
        f"Confusion matrix on the hold-out ({counted(sizes.sum(), 'row')})",
        note=leading_note(len(shown), len(classes), "classes, the largest")
        + ("Numbers are rows." if few else "Numbers are rows; empty cells are zero.")
        + (" With the sensitivity threshold applied." if summary["threshold"] else ""),
        width=max(NARROW, side + room + 1.6),
        left=room + 0.45,
        right=COLOUR_BAR_ROOM,
        bottom=below + 0.42,
    )
    mesh = axes.pcolormesh(*[np.arange(len(shown))] * 2, shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(few | (counts > 0)):
        axes.text(
            column,
            row,
            str(counts[row, column]),
            ha="center",
            va="center",
            size=10 if len(shown) <= 6 else 8 if few else 6,
            color="white" if shares[row, column] > 0.55 else INK,
        )
    name_rows(axes, names)
    name_columns(axes, names, upright=upright)
    axes.set_xlabel("Predicted class", labelpad=72 * below + 9)
    axes.set_ylabel("True class", labelpad=72 * room + 9)
    show_as_percent(add_colour_bar(figure, axes, mesh, "Share of the true class"))
    return figure


def _matrix(confusion: Sequence[Record], classes: Sequence[str]) -> IntArray:
    code = {name: code for code, name in enumerate(classes)}
    counts = np.zeros((len(classes), len(classes)), dtype=np.int64)
    for row in confusion:
        counts[code[row["label"]], code[row["predicted"]]] = row["count"]
    return counts
