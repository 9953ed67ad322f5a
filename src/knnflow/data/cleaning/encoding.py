"""Following a schema: each cell is read by its column's recipe, whatever the other rows hold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knnflow.data.cleaning.categories import known_codes
from knnflow.data.cleaning.gaps import NINES, is_far_code, missing_words, rewrite
from knnflow.data.cleaning.levels import TRUTH
from knnflow.data.cleaning.schema import Recipe, Schema, find_columns, indicator
from knnflow.data.cleaning.verdicts import Unreadable, find_fault, refuse
from knnflow.data.reading.cells import as_text, to_mask
from knnflow.data.reading.numerals import Habits, NumberReader
from knnflow.data.reading.table import Table
from knnflow.method.arrays import BoolArray, FloatArray, IntArray

_ANSWERS = {word: str(truth) for word, truth in TRUTH.items()}
_NO_ROWS = np.empty(0, dtype=np.int64)
_NINES = np.array(sorted(NINES))
_LARGEST_FRACTION = 1.5
_PLAINLY_PERCENT = 10
_LEEWAY = 3


class Column(NamedTuple):
    """How the cells of one column fitted its recipe. Rows are positions from 0."""

    name: str
    position: int
    gaps: IntArray
    is_measured: BoolArray
    unseen: IntArray = _NO_ROWS
    """The rows that hold something other than `levels`."""
    levels: Sequence[str] = ()


class Encoded(NamedTuple):
    """A table as rows x features, and what was noticed in each column."""

    values: FloatArray
    columns: list[Column]


def encode(table: Table, schema: Schema, features: Sequence[str]) -> Encoded:
    """Compute the features of an aligned table, or refuse the cells that are no numbers."""
    by_column: dict[str, dict[int, Recipe]] = {}
    for place, feature in enumerate(features):
        recipe = schema["features"][feature]
        by_column.setdefault(recipe["column"], {})[place] = recipe
    usual_separator = ";" if schema["decimal"] == "," else ","
    habits = Habits(schema["decimal"], schema.get("separator", usual_separator))
    reader, missing = (
        NumberReader(table, schema["missing"], habits),
        missing_words(schema["missing"]),
    )
    values, columns, faults = np.empty((len(features), len(table))), [], {}
    positions = find_columns(table, list(by_column))
    for position, (name, recipes) in zip(positions, by_column.items(), strict=True):
        place, recipe = next(iter(recipes.items()))
        if "level" in recipe or "order" in recipe:
            columns.append(_encode_levels(table, position, recipes, missing, values))
        elif isinstance(numbers := _read_numbers(reader, position, recipe), Unreadable):
            faults[position] = numbers
        else:
            values[place], is_gap = numbers, np.isnan(numbers)
            columns.append(Column(name, position, np.flatnonzero(is_gap), ~is_gap))
    refuse(table, dict(sorted(faults.items())))
    return Encoded(values.T, columns)


def _encode_levels(
    table: Table,
    position: int,
    recipes: dict[int, Recipe],
    missing: frozenset[str],
    out: FloatArray,
) -> Column:
    first = next(iter(recipes.values()))
    known = first.get("order") or first.get("levels")
    levels = known or [recipe["level"] for recipe in recipes.values()]
    cells = rewrite(table.columns[position], first.get("meanings", {}))
    codes, others = known_codes(cells, levels, missing)
    is_measured = codes >= 0
    gaps = np.setdiff1d(np.flatnonzero(~is_measured), others, assume_unique=True)
    # An unseen level is none of the levels. But of two, not to be one would be to be the other.
    if "order" not in first and (not known or len(levels) > 2):
        codes[others] = len(levels)
    for place, recipe in recipes.items():
        if "order" in recipe:
            out[place] = np.where(is_measured, codes + 1.0, np.nan)
        else:
            out[place] = indicator(codes, levels.index(recipe["level"]), len(levels))
    if not known:  # The model does not list the study's levels, so none can be called unseen.
        return Column(first["column"], position, gaps, codes >= 0)
    # A box that is not ticked is also what an empty row looks like.
    is_measured &= codes > 0 if not levels[0] else True
    return Column(first["column"], position, gaps, is_measured, others, levels)


def _read_numbers(reader: NumberReader, position: int, recipe: Recipe) -> FloatArray | Unreadable:
    unit, scale = recipe.get("unit", ""), recipe["range"]
    meanings = (_ANSWERS if scale == [0, 1] else {}) | recipe.get("meanings", {})
    column = reader.table.columns[position]
    numbers = reader.read(position, unit, scale)
    has_words = numbers.words is not None and numbers.words.any()
    if has_words or "meanings" in recipe:
        column = rewrite(column, meanings if has_words else recipe["meanings"])
        numbers = reader.read_cells(column, unit or "%", scale)
    values = numbers.values
    size = float(np.fmax.reduce(np.abs(values), initial=0))
    prefix = reader.table.options.prefix
    if fault := find_fault(numbers, size, prefix, "Correct the cell, or empty it."):
        return fault
    if has_words and not unit:
        meant = np.where(_has_percent_sign(column), _as_in_study(values, recipe), values)
        if (in_doubt := np.isnan(meant) & ~np.isnan(values)).any():
            problem = "could be a percentage or a fraction, as the study's column had no % sign"
            remedy = f"Write it as a plain number. The study had {scale[0]:g} to {scale[1]:g}."
            return Unreadable(in_doubt, problem, remedy)
        values = meant
    if unit == "%" and scale[0] > _LARGEST_FRACTION:
        are_fractions = ~_has_percent_sign(column) & (values > 0) & (values < 1)
        if are_fractions.any():
            problem = "looks like a fraction, where the study had percentages"
            return Unreadable(are_fractions, problem, "Write it with a % sign.")
    outside = values[(values < scale[0]) | (values > scale[1])]
    if "meanings" in recipe or not len(outside):
        return values
    codes = [
        code
        for code in np.intersect1d(outside, _NINES)
        if abs(code) > 100 and is_far_code(code, *scale)
    ]
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


def _has_percent_sign(column: pa.Array) -> BoolArray:
    return to_mask(pc.match_substring(as_text(column), "%"))


def _as_in_study(percentages: FloatArray, recipe: Recipe) -> FloatArray:
    """Read `49%` as 49 or 0.49, whichever fits the study's numbers, or NaN if that is unclear."""
    low, high = recipe["range"]
    smallest, largest = max(low, -high, 0), max(-low, high)
    fractions = percentages / 100
    fits_whole, fits_fraction = (
        (smallest / _LEEWAY <= np.abs(values)) & (np.abs(values) <= largest * _LEEWAY)
        for values in (percentages, fractions)
    )
    usual = np.where(percentages == 0, 0, np.nan)
    if largest <= 1:
        usual = fractions
    elif largest >= _PLAINLY_PERCENT and not recipe.get("may_be_fractions"):
        usual = percentages
    return np.where(
        fits_whole == fits_fraction, usual, np.where(fits_whole, percentages, fractions)
    )
