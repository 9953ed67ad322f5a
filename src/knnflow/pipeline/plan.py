"""Which results are current, decided by content and not by dates or Snakemake's memory.

Each stage has one record, `provenance/<stage>/<digest>.json`, named after its rule, settings, code,
library versions, tables and the records before it. A stage is stale unless that record is there
and its results have the checksums that its jobs left beside it.
"""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from knnflow.data.limits import check_bytes
from knnflow.data.stored.files import read_json_or_none, write_json, written_whole
from knnflow.errors import UserError
from knnflow.pipeline.chunks import CHUNK, FanOut
from knnflow.pipeline.digests import code_digest, file_digest, json_digest, library_versions

Files = Mapping[str, str | list[str]]  # a rule's files by name, as paths within the results


class Stage(NamedTuple):
    """What one rule declares. "{chunk}" in an input stands for every chunk of its maker."""

    script: Path
    settings: dict[str, Any]
    inputs: Files
    outputs: Files
    tables: Mapping[str, Path]
    fan_out: FanOut | None
    log: str


class Plan:
    """The records that the rules call for, beside those on disk."""

    def __init__(
        self, results: Path, stages: Mapping[str, Stage], *, workers: int, as_recorded: bool
    ) -> None:
        """`stages` come in an order in which they can run.

        A cluster job passes `as_recorded`: it hashes nothing, and trusts the records on disk.
        """
        self.results, self.stages = results, stages
        self.records: dict[str, str] = {}
        self.stale: dict[str, dict[str, Any]] = {}  # each stale stage's new record
        self._files: dict[str, list[str]] = {}  # by declared output
        self._makers = {out: name for name, s in stages.items() for out in listed(s.outputs)}
        for name, stage in stages.items():
            if as_recorded:
                self.records[name] = next(iter(self._on_disk(f"provenance/{name}/*.json")), "")
            else:
                self._check(name, stage)
            done = [] if name in self.stale else self._on_disk(*listed(stage.outputs))
            chunks = stage.fan_out and stage.fan_out.chunks((Path(n).stem for n in done), workers)
            for out in listed(stage.outputs):
                self._files[out] = (
                    [out] if chunks is None else [out.format(chunk=c) for c in chunks]
                )
        self._owned = set() if as_recorded else self._find_owned()

    def files(self, declared: Iterable[str]) -> list[str]:
        """Spell out some of the rules' outputs, chunk by chunk."""
        return [file for name in declared for file in self._files.get(name, [name])]

    def obsolete(self) -> set[str]:
        """Give the files that knnflow wrote and that are out of date or no longer wanted."""
        current = (out for out, maker in self._makers.items() if maker not in self.stale)
        return self._owned - set(self.files(current))

    def check_ownership(self) -> None:
        """Refuse to run where a result would replace a file that knnflow did not write."""
        tables = {path.resolve() for s in self.stages.values() for path in s.tables.values()}
        wanted = (out for out, maker in self._makers.items() if maker in self.stale)
        for name in sorted({*self._on_disk(*wanted), *self.obsolete()}):
            if name not in self._owned or (self.results / name).resolve() in tables:
                raise UserError(
                    f"The run would overwrite {self.results / name}, which is not its own to "
                    "replace.\nMove the file, or name another folder under results."
                )

    def write_records(self) -> None:
        """Delete what is obsolete, and then record what its successors will be made from."""
        for name in self.obsolete():
            (self.results / name).unlink(missing_ok=True)
        for name in self._on_disk("provenance/*/*.json", "provenance/*/*.sha256"):
            stage = Path(name).parent.name
            if stage in self.stale or stage not in self.stages:
                (self.results / name).unlink()
        for stage, record in self.stale.items():
            with written_whole(self.results / self.records[stage]) as path:
                write_json(path, record)

    def _check(self, name: str, stage: Stage) -> None:
        inputs = {
            key: names if isinstance(names, str) else self.files(names)
            for key, names in stage.inputs.items()
        }
        read = (out for out in listed(stage.inputs) if self._files.get(out))
        after = {self._makers[out]: Path(self.records[self._makers[out]]).stem for out in read}
        record = {
            "settings": stage.settings,
            "tables": {key: _table_digest(path) for key, path in stage.tables.items()},
            "code": code_digest(stage.script),
            "versions": library_versions(stage.script),
            "after": after,
            "inputs": inputs,
            "outputs": stage.outputs,
        }
        self.records[name] = f"provenance/{name}/{json_digest(record)[:16]}.json"
        is_recorded = read_json_or_none(self.results / self.records[name]) == record
        if not is_recorded or self.stale.keys() & after or self._is_damaged(name, stage):
            self.stale[name] = record

    def _is_damaged(self, name: str, stage: Stage) -> bool:
        checksums: dict[str, str] = {}
        for file in self._on_disk(f"provenance/{name}/*.sha256"):
            with suppress(TypeError, ValueError):
                checksums.update(read_json_or_none(self.results / file))
        results = self._on_disk(*listed(stage.outputs))
        return any(checksums.get(file) != file_digest(self.results / file) for file in results)

    def _find_owned(self) -> set[str]:
        """Find what the records list. Where a stage has lost its record, its log vouches for it."""
        outputs = {}
        for name in self._on_disk("provenance/*/*.json"):
            with suppress(TypeError, KeyError):
                outputs[Path(name)] = listed(read_json_or_none(self.results / name)["outputs"])
        recorded = {record.parent.name for record in outputs}
        for name, stage in self.stages.items():
            if name not in recorded and self._on_disk(stage.log):
                outputs[Path(name)] = listed(stage.outputs)
        return set(self._on_disk(*(name for names in outputs.values() for name in names)))

    def _on_disk(self, *patterns: str) -> list[str]:
        found = []
        for pattern in patterns:
            if Path(pattern).is_absolute() or ".." in Path(pattern).parts:
                continue
            shape = re.escape(pattern).replace(r"\{chunk\}", CHUNK).replace(r"\*", ".*")
            paths = self.results.glob(pattern.replace("{chunk}", "*"))
            names = (path.relative_to(self.results).as_posix() for path in paths)
            found += [name for name in names if re.fullmatch(shape, name)]
        return sorted(found)


def listed(files: Files | list[str]) -> list[str]:
    """List a rule's files."""
    named = files.values() if isinstance(files, Mapping) else files
    return [name for names in named for name in ([names] if isinstance(names, str) else names)]


def _table_digest(path: Path) -> str:
    try:
        check_bytes(path.name, path.stat().st_size)
        return file_digest(path)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from None
