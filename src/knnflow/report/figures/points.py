"""Training rows drawn as points, legibly and at a bounded cost."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from knnflow.data.stored.study import Study
from knnflow.method.arrays import FloatArray, IntArray
from knnflow.report.figures.layout import MOST_NAMES, legend_entry, shorten
from knnflow.report.figures.style import class_style

MOST_POINTS = 1500
MOST_LEVELS = 20  # a feature with no more distinct values than this is drawn as discrete


@dataclass(frozen=True)
class Points:
    """Rows ready to draw, and the sentences that say how they differ from the table."""

    values: FloatArray
    labels: IntArray
    notes: tuple[str, ...]


def feature_values(study: Study, names: Sequence[str]) -> FloatArray:
    """Return the named features as a rows x names matrix."""
    return study.values[:, study.columns_of(list(names))]


def choose_points(values: FloatArray, labels: IntArray) -> Points:
    """Sample the rows, drop the incomplete ones and spread those that would hide each other."""
    random = np.random.default_rng(0)
    notes = []
    kept = random.permutation(len(values))[:MOST_POINTS]
    if len(kept) < len(values):
        notes.append(f"A random {len(kept):,} of the {len(values):,} training rows are drawn.")
    complete = kept[~np.isnan(values[kept]).any(axis=1)]
    if len(complete) < len(kept):
        notes.append("Rows with a missing value are not drawn.")
    spreads = np.array([_jitter_width(column) for column in values[complete].T])
    if spreads.any():
        notes.append("Features with few distinct values are jittered.")
    jitter = random.uniform(-1, 1, (len(complete), len(spreads))) * spreads
    return Points(values[complete] + jitter, labels[complete], tuple(notes))


def points_note(panels: Sequence[Points]) -> str:
    """Join the panels' notes, saying each thing once."""
    return " ".join(dict.fromkeys(note for points in panels for note in points.notes))


def draw_points(axes: Axes, points: Points, only: Sequence[int] | None = None) -> None:
    """Draw each class, or `only` some, in its style, the rarest on top."""
    for code, _ in Counter(points.labels.tolist()).most_common():
        if only is not None and code not in only:
            continue
        axes.plot(
            *points.values[points.labels == code].T,
            linestyle="none",
            markersize=float(np.interp(len(points.labels), [100, 400, MOST_POINTS], [5, 3.6, 3])),
            markeredgewidth=0,
            alpha=0.8,
            **class_style(code),
        )


def class_legend(classes: Sequence[str]) -> list[Line2D]:
    """Return one legend entry per class, up to as many as can be read."""
    entries = [
        legend_entry(shorten(name), **class_style(code))
        for code, name in enumerate(classes[:MOST_NAMES])
    ]
    if len(classes) > MOST_NAMES:
        entries.append(legend_entry(f"and {len(classes) - MOST_NAMES} more"))
    return entries


def _jitter_width(column: FloatArray) -> float:
    levels = np.unique(column)
    is_discrete = 1 < len(levels) <= min(MOST_LEVELS, len(column) / 2)
    return 0.25 * float(np.diff(levels).min()) if is_discrete else 0.0
