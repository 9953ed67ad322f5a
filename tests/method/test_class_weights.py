import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from knnflow.method.neighbours import Neighbours
from knnflow.method.objectives import auto_objective
from knnflow.method.voting import balanced_weights


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_weighing_classes_alike_divides_scikit_learns_shares_by_the_class_sizes(weights):
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [211, 53, 17])
    values, queries = rng.normal(size=(281, 3)) + labels[:, None] / 2, rng.normal(size=(200, 3))
    shares = KNeighborsClassifier(9, weights=weights).fit(values, labels).predict_proba(queries)
    rules = {"n_classes": 3, "vote_ties": "first", "class_weights": balanced_weights(labels, 3)}
    neighbours = Neighbours(values, labels, np.ones(3), **rules)

    votes = neighbours.vote(queries, k=9, distance="euclidean", weights=weights, listed=9)
    [(_, in_grid)] = neighbours.predict_grid(
        queries, counts=[3], ks=[3, 9], distance="euclidean", weights=[weights]
    )

    expected = (shares / np.bincount(labels)).argmax(axis=1)
    assert (expected != shares.argmax(axis=1)).sum() > 20
    np.testing.assert_array_equal(votes.predicted, expected)
    np.testing.assert_array_equal(in_grid[:, 0, 0, 1], expected)
    np.testing.assert_allclose(votes.shares, shares, atol=1e-11)
    np.testing.assert_allclose(votes.voter_shares.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("n_rare", "objective"),
    [(1, "error"), (2, "balanced_error"), (29, "balanced_error"), (30, "error")],
)
def test_a_rare_class_is_weighed_up_unless_it_cannot_be_scored(n_rare, objective):
    assert auto_objective((np.arange(100) < n_rare).astype(int)) == objective
