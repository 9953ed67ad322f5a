"""Pictures of the table itself. Only the two that compare the partitions see validation rows."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from knnflow.data.names import match_name
from knnflow.data.stored.study import Study
from knnflow.method.arrays import FloatArray
from knnflow.phrases import counted
from knnflow.report.figures.layout import (
    COLOUR_BAR_ROOM,
    MOST_NAMES,
    NARROW,
    WIDE,
    Absent,
    add_colour_bar,
    legend_entry,
    name_axis,
    name_columns,
    name_rows,
    panel_figure,
    shorten,
    show_as_percent,
    text_width,
)
from knnflow.report.figures.points import (
    MOST_LEVELS,
    choose_points,
    class_legend,
    draw_points,
    feature_values,
    points_note,
)
from knnflow.report.figures.style import INK, PALE, styled
from knnflow.report.words import leading_note

# Neutral, because hues stand for classes in the pictures around these.
_TRAINING_COLOUR, _VALIDATION_COLOUR = PALE, INK
_LEADING_PAIRS = ((0, 1), (0, 2), (1, 2), (0, 3))


@styled
def class_balance_figure(study: Study) -> Figure:
    """Show each class's share of the training rows and of the hold-out."""
    n_classes = len(study.classes)
    shown = np.sort(np.argsort(-np.bincount(study.labels), kind="stable")[:MOST_NAMES])
    names = [shorten(study.classes[code]) for code in shown]
    training, validation = study.labels[study.is_training], study.labels[~study.is_training]
    room = text_width(names) + 0.25
    figure, (axes,) = panel_figure(
        "Class balance",
        note=leading_note(len(shown), n_classes, "classes, the largest") + "Numbers are rows.",
        legend=[
            legend_entry(f"Training ({len(training):,})", color=_TRAINING_COLOUR, marker="s"),
            legend_entry(f"Hold-out ({len(validation):,})", color=_VALIDATION_COLOUR, marker="s"),
        ],
        width=max(NARROW, room + 3),
        height=0.5 + 0.25 * len(shown),
        left=room,
    )
    for labels, colour, offset in (
        (training, _TRAINING_COLOUR, -0.2),
        (validation, _VALIDATION_COLOUR, 0.2),
    ):
        counts = np.bincount(labels, minlength=n_classes)[shown]
        bars = axes.barh(
            np.arange(len(shown)) + offset, counts / max(1, len(labels)), 0.4, color=colour
        )
        axes.bar_label(bars, [f"{count:,}" for count in counts], padding=3, size=7)
    name_rows(axes, names)
    show_as_percent(axes.xaxis)
    axes.set(xmargin=0.12, xlabel="Share of the partition")
    return figure


@styled
def scatter_figure(
    training: Study, ranked: Sequence[str], pairs: Sequence[Sequence[str]]
) -> Figure:
    """Plot four pairs of the leading features, then the pairs that the user named."""
    named: list[tuple[str, ...]] = [
        tuple(match_name(name, training.features, setting="plots.pairs") for name in pair)
        for pair in pairs
    ]
    leading = [(ranked[a], ranked[b]) for a, b in _LEADING_PAIRS if b < len(ranked)]
    drawn = list(dict.fromkeys(leading + named))
    if not drawn:
        return Absent("A scatter plot needs two features, and this table has one.")
    points = [choose_points(feature_values(training, pair), training.labels) for pair in drawn]
    figure, panels = panel_figure(
        "Leading features by class" + (", and the pairs asked for" if named else ""),
        note=f"Training rows, in original units. {points_note(points)}",
        legend=class_legend(training.classes),
        count=len(drawn),
        columns=2,
        width=WIDE if len(drawn) > 1 else NARROW,
        height=2.2 if len(drawn) > 1 else None,
    )
    for axes, (across, up), panel_points in zip(panels, drawn, points, strict=True):
        draw_points(axes, panel_points)
        name_axis(axes.xaxis, across)
        name_axis(axes.yaxis, up)
    return figure


