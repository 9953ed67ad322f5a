"""`knnflow run`: run a study."""

import argparse
import sys
from importlib.util import find_spec
from typing import Any

from knnflow.cli.options import given_options
from knnflow.errors import UserError


def add_command(commands: Any) -> None:
    """Declare the command and its options."""
    parser = commands.add_parser(
        "run",
        help="run a study",
        usage="knnflow run [CONFIG.yaml] [options] [Snakemake's arguments]",
        description="Run the given config, or else ./config.yaml, or else the Wisconsin study.",
        epilog="Other arguments go to Snakemake: --cores 4, --dry-run, the target tables.",
        allow_abbrev=False,
    )
    parser.set_defaults(command=main)
    parser.add_argument("--slurm", action="store_true", help="submit the jobs to a SLURM cluster")
    parser.add_argument("--account", help="the SLURM account")
    parser.add_argument("--partition", help="the SLURM partition")
    parser.add_argument("--show-snakemake", action="store_true", help="show Snakemake's own output")


def main(arguments: argparse.Namespace) -> None:
    """Carry the command out."""
    from knnflow.pipeline.launcher import launch

    given = given_options(arguments, "account", "partition")
    if given and not arguments.slurm:
        raise UserError("--account and --partition need --slurm.")
    if arguments.slurm and not find_spec("snakemake_executor_plugin_slurm"):
        raise UserError("--slurm needs a plugin.\nRun: pip install snakemake-executor-plugin-slurm")
    slurm = given if arguments.slurm else None
    sys.exit(launch(arguments.others, slurm=slurm, show_snakemake=arguments.show_snakemake))
