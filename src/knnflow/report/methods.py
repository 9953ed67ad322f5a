"""The Methods for a paper, composed from what was computed."""

from collections.abc import Sequence
from math import prod

from knnflow.method.baseline_budget import THRESHOLD_FOLDS, baselines_method
from knnflow.method.grid import NAMED_AXES
from knnflow.method.learned.description import methods_sentences
from knnflow.method.objectives import OBJECTIVES
from knnflow.method.panel.result import PanelFacts
from knnflow.method.selection import RULES
from knnflow.method.splits import MOST_AUTO_SCORED
from knnflow.method.voting import TIE_RULES
from knnflow.phrases import counted, percent
from knnflow.report.methods_statistics import further_analyses, intervals_and_tests
from knnflow.report.results import FinishedStudy
from knnflow.report.words import (
    Summary,
    cell_name,
    choice_name,
    listed,
    metric_name,
    variant_name,
    varied_axes,
)

MOST_CLASSES_NAMED, MOST_VALUES_NAMED = 8, 15
_SET_ASIDE = {
    "random": "were set aside for validation by a random draw stratified by class",
    "column": "marked in the table were set aside for validation",
    "path": "from a separate table were set aside for validation",
}


def methods(study: FinishedStudy) -> dict[str, str]:
    """Give each paragraph under its heading."""
    summary = study.summary
    models = {"learned": _learned, "plain": _plain, "panel": _panels}
    paragraphs = {"Data": _data(study), "Validation": _design(summary)}
    paragraphs["Delivered model"] = models.pop(summary["selected"]["model"])(summary)
    paragraphs["Calling a class"] = _calling(summary)
    for kind, describe in models.items():
        paragraphs[f"{kind.capitalize()} model, for comparison"] = describe(summary)
    paragraphs["Baselines"] = _baselines(summary)
    paragraphs["Intervals and tests"] = intervals_and_tests(study)
    paragraphs["Further analyses"] = further_analyses(study)
    return {heading: " ".join(text) for heading, text in paragraphs.items() if text}


def _data(study: FinishedStudy) -> list[str]:
    summary = study.summary
    rows, read, sizes = summary["rows"], summary["rows_in_file"], summary["classes"]
    classes = f"of {min(sizes.values()):,} to {counted(max(sizes.values()), 'row')} each"
    if len(sizes) <= MOST_CLASSES_NAMED:
        classes = "; ".join(f"“{name}”, n = {size:,}" for name, size in sizes.items())
    kept = f"Of {read:,} rows read, {rows:,}" if rows < read else f"All {rows:,} rows"
    sentences = [
        f"{kept} were analysed, with {counted(summary['variables'], 'candidate variable')}.",
        f"The outcome was “{summary['label']}”, with {len(sizes):,} classes ({classes}).",
    ]
    if summary["positive"] is not None:
        sentences.append(f"“{summary['positive']}” was taken as the positive class.")
    if study.ledger["kind"].eq("indicators").any():
        features = counted(summary["features"], "feature")
        sentences.append(f"Categories were encoded as indicators, giving {features} in all.")
    if not summary["missing_cells"]:
        return [*sentences, "No values were missing."]
    return [
        *sentences,
        f"Missing values ({summary['missing_cells']:,} of {rows * summary['variables']:,}) were "
        "replaced by the feature’s median in the rows used for fitting.",
    ]


def _design(summary: Summary) -> list[str]:
    validation, rows = summary["validation"], summary["rows"]
    if validation["design"] == "holdout":
        sentences = [
            f"Before any modelling, {counted(validation['rows'], 'row')} "
            f"{_SET_ASIDE[summary['holdout']]}, leaving {summary['training_rows']:,} for training.",
            "Every model was chosen and fitted on the training rows alone, and scored once.",
        ]
    else:
        repeats = f"{validation['repeats']} repeats of " * (validation["repeats"] > 1)
        sentences = [
            f"Performance was estimated by {repeats}{validation['folds']}-fold cross-validation, "
            "stratified by class.",
            "Every step below that chooses or fits anything was repeated in each fold, without "
            "the rows that it scored; the grid and the metric were the same in all.",
            f"The delivered model was then made in the same way from all {rows:,} rows, and the "
            "choices quoted below are its own.",
        ]
        if unscored := rows - validation["rows"]:
            sentences.append(
                f"A class with a single row or group cannot be validated: {unscored:,} of the rows "
                "therefore trained every fold and were never scored."
            )
    if summary["grouped"]:
        sentences.append(
            "Related rows (of one subject or group, or copies of each other) were kept on one side "
            f"of every split, giving {counted(summary['groups'], 'independent unit')}."
        )
    return sentences


def _learned(summary: Summary) -> list[str]:
    return methods_sentences(summary["learned"])


