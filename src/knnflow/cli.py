"""The command line: init, run and predict. Each imports only what it needs."""

import argparse
import os
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from knnflow.errors import UserError
from knnflow.phrases import counted

FILE_FORMAT = ("sheet", "separator", "decimal", "header", "skip_lines")
COLUMNS = ("label", "id", "group", "group_pattern")


def main(argv: list[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    parser = _parser()
    arguments, others = parser.parse_known_args(argv)
    if others and arguments.command is not _run:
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

    init = commands.add_parser("init", help="look at a table and write a config for it")
    init.set_defaults(command=_init)
    init.add_argument("table", type=Path)
    init.add_argument("--label", required=True, help="the column to predict")
    init.add_argument("--id", help="the column of ids")
    init.add_argument("--group", help="the column of patients or subjects")
    init.add_argument("--group-pattern", help="a regular expression that cuts the subject out")
    init.add_argument("--positive", help="the class that sensitivity refers to")
    init.add_argument("--ignore", nargs="+", metavar="COLUMN", help="columns to leave out")
    init.add_argument("--missing", nargs="+", metavar="TEXT", help="more missing-value marks")
    init.add_argument("--config", type=Path, default=Path("config.yaml"), help="the file to write")

    run = commands.add_parser(
        "run",
        help="run a study",
        usage="knnflow run [CONFIG.yaml] [options] [Snakemake's arguments]",
        description="Run the given config, or else ./config.yaml, or else the Wisconsin study.",
        epilog="Other arguments go to Snakemake: --cores 4, --dry-run, the target tables.",
        allow_abbrev=False,
    )
    run.set_defaults(command=_run)
    run.add_argument("--slurm", action="store_true", help="submit the jobs to a SLURM cluster")
    run.add_argument("--account", help="the SLURM account")
    run.add_argument("--partition", help="the SLURM partition")
    run.add_argument("--show-snakemake", action="store_true", help="show Snakemake's own output")

    predict = commands.add_parser("predict", help="classify new rows with a saved model")
    predict.set_defaults(command=_predict)
    predict.add_argument("model", type=Path, help="a study's results/model folder")
    predict.add_argument("table", type=Path)
    predict.add_argument("--out", type=Path, required=True, help="a .csv or .parquet file")
    predict.add_argument(
        "--explain", action="store_true", help="also write each row's neighbours and key features"
    )

    for command in (init, predict):
        ambiguous = command.add_argument_group("for a file that can be read in several ways")
        ambiguous.add_argument("--sheet")
        ambiguous.add_argument("--separator")
        ambiguous.add_argument("--decimal", choices=[".", ","], metavar="MARK")
        ambiguous.add_argument("--header", action=argparse.BooleanOptionalAction)
        ambiguous.add_argument("--skip-lines", type=int, metavar="N")
    return parser


def _given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _run(arguments: argparse.Namespace) -> None:
    from knnflow.pipeline.launcher import launch

    given = _given(arguments, "account", "partition")
    if given and not arguments.slurm:
        raise UserError("--account and --partition need --slurm.")
    if arguments.slurm and not find_spec("snakemake_executor_plugin_slurm"):
        raise UserError("--slurm needs a plugin.\nRun: pip install snakemake-executor-plugin-slurm")
    slurm = given if arguments.slurm else None
    sys.exit(launch(arguments.others, slurm=slurm, show_snakemake=arguments.show_snakemake))


def _init(arguments: argparse.Namespace) -> None:
    from knnflow.config_file import read_config
    from knnflow.data.cleaning.clean_table import load_and_clean
    from knnflow.data.cleaning.starter import describe, starter_config
    from knnflow.data.names import match_name
    from knnflow.data.stored.export import written_whole

    config: Path = arguments.config
    if os.path.lexists(config):
        raise UserError(f"{config} exists already.\nEdit it, or name another file with --config.")
    settings = _given(arguments, *COLUMNS, *FILE_FORMAT, "ignore", "missing")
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


def _predict(arguments: argparse.Namespace) -> None:
    from knnflow.data.stored.export import FORMATS, export_table, written_whole
    from knnflow.saved_model import load_model

    out, table, file_format = arguments.out, arguments.table, _given(arguments, *FILE_FORMAT)
    if out.suffix.lower() not in FORMATS:
        raise UserError(f"--out {out}: the name must end in {' or '.join(FORMATS)}.")
    extras = [f".explain-neighbours{out.suffix}", f".explain-features{out.suffix}", ".explain.png"]
    paths = [out, *(out.with_name(out.stem + end) for end in extras if arguments.explain)]
    for path in paths:
        inputs = [table, *arguments.model.glob("*")]
        if path.exists() and any(file.exists() and path.samefile(file) for file in inputs):
            raise UserError(f"{path} is an input, and would be overwritten. Choose another --out.")

    model = load_model(arguments.model)
    predictions = model.predict(table, **file_format)
    export_table(out, predictions)
    if arguments.explain:
        from knnflow.report.figures.explanation import explanation_figure
        from knnflow.report.figures.style import save_figure

        explanation = model.explain(table, **file_format)
        export_table(paths[1], explanation.neighbours)
        export_table(paths[2], explanation.contributions)
        with written_whole(paths[3]) as partial:
            save_figure(explanation_figure(*explanation), partial)
    counts = ", ".join(f"{n:,} {c}" for c, n in predictions["predicted"].value_counts().items())
    print(f"Classified {counted(len(predictions), 'row')}: {counts}.")
    if far := predictions["far"].sum():
        print(f"Unusually far from the training rows: {far:,}. The column far marks them.")
    print("Wrote " + ", ".join(map(str, paths)))
