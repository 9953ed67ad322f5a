"""Repeat the whole procedure, choice included, on one chunk of splits of the training rows."""

from knnflow.data.stored.parquet import write_lines
from knnflow.data.stored.study import load_study
from knnflow.pipeline.check_inputs import procedure_of
from knnflow.pipeline.job import Job, run_job
from knnflow.pipeline.stages import chunk_range


def main(job: Job) -> None:
    [chunk] = job.arguments
    training = load_study(job.results).training()
    procedure = procedure_of(job, training)
    lines = []
    for repeat in chunk_range(chunk):
        cell, scores = procedure.nested(training.values, training.labels, training.groups, repeat)
        lines.append({"repeat": repeat, **cell._asdict(), **scores._asdict()})
    write_lines(job.output(f"checks/nested/{chunk}.parquet"), lines)


if __name__ == "__main__":
    run_job(main)
