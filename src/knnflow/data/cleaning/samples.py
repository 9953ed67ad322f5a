"""The rows of the clean table: their ids, their groups and their side of a fixed hold-out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from knnflow.data.cleaning.copies import identical_rows, link_copies
from knnflow.data.cleaning.features import Features
from knnflow.data.cleaning.groups import (
    first_of_group,
    is_linked,
    link_by,
    name_groups,
    read_groups,
)
from knnflow.data.cleaning.identifiers import is_named_like_subject, words_of
from knnflow.data.cleaning.labels import Labelled
from knnflow.data.cleaning.ledger import Ledger, Step
from knnflow.data.cleaning.schema import find_columns
from knnflow.data.cleaning.settings import Roles
from knnflow.data.cleaning.stems import cut_stems, text_key
from knnflow.data.cleaning.subject_keys import is_subject_key
from knnflow.data.names import quote, quote_some
from knnflow.data.reading.cells import read_ids, to_mask
from knnflow.errors import UserError
from knnflow.method.arrays import BoolArray, FloatArray, IntArray

_COMPARED = 32


@dataclass(frozen=True)
class _Link:
    """A reason for rows to belong together, with a key for each training and hold-out row."""

    keys: IntArray
    shared: str
    """What the rows share, to follow "the same"."""
    kind: str
    remark: str = ""


def id_column(roles: Roles, features: Features) -> int | None:
    """Return the declared id, or else the first column that looks like one."""
    return roles.id if roles.id is not None else next(iter(features.identifiers), None)


def build_samples(
    parts: Sequence[Labelled],
    values: FloatArray,
    features: Features,
    roles: Roles,
    ledger: Ledger,
    *,
    group_pattern: str | None,
    one_file: bool,
) -> tuple[pd.DataFrame, BoolArray]:
    """Describe the training rows, then any hold-out rows, and mark those that are to stay."""
    training = parts[0].table
    rows = np.concatenate([part.table.rows for part in parts])
    is_training = np.arange(len(rows)) < len(training)
    ids = _ids(parts, id_column(roles, features))
    labels = pa.concat_arrays([pa.array(p.classes, pa.string()).take(p.codes) for p in parts])
    groups = None
    links = []
    if roles.group is not None:
        groups = _groups(parts, roles.group, group_pattern)
        links.append(_declared_link(groups, is_training, "group"))
        empty = Step("flagged", "no_group", "data.group is empty there")
        ledger.rows(rows[to_mask(groups.is_null())], empty)
        if not is_linked(links[0].keys).any():
            reason = "data.group: no two rows have the same value, so it groups nothing"
            ledger.table(Step("flagged", "idle_group", reason))
    if roles.id is not None:
        links.append(_declared_link(ids, is_training, "id"))
    links += _found_links(parts, features, one_file=one_file)
    if len(parts) > 1 and one_file and roles.group is None and roles.may_find_subjects:
        links += _returning_subjects(parts, features, values, link_by(labels))
    links += _copies(values, is_training, ledger)

    stays = np.ones(len(rows), dtype=np.bool_)
    for link in links:
        leaks = stays & _crosses(link.keys, is_training)
        reason = f"held out, but a training row has the same {link.shared}"
        ledger.rows(rows[leaks], Step("dropped", "crosses_holdout", reason))
        stays &= ~leaks
    keys = [np.where(stays, link.keys, -1) for link in links]
    for link, kept in zip(links, keys, strict=True):
        reason = f"those with the same {link.shared} stay on one side of every split{link.remark}"
        ledger.rows(rows[is_linked(kept)], Step("grouped", link.kind, reason))

    sides = pa.array(["validation", "train"] if len(parts) > 1 else [None, None], pa.string())
    texts = {
        "id": ids,
        "group": name_groups(first_of_group(keys, len(rows)), rows, groups),
        "label": labels,
        "partition": sides.take(is_training.astype(np.int8)),
    }
    columns = {name: pd.array(text, dtype="str") for name, text in texts.items()}
    return pd.DataFrame({"row": rows, **columns}), stays


def _ids(parts: Sequence[Labelled], position: int | None) -> pa.Array:
    """Read a column of the training table from every part that has it."""
    ids = []
    for part in parts:
        found = [] if position is None else part.table.index.find(parts[0].table.names[position])
        absent = pa.nulls(len(part.table), pa.string())
        ids.append(read_ids(part.table.columns[found[0]]) if found else absent)
    return pa.concat_arrays(ids)


def _groups(parts: Sequence[Labelled], position: int, pattern: str | None) -> pa.Array:
    name = parts[0].table.names[position]
    tables = [part.table for part in parts]
    return pa.concat_arrays([read_groups(t, find_columns(t, [name])[0], pattern) for t in tables])


def _crosses(keys: IntArray, is_training: BoolArray) -> BoolArray:
    """Mark the hold-out rows that are linked to a training row."""
    crosses = np.zeros(len(keys), dtype=np.bool_)
    if not is_training.all():
        crosses = ~is_training & (keys >= 0) & np.isin(keys, keys[is_training])
    return crosses


def _declared_link(names: pa.Array, is_training: BoolArray, role: str) -> _Link:
    keys = link_by(names)
    if shared := names.filter(_crosses(keys, is_training)).unique().to_pylist():
        raise UserError(
            f"data.{role}: {quote_some(shared)} can be found among both the training rows and the "
            f"hold-out, which would flatter the result.\nPut each {role} on one side only."
        )
    return _Link(keys, role, role)


def _found_links(parts: Sequence[Labelled], features: Features, *, one_file: bool) -> list[_Link]:
    links, training = [], parts[0].table
    for position, pattern, key, _, is_filled_down in features.subjects:
        ids = cut_stems(_ids(parts, position), pattern)
        ids = pc.fill_null_forward(ids) if is_filled_down else ids
        shared = ("stem of " if pattern else "") + quote(training.names[position])
        shared += " (repeated down its empty cells)" if is_filled_down else ""
        remark = f" ({len(key.sizes):,} subjects); to undo this, set data.group to none"
        keys = _link_within_files(ids, len(training), one_file)
        links.append(_Link(keys, shared, "subjects", remark))
    return links


def _returning_subjects(
    parts: Sequence[Labelled], features: Features, values: FloatArray, labels: IntArray
) -> list[_Link]:
    """Link by ids that recur only in the hold-out, which therefore cannot change the training."""
    links, training = [], parts[0].table
    for position in features.identifiers:
        name, key = training.names[position], text_key(_ids(parts, position))
        if is_linked(key.codes[: len(training)]).any():
            continue
        # A bare "id" may be a counter that starts again in the hold-out.
        is_named = is_named_like_subject(name) and words_of(name) != "id"
        if is_named or is_subject_key(key, lambda rows: values[rows, :_COMPARED], labels, 1):
            links.append(_Link(key.codes, quote(name), "subjects"))
    return links


def _link_within_files(ids: pa.Array, training_rows: int, one_file: bool) -> IntArray:
    """Link by an id, but never between two files: another site numbers its patients afresh."""
    if one_file:
        return link_by(ids)
    training, holdout = link_by(ids[:training_rows]), link_by(ids[training_rows:])
    return np.concatenate([training, np.where(holdout < 0, -1, holdout + training.max() + 1)])


def _copies(values: FloatArray, is_training: BoolArray, ledger: Ledger) -> list[_Link]:
    identical, count = identical_rows(values), np.count_nonzero(is_training)
    if identical.max() < 0:
        return []
    # The hold-out has a say only where that cannot change the groups of the training rows.
    judged = values[:count] if is_linked(identical[:count]).any() else values
    if (keys := link_copies(judged)) is None:
        reason = "identical rows as independent, because chance explains them"
        ledger.table(Step("kept", "coincidences", reason))
        return []
    cleared = identical[: len(keys)][is_linked(identical[: len(keys)]) & (keys < 0)]
    keys = np.where(np.isin(identical, cleared), -1, identical)
    return [_Link(keys, "features (copies)", "copies")]
