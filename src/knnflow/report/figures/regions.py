"""Decision regions as pictures."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d import Axes3D
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from knnflow.report.figures.layout import WIDE, Absent, name_axis, panel_figure, shorten
from knnflow.report.figures.outlines import outline, shaded_classes
from knnflow.report.figures.points import class_legend, draw_points
from knnflow.report.figures.style import GREY, INK, PALETTE, blend, class_colour, styled
from knnflow.report.regions import Atlas, Regions

_TOO_FEW = "These regions need {} features, and this table has fewer."


@styled
def regions_2d_figure(atlas: Atlas) -> Figure:
    """Tint the plane by the predicted class, under the training rows."""
    panels, classes = atlas.panels, atlas.classes
    if not panels:
        return Absent(_TOO_FEW.format("two"))
    figure, all_axes = _regions_figure("two", atlas, aspect=0.75)
    tints = np.array([to_rgb(blend(class_colour(c), "white", 0.75)) for c in range(len(classes))])
    for axes, regions in zip(all_axes, panels, strict=True):
        (left, bottom), (right, top) = regions.low, regions.high
        axes.imshow(
            tints[regions.predicted.T],
            extent=(left, right, bottom, top),
            origin="lower",
            aspect="auto",
            interpolation="none",
        )
        edges = np.concatenate([outline(regions.predicted == c) for c in range(len(classes))])
        axes.add_collection(
            LineCollection(list(regions.to_units(edges)), color=GREY, linewidth=0.4), autolim=False
        )
        draw_points(axes, regions.points)
        if len(classes) > len(PALETTE):
            _name_regions(axes, regions, classes)
        axes.spines[:].set_visible(True)
        for axis, name in zip((axes.xaxis, axes.yaxis), regions.view.features, strict=True):
            name_axis(axis, name)
        axes.set_title(shorten(regions.view.title), loc="center")
    return figure


@styled
def regions_3d_figure(atlas: Atlas) -> Figure:
    """Draw a few classes' regions as translucent solids, around the training rows."""
    panels, classes = atlas.panels, atlas.classes
    if not panels:
        return Absent(_TOO_FEW.format("three"))
    figure, all_axes = _regions_figure(
        "three", atlas, aspect=0.88, left=0.0, bottom=0.2, projection="3d"
    )
    for axes, regions in zip(all_axes, panels, strict=True):
        shaded = shaded_classes(regions.predicted)
        _draw_solids(axes, regions, shaded)
        draw_points(axes, regions.points, only=shaded if len(classes) > len(PALETTE) else None)
        _frame_cube(axes, regions)
        what = "Regions and rows of" if len(classes) > len(PALETTE) else "Shaded:"
        names = shorten(", ".join(classes[code] for code in shaded), 70 // min(len(panels), 2))
        axes.set_title(f"{shorten(regions.view.title)}\n{what} {names}", size=8)
    return figure


def _regions_figure(
    dimensions: str,
    atlas: Atlas,
    *,
    aspect: float,
    left: float = 0.7,
    bottom: float = 0.5,
    projection: str | None = None,
) -> tuple[Figure, list[Axes]]:
    panels, classes = atlas.panels, atlas.classes
    width = WIDE if len(panels) > 1 or len(classes) > len(PALETTE) else 5.6
    return panel_figure(
        f"Decision regions on {dimensions} features",
        note=atlas.note,
        legend=class_legend(classes),
        count=len(panels),
        columns=2,
        width=width,
        height=aspect * (width / min(len(panels), 2) - left),
        left=left,
        top=0.22,
        bottom=bottom,
        projection=projection,
    )


def _name_regions(axes: Axes, regions: Regions, classes: Sequence[str]) -> None:
    """Write each class's name where its region is thickest, since hues repeat among so many."""
    for code in np.unique(regions.predicted):
        core = _erode(_erode(regions.predicted == code))
        if not core.any():  # a sliver's name would cover its neighbours
            continue
        while (eroded := _erode(core)).any():
            core = eroded
        boxes = np.argwhere(core)
        x, y = regions.to_units(boxes[len(boxes) // 2] + 0.5)
        plate = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
        name = shorten(classes[code], 12)
        axes.text(x, y, name, ha="center", va="center", size=7, color=INK, bbox=plate)


def _erode(inside: np.ndarray) -> np.ndarray:
    padded = np.pad(inside, 1)
    sides = [padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]]
    eroded: np.ndarray = np.all([inside, *sides], axis=0)
    return eroded


def _draw_solids(axes: Axes3D, regions: Regions, codes: Sequence[int]) -> None:
    faces, colours = [], []
    for code in codes:
        sides = outline(regions.predicted == code)
        # Each orientation gets its own shade, which is what makes a solid readable as one.
        shades = np.array([to_rgb(blend(class_colour(code), "white", t)) for t in (0, 0.25, 0.55)])
        faces.append(regions.to_units(sides))
        colours.append(shades[np.ptp(sides, axis=1).argmin(axis=1)])
    solids = Poly3DCollection(
        np.concatenate(faces), facecolors=np.concatenate(colours), alpha=0.3, linewidths=0
    )
    axes.add_collection3d(solids, autolim=False)
    axes.computed_zorder = False  # the points stay in front


def _frame_cube(axes: Axes3D, regions: Regions) -> None:
    xlim, ylim, zlim = zip(regions.low, regions.high, strict=True)
    axes.set(xlim=xlim, ylim=ylim, zlim=zlim)
    for axis, name in zip((axes.xaxis, axes.yaxis, axes.zaxis), regions.view.features, strict=True):
        name_axis(axis, name)
        axis.labelpad = 2
        axis.set_pane_color("white")
    axes.locator_params(nbins=4)
    axes.tick_params(pad=0, labelsize=7)
    axes.grid(False)
    axes.set_box_aspect((1, 1, 0.85), zoom=0.88)
    axes.view_init(elev=20, azim=-55)
