"""Review the chosen cell on the Monte Carlo splits, then fit it to all training rows."""

from knnflow.data.stored.model_store import write_model
from knnflow.data.stored.parquet import write_table
from knnflow.data.stored.study import load_study
from knnflow.method.grid import Cell, Grid
from knnflow.method.review import review_cell, sweep_k
from knnflow.pipeline.final_model import final_model, review_threshold
from knnflow.pipeline.job import Job, run_job
from knnflow.pipeline.search_inputs import search_of, splitter_of


def main(job: Job) -> None:
    training = load_study(job.results).training()
    cell = Cell(**job.read_json("aggregate/selected.json"))
    positive = training.positive_class(job.settings["data.positive"])
    search, splitter = search_of(job, training, Grid.around(cell)), splitter_of(job, training)
    numbers = range(min(job.settings["select.review_splits"], job.settings["search.splits"]))

    review = review_cell(search, cell, map(splitter.draw, numbers), positive)
    rows = {"row": training.rows, "label": training.label_names()}
    write_table(job.output("review/rows.parquet"), rows | review.by_row(training.labels))
    write_table(job.output("review/features.parquet"), review.by_feature(training.features))
    splits, n_reference = map(splitter.draw, numbers), splitter.smallest_reference()
    sweep = sweep_k(search, training.labels, cell, splits, n_reference)
    write_table(job.output("review/k_sweep.parquet"), sweep)
    threshold = review_threshold(review, training, positive, job.settings["select.min_sensitivity"])
    job.write_json("review/threshold.json", threshold and threshold._asdict())

    model = final_model(job, training, cell, positive, threshold)
    schema = job.read_json("clean/schema.json")
    write_model(lambda name: job.output(f"model/{name}"), model, schema)


if __name__ == "__main__":
    run_job(main)
