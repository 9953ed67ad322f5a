rule load_and_clean:
    """Turn the user's table into numeric features, labels and a ledger of what was done."""
    input:
        **provenance("load_and_clean"),
    output:
        samples=RESULTS / "clean/samples.parquet",
        features=RESULTS / "clean/features.parquet",
        ledger=RESULTS / "clean/ledger.parquet",
        schema=RESULTS / "clean/schema.json",
        table=RESULTS / "clean/table.json",
    log:
        RESULTS / "logs/load_and_clean.log",
    group:
        "prepare"
    conda:
        ENVIRONMENT
    threads: 2
    resources:
        **resources_of(PLAN, "load_and_clean"),
    params:
        tables=table_arguments(PLAN, "load_and_clean"),
    shell:
        script("load_and_clean", "{params.tables:q}")


rule split:
    """Set the hold-out aside."""
    input:
        **provenance("split"),
        samples=rules.load_and_clean.output.samples,
    output:
        partition=RESULTS / "split/partition.parquet",
    log:
        RESULTS / "logs/split.log",
    group:
        "prepare"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_of(PLAN, "split"),
    shell:
        script("split")


STUDY = {
    "samples": rules.load_and_clean.output.samples,
    "features": rules.load_and_clean.output.features,
    "partition": rules.split.output.partition,
}


rule normalize:
    """Fit imputation and scaling to the training rows."""
    input:
        **provenance("normalize"),
        **STUDY,
    output:
        scaled=RESULTS / "normalize/features.parquet",
        scaler=RESULTS / "normalize/scaler.parquet",
    log:
        RESULTS / "logs/normalize.log",
    group:
        "prepare"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_of(PLAN, "normalize"),
    shell:
        script("normalize")


rule rank_features:
    """Order the features by how well they separate the classes."""
    input:
        **provenance("rank_features"),
        **STUDY,
        scaled=rules.normalize.output.scaled,
    output:
        ranking=RESULTS / "rank/ranking.parquet",
    log:
        RESULTS / "logs/rank_features.log",
    group:
        "prepare"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_of(PLAN, "rank_features"),
    shell:
        script("rank_features")


rule baselines:
    """Classify the hold-out with the models fixed in advance. Early, to catch a misspelt name."""
    input:
        **provenance("baselines"),
        **STUDY,
    output:
        predictions=RESULTS / "baselines/predictions.parquet",
    log:
        RESULTS / "logs/baselines.log",
    priority: 1
    group:
        "prepare"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_of(PLAN, "baselines"),
    shell:
        script("baselines")
