rule plot_data:
    """Draw the table: its classes, its leading features and their ranking."""
    input:
        **STUDY,
        stage=stage("plots.*"),
        ranking=rules.rank_features.output.ranking,
    output:
        figures=figures(
            "Data", "class_balance", "scatter", "correlations", "distributions", "ranking"
        ),
        index=RESULTS / "plots/index/data.json",
    log:
        RESULTS / "logs/plot_data.log",
    group:
        "conclude"
    resources:
        **needs(),
    shell:
        script("plot_data")


rule plot_regions:
    """Draw the decision regions in two and three features."""
    input:
        **STUDY,
        stage=stage("plots.format", "plots.dpi", "compare", "search.vote_ties"),
        ranking=rules.rank_features.output.ranking,
        selected=rules.aggregate.output.selected,
    output:
        figures=figures("Decision regions", "regions_2d", "regions_3d"),
        page=RESULTS / "plots/regions_3d.html",
        description=RESULTS / "plots/regions.json",
        index=RESULTS / "plots/index/regions.json",
    log:
        RESULTS / "logs/plot_regions.log",
    group:
        "conclude"
    resources:
        **needs(),
    shell:
        script("plot_regions")


rule plots:
    """Draw the search, the validation and the checks."""
    input:
        **{check: getattr(rules.summarize.output, check) for check in CHECKS},
        stage=stage("plots.format", "plots.dpi"),
        summary=rules.summarize.output.summary,
        mean_error=rules.aggregate.output.mean_error,
        features=rules.fit_model.output.features,
        k_sweep=rules.fit_model.output.k_sweep,
        predictions=rules.validate.output.predictions,
        calibration=rules.validate.output.calibration,
        confusion=rules.validate.output.confusion,
    output:
        figures=[
            *figures("Search", "grid", "grid_zoom", "error_by_k", "error_by_features"),
            *figures("Search", "feature_frequency", "k_sweep"),
            *figures("Validation", "confusion", "roc", "precision_recall", "calibration"),
            *figures("Checks", *CHECKS),
        ],
        index=RESULTS / "plots/index/validation.json",
    log:
        RESULTS / "logs/plots.log",
    priority: 1
    group:
        "conclude"
    resources:
        **needs(),
    shell:
        script("plots")


FIGURE_INDEXES = [rule.output.index for rule in (rules.plot_data, rules.plot_regions, rules.plots)]
