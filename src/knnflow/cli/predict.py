"""`knnflow predict`: classify new rows with a saved model."""

import argparse
from pathlib import Path
from typing import Any

from knnflow.cli.options import FILE_FORMAT, add_file_format, given_options
from knnflow.errors import UserError
from knnflow.phrases import counted


def add_command(commands: Any) -> None:
    """Declare the command and its options."""
    parser = commands.add_parser("predict", help="classify new rows with a saved model")
    parser.set_defaults(command=main)
    parser.add_argument("model", type=Path, help="a study's results/model folder")
    parser.add_argument("table", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="a .csv or .parquet file")
    parser.add_argument(
        "--explain", action="store_true", help="also write each row's neighbours and key features"
    )
    add_file_format(parser)


def main(arguments: argparse.Namespace) -> None:
    """Carry the command out."""
    from knnflow.data.stored.export import FORMATS, export_table, written_whole
    from knnflow.saved_model import load_model

    out, table, file_format = arguments.out, arguments.table, given_options(arguments, *FILE_FORMAT)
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
