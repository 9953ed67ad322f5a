"""The search as an expert would write it on scikit-learn and FAISS.

Per split it imputes, ranks and scales. Per feature count it makes one neighbour search, on
whichever library is fastest there, and reads every k from it. It ignores ties, and FAISS works in
float32, so its answers are only nearly right.
"""

from collections.abc import Callable
from functools import partial

import faiss
import numpy as np
from sklearn.feature_selection import f_classif
from sklearn.impute import SimpleImputer
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from benchmarks.problems import Problem
from benchmarks.timing import seconds
from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.splits import Split

Found = tuple[FloatArray, IntArray]
Engine = Callable[[FloatArray, FloatArray, int, str], Found]
SCALERS = {"minmax": MinMaxScaler, "standard": StandardScaler, "robust": RobustScaler}
MOST_TREE_FEATURES = 12


def _scikit_learn(
    algorithm: str, reference: FloatArray, queries: FloatArray, k: int, distance: str
) -> Found:
    index = NearestNeighbors(n_neighbors=k, algorithm=algorithm, metric=distance).fit(reference)
    distances, rows = index.kneighbors(queries)
    return distances, rows


def _faiss(reference: FloatArray, queries: FloatArray, k: int, distance: str) -> Found:
    metric = faiss.METRIC_L1 if distance == "manhattan" else faiss.METRIC_L2
    found, rows = faiss.knn(queries.astype(np.float32), reference.astype(np.float32), k, metric)
    return found if distance == "manhattan" else np.sqrt(np.maximum(found, 0)), rows


def fastest_engines(problem: Problem, split: Split) -> list[Engine]:
    """Try every library at every feature count."""
    reference, queries = _prepared(problem, split)
    grid, chosen = problem.grid, []
    for count in grid.n_features:
        engines: list[Engine] = [_faiss, partial(_scikit_learn, "brute")]
        engines += [partial(_scikit_learn, "kd_tree")] * (count <= MOST_TREE_FEATURES)
        arguments = (reference[:, :count], queries[:, :count], grid.k[-1], grid.distance[0])
        repeats = 3 if len(reference) < 3000 else 1
        times = [seconds(partial(engine, *arguments), repeats) for engine in engines]
        chosen.append(engines[int(np.argmin(times))])
    return chosen


def score_split(problem: Problem, split: Split, engines: list[Engine]) -> FloatArray:
    """Give the errors of a grid that varies only feature count and k."""
    grid, (reference, queries) = problem.grid, _prepared(problem, split)
    labels, truth = problem.labels[split.reference], problem.labels[split.scored]
    n_classes, errors = labels.max() + 1, []
    offsets = np.arange(len(truth))[:, None] * n_classes
    for count, engine in zip(grid.n_features, engines, strict=True):
        distances, rows = engine(
            reference[:, :count], queries[:, :count], grid.k[-1], grid.distance[0]
        )
        ballots, votes = offsets + labels[rows], np.zeros(len(truth) * n_classes)
        for done, k in zip([0, *grid.k], grid.k, strict=False):
            by_distance = grid.weights[0] == "distance"
            weights = 1 / (distances[:, done:k].ravel() + 1e-12) if by_distance else None
            votes += np.bincount(ballots[:, done:k].ravel(), weights, len(votes))
            errors.append(np.mean(votes.reshape(-1, n_classes).argmax(axis=1) != truth))
    return np.array(errors)


def _prepared(problem: Problem, split: Split) -> tuple[FloatArray, FloatArray]:
    grid = problem.grid
    reference, queries = problem.values[split.reference], problem.values[split.scored]
    if np.isnan(reference).any():
        imputer = SimpleImputer(strategy="median").fit(reference)
        reference, queries = imputer.transform(reference), imputer.transform(queries)
    scores = f_classif(reference, problem.labels[split.reference])[0]
    count = grid.n_features[-1]
    is_mrmr = grid.ranking[0] == "mrmr"
    columns = _mrmr(reference, scores, count) if is_mrmr else np.argsort(-scores)[:count]
    reference, queries = reference[:, columns], queries[:, columns]
    if grid.scaling[0] == "none":
        return reference, queries
    scaler = SCALERS[grid.scaling[0]]().fit(reference)
    return scaler.transform(reference), scaler.transform(queries)


def _mrmr(reference: FloatArray, scores: FloatArray, count: int) -> IntArray:
    unit = (reference - reference.mean(axis=0)) / (reference.std(axis=0) * len(reference) ** 0.5)
    chosen, redundancy = [int(scores.argmax())], np.zeros(len(scores))
    while len(chosen) < count:
        redundancy += np.maximum(np.abs(unit[:, chosen[-1]] @ unit), 0.001)
        redundancy[chosen[-1]] = np.inf
        chosen.append(int((scores / redundancy).argmax()))
    return np.array(chosen)
