from knnflow.pipeline.resources import resources_of
from knnflow.pipeline.wiring import BUNDLE, CLOCK, script, table_arguments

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
