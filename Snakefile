# Tune and validate a k-nearest-neighbour classifier: `snakemake --cores N`.
from knnflow.pipeline.wiring import Run

RUN = Run(workflow, config)


include: "workflow/rules/common.smk"
include: "workflow/rules/prepare.smk"
include: "workflow/rules/tune.smk"
include: "workflow/rules/repeat.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/draw.smk"
include: "workflow/rules/present.smk"
include: "workflow/rules/targets.smk"


rule all:
    """Everything."""
    default_target: True
    input:
        RUN.outputs(),
        rules.record.output,
    localrule: True


onstart:
    RUN.begin()


onsuccess:
    RUN.conclude(succeeded=True)


onerror:
    RUN.conclude(succeeded=False)
