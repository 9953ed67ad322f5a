"""The record of everything that cleaning drops or changes, and its summary."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from knnflow.data.names import quote_some
from knnflow.method.arrays import IntArray
from knnflow.phrases import counted

Action = Literal[
    "dropped", "ignored", "encoded", "renamed", "grouped", "missing", "flagged", "kept"
]

_VERBS: dict[Action, str] = {
    "flagged": "Check",
    "dropped": "Dropped",
    "grouped": "Grouped",
    "ignored": "Ignored",
    "encoded": "Encoded",
    "missing": "Missing values in",
    "renamed": "Renamed",
    "kept": "Kept",
}


class _Entry(NamedTuple):
    action: Action
    reason: str
    rows: IntArray | None = None
    column: str | None = None
    detail: str = ""


class Ledger:
    """Collects entries. Reasons are shown in a shared report, so none may hold an id."""

    def __init__(self) -> None:
        self._entries: list[_Entry] = []

    def rows(self, action: Action, rows: IntArray, reason: str) -> None:
        """Record the same thing about some rows, if there are any."""
        if len(rows):
            self._entries.append(_Entry(action, reason, rows=rows))

    def column(self, action: Action, name: str, reason: str, *, detail: str = "") -> None:
        """Record something about a column. The summary leaves out the `detail`."""
        self._entries.append(_Entry(action, reason, column=name, detail=detail))

    def table(self, action: Action, reason: str) -> None:
        """Record something about the table as a whole."""
        self._entries.append(_Entry(action, reason))

    def to_frame(self) -> pd.DataFrame:
        """Return one line for each row or column and what was done to it."""
        entries = self._entries
        rows = [[0] if entry.rows is None else entry.rows for entry in entries]
        numbers = np.concatenate([np.empty(0, np.int64), *rows])
        texts = {
            "subject": [_subject(entry) for entry in entries],
            "column": [entry.column for entry in entries],
            "action": [entry.action for entry in entries],
            "reason": [f"{e.reason} ({e.detail})" if e.detail else e.reason for e in entries],
        }
        lines = np.repeat(np.arange(len(entries)), np.array(list(map(len, rows)), dtype=np.int64))
        frame = pd.DataFrame(texts, dtype="str").take(lines).reset_index(drop=True)
        frame.insert(1, "row", pd.Series(numbers, dtype="Int64").mask(numbers == 0))
        return frame

    def notes(self) -> list[str]:
        """Sum up in one sentence for each reason, the most important first."""
        alike: dict[tuple[Action, str], list[_Entry]] = {}
        for entry in self._entries:
            alike.setdefault((entry.action, entry.reason), []).append(entry)
        ordered = sorted(alike, key=lambda key: list(_VERBS).index(key[0]))
        return [_sentence(alike[key]) for key in ordered]


def _subject(entry: _Entry) -> str:
    if entry.rows is not None:
        return "row"
    return "table" if entry.column is None else "column"


def _sentence(entries: list[_Entry]) -> str:
    verb, reason = _VERBS[entries[0].action], entries[0].reason
    if rows := sum(len(entry.rows) for entry in entries if entry.rows is not None):
        return f"{verb} {counted(rows, 'row')}: {reason}."
    if names := [entry.column for entry in entries if entry.column is not None]:
        return f"{verb} {quote_some(list(dict.fromkeys(names)))}: {reason}."
    return f"{verb} {reason}."
