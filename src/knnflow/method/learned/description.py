"""A learned model in words, from what `LearnedClassifier.describe` gives."""

from typing import Any

from knnflow.phrases import counted


def plain_sentence(description: dict[str, Any]) -> str:
    """Say what the model is, for a reader who is no statistician."""
    members = description["members"]
    return (
        "A case is classified by a weighted vote of its nearest training rows "
        f"(k = {_ks(members)}), under {counted(len(members), 'distance')} learned from the labels."
    )


def methods_sentences(description: dict[str, Any]) -> list[str]:
    """Say how the model was made, for the Methods of a paper."""
    rows, tuning = description["rows"], description["tuning"]
    members = description["members"]
    sentences = [
        "A nearest-neighbour classifier was fitted with distances learned from the training "
        "labels: Manhattan and Euclidean distances in which features, and thresholds within "
        "features, were weighted by the Gini gains of shallow trees, and discriminant distances "
        "from the shrunken within-class covariance of standardised values, of ranks and of "
        "smoothed class profiles.",
        "Votes fell linearly with distance, to zero at the (k+1)-th neighbour.",
        f"Each of {tuning['candidates']} pairs of a distance and a k was scored by "
        f"{tuning['folds']}-fold cross-validation, with imputation, scaling and distances "
        "refitted in each fold, and their votes were blended to minimise a ridge-penalised "
        "Brier score; the smallest k to admit was chosen by the score after calibration.",
        f"The blend, of {counted(len(members), 'distance')} with k = {_ks(members)}, was refitted "
        "to the training rows.",
        "Its vote shares were calibrated by a multinomial logistic regression, on the log share "
        "and the log class size, of the out-of-fold predictions.",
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


def _ks(members: list[dict[str, Any]]) -> str:
    ks = sorted({k for member in members for k in member["ks"]})
    return f"{ks[0]} to {ks[-1]}" if len(ks) > 1 else f"{ks[0]}"
