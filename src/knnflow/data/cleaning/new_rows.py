"""New rows, given the features that a model was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from knnflow.data.cleaning.schema import Schema, align, encode
from knnflow.data.reading.cells import read_ids
from knnflow.data.reading.files import read_table
from knnflow.data.reading.frames import read_dataframe
from knnflow.data.reading.table import ReadOptions
from knnflow.method.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class NewRows:
    """Each row's position from 1, its id (text or None), and its features (NaN where missing)."""

    row: IntArray
    id: NDArray[np.object_]
    values: FloatArray


def read_new_rows(
    table: Path | pd.DataFrame,
    schema: Schema,
    features: Sequence[str],
    *,
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_lines: int | None = None,
) -> NewRows:
    """Read a file or a DataFrame, and compute `features` in that order.

    Columns are matched by name, or by position if the training table had no header. The label and
    the id may be absent. A category that training never saw is 0 in all its indicators.

    Raises
    ------
    UserError
        If a needed column is absent, a cell is not a number, or the file is ambiguous.
    """
    by_name = schema["positions"] is None
    names = [schema["features"][name]["column"] for name in features] if by_name else []
    if by_name and header is None:
        header = True
    options = ReadOptions(sheet, separator, decimal, header, skip_lines, names, prefix="")
    if isinstance(table, pd.DataFrame):
        rows = read_dataframe("The table", table, options)
    else:
        rows = read_table(Path(table), options)
    rows = align(rows, schema["positions"])
    ids = np.full(len(rows), None, dtype=object)
    if schema["id"] is not None and (found := rows.index.find(schema["id"])):
        ids = read_ids(rows.columns[found[0]]).to_numpy(zero_copy_only=False)
    return NewRows(rows.rows, ids, encode(rows, schema, features))
