"""The search's results on disk: one line per split and cell."""

from pathlib import Path

import numpy as np

from knnflow.data.stored.parquet import read_columns, to_arrow, write_table
from knnflow.method.grid import Errors, Grid


def write_chunk(path: Path, splits: range, grid: Grid, errors: Errors) -> None:
    """Write the errors of consecutive splits."""
    n_cells = errors.error.shape[1]
    cell_of_line = to_arrow(np.tile(np.arange(n_cells), len(splits)))
    axes = {name: to_arrow(axis).take(cell_of_line) for name, axis in grid.columns().items()}
    write_table(
        path,
        {
            "split": np.repeat(splits, n_cells),
            **axes,
            "error": errors.error.ravel(),
            "balanced_error": errors.balanced_error.ravel(),
            "n_reference": errors.n_reference.repeat(n_cells),
            "n_scored": errors.n_scored.repeat(n_cells),
        },
    )


def read_chunk(path: Path) -> Errors:
    """Read the errors that `write_chunk` wrote."""
    columns = read_columns(path, ["split", *Errors._fields])
    n_splits = columns["split"][-1] - columns["split"][0] + 1
    error, balanced, n_reference, n_scored = (
        columns[name].reshape(n_splits, -1) for name in Errors._fields
    )
    return Errors(error, balanced, n_reference[:, 0], n_scored[:, 0])


def read_grid(path: Path) -> Grid:
    """Recover the grid from a chunk, or from any table with a line per cell."""
    columns = read_columns(path, Grid._fields)
    return Grid._make(list(dict.fromkeys(columns[axis].tolist())) for axis in Grid._fields)
