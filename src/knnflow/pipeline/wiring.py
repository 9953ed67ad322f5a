"""What the Snakefile and its rules call, so that they hold no logic of their own."""

import json
import shlex
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, ClassVar

from snakemake.io import ancient, local

from knnflow.config.file import read_config
from knnflow.config.study import Config
from knnflow.data.stored.files import read_json_or_none, write_json, written_whole
from knnflow.data.stored.results import REPORT, SUMMARY
from knnflow.errors import UserError
from knnflow.pipeline.chunks import FanOut
from knnflow.pipeline.digests import PACKAGE
from knnflow.pipeline.folder import claim_folder, failure_messages
from knnflow.pipeline.history import earlier_runs, keep_finished_run
from knnflow.pipeline.plan import Plan, Stage, listed
from knnflow.pipeline.progress import LogHandler
from knnflow.pipeline.snakemake_internals import Rule, Workflow, declared_rules
from knnflow.report.headline import headline, hindsight

# A wheel carries the workflow inside the package; a checkout has it beside src/.
BUNDLE = PACKAGE / "bundle" if (PACKAGE / "bundle").exists() else PACKAGE.parents[1]
CLOCK = Path(".snakemake/knnflow.clock")


@dataclass(eq=False)
class StageInput:
    """The input that makes a rule a stage: its record and the user's tables."""

    run: "Run"
    settings: dict[str, Any]
    tables: Mapping[str, Path]
    fan_out: FanOut | None
    name: str = ""  # its rule's, once the rules have been read

    def __call__(self, wildcards: Any) -> list[Any]:
        plan = self.run.plan
        record = str(self.run.results / plan.records[self.name])
        # Snakemake would take braces in a table's path for wildcards.
        tables = (str(path) for path in self.tables.values() if "{" not in str(path))
        return [record if self.name in plan.stale else ancient(record), *map(ancient, tables)]


@dataclass(eq=False)
class ChunksInput:
    """Every chunk of some of an earlier rule's outputs."""

    run: "Run"
    outputs: Sequence[str]

    def __call__(self, wildcards: Any) -> list[Path]:
        return self.run.paths(self.run.names(self.outputs))


