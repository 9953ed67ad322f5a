"""From a job's settings and earlier results to the arguments of a search."""

from knnflow.data.stored.parquet import read_columns
from knnflow.data.stored.study import Study
from knnflow.method.grid import Grid, fit_grid
from knnflow.method.search import FittedOnce, Search
from knnflow.method.splits import Splitter, Stream
from knnflow.pipeline.job import Job


def splitter_of(job: Job, training: Study) -> Splitter:
    """Give the study's Monte Carlo splits."""
    return Splitter(
        training.labels,
        training.groups,
        fraction=job.settings["search.fraction"],
        seed=job.settings["seed"],
        stream=Stream.SEARCH,
    )


def grid_of(job: Job, training: Study) -> Grid:
    """Fit the requested grid to the table."""
    return fit_grid(
        **{axis: job.settings[f"search.{axis}"] for axis in Grid._fields},
        n_columns=len(training.features),
        n_reference=splitter_of(job, training).smallest_reference(),
        prefix="search.",
    )


def search_of(job: Job, training: Study, grid: Grid) -> Search:
    """Set up a search of `grid` under the study's protocol."""
    refit = job.settings["search.refit_per_split"]
    return Search(
        training.values,
        training.labels,
        grid,
        vote_ties=job.settings["search.vote_ties"],
        fitted_once=None if refit else read_fitted_once(job, training, grid),
    )


def read_fitted_once(job: Job, training: Study, grid: Grid) -> FittedOnce:
    """Read what normalize and rank_features fitted to all training rows."""
    scaler = read_columns(job.results / "normalize/scaler.parquet")
    ranks = read_columns(job.results / "rank/ranking.parquet")
    return FittedOnce(
        fill=scaler["fill"][: len(training.features)],
        scales={name: scaler["scale"][scaler["scaling"] == name] for name in grid.scaling},
        orders={
            name: training.columns_of(ranks["feature"][ranks["ranking"] == name].tolist())
            for name in grid.ranking
        },
    )
