"""The plain twin of the fast path: the method as docs/method.md states it, one row at a time."""

import numpy as np

TIE = 1e-9


def impute(reference, values):
    fill = [0 if np.isnan(column).all() else np.nanmedian(column) for column in reference.T]
    return np.where(np.isnan(values), fill, values)


def scales(reference, scaling):
    def scale(column):
        if column.min() == column.max():
            return 0
        spread = {
            "minmax": column.max() - column.min(),
            "standard": column.std(),
            "robust": np.percentile(column, 75) - np.percentile(column, 25),
            "none": 1,
        }[scaling]
        return 1 / spread if spread else 1

    return np.array([scale(column) for column in reference.T], dtype=float)


def f_score(column, labels):
    """One-way ANOVA F; None for a constant column."""
    if column.min() == column.max():
        return None
    classes = [column[labels == label] for label in np.unique(labels)]
    between = sum(len(values) * (values.mean() - column.mean()) ** 2 for values in classes)
    within = sum(((values - values.mean()) ** 2).sum() for values in classes)
    if within < 1e-12 * between:
        return np.inf
    if between < 1e-12 * within:
        return 0
    return between / (len(classes) - 1) / (within / (len(column) - len(classes)))


def rank(reference, labels, ranking):
    scores = [f_score(column, labels) for column in reference.T]
    left = [column for column, score in enumerate(scores) if score is not None]
    constant = [column for column, score in enumerate(scores) if score is None]
    order = []

    def merit(column):
        if ranking == "anova" or not order:
            return scores[column]
        correlations = [np.corrcoef(reference[:, column], reference[:, c])[0, 1] for c in order]
        return scores[column] / np.maximum(np.abs(correlations), 0.001).mean()

    while left:
        merits = {column: merit(column) for column in left}
        best = min(c for c in left if merits[c] >= max(merits.values()) * (1 - TIE))
        order.append(best)
        left.remove(best)
    return order + constant


def vote(reference, labels, query, scale, *, n_classes, k, distance, weights, vote_ties):
    """Give the winning class and every class's share of the vote."""
    gaps = np.abs(reference - query) * scale
    distances = gaps.sum(axis=1) if distance == "manhattan" else np.sqrt((gaps**2).sum(axis=1))
    voters = distances <= np.sort(distances)[min(k, len(distances)) - 1] * (1 + TIE)
    if weights == "uniform":
        weight = np.ones(len(distances))
    else:
        weight = 1.0 * (distances == 0) if distances.min() == 0 else 1 / distances
    votes = np.bincount(labels[voters], weight[voters], minlength=n_classes)
    tied = [label for label in range(n_classes) if votes[label] >= votes.max() * (1 - TIE)]
    if vote_ties == "nearest":
        nearest = {label: distances[labels == label].min() for label in tied}
        tied = [label for label in tied if nearest[label] <= min(nearest.values()) * (1 + TIE)]
        tied.sort(key=lambda label: -np.sum(labels == label))
    return tied[0], votes / votes.sum()


def predict(reference, labels, queries, cell, vote_ties):
    queries, reference = impute(reference, queries), impute(reference, reference)
    columns = rank(reference, labels, cell.ranking)[: cell.n_features]
    scale = scales(reference[:, columns], cell.scaling)
    rules = {"k": cell.k, "distance": cell.distance, "weights": cell.weights}
    rules |= {"n_classes": labels.max() + 1, "vote_ties": vote_ties}
    return np.array(
        [vote(reference[:, columns], labels, q[columns], scale, **rules)[0] for q in queries]
    )
