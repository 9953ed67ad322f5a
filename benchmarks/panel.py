"""The search for a panel on one core"""

from collections.abc import Callable
from functools import partial
from math import comb

import numpy as np
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler
from threadpoolctl import threadpool_limits

from benchmarks.problems import Problem, public_table, synthetic, wisconsin
from benchmarks.timing import heading, line, seconds
from knnflow import KNeighborsSearchCV
from knnflow.method.panel.result import PanelResult
from knnflow.method.panel.scoring import Voting
from knnflow.method.panel.search import PanelSearch
from knnflow.method.splits import Split

KS = [3, 5, 9, 15]
SPLITS = 20
SAMPLE = 20  # subsets on which a peer is timed
FORWARD_SIZE, FORWARD_SPLITS, FORWARD_K = 10, 5, 5
FORWARD_SAMPLE = 40  # columns on which SequentialFeatureSelector is timed


def search(
    problem: Problem, size: int, n_splits: int, ks: list[int], *, drop_early: bool = True
) -> PanelResult:
    """Search as a study does. Each column is a variable, named by its number."""
    panels = PanelSearch(
        problem.values,
        problem.labels,
        {f"{column:06}": [column] for column in range(problem.values.shape[1])},
        problem.splitter().draw,
        n_splits,
        size=size,
        voting=Voting(ks, "minmax", "euclidean", "uniform", "nearest", "error"),
        drop_early=drop_early,
    )
    return panels.finish([panels.search_part(0, 1)])


def _pipeline(k: int) -> Pipeline:
    return make_pipeline(MinMaxScaler(), KNeighborsClassifier(k))


def _splits(problem: Problem, count: int) -> list[Split]:
    return [problem.splitter().draw(number) for number in range(count)]


def all_pairs_and_triples(problem: Problem) -> None:
    """Time the exhaustive search, and the peers on a sample of its subsets."""
    table = search(problem, 3, SPLITS, KS, drop_early=False).subsets  # this also compiles
    rows = np.random.default_rng(0).choice(np.flatnonzero(table["size"] > 1), SAMPLE, replace=False)
    sample = [problem.values[:, list(map(int, names))] for names in table["variables"][rows]]
    n_subsets = sum(comb(problem.values.shape[1], size) for size in (2, 3))

    grid = {"kneighborsclassifier__n_neighbors": KS}
    peer = GridSearchCV(_pipeline(1), grid, cv=_splits(problem, SPLITS), refit=False)
    peer_errors: list[float] = []

    def grid_search() -> None:
        peer_errors[:] = [1 - peer.fit(values, problem.labels).best_score_ for values in sample]

    def loop() -> None:
        for values in sample:
            estimator = KNeighborsSearchCV(
                n_features=[values.shape[1]], k=KS, cv=SPLITS, progress=False
            )
            estimator.fit(values, problem.labels)

    ours: Callable[..., object] = partial(search, problem, 3, SPLITS, KS)
    times = {
        f"GridSearchCV, scaled from {SAMPLE} subsets": seconds(grid_search) * n_subsets / SAMPLE,
        "KNeighborsSearchCV in a loop, likewise": seconds(loop, 3) * n_subsets / SAMPLE,
        "Panel search, every subset on every split": seconds(lambda: ours(drop_early=False), 3),
        "Panel search, dropping subsets early": seconds(ours, 3),
    }
    heading(f"{n_subsets:,} pairs and triples", "Seconds", "µs per subset and split", "Ratio")
    for name, time in times.items():
        line(name, time, time / n_subsets / SPLITS * 1e6, f"{max(times.values()) / time:,.0f}x")
    gap = np.abs(table["mean_error"][rows] - peer_errors).max()
    print(f"\nLargest gap from GridSearchCV's mean error: {gap:.4f}\n")


def forward_search(name: str, problem: Problem) -> None:
    """Time a search of a wide table, and scale the peer's time by the subsets that it scores."""

    def n_scored(n_columns: int) -> int:
        return sum(n_columns - step for step in range(FORWARD_SIZE))

    n_rows, n_columns = problem.values.shape
    splits = _splits(problem, FORWARD_SPLITS)
    peer = SequentialFeatureSelector(
        _pipeline(FORWARD_K), n_features_to_select=FORWARD_SIZE, cv=splits
    )
    sampled = seconds(lambda: peer.fit(problem.values[:, :FORWARD_SAMPLE], problem.labels))
    ours: Callable[[], PanelResult] = partial(
        search, problem, FORWARD_SIZE, FORWARD_SPLITS, [FORWARD_K]
    )
    scaled, time = sampled * n_scored(n_columns) / n_scored(FORWARD_SAMPLE), seconds(ours, 3)
    heading(f"{FORWARD_SIZE} of {name}, {n_rows} x {n_columns:,}", "Subsets", "Seconds", "Ratio")
    peer_name = f"SequentialFeatureSelector, scaled from {FORWARD_SAMPLE} columns"
    line(peer_name, f"{n_scored(n_columns):,}", scaled, "1x")
    line("Panel search", f"{ours().facts.subsets:,}", time, f"{scaled / time:,.0f}x")


def run() -> None:
    colon = public_table("colon", "Class", [1])
    with threadpool_limits(1):
        all_pairs_and_triples(wisconsin())
        forward_search("colon" if colon else "a synthetic table", colon or synthetic(62, 2000, [1]))
