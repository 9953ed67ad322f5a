"""Loading and cleaning, timed beside a bare `pandas.read_csv` of the same file."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knnflow.data.cleaning import load_and_clean

SHAPES = ((500_000, 50), (500, 50_000))
# The separator, the decimal mark, and the share of cells that are missing.
STYLES = {
    "plain": (",", ".", 0.0),
    "decimal commas": (";", ",", 0.0),
    "2% missing": (",", ".", 0.02),
}
REPEATS = 2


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
    body = (f"{label}{separator}{line}" for label, line in zip(labels, lines, strict=True))
    path.write_text("\n".join([header, *body, ""]).replace(".", decimal))


def seconds(work: Callable[[], object]) -> float:
    """Return the wall-clock time of one call."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run() -> None:
    """Print both times and their ratio, for a tall and a wide table in each style."""
    print(f"{'table':<18}{'style':<16}{'read_csv':>10}{'knnflow':>10}{'ratio':>7}")
    with TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for rows, columns in SHAPES:
            for style, (separator, decimal, _) in STYLES.items():
                write_table(path, rows, columns, style)
                bare = partial(pd.read_csv, path, sep=separator, decimal=decimal)
                ours = partial(load_and_clean, path, label="label")
                times = np.min([(seconds(bare), seconds(ours)) for _ in range(REPEATS)], axis=0)
                print(
                    f"{f'{rows:,} x {columns:,}':<18}{style:<16}"
                    f"{times[0]:>9.2f}s{times[1]:>9.2f}s{times[1] / times[0]:>7.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    run()
