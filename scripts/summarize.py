"""Join the checks' chunks, and put the study's answer in one file."""

from knnflow.data.stored.parquet import read_stacked, write_table
from knnflow.pipeline.job import Job, run_job
from knnflow.pipeline.stages import chunk_files
from knnflow.pipeline.summary import build_summary


def main(job: Job) -> None:
    checks = {}
    for check in ("nested", "permutations"):
        checks[check] = read_stacked(job.results / n for n in chunk_files(check, job.settings))
        if checks[check]:
            write_table(job.output(f"checks/{check}.parquet"), checks[check])
    job.write_json("summary.json", build_summary(job, **checks))


if __name__ == "__main__":
    run_job(main)
