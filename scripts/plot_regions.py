"""Draw the decision regions on two features and on three."""

from knnflow.data.stored.files import read_json, write_json
from knnflow.pipeline.inputs import study_of
from knnflow.pipeline.job import Job, run_job
from knnflow.report.figures.features import ranked_features
from knnflow.report.figures.regions import regions_2d_figure, regions_3d_figure
from knnflow.report.figures.saving import save_figures
from knnflow.report.records import read_records
from knnflow.report.regions import predict_atlas
from knnflow.report.rendering import render
from knnflow.report.viewer import viewer_data
from knnflow.report.views import choose_views


def main(job: Job) -> None:
    training = study_of(job).training()
    selected = read_json(job.input.selected)
    ranking = read_records(job.input.ranking)
    ranked, compare = ranked_features(ranking, selected["ranking"]), job.settings["compare"]
    flat, solid = (
        predict_atlas(
            training,
            *choose_views(training, n, ranked=ranked, selected=selected, compare=compare),
            vote_ties=job.settings["search.vote_ties"],
        )
        for n in (2, 3)
    )
    figures = {"regions_2d": regions_2d_figure(flat), "regions_3d": regions_3d_figure(solid)}
    index = save_figures(figures, job.output.figures, job.settings["plots.dpi"])
    write_json(job.output.index, index)
    viewer = viewer_data(solid)
    write_json(job.output.description, viewer)
    page = render("regions_3d.html", viewer=viewer)
    job.output.page.write_text(page, "utf-8")


if __name__ == "__main__":
    run_job(main)
