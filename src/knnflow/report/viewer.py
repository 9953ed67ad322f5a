"""The regions on three variables as plain data, for the rotatable view's script."""

from typing import Any

import numpy as np

from knnflow.report.decision_regions import RegionPanels, Regions
from knnflow.report.figures.outlines import classes_in_view, clear_class
from knnflow.report.figures.points import point_style


def viewer_data(solids: RegionPanels) -> dict[str, Any]:
    """Describe the scenes that `templates/viewer.js` draws. A narrow table has none."""
    names = solids.classes.names
    return {
        "note": solids.note,
        "classes": [
            {"name": name, "colour": point_style(place)["color"]}
            for place, name in enumerate(names)
        ],
        "scenes": [_scene(regions, len(names)) for regions in solids.panels],
    }


def _scene(regions: Regions, n_classes: int) -> dict[str, Any]:
    """Give each box's class as a digit in base 36, and each class's points in lattice steps."""
    steps, points = len(regions.predicted), regions.points
    positions = steps * (points.values - regions.low) / (regions.high - regions.low)
    ends = zip(regions.view.dimensions, regions.low.tolist(), regions.high.tolist(), strict=True)
    return {
        "title": regions.view.title,
        "steps": steps,
        "axes": [
            {"name": dimension.name, "levels": dimension.levels, "low": low, "high": high}
            for dimension, low, high in ends
        ],
        "shown": classes_in_view(regions.predicted, n_classes),
        "clear": clear_class(regions.predicted),
        "boxes": "".join(np.base_repr(place, 36) for place in regions.predicted.ravel().tolist()),
        "points": [np.round(positions[points.places == c], 1).tolist() for c in range(n_classes)],
    }
