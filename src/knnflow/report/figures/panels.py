"""Pictures of the search for a small panel of variables."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from knnflow.method.model_names import model_title, panel_name
from knnflow.method.objectives import OBJECTIVES
from knnflow.phrases import counted
from knnflow.report.figures.heat_maps import (
    box_entry,
    draw_box,
    draw_dots,
    draw_errors,
    error_scale,
)
from knnflow.report.figures.importance import frequency_figure
from knnflow.report.figures.style import BLUE, GREEN, INK, PALE, VERMILION, styled
from knnflow.report.figures.subplots import (
    MOST_NAMES,
    Absent,
    Chart,
    add_colour_bar,
    legend_entry,
    matrix_figure,
    panel_figure,
    show_as_percent,
)
from knnflow.report.words import leading_note

_BEST: dict[str, Any] = {"color": BLUE, "marker": "o", "linestyle": "-"}
_RANKED: dict[str, Any] = {"color": VERMILION, "marker": "^", "linestyle": "--"}
_FULL: dict[str, dict[str, Any]] = {
    "plain": {"color": INK, "linestyle": ":", "linewidth": 1.2},
    "learned": {"color": GREEN, "linestyle": "-.", "linewidth": 1.2},
}


@styled
def panel_sizes_figure(
    sizes: pd.DataFrame,
    cells: pd.DataFrame,
    metrics: pd.DataFrame,
    metric: str,
    *,
    thresholded: bool,
) -> Chart:
    """Plot error against a panel's size: as validated, and beside that as the search saw it."""
    words = OBJECTIVES[metric].words
    figure, (validated, searched) = panel_figure(
        f"{words.capitalize()} by the size of the panel",
        note="Left: rows that took no part in the choice, with 95% intervals"
        + (", and with the sensitivity threshold applied" if thresholded else "")
        + ". Right: the search’s splits, by plain vote, ± 1 standard error. The best panels were "
        "chosen there, from many, so they look better than they are. Level lines: models that "
        "could use every variable.",
        legend=[
            legend_entry("Best panel", **_BEST),
            legend_entry("Leading variables by F", **_RANKED),
            *(legend_entry(model_title(name), **style) for name, style in _FULL.items()),
        ],
        count=2,
        columns=2,
        height=2.2,
        left=[0.7, 0.1],
        top=0.28,
    )
    size, found = sizes["size"].to_numpy(), metrics[metrics["metric"] == metric]
    found = found.drop_duplicates("model").set_index("model")
    value, low, high = (
        found.reindex(list(map(panel_name, size)))[["value", "low", "high"]].to_numpy().T
    )
    _draw_line(validated, size, value, (low, high), _BEST)
    for name, style in _FULL.items():
        validated.axhline(found["value"][name], **style)
    for prefix, shift, style in (("", -0.03, _BEST), ("ranking_", 0.03, _RANKED)):
        mean, se = sizes[[f"{prefix}mean_error", f"{prefix}se"]].to_numpy().T
        _draw_line(searched, size + shift, mean, np.clip([mean - se, mean + se], 0, 1), style)
    searched.axhline(cells[f"mean_{metric}"][cells["selected"]].item(), **_FULL["plain"])

    top = max(validated.get_ylim()[1], searched.get_ylim()[1])
    for axes, title in ((validated, "Validated"), (searched, "In the search (optimistic)")):
        axes.set(title=title, xlabel="Variables", xlim=(0.6, size.max() + 0.4), ylim=(0, top))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        show_as_percent(axes.yaxis)
    validated.set_ylabel(words.capitalize())
    searched.tick_params(labelleft=False)
    searched.set_facecolor("#e9ecef")
    return figure


def _draw_line(axes: Axes, x: np.ndarray, y: np.ndarray, ends: Any, style: dict[str, Any]) -> None:
    axes.vlines(x, *ends, color=style["color"], linewidth=1)
    axes.plot(x, y, **style)


@styled
def panel_frequency_figure(subsets: pd.DataFrame) -> Chart:
    """Show how often each variable is in the panels that cannot be told from the best."""
    tied = subsets[subsets["tied_with_best"]]
    shares: Any = (tied["variables"].explode().value_counts() / len(tied)).to_dict()
    is_bounded = subsets["splits"].min() < subsets["splits"].max()
    return frequency_figure(
        "Variables in the panels that tie with the best",
        shares,
        list(tied.nsmallest(1, "mean_error")["variables"].iloc[0]),
        of=counted(len(tied), "panel"),
        best_name="the best panel",
        note="These are the best panel, and those of any size within one paired standard error of "
        "it in the search."
        + (" Panels that were dropped early do not count." if is_bounded else ""),
    )


@styled
def panel_pairs_figure(subsets: pd.DataFrame, metric: str) -> Chart | Absent:
    """Map the search's error for each pair of variables, with each alone on the diagonal."""
    pairs = subsets[subsets["size"] == 2].sort_values("rank")
    if pairs.empty:
        return Absent("The search tried no pairs of variables.")
    names = pairs["variables"].explode().unique().tolist()[:MOST_NAMES]
    small = subsets[subsets["size"] <= 2]
    rows, columns = (pd.Index(names).get_indexer(small["variables"].str[end]) for end in (0, -1))
    is_shown = (rows >= 0) & (columns >= 0)
    lines, rows, columns = small[is_shown], rows[is_shown], columns[is_shown]
    errors = np.full((len(names), len(names)), np.nan)
    errors[rows, columns] = errors[columns, rows] = lines["mean_error"]

    fewest, most = lines["splits"].min(), subsets["splits"].max()
    figure, axes = matrix_figure(
        f"Pairs of variables: mean {OBJECTIVES[metric].words} in the search",
        names,
        note=leading_note(len(names), len(small) - len(pairs), "variables, those in the best pairs")
        + "The diagonal is each variable alone. Lighter is better, and the best are optimistic. "
        + (
            f"Those far behind were scored on as few as {fewest} of {most} splits. "
            if fewest < most
            else ""
        )
        + ("Grey: not tried." if np.isnan(errors).any() else ""),
        legend=[
            box_entry("The best pair"),
            legend_entry("Within one standard error of it", marker=".", color=INK),
        ],
    )
    axes.set_facecolor(PALE)
    mesh = draw_errors(axes, errors, error_scale(errors))
    is_tied = (lines["tied_within_size"] & (lines["size"] == 2)).to_numpy()
    for across, down in ((columns, rows), (rows, columns)):
        draw_dots(axes, across[is_tied], down[is_tied])
    draw_box(axes, 0, 1)
    draw_box(axes, 1, 0)
    show_as_percent(add_colour_bar(figure, axes, mesh, OBJECTIVES[metric].words.capitalize()))
    return figure
