rule report:
    """Write the page that a co-author reads."""
    input:
        **when(CONFIG.checks.nested, nested=getattr(rules.summarize.output, "nested", None)),
        stage=stage(),
        earlier=ancient(EARLIER_RUNS),
        summary=rules.summarize.output.summary,
        ledger=rules.load_and_clean.output.ledger,
        mean_error=rules.aggregate.output.mean_error,
        rows=rules.fit_model.output.rows,
        metrics=rules.validate.output.metrics,
        confusion=rules.validate.output.confusion,
        comparisons=rules.validate.output.comparisons,
        viewer=rules.plot_regions.output.description,
        figures=FIGURE_INDEXES,
    output:
        page=report(RESULTS / "report.html", category="Report"),
    log:
        RESULTS / "logs/report.log",
    group:
        "conclude"
    resources:
        **needs(),
    shell:
        script("report")
