"""Finding the columns, or the stems of ids, that say which rows belong to one subject."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import isqrt
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from knnflow.data.cleaning.copies import link_copies
from knnflow.data.cleaning.groups import first_of_group, is_linked, link_by, read_groups
from knnflow.data.cleaning.identifiers import is_named_like_subject
from knnflow.data.cleaning.settings import Roles
from knnflow.data.cleaning.stems import find_stems, text_key
from knnflow.data.cleaning.subject_keys import (
    FEWEST_SUBJECTS,
    Key,
    is_subject_key,
    is_worth_judging,
)
from knnflow.data.cleaning.verdicts import Category, Measurement, Unreadable, Verdict
from knnflow.data.names import quote
from knnflow.data.reading.cells import LARGEST_EXACT_INTEGER, read_ids
from knnflow.data.reading.table import Table
from knnflow.errors import UserError
from knnflow.method.arrays import FloatArray, IntArray

_COLUMNS_AT_EACH_END = 50
_COMPARED_FEATURES = 32
_TALL = 8_000


class Subjects(NamedTuple):
    """A column whose values, or what `pattern` cuts out of them, may mark subjects."""

    position: int
    pattern: str | None
    key: Key
    is_named: bool = False
    is_filled_down: bool = False
    """Whether only each subject's first row has its id, as when merged cells are saved as CSV."""


class Rows(NamedTuple):
    """What the training rows are compared by."""

    values: FloatArray
    columns: IntArray
    """The position of the column that each feature comes from."""
    labels: IntArray


def find_subjects(
    table: Table, verdicts: Mapping[int, Verdict], rows: Rows, roles: Roles, pattern: str | None
) -> list[Subjects]:
    """Find the subjects, unless `data.group` has settled them."""
    if not roles.may_find_subjects:
        return []
    group = roles.group
    if group is not None and is_linked(link_by(read_groups(table, group, pattern))).any():
        return []
    unclaimed = {i: verdict for i, verdict in verdicts.items() if i not in roles.wanted}
    candidates = list(_candidates(table, unclaimed, rows))
    for position in dict.fromkeys([None if pattern else group, roles.id]):
        candidates += [] if position is None else _stems(table, position)
    if not candidates:
        return []
    known = [] if (copies := link_copies(rows.values)) is None else [copies]
    if roles.id is not None:
        known.append(link_by(read_ids(table.columns[roles.id])))
    found = _accept(candidates, rows, known)
    for stems in found:
        if stems.position == group:
            raise UserError(
                f"data.group: no two rows have the same {quote(table.names[stems.position])}, "
                f"so it groups nothing, but its stems mark {len(stems.key.sizes):,} subjects.\n"
                f"Add this under data: group_pattern: '{stems.pattern}'"
            )
    return found


def _candidates(table: Table, verdicts: Mapping[int, Verdict], rows: Rows) -> Iterator[Subjects]:
    """Yield the columns and stems whose values recur. A wide table has its keys at its ends."""
    positions = list(verdicts)
    ends = {*positions[:_COLUMNS_AT_EACH_END], *positions[-_COLUMNS_AT_EACH_END:]}
    for position, verdict in verdicts.items():
        if isinstance(verdict, Measurement):
            may_be_key = verdict.is_whole and (
                (position in ends and _passes_screen(verdict.values, position, rows))
                or is_named_like_subject(table.names[position])
            )
            key = _number_key(verdict.values) if may_be_key else None
            if position in ends:
                yield from _stems(table, position, are_numbers=True)
                if verdict.is_whole and _only_rises(verdict.values):
                    yield from _filled_down(table, position)
        elif isinstance(verdict, Category):
            key = Key(verdict.codes, None) if len(verdict.levels) >= FEWEST_SUBJECTS else None
        elif isinstance(verdict, Unreadable) and verdict.cells.mean() < 0.05:
            key = None
        elif isinstance(verdict, Unreadable) or verdict.kind in ("identifier", "many_values"):
            key = text_key(read_ids(table.columns[position]))
            yield from _stems(table, position)
            yield from _filled_down(table, position)
        else:
            key = None
        if key and key.repeats:
            yield Subjects(position, None, key, _is_named(table.names[position], verdict))


