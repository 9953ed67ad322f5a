"""The three-feature regions as plain data, for the rotatable view's script."""

from typing import Any

import numpy as np

from knnflow.report.figures.outlines import outline, shaded_classes
from knnflow.report.figures.style import class_colour
from knnflow.report.regions import Atlas, Regions


def viewer_data(atlas: Atlas) -> dict[str, Any]:
    """Describe the scenes that `templates/viewer.js` draws. A narrow table has none."""
    return {
        "note": atlas.note,
        "classes": [
            {"name": name, "colour": class_colour(c)} for c, name in enumerate(atlas.classes)
        ],
        "scenes": [_scene(regions, len(atlas.classes)) for regions in atlas.panels],
    }


def _scene(regions: Regions, n_classes: int) -> dict[str, Any]:
    """Give positions in lattice steps, with one list of faces and one of points per class."""
    steps, points = len(regions.predicted), regions.points
    positions = steps * (points.values - regions.low) / (regions.high - regions.low)
    return {
        "title": regions.view.title,
        "steps": steps,
        "axes": [
            {"name": name, "low": low, "high": high}
            for name, low, high in zip(
                regions.view.features, regions.low.tolist(), regions.high.tolist(), strict=True
            )
        ],
        "shaded": shaded_classes(regions.predicted),
        "faces": [outline(regions.predicted == code).tolist() for code in range(n_classes)],
        "points": [np.round(positions[points.labels == c], 1).tolist() for c in range(n_classes)],
    }
