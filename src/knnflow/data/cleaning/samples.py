"""The rows of the clean table: their ids, their groups and their side of a fixed hold-out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from knnflow.data.cleaning.copies import are_coincidences, identical_rows
from knnflow.data.cleaning.features import Features
from knnflow.data.cleaning.groups import (
    first_of_group,
    is_linked,
    link_by,
    name_groups,
    read_groups,
)
from knnflow.data.cleaning.identifiers import repeats_like_a_patient
from knnflow.data.cleaning.labels import Labelled
from knnflow.data.cleaning.ledger import Ledger, Step
from knnflow.data.cleaning.roles import Roles
from knnflow.data.cleaning.schema import find_columns
from knnflow.data.names import quote, quote_some
from knnflow.data.reading.cells import read_ids, to_mask
from knnflow.errors import UserError
from knnflow.method.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True)
class _Link:
    """A reason for rows to belong together, with a key for each training and hold-out row."""

    keys: IntArray
    shared: str
    """What the rows share, to follow "the same"."""


def id_column(roles: Roles, features: Features) -> int | None:
    """Return the declared id, or else the first column that looks like one."""
    return roles.id if roles.id is not None else next(iter(features.id_like), None)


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
        ledger.rows(
            rows[to_mask(groups.is_null())], Step("flagged", "flagged", "data.group is empty there")
        )
    if roles.id is not None:
        links.append(_declared_link(ids, is_training, "id"))
    if roles.group is None:
        links += _undeclared_links(
            parts, labels, features.id_like, links, ledger, one_file=one_file
        )
    links += _copies(values, is_training, features, ledger)

    stays = np.ones(len(rows), dtype=np.bool_)
    for link in links:
        leaks = stays & _crosses(link.keys, is_training)
        ledger.rows(
            rows[leaks],
            Step("dropped", "dropped", f"held out, but a training row has the same {link.shared}"),
        )
        stays &= ~leaks
    keys = [np.where(stays, link.keys, -1) for link in links]
    for link, kept in zip(links, keys, strict=True):
        reason = f"those with the same {link.shared} stay on one side of every split"
        ledger.rows(rows[is_linked(kept)], Step("grouped", "grouped", reason))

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
    return _Link(keys, role)


def _undeclared_links(
    parts: Sequence[Labelled],
    labels: pa.Array,
    id_like: Sequence[int],
    declared: Sequence[_Link],
    ledger: Ledger,
    *,
    one_file: bool,
) -> list[_Link]:
    """Link by each identifier that repeats like a patient's, the finest first."""
    names, count = parts[0].table.names, len(parts[0].table)
    candidates = {names[i]: _link_within_files(_ids(parts, i), count, one_file) for i in id_like}
    links: list[_Link] = []
    for name in sorted(candidates, key=lambda name: (-candidates[name][:count].max(), name)):
        keys = candidates[name]
        # An id that never repeats in training cannot change it, so there the hold-out may tell.
        judged = slice(count if is_linked(keys[:count]).any() else None)
        if not repeats_like_a_patient(name, keys[judged], link_by(labels[judged])):
            continue
        together = [*(link.keys[:count] for link in (*declared, *links)), keys[:count]]
        if 2 * np.bincount(first_of_group(together, count)).max() > count:
            reason = "it repeats, but would join most rows into one group; consider data.group"
            ledger.column(name, Step("flagged", "flagged", reason))
            continue
        links.append(_Link(keys, quote(name)))
    return links


def _link_within_files(ids: pa.Array, training_rows: int, one_file: bool) -> IntArray:
    """Link by an id, but never between two files: another site numbers its patients afresh."""
    if one_file:
        return link_by(ids)
    training, holdout = link_by(ids[:training_rows]), link_by(ids[training_rows:])
    return np.concatenate([training, np.where(holdout < 0, -1, holdout + training.max() + 1)])


def _copies(
    values: FloatArray, is_training: BoolArray, features: Features, ledger: Ledger
) -> list[_Link]:
    keys = identical_rows(values)
    if keys.max() < 0:
        return []
    if are_coincidences(features.values):
        ledger.table(
            Step(
                "kept",
                "coincidences",
                "identical rows as independent, because chance explains them",
            )
        )
        return []
    return [_Link(keys, "features (copies)")]
