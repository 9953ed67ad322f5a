"""The report: one page that holds its own pictures, styles and script."""

import base64
import json
from pathlib import Path

from PIL import Image

from knnflow.method.uncertainty import RESAMPLES
from knnflow.report.grid import best_first, read_cells, variants
from knnflow.report.records import Record, group_by, read_records, where
from knnflow.report.rendering import render
from knnflow.report.scorecards import scorecards
from knnflow.report.words import OTHER_AXES, metric_name, varied_axes

_PIXELS_PER_INCH = 112  # at which the figures' 9-point text matches the tables'


def report_page(results: Path) -> str:
    """Write up a finished study from its results folder."""
    summary = json.loads((results / "summary.json").read_text(encoding="utf-8"))
    cells, ledger = read_cells(results, summary), read_records(results / "clean/ledger.parquet")
    return render(
        "report.html",
        summary=summary,
        settings=summary["settings"],
        resamples=RESAMPLES,
        metric=metric_name(summary),
        varied=varied_axes(summary),
        n_cells=len(cells),
        tied=where(best_first(cells), tied_with_best=True),
        variant_leaders=[min(sheet, key=lambda cell: cell["mean"]) for sheet in variants(cells)],
        row_changes=group_by(where(ledger, subject="row"), "action", "reason"),
        has_categories=any("indicator" in row["reason"] for row in where(ledger, action="encoded")),
        hard_rows=hard_rows(read_records(results / "review/rows.parquet")),
        nested_choices=_nested_choices(results) if summary["nested"] else [],
        models=scorecards(results),
        picture=lambda name: _picture(results / f"plots/{name}.png"),
        viewer=json.loads((results / "plots/regions.json").read_text(encoding="utf-8")),
    )


def hard_rows(rows: list[Record]) -> list[Record]:
    """List the rows misclassified in most of the splits that scored them, the surest first."""
    hard = [row for row in rows if 2 * row["times_wrong"] > row["times_scored"]]
    return sorted(hard, key=lambda r: (-r["times_wrong"] / r["times_scored"], -r["times_scored"]))


def _nested_choices(results: Path) -> list[Record]:
    """List the cells that the nested check chose, with how often, the commonest first."""
    repeats = read_records(results / "checks/nested.parquet")
    choices = group_by(repeats, *OTHER_AXES, "n_features", "k").values()
    return [{**same[0], "times": len(same)} for same in sorted(choices, key=len, reverse=True)]


def _picture(path: Path) -> Record | None:
    """Describe a PNG for an `img` element, unless it only stands in for an absent picture."""
    with Image.open(path) as image:
        description, scale = image.info["Title"], _PIXELS_PER_INCH / image.info["dpi"][0]
        width, height = (round(scale * pixels) for pixels in image.size)
    if not description:
        return None
    source = "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()
    return {"src": source, "alt": description, "width": width, "height": height}
