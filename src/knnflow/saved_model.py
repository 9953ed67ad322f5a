"""Classify new cases with a model that a study saved."""

from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from knnflow.data.cleaning.new_rows import NewRows, read_new_rows
from knnflow.data.stored.model_store import read_model
from knnflow.errors import UserError
from knnflow.method.explanation import list_contributions, list_neighbours

Table = str | PathLike[str] | pd.DataFrame


class Explanation(NamedTuple):
    """Each case's voters, and the features that put it among them."""

    neighbours: pd.DataFrame
    contributions: pd.DataFrame


class SavedModel:
    """A fitted model with all its preprocessing. `load_model` opens one.

    Attributes
    ----------
    features : list of str
        The features that it uses, best first.
    classes : list of str
        The classes, sorted by name.
    """

    def __init__(self, folder: Path) -> None:
        self._model, self._schema = read_model(folder)
        self.features, self.classes = list(self._model.features), list(self._model.classes)

    def predict(self, table: Table, **file_format: Any) -> pd.DataFrame:
        """Classify each row, regardless of the others.

        Parameters
        ----------
        table : path or DataFrame
            Columns are matched by name; those that the model does not use are ignored.
        **file_format
            `sheet`, `separator`, `decimal`, `header` or `skip_lines`, for an ambiguous file.

        Returns
        -------
        DataFrame
            `row`, `id`, `predicted`, one `share_<class>` per class, and `far`, which marks a
            case that lies unusually far from every training row.
        """
        cases = self._read(table, file_format)
        answers = self._model.tabulate(self._model.predict(cases.values))
        return pd.DataFrame({"row": cases.row, "id": pd.array(cases.id, "str"), **answers})

    def explain(self, table: Table, **file_format: Any) -> Explanation:
        """List each row's voters and its most telling features. Parameters are as in `predict`."""
        cases = self._read(table, file_format)
        return Explanation(
            pd.DataFrame(list_neighbours(self._model, cases.row, cases.values)),
            pd.DataFrame(list_contributions(self._model, cases.row, cases.values)),
        )

    def _read(self, table: Table, file_format: dict[str, Any]) -> NewRows:
        if not isinstance(table, str | PathLike | pd.DataFrame):
            raise UserError("Columns are matched by name: give a DataFrame or a file's path.")
        source = table if isinstance(table, pd.DataFrame) else Path(table)
        return read_new_rows(source, self._schema, self.features, **file_format)


def load_model(folder: str | PathLike[str]) -> SavedModel:
    """Open the `model/` folder of a study's results.

    Raises
    ------
    UserError
        If the folder is damaged, or was written by a later knnflow.
    """
    return SavedModel(Path(folder))
