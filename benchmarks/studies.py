"""Whole studies under the default settings on two cores, beside version 0.1"""

import json
import os
import subprocess
import sysconfig
import venv
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd

from benchmarks.commands import KNNFLOW, job_seconds, study_folder, timed
from benchmarks.problems import ODD_COUNTS, synthetic
from benchmarks.timing import heading, line
from knnflow.pipeline.wiring import BUNDLE

RELEASE = "a16b9f2"
OLD_SPLITS = 1000
TURNS = 2
PUBLIC = {"Heart.csv": ("AHD", OLD_SPLITS), "letter.csv": ("lettr", 100)}  # label, 0.1's splits


def _install_release(folder: Path) -> list[str]:
    """Give the command that runs 0.1, on this environment's libraries."""
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=BUNDLE)
    subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
    venv.create(folder / "env", symlinks=True)
    [site] = folder.glob("env/lib/*/site-packages")
    (site / "release.pth").write_text(f"{folder / 'src'}\n{sysconfig.get_path('purelib')}\n")
    python = ["env", "-u", "PYTHONPATH", str(folder / "env/bin/python")]
    subprocess.run([*python, "-m", "compileall", "-q", str(folder / "src")], check=True)
    return [*python, "-m", "knnflow"]


class Timing(NamedTuple):
    """What a study took, and how well it did."""

    seconds: float = 0.0
    megabytes: float = 0.0
    error: str = ""
    searching: float = 0.0  # the seconds of its search jobs


def _study(
    program: list[str], config: dict[str, Any] | None, table: pd.DataFrame | None, *, watch: bool
) -> Timing:
    with study_folder(config, table) as folder:
        cost = timed(folder, [*program, "run", "--cores=2"], ".py" * watch)
        error = json.loads((folder / "results/summary.json").read_text())["validation"]["error"]
        searching = sum(map(job_seconds, folder.glob("results/logs/search_*.log")))
        return Timing(*cost, f"{error:.1%}", searching)


def _both(
    release: list[str], config: dict[str, Any] | None, table: pd.DataFrame | None, splits: int
) -> tuple[Timing, Timing]:
    """Time 0.1, scaled from some `splits` if it is run at all, and this version."""
    now = _study([KNNFLOW], config, table, watch=table is not None)
    if not splits:
        return Timing(), now
    if splits < OLD_SPLITS:
        config = (config or {}) | {"search": {"splits": splits, "chunk_size": splits // 2}}
    old = _study(release, config, table, watch=False)
    # The splits left out would have shared the two cores. Its review is not scaled up.
    return old._replace(seconds=old.seconds + old.searching * (OLD_SPLITS / splits - 1) / 2), now


def _tables() -> Iterator[tuple[str, dict[str, Any] | None, pd.DataFrame | None, int]]:
    yield "config.yaml", None, None, OLD_SPLITS
    for name, (label, old_splits) in PUBLIC.items():
        if (path := Path(os.environ.get("TABLES", "."), name).absolute()).exists():
            yield name, {"data": {"path": str(path), "label": label}}, None, old_splits
    for rows, columns, old_splits in ((100_000, 30, 4), (1_000_000, 20, 0)):
        values, labels, _, _ = synthetic(rows, columns, ODD_COUNTS)
        table = pd.DataFrame(values).add_prefix("x").assign(label=labels)
        yield f"{rows:,} x {columns}", {}, table, old_splits


def run() -> None:
    wanted = os.environ.get("STUDIES", "").split(";")
    heading("Study", "0.1, seconds", "Now", "Speed", "Peak MB of a job", "Error in 0.1", "Now")
    with TemporaryDirectory() as folder:
        release = _install_release(Path(folder))
        for program in (release, [KNNFLOW]):
            _study(program, None, None, watch=False)  # compiles
        for name, config, table, splits in _tables():
            if any(wanted) and name not in wanted:
                continue
            # The machine's pace drifts, so short studies take turns and each keeps its best time.
            turns = [
                _both(release, config, table, splits) for _ in range(TURNS if table is None else 1)
            ]
            old, now = (min(times) for times in zip(*turns, strict=True))
            speed = f"{old.seconds / now.seconds:.2f}x" if splits else ""
            line(
                name,
                old.seconds or "",
                now.seconds,
                speed,
                now.megabytes or "",
                old.error,
                now.error,
            )
