RUN.read_rules(rules)


rule record:
    """Keep the finished run, delete what is out of date, and record what will replace it."""
    input:
        RUN.clock(),
    output:
        records=[RESULTS / RUN.plan.records[name] for name in RUN.plan.stale],
        earlier=[EARLIER_RUNS] if RUN.is_wanted(EARLIER_RUNS) else [],
    log:
        RESULTS / "logs/record.log",
    localrule: True
    resources:
        mem_mb=100,
        runtime=1,
    run:
        RUN.replace_records(output.earlier)


rule tables:
    """Everything except the pictures and the report. Listing each file restores a deleted one."""
    input:
        RUN.outputs(".parquet", ".json"),
        rules.record.output,
    localrule: True
