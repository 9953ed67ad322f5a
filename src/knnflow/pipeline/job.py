"""What every script runs inside: its settings, whole-file writes, its log and plain errors."""

import argparse
import gc
import json
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TextIO

from knnflow.errors import UserError
from knnflow.pipeline.digests import code_digest, file_digest

PARTIAL = ".knnflow-partial"
FAILURES = "logs/.knnflow-failures"
PROGRESS = "splits done: "


class Job:
    """One run of one stage's script."""

    def __init__(self, record: Path, arguments: list[str], staging: Path, log: TextIO) -> None:
        self.record: dict[str, Any] = json.loads(record.read_text("utf-8"))
        self.results = record.parents[2]
        self.settings: dict[str, Any] = self.record["settings"]
        self.arguments = arguments
        self._record_path, self._staging, self._log = record, staging, log
        self._outputs: list[str] = []
        self._splits_done, self._last_logged = 0, time.monotonic()

    def output(self, name: str) -> Path:
        """Give the path to write a result to. It moves into the results when the job succeeds."""
        self._outputs.append(name)
        path = self._staging / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def read_json(self, name: str) -> Any:
        """Read a JSON result."""
        return json.loads((self.results / name).read_text("utf-8"))

    def write_json(self, name: str, content: Any) -> None:
        """Write a JSON result."""
        self.output(name).write_text(json.dumps(content, indent=1, allow_nan=False) + "\n")

    def section(self, name: str) -> dict[str, Any]:
        """Give the settings of one section, without its name in front."""
        prefix = f"{name}."
        return {k.removeprefix(prefix): v for k, v in self.settings.items() if k.startswith(prefix)}

    def tables(self) -> list[Path]:
        """Give the user's files that this stage reads, if they are still those that it recorded."""
        paths = [Path(argument) for argument in self.arguments]
        if [file_digest(path) for path in paths] != self.record["tables"]:
            raise UserError("A table changed after the run began. Run again.")
        return paths

    def count_split(self) -> None:
        """Note that one more split is done, for the progress bar."""
        self._splits_done += 1
        if time.monotonic() - self._last_logged > 1:
            print(f"{PROGRESS}{self._splits_done}", file=self._log, flush=True)
            self._last_logged = time.monotonic()

    def _commit(self) -> None:
        # A job can outlive a killed run, and must not write into the next one's results.
        if not self._record_path.exists():
            raise UserError("The settings changed while this job ran, so its results are dropped.")
        for name in dict.fromkeys(self._outputs):
            (self.results / name).parent.mkdir(parents=True, exist_ok=True)
            (self._staging / name).replace(self.results / name)


def run_job(main: Callable[[Job], None]) -> None:
    """Run a script's `main`, and turn any failure into a message and a non-zero exit."""
    parser = argparse.ArgumentParser(description=main.__doc__)
    parser.add_argument("record", type=Path, help="the stage's file under provenance/")
    parser.add_argument("log", type=Path)
    parser.add_argument("arguments", nargs="*", help="a chunk's name, or the tables to read")
    given = parser.parse_args()
    # Imported libraries live to the end. Searching them for garbage would outlast most jobs.
    gc.freeze()
    results = given.record.parents[2]
    failure = results / FAILURES / given.log.name
    try:
        failure.unlink(missing_ok=True)
        (results / PARTIAL).mkdir(exist_ok=True)
        with (
            given.log.open("w", encoding="utf-8") as log,
            TemporaryDirectory(dir=results / PARTIAL, ignore_cleanup_errors=True) as staging,
        ):
            started = time.monotonic()
            job = Job(given.record, given.arguments, Path(staging), log)
            if code_digest(Path(sys.argv[0])) != job.record["code"]:
                raise UserError("The code changed after the run began. Run again.")
            main(job)
            job._commit()
            print(f"Finished in {time.monotonic() - started:.2f} s.", file=log)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        message = _describe(error, given.record.parent.name, given.log)
        print(message, file=sys.stderr)
        try:
            failure.parent.mkdir(exist_ok=True)
            failure.write_text(message, "utf-8")
            with given.log.open("a", encoding="utf-8") as log:
                print(message if isinstance(error, UserError) else traceback.format_exc(), file=log)
        finally:
            # Even if the disk is too full to record why.
            sys.exit(2)


def _describe(error: Exception, stage: str, log: Path) -> str:
    match error:
        case UserError():
            return str(error)
        case OSError():
            return f"{stage} could not read or write a file: {error}\nFix that and run again."
        case MemoryError():
            return f"{stage} ran out of memory. Give it more, or lower search.chunk_size."
    return f"{stage} failed unexpectedly: {error!r}\nThis is a bug in knnflow; see {log}."
