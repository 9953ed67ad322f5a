"""The settings that reading and cleaning follow, and the columns that they name."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from knnflow.data.names import fold, quote
from knnflow.data.reading.table import ReadOptions, Table
from knnflow.errors import UserError

EVERY_COLUMN = "*"
"""In `data.missing` by column, the key for the spellings that hold everywhere."""

_NO_GROUPS = ("none", "false", "no", "off")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings under `data`, and the two under `holdout` that fix it in advance."""

    label: str
    id: str | None = None
    group: str | None = None
    group_pattern: str | None = None
    classes: Sequence[str] | Mapping[str, str] | None = None
    features: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    ordered: Mapping[str, Sequence[str]] = field(default_factory=dict)
    missing: Sequence[str] | Mapping[str, Sequence[str]] = ()
    transpose: bool = False
    samples: Path | None = None
    encoding: str | None = None
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_lines: int | None = None
    holdout_column: str | None = None
    holdout_path: Path | None = None

    def __post_init__(self) -> None:
        if self.holdout_column and self.holdout_path:
            raise UserError("holdout.column and holdout.path are both set.\nKeep one of them.")

    @property
    def missing_everywhere(self) -> list[str]:
        """The further spellings of a missing value that hold in every column."""
        missing = self.missing
        return list(missing.get(EVERY_COLUMN, ()) if isinstance(missing, Mapping) else missing)

    def read_options(self) -> ReadOptions:
        """Give the settings that the file's reader needs."""
        group = None if fold(self.group or "") in _NO_GROUPS else self.group
        return ReadOptions(
            sheet=self.sheet,
            separator=self.separator,
            decimal=self.decimal,
            header=self.header,
            skip_lines=self.skip_lines,
            expected_names=[n for n in (self.label, self.id, group, self.holdout_column) if n],
            encoding=self.encoding,
            transpose=self.transpose,
            samples=Path(self.samples) if self.samples else None,
            label=self.label,
            id=self.id,
        )


@dataclass(frozen=True)
class Roles:
    """What the settings say about columns, by position from 0."""

    label: int
    id: int | None
    group: int | None
    holdout: int | None
    features: frozenset[int] | None
    ignored: frozenset[int]
    categorical: frozenset[int]
    orders: Mapping[int, Sequence[str]]
    missing: Mapping[int, Sequence[str]]
    wanted: frozenset[int]
    """The columns that the settings ask for as features, whatever they look like."""
    may_find_subjects: bool

    @cached_property
    def declared(self) -> frozenset[int]:
        """The columns that have another job than to be features."""
        return frozenset(
            i for i in (self.label, self.id, self.group, self.holdout) if i is not None
        )


def find_roles(table: Table, settings: Settings) -> Roles:
    """Find each named column, and refuse settings that contradict each other."""
    claims: dict[int, str] = {}

    def claim(name: str, setting: str) -> int:
        position = table.position(name, setting=setting)
        rival = claims.setdefault(position, setting)
        if rival != setting and {rival, setting} != {"data.id", "data.group"}:
            raise UserError(
                f"{rival} and {setting} both name the column {quote(table.names[position])}.\n"
                "Take it out of one of them."
            )
        return position

    def find_all(names: Iterable[str], setting: str) -> frozenset[int]:
        return frozenset(table.position(name, setting=setting) for name in names)

    def by_position(lists: Mapping[str, Sequence[str]], setting: str) -> dict[int, Sequence[str]]:
        names = [name for name in lists if name != EVERY_COLUMN]
        return {table.position(name, setting=setting): lists[name] for name in names}

    group, missing, holdout = settings.group, settings.missing, settings.holdout_column
    is_off = fold(group or "") in _NO_GROUPS and not table.index.find(group or "")
    categorical = find_all(settings.categorical, "data.categorical")
    carried = {i: order for i, order in table.orders.items() if i not in categorical}
    orders = by_position(settings.ordered or {}, "data.ordered")
    return Roles(
        label=claim(settings.label, "data.label"),
        id=claim(settings.id, "data.id") if settings.id else table.id_column,
        group=claim(group, "data.group") if group and not is_off else None,
        holdout=claim(holdout, "holdout.column") if holdout else None,
        features=frozenset(claim(n, "data.features") for n in settings.features or ()) or None,
        ignored=find_all(settings.ignore, "data.ignore"),
        categorical=categorical,
        orders=carried | orders,
        wanted=find_all(settings.features or (), "data.features").union(categorical, orders),
        missing=by_position(missing, "data.missing") if isinstance(missing, Mapping) else {},
        may_find_subjects=not is_off,
    )
