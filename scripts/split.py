"""Set the hold-out aside, unless the table has chosen it already."""

import numpy as np

from knnflow.data.stored.parquet import read_columns, write_table
from knnflow.data.stored.study import encode
from knnflow.errors import UserError
from knnflow.method.splits import NOTHING_TO_SCORE, Splitter, Stream, number_groups
from knnflow.pipeline.job import Job, run_job


def main(job: Job) -> None:
    samples = read_columns(job.results / "clean/samples.parquet")
    is_validation = samples["partition"] == "validation"
    if not is_validation.any():
        splitter = Splitter(
            encode(samples["label"])[1],
            number_groups(samples["group"]),
            fraction=job.settings["holdout.fraction"],
            seed=job.settings["seed"],
            stream=Stream.HOLDOUT,
        )
        is_validation[splitter.draw(0).scored] = True
    if not is_validation.any():
        raise UserError(NOTHING_TO_SCORE)
    write_table(
        job.output("split/partition.parquet"),
        {"row": samples["row"], "partition": np.where(is_validation, "validation", "train")},
    )


if __name__ == "__main__":
    run_job(main)
