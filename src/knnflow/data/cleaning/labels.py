"""The classes: which rows have one, and how each is spelled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from knnflow.data.cleaning.categories import spelling_steps
from knnflow.data.cleaning.ledger import Ledger, Step
from knnflow.data.cleaning.levels import Levels, match_levels, read_levels
from knnflow.data.limits import MAX_CLASSES
from knnflow.data.names import NameIndex, fold, quote, quote_some, tidy
from knnflow.data.reading.cells import MISSING
from knnflow.data.reading.notation import is_number
from knnflow.data.reading.table import Table
from knnflow.errors import UserError
from knnflow.method.arrays import IntArray

Classes = Sequence[str] | Mapping[str, str]

_MANY_FRACTIONS = 10
_MANY_INTEGERS = 20


@dataclass(frozen=True)
class Labelled:
    """The rows of a table that have a wanted label."""

    table: Table
    codes: IntArray
    """Each row's position in `classes`."""
    classes: list[str]

    def take(self, positions: IntArray) -> "Labelled":
        """Keep the rows at these ascending positions."""
        return Labelled(self.table.take(positions), self.codes[positions], self.classes)


def label_rows(
    parts: Sequence[tuple[Table, int]],
    classes: Classes | None,
    missing: Sequence[str],
    ledger: Ledger,
) -> list[Labelled]:
    """Label the training rows, then any hold-out rows, each given with its label's position."""
    # A numeric code such as 0 or 9 may mark gaps in the features and still be a class.
    absent = MISSING | {fold(word) for word in missing if not is_number(word)}
    absent -= {fold(name) for name in classes or ()} - {""}
    levels = [read_levels(table.columns[position], absent) for table, position in parts]
    levels[1:] = [_spelled_as(levels[0], part) for part in levels[1:]]
    found = sorted({name for part in levels for name in part.names})
    table, position = parts[0]
    column = table.names[position]
    place = f"{table.source}, column {quote(column)}"
    if not classes:
        _refuse_measurements(place, levels[0])
    names = _choose(found, classes) if classes else dict(zip(found, found, strict=True))
    labelled = [
        _keep_labelled(table, part, names, ledger)
        for (table, _), part in zip(parts, levels, strict=True)
    ]
    _check_class_count(place, labelled[0].classes)
    for step in spelling_steps(levels[0]):
        ledger.column(column, step)
    for label, name in sorted(names.items()):
        if name != label:
            detail = f"{quote(label)} to {quote(name)}"
            ledger.column(column, Step("renamed", "classes", "classes, as set", detail))
    return labelled


def _spelled_as(training: Levels, holdout: Levels) -> Levels:
    pairs = zip(holdout.names, match_levels(holdout.names, training.names), strict=True)
    return replace(holdout, names=[own if i is None else training.names[i] for own, i in pairs])


def _choose(found: list[str], classes: Classes) -> dict[str, str]:
    """Map each wanted label to the name of its class."""
    index, names = NameIndex(found), {}
    for wanted in classes:
        label = found[index.match(wanted, setting="data.classes")]
        names[label] = tidy(classes[wanted]) if isinstance(classes, Mapping) else label
    return names


def _keep_labelled(table: Table, levels: Levels, names: dict[str, str], ledger: Ledger) -> Labelled:
    classes = sorted({names[label] for label in levels.names if label in names})
    code_of = {name: code for code, name in enumerate(classes)}
    recoded = [code_of[names[label]] if label in names else -1 for label in levels.names]
    codes = np.array([*recoded, -1], dtype=np.int64)[levels.codes]
    ledger.rows(table.rows[levels.codes < 0], Step("dropped", "no_label", "no label"))
    unwanted = Step("dropped", "unwanted_label", "the label is not among data.classes")
    ledger.rows(table.rows[(codes < 0) & (levels.codes >= 0)], unwanted)
    return Labelled(table, codes, classes).take(np.flatnonzero(codes >= 0))


def _refuse_measurements(place: str, levels: Levels) -> None:
    count, counts = len(levels.names), levels.counts
    is_numeric = sum(map(is_number, levels.names)) > 0.9 * count
    has_fractions = any("." in key or "," in key for key in levels.names)
    is_continuous = is_numeric and (
        (has_fractions and count > _MANY_FRACTIONS)
        or (count > _MANY_INTEGERS and np.mean(counts <= 2) > 0.1)
    )
    if is_continuous or count > max(counts.sum() / 2, 4):
        kind = "a continuous measurement" if is_numeric else "names or free text"
        raise UserError(
            f"{place}: {count:,} different values in {counts.sum():,} rows look like {kind}, not "
            "classes.\nSet data.label to a column of classes, or list them under data.classes."
        )


def _check_class_count(place: str, classes: list[str]) -> None:
    if len(classes) < 2:
        found = f"only one class, {quote_some(classes)}" if classes else "no labels"
        raise UserError(
            f"{place}: the training rows have {found}.\n"
            "A classifier needs two classes or more: check data.label and data.classes."
        )
    if len(classes) > MAX_CLASSES:
        raise UserError(
            f"{place}: {len(classes):,} classes are past the limit of {MAX_CLASSES:,}.\n"
            "Choose or merge some with data.classes."
        )
