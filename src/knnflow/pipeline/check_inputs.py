"""From a job's settings to the procedure that the checks repeat."""

from knnflow.data.stored.study import Study
from knnflow.method.procedure import Procedure
from knnflow.pipeline.job import Job
from knnflow.pipeline.search_inputs import grid_of


def procedure_of(job: Job, training: Study) -> Procedure:
    """Give the procedure that the study itself followed."""
    search = job.section("search")
    return Procedure(
        grid_of(job, training),
        seed=job.settings["seed"],
        on_split=job.count_split,
        **{name: search[name] for name in ("splits", "fraction", "vote_ties", "refit_per_split")},
        **job.section("select"),
    )
