"""Tables whose columns already have types: Parquet files and DataFrames."""

from collections.abc import Collection, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knnflow.data.limits import check_bytes, check_shape
from knnflow.data.reading.table import ReadOptions, Table, count_from_one
from knnflow.errors import UserError


def read_parquet(source: str, content: bytes, options: ReadOptions) -> Table:
    """Read the bytes of a Parquet file."""
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        metadata = file.metadata
        check_shape(source, metadata.num_rows, metadata.num_columns)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        check_bytes(source, sum(group.total_byte_size for group in groups))
        stored = file.read(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{source} is a damaged Parquet file ({error}).\nWrite it again.") from None
    names = stored.column_names
    index = (stored.schema.pandas_metadata or {}).get("index_columns", [])
    index_columns = [position for position, name in enumerate(names) if name in index]
    return _table(source, options, names, stored.columns, index_columns)


def read_dataframe(source: str, frame: pd.DataFrame, options: ReadOptions) -> Table:
    """Read a DataFrame. A named index counts among its columns."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    series = [column for _, column in frame.items()]
    series += [frame.index.get_level_values(str(name)).to_series() for name in levels]
    names = [str(name) for name in (*frame.columns, *levels)]
    index_columns = range(frame.shape[1], len(names))
    return _table(source, options, names, list(map(_from_series, series)), index_columns)


def _from_series(series: "pd.Series[float]") -> pa.Array:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):  # A mixture of types.
        return pa.array(series.astype("string"), from_pandas=True)


def _table(
    source: str,
    options: ReadOptions,
    names: list[str],
    columns: Sequence[pa.Array | pa.ChunkedArray],
    index_columns: Collection[int],
) -> Table:
    rows = count_from_one(len(columns[0]) if columns else 0)
    plain = [_plain(column) for column in columns]
    return Table(source, options, names, plain, rows, rows, index_columns=frozenset(index_columns))


def _plain(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Bring a column to one of the three types that a `Table` holds."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if column.type == pa.float64():
        return column
    if pa.types.is_integer(column.type) and column.type != pa.uint64():
        return column.cast(pa.int64())
    if pa.types.is_boolean(column.type):
        column = pc.if_else(column, "True", "False")
    try:
        text = column.cast(pa.string())
    except pa.ArrowException:  # Lists, structs and raw bytes.
        text = pa.array([None if cell is None else str(cell) for cell in column.to_pylist()])
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        # By way of text, a float32 0.1 becomes the 0.1 that a CSV of the same table gives.
        return text.cast(pa.float64())
    return pc.utf8_trim_whitespace(text.cast(pa.string()).fill_null(""))
