"""The list of models fixed in advance: the baselines, and those under `compare`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from knnflow.errors import UserError
from knnflow.method.baseline_budget import neighbour_rows
from knnflow.method.baselines import (
    Baseline,
    fixed_neighbours,
    linear_svm,
    logistic_regression,
    majority,
    random_forest,
    rule_of_thumb,
    with_threshold,
)
from knnflow.method.dataset import Dataset
from knnflow.method.grid import square_root_k


def fixed_models(
    study: Dataset,
    compare: Sequence[Mapping[str, Any]],
    n_rows: int,
    find: Callable[..., list[str]],
) -> dict[tuple[str, int | None], Baseline]:
    """List the models by name and k, for fitting to `n_rows` rows or more.

    `find` gives the features that a user's names mean.
    """
    usual_k = square_root_k(neighbour_rows(n_rows))
    models: dict[tuple[str, int | None], Baseline] = {
        (model.__name__, None): model for model in (logistic_regression, linear_svm, random_forest)
    }
    models[rule_of_thumb.__name__, usual_k] = partial(rule_of_thumb, usual_k)
    for own in compare:
        setting, names = f'compare "{own["name"]}"', study.features
        if own["features"] != "all":
            names = find(study.features, own["features"], setting=setting)
        for k in (square_root_k(n_rows) if k == "sqrt" else k for k in own["k"]):
            if k > n_rows:
                raise UserError(
                    f"{setting}: {k} neighbours are more than there are training rows.\n"
                    f"The largest k possible is {n_rows}."
                )
            voting = {axis: own[axis] for axis in ("scaling", "distance", "weights")} | {"k": k}
            models[own["name"], k] = partial(fixed_neighbours, study.columns_of(names), voting)
    thresholded = {key: partial(with_threshold, model) for key, model in models.items()}
    return {(majority.__name__, None): majority, **thresholded}
