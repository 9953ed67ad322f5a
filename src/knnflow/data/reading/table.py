"""A table as it stands in a file: every format is read into this one shape."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from knnflow.data.names import NameIndex, make_unique, quote, tidy
from knnflow.errors import UserError
from knnflow.method.arrays import IntArray


@dataclass(frozen=True)
class ReadOptions:
    """The settings that settle an ambiguous file. `None` leaves the choice to the reader."""

    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_lines: int | None = None
    expected_names: Sequence[str] = ()
    """Columns that the caller will ask for. They point to the header and to the sheet."""
    prefix: str = "data."
    """What messages put before the name of one of these settings."""


@dataclass(frozen=True)
class Table:
    """Named columns of float64, of int64, or of trimmed text in which an empty cell is `""`."""

    source: str
    options: ReadOptions
    headings: list[str] | None
    """The header's cells, or `None` for a file without one."""
    columns: list[pa.Array]
    rows: IntArray
    """Each row's position among the data rows, from 1."""
    lines: IntArray
    """Where the user finds each row, counted in `line_word`s."""
    line_word: str = "row"
    separator: str | None = None
    index_columns: frozenset[int] = frozenset()
    """The positions of the columns that were a pandas index."""
    left_out: tuple[str, ...] = ()
    """The parts of the file that are not the table, as phrases for the ledger."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def names(self) -> list[str]:
        """A unique name for every column."""
        headings = self.headings or [""] * len(self.columns)
        return make_unique([tidy(text) or unnamed(i) for i, text in enumerate(headings)])

    @cached_property
    def index(self) -> NameIndex:
        """Finds columns by name."""
        return NameIndex(self.names)

    def position(self, name: str, *, setting: str) -> int:
        """Find the column that a setting names, by name or by position from 1."""
        try:
            return self.index.match_or_count(name, setting=setting)
        except UserError as error:
            hint = (
                f"\nThe table seems to have no header: give a position from 1, or set "
                f"{self.options.prefix}header to true."
            )
            raise UserError(f"{self.source}, {error}{'' if self.headings else hint}") from None

    def take(self, positions: IntArray) -> "Table":
        """Keep the rows at these ascending positions."""
        if len(positions) == len(self):
            return self
        indices = pa.array(positions)
        return replace(
            self,
            columns=[column.take(indices) for column in self.columns],
            rows=self.rows[positions],
            lines=self.lines[positions],
        )

    def cell_error(self, row: int, column: int, problem: str) -> UserError:
        """Build the error for one cell. `problem` continues a sentence that starts with it."""
        place = f"{self.source}, {self.line_word} {self.lines[row]}"
        value = self.columns[column][int(row)].as_py()
        shown = quote("" if value is None else str(value))
        return UserError(f"{place}, column {quote(self.names[column])}: {shown} {problem}")


def unnamed(position: int) -> str:
    """Name a column that has no heading."""
    return f"column {position + 1}"


def count_from_one(count: int) -> IntArray:
    """Return 1, 2, ..., `count`."""
    return np.arange(1, count + 1, dtype=np.int64)