def _passes_screen(values: FloatArray, position: int, rows: Rows) -> bool:
    """Look at stretches of a tall column: 20√n rows hold many pairs, in runs or scattered."""
    if len(values) < _TALL:
        return True
    length = isqrt(len(values)) // 5
    starts = np.linspace(0, len(values) - length, 100).astype(np.int64)
    picked = (starts[:, np.newaxis] + np.arange(length)).ravel()
    if np.isnan(values[picked]).all() or not (key := _number_key(values[picked])):
        return False
    features = partial(_other_features, rows, picked, position)
    return is_worth_judging(key, features, rows.labels[picked])


def _is_named(name: str, verdict: Verdict) -> bool:
    # A "subject" may also be maths or history.
    are_words = isinstance(verdict, Category) and not re.search(r"\d", "".join(verdict.levels))
    return is_named_like_subject(name) and not are_words


def _number_key(values: FloatArray) -> Key | None:
    is_filled = ~np.isnan(values)
    filled = values[is_filled]
    low, high = filled.min(), filled.max()
    if high - low < FEWEST_SUBJECTS - 1 or max(-low, high) > LARGEST_EXACT_INTEGER:
        return None
    codes = np.full(len(values), -1)
    if high - low < 4 * len(values):  # Counting is several times faster than sorting.
        steps = (filled - low).astype(np.int64)
        is_used = np.bincount(steps) > 0
        numbers, codes[is_filled] = np.flatnonzero(is_used) + low, (is_used.cumsum() - 1)[steps]
    else:
        numbers, codes[is_filled] = np.unique(filled, return_inverse=True)
    return Key(codes, numbers)


def _stems(table: Table, position: int, *, are_numbers: bool = False) -> Iterator[Subjects]:
    for pattern, key in find_stems(table.columns[position], are_numbers=are_numbers):
        yield Subjects(position, pattern, key)


def _only_rises(values: FloatArray) -> bool:
    first = values[:_TALL]
    return bool((np.diff(first[~np.isnan(first)]) > 0).all())


def _filled_down(table: Table, position: int) -> Iterator[Subjects]:
    first = read_ids(table.columns[position][:_TALL])
    ids = first.drop_null()
    if first[0].is_valid and len(ids.unique()) == len(ids) <= len(first) / 1.5:
        key = text_key(pc.fill_null_forward(read_ids(table.columns[position])))
        yield Subjects(position, None, key, is_filled_down=True)


def _accept(
    candidates: Sequence[Subjects], rows: Rows, known: Sequence[IntArray]
) -> list[Subjects]:
    """Accept the candidates that mark subjects, given the links that are `known`.

    Each is judged on one row from each group so far. Otherwise a subject's age would pass as well
    as its number, and among copied rows anything would.
    """
    count, found = len(rows.labels), list[Subjects]()
    first = first_of_group(known, count)
    for candidate in sorted(candidates, key=_precedence):
        key, kept = candidate.key, np.flatnonzero(first == np.arange(count))
        if not (candidate.is_named and (key.is_arranged or key.has_small_levels or key.size < 3)):
            key = replace(key, codes=key.codes[kept]) if len(kept) < count else key
            features = partial(_other_features, rows, kept, candidate.position)
            if not is_subject_key(key, features, rows.labels[kept], len(candidates)):
                continue
        joined = first_of_group([first, candidate.key.codes], count)
        # Keys that cross, such as patient and day, would chain most rows into one group.
        if 2 * np.bincount(joined).max() <= count:
            found.append(candidate)
            first = joined
    return found


def _other_features(rows: Rows, kept: IntArray, position: int, picked: IntArray) -> FloatArray:
    others = np.flatnonzero(rows.columns != position)
    return rows.values[np.ix_(kept[picked], others[:: len(others) // _COMPARED_FEATURES + 1])]


def _precedence(candidate: Subjects) -> tuple[int, ...]:
    """Try the likeliest first, and of those the finest."""
    key = candidate.key
    is_serial = key.numbers is None or key.is_numbered or key.numbers[0] >= 1_000
    ascends = (np.diff(key.codes[:200]) >= 0).all()
    likeliness = (candidate.is_named, key.numbers is None, key.is_arranged, is_serial)
    return (*(not sign for sign in likeliness), -len(key.sizes), not ascends, candidate.position)
