"""Repeat the whole procedure, choice included, on one chunk of shufflings of the labels."""

from knnflow.data.stored.parquet import write_table
from knnflow.data.stored.study import load_study
from knnflow.pipeline.check_inputs import procedure_of
from knnflow.pipeline.job import Job, run_job
from knnflow.pipeline.stages import chunk_range


def main(job: Job) -> None:
    [chunk] = job.arguments
    training = load_study(job.results).training()
    procedure, repeats = procedure_of(job, training), list(chunk_range(chunk))
    errors = [
        procedure.permuted(training.values, training.labels, training.groups, repeat)
        for repeat in repeats
    ]
    output = job.output(f"checks/permutations/{chunk}.parquet")
    write_table(output, {"repeat": repeats, "error": errors})


if __name__ == "__main__":
    run_job(main)
