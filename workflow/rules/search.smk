rule search:
    """Score every cell of the grid on one chunk of splits."""
    input:
        **provenance("search"),
        **STUDY,
        scaler=rules.normalize.output.scaler,
        ranking=rules.rank_features.output.ranking,
    output:
        errors=RESULTS / "search/{chunk}.parquet",
    log:
        RESULTS / "logs/search_{chunk}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_of(PLAN, "search"),
    shell:
        script("search", "{wildcards.chunk}")


rule aggregate:
    """Average each cell's error over all splits, and choose a cell."""
    input:
        **provenance("aggregate"),
        errors=chunks("search"),
    output:
        mean_error=RESULTS / "aggregate/mean_error.parquet",
        selected=RESULTS / "aggregate/selected.json",
    log:
        RESULTS / "logs/aggregate.log",
    group:
        "conclude"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_of(PLAN, "aggregate"),
    shell:
        script("aggregate")


rule nested:
    """Repeat search and choice on one chunk of splits of the training rows."""
    input:
        **provenance("nested"),
        **STUDY,
    output:
        repeats=RESULTS / "checks/nested/{chunk}.parquet",
    log:
        RESULTS / "logs/nested_{chunk}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_of(PLAN, "nested"),
    shell:
        script("nested", "{wildcards.chunk}")


rule permutations:
    """Repeat search and choice on one chunk of shufflings of the labels."""
    input:
        **provenance("permutations"),
        **STUDY,
    output:
        repeats=RESULTS / "checks/permutations/{chunk}.parquet",
    log:
        RESULTS / "logs/permutations_{chunk}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_of(PLAN, "permutations"),
    shell:
        script("permutations", "{wildcards.chunk}")
