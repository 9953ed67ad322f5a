"""`knnflow run`: Snakemake with the bundled workflow, a progress bar and a quiet terminal.

Snakemake runs in this process, so killing the command leaves no scheduler behind.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from snakemake import cli

from knnflow.errors import UserError
from knnflow.pipeline.progress import progress_bar
from knnflow.pipeline.session import claim_folder, closing_lines, failure_messages
from knnflow.pipeline.wiring import BUNDLE, find_config, short_path

SHOW = "--show-snakemake"
LOG_LINES_SHOWN = 15
# These ask Snakemake a question or for a chore. Its output is then the answer.
NOT_A_RUN = (
    *("dryrun", "report", "lint", "dag", "rulegraph", "filegraph", "d3dag", "summary"),
    *("detailed_summary", "list_rules", "list_target_rules", "unlock", "delete_all_output"),
)


def launch(arguments: list[str]) -> int:
    """Run a study, given an optional config and then Snakemake's arguments. Return the status."""
    command = _snakemake_command([argument for argument in arguments if argument != SHOW])
    _, options = cli.parse_args(command)
    if SHOW in arguments or any(getattr(options, name) for name in NOT_A_RUN):
        return _run_snakemake(command)

    folder = Path(options.directory or ".").resolve()
    files = [Path(file).absolute() for file in options.configfile or []]
    local = [folder / "config.yaml"] if (folder / "config.yaml").exists() else []
    config, home = find_config(files or local, cli.parse_config(options.config))
    results = (folder / home / config.results.expanduser()).resolve()
    claim_folder(results)
    log = results / "logs/snakemake.log"
    with _output_to(log) as terminal, progress_bar(config, results, log, terminal):
        status = _run_snakemake(command)

    if status:
        last_lines = log.read_text("utf-8", "replace").splitlines()[-LOG_LINES_SHOWN:]
        raise UserError(failure_messages(results) or _last_words(last_lines, short_path(log)))
    print(closing_lines(short_path(results)))
    return 0


def _snakemake_command(arguments: list[str]) -> list[str]:
    command = ["--snakefile", str(BUNDLE / "Snakefile")]
    command += ["--workflow-profile", str(BUNDLE / "profiles/default")]
    if arguments and not arguments[0].startswith("-") and _names_a_config(Path(arguments[0])):
        config, *arguments = arguments
        find_config([Path(config)], {})
        command += ["--configfile", config, "--directory", str(Path(config).parent)]
    arguments = "\0".join(arguments).replace("--profile=", "--profile\0").split("\0") * bool(
        arguments
    )
    if "--profile" in arguments[:-1]:
        at = arguments.index("--profile") + 1
        if arguments[at] in ("slurm", "profiles/slurm") and not Path(arguments[at]).exists():
            arguments[at] = str(BUNDLE / "profiles/slurm")
    else:
        command += ["--cores", "all"]
    return command + arguments


def _names_a_config(path: Path) -> bool:
    """Tell a config from a target, such as `tables` or `results/summary.json`."""
    return path.suffix.lower() in (".yaml", ".yml")


def _run_snakemake(command: list[str]) -> int:
    try:
        cli.main(command)
    except SystemExit as stop:
        return int(bool(stop.code))
    return 0


def _last_words(lines: list[str], log: Path) -> str:
    if not any("Building DAG" in line for line in lines) and len(lines) < 5:
        return "\n".join(lines)
    return "\n".join([*lines, f"The run stopped. Run again to carry on; the full log is {log}."])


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
