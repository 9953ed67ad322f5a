"""What the vote shares are worth on the hold-out: ROC, precision-recall and calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from knnflow.method.arrays import BoolArray, Columns, FloatArray
from knnflow.report.figures.layout import (
    NARROW,
    Absent,
    legend_entry,
    panel_figure,
    shorten,
    show_as_percent,
)
from knnflow.report.figures.style import BLUE, GREY, PALE, PALETTE, class_style, styled
from knnflow.report.words import Summary
from knnflow.validation.curves import (
    average_precision,
    precision_recall_points,
    roc_points,
)

_WEAKEST_NAMED = 5
_REFERENCE: dict[str, Any] = {"color": GREY, "linestyle": ":", "linewidth": 1}
_NO_CONTRAST = "This curve needs hold-out rows both inside and outside a class."


@dataclass(frozen=True)
class _Contrast:
    """One class against the rest."""

    name: str
    code: int
    is_member: BoolArray
    is_called: BoolArray
    shares: FloatArray


@dataclass(frozen=True)
class _Curve:
    contrast: _Contrast
    x: FloatArray
    y: FloatArray
    area: float
    operating_point: tuple[float, float]


@styled
def roc_figure(predictions: Columns, summary: Summary) -> Figure:
    """Draw the positive class's ROC curve, or each class's against the rest."""
    curves = []
    for contrast in _contrasts(predictions, summary):
        x, y = roc_points(contrast.is_member, contrast.shares)
        called, member = contrast.is_called, contrast.is_member
        point = (called[~member].mean(), called[member].mean())
        curves.append(_Curve(contrast, x, y, float(np.trapezoid(y, x)), point))
    if not curves:
        return Absent(_NO_CONTRAST)
    figure, axes = _curves_figure("ROC curve", curves, "AUC", "The dotted line is chance.")
    axes.plot([0, 1], [0, 1], **_REFERENCE)
    if summary["positive"]:
        axes.set(xlabel="1 − specificity", ylabel="Sensitivity")
    else:
        axes.set(xlabel="Share of other classes’ rows taken for the class", ylabel="Recall")
    return figure


@styled
def precision_recall_figure(predictions: Columns, summary: Summary) -> Figure:
    """Draw the positive class's precision-recall curve, or each class's against the rest."""
    curves = []
    for contrast in _contrasts(predictions, summary):
        recall, precision = precision_recall_points(contrast.is_member, contrast.shares)
        called, member = contrast.is_called, contrast.is_member
        point = (called[member].mean(), member[called].mean() if called.any() else np.nan)
        steps = np.repeat(np.r_[0.0, recall], 2)[1:-1], np.repeat(precision, 2)
        curves.append(_Curve(contrast, *steps, average_precision(recall, precision), point))
    if not curves:
        return Absent(_NO_CONTRAST)
    note = "AP is average precision."
    if summary["positive"]:
        note += " The dotted line is chance: the class’s share of the hold-out."
    figure, axes = _curves_figure("Precision-recall curve", curves, "AP", note)
    if summary["positive"]:
        axes.axhline(curves[0].contrast.is_member.mean(), **_REFERENCE)
        axes.set(xlabel="Recall (sensitivity)", ylabel="Precision (PPV)")
    else:
        axes.set(xlabel="Recall", ylabel="Precision")
    return figure


@styled
def calibration_figure(curve: Columns) -> Figure:
    """Compare the positive class's probabilities with how often they come true."""
    if not len(curve["probability"]):
        return Absent("A calibration curve needs a positive class.")
    figure, axes = _unit_square("Calibration", "The band is a pointwise 95% interval.")
    axes.plot([0, 1], [0, 1], **_REFERENCE)
    axes.fill_between(curve["probability"], curve["low"], curve["high"], color=PALE)
    axes.plot(curve["probability"], curve["observed"], color=BLUE)
    axes.set(xlabel="Predicted probability", ylabel="Observed share")
    return figure


def _contrasts(predictions: Columns, summary: Summary) -> list[_Contrast]:
    contrasts = [
        _Contrast(
            name,
            code,
            predictions["label"] == name,
            predictions["predicted"] == name,
            predictions[f"share_{name}"],
        )
        for code, name in enumerate(sorted(summary["classes"]))
        if summary["positive"] in (None, name)
    ]
    return [c for c in contrasts if c.is_member.any() and not c.is_member.all()]


def _curves_figure(
    kind: str, curves: Sequence[_Curve], area_name: str, note: str
) -> tuple[Figure, Axes]:
    """Draw curves in their classes' styles; of more than there are hues, name only the weakest."""
    styles: Mapping[int, dict[str, Any]]
    if len(curves) <= len(PALETTE):
        styles = {index: class_style(curve.contrast.code) for index, curve in enumerate(curves)}
    else:
        weakest = np.argsort([curve.area for curve in curves])[:_WEAKEST_NAMED].tolist()
        styles = {index: class_style(place) for place, index in enumerate(weakest)}
        note += f" The {len(styles)} classes with the lowest {area_name} are named; grey: the rest."
    legend = [
        legend_entry(
            f"{shorten(curves[index].contrast.name)} ({area_name} {curves[index].area:.3f})",
            linestyle="-",
            **style,
        )
        for index, style in styles.items()
    ]
    figure, axes = _unit_square(
        f"{kind} on the hold-out" if len(curves) == 1 else f"{kind}s, each class against the rest",
        f"Markers: the hold-out predictions as made. {note}",
        legend,
    )
    for index, curve in enumerate(curves):
        if style := styles.get(index):
            axes.plot(curve.x, curve.y, color=style["color"])
            axes.plot(*curve.operating_point, markersize=7, mec="white", zorder=3, **style)
        else:
            axes.plot(curve.x, curve.y, color=PALE, linewidth=0.8, zorder=1)
    return figure, axes


def _unit_square(title: str, note: str, legend: Sequence[Artist] = ()) -> tuple[Figure, Axes]:
    figure, (axes,) = panel_figure(title, note=note, legend=legend, width=NARROW, right=0.4)
    axes.set(xlim=(-0.025, 1.025), ylim=(-0.025, 1.025))
    for axis in (axes.xaxis, axes.yaxis):
        show_as_percent(axis)
        axis.set_ticks(np.linspace(0, 1, 5))
    return figure, axes
