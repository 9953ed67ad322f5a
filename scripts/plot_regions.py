"""Draw the decision regions on two features and on three."""

import json

from knnflow.data.stored.study import load_study
from knnflow.pipeline.job import Job, run_job
from knnflow.report.figures.features import ranked_features
from knnflow.report.figures.regions import regions_2d_figure, regions_3d_figure
from knnflow.report.figures.style import save_figures
from knnflow.report.records import read_records
from knnflow.report.regions import predict_atlas
from knnflow.report.rendering import render
from knnflow.report.viewer import viewer_data
from knnflow.report.views import choose_views


def main(job: Job) -> None:
    training = load_study(job.results).training()
    selected = job.read_json("aggregate/selected.json")
    ranking = read_records(job.results / "rank/ranking.parquet")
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
    save_figures(figures, job.output, job.settings)
    viewer = viewer_data(solid)
    job.output("plots/regions.json").write_text(json.dumps(viewer))
    page = render("regions_3d.html", viewer=viewer)
    job.output("plots/regions_3d.html").write_text(page, "utf-8")


if __name__ == "__main__":
    run_job(main)
