"""Imputation, scaling and ranking, fitted to all training rows."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.scaling import Scaler, fit_scaler, impute, medians


class Normalizer(NamedTuple):
    """Each column's stand-in for a gap, and its scalers by name."""

    fill: FloatArray
    scalers: Mapping[str, Scaler]

    def transform(self, values: FloatArray) -> FloatArray:
        """Fill the gaps, and apply the first scaler."""
        return next(iter(self.scalers.values())).transform(impute(values, self.fill))


class Preprocessing(NamedTuple):
    """A normalizer, and the columns in order under each ranking."""

    normalizer: Normalizer
    orders: Mapping[str, IntArray]


def fit_normalizer(values: FloatArray, scalings: Iterable[str]) -> Normalizer:
    """Fit imputation, and then each scaling."""
    fill = medians(values)
    complete = impute(values, fill)
    return Normalizer(fill, {name: fit_scaler(complete, name) for name in scalings})
