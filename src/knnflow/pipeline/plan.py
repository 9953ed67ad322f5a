"""Which results are current, decided by content and not by dates or Snakemake's memory.

Each stage has one record, `provenance/<stage>/<digest>.json`, named after its settings, code,
library versions, tables and the records before it. While a record exists, the stage's results
were made from it: they are deleted before another record takes its place. A missing record is a
missing input to Snakemake, which then reruns the stage and all that follows.
"""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from knnflow.config.study import Config
from knnflow.data.limits import check_bytes
from knnflow.errors import UserError
from knnflow.pipeline.digests import code_digest, file_digest, json_digest, library_versions
from knnflow.pipeline.stages import CHUNKED, STAGES, chunk_files


class Plan:
    """The records that a config calls for, beside those on disk."""

    def __init__(
        self, config: Config, *, home: Path, results: Path, scripts: Path, as_recorded: bool
    ) -> None:
        """Relative paths in `config` start at `home`.

        A cluster job passes `as_recorded`: it then hashes nothing, and runs what was submitted
        even if the config has been edited since.
        """
        self.config, self.results = config, results
        self._study_tables = {"data.path": config.data.path, "holdout.path": config.holdout.path}
        self.tables = {
            "load_and_clean": [home / p for p in self._study_tables.values() if p],
            "predict": [home / path for path in config.predict],
        }
        settings = config.flattened()
        self.chunks = {stage: chunk_files(stage, settings) for stage in CHUNKED}
        self._records: dict[str, dict[str, Any]] = {}
        self._digests: dict[str, str] = {}
        if as_recorded:
            self._digests = {stage: path.stem for stage in STAGES for path in self._on_disk(stage)}
        else:
            self._compute_records(settings, scripts)
        self.stale = [s for s in STAGES if not (results / self.record_name(s)).exists()]

    def record_name(self, stage: str) -> str:
        """Give the path of a stage's record within the results."""
        return f"provenance/{stage}/{self._digests[stage]}.json"

    def write_records(self, outputs: Mapping[str, Iterable[str]]) -> None:
        """Delete what is out of date, then record the new plan.

        `outputs` has each stage's files. A record lists them, so that only they are ever deleted.
        """
        for stage in reversed(self.stale):
            for path in (*self._owned(stage), *self._on_disk(stage)):
                path.unlink()
        for stage, names in self.chunks.items():
            wanted = {self.results / name for name in names}
            for path in self._owned(stage) - wanted:
                path.unlink()
        for stage in self.stale:
            path = self.results / self.record_name(stage)
            content = self._records[stage] | {"outputs": self._within_results(outputs[stage])}
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".partial").write_text(json.dumps(content, indent=1) + "\n")
            path.with_suffix(".partial").replace(path)

    def check_ownership(self, outputs: Mapping[str, Iterable[str]]) -> None:
        """Refuse to run where a result would replace a file that knnflow did not write."""
        tables = {path.resolve() for paths in self.tables.values() for path in paths}
        for stage in self.stale:
            owned = self._owned(stage)
            for path in owned | self._existing(self._within_results(outputs[stage])):
                if path not in owned or path.resolve() in tables:
                    raise UserError(
                        f"The run would overwrite {path}, which is not its own to replace.\n"
                        "Move the file, or name another folder under results."
                    )

    def _compute_records(self, settings: dict[str, Any], scripts: Path) -> None:
        # Names, not paths: a study can move without a rerun, and its report shows no folders.
        settings |= {key: path and path.name for key, path in self._study_tables.items()}
        settings["predict"] = prediction_names(self.config.predict)
        for name, stage in STAGES.items():
            script = scripts / f"{name}.py"
            self._records[name] = {
                "settings": stage.claim(settings),
                "tables": [_table_digest(path) for path in self.tables.get(name, [])],
                "code": code_digest(script),
                "versions": library_versions(script),
                "after": {earlier: self._digests[earlier] for earlier in stage.after},
            }
            self._digests[name] = json_digest(self._records[name])[:16]

    def _on_disk(self, stage: str) -> list[Path]:
        return list((self.results / "provenance" / stage).glob("*.json"))

    def _within_results(self, paths: Iterable[str]) -> list[str]:
        # A rule's wildcard may carry its constraint: {chunk,\d+-\d+}.
        plain = (re.sub(r"\{chunk.*\}", "{chunk}", str(path)) for path in paths)
        return [Path(path).relative_to(self.results).as_posix() for path in plain]

    def _owned(self, stage: str) -> set[Path]:
        """Give the files that a stage's record on disk lists."""
        records = (json.loads(path.read_text()) for path in self._on_disk(stage))
        return self._existing(name for record in records for name in record["outputs"])

    def _existing(self, names: Iterable[str]) -> set[Path]:
        found: set[Path] = set()
        for name in names:
            if Path(name).is_absolute() or ".." in Path(name).parts:
                continue
            paths = self.results.glob(name.replace("{chunk}", "*"))
            found |= {p for p in paths if "{chunk}" not in name or re.fullmatch(r"\d+-\d+", p.stem)}
        return found


def prediction_names(tables: list[Path]) -> list[str]:
    """Name each table's file under predict/ after it, numbering any that would clash."""
    stems = [re.sub(r"[^\w.-]", "_", Path(path.name.removesuffix(".gz")).stem) for path in tables]
    clash = len({stem.casefold() for stem in stems}) < len(stems)
    return [f"{number}_{stem}" if clash else stem for number, stem in enumerate(stems, 1)]


def _table_digest(path: Path) -> str:
    try:
        check_bytes(path.name, path.stat().st_size)
        return file_digest(path)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None
