"""Classify new cases with a model that a study saved."""

from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from knnflow.data.cleaning.new_rows import NewRows, read_new_rows
from knnflow.data.cleaning.schema import Schema
from knnflow.data.stored.model_store import read_model
from knnflow.errors import UserError
from knnflow.method.explanation import list_contributions, list_neighbours
from knnflow.method.model import Model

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
        self._model, schema = read_model(folder)
        self._schema = _with_ranges(schema, self._model)
        self.features, self.classes = list(self._model.features), list(self._model.classes)

    def predict(self, table: Table, **file_format: Any) -> pd.DataFrame:
        """Classify each row, regardless of the others.

        Parameters
        ----------
        table : path or DataFrame
            Columns are matched by name; those that the model does not use are ignored.
        **file_format
            `sheet`, `separator`, `decimal`, `header` or `skip_lines`, for an ambiguous file;
            `encoding` or `transpose`, for one that differs from the study's.

        Returns
        -------
        DataFrame
            A row for each row: `row`, `id`, `predicted`, one `share_<class>` per class, from a
            learned model one `probability_<class>`, then `far`, which marks a case that lies
            unusually far from every training row, and `note`, which names its gaps and unseen
            levels. A row with no measurement at all has a null for `predicted`.
        """
        cases = self._read(table, file_format)
        predictions = self._model.predict(cases.values)
        called = {"predicted": _texts(self.classes).take(predictions.predicted)}
        answers = pd.DataFrame(self._model.tabulate(predictions) | called)
        answers.loc[~cases.is_measured, answers.columns != "far"] = np.nan
        answers["far"] &= cases.is_measured
        names = pd.DataFrame({"row": cases.row, "id": _texts(cases.id)})
        return names.join(answers).assign(note=_texts(cases.note))

    def explain(self, table: Table, **file_format: Any) -> Explanation:
        """List each row's voters and its most telling features. Parameters are as in `predict`."""
        cases = self._read(table, file_format)
        rows, values = cases.row[cases.is_measured], cases.values[cases.is_measured]
        return Explanation(
            pd.DataFrame(list_neighbours(self._model, rows, values)),
            pd.DataFrame(list_contributions(self._model, rows, values)),
        )

    def _read(self, table: Table, file_format: dict[str, Any]) -> NewRows:
        if not isinstance(table, str | PathLike | pd.DataFrame):
            raise UserError("Columns are matched by name: give a DataFrame or a file's path.")
        source = table if isinstance(table, pd.DataFrame) else Path(table)
        return read_new_rows(source, self._schema, self.features, **file_format)


def _texts(texts: Any) -> Any:
    """Make pandas' text array by way of Arrow, which is several times quicker."""
    return pd.array(pa.array(texts, pa.large_string()), "str")


def _with_ranges(schema: Schema, model: Model) -> Schema:
    """Take the ranges that a schema of knnflow 0.1 lacks from the model's training rows."""
    recipes = dict(schema["features"])
    for name, values in zip(model.features, model.classifier.values.T, strict=True):
        if not recipes[name].keys() & {"range", "level", "order"}:
            span = [float(values.min()), float(values.max())]
            recipes[name] = recipes[name] | {"range": span, "may_be_fractions": True}
    return schema | {"features": recipes}


def load_model(folder: str | PathLike[str]) -> SavedModel:
    """Open the `model/` folder of a study's results.

    Raises
    ------
    UserError
        If the folder is damaged, or was written by a later knnflow.
    """
    return SavedModel(Path(folder))