def pairwise_correlations(values: FloatArray) -> FloatArray:
    """Return Pearson's r over the rows that have both features; NaN where one is constant there."""
    present = (~np.isnan(values)).astype(np.float64)
    # Taking away one of its own values makes a constant column exactly zero, as a mean would not.
    shifted = np.nan_to_num(values - np.fmin.reduce(values, axis=0))
    rows, sums = present.T @ present, shifted.T @ present
    spread = rows * ((shifted**2).T @ present) - sums**2
    with np.errstate(divide="ignore", invalid="ignore"):
        r: FloatArray = (rows * (shifted.T @ shifted) - sums * sums.T) / np.sqrt(spread * spread.T)
    return r


@styled
def correlations_figure(training: Study, ranked: Sequence[str]) -> Figure:
    """Show which of the leading features repeat each other."""
    if len(ranked) < 2:
        return Absent("A correlation needs two features, and this table has one.")
    shown = ranked[:MOST_NAMES]
    names = [shorten(name) for name in shown]
    r = pairwise_correlations(feature_values(training, shown))
    room = text_width(names) + 0.2
    figure, (axes,) = panel_figure(
        "Correlations between features",
        note=leading_note(len(shown), len(ranked), "features")
        + "Training rows; features in order of rank."
        + (" Grey: undefined, because a feature is constant." if np.isnan(r).any() else ""),
        width=room + 3.4 + 0.065 * len(shown),
        left=room,
        right=COLOUR_BAR_ROOM,
        bottom=room,
    )
    colours = colormaps["RdBu_r"].with_extremes(bad=PALE)
    mesh = axes.pcolormesh(*[np.arange(len(shown))] * 2, r, cmap=colours, vmin=-1, vmax=1)
    name_rows(axes, names)
    name_columns(axes, names, upright=False)
    add_colour_bar(figure, axes, mesh, "Pearson’s r")
    return figure


@styled
def distributions_figure(study: Study, ranked: Sequence[str]) -> Figure:
    """Lay the hold-out's histogram over the training rows', for the leading features."""
    shown = ranked[:6]
    figure, panels = panel_figure(
        "Training and hold-out distributions",
        note=f"The {counted(len(shown), 'leading feature')} of {len(ranked):,}, in original units. "
        "Heights are shares of each partition’s rows that have a value.",
        legend=[
            legend_entry("Training", color=_TRAINING_COLOUR, marker="s"),
            legend_entry("Hold-out", color=_VALIDATION_COLOUR, linestyle="-"),
        ],
        count=len(shown),
        columns=2,
        height=1.0,
        left=0.5,
    )
    for axes, name, column in zip(panels, shown, feature_values(study, shown).T, strict=True):
        present = ~np.isnan(column)
        edges = _bin_edges(column[present])
        training, validation = (
            np.histogram(column[present & side], edges)[0] / max(1, (present & side).sum())
            for side in (study.is_training, ~study.is_training)
        )
        axes.stairs(training, edges, fill=True, color=_TRAINING_COLOUR)
        axes.stairs(validation, edges, color=_VALIDATION_COLOUR, linewidth=1.1)
        if len(levels := np.unique(column[present])) <= 4:
            axes.set_xticks(levels)
        show_as_percent(axes.yaxis)
        axes.locator_params(axis="y", nbins=3)
        name_axis(axes.xaxis, name)
    return figure


def _bin_edges(column: FloatArray) -> FloatArray:
    """Give each level of a discrete feature its own bin, where even bins would draw a comb."""
    levels = np.unique(column)
    if not 1 < len(levels) <= MOST_LEVELS:
        return np.histogram_bin_edges(column, "sturges")
    padded = np.r_[2 * levels[0] - levels[1], levels, 2 * levels[-1] - levels[-2]]
    edges: FloatArray = (padded[:-1] + padded[1:]) / 2
    return edges