def _plain(summary: Summary) -> list[str]:
    settings, grid, cell = summary["settings"], summary["grid"], summary["plain"]
    share = settings["search.fraction"]
    is_capped = settings["search.splits"] == "auto" and (
        share * summary["training_rows"] > MOST_AUTO_SCORED
    )
    scored = f"holding out about {share:.0%} of them" + (
        f", of which at most {MOST_AUTO_SCORED:,} were scored" if is_capped else " for scoring"
    )
    axes = (f"{listed(map(choice_name, grid[axis]), 'or')} {axis}" for axis in NAMED_AXES)
    choices = (NAMED_AXES[axis][value] for axis in NAMED_AXES for value in grid[axis])
    chosen = ", ".join(filter(None, [cell_name(cell), variant_name(cell, varied_axes(summary))]))
    return [
        "A k-nearest-neighbour classifier was tuned by Monte Carlo cross-validation on "
        f"{counted(summary['splits'], 'stratified random split')} of the training rows, each "
        f"{scored}.",
        f"The grid of {counted(prod(map(len, grid.values())), 'candidate')} combined the number of "
        f"top-ranked features ({_values(grid['n_features'])}) and k ({_values(grid['k'])}) with "
        f"{listed(axes)}.",
        *filter(None, (choice.method for choice in choices)),
        "Imputation, scaling and ranking were fitted once on all training rows, so the search’s "
        "errors are optimistic; the validation rows were not involved."
        if summary["optimistic"]
        else "Imputation, scaling and ranking were refitted within every split.",
        "All rows tied with the k-th neighbour voted, and a tied vote went to the class "
        f"{TIE_RULES[settings['search.vote_ties']].words}.",
        f"{RULES[settings['select.rule']].method.format(metric=metric_name(summary))} was selected "
        f"({chosen}) and refitted, with its preprocessing, to all training rows.",
        "Standard errors across splits were corrected for their overlap (Nadeau and Bengio, 2003).",
    ]


def _values(values: Sequence[int]) -> str:
    if len(values) <= MOST_VALUES_NAMED:
        return listed(values, "or")
    return f"one of {len(values):,} values from {values[0]:,} to {values[-1]:,}"


def _panels(summary: Summary) -> list[str]:
    if not summary["panels"]:
        return []
    first = {axis: summary["grid"][axis][0] for axis in ("scaling", "distance", "weights")}
    sentences = [
        "Small panels of variables were sought for a k-nearest-neighbour classifier with "
        f"{variant_name(first, first)}, on the plain search’s random splits of the training rows.",
        *PanelFacts(**summary["panels"]["search"]).methods(),
        "The best panel of each size was refitted to all training rows.",
    ]
    if summary["selected"]["model"] == "panel":
        rule = f"The one with the lowest mean {metric_name(summary)}"
        if RULES[summary["settings"]["select.rule"]].takes_simplest_tied:
            rule = "The smallest within one paired standard error of the best"
        sentences.append(f"{rule} was delivered.")
    return sentences


def _calling(summary: Summary) -> list[str]:
    sentences = ["Classes were neither resampled nor reweighted."]
    if OBJECTIVES[summary["metric"]].weighs_classes:
        sentences = [
            f"Models were chosen and compared by {metric_name(summary)}. To weigh the classes "
            "alike, each class’s vote or probability was divided by its number of training rows "
            "before a class was called; no rows were resampled."
        ]
    if summary["positive"] is not None:
        sentences.append(
            "Except in the learned model, vote shares served as probabilities without calibration."
        )
    if threshold := summary["threshold"]:
        source = f"predictions in {counted(summary['review_splits'], 'split')}"
        if summary["selected"]["model"] == "learned":
            source = "out-of-fold probabilities"
        aim = f"lowering it, if need be, until sensitivity reached {percent(threshold['target'])}"
        if not threshold["reached"]:
            aim = (
                "maximising Youden’s index, since a sensitivity of "
                f"{percent(threshold['target'])} could not usefully be reached"
            )
        sentences.append(
            f"A row was also called “{summary['positive']}” if that class’s probability or vote "
            f"share was at least {percent(threshold['value'])}. This threshold was chosen from the "
            f"{source} of the training rows, by {aim}. The other tuned models got theirs likewise."
        )
    return sentences


def _baselines(summary: Summary) -> list[str]:
    validation, rows = summary["validation"], summary["training_rows"]
    rows -= rows // validation["folds"] if validation["design"] == "folds" else 0
    sentences = [baselines_method(rows, len(summary["classes"]))]
    if names := [f"“{model['name']}”" for model in summary["settings"]["compare"]]:
        sentences.append(f"Prespecified nearest-neighbour models were added: {listed(names)}.")
    if OBJECTIVES[summary["metric"]].weighs_classes:
        sentences.append(
            "All but the majority class weighed the classes alike, the support vector machine "
            "through class weights in its fitting."
        )
    if summary["threshold"]:
        sentences.append(
            "All but the majority class were given the same sensitivity target, each with its own "
            f"threshold, chosen in {THRESHOLD_FOLDS} inner folds of the training rows."
        )
    return sentences
