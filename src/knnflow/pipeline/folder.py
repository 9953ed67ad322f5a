"""One run's hold on a results folder, and what it says when it ends."""

import json
import shutil
from functools import cache
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from knnflow.errors import UserError
from knnflow.pipeline.job import FAILURES, PARTIAL
from knnflow.report.headline import headline


@cache
def claim_folder(results: Path) -> BaseFileLock:
    """Lock the results until this process ends, and clear what a killed run left behind.

    The system drops the lock when its process dies, so there is never one to remove by hand.
    """
    try:
        (results / "logs").mkdir(parents=True, exist_ok=True)
        lock = FileLock(results / "logs/run.lock", blocking=False)
        lock.acquire()
    except Timeout:
        raise UserError(
            f"Another run is using {results}.\n"
            "Wait for it to end, or give this study another folder under results."
        ) from None
    except OSError as error:
        raise UserError(f"results: cannot write to {results}: {error.strerror}.") from None
    for leftovers in (PARTIAL, FAILURES):
        shutil.rmtree(results / leftovers, ignore_errors=True)
    return lock


def closing_lines(results: Path) -> str:
    """Give the answer, if the run got that far, and where the results are."""
    summary, report = results / "summary.json", results / "report.html"
    lines = headline(json.loads(summary.read_text("utf-8"))) if summary.exists() else []
    where = f"Results: {results}" + (f" (open {report})" if report.exists() else "")
    return "\n".join([*lines, where])


def failure_messages(results: Path) -> str:
    """Give each distinct cause that this run's jobs failed for."""
    messages = (path.read_text("utf-8") for path in sorted((results / FAILURES).glob("*")))
    return "\n".join(dict.fromkeys(filter(None, messages)))
