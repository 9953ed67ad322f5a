"""From the chosen cell to the model that the study delivers."""

from knnflow.data.stored.study import Study
from knnflow.errors import UserError
from knnflow.method.classifier import fit_classifier
from knnflow.method.grid import Cell, Grid
from knnflow.method.model import Model, usual_distance
from knnflow.method.review import Review
from knnflow.method.threshold import Threshold, choose_threshold
from knnflow.pipeline.job import Job
from knnflow.pipeline.search_inputs import read_fitted_once


def review_threshold(
    review: Review, training: Study, positive: int | None, target: float | None
) -> Threshold | None:
    """Choose the vote threshold from the Monte Carlo predictions, if one is asked for."""
    if positive is None or target is None:
        return None
    labels = training.labels[review.scored]
    if len(set(labels == positive)) < 2:
        raise UserError(
            f'select.min_sensitivity: the splits cannot score both "{training.classes[positive]}" '
            "and other rows, because there are too few.\nAdd rows, or remove the setting."
        )
    return choose_threshold(
        labels, review.predicted, review.positive_share, positive=positive, target=target
    )


def final_model(
    job: Job, training: Study, cell: Cell, positive: int | None, threshold: Threshold | None
) -> Model:
    """Fit the cell to all training rows, on the features that rank_features put first."""
    order = read_fitted_once(job, training, Grid.around(cell)).orders[cell.ranking]
    columns = order[: cell.n_features]
    classifier = fit_classifier(
        training.values[:, columns],
        training.labels,
        n_classes=len(training.classes),
        vote_ties=job.settings["search.vote_ties"],
        **cell.voting(),
    )
    return Model(
        classifier,
        training.rows,
        [training.features[column] for column in columns],
        training.classes,
        usual_distance(classifier, training.groups),
        positive,
        threshold.value if threshold else None,
    )
