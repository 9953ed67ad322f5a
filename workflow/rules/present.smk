rule plot_data:
    """Draw the table: its classes, its leading features and their ranking."""
    input:
        **provenance("plot_data"),
        **STUDY,
        scaler=rules.normalize.output.scaler,
        ranking=rules.rank_features.output.ranking,
        scaled=rules.normalize.output.scaled,
    output:
        figures("Data", "class_balance", "scatter", "correlations", "distributions", "ranking"),
    log:
        RESULTS / "logs/plot_data.log",
    group:
        "conclude"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_of(PLAN, "plot_data"),
    shell:
        script("plot_data")


rule plot_regions:
    """Draw the decision regions in two and three features."""
    input:
        **provenance("plot_regions"),
        **STUDY,
        scaler=rules.normalize.output.scaler,
        ranking=rules.rank_features.output.ranking,
        selected=rules.aggregate.output.selected,
    output:
        figures("Decision regions", "regions_2d", "regions_3d"),
        page=RESULTS / "plots/regions_3d.html",
        description=RESULTS / "plots/regions.json",
    log:
        RESULTS / "logs/plot_regions.log",
    group:
        "conclude"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_of(PLAN, "plot_regions"),
    shell:
        script("plot_regions")


rule plots:
    """Draw the search, the validation and the checks."""
    input:
        **provenance("plots"),
        grid=rules.aggregate.output,
        review=rules.fit_model.output,
        validation=rules.validate.output,
        summary=rules.summarize.output,
    output:
        figures("Search", "grid", "grid_zoom", "error_by_k", "error_by_features"),
        figures("Search", "feature_frequency", "k_sweep"),
        figures("Validation", "confusion", "roc", "precision_recall", "calibration"),
        figures("Checks", *CHECKS),
    log:
        RESULTS / "logs/plots.log",
    priority: 1
    group:
        "conclude"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_of(PLAN, "plots"),
    shell:
        script("plots")


rule report:
    """Write the page that a co-author reads."""
    input:
        **provenance("report"),
        ledger=rules.load_and_clean.output.ledger,
        summary=rules.summarize.output,
        data=rules.plot_data.output,
        regions=rules.plot_regions.output,
        results=rules.plots.output,
    output:
        page=report(RESULTS / "report.html", category="Report"),
    log:
        RESULTS / "logs/report.log",
    group:
        "conclude"
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        **resources_of(PLAN, "report"),
    shell:
        script("report")
