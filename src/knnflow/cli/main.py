"""The `knnflow` program."""

import argparse
import sys
from importlib.metadata import version

from knnflow.cli import init, predict, run
from knnflow.errors import UserError


def main(argv: list[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    parser = _parser()
    arguments, others = parser.parse_known_args(argv)
    if others and arguments.command is not run.main:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    arguments.others = others
    try:
        arguments.command(arguments)
    except UserError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="knnflow", description="Tune and validate a k-nearest-neighbour classifier."
    )
    parser.add_argument("--version", action="version", version=f"knnflow {version('knnflow')}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    for command in (init, run, predict):
        command.add_command(commands)
    return parser
