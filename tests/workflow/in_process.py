"""Read the real rules, and run their scripts in this process: a study in a second, not in ten."""

import json
import runpy
import sys
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

from snakemake.api import SnakemakeApi
from snakemake.settings.types import OutputSettings, Quietness, ResourceSettings
from studies import CHECKOUT, write_config

from knnflow.pipeline.plan import listed
from knnflow.pipeline.wiring import Run

PICTURES = {"report"} | {script.stem for script in CHECKOUT.glob("scripts/plot*.py")}


def read_workflow(folder, config=None, cores=1):
    """Let Snakemake read the Snakefile, and give the run that it planned."""
    if config is not None:
        write_config(folder, config)
    with chdir(folder), SnakemakeApi(OutputSettings(quiet={Quietness.ALL})) as api:
        api.workflow(ResourceSettings(cores=cores), snakefile=CHECKOUT / "Snakefile").dag()
    return Run.latest


def jobs_to_do(folder, run):
    """List each job that has work to do, as its stage and its chunk."""
    plan, jobs = run.plan, []
    for name, stage in plan.stages.items():
        for file in plan.files(listed(stage.outputs)[:1]):
            if name in plan.stale or not (folder / plan.results / file).exists():
                jobs.append((name, Path(file).stem if stage.fan_out else ""))
    return jobs


def run_job(run, name, chunk):
    stage = run.plan.stages[name]
    words = [stage.script, "--record", run.folder / run.plan.records[name], "--chunk", chunk]
    words += ["--tables", json.dumps(stage.tables, default=str)]
    with patch.object(sys, "argv", list(map(str, words))), patch("gc.freeze"):
        runpy.run_path(str(stage.script), run_name="__main__")


def run_stale(folder, config=None, *, pictures=False, cores=1, runner=run_job):
    """Bring a study up to date, and give the stages that had work to do."""
    run = read_workflow(folder, config, cores)
    jobs = jobs_to_do(folder, run)
    with chdir(folder):
        run.replace_records([run.folder / "provenance/earlier_runs.json"])
        for name, chunk in jobs:
            if pictures or name not in PICTURES:
                runner(run, name, chunk)
    return {name for name, _ in jobs}
