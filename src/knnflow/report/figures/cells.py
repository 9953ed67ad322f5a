"""The search's cells, arranged for drawing."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from knnflow.method.grid import NAMED_AXES
from knnflow.method.objectives import OBJECTIVES
from knnflow.report.words import optimism_note, search_label


@dataclass(frozen=True)
class ScoredCells:
    """The lines of aggregate/mean_error.parquet, and what must be said beside them."""

    table: pd.DataFrame
    metric: str
    splits: int
    optimistic: bool

    @property
    def mean(self) -> str:
        """The column that the search minimised."""
        return f"mean_{self.metric}"

    @property
    def words(self) -> str:
        """The name of what the search minimised."""
        return OBJECTIVES[self.metric].words

    @property
    def chosen(self) -> dict[Any, Any]:
        """The line of the grid's winner."""
        return self.table[self.table["selected"]].to_dict("records")[0]

    @property
    def warning(self) -> str:
        """The sentence that opens the note of every figure of a search without refitting."""
        return optimism_note(vars(self))

    def label(self, quantity: str) -> str:
        """Name a quantity that comes from the search."""
        return search_label(vars(self), quantity)

    def variants(self) -> list[pd.DataFrame]:
        """Split the grid into sheets of features x k: the winner's first, then the best."""
        ordered = self.table.sort_values(["selected", self.mean], ascending=[False, True])
        return [sheet for _, sheet in ordered.groupby(list(NAMED_AXES), sort=False)]
