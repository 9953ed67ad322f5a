# Tune and validate a k-nearest-neighbour classifier: `snakemake --cores N`.
import sys

from knnflow.pipeline.folder import closing_lines, failure_messages
from knnflow.pipeline.wiring import begin_run, check_ownership, plan_study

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


check_ownership(PLAN, rules)


onstart:
    begin_run(PLAN, workflow)


onsuccess:
    print(closing_lines(PLAN.results), file=sys.stderr)


onerror:
    print(failure_messages(PLAN.results), file=sys.stderr)
