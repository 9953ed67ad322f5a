"""Tables for people: Parquet, or CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from knnflow.data.stored.files import written_whole
from knnflow.data.stored.parquet import write_table

FORMATS = (".csv", ".parquet")
# A signed number is no formula, and classes are often named -1 and 1.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")
# The columns that depend on the model, or on the version that wrote them.
_VARIES = re.compile(r"share_|probability_|note\Z")
_LONGEST_HEADER = 1_000_000


def export_table(path: Path, table: pd.DataFrame) -> None:
    """Write a table in the format that its name ends with."""
    with written_whole(path) as partial:
        if path.suffix.lower() == ".parquet":
            write_table(partial, table)
        else:
            partial.write_bytes(csv_bytes(table))


def csv_bytes(table: pd.DataFrame) -> bytes:
    """Write a table as CSV in which no text can become a formula."""
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]).columns:
        safe[name] = table[name].map(_as_text, na_action="ignore")
    text = safe.to_csv(index=False)
    # The byte-order mark is what makes Excel read accents rightly.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def is_earlier_export(path: Path, columns: Sequence[str]) -> bool:
    """Tell whether a file is a table like this one, from any model, with nothing added to it."""
    import pyarrow.parquet as pq

    try:
        if path.suffix.lower() == ".parquet":
            found = pq.read_schema(path).names
        else:
            with path.open(encoding="utf-8-sig", newline="") as file:
                found = next(csv.reader([file.readline(_LONGEST_HEADER)]))
    except (OSError, ValueError, csv.Error):
        return False
    theirs, ours = ([c for c in names if not _VARIES.match(c)] for names in (found, columns))
    return theirs == ours


def _as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell
