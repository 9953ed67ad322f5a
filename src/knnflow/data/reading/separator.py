"""The character between the cells of a text file."""

import io
import re
from itertools import islice

from knnflow.data.reading.notation import is_number
from knnflow.data.reading.records import HEAD_ROWS
from knnflow.data.reading.table import ReadOptions
from knnflow.errors import UserError

_SEPARATORS = ("\t", ";", "|", ",", " ")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " "}
_JUDGED_BYTES = 4_000_000
_JUDGED_CHARACTERS = 2_000


def given_separator(options: ReadOptions) -> str | None:
    """Return the character that the setting names, if it is set."""
    if not options.separator:
        return None
    separator = _SEPARATOR_NAMES.get(options.separator.lower(), options.separator)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise UserError(f'{options.prefix}separator must be one character, "tab" or "space".')
    return separator


def detect_separator(text: bytes, options: ReadOptions) -> str:
    """Choose the separator that gives rows of one length and the most numbers."""
    first = options.skip_lines or 0
    start = io.BytesIO(text[:_JUDGED_BYTES])
    head = b"".join(islice(start, first, first + HEAD_ROWS)).decode(errors="ignore")
    head = re.sub(r'"[^"]*"', "text", head)
    # Of a long line the start tells enough.
    lines = [line[:_JUDGED_CHARACTERS] for line in head.split("\n") if line.strip()]
    scores = {separator: _score(lines, separator) for separator in _SEPARATORS}
    # Spaces also stand between words and before units, so they count only when nothing else fits.
    with_commas = [word for line in lines for word in line.split() if "," in word]
    commas_are_decimal = 2 * sum(map(is_number, with_commas)) > len(with_commas)
    rivals = "\t;|" if commas_are_decimal else "\t;|,"
    if max(scores[rival] for rival in rivals) > 0.5:
        scores[" "] = 0
    best = max(_SEPARATORS, key=scores.__getitem__)
    return best if scores[best] > 0 else ","


def _score(lines: list[str], separator: str) -> float:
    lengths, cells = [], []
    for line in lines:
        row = line.split(None if separator == " " else separator)
        lengths.append(len(row) if len(line) < _JUDGED_CHARACTERS else min(len(row), 2))
        cells += [cell.strip() for cell in row[:20] if len(row) > 1]
    regular = max((lengths.count(length) for length in set(lengths) if length > 1), default=0)
    if not regular or lengths[-1] == 1 == regular:
        return 0
    numeric = sum(map(is_number, cells)) / max(len(cells) - cells.count(""), 1)
    return regular / len(lines) * (1 + numeric)
