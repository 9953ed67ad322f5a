"""Why each new case got its class: its neighbours, and the features that put it among them."""

import math
from itertools import chain
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from knnflow.phrases import counted
from knnflow.report.figures.labels import name_rows, shorten, text_width
from knnflow.report.figures.style import GREY, INK, PALE, class_colour, styled
from knnflow.report.figures.subplots import absent_figure, panel_figure, show_as_percent
from knnflow.report.words import leading_note

if TYPE_CHECKING:
    import pandas as pd

_MOST_CASES = 12
_MOST_BARS = 10


@styled
def explanation_figure(neighbours: "pd.DataFrame", contributions: "pd.DataFrame") -> Figure:
    """Draw two panels for each of the first dozen cases.

    Parameters
    ----------
    neighbours
        One row per voter: row, predicted, rank, neighbour_row, neighbour_label, distance and
        vote_share.
    contributions
        One row per feature, strongest first: row, feature, value, neighbour_mean, rival and
        support, which is positive where the feature pulls toward the predicted class.
    """
    cases = neighbours["row"].unique()
    shown = cases[:_MOST_CASES]
    if not len(shown):
        return absent_figure("There are no cases to explain.")
    voters = [neighbours[neighbours["row"] == case].sort_values("rank") for case in shown]
    features = [contributions[contributions["row"] == case].head(_MOST_BARS) for case in shown]
    voter_names = [_voter_names(frame.head(_MOST_BARS)) for frame in voters]
    feature_names = [_feature_names(frame) for frame in features]
    voter_room, feature_room = (
        text_width(list(chain(*names))) + 0.25 for names in (voter_names, feature_names)
    )

    figure, panels = panel_figure(
        "Why each case got its class",
        note=leading_note(len(shown), len(cases), "cases, the first")
        + "Left: the training rows that voted (and their shares). Right: each feature’s "
        "share of the gap in distance between the two leading classes, with the case’s value (and "
        "its neighbours’ mean).",
        count=2 * len(shown),
        columns=2,
        width=voter_room + feature_room + 4.8,
        height=0.2 + 0.15 * max(map(len, voter_names + feature_names)),
        left=[voter_room, feature_room],
        top=0.3,
    )
    labels = {label for frame in voters for label in frame["neighbour_label"]}
    colours = {label: class_colour(code) for code, label in enumerate(sorted(labels))}
    for index, case in enumerate(shown):
        left, right = panels[2 * index : 2 * index + 2]
        predicted = voters[index]["predicted"].iloc[0]
        _draw_voters(left, voters[index], voter_names[index], colours)
        left.set_title(f"Row {case}: {shorten(predicted)}", weight="bold")
        _draw_support(right, features[index], feature_names[index], predicted, colours)
    return figure


def _voter_names(voters: "pd.DataFrame") -> list[str]:
    rows = zip(
        voters["neighbour_row"], voters["neighbour_label"], voters["vote_share"], strict=True
    )
    return [f"row {row}: {shorten(label, 20)} ({share:.1%})" for row, label, share in rows]


def _feature_names(features: "pd.DataFrame") -> list[str]:
    rows = zip(features["feature"], features["value"], features["neighbour_mean"], strict=True)
    return [
        f"{shorten(name, 24)} = {_number(value)} ({_number(mean)})" for name, value, mean in rows
    ]


def _number(value: float) -> str:
    return "missing" if math.isnan(value) else f"{value:.4g}"


def _draw_voters(
    axes: Axes, voters: "pd.DataFrame", names: list[str], colours: dict[str, str]
) -> None:
    shown, rows = voters.head(len(names)), range(len(names))
    axes.hlines(rows, 0, shown["distance"], color=PALE, linewidth=1)
    voter_colours = [colours[label] for label in shown["neighbour_label"]]
    axes.scatter(shown["distance"], rows, c=voter_colours, s=28, zorder=3)
    name_rows(axes, names)
    which = f"first {len(names)} of " if len(names) < len(voters) else ""
    farthest = shown["distance"].max() or 1
    axes.set_xlim(-0.04 * farthest, 1.06 * farthest)
    axes.set_xlabel(f"Distance ({which}{counted(len(voters), 'voter')})", size=8)
    axes.locator_params(axis="x", nbins=3)


def _draw_support(
    axes: Axes, features: "pd.DataFrame", names: list[str], predicted: str, colours: dict[str, str]
) -> None:
    if features.empty:
        axes.set_axis_off()
        return
    rival, support = features["rival"].iloc[0], features["support"]
    toward, away = colours.get(predicted, INK), colours.get(rival, GREY)
    axes.barh(range(len(names)), support, color=[toward if s > 0 else away for s in support])
    axes.axvline(0, color=GREY, linewidth=0.7)
    name_rows(axes, names)
    show_as_percent(axes.xaxis)
    axes.locator_params(axis="x", nbins=4)
    axes.set_xlabel(f"← {shorten(rival, 16)}    {shorten(predicted, 16)} →", size=8)
