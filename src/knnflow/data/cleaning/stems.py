"""The stems of ids: `309` in `309_1`, `P07` in `P07b`, and `309` in `309.1` or `30901`."""

from collections.abc import Iterator
from math import isqrt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnflow.data.cleaning.subject_keys import Key
from knnflow.data.reading.cells import read_ids

_SEPARATORS = "_./ :#-"
_SCREENED_ROWS = 200
_FEWEST_STEMS = 8
_MOSTLY = 0.8
_RARELY = 0.1
# Each pattern with what it cuts off. These cuts would make any measurement recur as well.
_DIGITS = {
    r"^(\d+)\.\d\d?$": r"^\d+(?:\.(\d\d?))?$",
    r"^([^.,]*\d)\d\d$": r"^[^.,]*\d(\d\d)$",
    r"^([^.,]*\d)\d$": r"^[^.,]*\d(\d)$",
}


def text_key(ids: pa.Array) -> Key:
    """Rank ids, in any letter case."""
    encoded = pc.utf8_lower(ids).dictionary_encode()
    codes = np.asarray(encoded.indices.fill_null(-1).to_numpy(), dtype=np.int64)
    if len(encoded.dictionary) == len(ids) - ids.null_count:
        return Key(codes, None, is_id=True)
    ranks = pc.rank(encoded.dictionary).to_numpy().astype(np.int64) - 1
    return Key(np.append(ranks, -1)[codes], None, is_id=True)


def cut_stems(ids: pa.Array, pattern: str | None) -> pa.Array:
    """Cut the pattern's group out of each id. An id that does not match is its own stem."""
    return ids if pattern is None else pc.replace_substring_regex(ids, pattern, r"\1")


def find_stems(column: pa.Array, *, are_numbers: bool = False) -> Iterator[tuple[str, Key]]:
    """Yield each pattern that shortens ids so that they recur, with the key that it gives."""
    first = column[:_SCREENED_ROWS]
    is_varied = len(first.unique()) >= _MOSTLY * len(first)
    if are_numbers and not is_varied:
        return
    # Among 20√n rows, even pairs that are scattered through the file meet often.
    sample = read_ids(column[: max(2_000, 20 * isqrt(len(column)))])
    patterns = [] if are_numbers else _patterns_at_marks(sample)
    patterns += [p for p in _DIGITS if is_varied and _count_first_rows(sample, p)]
    seen = {len(sample.unique())}
    for pattern in patterns:
        count = len(cut_stems(sample, pattern).unique())
        if count > 1 and count not in seen:
            seen.add(count)
            ids = read_ids(column)
            key = text_key(cut_stems(ids, pattern))
            if pattern in _DIGITS and _count_first_rows(ids, pattern) < _MOSTLY * len(key.sizes):
                continue
            if key.repeats and key.size >= 1.2:
                yield pattern, key


def _patterns_at_marks(ids: pa.Array) -> list[str]:
    text = "".join(ids.drop_null()[:_SCREENED_ROWS].to_pylist())
    patterns = [r"^(.*\d)\D+\d*$", r"^(\D*\d+).*$", r"^(\D+)\d+$"]
    if marks := "".join(mark for mark in _SEPARATORS if mark in text):
        gap, part = "_" if marks == "_" else f"[{marks}]", f"[^{marks}]+"
        leading = [f"^({gap.join([part] * count)}){gap}.*$" for count in (1, 2, 3, 4)]
        patterns = [f"^(.+){gap}{part}$", *leading, f"^{part}{gap}(.+)$", *patterns]
    return patterns


def _count_first_rows(ids: pa.Array, pattern: str) -> int:
    """Count the ids that open a stem, if the last digits count from 0 or 1 and never carry.

    Those of a measurement, or of a plain counter, are spread evenly. They give 0.
    """
    ending = _DIGITS[pattern]
    digits = cut_stems(ids.filter(pc.match_substring_regex(ids, ending)), ending)
    uses = np.bincount(pc.utf8_lpad(digits, 1, "0").cast(pa.int64()).to_numpy(), minlength=100)
    start = int(uses[1] > 2 * uses[0])
    first, second, carries = uses[start], uses[start + 1], uses[0] if start else uses[9] + uses[99]
    is_counted = first >= max(uses.max() / 2, _FEWEST_STEMS) and second >= _RARELY * first
    return int(first) if is_counted and carries <= _RARELY * first else 0
