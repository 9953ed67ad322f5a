"""Tables for people: Parquet, or CSV that is safe to open in a spreadsheet."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from knnflow.data.parquet import write_table
from knnflow.errors import UserError

FORMATS = (".csv", ".parquet")
# A signed number is no formula, and classes are often named -1 and 1.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the writing succeeds."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as staging:
            yield Path(staging) / path.name
            (Path(staging) / path.name).replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from None


def export_table(path: Path, table: pd.DataFrame) -> None:
    """Write a table in the format that its name ends with."""
    with written_whole(path) as partial:
        if path.suffix.lower() == ".parquet":
            write_table(partial, table)
        else:
            text = table.select_dtypes(exclude=["number", "bool"])
            safe = {name: text[name].map(_as_text, na_action="ignore") for name in text}
            # The byte-order mark is what makes Excel read accents rightly.
            is_ascii = all(str(v).isascii() for c in (table, *safe.values()) for v in set(c))
            table.assign(**safe).to_csv(
                partial, index=False, encoding="utf-8" if is_ascii else "utf-8-sig"
            )


def _as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell
