from knnflow.pipeline.resources import resources_of
from knnflow.pipeline.wiring import BUNDLE, CLOCK, outputs_by_stage, script, table_arguments

ENVIRONMENT = str(BUNDLE / "environment.yml")


wildcard_constraints:
    chunk=r"\d+-\d+",


def provenance(stage):
    """The inputs that rerun a stage when its settings, code or data change."""
    clock = local(str(CLOCK))
    return {
        "record": ancient(RESULTS / PLAN.record_name(stage)),
        "clock": clock if stage in PLAN.stale else ancient(clock),
    }


def chunks(stage):
    return [RESULTS / name for name in PLAN.chunks[stage]]


def figures(category, *names):
    """Each figure as a PNG for `snakemake --report`, and in the format asked for beside it."""
    pngs = [report(RESULTS / f"plots/{name}.png", category=category) for name in names]
    extra = PLAN.config.plots.format
    return pngs + [RESULTS / f"plots/{name}.{extra}" for name in names if extra != "png"]
