"""Draw the table: its classes, its leading features and their ranking."""

from knnflow.data.stored.files import write_json
from knnflow.pipeline.inputs import study_of
from knnflow.pipeline.job import Job, run_job
from knnflow.report.figures.features import ranked_features, ranking_figure
from knnflow.report.figures.saving import save_figures
from knnflow.report.figures.table import (
    class_balance_figure,
    correlations_figure,
    distributions_figure,
    scatter_figure,
)
from knnflow.report.records import read_records


def main(job: Job) -> None:
    study, ranking = study_of(job), read_records(job.input.ranking)
    training, ranked = study.training(), ranked_features(ranking)
    figures = {
        "class_balance": class_balance_figure(study),
        "scatter": scatter_figure(training, ranked, job.settings["plots.pairs"]),
        "correlations": correlations_figure(training, ranked),
        "distributions": distributions_figure(study, ranked),
        "ranking": ranking_figure(ranking),
    }
    index = save_figures(figures, job.output.figures, job.settings["plots.dpi"])
    write_json(job.output.index, index)


if __name__ == "__main__":
    run_job(main)
