"""Figures laid out by arithmetic, in inches.

matplotlib's layout engines draw a figure twice, and drawing is most of what a picture costs.
"""

import math
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, MaxNLocator

from knnflow.report.figures.style import GREY, SMALL_FONT_SIZE, styled

WIDE, NARROW = 7.0, 4.8  # a journal's page and a column and a half
MOST_NAMES = 30
COLOUR_BAR_ROOM = 0.85
_EDGE, _GAP, _LINE = 0.12, 0.15, 0.165
_AXIS_NAME_ROOM = 2.4
_POINTS_PER_INCH = 72


class Chart(Figure):
    """A figure that knows its title and its note, which the page needs as text."""

    title = note = ""


class Absent(NamedTuple):
    """Why a study cannot have some figure."""

    reason: str


def panel_figure(
    title: str,
    *,
    note: str = "",
    legend: Sequence[Artist] = (),
    count: int = 1,
    columns: int = 1,
    width: float = WIDE,
    height: float | None = None,
    left: float | Sequence[float] = 0.7,
    right: float = 0.0,
    top: float = 0.1,
    bottom: float = 0.5,
    projection: str | None = None,
) -> tuple[Chart, list[Axes]]:
    """Make a figure of `count` equal panels, with a title and legend above and a note below.

    `width` is the figure's and `height` a panel's (square if left out). `left`, `top` and `bottom`
    are the room for text around each panel, `left` perhaps by column; `right` follows the last one.
    """
    columns = min(columns, count)
    lefts = np.broadcast_to(left, columns).cumsum().tolist()
    panel_width = (width - right - _EDGE - lefts[-1]) / columns - _GAP
    height = height or panel_width
    row_height = top + height + bottom

    titles = textwrap.wrap(title, int(width * 11))
    notes = textwrap.wrap(note, int(width * 16.3))
    entry_width = text_width([str(entry.get_label()) for entry in legend]) + 0.5
    legend_columns = max(1, int((width - 2 * _EDGE + 0.15) / entry_width))
    below_title = _EDGE + 0.2 * len(titles)
    header = below_title + _LINE * math.ceil(len(legend) / legend_columns) + 0.05
    total = header + row_height * math.ceil(count / columns) + 0.14 * len(notes) + _EDGE

    figure = Chart(figsize=(width, total))
    figure.title, figure.note = title, note
    margin = _EDGE / width
    figure.text(margin, 1 - _EDGE / total, "\n".join(titles), size=10, weight="bold", va="top")
    figure.text(margin, 0.08 / total, "\n".join(notes), size=7.5, color=GREY, va="bottom")
    if legend:
        figure.legend(
            handles=legend,
            loc="upper left",
            bbox_to_anchor=(margin, 1 - below_title / total),
            ncols=legend_columns,
            borderaxespad=0,
            borderpad=0.1,
            columnspacing=1.4,
            handletextpad=0.5,
            labelspacing=0.4,
        )

    panels = []
    for row, column in (divmod(index, columns) for index in range(count)):
        x = lefts[column] + column * (panel_width + _GAP)
        y = total - header - row * row_height - top - height
        box = (x / width, y / total, panel_width / width, height / total)
        axes = figure.add_axes(box, projection=projection)
        axes.locator_params(nbins=5)
        panels.append(axes)
    return figure, panels


@styled
def absent_figure(reason: str) -> Figure:
    """Stand in for a picture that this table cannot have."""
    figure = Figure(figsize=(NARROW, 0.8))
    figure.text(0.5, 0.5, textwrap.fill(reason, 65), ha="center", va="center", color=GREY)
    return figure


def legend_entry(label: str, **style: Any) -> Line2D:
    """Return a legend entry for points, or for a line if `linestyle` is given."""
    return Line2D([], [], label=label, **{"linestyle": "none", "markersize": 5, **style})


def shorten(name: str, length: int = 36) -> str:
    """Fit a name on one short line. The middle goes, since long names tend to differ at an end."""
    name = " ".join(name.split())
    if len(name) <= length:
        return name
    return f"{name[: length // 2]}…{name[-((length - 1) // 2) :]}"


def text_width(texts: Sequence[str]) -> float:
    """Return the inches that the widest of these small texts needs."""
    font = FontProperties(size=SMALL_FONT_SIZE)
    widths = (text_to_path.get_text_width_height_descent(t, font, ismath=False)[0] for t in texts)
    return max(widths, default=0.0) / _POINTS_PER_INCH


def name_axis(axis: Axis, name: str) -> None:
    """Label an axis with a feature's name, cut to the room that a panel has for it."""
    name = shorten(name, 60)
    while text_width([name]) > _AXIS_NAME_ROOM:
        name = shorten(name, len(name) - 2)
    axis.set_label_text(name, size=SMALL_FONT_SIZE)


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Name the positions 0, 1, ... from the top down. Plain texts cost a third of ticks."""
    axes.set(yticks=[], ylim=(len(names) - 0.5, -0.5))
    place = axes.get_yaxis_transform()
    for row, name in enumerate(names):
        axes.text(-0.012, row, name, transform=place, ha="right", va="center", size=SMALL_FONT_SIZE)


def name_columns(axes: Axes, names: Sequence[str], *, upright: bool) -> None:
    """Name the positions 0, 1, ... from the left."""
    axes.set(xticks=[], xlim=(-0.5, len(names) - 0.5))
    style: dict[str, Any] = {"ha": "center", "va": "top", "rotation": 0 if upright else 90}
    place = axes.get_xaxis_transform()
    for column, name in enumerate(names):
        axes.text(column, -0.015, name, transform=place, size=SMALL_FONT_SIZE, **style)


def show_as_percent(axis: Axis) -> None:
    """Label an axis of proportions in percent, with no more digits than each tick needs."""
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(100 * value, 6) + 0:g}%"))


def add_colour_bar(figure: Figure, beside: Axes, colours: ScalarMappable, label: str) -> Axis:
    """Draw a colour scale level with a panel, in the figure's `COLOUR_BAR_ROOM`."""
    width, box = figure.get_figwidth(), beside.get_position()
    bar = figure.add_axes((1 - (COLOUR_BAR_ROOM + _EDGE) / width, box.y0, 0.12 / width, box.height))
    figure.colorbar(colours, cax=bar, label=label, ticks=MaxNLocator(4))
    bar.spines["outline"].set_visible(False)
    return bar.yaxis
