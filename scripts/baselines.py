"""Classify the hold-out with every model that is fixed in advance."""

from knnflow.data.stored.outcomes import write_outcomes
from knnflow.data.stored.study import load_study
from knnflow.method.baselines import baseline_outcomes
from knnflow.pipeline.job import Job, run_job
from knnflow.pipeline.rivals import rival_outcomes


def main(job: Job) -> None:
    study = load_study(job.results)
    training, validation = study.training(), study.validation()
    positive = study.positive_class(job.settings["data.positive"])
    rivals = rival_outcomes(
        study,
        job.settings["compare"],
        positive=positive,
        vote_ties=job.settings["search.vote_ties"],
    )
    baselines = baseline_outcomes(
        training.values,
        training.labels,
        validation.values,
        n_classes=len(study.classes),
        positive=positive,
    )
    outcomes = {(name, None): outcome for name, outcome in baselines.items()} | rivals
    write_outcomes(job.output("baselines/predictions.parquet"), outcomes, validation)


if __name__ == "__main__":
    run_job(main)
