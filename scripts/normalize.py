"""Fit imputation and each scaling to the training rows, and apply the first to every row."""

import numpy as np

from knnflow.data.stored.parquet import write_matrix, write_table
from knnflow.data.stored.study import load_study
from knnflow.method.scaling import fit_scaler, impute, medians
from knnflow.pipeline.job import Job, run_job


def main(job: Job) -> None:
    study = load_study(job.results)
    fill = medians(study.values[study.is_training])
    complete = impute(study.values, fill)
    names = list(dict.fromkeys(job.settings["search.scaling"]))
    scalers = [fit_scaler(complete[study.is_training], name) for name in names]

    scaled = scalers[0].transform(complete)
    write_matrix(job.output("normalize/features.parquet"), study.features, scaled)
    write_table(
        job.output("normalize/scaler.parquet"),
        {
            "scaling": np.repeat(names, len(fill)),
            "feature": np.tile(study.features, len(names)),
            "fill": np.tile(fill, len(names)),
            "centre": np.concatenate([scaler.centre for scaler in scalers]),
            "scale": np.concatenate([scaler.scale for scaler in scalers]),
        },
    )


if __name__ == "__main__":
    run_job(main)
