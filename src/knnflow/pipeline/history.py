"""Earlier finished runs, kept under history/ before anything replaces them."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from knnflow.data.stored.files import read_json_or_none, write_json, written_whole
from knnflow.data.stored.results import HISTORY, MODEL, REPORT, SUMMARY

_KEPT = (SUMMARY, REPORT, MODEL)
_RECALLED = ("settings", "provenance", "validation")


def keep_finished_run(results: Path, obsolete: Iterable[str]) -> None:
    """Copy a finished run's settings, summary, report and model, if any is about to go."""
    is_threatened = any(Path(name).parts[0] in _KEPT for name in obsolete)
    if not is_threatened or not (results / SUMMARY).exists():
        return
    number = max((int(run.name) for run in _runs(results)), default=0) + 1
    with written_whole(results / HISTORY / str(number)) as folder:
        folder.mkdir()
        for path in filter(Path.exists, (results / name for name in _KEPT)):
            (shutil.copytree if path.is_dir() else shutil.copy)(path, folder / path.name)
        if summary := _summary_in(results):
            write_json(folder / "settings.json", summary["settings"])


def earlier_runs(results: Path) -> list[dict[str, Any]]:
    """Give each kept run's settings, provenance and validation, the oldest first."""
    summaries = filter(None, map(_summary_in, _runs(results)))
    return [{key: summary[key] for key in _RECALLED} for summary in summaries]


def _runs(results: Path) -> list[Path]:
    numbered = (run for run in (results / HISTORY).glob("*") if run.name.isdecimal())
    return sorted(numbered, key=lambda run: int(run.name))


def _summary_in(folder: Path) -> dict[str, Any] | None:
    summary = read_json_or_none(folder / SUMMARY)
    return summary if isinstance(summary, dict) and summary.keys() >= {*_RECALLED} else None
