import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from knnflow import KNeighborsSearchCV, estimator

SCALERS = {
    "minmax": MinMaxScaler(),
    "standard": StandardScaler(),
    "robust": RobustScaler(),
    "none": "passthrough",
}


@parametrize_with_checks([KNeighborsSearchCV(cv=3, random_state=0)])
def test_scikit_learns_estimator_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("scaling", SCALERS)
def test_every_split_scores_as_in_grid_search(scaling, n_classes):
    X, y = make_classification(150, 12, n_informative=6, n_classes=n_classes, random_state=0)
    X *= np.geomspace(1, 20, 12)
    X[np.arange(0, 150, 5), np.arange(30) % 12] = np.nan
    axes = {"distance": ["euclidean", "manhattan"], "weights": ["uniform", "distance"]}
    axes |= {"n_features": [4, 9], "k": [2, 7]}
    names = ["knn__metric", "knn__weights", "rank__k", "knn__n_neighbors"]
    cv = StratifiedShuffleSplit(3, test_size=0.3, random_state=0)
    steps = [("impute", SimpleImputer(strategy="median")), ("scale", SCALERS[scaling])]
    steps += [("rank", SelectKBest()), ("knn", KNeighborsClassifier(algorithm="kd_tree"))]

    ours = KNeighborsSearchCV(**axes, scaling=scaling, cv=cv, vote_ties="first").fit(X, y)

    cells = [
        {name: [cell[axis]] for name, axis in zip(names, axes, strict=True)}
        for cell in ours.cv_results_["params"]
    ]
    theirs = GridSearchCV(Pipeline(steps), cells, cv=cv, refit=lambda _: ours.best_index_).fit(X, y)
    for key in [*(f"split{i}_test_score" for i in range(3)), "mean_test_score", "std_test_score"]:
        np.testing.assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], atol=1e-12)
    np.testing.assert_array_equal(ours.predict(X + 0.3), theirs.predict(X + 0.3))
    np.testing.assert_allclose(ours.predict_proba(X + 0.3), theirs.predict_proba(X + 0.3))


def test_threads_change_no_result_and_a_pickle_predicts_the_same():
    X, y = load_breast_cancer(return_X_y=True)
    one, two = (KNeighborsSearchCV(cv=9, random_state=1, n_jobs=n).fit(X, y) for n in (1, 2))
    pd.testing.assert_frame_equal(pd.DataFrame(one.cv_results_), pd.DataFrame(two.cv_results_))
    predicted = one.predict(X)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(one)).predict(X), predicted)


def test_reordering_a_frames_columns_changes_nothing_even_when_features_tie():
    rng, y = np.random.default_rng(0), np.array(["no", "yes"] * 30)
    X = pd.DataFrame(rng.integers(0, 2, (60, 12)), columns=list("abcdefghijkl"))
    forward, backward = (
        KNeighborsSearchCV(cv=20, random_state=1).fit(frame, y) for frame in (X, X.iloc[:, ::-1])
    )
    assert (forward.cv_results_["mean_test_score"] == backward.cv_results_["mean_test_score"]).all()
    assert forward.predict(X).tolist() == backward.predict(X.iloc[:, ::-1]).tolist()


@pytest.mark.parametrize("cv", [30, GroupKFold(5)])
def test_groups_stay_on_one_side(cv):
    patients = np.arange(450) // 3
    X = np.random.default_rng(0).normal(size=(150, 4))[patients]
    search = KNeighborsSearchCV(4, 1, cv=cv, random_state=0)
    search.fit(X, patients % 2, groups=[f"p{number}" for number in patients])
    assert search.best_score_ == pytest.approx(0.5, abs=0.1)


def test_a_wrong_parameter_is_named():
    with pytest.raises(ValueError, match='Did you mean "robust"'):
        KNeighborsSearchCV(scaling="robost").fit(*load_breast_cancer(return_X_y=True))


def test_only_a_long_fit_shows_progress(capsys, monkeypatch):
    search, table = KNeighborsSearchCV(3, 3, cv=5), load_breast_cancer(return_X_y=True)
    for delay, shown in ((1000, False), (0, True)):
        monkeypatch.setattr(estimator, "SECONDS_BEFORE_PROGRESS", delay)
        search.fit(*table)
        assert ("5/5" in capsys.readouterr().err) == shown


def test_the_python_interface_imports_no_snakemake():
    code = "import sys; from knnflow import *; print('snakemake' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_copied_rows_with_no_signal_score_at_chance():
    originals = np.arange(450) // 3
    X = np.random.default_rng(0).normal(size=(150, 4))[originals]
    search = KNeighborsSearchCV(4, 1, cv=30, random_state=0).fit(X, originals % 2)
    assert search.best_score_ == pytest.approx(0.5, abs=0.1)
