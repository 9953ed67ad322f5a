"""The grid as a heat map: whole, and zoomed to its best part."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from knnflow.phrases import counted
from knnflow.report.figures.layout import (
    COLOUR_BAR_ROOM,
    add_colour_bar,
    legend_entry,
    panel_figure,
    show_as_percent,
)
from knnflow.report.figures.style import INK, VERMILION, styled
from knnflow.report.grid import variants
from knnflow.report.records import Record, pluck, where
from knnflow.report.words import (
    Summary,
    cell_name,
    leading_note,
    metric_name,
    optimism_note,
    search_label,
    variant_name,
    varied_axes,
)

_MOST_VARIANTS = 6
_ZOOM_SPAN = 7


@styled
def grid_figure(cells: Sequence[Record], summary: Summary) -> Figure:
    """Show every cell's mean on one colour scale, a panel per variant, the chosen one first."""
    sheets = variants(cells)
    shown, varied = sheets[:_MOST_VARIANTS], varied_axes(summary)
    splits = counted(summary["splits"], "split")
    figure, panels = panel_figure(
        f"Mean {metric_name(summary)} over {splits}",
        note=optimism_note(summary)
        + leading_note(len(shown), len(sheets), "variants: the chosen one and the best others")
        + "Training rows only. Lighter is better.",
        legend=[
            legend_entry(
                f"Chosen: {cell_name(summary['plain'])}",
                marker="s",
                markersize=7,
                markerfacecolor="none",
                markeredgecolor=VERMILION,
                markeredgewidth=1.8,
            ),
            legend_entry("Within one standard error of the best", marker=".", color=INK),
        ],
        count=len(shown),
        columns=2,
        height=1.9 if varied else 2.8,
        left=0.6,
        right=COLOUR_BAR_ROOM,
        top=0.1 + 0.16 * math.ceil(len(varied) / 2),
    )
    scale = _colour_scale([cell for sheet in shown for cell in sheet])
    for axes, sheet in zip(panels, shown, strict=True):
        mesh, positions = _draw_sheet(axes, sheet, scale, most_ticks=8 if varied else 16)
        tied = positions[pluck(sheet, "tied_with_best")]
        axes.plot(*tied.T, "o", markersize=3.5, color=INK, mec="white", mew=0.5)
        lines = [variant_name(sheet[0], varied[i : i + 2]) for i in range(0, len(varied), 2)]
        axes.set_title(",\n".join(lines), size=8)
    _add_error_bar(figure, panels[0], mesh, summary)
    return figure


@styled
def grid_zoom_figure(cells: Sequence[Record], summary: Summary) -> Figure:
    """Print the means around the chosen cell and the lowest one, on a colour scale of their own."""
    sheet = variants(cells)[0]
    anchors = [sheet[0], min(sheet, key=lambda cell: cell["mean"])]
    counts, ks = (_window(sheet, anchors, axis) for axis in ("n_features", "k"))
    shown = [cell for cell in sheet if cell["n_features"] in counts and cell["k"] in ks]
    figure, (axes,) = panel_figure(
        f"The best part of the grid: mean {metric_name(summary)}, in percent",
        note=f"{optimism_note(summary)}With {variant_name(sheet[0])}. Boxed: the chosen cell. "
        "Bold: within one standard error of the best.",
        height=0.7 + 0.24 * len(ks),
        left=0.6,
        right=COLOUR_BAR_ROOM,
    )
    scale = _colour_scale(shown)
    mesh, positions = _draw_sheet(axes, shown, scale, most_ticks=16)
    for cell, (column, row) in zip(shown, positions, strict=True):
        axes.text(
            column,
            row,
            f"{100 * cell['mean']:.2f}",
            ha="center",
            va="center",
            size=min(8, 100 / len(counts)),
            weight="bold" if cell["tied_with_best"] else "normal",
            color="white" if scale(cell["mean"]) > 0.55 else INK,
        )
    _add_error_bar(figure, axes, mesh, summary)
    return figure


def _levels(cells: Sequence[Record], axis: str) -> list[int]:
    return sorted(set(pluck(cells, axis)))


def _window(cells: Sequence[Record], anchors: Sequence[Record], axis: str) -> list[int]:
    """Return a run of an axis's values that holds the anchors, centred where there is room."""
    levels = _levels(cells, axis)
    first, last = sorted(levels.index(cell[axis]) for cell in anchors)
    span = max(_ZOOM_SPAN, last - first + 1)
    start = max(0, min((first + last + 1 - span) // 2, len(levels) - span))
    return levels[start : start + span]


def _colour_scale(cells: Sequence[Record]) -> Normalize:
    means = pluck(cells, "mean")
    # A flat grid would otherwise get a scale around its value, reaching below zero.
    return Normalize(min(means), max(*means, min(means) + 1e-3))


def _draw_sheet(
    axes: Axes, cells: Sequence[Record], scale: Normalize, *, most_ticks: int
) -> tuple[QuadMesh, np.ndarray]:
    """Draw cells of one variant. Return their mesh, and each cell's column and row."""
    counts, ks = _levels(cells, "n_features"), _levels(cells, "k")
    positions = np.array([(counts.index(c["n_features"]), ks.index(c["k"])) for c in cells])
    means = np.full((len(ks), len(counts)), np.nan)
    means[positions[:, 1], positions[:, 0]] = pluck(cells, "mean")
    edges = [np.arange(len(levels) + 1) - 0.5 for levels in (counts, ks)]
    mesh = axes.pcolormesh(*edges, means, cmap="YlGnBu", norm=scale)
    for cell in where(cells, selected=True):
        corner = (counts.index(cell["n_features"]) - 0.5, ks.index(cell["k"]) - 0.5)
        box = Rectangle(corner, 1, 1, fill=False, ec=VERMILION, lw=2.2, clip_on=False, zorder=4)
        axes.add_patch(box)
    for axis, levels, most in ((axes.xaxis, counts, most_ticks), (axes.yaxis, ks, 12)):
        step = math.ceil(len(levels) / most)
        axis.set_ticks(range(0, len(levels), step), map(str, levels[::step]))
    axes.set(xlabel="Number of features", ylabel="k")
    return mesh, positions


def _add_error_bar(figure: Figure, beside: Axes, mesh: QuadMesh, summary: Summary) -> None:
    label = search_label(summary, metric_name(summary).capitalize())
    show_as_percent(add_colour_bar(figure, beside, mesh, label))
