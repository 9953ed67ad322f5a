"""The search's cells, arranged for showing."""

from collections.abc import Sequence
from pathlib import Path

from knnflow.report.records import Record, group_by, read_records
from knnflow.report.words import OTHER_AXES, Summary

_METRIC_COLUMNS = {
    "error": ("mean_error", "se"),
    "balanced_error": ("mean_balanced_error", "balanced_se"),
}


def read_cells(path: Path, summary: Summary) -> list[Record]:
    """Read the grid, with `mean` and `mean_se` in the metric that the search minimised."""
    mean, se = _METRIC_COLUMNS[summary["metric"]]
    cells = read_records(path)
    return [{**cell, "mean": cell[mean], "mean_se": cell[se]} for cell in cells]


def best_first(cells: Sequence[Record]) -> list[Record]:
    """Order cells by their mean, with the chosen one in front."""
    return sorted(cells, key=lambda cell: (not cell["selected"], cell["mean"]))


def variants(cells: Sequence[Record]) -> list[list[Record]]:
    """Split the grid into its features x k sheets, ordered within and among by `best_first`."""
    return list(group_by(best_first(cells), *OTHER_AXES).values())
