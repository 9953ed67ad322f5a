from knnflow.pipeline.plan import prediction_names

MODEL_FILES = ["model.json", "samples.parquet", "features.parquet", "scaler.parquet"]
CHECKS = [check for check in ("nested", "permutations") if PLAN.chunks[check]]


rule fit_model:
    """Review the chosen cell row by row, and fit it to all training rows."""
    input:
        **provenance("fit_model"),
        **STUDY,
        scaler=rules.normalize.output.scaler,
        ranking=rules.rank_features.output.ranking,
        schema=rules.load_and_clean.output.schema,
        selected=rules.aggregate.output.selected,
    output:
        rows=RESULTS / "review/rows.parquet",
        features=RESULTS / "review/features.parquet",
        k_sweep=RESULTS / "review/k_sweep.parquet",
        threshold=RESULTS / "review/threshold.json",
        model=[RESULTS / "model" / name for name in MODEL_FILES],
    log:
        RESULTS / "logs/fit_model.log",
    priority: 1
    group:
        "conclude"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_of(PLAN, "fit_model"),
    shell:
        script("fit_model")


rule validate:
    """Score the model on the hold-out, beside those fixed in advance."""
    input:
        **provenance("validate"),
        **STUDY,
        model=rules.fit_model.output.model,
        baselines=rules.baselines.output.predictions,
    output:
        predictions=RESULTS / "validate/predictions.parquet",
        confusion=RESULTS / "validate/confusion.parquet",
        metrics=RESULTS / "validate/metrics.parquet",
        comparisons=RESULTS / "validate/comparisons.parquet",
    log:
        RESULTS / "logs/validate.log",
    priority: 1
    group:
        "conclude"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_of(PLAN, "validate"),
    shell:
        script("validate")


rule predict:
    """Classify the tables of new rows."""
    input:
        **provenance("predict"),
        model=rules.fit_model.output.model,
    output:
        predictions=[
            RESULTS / f"predict/{name}.parquet" for name in prediction_names(PLAN.config.predict)
        ],
    log:
        RESULTS / "logs/predict.log",
    group:
        "conclude"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_of(PLAN, "predict"),
    params:
        tables=table_arguments(PLAN, "predict"),
    shell:
        script("predict", "{params.tables:q}")


rule summarize:
    """Put the study's answer in one file."""
    input:
        **provenance("summarize"),
        **STUDY,
        table=rules.load_and_clean.output.table,
        grid=rules.aggregate.output,
        model=rules.fit_model.output,
        validation=rules.validate.output,
        checks=chunks("nested") + chunks("permutations"),
    output:
        summary=RESULTS / "summary.json",
        checks=[RESULTS / f"checks/{check}.parquet" for check in CHECKS],
    log:
        RESULTS / "logs/summarize.log",
    priority: 1
    group:
        "conclude"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_of(PLAN, "summarize"),
    shell:
        script("summarize")
