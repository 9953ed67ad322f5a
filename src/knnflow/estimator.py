"""The pipeline's search as a scikit-learn classifier."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from threading import Event
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import check_cv
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from knnflow.config.file import read_config
from knnflow.data.cleaning.copies import chance_explains_copies, identical_rows
from knnflow.data.cleaning.groups import first_of_group
from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.classifier import fit_classifier
from knnflow.method.grid import Errors, Grid, fit_grid
from knnflow.method.neighbours import Votes
from knnflow.method.ranking import rank_features
from knnflow.method.scaling import impute, medians
from knnflow.method.search import Search
from knnflow.method.selection import Selection, select_cell
from knnflow.method.splits import Split, Splitter, Stream, number_groups

SECONDS_BEFORE_PROGRESS = 2


class KNeighborsSearchCV(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A k-nearest-neighbour classifier that chooses its own feature count and k.

    Imputation (by the median), scaling and ranking are fitted again inside each split. The
    winning cell is then fitted to all rows.

    Parameters
    ----------
    n_features, k : "auto", int or list of int
        The numbers of top-ranked features, and of neighbours, to try.
    scaling : {"minmax", "standard", "robust", "none"} or a list of them
    ranking : {"anova", "mrmr"} or a list of them
    distance : {"euclidean", "manhattan"} or a list of them
    weights : {"uniform", "distance"} or a list of them
    cv : int, splitter or iterable of (train, test) pairs
        An int is a number of stratified Monte Carlo splits, which keep `groups` and copied
        rows on one side.
    fraction : float
        The share of the rows that each Monte Carlo split scores.
    vote_ties : {"nearest", "first"}
        "first" gives a tied vote to the first class, as `KNeighborsClassifier` does.
    metric : {"error", "balanced_error"}
        Scores are one minus this.
    rule : {"best", "one_se"}
        "one_se" takes the simplest cell that cannot be told from the best.
    random_state : int, RandomState or None
        An int draws the splits that the pipeline draws with that `seed`.
    n_jobs : int or None
        The number of threads; -1 is all cores. It changes no result.
    progress : bool
        Whether to show a bar once a fit has taken two seconds.

    Attributes
    ----------
    best_params_ : dict
    best_score_ : float
        The winner's mean score. It had the luck to win, so judge it on other rows.
    best_index_ : int
    cv_results_ : dict of arrays
        As in `GridSearchCV`, and `se_test_score`, corrected for the overlap of the splits.
    selected_features_ : array of int
        The positions of the columns used, best first.
    classes_, n_features_in_, feature_names_in_, n_splits_
        As elsewhere in scikit-learn.
    """

    def __init__(
        self,
        n_features: str | int | Sequence[int] = "auto",
        k: str | int | Sequence[int] = "auto",
        *,
        scaling: str | Sequence[str] = "minmax",
        ranking: str | Sequence[str] = "anova",
        distance: str | Sequence[str] = "euclidean",
        weights: str | Sequence[str] = "uniform",
        cv: Any = 1000,
        fraction: float = 0.3333,
        vote_ties: str = "nearest",
        metric: str = "error",
        rule: str = "best",
        random_state: Any = None,
        n_jobs: int | None = None,
        progress: bool = True,
    ) -> None:
        self.n_features = n_features
        self.k = k
        self.scaling = scaling
        self.ranking = ranking
        self.distance = distance
        self.weights = weights
        self.cv = cv
        self.fraction = fraction
        self.vote_ties = vote_ties
        self.metric = metric
        self.rule = rule
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Search the grid, and fit the winner. Rows with the same `groups` stay on one side."""
        axes = self._validated_axes()
        X, y = validate_data(
            self, X, y, dtype=np.float64, ensure_all_finite="allow-nan", ensure_min_samples=2
        )
        check_classification_targets(y)
        check_consistent_length(y, groups)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, so there is nothing to tell apart.")
        by_name = np.argsort(getattr(self, "feature_names_in_", np.arange(self.n_features_in_)))
        values = np.take(X, by_name, axis=1)

        self.n_splits_, draw, n_reference = self._splits(np.asarray(X), y, labels, groups)
        grid = fit_grid(**axes, n_columns=self.n_features_in_, n_reference=n_reference)
        with threadpool_limits(1):
            errors = self._score(Search(values, labels, grid, vote_ties=self.vote_ties), draw)
        selection = select_cell(lambda: [errors], grid, metric=self.metric, rule=self.rule)
        self.cv_results_ = self._tabulate(grid, errors, selection)
        self.best_index_, self.best_score_ = selection.selected, 1 - selection.mean(self.metric)
        cell = grid.cells()[self.best_index_]
        self.best_params_ = cell._asdict()

        complete = impute(values, medians(values))
        columns, _ = rank_features(complete, labels, cell.ranking, cell.n_features)
        self.selected_features_ = by_name[columns]
        self._classifier = fit_classifier(
            values[:, columns],
            labels,
            n_classes=len(self.classes_),
            vote_ties=self.vote_ties,
            **cell.voting(),
        )
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Give each row's class."""
        predicted = self._vote(X).predicted
        return np.asarray(self.classes_[predicted])

    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Give each class's share of each row's votes, in the order of `classes_`."""
        return self._vote(X).shares

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _validated_axes(self) -> dict[str, Any]:
        """Hold the parameters to the same rules as the settings of the same names."""
        given = {name: np.asarray(getattr(self, name), object).tolist() for name in Grid._fields}
        search = given | {"fraction": self.fraction, "vote_ties": self.vote_ties}
        select = {"metric": self.metric, "rule": self.rule}
        config = read_config([], {"search": search, "select": select})
        return {name: getattr(config.search, name) for name in Grid._fields}

    def _splits(
        self, X: FloatArray, y: ArrayLike, labels: IntArray, groups: ArrayLike | None
    ) -> tuple[int, Callable[[int], Split], int]:
        """Give the number of splits, a way to draw one, and the smallest reference set's size."""
        if not isinstance(self.cv, Integral):
            rows, pairs = np.arange(len(labels)), check_cv(self.cv, y, classifier=True)
            splits = [Split(rows[train], rows[test]) for train, test in pairs.split(X, y, groups)]
            if not splits:
                raise ValueError("cv gave no splits. A generator can be used only once.")
            return len(splits), splits.__getitem__, min(len(split.reference) for split in splits)
        if int(self.cv) < 1:
            raise ValueError(f"cv is {self.cv}. It should be at least 1.")
        seed = self.random_state
        splitter = Splitter(
            labels,
            _rows_that_belong_together(X, groups),
            fraction=self.fraction,
            seed=int(seed)
            if isinstance(seed, Integral)
            else check_random_state(seed).randint(2**31),
            stream=Stream.SEARCH,
        )
        return int(self.cv), splitter.draw, splitter.smallest_reference()

    def _score(self, search: Search, draw: Callable[[int], Split]) -> Errors:
        n_threads = min(effective_n_jobs(self.n_jobs), self.n_splits_)
        bar = tqdm(
            total=self.n_splits_,
            unit="split",
            delay=SECONDS_BEFORE_PROGRESS,
            disable=not self.progress,
        )
        abandoned = Event()

        def on_split() -> None:
            bar.update()
            if abandoned.is_set():
                raise InterruptedError

        def score(numbers: Iterable[int]) -> Errors:
            return search.score(map(draw, numbers), on_split)

        with bar, ThreadPoolExecutor(n_threads) as pool:
            try:
                parts = list(pool.map(score, np.array_split(range(self.n_splits_), n_threads)))
            finally:
                # Threads do not see Ctrl-C, and would otherwise run to the end.
                abandoned.set()
        return Errors._make(np.concatenate(column) for column in zip(*parts, strict=True))

    def _tabulate(self, grid: Grid, errors: Errors, selection: Selection) -> dict[str, Any]:
        scores = 1 - getattr(errors, self.metric)
        means = 1 - getattr(selection, f"mean_{self.metric}")
        return {
            "params": [cell._asdict() for cell in grid.cells()],
            **{f"param_{axis}": column for axis, column in grid.columns().items()},
            **{f"split{number}_test_score": row for number, row in enumerate(scores)},
            "mean_test_score": means,
            "std_test_score": scores.std(axis=0),
            "se_test_score": selection.se if self.metric == "error" else selection.balanced_se,
            "rank_test_score": rankdata(-means.round(12), method="min"),
        }

    def _vote(self, X: ArrayLike) -> Votes:
        check_is_fitted(self)
        rows = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        return self._classifier.vote(rows[:, self.selected_features_])


def _rows_that_belong_together(values: FloatArray, groups: ArrayLike | None) -> IntArray:
    links = [] if groups is None else [number_groups(column_or_1d(groups))]
    copies = identical_rows(values)
    if copies.max() >= 0 and not chance_explains_copies(values.T, len(values)):
        links.append(copies)
    return first_of_group(links, len(values))
