"""`knnflow run`: Snakemake with the bundled workflow, a progress bar and a quiet terminal.

Snakemake runs in this process, so killing the command leaves no scheduler behind.
"""

import sys
from collections.abc import Mapping
from pathlib import Path

from knnflow.errors import UserError
from knnflow.pipeline.folder import failure_messages
from knnflow.pipeline.progress import LogHandler
from knnflow.pipeline.snakemake_internals import CommandLine, positional_arguments
from knnflow.pipeline.wiring import BUNDLE, Run, short_path

LOG_LINES_SHOWN = 12


def launch(arguments: list[str], *, slurm: Mapping[str, str] | None, show_snakemake: bool) -> int:
    """Run a study, given Snakemake's arguments and perhaps a config. Return the status.

    `slurm` submits it, with whichever of "account" and "partition" it holds.
    """
    ours = [] if show_snakemake else ["--logger", "knnflow"]
    ours += [] if slurm is None else ["--profile", str(BUNDLE / "profiles/slurm")]
    command = CommandLine(_with_workflow(arguments, ours))
    command.add_default_resources({f"slurm_{k}": v for k, v in (slurm or {}).items()})
    succeeded = command.execute()

    run, handler = Run.latest, LogHandler.active
    if handler is None:
        return int(not succeeded)
    if run is None or not run.workflow.has_executed():
        print(*handler.messages, sep="\n", file=sys.stdout if succeeded else sys.stderr)
        return int(not succeeded)
    if not succeeded:
        causes = run.has_begun and failure_messages(run.config.results)
        raise UserError(causes or _last_words(handler))
    print(run.closing_lines())
    return 0


def _with_workflow(arguments: list[str], ours: list[str]) -> list[str]:
    ours = [*ours, "--snakefile", str(BUNDLE / "Snakefile")]
    ours += ["--workflow-profile", str(BUNDLE / "profiles/default")]
    words = positional_arguments(arguments)
    if configs := [word for word in words if word.lower().endswith((".yaml", ".yml"))]:
        ours += ["--directory", str(Path(configs[-1]).parent), "--configfile", *configs]
    # Options that take lists come last, where they cannot swallow a target.
    return [argument for argument in arguments if argument not in configs] + ours


def _last_words(handler: LogHandler) -> str:
    """Give Snakemake's first error, for a run in which no job could say why it failed."""
    said = (handler.causes or handler.messages[-1:])[0].splitlines()
    lines = [line[:300] for line in said[:LOG_LINES_SHOWN]]
    if handler.log:
        log = short_path(handler.log)
        lines.append(f"The run stopped; running again carries on. The full log is {log}.")
    return "\n".join(lines)
