"""SPSS, Stata and SAS files, through ReadStat."""

import io
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa

from knnflow.data.limits import MAX_CELLS, MAX_ROWS, check_shape
from knnflow.data.names import quote, quote_some
from knnflow.data.reading.cells import is_text
from knnflow.data.reading.frames import as_arrow, labelled, typed_table
from knnflow.data.reading.parts import Part, choose_part
from knnflow.data.reading.table import ReadOptions, Remark, Table
from knnflow.errors import UserError

_XPORT_MEMBER = re.compile(rb"HEADER RECORD\*{7}MEMB(?:ER|V8) +HEADER RECORD!{7}")


def read_statistical(kind: str, source: str, content: bytes, options: ReadOptions) -> Table:
    """Read a file of the `kind` that ends the name of one of pyreadstat's readers."""
    import pyreadstat

    def read(**settings: object) -> Any:
        encoding = {"encoding": options.encoding} if options.encoding and kind != "por" else {}
        reader = getattr(pyreadstat, f"read_{kind}")
        return reader(io.BytesIO(content), output_format="dict", **encoding, **settings)

    _, stated = read(metadataonly=True)
    check_shape(source, stated.number_rows or 0, stated.number_columns)
    # Some files do not state their rows. One row past the limits is enough to refuse them.
    most = min(MAX_ROWS, MAX_CELLS // max(stated.number_columns, 1)) + 1
    cells, facts = read(row_limit=0 if stated.number_rows else most)
    names = list(cells)
    columns = [_column(cells.pop(name), name, facts) for name in names]
    check_shape(source, len(columns[0]) if columns else 0, len(columns))
    table = typed_table(source, options, names, columns)
    for name, column in zip(names, table.columns, strict=True):
        labels = facts.variable_value_labels.get(name)
        if labels and not is_text(column) and (met := set(labels) & set(column.to_pylist())):
            shown = quote_some([f"{code:.15g} = {labels[code]}" for code in sorted(met)])
            phrase = f"{quote(name)}: it is read as numbers, though some have labels ({shown})"
            table = table.with_remark(Remark("flagged", "labelled_numbers", phrase))
    return table


def _column(cells: list[object], name: str, facts: Any) -> pa.Array:
    """Convert one variable. The library has already emptied its user-defined missing values."""
    column = as_arrow(cells)
    labels: Mapping[object, str] = facts.variable_value_labels.get(name, {})
    if facts.readstat_variable_types[name] == "float" and column.type == pa.float64():
        column = column.cast(pa.float32())
    return labelled(column, labels, is_ordinal=facts.variable_measure.get(name) == "ordinal")


def read_xport(source: str, content: bytes, options: ReadOptions) -> Table:
    """Read a SAS transport file. The library knows only files of one data set, so it is cut up."""
    if len(content) % 80:  # It states no number of rows.
        raise UserError(f"{source} is a SAS transport file that was cut short.\nCopy it again.")
    starts = [found.start() for found in _XPORT_MEMBER.finditer(content)]
    if len(starts) < 2:
        return read_statistical("xport", source, content, options)
    parts = []
    for start, end in zip(starts, [*starts[1:], len(content)], strict=True):
        member = content[: starts[0]] + content[start:end]
        # The third record of 80 bytes holds the name: 8 characters, or 32 since version 8.
        length = 32 if content.startswith(b"MEMBV8", start + 20) else 8
        name = content[start + 168 : start + 168 + length].decode("latin1").strip()
        read = partial(read_statistical, "xport", source, member, replace(options, sheet=None))
        parts.append(Part(name, read, member.__len__))
    return choose_part(source, parts, options, noun="data set")
