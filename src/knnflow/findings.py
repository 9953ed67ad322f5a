"""What a reader should know about a study, as data."""

from typing import Literal, NamedTuple

Severity = Literal["note", "caution"]


class Finding(NamedTuple):
    """One thing that was done or noticed. Code asks `kind` and `severity`, and never the words."""

    kind: str
    severity: Severity
    text: str
