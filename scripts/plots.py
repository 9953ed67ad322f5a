"""Draw the search, the validation and the checks."""

from knnflow.data.stored.parquet import read_columns
from knnflow.pipeline.job import Job, run_job
from knnflow.report.figures.checks import nested_figure, permutations_figure
from knnflow.report.figures.confusion import confusion_figure
from knnflow.report.figures.curves import calibration_figure, precision_recall_figure, roc_figure
from knnflow.report.figures.features import feature_frequency_figure
from knnflow.report.figures.grid import grid_figure, grid_zoom_figure
from knnflow.report.figures.profiles import error_profile_figure, k_sweep_figure
from knnflow.report.figures.style import save_figures
from knnflow.report.grid import read_cells
from knnflow.report.records import Record, read_records


def main(job: Job) -> None:
    def table(name: str) -> list[Record]:
        return read_records(job.results / f"{name}.parquet")

    summary = job.read_json("summary.json")
    cells = read_cells(job.results, summary)
    predictions = read_columns(job.results / "validate/predictions.parquet")
    figures = {
        "grid": grid_figure(cells, summary),
        "grid_zoom": grid_zoom_figure(cells, summary),
        "error_by_k": error_profile_figure(cells, summary, "k"),
        "error_by_features": error_profile_figure(cells, summary, "n_features"),
        "feature_frequency": feature_frequency_figure(table("review/features"), summary),
        "k_sweep": k_sweep_figure(table("review/k_sweep"), summary),
        "confusion": confusion_figure(table("validate/confusion"), summary),
        "roc": roc_figure(predictions, summary),
        "precision_recall": precision_recall_figure(predictions, summary),
        "calibration": calibration_figure(predictions, summary),
    }
    for check, draw in (("nested", nested_figure), ("permutations", permutations_figure)):
        if summary[check]:
            figures[check] = draw(table(f"checks/{check}"), summary)
    save_figures(figures, job.output, job.settings)


if __name__ == "__main__":
    run_job(main)
