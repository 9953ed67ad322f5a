"""What the Snakefile and its rules call, so that they hold no logic of their own."""

import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from knnflow.config.file import read_config
from knnflow.config.study import Config
from knnflow.errors import UserError
from knnflow.pipeline.digests import PACKAGE
from knnflow.pipeline.folder import claim_folder
from knnflow.pipeline.plan import Plan
from knnflow.pipeline.stages import STAGES

# A wheel carries the workflow inside the package; a checkout has it beside src/.
BUNDLE = PACKAGE / "bundle" if (PACKAGE / "bundle").exists() else PACKAGE.parents[1]
REFUSAL = "knnflow stopped before any job:"
CLOCK = Path(".snakemake/knnflow.clock")


@contextmanager
def plain_errors() -> Iterator[None]:
    """End the process with a user's error as its message, and no traceback."""
    try:
        yield
    except UserError as error:
        print(REFUSAL, error, sep="\n", file=sys.stderr)
        raise SystemExit(2) from None


def find_config(
    files: Sequence[Path], overrides: Mapping[str, Any], folder: Path = Path()
) -> tuple[Config, Path]:
    """Read the given files, or else the config.yaml in `folder`, or else the Wisconsin study.

    Also give the folder that the config's relative paths start at.
    """
    default = folder if (folder / "config.yaml").exists() else BUNDLE
    config = read_config(files or [default / "config.yaml"], overrides)
    return config, files[-1].parent if files else folder


def short_path(path: Path) -> Path:
    """Make a path relative where it lies under the working folder, as people type targets."""
    full = path.resolve()
    return full.relative_to(Path.cwd()) if full.is_relative_to(Path.cwd()) else full


def plan_study(workflow: Any, given: Mapping[str, Any]) -> tuple[Plan, Path]:
    """Validate the config, and give the plan and the results folder as rules must spell it."""
    with plain_errors():
        if workflow.modifier.is_main_snakefile():
            # The files are read again because Snakemake's reader turns `No` into False.
            config, home = find_config(
                workflow.overwrite_configfiles, workflow.config_settings.config
            )
        else:
            config, home = read_config([], given), Path()
        results = short_path(home / config.results)
        plan = Plan(
            config,
            home=home,
            results=Path(workflow.modifier.path_modifier.replace_prefix(str(results), None)),
            scripts=BUNDLE / "scripts",
            as_recorded=workflow.remote_exec,
        )
    # Snakemake ignores a missing input while the target exists, but not one that has just changed.
    if plan.stale or not CLOCK.exists():
        CLOCK.parent.mkdir(exist_ok=True)
        CLOCK.write_text(str(time.time_ns()))
    return plan, results


def check_ownership(plan: Plan, rules: Any) -> None:
    """Stop before any job if a result would replace one of the user's files."""
    with plain_errors():
        plan.check_ownership(outputs_by_stage(rules))


def begin_run(plan: Plan, workflow: Any) -> None:
    """Stop if another run is alive in the same results folder."""
    if workflow.is_main_process:
        with plain_errors():
            claim_folder(plan.results.resolve())


def outputs_by_stage(rules: Any) -> dict[str, Iterable[str]]:
    """Give the files that each stage's rule declares."""
    return {stage: getattr(rules, stage).output for stage in STAGES}


def table_arguments(plan: Plan, stage: str) -> Callable[[Any], list[str]]:
    """Give a stage's tables as a function, since Snakemake takes braces in a name for wildcards."""
    return lambda wildcards: [str(path) for path in plan.tables[stage]]


def script(stage: str, arguments: str = "") -> str:
    """Give the shell command that runs a stage's script."""
    # Without -P, a script named report.py or split.py could shadow a library's module.
    command = shlex.join([sys.executable, "-P", str(BUNDLE / f"scripts/{stage}.py")])
    literal = command.replace("{", "{{").replace("}", "}}")
    return f"{literal} -- {{input.record:q}} {{log:q}} {arguments}"
