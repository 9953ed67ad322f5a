"""Run the stale stages' own scripts in this process: a study in a second instead of ten."""

import json
import runpy
import sys
from pathlib import Path
from unittest.mock import patch

from studies import CHECKOUT

from knnflow.config.file import read_config
from knnflow.pipeline.plan import Plan
from knnflow.pipeline.stages import CHUNKED, STAGES

PICTURES = {"plot_data", "plot_regions", "plots", "report"}


def plan_for(folder, config):
    config = read_config([], config)
    results, scripts = folder / config.results, CHECKOUT / "scripts"
    return Plan(config, home=folder, results=results, scripts=scripts, as_recorded=False)


def declared_outputs(template, results):
    """Take each rule's outputs from the records of a real run."""
    records = {path.parent.name: path for path in template.glob("provenance/*/*.json")}
    names = {stage: json.loads(records[stage].read_text())["outputs"] for stage in STAGES}
    names["summarize"] += ["checks/nested.parquet", "checks/permutations.parquet"]
    return {stage: [results / name for name in names[stage]] for stage in STAGES}


def run_stale(folder, config, template, *, pictures=False):
    """Bring a study up to date, and give the stages that had work to do."""
    plan, ran = plan_for(folder, config), set()
    plan.write_records(declared_outputs(template, plan.results))
    (plan.results / "logs").mkdir(exist_ok=True)
    for stage in STAGES:
        if stage in CHUNKED:
            missing = [name for name in plan.chunks[stage] if not (plan.results / name).exists()]
            jobs = [[Path(name).stem] for name in missing]
        else:
            needed = stage in plan.stale and (stage != "predict" or plan.config.predict)
            jobs = [plan.tables.get(stage, [])] if needed else []
        ran |= {stage} if jobs else set()
        for arguments in jobs if pictures or stage not in PICTURES else []:
            script = CHECKOUT / f"scripts/{stage}.py"
            files = [plan.results / plan.record_name(stage), plan.results / f"logs/{stage}.log"]
            with patch.object(sys, "argv", list(map(str, [script, *files, *arguments]))):
                runpy.run_path(str(script), run_name="__main__")
    return ran
