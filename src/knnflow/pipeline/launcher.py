"""`knnflow run`: Snakemake with the bundled workflow, a progress bar and a quiet terminal.

Snakemake runs in this process, so killing the command leaves no scheduler behind.
"""

import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, suppress
from io import StringIO
from pathlib import Path
from typing import TextIO

from snakemake import cli
from snakemake.exceptions import CliException

from knnflow.errors import UserError
from knnflow.pipeline.folder import claim_folder, closing_lines, failure_messages
from knnflow.pipeline.progress import progress_bar
from knnflow.pipeline.wiring import BUNDLE, REFUSAL, find_config, short_path

# These ask Snakemake a question or for a chore. Its output is then the answer.
NOT_A_RUN = (
    *("dryrun", "report", "lint", "dag", "rulegraph", "filegraph", "d3dag", "summary"),
    *("detailed_summary", "list_rules", "list_target_rules", "unlock", "delete_all_output"),
)
LOG_LINES_SHOWN = 12
LEAST_FREE_BYTES = 10_000_000


def launch(arguments: list[str], *, slurm: Mapping[str, str] | None, show_snakemake: bool) -> int:
    """Run a study, given Snakemake's arguments and perhaps a config. Return the status.

    `slurm` submits it, with whichever of "account" and "partition" it holds.
    """
    command = _snakemake_command(arguments, slurm)
    options = _parse(command)
    if options.cores is None and options.jobs is None:
        command += ["--cores", "all"]
    folder = Path(options.directory or ".").resolve()
    files = [Path(file).absolute() for file in options.configfile or []]
    config, home = find_config(files, cli.parse_config(options.config), folder)
    if show_snakemake or any(getattr(options, name) for name in NOT_A_RUN):
        return _run_snakemake(command)

    results = (home / config.results).resolve()
    claim_folder(results)
    log = results / "logs/snakemake.log"
    with _output_to(log) as terminal, progress_bar(config, results, log, terminal):
        status = _run_snakemake(command)
    if status:
        raise UserError(failure_messages(results) or _last_words(log))
    print(closing_lines(short_path(results)))
    return 0


def _snakemake_command(arguments: list[str], slurm: Mapping[str, str] | None) -> list[str]:
    # Options that take lists come last, where they cannot swallow a target.
    ours = ["--snakefile", str(BUNDLE / "Snakefile")]
    ours += ["--workflow-profile", str(BUNDLE / "profiles/default")]
    targets = _parse(arguments + ours).targets or []
    if configs := [target for target in targets if target.lower().endswith((".yaml", ".yml"))]:
        arguments = [argument for argument in arguments if argument not in configs]
        ours += ["--directory", str(Path(configs[-1]).parent), "--configfile", *configs]
    if slurm is not None:
        ours += ["--profile", str(BUNDLE / "profiles/slurm"), "--default-resources"]
        ours += [f"slurm_{name}={value!r}" for name, value in slurm.items()]
    return arguments + ours


def _parse(command: list[str]) -> Namespace:
    """Let Snakemake read its arguments, without its greeting or its pages of usage."""
    try:
        with redirect_stderr(StringIO()) as said:
            options: Namespace = cli.parse_args(command)[1]
            cli.parse_config(options.config)
    except SystemExit:
        raise UserError(said.getvalue().strip().splitlines()[-1]) from None
    except (CliException, ValueError) as error:
        raise UserError(str(error)) from None
    return options


def _run_snakemake(command: list[str]) -> int:
    try:
        cli.main(command)
    except SystemExit as stop:
        return int(bool(stop.code))
    return 0


def _last_words(log: Path) -> str:
    # On a full disk, a job cannot even record why it failed.
    if shutil.disk_usage(log).free < LEAST_FREE_BYTES:
        return f"The disk that holds {log.parents[1]} is full.\nMake room and run again."
    text = log.read_text("utf-8", "replace")
    if REFUSAL in text:
        return text.partition(REFUSAL)[2].strip()
    lines = [line[:200] for line in text.splitlines() if line.strip()]
    advice = f"The run stopped; running again carries on. The full log is {short_path(log)}."
    return "\n".join([*lines[-LOG_LINES_SHOWN:], advice])


@contextmanager
def _output_to(log: Path) -> Iterator[TextIO]:
    """Send all output to `log`, that of jobs too, and yield a stream to the terminal."""
    streams = (sys.stdout, sys.stderr)
    saved = [os.dup(stream.fileno()) for stream in streams]
    with log.open("w") as file, os.fdopen(saved[1], "w") as terminal:
        for stream in streams:
            stream.flush()
            os.dup2(file.fileno(), stream.fileno())
        try:
            yield terminal
        finally:
            for stream, original in zip(streams, saved, strict=True):
                with suppress(OSError):
                    stream.flush()
                os.dup2(original, stream.fileno())
