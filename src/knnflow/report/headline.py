"""A study's answer in a few plain lines."""

import json
from collections.abc import Sequence

from knnflow.phrases import counted, percent
from knnflow.report.words import OTHER_AXES, Summary

_SHOWN_ONLY = ("report.", "checks.", "compare")


def headline(summary: Summary) -> list[str]:
    """Give the lines that end a run."""
    selected, validation = summary["plain"], summary["validation"]
    varied = [f", {selected[a]} {a}" for a in OTHER_AXES if len(summary["grid"][a]) > 1]
    optimistic = " (optimistic: scaled and ranked once)" if summary["optimistic"] else ""
    lines = [
        f"Table: {summary['rows']:,} rows, {counted(summary['features'], 'feature')}, "
        f"{len(summary['classes'])} classes.",
        *(f"  {note}" for note in summary["notes"]),
        f"Chosen: {selected['n_features']:,} of {counted(summary['features'], 'feature')}, "
        f"k = {selected['k']}{''.join(varied)}. "
        f"Its mean error in the search was {percent(summary['cv_error'])}{optimistic}.",
        f"Hold-out error: {percent(validation['error'])} "
        f"(95% interval {percent(validation['low'])} to {percent(validation['high'])}), "
        f"{validation['errors']:,} of {validation['rows']:,} rows wrong.",
    ]
    if threshold := summary["threshold"]:
        achieved = [
            f"{name} {percent(threshold[name])} (plain vote {percent(threshold['plain_' + name])})"
            for name in ("sensitivity", "specificity")
            if threshold[name] is not None
        ]
        lines.append(
            f'Calling "{summary["positive"]}" from {percent(threshold["value"])} of the votes gave '
            f"{' and '.join(achieved)} on the hold-out."
        )
    if nested := summary["nested"]:
        lines.append(
            f"Nested error: {percent(nested['error'])} (standard error {percent(nested['se'])}); "
            f"{percent(nested['same_choice'])} of {counted(nested['repeats'], 'repeat')} "
            "chose the same cell."
        )
    if test := summary["permutations"]:
        shuffles = counted(test["repeats"], "shuffle")
        lines.append(f"Permutation test: p = {test['p_value']:.3g} over {shuffles}.")
    return [*lines, *(f"Note: {remark}" for remark in summary["remarks"])]


def studies_judged(summary: Summary, earlier: Sequence[Summary]) -> int:
    """Count the different studies of this table: the more, the likelier that one was lucky."""
    table = summary["provenance"]["sha256"]
    runs = (run for run in (*earlier, summary) if run["provenance"]["sha256"] == table)
    decisive = (
        {k: v for k, v in run["settings"].items() if not k.startswith(_SHOWN_ONLY)} for run in runs
    )
    return len({json.dumps(settings, sort_keys=True) for settings in decisive})


def hindsight(summary: Summary, earlier: Sequence[Summary]) -> list[str]:
    """Set the previous run's answer beside this one's."""
    if not earlier:
        return []
    previous = earlier[-1]["validation"]
    lines = [
        f"Previous run: error {percent(previous['error'])} (95% interval "
        f"{percent(previous['low'])} to {percent(previous['high'])}), kept under history/."
    ]
    if (count := studies_judged(summary, earlier)) > 1:
        lines.append(
            f"{count} different studies have now been judged on these rows. "
            "Reporting only the best would flatter it."
        )
    return lines
