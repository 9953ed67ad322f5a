"""Recognising the columns that name or count rows instead of measuring them."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from knnflow.data.reading.cells import distinct, raw_text
from knnflow.method.arrays import FloatArray, IntArray

_INDIVIDUAL = (
    "patient|pat|pt|subject|subj|participant|person|individual|respondent|donor|animal|mouse|"
    "customer|client|user|student|employee|passenger|member|family|household"
)
_THING = f"{_INDIVIDUAL}|sample|specimen|case|record|row|obs|observation|serial|study|accession"
_ID_NAME = re.compile(
    r"(.* )?(id|ids|uid|uuid|guid|mrn|ssn|identifier|barcode)( (no|nr|number|code|\d))?"
    r"|(id|identifier) (?!(score|count|level|rate|ratio|mm|cm)\b).*"
    rf"|(.* )?({_THING}) ?(id|#|(code )?(no|nr|num|number))"
    r"|unnamed \d+|index level \d+|row ?names?|#|s no|sr no|sl no|usubjid|seqn"
)
# These name an identifier only if the values are many: `case` may also be 0 or 1.
_LOOSE_ID_NAME = re.compile(
    rf"({_THING})( ?(name|code|key))?|((first|last|full|file|sur) ?)?name|pid|sid|idx|nr|n°|code"
)
# And these only if no value repeats.
_KEY_NAMES = frozenset(["index", "key", "no"])
_INDIVIDUAL_NAME = re.compile(rf"\b({_INDIVIDUAL}|mrn|ssn|usubj)(id)?\b")
_CODE = re.compile(r"[^\W\d][\w./#-]*?\d[\w./#-]*")

_FEW_VALUES = 4
_MANY_VALUES = 10
_MOST_VISITS = 20
_SHORTEST_COUNTER = 8
_SHORTEST_OFFSET_COUNTER = 100
_MOSTLY = 0.9


def words_of(name: str) -> str:
    """Split `PatientID`, `patient_id` and `Patient.Id` alike into `patient id`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?=#)", " ", name)
    return " ".join(re.findall(r"(?:[^\W_]|°)+|#", spaced)).lower()


def is_named_like_id(name: str, column: pa.Array) -> bool:
    """Judge by whole words, so that `lipid` and `number of cases` are not identifiers."""
    words = words_of(name)
    if _ID_NAME.fullmatch(words):
        return True
    if words in _KEY_NAMES:
        return len(column.unique()) == len(column)
    if not _LOOSE_ID_NAME.fullmatch(words):
        return False
    cells = distinct(column)[0]
    if _INDIVIDUAL_NAME.search(words) and all(c.isdigit() or _CODE.fullmatch(c) for c in cells):
        return len(cells) > _FEW_VALUES
    return len(cells) >= min(_MANY_VALUES, len(column))


def is_counter(values: FloatArray, rows: IntArray) -> bool:
    """Tell whether whole numbers count the rows. To be unique or sorted is not enough."""
    count = len(values)
    if count < _SHORTEST_COUNTER or not np.isfinite(values).all():
        return False
    lowest, span = values.min(), np.ptp(values)
    if not count - 1 <= span < 2 * rows[-1]:
        return False
    if lowest > rows[0] and lowest > 1 and count < _SHORTEST_OFFSET_COUNTER:
        return False
    steps = np.diff(values)
    if (steps > 0).all() and np.mean(steps == np.diff(rows)) >= _MOSTLY:
        return True
    # A counter that was shuffled with its rows still holds the first numbers, each once.
    is_complete = lowest <= 1 and span == count - 1
    is_thinned = count >= _SHORTEST_OFFSET_COUNTER and values.max() <= rows[-1] <= 2 * count
    return bool((is_complete or is_thinned) and lowest >= 0 and len(np.unique(values)) == count)


def is_zero_padded(text: pa.Array) -> bool:
    """Tell whether whole numbers are serial codes such as `00417`."""
    bounds, characters = raw_text(text)
    starts = bounds[:-1][bounds[1:] - bounds[:-1] > 2]
    is_padded = ((characters[starts] == ord("0")) & (characters[starts + 1] >= ord("0"))).any()
    return bool(is_padded and len(text.unique()) >= max(_MANY_VALUES, len(text) / 10))


def are_codes(texts: Sequence[str], rows: int) -> bool:
    """Tell whether distinct texts are serial codes such as `P017`, each on a few rows."""
    is_many = len(texts) > 2 * _MANY_VALUES or len(texts) >= max(_MANY_VALUES, rows / 10)
    return is_many and sum(1 for text in texts if _CODE.fullmatch(text)) >= _MOSTLY * len(texts)


def repeats_like_a_patient(name: str, keys: IntArray, labels: IntArray) -> bool:
    """Tell an id that recurs for one individual from a site code or a counter that restarts.

    `keys` numbers the ids in order of appearance, with -1 where there is none.
    """
    labels, keys = labels[keys >= 0], keys[keys >= 0]
    counts = np.bincount(keys)
    if len(counts) == len(keys):
        return False
    if _INDIVIDUAL_NAME.search(words_of(name)):
        return True
    first = np.unique(keys, return_index=True)[1]
    again = np.delete(np.arange(len(keys)), first)
    kept_label = np.mean(labels[again] == labels[first[keys[again]]])
    commonest_class = np.bincount(labels).max() / len(labels)
    if len(counts) > _FEW_VALUES and kept_label >= max(_MOSTLY, (1 + commonest_class) / 2):
        return True
    restarts = len(again) > 2 and np.mean(keys[again] == keys[again - 1] + 1) > 0.5
    is_many = len(counts) >= max(_MANY_VALUES, len(keys) / _MOST_VISITS)
    return bool(is_many and not restarts)
