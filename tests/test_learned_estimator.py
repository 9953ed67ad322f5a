import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine, make_classification
from sklearn.metrics import recall_score
from sklearn.utils.estimator_checks import check_estimator

from knnflow.estimators.learned import LearnedKNeighborsClassifier


def test_it_passes_scikit_learns_checks():
    check_estimator(LearnedKNeighborsClassifier(), on_skip=None)


def test_balanced_weights_find_a_rare_class_and_leave_the_probabilities_alone():
    X, y = make_classification(1500, 6, weights=[0.95], class_sep=0.6, random_state=0)
    plain, balanced = (
        LearnedKNeighborsClassifier(weights).fit(X[:700], y[:700]) for weights in (None, "balanced")
    )
    found = [recall_score(y[700:], model.predict(X[700:])) for model in (plain, balanced)]
    assert found[1] > found[0] + 0.2
    np.testing.assert_array_equal(plain.predict_proba(X[700:]), balanced.predict_proba(X[700:]))


def test_weights_by_name_go_to_their_classes():
    X, y = load_wine(return_X_y=True)
    model = LearnedKNeighborsClassifier({10: 0, 9: 0}).fit(X, y + 9)
    assert set(model.predict(X)) == {11}
    with pytest.raises(ValueError, match="class_weight"):
        model.set_params(class_weight={9: -1}).fit(X, y + 9)


def test_names_and_order_of_columns_change_nothing():
    X, y = load_wine(return_X_y=True)
    frame = pd.DataFrame(X[:, ::-1]).add_prefix("x").assign(constant=1)
    by_place, by_name = (LearnedKNeighborsClassifier().fit(table, y) for table in (X, frame))
    np.testing.assert_array_equal(by_place.predict_proba(X), by_name.predict_proba(frame))
    expected = [*by_place.feature_importances_[::-1], 0]
    np.testing.assert_allclose(by_name.feature_importances_, expected)
