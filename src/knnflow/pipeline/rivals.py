"""The kNN models fixed in advance: the rule of thumb, and those under `compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from knnflow.data.stored.outcomes import Outcomes
from knnflow.data.stored.study import Study
from knnflow.errors import UserError
from knnflow.method.classifier import fit_classifier
from knnflow.method.grid import square_root_k
from knnflow.method.outcome import outcome_of_shares

RULE_OF_THUMB = {
    "name": "rule_of_thumb",
    "features": "all",
    "k": ["sqrt"],
    "scaling": "minmax",
    "distance": "euclidean",
    "weights": "uniform",
}


def rival_outcomes(
    study: Study, rivals: Sequence[Mapping[str, Any]], *, positive: int | None, vote_ties: str
) -> Outcomes:
    """Fit each model to the training rows, and classify the hold-out at each of its k."""
    training, validation, outcomes = study.training(), study.validation(), {}
    for rival in (RULE_OF_THUMB, *rivals):
        setting, n_rows = f'compare "{rival["name"]}"', len(training.rows)
        names = study.features
        if rival["features"] != "all":
            names = study.features_named(rival["features"], setting=setting)
        ks = [square_root_k(n_rows) if k == "sqrt" else k for k in rival["k"]]
        if max(ks) > n_rows:
            raise UserError(
                f"{setting}: {max(ks)} neighbours are more than there are training rows.\n"
                f"The largest k possible is {n_rows}."
            )
        columns = study.columns_of(names)
        classifier = fit_classifier(
            training.values[:, columns],
            training.labels,
            n_classes=len(study.classes),
            k=ks[0],
            vote_ties=vote_ties,
            **{axis: rival[axis] for axis in ("scaling", "distance", "weights")},
        )
        for k in ks:
            votes = replace(classifier, k=k).vote(validation.values[:, columns])
            outcomes[rival["name"], k] = outcome_of_shares(votes.predicted, votes.shares, positive)
    return outcomes
