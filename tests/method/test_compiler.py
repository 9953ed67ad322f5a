import os
import subprocess
import sys

SORT = """
import numpy as np
from knnflow.method.kernel.ordering import near_order
print(*near_order(np.array([[3.0], [1.0], [2.0]]), np.zeros(1), np.ones(1), 64, as_queries=True))
"""
CACHE_SETTING = """
import numba
import knnflow.method.kernel.blocks
print(numba.config.CACHE_DIR)
"""
OVERRUNS = """
import numpy as np
from knnflow.method.kernel.compiler import compiled
from knnflow.method.kernel.lanes import load, store

@compiled
def move(array, source, target, index):
    store(array, target, load(array, source, 8))
    array[index] = 0

inside = np.zeros(48, np.float32)[16:32]  # so that an unchecked overrun does no harm
for places in [(8, 8, 15), (9, 0, 0), (-1, 0, 0), (0, 9, 0), (0, -1, 0), (0, 0, 16)]:
    try:
        move(inside, *places)
        print("passed")
    except IndexError:
        print("caught")
"""
ONE_VOTE = """
import numpy as np
from knnflow.method.kernel.classify import classify
from knnflow.method.kernel.subsets import classify_subsets
from knnflow.method.neighbours import Neighbours
neighbours = Neighbours(np.eye(2), np.arange(2), [1, 1], n_classes=2, vote_ties="first")
neighbours.vote(np.eye(2), k=1, distance="euclidean", weights="uniform")
print(len(classify.signatures), len(classify_subsets.signatures))
"""


def start(cache, program=("-c", SORT), **variables):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment = inherited | {"NUMBA_CACHE_DIR": str(cache)} | variables
    command = [sys.executable, *program]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def test_jobs_on_unlike_processors_can_start_together_on_one_cache(tmp_path):
    processors = [{}, {}, {"NUMBA_CPU_NAME": "generic"}]
    for _ in ("compile", "load"):
        jobs = [start(tmp_path, **processor) for processor in processors]
        assert [job.communicate()[0] for job in jobs] == ["1 2 0\n"] * 3
        assert [len(list(folder.rglob("*.nbc"))) for folder in tmp_path.iterdir()] == [1, 1]


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    assert start(tmp_path / "file/cache").communicate()[0] == "1 2 0\n"


def test_numbas_own_cache_setting_is_left_alone(tmp_path):
    assert start(tmp_path, ["-c", CACHE_SETTING]).communicate()[0] == f"{tmp_path}\n"


def test_bounds_checks_catch_loads_stores_and_indexing_even_after_an_unchecked_run(tmp_path):
    script = tmp_path / "overruns.py"
    script.write_text(OVERRUNS)
    unchecked = start(tmp_path / "cache", [script]).communicate()[0]
    checked = start(tmp_path / "cache", [script], NUMBA_BOUNDSCHECK="1").communicate()[0]
    assert unchecked.split() == ["passed"] * 6
    assert checked.split() == ["passed"] + ["caught"] * 5


def test_a_study_without_a_panel_does_not_compile_its_kernel():
    job = subprocess.run([sys.executable, "-c", ONE_VOTE], capture_output=True, text=True)
    assert job.stdout == "1 0\n"
