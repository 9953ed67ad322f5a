"""Draw the search, the validation and the checks."""

from knnflow.data.stored.files import read_json, write_json
from knnflow.data.stored.parquet import read_columns
from knnflow.pipeline.job import Job, run_job
from knnflow.report.figures.checks import nested_figure, permutations_figure
from knnflow.report.figures.confusion import confusion_figure
from knnflow.report.figures.curves import calibration_figure, precision_recall_figure, roc_figure
from knnflow.report.figures.features import feature_frequency_figure
from knnflow.report.figures.grid import grid_figure, grid_zoom_figure
from knnflow.report.figures.profiles import error_profile_figure, k_sweep_figure
from knnflow.report.figures.saving import save_figures
from knnflow.report.grid import read_cells
from knnflow.report.records import Record, read_records


def main(job: Job) -> None:
    def table(name: str) -> list[Record]:
        return read_records(getattr(job.input, name))

    summary = read_json(job.input.summary)
    cells = read_cells(job.input.mean_error, summary)
    predictions = read_columns(job.input.predictions)
    figures = {
        "grid": grid_figure(cells, summary),
        "grid_zoom": grid_zoom_figure(cells, summary),
        "error_by_k": error_profile_figure(cells, summary, "k"),
        "error_by_features": error_profile_figure(cells, summary, "n_features"),
        "feature_frequency": feature_frequency_figure(table("features"), summary),
        "k_sweep": k_sweep_figure(table("k_sweep"), summary),
        "confusion": confusion_figure(table("confusion"), summary),
        "roc": roc_figure(predictions, summary),
        "precision_recall": precision_recall_figure(predictions, summary),
        "calibration": calibration_figure(read_columns(job.input.calibration)),
    }
    for check, draw in (("nested", nested_figure), ("permutations", permutations_figure)):
        if summary[check]:
            figures[check] = draw(table(check), summary)
    index = save_figures(figures, job.output.figures, job.settings["plots.dpi"])
    write_json(job.output.index, index)


if __name__ == "__main__":
    run_job(main)
