"""Read the user's table, and leave numeric features, labels and a ledger of what was done."""

from hashlib import sha256

import numpy as np

from knnflow.data.cleaning.clean_table import load_and_clean
from knnflow.data.stored.parquet import write_matrix, write_table
from knnflow.pipeline.job import Job, run_job


def main(job: Job) -> None:
    data, files = job.section("data"), iter(job.tables())
    path = next(files) if data.pop("path") else None
    data["label"] = data["label"] or "diagnosis"
    table = load_and_clean(
        path, holdout_column=job.settings["holdout.column"], holdout_path=next(files, None), **data
    )

    write_table(job.output("clean/samples.parquet"), table.samples)
    write_matrix(job.output("clean/features.parquet"), table.feature_names, table.values)
    write_table(job.output("clean/ledger.parquet"), table.ledger)
    job.write_json("clean/schema.json", table.schema)
    digests = iter(
        ([] if path else [sha256(table.values.tobytes()).hexdigest()]) + job.record["tables"]
    )
    facts = {
        "rows": len(table.samples),
        "rows_in_file": table.rows_in_file,
        "features": len(table.feature_names),
        "missing_cells": int(np.isnan(table.values).sum()),
        "notes": table.notes,
        "digests": {"sha256": next(digests), "holdout_sha256": next(digests, None)},
    }
    job.write_json("clean/table.json", facts)


if __name__ == "__main__":
    run_job(main)
