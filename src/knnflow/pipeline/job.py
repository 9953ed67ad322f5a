"""What every script runs inside: its rule's files and settings, whole writes and plain errors."""

import argparse
import gc
import json
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

from knnflow.data.stored.files import read_json, write_json
from knnflow.errors import UserError
from knnflow.pipeline.digests import code_digest, file_digest

PARTIAL = ".knnflow-partial"
FAILURES = "logs/.knnflow-failures"


class Job:
    """One run of one rule's script.

    `input` and `output` have the rule's files under the rule's names for them. Outputs are
    written aside, and move into the results when the script has succeeded.
    """

    def __init__(self, given: argparse.Namespace, staging: Path) -> None:
        self._record, self._staging = given.record, staging
        self._results, record = given.record.parents[2], read_json(given.record)
        self.settings: dict[str, Any] = record["settings"]
        self.chunk: str = given.chunk
        self.threads: int = given.threads
        self.input = self._paths(self._results, record["inputs"])
        self.output = self._paths(staging, record["outputs"])
        self.tables = {name: Path(path) for name, path in given.tables.items()}
        self.table_digests: dict[str, str] = record["tables"]
        if code_digest(Path(sys.argv[0])) != record["code"]:
            raise UserError("The code changed after the run began. Run again.")
        if {name: file_digest(path) for name, path in self.tables.items()} != self.table_digests:
            raise UserError("A table changed after the run began. Run again.")

    def section(self, name: str) -> dict[str, Any]:
        """Give the settings of one section, without its name in front."""
        prefix = f"{name}."
        return {k.removeprefix(prefix): v for k, v in self.settings.items() if k.startswith(prefix)}

    def _paths(self, folder: Path, files: dict[str, Any]) -> SimpleNamespace:
        def place(name: str | list[str]) -> Path | list[Any]:
            if isinstance(name, list):
                return list(map(place, name))
            path = folder / name.format(chunk=self.chunk)
            path.parent.mkdir(parents=True, exist_ok=True)
            return path

        return SimpleNamespace(**{key: place(names) for key, names in files.items()})

    def _commit(self) -> None:
        # A job can outlive a killed run, and must not write into the next one's results.
        if not self._record.exists():
            raise UserError("The settings changed while this job ran, so its results are dropped.")
        written = (path for path in self._staging.rglob("*") if path.is_file())
        checksums = {p.relative_to(self._staging).as_posix(): file_digest(p) for p in written}
        listing = self._staging / f"{self.chunk or 'results'}.sha256"
        write_json(listing, checksums)
        listing.replace(self._record.with_name(listing.name))
        for name in checksums:
            (self._results / name).parent.mkdir(parents=True, exist_ok=True)
            (self._staging / name).replace(self._results / name)


def run_job(main: Callable[[Job], None]) -> None:
    """Run a script's `main`, and turn any failure into a message and a non-zero exit."""
    parser = argparse.ArgumentParser(description=main.__doc__)
    parser.add_argument("--record", type=Path, required=True, help="the file under provenance/")
    parser.add_argument("--chunk", default="")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--tables", type=json.loads, default={}, help="the user's files, by name")
    given, started = parser.parse_args(), time.monotonic()
    # Imported libraries live to the end. Searching them for garbage would outlast most jobs.
    gc.freeze()
    results, stage = given.record.parents[2], given.record.parent.name
    failure = results / FAILURES / f"{stage} {given.chunk}"
    try:
        failure.unlink(missing_ok=True)
        (results / PARTIAL).mkdir(exist_ok=True)
        with TemporaryDirectory(dir=results / PARTIAL, ignore_cleanup_errors=True) as staging:
            job = Job(given, Path(staging))
            main(job)
            job._commit()
        print(f"Finished in {time.monotonic() - started:.2f} s.", file=sys.stderr)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        message = _describe(error, stage, results)
        with suppress(OSError):  # The disk may be too full to record why.
            failure.parent.mkdir(exist_ok=True)
            failure.write_text(message, "utf-8")
        sys.exit(message if isinstance(error, UserError) else traceback.format_exc())


def _describe(error: Exception, stage: str, results: Path) -> str:
    match error:
        case UserError():
            return str(error)
        case OSError():
            return f"{stage} could not read or write a file: {error}\nFix that and run again."
        case MemoryError():
            return f"{stage} ran out of memory. Give it more, or lower search.chunk_size."
    logs = results / "logs"
    return (
        f"{stage} failed unexpectedly: {error!r}\nThis is a bug in knnflow; see its log in {logs}."
    )
