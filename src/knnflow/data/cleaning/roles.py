"""The columns that the settings name, found in the table."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from knnflow.data.names import quote
from knnflow.data.reading.table import Table
from knnflow.errors import UserError


@dataclass(frozen=True)
class Roles:
    """Column positions, from 0."""

    label: int
    id: int | None
    group: int | None
    holdout: int | None
    features: frozenset[int] | None
    ignored: frozenset[int]
    categorical: frozenset[int]

    @cached_property
    def declared(self) -> frozenset[int]:
        """The columns that have another job than to be features."""
        return frozenset(
            i for i in (self.label, self.id, self.group, self.holdout) if i is not None
        )


def find_roles(
    table: Table,
    *,
    label: str,
    id: str | None,
    group: str | None,
    holdout_column: str | None,
    features: Sequence[str] | None,
    ignore: Sequence[str],
    categorical: Sequence[str],
) -> Roles:
    """Find each named column, and refuse settings that contradict each other."""
    claims: dict[int, str] = {}

    def find(name: str, setting: str) -> int:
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

    return Roles(
        label=find(label, "data.label"),
        id=find(id, "data.id") if id else None,
        group=find(group, "data.group") if group else None,
        holdout=find(holdout_column, "holdout.column") if holdout_column else None,
        features=frozenset(find(name, "data.features") for name in features) if features else None,
        ignored=find_all(ignore, "data.ignore"),
        categorical=find_all(categorical, "data.categorical"),
    )
