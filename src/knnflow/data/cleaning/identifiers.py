"""Recognising the columns that name, count or date rows instead of measuring them."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnflow.data.reading.cells import LARGEST_EXACT_INTEGER, as_text, is_text, raw_text
from knnflow.method.arrays import FloatArray, IntArray

MANY_VALUES = 10

_INDIVIDUAL = (
    "patient|pat|subject|subj|participant|person|individual|respondent|donor|animal|mouse|"
    "customer|client|user|student|employee|passenger|member"
)
_THING = f"{_INDIVIDUAL}|sample|specimen|case|record|row|obs|observation|serial|study|accession"
_NUMBER = r"id|#|(code )?(no|nr|nbr|num|number)"
_ID_NAME = re.compile(
    r"(.* )?(id|ids|uid|uuid|guid|mrn|ssn|identifier|barcode)( (no|nr|number|code|\d))?"
    r"|(id|identifier) (?!(score|count|level|rate|ratio|mm|cm)\b).*"
    rf"|(.* )?({_THING}|pt|family|household) ?({_NUMBER})"
    r"|unnamed \d+|index level \d+|row ?names?|#|s no|sr no|sl no|usubjid|seqn"
)
# These name an identifier only if no value repeats: `case` may also be 0 or 1.
_KEY_NAME = re.compile(rf"({_THING})( ?(code|key))?|index|key|no|pid|sid|idx|nr|n°|code")
_SUBJECT_NAME = re.compile(rf"id|mrn|ssn|usubjid|(.* )?({_INDIVIDUAL}) ?({_NUMBER})|{_INDIVIDUAL}")
_DATE_NAME = re.compile(r"\b(date|datetime|timestamp|dob|birthdate|datum|fecha)\b")
_COMMENT_NAME = re.compile(r"(.* )?(comments?|notes?|remarks?)")
_CODE = re.compile(r"[^\W\d].*\d.*|\d+-?[^\W\d]|\d+[-_/]\d+")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m)?(?: ?(?:z|utc|[+-]\d\d:?(?:\d\d)?))?"
_DAY = (
    r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.](?:\d\d){1,2}|(?:19|20)\d\d-\d\d"
    rf"|(?:\d{{1,2}}\.?[ -]?)?{_MONTH}[ -]?(?:\d{{1,2}},? )?\d{{2,4}}"
)
DATE = re.compile(rf"(?i)(?:{_DAY})(?:,?[t ]{_TIME})?|{_TIME}")

_SHORTEST_COUNTER = 8
_NEIGHBOURS_BEYOND_CHANCE = 30
_SCREENED_ROWS = 100
_SMALLEST_DATE_SERIAL = 10_000
_WORDS_IN_A_SENTENCE = 5
_MOSTLY = 0.8


def words_of(name: str) -> str:
    """Split `PatientID`, `patient_id` and `Patient.Id` alike into `patient id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?=#)", " ", name)
    return " ".join(re.findall(r"(?:[^\W_]|°)+|#", spaced)).lower()


def is_named_like_id(words: str, column: pa.Array) -> bool:
    """Judge by whole words, so that `lipid` and `number of cases` are not identifiers."""
    if _ID_NAME.fullmatch(words):
        return True
    return bool(_KEY_NAME.fullmatch(words)) and len(column.unique()) == len(column)


def is_named_like_subject(name: str) -> bool:
    """Tell whether a name suggests individuals, as `patient` and `Animal No` do."""
    return bool(_SUBJECT_NAME.fullmatch(words_of(name)))


def is_counter(values: FloatArray, span: float, rows: IntArray) -> bool:
    """Tell whether whole numbers were counted out: they lie side by side, yet none repeats."""
    count, first = len(values), values[:_SCREENED_ROWS].tolist()
    if count < _SHORTEST_COUNTER or span < count / 2 or len(set(first)) < len(first):
        return False
    steps = np.diff(np.sort(values[~np.isnan(values)]))
    if not steps.all():
        return False
    # Measurements that lay as close together would coincide half as often as they touch.
    neighbours = max(np.count_nonzero(steps == 1), np.sum(np.diff(values) == np.diff(rows)))
    return bool(neighbours >= min(_NEIGHBOURS_BEYOND_CHANCE, _MOSTLY * count))


def is_written_as_code(column: pa.Array, largest: float) -> bool:
    """Tell whether whole numbers are codes: padded like `00417`, or too long to be measured."""
    if largest > LARGEST_EXACT_INTEGER:
        return bool(pc.any(pc.match_substring_regex(as_text(column), r"^\d{16,}$")).as_py())
    return is_text(column) and _is_zero_padded(column)


def _is_zero_padded(text: pa.Array) -> bool:
    bounds, characters = raw_text(text)
    starts = bounds[:-1][bounds[1:] - bounds[:-1] > 2]
    is_padded = ((characters[starts] == ord("0")) & (characters[starts + 1] >= ord("0"))).any()
    return bool(is_padded and len(text.unique()) > max(MANY_VALUES, len(text) / 2))


def are_codes(words: Sequence[str], column: pa.Array) -> bool:
    """Tell whether the words among whole numbers show all to be codes: `PC 17599`, `113803`."""
    count = sum(1 for word in words if _CODE.fullmatch(word))
    values = len(column.unique())
    return count >= max(_MOSTLY * len(words), values / 10, 3) and values > len(column) / 2


def are_date_serials(words: str, lowest: float) -> bool:
    """Recognise the whole numbers that a spreadsheet stores for dates."""
    return lowest >= _SMALLEST_DATE_SERIAL and bool(_DATE_NAME.search(words))


def are_dates(counts: Mapping[str, int]) -> bool:
    """Judge a column by the number of rows that hold each text."""
    dated = sum(counts[text] for text in filter(DATE.fullmatch, counts))
    return dated >= _MOSTLY * sum(counts.values())


def is_varied(counts: Mapping[str, int]) -> bool:
    """Tell whether most rows have a text of their own."""
    return len(counts) > max(3, _MOSTLY * sum(counts.values()))


def is_free_text(words: str, counts: Mapping[str, int], most_levels: int) -> bool:
    """Recognise sentences, and the phrases in a column of comments."""
    length = 1 + sum(text.count(" ") for text in counts) / len(counts)
    if length > 1 and _COMMENT_NAME.fullmatch(words):
        return True
    return length >= _WORDS_IN_A_SENTENCE and (is_varied(counts) or len(counts) > most_levels)
