import json
import os
import resource
import shutil
import signal
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from studies import (
    CHECKOUT,
    KNNFLOW,
    SNAKEMAKE,
    command,
    contents,
    run_study,
    small_study,
    succeeded,
    write_config,
)

from knnflow import load_model
from knnflow.pipeline.folder import claim_folder

KILLS = int(os.environ.get("KNNFLOW_KILLS", "3"))
CHUNKS = {"search.chunk_size": 3}


def wait_until(condition, process):
    while process.poll() is None and not condition():
        time.sleep(0.005)


def start(folder):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([KNNFLOW, "run", "tables"], cwd=folder, start_new_session=True, **quiet)


def assert_whole(results):
    for path in results.glob("[a-z]*/*.parquet"):
        pd.read_parquet(path)


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_killed_run_resumes_to_the_same_results(seed, tmp_path, finished_study):
    rng, results = np.random.default_rng(seed), tmp_path / "results"
    write_config(tmp_path, small_study(tmp_path, **CHUNKS))
    process, n_jobs = start(tmp_path), rng.integers(0, 13)
    wait_until(lambda: len(list(results.glob("logs/*.log"))) > n_jobs, process)
    time.sleep(rng.uniform(0, 0.5))
    # In turn: everything killed, only the scheduler killed, and Ctrl-C.
    kill, sent = [
        (os.killpg, signal.SIGKILL),
        (os.kill, signal.SIGKILL),
        (os.killpg, signal.SIGINT),
    ][seed % 3]
    if process.poll() is None:
        kill(process.pid, sent)
    process.wait()
    assert_whole(results)
    if seed % 2:
        shutil.rmtree(tmp_path / ".snakemake", ignore_errors=True)
    finished = {path: path.stat().st_mtime_ns for path in results.glob("search/*")}

    succeeded(command(tmp_path, KNNFLOW, "run", "tables"))

    assert contents(results) == contents(finished_study / "results")
    redone = [path for path, written in finished.items() if path.stat().st_mtime_ns != written]
    assert len(redone) <= os.cpu_count(), "only a chunk in flight may be computed again"


def test_a_full_disk_is_named_and_the_run_carries_on_once_there_is_room(tmp_path):
    config = small_study(tmp_path, **{"search.splits": 3000, "search.chunk_size": 3000})
    config["search"] |= {"k": list(range(1, 30)), "n_features": [1, 2, 3]}
    write_config(tmp_path, config)
    run = (KNNFLOW, "run", "results/aggregate/mean_error.parquet")

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    failed = command(tmp_path, *run, preexec_fn=limit_files)
    assert failed.returncode
    assert "search could not read or write a file" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert not list((tmp_path / "results").glob("search/*"))
    succeeded(command(tmp_path, *run))
    assert len(pd.read_parquet(tmp_path / "results/search/0-3000.parquet")) == 3000 * 29 * 3


def test_a_second_run_is_refused_but_another_results_folder_is_free(study):
    before, config = contents(study / "results"), json.loads((study / "config.yaml").read_text())
    write_config(study, config | {"seed": 2})
    with claim_folder(study / "results"):
        for launcher in ((KNNFLOW, "run"), (SNAKEMAKE, "-s", CHECKOUT / "Snakefile", "-c1")):
            refused = command(study, *launcher)
            assert refused.returncode
            assert "Another run is using" in refused.stderr
        succeeded(run_study(study, config | {"results": "other"}, "other/split/partition.parquet"))
    assert contents(study / "results") == before


def test_a_failed_run_says_why_and_leaves_no_old_answer(study):
    table = study / "patients.csv"
    broken = table.read_text() + "0.1,0.2,high,0.4,0.5,never,99999,No\n"
    table.write_text(broken)
    (study / "results/search/1a-2b.parquet").write_text("mine")

    failed = command(study, KNNFLOW, "run")

    assert failed.returncode
    assert failed.stderr.startswith('patients.csv, line 92, column "age": "high" is not a number')
    assert len(failed.stderr.splitlines()) == 2
    assert load_model(study / "results/history/1/model").classes == ["No", "Yes"]
    assert not (study / "results/summary.json").exists()
    assert not list(study.glob("results/model/*"))
    assert (table.read_text(), (study / "results/search/1a-2b.parquet").read_text()) == (
        broken,
        "mine",
    )


def test_a_users_file_in_the_way_of_a_result_is_never_replaced(tmp_path):
    (tmp_path / "summary.json").write_text("mine")
    (tmp_path / "provenance").mkdir()
    failed = run_study(tmp_path, small_study(tmp_path, results="."))
    assert failed.returncode
    assert "would overwrite summary.json" in failed.stderr
    assert (tmp_path / "summary.json").read_text() == "mine"


@pytest.mark.parametrize(
    "launcher", [(KNNFLOW, "run"), (SNAKEMAKE, "-s", CHECKOUT / "Snakefile", "-c1")]
)
def test_a_misspelt_setting_stops_the_run_before_any_job(tmp_path, launcher):
    write_config(tmp_path, {"search": {"splts": 5}})
    failed = command(tmp_path, *launcher)
    assert failed.returncode
    assert 'Did you mean "search.splits"?' in failed.stderr
    assert "Traceback" not in failed.stderr
    assert not (tmp_path / "results").exists()
