"""Order the features on all training rows, once for each ranking."""

import numpy as np

from knnflow.data.stored.parquet import read_matrix, write_table
from knnflow.data.stored.study import load_study
from knnflow.method.ranking import rank_features
from knnflow.pipeline.job import Job, run_job


def main(job: Job) -> None:
    study = load_study(job.results, features=[])
    features, scaled = read_matrix(job.results / "normalize/features.parquet")
    values, labels = scaled[study.is_training], study.labels[study.is_training]
    names = list(dict.fromkeys(job.settings["search.ranking"]))
    ranked = [rank_features(values, labels, name, len(features)) for name in names]

    order, scores = map(np.concatenate, zip(*ranked, strict=True))
    write_table(
        job.output("rank/ranking.parquet"),
        {
            "ranking": np.repeat(names, len(features)),
            "rank": np.tile(np.arange(1, len(features) + 1), len(names)),
            "feature": np.array(features)[order],
            "score": scores,
        },
    )


if __name__ == "__main__":
    run_job(main)
