"""What `knnflow init` says about a table, and the config that it writes for it."""

import shlex
import sys
from pathlib import Path

import yaml

from knnflow.data.cleaning.clean_table import CleanTable
from knnflow.data.names import quote
from knnflow.phrases import counted

_CLASSES_SHOWN = 10


def describe(table: CleanTable) -> str:
    """Say what was found: the rows, the classes, and what is ignored and why."""
    counts = _class_counts(table)
    classes = [f"{quote(name)} {count:,}" for name, count in counts[:_CLASSES_SHOWN]]
    if len(counts) > _CLASSES_SHOWN:
        classes.append(f"and {len(counts) - _CLASSES_SHOWN:,} more")
    rows = counted(len(table.samples), "row")
    if len(table.samples) != table.rows_in_file:
        rows += f" (of {table.rows_in_file:,})"
    found = (
        f"Found {rows}, {counted(len(table.feature_names), 'feature')} and {len(counts)} classes"
    )
    return "\n".join([f"{found}: {', '.join(classes)}.", *table.notes])


def starter_config(
    config: Path, table_path_as_written: str, table: CleanTable, **settings: object
) -> str:
    """Write a short config. `settings` are the `data.*` settings that were given, `label` first."""
    given = {
        name: value
        for name, value in settings.items()
        if value is not None and value not in ([], ())
    }
    rarest = _class_counts(table)[-1][0]
    hints = {
        "positive": (rarest, "the class to detect: reports then give sensitivity and specificity"),
        "group": ("patient", "a column whose rows must stay on one side of every split"),
        "ignore": ([], "columns that must not be features, such as those known only afterwards"),
    }
    # Two studies in one folder must not replace each other's results.
    results = "results" if config.name == "config.yaml" else f"results_{config.stem}"
    lines = [
        f"# A knnflow study. Start it with: knnflow run {shlex.quote(config.name)}",
        "# Relative paths start at this file's folder.",
        f"results: {_as_yaml(results)}",
        "data:",
        *(f"  {k}: {_as_yaml(v)}" for k, v in {"path": table_path_as_written, **given}.items()),
        *(
            f"  # {name}: {_as_yaml(example)}  # {meaning}"
            for name, (example, meaning) in hints.items()
            if name not in given
        ),
        "",
        "# search:",
        "#   splits: 1000  # Monte Carlo splits; more take longer and steady the choice",
        "#   n_features: auto  # or a list of feature counts",
        "#   k: auto  # or a list of neighbour counts",
    ]
    return "\n".join(lines) + "\n"


def _class_counts(table: CleanTable) -> list[tuple[str, int]]:
    counts = [(str(name), int(n)) for name, n in table.samples["label"].value_counts().items()]
    return sorted(counts, key=lambda pair: (-pair[1], pair[0]))


def _as_yaml(value: object) -> str:
    """Write a value on one line. Text is always quoted, so `No` and `007` stay text."""
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_yaml, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_as_yaml(k)}: {_as_yaml(v)}' for k, v in value.items())}}}"
    if isinstance(value, bool | int):
        return str(value).lower()
    return yaml.safe_dump(
        str(value), default_style='"', allow_unicode=True, width=sys.maxsize
    ).strip()
