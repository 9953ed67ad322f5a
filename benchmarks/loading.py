"""Loading and cleaning on two cores, in seconds"""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.timing import heading, line, seconds
from knnflow.data.cleaning.clean_table import load_and_clean

SHAPES = ((500_000, 50), (500, 50_000))
# The separator, the decimal mark, and the share of cells that are missing.
STYLES = {
    "plain": (",", ".", 0.0),
    "decimal commas": (";", ",", 0.0),
    "2% missing": (",", ".", 0.02),
}
REPEATS = 3


def write_table(path: Path, rows: int, columns: int, style: str) -> None:
    """Write a label and `columns` random measurements."""
    separator, decimal, missing = STYLES[style]
    rng = np.random.default_rng(1)
    numbers = rng.normal(10, 5, rows * columns).round(4)
    cells = pa.array(numbers, mask=rng.random(len(numbers)) < missing).cast(pa.string())
    by_row = pa.ListArray.from_arrays(np.arange(rows + 1) * columns, cells.fill_null("NA"))
    lines = pc.binary_join(by_row, separator).to_pylist()
    labels = rng.choice(["benign", "malignant"], rows)
    header = separator.join(["label", *(f"x{column}" for column in range(columns))])
    body = (f"{label}{separator}{row}" for label, row in zip(labels, lines, strict=True))
    path.write_text("\n".join([header, *body, ""]).replace(".", decimal))


def run() -> None:
    heading("Rows x columns", "Style", "`read_csv`", "knnflow", "Times as long")
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for rows, columns in SHAPES:
            for style, (separator, decimal, _) in STYLES.items():
                write_table(path, rows, columns, style)
                bare = seconds(partial(pd.read_csv, path, sep=separator, decimal=decimal), REPEATS)
                ours = seconds(partial(load_and_clean, path, label="label"), REPEATS)
                line(f"{rows:,} x {columns:,}", style, bare, ours, ours / bare)
