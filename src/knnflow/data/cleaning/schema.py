"""The recipe that turns a table's columns into features, for rows that were not trained on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from knnflow.data.names import fold, quote_some
from knnflow.data.reading.cells import MISSING, Levels, is_text, read_levels
from knnflow.data.reading.numerals import NumberReader
from knnflow.data.reading.table import Table, unnamed
from knnflow.errors import UserError, did_you_mean
from knnflow.method.arrays import FloatArray
from knnflow.phrases import counted

Schema = dict[str, Any]
"""Plain JSON; `knnflow.data.stored.model_store.narrow_schema` documents the keys."""


def missing_words(extra: Sequence[str]) -> frozenset[str]:
    """Return the folded spellings of a missing category."""
    return MISSING | {fold(word) for word in extra}


def indicator(levels: Levels, key: str) -> FloatArray:
    """Return 1 where a row is at this level, NaN where it has none, and 0 elsewhere."""
    code = levels.keys.index(key) if key in levels.keys else len(levels.keys)
    return np.where(levels.codes < 0, np.nan, levels.codes == code)


def filled_width(table: Table) -> int:
    """Count the columns up to the last that holds anything; trailing separators add none."""
    for width in range(len(table.columns), 0, -1):
        column = table.columns[width - 1]
        if not is_text(column) or column.unique().to_pylist() != [""]:
            return width
    return 0


def align(table: Table, positions: dict[str, int] | None) -> Table:
    """Name the columns by position, if the training table had no header."""
    if positions is None:
        return table
    width, label = positions["width"], positions["label"]
    names = [unnamed(position) for position in range(width)]
    if table.headings and set(table.headings) <= set(names):
        return table
    data = [c for position, c in enumerate(table.columns) if position not in table.index_columns]
    table = replace(table, columns=data, index_columns=frozenset())
    filled = filled_width(table)
    if filled == width - 1 and (len(data) == filled or label == width):
        del names[label - 1]
    elif filled != width:
        raise UserError(
            f"{table.source} has {counted(filled, 'filled column')}. The training table had no "
            f"header, so columns are matched by position.\nGive all {width}, or all but the label "
            f"(column {label}) with no trailing separator. Write NA in a last column that is empty."
        )
    return replace(table, headings=names, columns=data[: len(names)])


def find_columns(table: Table, names: Sequence[str]) -> list[int]:
    """Find columns by name, and refuse the table if it lacks any."""
    if absent := [name for name in names if not table.index.find(name)]:
        hint = did_you_mean(absent[0], set(table.names) - set(names))
        raise UserError(
            f"{table.source} lacks {counted(len(absent), 'column')} of the training table: "
            f"{quote_some(absent, most=10)}.{hint}\nAdd or rename what is missing."
        )
    positions = [table.index.match(name, setting=table.source) for name in names]
    owners: dict[int, str] = {}
    for name, position in zip(names, positions, strict=True):
        if owners.setdefault(position, name) != name:
            raise UserError(
                f"{table.source} has one column for both {quote_some([owners[position], name])}.\n"
                "Add what is missing, and spell both exactly."
            )
    return positions


def encode(table: Table, schema: Schema, features: Sequence[str]) -> FloatArray:
    """Compute the features of an aligned table as a rows x features matrix."""
    recipes = [schema["features"][feature] for feature in features]
    positions = find_columns(table, [recipe["column"] for recipe in recipes])
    reader = NumberReader(table, schema["missing"], usual_mark=schema["decimal"])
    missing = missing_words(schema["missing"])
    levels: dict[int, Levels] = {}
    values = np.empty((len(features), len(table)))
    for feature, recipe, position in zip(values, recipes, positions, strict=True):
        if "level" in recipe:
            if position not in levels:
                levels[position] = read_levels(table.columns[position], missing)
            feature[:] = indicator(levels[position], recipe["level"])
        else:
            numbers = reader.read(position, recipe.get("unit", ""))
            feature[:] = reader.require(position, numbers, remedy="Correct the cell, or empty it.")
    return values.T
