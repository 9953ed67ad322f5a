rule record:
    """Delete the results that are out of date, and record what their successors are made from."""
    output:
        [RESULTS / PLAN.record_name(stage) for stage in PLAN.stale],
    log:
        RESULTS / "logs/record.log",
    localrule: True
    threads: 1
    resources:
        mem_mb=100,
        runtime=1,
    run:
        PLAN.write_records(outputs_by_stage(rules))


rule tables:
    """Everything except the pictures and the report. Listing each file restores a deleted one."""
    input:
        rules.load_and_clean.output,
        rules.split.output,
        rules.normalize.output,
        rules.rank_features.output,
        rules.baselines.output,
        chunks("search"),
        chunks("nested"),
        chunks("permutations"),
        rules.aggregate.output,
        rules.fit_model.output,
        rules.validate.output,
        rules.predict.output,
        rules.summarize.output,
        rules.record.output,
    localrule: True
