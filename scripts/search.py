"""Score every cell of the grid on one chunk of Monte Carlo splits."""

from knnflow.data.stored.chunks import write_chunk
from knnflow.data.stored.study import load_study
from knnflow.pipeline.job import Job, run_job
from knnflow.pipeline.search_inputs import grid_of, search_of, splitter_of
from knnflow.pipeline.stages import chunk_range


def main(job: Job) -> None:
    [chunk] = job.arguments
    training = load_study(job.results).training()
    grid = grid_of(job, training)
    splits = map(splitter_of(job, training).draw, chunk_range(chunk))
    errors = search_of(job, training, grid).score(splits, job.count_split)
    write_chunk(job.output(f"search/{chunk}.parquet"), chunk_range(chunk), grid, errors)


if __name__ == "__main__":
    run_job(main)
