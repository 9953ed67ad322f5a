"""Everything that knnflow needs from Snakemake beyond its documented interface.

pyproject.toml holds Snakemake to the versions that these lines were tried with.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

from snakemake import cli
from snakemake.exceptions import CliException
from snakemake.jobs import GroupJob
from snakemake.logging import logger
from snakemake.resources import Resources
from snakemake.settings.types import DeploymentMethod
from snakemake_interface_common.exceptions import InvalidPluginException

from knnflow.config.file import read_yaml
from knnflow.errors import UserError


def _log_group_error(group: Any, msg: str | None = None, **details: Any) -> None:
    if msg:
        logger.error(msg)
    _log_group_error_without_cause(group, msg, **details)


# When a group cannot be submitted, the SLURM plugin's handler asks for `job.rule.name`, fails, and
# leaves the run waiting for ever. Snakemake in turn drops the cause that it is given.
GroupJob.rule = property(lambda group: group)
_log_group_error_without_cause, GroupJob.log_error = GroupJob.log_error, _log_group_error


class Rule(NamedTuple):
    """A rule as it was declared. A file's name holds one file or function, or a list of them."""

    name: str
    inputs: dict[str, Any]
    outputs: dict[str, Any]
    log: Any


class Workflow:
    """The workflow whose Snakefile is being read."""

    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self.is_module: bool = not workflow.modifier.is_main_snakefile()
        self.is_cluster_job: bool = workflow.remote_exec
        self.config_files: Sequence[Path] = workflow.overwrite_configfiles
        self.config_overrides: Mapping[str, Any] = workflow.config_settings.config
        self.workers: int = (
            workflow.resource_settings.nodes or workflow.resource_settings.cores or 1
        )

    def with_prefix(self, path: Path) -> Path:
        """Put a module's prefix before a path, as Snakemake does for the rules' files."""
        return Path(self._workflow.modifier.path_modifier.replace_prefix(str(path), None))

    def has_executed(self) -> bool:
        """Tell a run, even one with nothing to do, from a question or a chore."""
        return self._workflow.execution_settings is not None and not self._workflow.dryrun

    def send_to_cluster_jobs(self, config_file: Path) -> None:
        """Have cluster jobs read this file in place of the user's, who may edit it meanwhile."""
        settings = self._workflow.config_settings
        settings.configfiles, settings.config_args = [config_file], []


def declared_rules(rules: Any) -> Iterator[Rule]:
    """Give the rules in the order of their declaration, under the names that they have there."""
    for name, proxy in rules._rules.items():
        yield Rule(name, dict(proxy.rule.input.items()), dict(proxy.output.items()), proxy.log)


def positional_arguments(arguments: list[str]) -> list[str]:
    """Find the arguments that belong to no option, wherever they stand."""
    options, others = _quietly(cli.get_argument_parser().parse_known_args, arguments)
    return [*options.targets, *(word for word in others if not word.startswith("-"))]


class CommandLine:
    """Snakemake's arguments, read together with its profiles. Without `--cores`, all are used."""

    def __init__(self, arguments: list[str]) -> None:
        self._parser, self._options = _quietly(cli.parse_args, arguments)
        options = self._options
        _quietly(cli.parse_config, options.config)
        for config in options.configfile or ():  # Snakemake would give a traceback for a bad one.
            read_yaml(Path(config))
        if options.use_conda or DeploymentMethod.CONDA in options.software_deployment_method:
            raise UserError(
                "--sdm conda is not offered: jobs run in the environment that holds knnflow.\n"
                "Activate that environment, and leave the option out."
            )
        if options.cores is None and options.jobs is None:
            options.cores = cli.parse_cores("all")
        if options.executor in (None, "local"):
            options.max_jobs_per_timespan = None  # Its timer would outlive every run by a second.

    def add_default_resources(self, resources: Mapping[str, str]) -> None:
        """Add to any that the user gave."""
        if resources:
            given = self._options.default_resources
            ours = [f"{name}={value!r}" for name, value in resources.items()]
            self._options.default_resources = Resources.parse(
                [*(given.args if given else []), *ours], defaults="full", allow_expressions=True
            )

    def execute(self) -> bool:
        """Do what the arguments ask, and tell whether it succeeded."""
        try:
            return bool(cli.args_to_api(self._options, self._parser))
        except (CliException, InvalidPluginException) as error:
            raise UserError(str(error)) from None


def _quietly(parse: Any, arguments: Any) -> Any:
    """Let Snakemake read arguments, without its greeting or its pages of usage."""
    try:
        with redirect_stderr(StringIO()) as said:
            return parse(arguments)
    except SystemExit as stop:
        if not stop.code:  # --help and --version
            raise
        raise UserError(said.getvalue().strip().splitlines()[-1]) from None
    except (CliException, ValueError) as error:
        raise UserError(str(error)) from None
