"""What a reader should know before trusting a study's answer."""

import pandas as pd

from knnflow.findings import Finding
from knnflow.phrases import counted, percent
from knnflow.report.words import Summary
from knnflow.validation.variance import FEW_GROUPS

SIGNIFICANCE = 0.05


def find_cautions(
    summary: Summary, comparisons: pd.DataFrame, confusion: pd.DataFrame
) -> list[Finding]:
    """Give each caution that applies."""
    found, validation = {}, summary["validation"]
    if (groups := validation["groups"]) < FEW_GROUPS:
        found["few_groups"] = (
            f"The validation has only {counted(groups, 'independent unit')}, so its "
            "intervals are wide and its tests can show little."
        )
    majority = comparisons.set_index("model").loc["majority"]
    if not (majority["difference"] > 0 and majority["p_value"] < SIGNIFICANCE):
        found["no_better_than_majority"] = (
            "The model does not clearly beat always answering the majority class."
        )
    if unseen := validation["not_validated"]:
        found["not_validated"] = f"Not validated, having too few rows: {', '.join(unseen)}."
    if (threshold := summary["threshold"]) and not threshold["reached"]:
        found["target_unmet"] = (
            f"A sensitivity of {percent(threshold['target'])} cannot be reached with this model."
        )
    return [Finding(kind, "caution", text) for kind, text in found.items()]
