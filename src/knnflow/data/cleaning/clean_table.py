"""From a researcher's file to labelled rows of numbers, with a record of every change."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from knnflow.data.cleaning.features import Features, learn_features
from knnflow.data.cleaning.giveaway import find_giveaways
from knnflow.data.cleaning.holdout import split_by_column
from knnflow.data.cleaning.labels import Classes, label_rows
from knnflow.data.cleaning.ledger import Ledger, Step
from knnflow.data.cleaning.roles import Roles, find_roles
from knnflow.data.cleaning.samples import build_samples, id_column
from knnflow.data.cleaning.schema import Schema, align, encode, filled_width, find_columns
from knnflow.data.names import quote_some
from knnflow.data.reading.files import read_table
from knnflow.data.reading.frames import read_dataframe
from knnflow.data.reading.table import ReadOptions, Table
from knnflow.data.reading.wisconsin import wisconsin_table
from knnflow.errors import UserError
from knnflow.findings import Finding
from knnflow.method.arrays import FloatArray


@dataclass(frozen=True)
class CleanTable:
    """A table that is ready to be split.

    Attributes
    ----------
    samples
        `row`, `id`, `group`, `label` and `partition`, in file order. Rows that belong together
        share a `group`; any other row has one of its own. `partition` is null unless the hold-out
        is fixed.
    feature_names
        The unique names of the columns of `values`.
    values
        Rows x features, with NaN where a value is missing.
    ledger
        `subject`, `row`, `column`, `action` and `reason` for everything dropped or changed.
    schema
        What `read_new_rows` needs to give new rows the same features.
    rows_in_file
        The number of data rows that were read, those of a hold-out file included.
    findings
        The ledger in a few sentences.
    """

    samples: pd.DataFrame
    feature_names: list[str]
    values: FloatArray
    ledger: pd.DataFrame
    schema: Schema
    rows_in_file: int
    findings: list[Finding]

    @property
    def notes(self) -> list[str]:
        """The words of the findings."""
        return [finding.text for finding in self.findings]


def load_and_clean(
    path: Path | None,
    *,
    label: str,
    id: str | None = None,
    group: str | None = None,
    group_pattern: str | None = None,
    classes: Classes | None = None,
    features: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    missing: Sequence[str] = (),
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_lines: int | None = None,
    encoding: str | None = None,
    ordered: Mapping[str, Sequence[str]] | None = None,
    transpose: bool = False,
    samples: Path | None = None,
    holdout_column: str | None = None,
    holdout_path: Path | None = None,
) -> CleanTable:
    """Read and clean a table; without a `path`, the Wisconsin table.

    The keywords are the `data.*` and `holdout.*` settings. With a fixed hold-out, every decision
    is learned from the training rows, and the hold-out is then read as new rows would be.

    Raises
    ------
    UserError
        If the file or a setting has a fault, or the file is ambiguous.
    """
    if holdout_column and holdout_path:
        raise UserError("holdout.column and holdout.path are both set.\nKeep one of them.")
    expected = [name for name in (label, id, group, holdout_column) if name]
    options = ReadOptions(
        sheet,
        separator,
        decimal,
        header,
        skip_lines,
        expected,
        encoding=encoding,
        transpose=transpose,
        samples=samples,
        label=label,
        id=id,
    )
    if path is None:
        table = read_dataframe("The Wisconsin table", wisconsin_table(), options)
    else:
        table = read_table(path, options)
    roles = find_roles(
        table,
        label=label,
        id=id,
        group=group,
        holdout_column=holdout_column,
        features=features,
        ignore=ignore,
        categorical=categorical,
    )
    ledger = Ledger()
    for phrase in table.left_out:
        ledger.table(Step("ignored", "ignored", phrase))
    positions = None if table.headings else {"width": filled_width(table), "label": roles.label + 1}
    sides = _sides(table, roles, holdout_path, positions, ledger)
    parts = label_rows(sides, classes, missing, ledger)

    training = parts[0]
    learned = learn_features(training.table, roles, missing, ledger)
    for name in find_giveaways(learned.sources, training.codes):
        reason = "a single feature gives the label away; if it is a leak, add it to data.ignore"
        ledger.column(name, Step("flagged", "flagged", reason))
    schema = _schema(table, roles, learned, missing, positions)
    names, values = list(learned.recipes), learned.values
    if len(parts) > 1:
        values = np.concatenate([values, encode(parts[1].table, schema, names)])

    samples, stays = build_samples(
        parts,
        values,
        learned,
        roles,
        ledger,
        group_pattern=group_pattern,
        one_file=not holdout_path,
    )
    if len(parts) > 1:
        order = np.flatnonzero(stays)[np.argsort(samples["row"].to_numpy()[stays])]
        samples, values = samples.take(order).reset_index(drop=True), values[order]
        _check_holdout(samples, training.classes, ledger)
    rows_in_file = sum(len(side) for side, _ in sides)
    return CleanTable(
        samples, names, values, ledger.to_frame(), schema, rows_in_file, ledger.findings()
    )


def _sides(
    table: Table,
    roles: Roles,
    holdout_path: Path | None,
    positions: dict[str, int] | None,
    ledger: Ledger,
) -> list[tuple[Table, int]]:
    """Return the training rows and any fixed hold-out, each with the position of its label."""
    if roles.holdout is not None:
        return [(side, roles.label) for side in split_by_column(table, roles.holdout, roles.label)]
    if holdout_path is None:
        return [(table, roles.label)]
    label = table.names[roles.label]
    options = replace(table.options, expected_names=table.names if table.headings else ())
    other = read_table(holdout_path, options)
    for phrase in other.left_out:
        ledger.table(Step("ignored", "ignored", f"{phrase} in the hold-out file"))
    other = align(replace(other, rows=other.rows + len(table)), positions)
    return [(table, roles.label), (other, find_columns(other, [label])[0])]


def _schema(
    table: Table,
    roles: Roles,
    learned: Features,
    missing: Sequence[str],
    positions: dict[str, int] | None,
) -> Schema:
    id_position = id_column(roles, learned)
    return {
        "features": learned.recipes,
        "id": None if id_position is None else table.names[id_position],
        "missing": list(missing),
        "decimal": learned.decimal,
        "positions": positions,
    }


def _check_holdout(samples: pd.DataFrame, trained: list[str], ledger: Ledger) -> None:
    labels = samples.loc[samples["partition"] == "validation", "label"]
    if labels.empty:
        raise UserError(
            "No row of the hold-out is left: each lacks a wanted label or repeats a training row.\n"
            "Check holdout.column or holdout.path."
        )
    if unseen := sorted(set(labels.unique()) - set(trained)):
        reason = (
            f"the hold-out: no training row is {quote_some(unseen)}, so those rows count as errors"
        )
        ledger.table(Step("flagged", "flagged", reason))
