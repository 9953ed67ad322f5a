"""The files of a study, read into tables whose rows are numbered as in its results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from knnflow.data.cleaning.gaps import GAP, rewrite
from knnflow.data.cleaning.schema import align, filled_width
from knnflow.data.cleaning.settings import Roles, Settings, find_roles
from knnflow.data.names import fold
from knnflow.data.reading.files import read_table
from knnflow.data.reading.frames import read_dataframe
from knnflow.data.reading.table import Remark, Table
from knnflow.data.reading.wisconsin import wisconsin_table


class Sources(NamedTuple):
    """The study's table, and that of `holdout.path` if there is one."""

    table: Table
    roles: Roles
    holdout: Table | None
    positions: dict[str, int] | None
    """The schema's key of this name."""

    @property
    def remarks(self) -> list[Remark]:
        """What reading did to either file."""
        others = self.holdout.remarks if self.holdout is not None else ()
        named = (r._replace(phrase=f"{r.phrase} in the hold-out file") for r in others)
        return [*self.table.remarks, *named]


def read_sources(path: Path | None, settings: Settings) -> Sources:
    """Read the files, and apply `data.missing` by column. No `path` means the Wisconsin table."""
    options = settings.read_options()
    if path is None:
        table = read_dataframe("The Wisconsin table", wisconsin_table(), options)
    else:
        table = read_table(path, options)
    roles = find_roles(table, settings)
    missing = {table.names[position]: words for position, words in roles.missing.items()}
    positions = None if table.headings else {"width": filled_width(table), "label": roles.label + 1}
    holdout = None
    if settings.holdout_path is not None:
        options = replace(options, expected_names=table.names if table.headings else ())
        holdout = read_table(settings.holdout_path, options)
        holdout = align(replace(holdout, rows=holdout.rows + len(table)), positions)
        holdout = _with_gaps(holdout, missing)
    return Sources(_with_gaps(table, missing), roles, holdout, positions)


def _with_gaps(table: Table, missing: Mapping[str, Sequence[str]]) -> Table:
    columns = list(table.columns)
    for name, words in missing.items():
        for position in table.index.find(name):
            columns[position] = rewrite(columns[position], {fold(word): GAP for word in words})
    return replace(table, columns=columns) if missing else table
