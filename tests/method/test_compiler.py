import os
import subprocess
import sys

import numba

from knnflow.method.kernel.compiler import cache_folder

SORT = """
import numpy as np
from knnflow.method.kernel.blocks import lay_out
print(*lay_out(np.array([[3.0], [1.0], [2.0]]), np.zeros(1), np.ones(1), as_queries=True).origin)
"""


def start(cache, **variables):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)} | variables
    command = [sys.executable, "-c", SORT]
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


def test_numbas_own_cache_setting_is_left_alone():
    assert str(cache_folder()) != numba.config.CACHE_DIR