class Run:
    """One reading of the Snakefile: the config, and the plan that follows from the rules."""

    latest: ClassVar["Run | None"] = None  # for the launcher, in whose process Snakemake runs

    def __init__(self, workflow: Any, module_config: Mapping[str, Any]) -> None:
        Run.latest, self.workflow, self.has_begun = self, Workflow(workflow), False
        with plain_errors():
            self.config = self._read_config(module_config)
        self.settings = self.config.flattened()
        self.results = short_path(self.config.results)  # as rules spell it
        self.folder = self.workflow.with_prefix(self.results)

    def stage(
        self,
        *patterns: str,
        without: Sequence[str] = (),
        tables: Mapping[str, Path] | None = None,
        fan_out: FanOut | None = None,
    ) -> StageInput:
        """Claim the settings that match `patterns`. The rule's jobs see no others."""
        claimed = {
            key: value
            for key, value in self.settings.items()
            if any(fnmatch(key, p) for p in patterns) and not any(fnmatch(key, p) for p in without)
        }
        return StageInput(self, claimed, tables or {}, fan_out)

    def chunks(self, *outputs: str) -> ChunksInput:
        """Ask for every chunk of some outputs."""
        return ChunksInput(self, outputs)

    def script(
        self, name: str, *, chunked: bool = False, tables: Mapping[str, Path] | None = None
    ) -> str:
        """Give the shell command that runs a rule's script."""
        # Without -P, a script named report.py or split.py could shadow a library's module.
        words = [sys.executable, "-P", str(BUNDLE / f"scripts/{name}.py")]
        words += ["--tables", json.dumps(tables, default=str)] if tables else []
        command = shlex.join(words).replace("{", "{{").replace("}", "}}")
        command += " --record={input.stage[0]:q} --threads {threads} 2> {log:q}"
        command += " --chunk {wildcards.chunk}" if chunked else ""
        # A module has no onerror of its own to show the cause.
        return command + (" || (cat {log:q} >&2; false)" if self.workflow.is_module else "")

    def read_rules(self, rules: Any) -> None:
        """Work out what is stale, and stop if a result would replace one of the user's files."""
        declared = (rule for rule in declared_rules(rules) if "stage" in rule.inputs)
        with plain_errors():
            self.plan = Plan(
                self.folder,
                {rule.name: self._stage_of(rule) for rule in declared},
                workers=self.workflow.workers,
                as_recorded=self.workflow.is_cluster_job,
            )
            self.plan.check_ownership()

    def clock(self) -> list[Any]:
        """Give an input that is newer than every result, if any stage is stale.

        Snakemake overlooks a missing record while a result exists, but not a newer input.
        """
        if not self.plan.stale:
            return []
        CLOCK.parent.mkdir(exist_ok=True)
        CLOCK.write_text(str(time.time_ns()))
        return [local(str(CLOCK))]

    def is_wanted(self, file: Path) -> bool:
        """Tell whether a file that no stage makes is missing, or is read by a stale stage."""
        name, stale = file.relative_to(self.results), map(self.plan.stages.get, self.plan.stale)
        is_read = any(name.as_posix() in listed(stage.inputs) for stage in stale if stage)
        return is_read or not (self.folder / name).exists()

    def names(self, files: Any) -> Any:
        """Give a rule's file, or files, as paths within the results."""
        if isinstance(files, ChunksInput):
            return self.names(files.outputs)
        if isinstance(files, str):
            return Path(files).relative_to(self.folder).as_posix()
        return list(map(self.names, files))

    def paths(self, names: Sequence[str]) -> list[Path]:
        """Give some outputs as rules spell them, chunk by chunk."""
        return [self.results / name for name in self.plan.files(names)]

    def outputs(self, *only_suffixes: str) -> list[Path]:
        """Give the files of every stage, or of those that write only these kinds."""
        return [
            path
            for names in (listed(stage.outputs) for stage in self.plan.stages.values())
            if not only_suffixes or all(name.endswith(only_suffixes) for name in names)
            for path in self.paths(names)
        ]

    def replace_records(self, earlier: Sequence[str]) -> None:
        """Keep the finished run, clear what is out of date, and list the earlier runs."""
        keep_finished_run(self.folder, self.plan.obsolete())
        self.plan.write_records()
        for file in earlier:
            with written_whole(Path(file)) as path:
                write_json(path, earlier_runs(self.folder))

    def begin(self) -> None:
        """Lock the results, and fix the config for jobs that will wait in a queue."""
        with plain_errors():
            claim_folder(self.folder.resolve())
            with written_whole(file := self.folder.resolve() / "logs/config.json") as path:
                path.write_text(self.config.as_file(), "utf-8")
        self.workflow.send_to_cluster_jobs(file)
        self.has_begun = True
        if LogHandler.active:
            LogHandler.active.log = file.with_name("snakemake.log")

    def conclude(self, *, succeeded: bool) -> None:
        """Give the answer or the causes of failure, unless `knnflow run` is about to."""
        if not LogHandler.active:
            text = self.closing_lines() if succeeded else failure_messages(self.folder)
            print(text, file=sys.stderr)

    def closing_lines(self) -> str:
        """Give the answer, if the run got that far, and where the results are."""
        folder, lines = short_path(self.config.results), []
        if summary := read_json_or_none(folder / SUMMARY):
            lines = [*headline(summary), *hindsight(summary, earlier_runs(folder))]
        page = f" (open {folder / REPORT})" if (folder / REPORT).exists() else ""
        return "\n".join([*lines, f"Results: {folder}{page}"])

    def _read_config(self, module_config: Mapping[str, Any]) -> Config:
        if self.workflow.is_module:
            return read_config([], module_config, Path.cwd())
        # The files are read again because Snakemake's reader turns `No` into False.
        files, here = self.workflow.config_files, Path("config.yaml")
        default = here if here.exists() else BUNDLE / "config.yaml"
        home = files[-1].parent if files else Path.cwd()
        return read_config(files or [default], self.workflow.config_overrides, home)

    def _stage_of(self, rule: Rule) -> Stage:
        declared = rule.inputs.pop("stage")
        declared.name = rule.name
        return Stage(
            script=BUNDLE / f"scripts/{rule.name}.py",
            settings=declared.settings,
            inputs={key: self.names(files) for key, files in rule.inputs.items()},
            outputs={key: self.names(files) for key, files in rule.outputs.items()},
            tables=declared.tables,
            fan_out=declared.fan_out,
            log=self.names(rule.log[0]),
        )


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the process with a user's error as its message, and no traceback."""
    try:
        yield
    except UserError as error:
        print(error, file=sys.stderr)
        raise SystemExit(2) from None


def short_path(path: Path) -> Path:
    """Make a path relative where it lies under the working folder, as people type targets."""
    full = path.resolve()
    return full.relative_to(Path.cwd()) if full.is_relative_to(Path.cwd()) else full
