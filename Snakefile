"""Tune and validate a k-nearest-neighbour classifier: `snakemake --cores N`."""

import sys

from knnflow.pipeline.session import claim_folder, closing_lines, failure_messages
from knnflow.pipeline.wiring import outputs_by_stage, plain_errors, plan_study

PLAN, RESULTS = plan_study(workflow, config)


include: "workflow/rules/common.smk"
include: "workflow/rules/prepare.smk"
include: "workflow/rules/search.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/present.smk"
include: "workflow/rules/targets.smk"


rule all:
    """Everything."""
    default_target: True
    input:
        rules.tables.input,
        rules.plot_data.output,
        rules.plot_regions.output,
        rules.plots.output,
        rules.report.output,
    localrule: True


with plain_errors():
    PLAN.check_ownership(outputs_by_stage(rules))


onstart:
    if workflow.is_main_process:
        with plain_errors():
            claim_folder(PLAN.results.resolve())


onsuccess:
    print(closing_lines(PLAN.results), file=sys.stderr)


onerror:
    print(failure_messages(PLAN.results), file=sys.stderr)
