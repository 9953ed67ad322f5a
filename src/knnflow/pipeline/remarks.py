"""What a reader should know before trusting a study's answer."""

from knnflow.method.uncertainty import FEW_GROUPS
from knnflow.phrases import counted, percent
from knnflow.report.words import Summary


def remarks(summary: Summary, *, beats_majority: bool) -> list[str]:
    """Give each caution that applies as a plain sentence."""
    found = []
    selected, grid = summary["selected"], summary["grid"]
    for axis, name, most in (("n_features", "feature count", summary["features"]), ("k", "k", 0)):
        value, tried = selected[axis], grid[axis]
        if len(tried) > 1 and value in {tried[0], tried[-1]} - {1, most}:
            found.append(
                f"The chosen {name}, {value:,}, lies on the edge of the grid; "
                f"a {'smaller' if value == tried[0] else 'larger'} one may do better."
            )
    if (groups := summary["validation"]["groups"]) < FEW_GROUPS:
        found.append(
            f"The hold-out has only {counted(groups, 'independent unit')}, so its "
            "intervals are wide and its tests can show little."
        )
    if not beats_majority:
        found.append(
            "On the hold-out, the model does not clearly beat always answering the majority class."
        )
    if unseen := summary["validation"]["not_validated"]:
        found.append(f"Not validated, having no rows in the hold-out: {', '.join(unseen)}.")
    if (threshold := summary["threshold"]) and not threshold["reached"]:
        found.append(
            f"A sensitivity of {percent(threshold['target'])} cannot be reached with this model; "
            f"its lowest threshold gave {percent(threshold['search_sensitivity'])} in the search. "
            "A larger k allows lower thresholds."
        )
    return found
