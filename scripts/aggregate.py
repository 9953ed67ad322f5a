"""Average each cell's error over all splits, one chunk at a time, and choose a cell."""

import numpy as np

from knnflow.data.stored.chunks import read_chunk, read_grid
from knnflow.data.stored.parquet import write_table
from knnflow.method.selection import select_cell
from knnflow.pipeline.job import Job, run_job
from knnflow.pipeline.stages import chunk_files


def main(job: Job) -> None:
    chunks = [job.results / name for name in chunk_files("search", job.settings)]
    grid = read_grid(chunks[0])
    selection = select_cell(lambda: map(read_chunk, chunks), grid, **job.section("select"))

    is_selected = np.arange(len(selection.se)) == selection.selected
    write_table(
        job.output("aggregate/mean_error.parquet"),
        grid.columns() | selection._asdict() | {"selected": is_selected},
    )
    job.write_json("aggregate/selected.json", grid.cells()[selection.selected]._asdict())


if __name__ == "__main__":
    run_job(main)
