"""`knnflow init`: look at a table and write a config for it."""

import argparse
import os
from pathlib import Path
from typing import Any

from knnflow.cli.options import FILE_FORMAT, add_file_format, given_options
from knnflow.errors import UserError

COLUMNS = ("label", "id", "group", "group_pattern")


def add_command(commands: Any) -> None:
    """Declare the command and its options."""
    parser = commands.add_parser("init", help="look at a table and write a config for it")
    parser.set_defaults(command=main)
    parser.add_argument("table", type=Path)
    parser.add_argument("--label", required=True, help="the column to predict")
    parser.add_argument("--id", help="the column of ids")
    parser.add_argument("--group", help="the column of patients or subjects")
    parser.add_argument("--group-pattern", help="a regular expression that cuts the subject out")
    parser.add_argument("--positive", help="the class that sensitivity refers to")
    parser.add_argument("--ignore", nargs="+", metavar="COLUMN", help="columns to leave out")
    parser.add_argument("--missing", nargs="+", metavar="TEXT", help="more missing-value marks")
    parser.add_argument(
        "--config", type=Path, default=Path("config.yaml"), help="the file to write"
    )
    add_file_format(parser)


def main(arguments: argparse.Namespace) -> None:
    """Carry the command out."""
    from knnflow.config.file import read_config
    from knnflow.data.cleaning.clean_table import load_and_clean
    from knnflow.data.cleaning.starter import describe, starter_config
    from knnflow.data.names import match_name
    from knnflow.data.stored.export import written_whole

    config: Path = arguments.config
    if os.path.lexists(config):
        raise UserError(f"{config} exists already.\nEdit it, or name another file with --config.")
    settings = given_options(arguments, *COLUMNS, *FILE_FORMAT, "ignore", "missing")
    read_config([], {"data": settings})
    table = load_and_clean(arguments.table, **settings)
    if arguments.positive:
        classes = sorted(set(table.samples["label"]))
        settings["positive"] = match_name(arguments.positive, classes, setting="--positive")
    path = arguments.table
    as_written = str(path) if path.is_absolute() else os.path.relpath(path, config.parent)
    with written_whole(config) as partial:
        partial.write_text(starter_config(config, as_written, table, **settings), "utf-8")
    print(describe(table))
    print(
        f"Wrote {config}. Next: knnflow run{'' if str(config) == 'config.yaml' else f' {config}'}"
    )
