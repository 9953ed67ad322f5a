"""The few results that are looked for outside the rules: by the history, and from Python."""

SUMMARY = "summary.json"
REPORT = "report.html"
MODEL = "model"
METRICS = "validate/metrics.parquet"
PREDICTIONS = "validate/predictions.parquet"
HISTORY = "history"
