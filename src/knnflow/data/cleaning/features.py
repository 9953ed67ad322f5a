"""Learning from the training rows which features there are."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from knnflow.data.cleaning.columns import (
    Measurement,
    Unused,
    Verdict,
    judge_categorical_column,
    judge_column,
    judge_listed_column,
    looks_like_id,
)
from knnflow.data.cleaning.ledger import Ledger, Step
from knnflow.data.cleaning.roles import Roles
from knnflow.data.cleaning.schema import indicator, missing_words
from knnflow.data.limits import check_shape
from knnflow.data.names import make_unique, quote_some, tidy
from knnflow.data.reading.cells import Levels
from knnflow.data.reading.numerals import NumberReader
from knnflow.data.reading.table import Table
from knnflow.errors import UserError
from knnflow.method.arrays import FloatArray
from knnflow.phrases import counted

_ROWS_WORTH_A_THREAD = 50_000


@dataclass(frozen=True)
class Features:
    """The features of the training rows, and where they came from."""

    recipes: dict[str, dict[str, str]]
    values: FloatArray
    """Rows x features, in the order of `recipes`."""
    sources: dict[str, Measurement | Levels]
    """The columns that gave features."""
    id_like: list[int]
    """The positions of the undeclared identifiers."""
    decimal: str | None


def learn_features(table: Table, roles: Roles, missing: Sequence[str], ledger: Ledger) -> Features:
    """Judge every column that has no declared role, and encode the useful ones."""
    reader, words = NumberReader(table, missing), missing_words(missing)
    verdicts = _judge_all(reader, roles, words)
    sources: dict[str, Measurement | Levels] = {}
    unused: dict[int, Unused] = {}
    for position, name in enumerate(table.names):
        if position in roles.declared:
            if position != roles.label:
                ledger.column(
                    name,
                    Step(
                        "ignored",
                        "ignored",
                        "set as the id, the group or the hold-out, so no feature",
                    ),
                )
            continue
        verdict = verdicts[position]
        if isinstance(verdict, Unused):
            unused[position] = verdict
            ledger.column(name, Step("ignored", "ignored", verdict.reason))
        else:
            sources[name] = verdict
            _record(ledger, name, verdict)
        if table.headings and tidy(table.headings[position]) not in ("", name):
            ledger.column(name, Step("renamed", "renamed", "an earlier column has the same name"))
    if not sources:
        reasons = [f"{table.names[i]}: {verdict.reason}" for i, verdict in unused.items()]
        raise UserError(
            f"{table.source} has no column that can be a feature"
            f"{f' ({quote_some(reasons)})' if reasons else ''}.\n"
            "Check data.separator, or list the columns to use under data.features."
        )
    if reader.mark == ",":
        ledger.table(
            Step("encoded", "decimal_comma", "numbers, taking the comma for the decimal mark")
        )
    id_like = [position for position, verdict in unused.items() if verdict.is_id]
    return Features(*_expand(table, sources), sources, id_like, reader.mark)


def _judge_all(reader: NumberReader, roles: Roles, missing: frozenset[str]) -> dict[int, Verdict]:
    positions = [i for i in range(len(reader.table.columns)) if i not in roles.declared]
    # Arrow's count follows OMP_NUM_THREADS, which Snakemake sets to the job's threads.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        each = pool.map if len(reader.table) >= _ROWS_WORTH_A_THREAD else map
        verdicts = each(lambda position: _judge(reader, position, roles, missing), positions)
        return dict(zip(positions, verdicts, strict=True))


def _judge(reader: NumberReader, position: int, roles: Roles, missing: frozenset[str]) -> Verdict:
    if position in roles.ignored:
        return Unused("listed under data.ignore", looks_like_id(reader, position))
    if roles.features is not None and position not in roles.features:
        return Unused("not listed under data.features", looks_like_id(reader, position))
    if position in roles.categorical:
        return judge_categorical_column(reader, position, missing)
    judge = judge_column if roles.features is None else judge_listed_column
    return judge(reader, position, missing)


def _record(ledger: Ledger, name: str, source: Measurement | Levels) -> None:
    if isinstance(source, Levels):
        gaps = np.count_nonzero(source.codes < 0)
        detail = counted(len(source.keys), "level")
        ledger.column(
            name, Step("encoded", "indicators", "categories became indicator features", detail)
        )
    else:
        gaps = np.count_nonzero(np.isnan(source.values))
        if source.unit:
            ledger.column(name, Step("encoded", "unit", "read without the unit", source.unit))
    if gaps:
        reason = "filled with the median of the reference rows"
        ledger.column(name, Step("missing", "missing", reason, counted(int(gaps), "training cell")))


def _expand(
    table: Table, sources: dict[str, Measurement | Levels]
) -> tuple[dict[str, dict[str, str]], FloatArray]:
    names, recipes = [], []
    for column, source in sources.items():
        if isinstance(source, Measurement):
            names.append(column)
            recipes.append({"column": column} | ({"unit": source.unit} if source.unit else {}))
            continue
        # Of two levels one says it all, and both would count the column twice.
        for code in range(len(source.keys) == 2, len(source.keys)):
            names.append(f"{column}={source.spellings[code]}")
            recipes.append({"column": column, "level": source.keys[code]})
    check_shape(f"{table.source}, with its categories as indicators,", len(table), len(names))
    values = np.empty((len(names), len(table)))
    for feature, recipe in zip(values, recipes, strict=True):
        source = sources[recipe["column"]]
        if isinstance(source, Measurement):
            feature[:] = source.values
        else:
            feature[:] = indicator(source, recipe["level"])
    return dict(zip(make_unique(names), recipes, strict=True)), values.T
