"""One table on the page, and the ways in which its entries are written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from knnflow.data.stored.export import csv_bytes
from knnflow.report.scorecards import Line
from knnflow.validation.metrics import Metric, metric_named

MOST_CSV_LINES = 5000
NOTHING = "–"


class Entry(NamedTuple):
    """What one cell shows: a figure or a name, and anything in smaller type after it."""

    text: str
    aside: str = ""
    is_marked: bool = False


Row = list[Entry | str]


@dataclass(frozen=True)
class Table:
    """The few rows that a reader sees, and all the numbers behind them."""

    name: str  # of its CSV file
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Entry | str]]
    data: pd.DataFrame
    note: str = ""
    text_columns: int = 1  # the leading ones, which hold names and not figures
    total_rows: int = 0  # of which `rows` are the first
    source: str = ""  # the file in the results that holds all of `data`

    def entries(self) -> list[list[Entry]]:
        """Give the rows, with every cell as an `Entry`."""
        return [[Entry(c) if isinstance(c, str) else c for c in row] for row in self.rows]

    def width(self) -> float:
        """Estimate the letters across, with nothing wrapped but the headings."""
        columns = zip(self.headings, zip(*self.entries(), strict=True), strict=True)
        return sum(
            2 + max(*map(len, heading.split()), *(len(e.text) + 0.8 * len(e.aside) for e in cells))
            for heading, cells in columns
        )

    def csv(self) -> bytes:
        """Give the download, which is safe to open in a spreadsheet."""
        return csv_bytes(self.data.head(MOST_CSV_LINES))

    def limits(self) -> str:
        """Say what the page, or the download too, leaves out."""
        is_cut = self.total_rows > len(self.rows)
        shown = f"Showing {len(self.rows):,} of {self.total_rows:,}. " * is_cut
        if len(self.data) <= MOST_CSV_LINES:
            return shown + "The CSV has them all." * is_cut
        return (
            f"{shown}The CSV has the first {MOST_CSV_LINES:,} of {len(self.data):,} lines; "
            f"the rest are in {self.source}."
        )


def with_interval(metric: Metric, value: float, low: float, high: float) -> Entry:
    """Write a figure, and its 95% interval if it has one."""
    ends = f"({metric.show(low)}\N{NBSP}to\N{NBSP}{metric.show(high)})" if low < high else ""
    return Entry(metric.show(value), ends)


def estimate(line: Line | None) -> Entry:
    """Write a line of the metrics or subgroups table."""
    if line is None:
        return Entry(NOTHING)
    return with_interval(metric_named(line["metric"]), line["value"], line["low"], line["high"])


def count(rows: float) -> str:
    """Write a number of rows, with a decimal if it is a mean over repeats."""
    return f"{rows:,.1f}".removesuffix(".0")


def fraction(line: Line) -> str:
    """Write "4 of 8", for a line that is a proportion."""
    if not line["total"] > 0:
        return ""
    return f"{count(line['count'])}\N{NBSP}of\N{NBSP}{count(line['total'])}"


def signed(difference: float, decimals: int = 1, *, scale: int = 100) -> str:
    """Write a difference, by default in percentage points."""
    if pd.isna(difference):
        return NOTHING
    sign = "+" if round(scale * difference, decimals) > 0 else ""
    return f"{sign}{scale * difference:z.{decimals}f}".replace("-", "−")


def with_error(mean: float, standard_error: float) -> Entry:
    """Write a mean over splits, and its standard error."""
    return Entry(f"{mean:.1%}", f"±\N{NBSP}{100 * standard_error:.1f}")
