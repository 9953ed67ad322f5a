"""The first rows of a text file or a sheet, as text, from which its layout is judged."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from knnflow.data.reading.cells import MISSING_AMONG_NUMBERS
from knnflow.data.reading.notation import is_number

BLANK = "(?:[-=_][-=_+ ]{2,})?"
HEAD_ROWS = 200
_HEAD_CELLS = 500_000
_FEWEST_HEAD_ROWS = 12


class Record(NamedTuple):
    """The trimmed cells of one row, and the line on which it starts."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        """The number of cells that hold something."""
        return len(self.cells) - self.cells.count("")

    @property
    def variety(self) -> int:
        """The number of different things that the cells hold. A merged cell counts once."""
        return len(set(self.cells) - {""})

    @property
    def reach(self) -> int:
        """The number of cells up to the last that holds something."""
        return next((i for i in range(len(self.cells), 0, -1) if self.cells[i - 1]), 0)

    @property
    def is_blank(self) -> bool:
        """Whether the row is empty, or only a rule of dashes."""
        return all(re.fullmatch(BLANK, cell) for cell in self.cells if cell)


def take_head(records: Iterable[Record]) -> list[Record]:
    """Take enough non-blank rows to judge the layout by."""
    head, cells = [], 0
    for record in records:
        if not record.is_blank:
            head.append(record)
            cells += len(record.cells)
        if len(head) == HEAD_ROWS or (cells > _HEAD_CELLS and len(head) >= _FEWEST_HEAD_ROWS):
            break
    return head


def usual_length(records: Sequence[Record]) -> int:
    """Return the commonest number of cells; of equally common ones, the largest."""
    lengths = Counter(len(record.cells) for record in records)
    return max(lengths, key=lambda length: (lengths[length], length))


def is_word(cell: str) -> bool:
    """Tell whether a cell is neither a number nor a missing value."""
    return cell.lower() not in MISSING_AMONG_NUMBERS and not is_number(cell)
