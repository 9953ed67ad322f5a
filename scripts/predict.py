"""Classify the tables of new rows that the config lists."""

from knnflow.data.stored.parquet import write_table
from knnflow.pipeline.job import Job, run_job
from knnflow.saved_model import load_model


def main(job: Job) -> None:
    model = load_model(job.results / "model")
    for name, table in zip(job.settings["predict"], job.tables(), strict=True):
        write_table(job.output(f"predict/{name}.parquet"), model.predict(table))


if __name__ == "__main__":
    run_job(main)
