"""Figures as files, and the index from which the page takes them."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from knnflow.report.figures.style import save_figure, styled
from knnflow.report.figures.subplots import Absent, Chart, absent_figure

PRINT_DPI = 300
# CSS pixels to the inch: where 9-point text matches the page's, and where it is still legible.
_NATURAL_SCALE, _SMALLEST_SCALE = 112, 74


def save_figures(
    figures: Mapping[str, Chart | Absent], paths: Sequence[Path], dpi: int
) -> dict[str, dict[str, Any]]:
    """Write to each path the figure that it is named after, and describe those that exist."""
    index = {}
    for path in paths:
        found = figures[path.stem]
        figure = absent_figure(found.reason) if isinstance(found, Absent) else found
        if path.suffix != ".png":
            save_figure(figure, path)
            continue
        drawn_dpi = max(dpi, PRINT_DPI)
        image = _rasterize(figure, drawn_dpi)
        _reduce(image, drawn_dpi / dpi).save(path, dpi=(dpi, dpi), compress_level=2)
        if isinstance(found, Chart):
            index[path.stem] = _describe(found, _reduce(image, drawn_dpi / PRINT_DPI))
    return index


@styled
def _rasterize(figure: Figure, dpi: int) -> Image.Image:
    figure.set_dpi(dpi)
    canvas: Any = FigureCanvasAgg(figure)
    pixels, size = canvas.print_to_buffer()
    return Image.frombytes("RGB", size, pixels, "raw", "RGBX")


def _reduce(image: Image.Image, factor: float) -> Image.Image:
    if factor.is_integer():  # averaging whole pixels is several times as quick
        return image.reduce(int(factor)) if factor > 1 else image
    size = (round(image.width / factor), round(image.height / factor))
    return image.resize(size, Image.Resampling.LANCZOS)


def _describe(chart: Chart, image: Image.Image) -> dict[str, Any]:
    width, height = chart.get_size_inches()
    return {
        "title": chart.title,
        "alt": f"{chart.title}. {chart.note}".strip(),
        "width": round(_NATURAL_SCALE * width),
        "height": round(_NATURAL_SCALE * height),
        "min_width": round(_SMALLEST_SCALE * width),
        "src": "data:image/png;base64," + base64.b64encode(_compact_png(image)).decode(),
    }


def _compact_png(image: Image.Image) -> bytes:
    """Encode in 256 colours, which takes less time than all of them and a third of the room."""
    indexed, png = image.quantize(method=Image.Quantize.FASTOCTREE), io.BytesIO()
    # The paper's white has been averaged with the palest ink.
    palette = np.reshape(indexed.getpalette() or [], (-1, 3))
    palette[np.asarray(indexed.getpixel((0, 0)))] = 255
    indexed.putpalette(palette.ravel().tolist())
    indexed.save(png, "png", dpi=(PRINT_DPI, PRINT_DPI), compress_level=4)
    return png.getvalue()
