"""A learned model in words, from what `LearnedClassifier.describe` gives."""

from typing import Any

from knnflow.phrases import counted


def plain_sentence(description: dict[str, Any]) -> str:
    """Say what the model is, for a reader who is no statistician."""
    members = description["members"]
    ks = sorted({k for member in members for k in member["ks"]})
    nearest = f"{ks[0]} to {ks[-1]}" if len(ks) > 1 else f"{ks[0]}"
    return (
        f"A case is classified by a weighted vote of its {nearest} nearest training "
        f"{'row' if ks == [1] else 'rows'}, under {counted(len(members), 'distance')} learned "
        f"from the labels on {counted(description['columns'], 'feature')}."
    )


def methods_sentences(description: dict[str, Any]) -> list[str]:
    """Say how the model was made, for the Methods of a paper."""
    rows, tuning = description["rows"], description["tuning"]
    members = "; ".join(
        f"{member['words']}, k = {', '.join(map(str, member['ks']))}, {member['weight']:.0%}"
        for member in description["members"]
    )
    sentences = [
        "A nearest-neighbour classifier was fitted with distances learned from the training "
        "labels, on standardised values and on ranks: feature weights from neighbourhood "
        "components analysis, and discriminant distances from the shrunken within-class "
        "covariance.",
        "Votes fell linearly with distance, to zero at the (k+1)-th neighbour.",
        f"Each of {tuning['candidates']} pairs of a distance and a k was scored by "
        f"{tuning['folds']}-fold cross-validation, with imputation, scaling and distances "
        "refitted in each fold, and their votes were blended to minimise the Brier score.",
        f"The blend ({members}) was refitted to the training rows.",
        "Its vote shares were calibrated by multinomial logistic regression of the out-of-fold "
        "predictions on the log share and the log class size.",
    ]
    if description["columns"] < tuning["input_columns"]:
        sentences.append(
            f"Of {counted(tuning['input_columns'], 'feature')}, the {description['columns']:,} "
            "with the largest one-way F statistic were used, chosen anew in each fold."
        )
    if tuning["scored_rows"] < rows:
        sentences.append(
            f"To bound the work, the folds scored a class-stratified sample of "
            f"{counted(tuning['scored_rows'], 'row')} against up to {tuning['reference_rows']:,} "
            f"others, and the final distances were learned from {tuning['learning_rows']:,}; all "
            f"{rows:,} vote."
        )
    return sentences
