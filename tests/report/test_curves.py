import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.calibration import calibration_curve
from sklearn.metrics import average_precision_score, precision_recall_curve, roc_curve

from knnflow.method.curves import (
    average_precision,
    calibration_points,
    precision_recall_points,
    roc_points,
)


@pytest.fixture(params=[1, 5, 10, 1000], ids="k={}".format)
def votes(request):
    """Vote shares: heavily tied for small k, and on the bins' edges for k = 5 and 10."""
    random = np.random.default_rng(request.param)
    chance = random.random(300)
    return random.random(300) < chance, random.binomial(request.param, chance) / request.param


def test_roc_points_equal_scikit_learns(votes):
    assert_allclose(roc_points(*votes), roc_curve(*votes, drop_intermediate=False)[:2])


def test_precision_recall_points_and_their_area_equal_scikit_learns(votes):
    precision, recall, _ = precision_recall_curve(*votes)
    points = precision_recall_points(*votes)
    assert_allclose(points, [recall[-2::-1], precision[-2::-1]])
    assert average_precision(*points) == pytest.approx(average_precision_score(*votes))


@pytest.mark.parametrize("n_bins", [5, 10])
def test_calibration_points_equal_scikit_learns(votes, n_bins):
    mean_shares, members, rows = calibration_points(*votes, n_bins=n_bins)
    assert_allclose([members / rows, mean_shares], calibration_curve(*votes, n_bins=n_bins))
    assert rows.sum() == len(votes[0])
