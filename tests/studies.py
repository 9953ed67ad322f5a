"""Small studies, run through the commands that users type."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

CHECKOUT = Path(__file__).parents[1]
KNNFLOW = Path(sys.executable).with_name("knnflow")
SNAKEMAKE = Path(sys.executable).with_name("snakemake")


def command(folder, *words, **options):
    options = {"capture_output": True, "text": True, "timeout": 900} | options
    return subprocess.run(list(map(os.fspath, words)), cwd=folder, **options)


def write_config(folder, config):
    Path(folder).mkdir(parents=True, exist_ok=True)
    (Path(folder) / "config.yaml").write_text(json.dumps(config, default=os.fspath))


def run_study(folder, config, *arguments):
    write_config(folder, config)
    return command(folder, KNNFLOW, "run", *arguments)


def succeeded(process):
    assert process.returncode == 0, process.stdout + process.stderr
    return process


def patients(n_rows=90, seed=0):
    """Two overlapping classes, with ids, a category and a missing value."""
    rng = np.random.default_rng(seed)
    ill = np.arange(n_rows) % 3 == 0
    values = rng.normal(size=(n_rows, 5)) + np.outer(ill, [1.5, 1, 0.5, 0, 0])
    table = pd.DataFrame(values.round(4), columns=["glucose", "bmi", "age", "pulse", "height"])
    table.loc[4, "bmi"] = np.nan
    return table.assign(
        smoker=rng.choice(["never", "former", "current"], n_rows),
        patient_id=[f"{7 * number + seed:05d}" for number in rng.permutation(n_rows)],
        outcome=np.where(ill, "Yes", "No"),
    )


def small_study(folder, **changes):
    """Write a table into `folder`, and give a config for it with dotted settings changed."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    patients().to_csv(Path(folder) / "patients.csv", index=False)
    config = {
        "data": {"path": "patients.csv", "label": "outcome", "positive": "Yes"},
        "holdout": {"fraction": 0.3333},
        "search": {"splits": 12, "chunk_size": 12, "n_features": [2, 4], "k": [3, 5]},
    }
    return changed(config, changes)


def changed(config, changes):
    config = json.loads(json.dumps(config))
    for key, value in changes.items():
        *section, name = key.split(".")
        (config.setdefault(section[0], {}) if section else config)[name] = value
    return config


def summary_of(results):
    return json.loads((Path(results) / "summary.json").read_text())


def contents(results, skip=("provenance", "logs", "history", ".knnflow-partial")):
    """Give every table and JSON result by its path, with each stage's chunks joined."""
    found, results = {}, Path(results)
    for path in sorted(results.rglob("*"), key=lambda path: (len(path.name), path)):
        name = path.relative_to(results)
        if name.parts[0] in skip:
            continue
        if path.suffix == ".json":
            found[str(name)] = json.loads(path.read_text())
        elif path.suffix == ".parquet":
            key = str(name.parent if path.name[0].isdigit() else name)
            lines = [
                {k: "NaN" if v != v else v for k, v in line.items()}
                for line in pq.read_table(path).to_pylist()
            ]
            found[key] = found.get(key, []) + lines
    return found
