"""Classify the hold-out with the saved model, and score it beside the models fixed in advance."""

from knnflow.data.stored.model_store import read_model
from knnflow.data.stored.outcomes import Outcomes, read_outcomes
from knnflow.data.stored.parquet import read_columns, write_lines, write_table
from knnflow.data.stored.study import load_study
from knnflow.method.outcome import outcome_of_shares
from knnflow.pipeline.job import Job, run_job
from knnflow.pipeline.scorecard import comparison_lines, confusion_lines, metric_lines


def main(job: Job) -> None:
    model, _ = read_model(job.results / "model")
    study = load_study(job.results, list(model.features))
    validation, k = study.validation(), model.classifier.k
    answers = model.predict(validation.values[:, study.columns_of(model.features)])
    ids = read_columns(job.results / "clean/samples.parquet", ["id"])["id"][~study.is_training]
    rows = {"row": validation.rows, "id": ids, "label": validation.label_names()}
    write_table(job.output("validate/predictions.parquet"), rows | model.tabulate(answers))

    selected = outcome_of_shares(answers.predicted, answers.shares, model.positive)
    outcomes: Outcomes = {("selected", k): selected}
    if model.threshold is not None:
        outcomes["selected_plain_vote", k] = selected._replace(predicted=answers.by_plain_vote)
    outcomes |= read_outcomes(job.results / "baselines/predictions.parquet", validation)
    metrics = metric_lines(outcomes, validation, positive=model.positive, seed=job.settings["seed"])
    write_lines(job.output("validate/metrics.parquet"), metrics)
    write_lines(job.output("validate/confusion.parquet"), confusion_lines(outcomes, validation))
    write_lines(job.output("validate/comparisons.parquet"), comparison_lines(outcomes, validation))


if __name__ == "__main__":
    run_job(main)
