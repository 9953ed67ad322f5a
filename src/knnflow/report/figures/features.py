"""Pictures of which features matter: their ranking, and how often the splits chose them."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from knnflow.phrases import counted
from knnflow.report.figures.layout import (
    MOST_NAMES,
    legend_entry,
    name_rows,
    panel_figure,
    shorten,
    show_as_percent,
    text_width,
)
from knnflow.report.figures.style import BLUE, PALE, styled
from knnflow.report.records import Record, group_by, pluck, where
from knnflow.report.words import Summary, choice_name, leading_note

_WIDTH, _BAR_HEIGHT = 5.6, 0.145


def ranked_features(ranking: Sequence[Record], method: str | None = None) -> list[str]:
    """List the features, best first, by one ranking method (by default the table's first)."""
    rows = where(ranking, ranking=method or ranking[0]["ranking"])
    return pluck(sorted(rows, key=lambda row: row["rank"]), "feature")


@styled
def ranking_figure(ranking: Sequence[Record]) -> Figure:
    """Show the leading features' F, in the order that each ranking method gives them."""
    leading = group_by((row for row in ranking if row["rank"] <= MOST_NAMES), "ranking")
    shown = min(MOST_NAMES, total := len(ranking) // len(leading))
    names = {row["feature"]: shorten(row["feature"]) for rows in leading.values() for row in rows}
    room = text_width(list(names.values())) + 0.2
    figure, panels = panel_figure(
        "Feature ranking on the training rows",
        note=leading_note(shown, total, "features")
        + "A larger F separates the classes better on its own."
        + (" mRMR moves down features that repeat earlier ones." if ("mrmr",) in leading else ""),
        count=len(leading),
        columns=2,
        width=max(_WIDTH, len(leading) * (room + 1.7)),
        height=0.4 + _BAR_HEIGHT * shown,
        left=room,
        top=0.25,
    )
    for axes, ((method,), rows) in zip(panels, leading.items(), strict=True):
        scores = np.array(pluck(rows, "score"))
        limit = 1.1 * (scores[np.isfinite(scores)].max(initial=0) or 1)
        axes.barh(range(len(rows)), np.minimum(scores, limit), color=BLUE)
        for row in np.flatnonzero(np.isinf(scores)).tolist():
            axes.text(limit, row, "infinite ", color="white", size=7, ha="right", va="center")
        name_rows(axes, [names[row["feature"]] for row in rows])
        axes.locator_params(axis="x", nbins=3)
        axes.set(title=f"{choice_name(method)} order", xlabel="ANOVA F", xlim=(0, limit))
    return figure


@styled
def feature_frequency_figure(features: Sequence[Record], summary: Summary) -> Figure:
    """Show how often each feature made the cut when the ranking was fitted again in a split."""
    in_model = {name: rank for rank, name in enumerate(summary["plain"]["features"])}
    chosen = sorted(
        (row for row in features if row["share_chosen"] > 0),
        key=lambda row: (-row["share_chosen"], in_model.get(row["feature"], len(in_model))),
    )
    shown = chosen[:MOST_NAMES]
    names = [shorten(row["feature"]) for row in shown]
    room = text_width(names) + 0.2
    figure, (axes,) = panel_figure(
        f"How often each feature was among the leading {len(in_model):,}",
        note=f"{counted(len(chosen), 'feature')} of {summary['features']:,} chosen at least once, "
        f"{len(where(chosen, share_chosen=1)):,} in every split. "
        + leading_note(len(shown), len(chosen), "features, the most frequent")
        + ("The ranking was fitted once, so the splits agree." if summary["optimistic"] else ""),
        legend=[
            legend_entry("In the final model", color=BLUE, marker="s"),
            legend_entry("Not in it", color=PALE, marker="s"),
        ],
        width=max(_WIDTH, room + 3),
        height=0.4 + _BAR_HEIGHT * len(shown),
        left=room,
    )
    colours = [BLUE if row["feature"] in in_model else PALE for row in shown]
    axes.barh(range(len(shown)), pluck(shown, "share_chosen"), color=colours)
    name_rows(axes, names)
    show_as_percent(axes.xaxis)
    axes.set(xlim=(0, 1), xlabel=f"Share of {counted(summary['review_splits'], 'split')}")
    return figure
