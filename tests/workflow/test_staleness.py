"""Each way in which Snakemake alone would keep a stale result, or redo a current one."""

import json
import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from in_process import read_workflow
from studies import (
    CHECKOUT,
    SNAKEMAKE,
    changed,
    command,
    contents,
    patients,
    succeeded,
    write_config,
)

from knnflow.pipeline.digests import PACKAGE, source_files

PARTITION = "results/split/partition.parquet"
STAGES = {script.stem for script in (CHECKOUT / "scripts").glob("*.py")}
CONCLUSION = {"aggregate", "fit_model", "validate", "summarize"}


def config_of(study):
    return json.loads((study / "config.yaml").read_text())


def edit(study, **changes):
    write_config(study, changed(config_of(study), changes))


def snakemake(study, *arguments, checkout=CHECKOUT):
    """Run Snakemake, and give the stages that it ran, or would run."""
    environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
    words = (SNAKEMAKE, "-s", checkout / "Snakefile", "-c1", *arguments)
    process = succeeded(command(study, *words, env=environment))
    rules = re.findall(r"^ *(?:local)?rule (\w+):", process.stdout + process.stderr, re.MULTILINE)
    return set(rules) & STAGES


def n_held_out(study):
    return (pd.read_parquet(study / PARTITION)["partition"] == "validation").sum()


def test_nothing_reruns_when_a_study_is_moved_touched_reworded_or_only_dry_run(study):
    config = config_of(study)
    edit(study, seed=5)
    assert "split" in snakemake(study, "tables", "--dry-run")
    write_config(study, {"seed": 1} | dict(reversed(config.items())))
    (study / "patients.csv").touch()
    assert snakemake(study, "tables") == set()


def test_changing_k_reruns_nothing_before_the_search(study):
    edit(study, **{"search.k": [1, 7]})
    assert snakemake(study, "tables") == CONCLUSION | {"search", "learning_curve"}
    assert set(pd.read_parquet(study / "results/aggregate/mean_error.parquet")["k"]) == {1, 7}


def test_more_splits_compute_only_the_new_chunks_and_fewer_leave_none_behind(study):
    chunk = study / "results/search/0-12.parquet"
    written = chunk.stat().st_mtime_ns
    edit(study, **{"search.splits": 24})
    snakemake(study, "results/aggregate/mean_error.parquet")
    assert {path.name for path in chunk.parent.iterdir()} == {"0-12.parquet", "12-24.parquet"}
    edit(study, **{"search.splits": 12})
    assert snakemake(study, "results/aggregate/mean_error.parquet") == {"aggregate"}
    assert list(chunk.parent.iterdir()) == [chunk]
    assert chunk.stat().st_mtime_ns == written


def test_swapping_two_settings_values_reruns(study):
    edit(study, **{"search.k": [2, 4], "search.n_features": [3, 5]})
    assert "search" in snakemake(study, "tables", "--dry-run")


def test_a_table_replaced_by_an_older_file_of_the_same_size_is_read_again(study):
    table = study / "patients.csv"
    table.write_text(table.read_text().replace(",Yes", ",Ill"))
    os.utime(table, (1e9, 1e9))
    snakemake(study, "results/clean/samples.parquet")
    assert set(pd.read_parquet(study / "results/clean/samples.parquet")["label"]) == {"Ill", "No"}


def test_a_change_is_seen_with_snakemakes_memory_deleted_and_a_bare_file_as_target(study):
    for fraction, expected in ((0.5, 45), (0.3333, 30)):
        shutil.rmtree(study / ".snakemake")
        edit(study, **{"holdout.fraction": fraction})
        assert snakemake(study, PARTITION) == {"split"}
        assert n_held_out(study) == expected
        assert not (study / "results/summary.json").exists()


def test_a_deleted_intermediate_is_made_again(study):
    (study / "results/baselines/0-1.parquet").unlink()
    assert snakemake(study, "tables", "--dry-run") == {"baselines", "validate", "summarize"}


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("src/knnflow/validation/tables.py", {"validate", "summarize"}),
        ("scripts/aggregate.py", CONCLUSION),
        ("src/knnflow/estimators/search.py", set()),
    ],
)
def test_edited_code_reruns_the_stages_that_use_it_whatever_its_date(
    study, tmp_path, edited, expected
):
    checkout = tmp_path / "check out"
    for folder in ("src", "scripts", "workflow", "profiles"):
        shutil.copytree(CHECKOUT / folder, checkout / folder)
    shutil.copy(CHECKOUT / "Snakefile", checkout)
    with (checkout / edited).open("a") as source:
        source.write("EDITED = True\n")
    os.utime(checkout / edited, (1e9, 1e9))
    assert snakemake(study, "tables", "--dry-run", checkout=checkout) == expected


@pytest.mark.parametrize("stage", sorted(STAGES))
def test_a_stages_code_digest_covers_every_module_that_it_loads(stage):
    script = CHECKOUT / f"scripts/{stage}.py"
    code = f"import runpy, sys; runpy.run_path({str(script)!r})\n"
    code += "for m in list(sys.modules.values()): print(getattr(m, '__file__', ''))"
    files = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    loaded = {f for f in files if f.startswith(str(PACKAGE)) and not f.endswith("__init__.py")}
    assert loaded
    assert loaded <= set(map(str, source_files(script)))


def test_a_waiting_cluster_job_runs_what_was_submitted_and_reads_no_raw_table(study):
    before = contents(study / "results")
    (study / PARTITION).unlink()
    edit(study, **{"holdout.fraction": 0.5})
    (study / "patients.csv").unlink()
    snakemake(study, PARTITION, "--mode", "remote", "--rerun-triggers", "mtime")
    assert contents(study / "results") == before


def test_a_job_that_outlives_its_run_writes_nothing(study):
    record = study / "results" / read_workflow(study).plan.records["split"]
    (study / PARTITION).unlink()
    # The record goes while the job is between its work and its commit.
    code = f"""
import runpy, sys
from pathlib import Path
from knnflow.pipeline.job import run_job
sys.argv = [{str(CHECKOUT / "scripts/split.py")!r}, "--record", {str(record)!r}]
main = runpy.run_path(sys.argv[0])["main"]
run_job(lambda job: (main(job), Path(sys.argv[2]).unlink()))
"""
    process = command(study, sys.executable, "-c", code)
    assert "The settings changed while this job ran" in process.stderr
    assert not (study / PARTITION).exists()


def test_the_workflow_runs_as_a_module_under_a_prefix(tmp_path):
    patients().to_csv(tmp_path / "patients.csv", index=False)
    config = {"data": {"path": "patients.csv", "label": "outcome", "positive": True}}
    config |= {"search": {"splits": 4, "k": [3]}, "holdout": {"folds": 0}}
    (tmp_path / "Snakefile").write_text(f"""
from knnflow.pipeline.wiring import BUNDLE

module knn:
    snakefile: str(BUNDLE / "Snakefile")
    config: {config}
    prefix: "knn"

use rule * from knn as knn_*
""")
    run = (SNAKEMAKE, "-c2", "knn_tables")
    succeeded(command(tmp_path, *run))
    assert json.loads((tmp_path / "knn/results/summary.json").read_text())["positive"] == "Yes"
    assert not (tmp_path / "results").exists()
    assert "Nothing to be done" in succeeded(command(tmp_path, *run)).stderr
