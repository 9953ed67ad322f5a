"""Parquet in and out.

pyarrow's own conversions import pandas, which would add a third of a second to each of a dozen
jobs, so plain columns cross between NumPy and Arrow as buffers.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from knnflow.method.arrays import Columns, FloatArray

if TYPE_CHECKING:
    import pandas as pd


def read_columns(path: Path, names: Sequence[str] | None = None) -> Columns:
    """Read a table as one array per column. Text becomes an array of objects."""
    table = pq.ParquetFile(path).read(names, use_threads=False)
    return dict(zip(table.column_names, map(_to_numpy, table.columns), strict=True))


def read_matrix(path: Path, names: Sequence[str] | None = None) -> tuple[list[str], FloatArray]:
    """Read a table of numbers as its column names and a rows x columns matrix."""
    columns = read_columns(path, names)
    return list(columns), np.array(list(columns.values()), dtype=np.float64).T


def write_table(path: Path, columns: "Mapping[str, Any] | pd.DataFrame") -> None:
    """Write a DataFrame, or a mapping from names to columns."""
    table = pa.table({str(name): to_arrow(column) for name, column in columns.items()})
    pq.write_table(table, path)


def write_lines(path: Path, lines: Iterable[Mapping[str, Any]]) -> None:
    """Write a table given as one mapping per line."""
    lines = list(lines)
    write_table(path, {name: [line[name] for line in lines] for name in lines[0]})


def write_matrix(path: Path, names: Sequence[str], values: FloatArray) -> None:
    """Write a rows x columns matrix of numbers under the given column names."""
    table = pa.Table.from_arrays([to_arrow(column) for column in values.T], names=list(names))
    # Per-column extras dominate the cost of a table with tens of thousands of columns.
    pq.write_table(
        table,
        path,
        compression="none",
        use_dictionary=False,
        write_statistics=False,
        store_schema=False,
    )


def _to_numpy(column: pa.ChunkedArray) -> NDArray[Any]:
    is_number = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
    if is_number and column.null_count == 0 and len(column):
        return np.concatenate([np.from_dlpack(chunk) for chunk in column.chunks])
    return np.array(column.to_pylist(), dtype=bool if pa.types.is_boolean(column.type) else object)


def to_arrow(column: Any) -> pa.Array:
    """Convert one column. A plain one is an array or list of one type, with None where empty."""
    if isinstance(column, pa.Array):
        return column
    if not isinstance(column, np.ndarray | list) or (len(column) and isinstance(column[0], list)):
        return pa.array(column, from_pandas=True)
    validity = None
    if isinstance(column, list) or column.dtype == object:
        blank = next((value for value in column if value is not None), "")
        validity = pa.py_buffer(np.packbits([v is not None for v in column], bitorder="little"))
        column = np.array([blank if value is None else value for value in column])
    if column.dtype.kind == "U":
        texts = [text.encode() for text in column.tolist()]
        kind, data = pa.string(), [np.cumsum([0, *map(len, texts)], dtype="i4"), b"".join(texts)]
    elif column.dtype.kind == "b":
        kind, data = pa.bool_(), [np.packbits(column, bitorder="little")]
    else:
        kind, data = pa.from_numpy_dtype(column.dtype), [np.ascontiguousarray(column)]
    return pa.Array.from_buffers(kind, len(column), [validity, *map(pa.py_buffer, data)])
