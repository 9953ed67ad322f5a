"""A plain twin of the learned model's vote: every distance, one query at a time."""

import numpy as np

TIE = 1e-9


def coordinates(classifier, space, values):
    values = np.where(np.isnan(values), classifier.fill, values)
    columns = []
    for column, knots, heights in zip(values.T, classifier.knots, space.heights, strict=True):
        slope = (heights[-1] - heights[0]) / (knots[-1] - knots[0] or np.inf)
        beyond = column - np.clip(column, knots[0], knots[-1])
        columns.append(np.interp(column, knots, heights) + slope * beyond)
    mapped = np.column_stack(columns)
    return mapped if space.projection is None else mapped @ space.projection


def falling_votes(distances, k):
    edge = np.sort(distances)[min(k, len(distances) - 1)]
    votes = np.where(distances * (1 + TIE) < edge, edge - distances, 0)
    if not votes.any():
        votes = distances <= distances.min() * (1 + TIE) + 1e-13
    return votes / votes.sum()


def blend(classifier, queries):
    """Give queries x reference rows of total shares, and of weighted mean distances."""
    shares, mean_distances = np.zeros((2, len(queries), len(classifier.labels)))
    for (_, space, scale, metric), ks, weights in classifier.members:
        reference = coordinates(classifier, space, classifier.values)
        for number, query in enumerate(coordinates(classifier, space, queries)):
            gaps = np.abs(reference - query) * scale
            distances = gaps.sum(axis=1) if metric == "manhattan" else np.hypot.reduce(gaps, 1)
            mean_distances[number] += weights.sum() * distances
            for k, weight in zip(ks, weights, strict=True):
                shares[number] += weight * falling_votes(distances, k)
    return shares, mean_distances
