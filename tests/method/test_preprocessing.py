import naive
import numpy as np
import pytest
from sklearn.feature_selection import f_classif
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from knnflow.data.reading.wisconsin import wisconsin_table
from knnflow.method.ranking import rank_features
from knnflow.method.scaling import fit_scaler, impute, medians


@pytest.fixture(scope="module")
def wisconsin():
    table = wisconsin_table()
    labels = (table.pop("diagnosis") == "malignant").to_numpy(np.int64)
    return table.columns, table.to_numpy(), labels


def test_wisconsin_has_its_known_f_scores(wisconsin):
    names, values, labels = wisconsin
    order, scores = rank_features(values, labels, "anova", 30)
    ranked = list(zip(names[order], scores.round(2), strict=True))
    assert ranked[:5] + ranked[-1:] == [
        ("concave_points_worst", 964.39),
        ("perimeter_worst", 897.94),
        ("concave_points_mean", 861.68),
        ("radius_worst", 860.78),
        ("perimeter_mean", 697.24),
        ("symmetry_se", 0.02),
    ]


def test_wisconsin_scales_to_the_tutorials_first_row(wisconsin):
    _, values, _ = wisconsin
    [row] = np.flatnonzero((values[:, 0] == 12.32) & (values[:, 1] == 12.39))
    scaled = fit_scaler(values, "minmax").transform(values)[row, :4]
    np.testing.assert_allclose(scaled, [0.2527, 0.09063, 0.2423, 0.13599], atol=5e-5)


@pytest.mark.parametrize(
    ("scaling", "peer"),
    [("minmax", MinMaxScaler), ("standard", StandardScaler), ("robust", RobustScaler)],
)
def test_imputation_and_scaling_equal_scikit_learns(scaling, peer):
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.lognormal(size=(50, 4)), np.arange(50) < 3])
    values[rng.random(values.shape) < 0.2] = np.nan
    complete = impute(values, medians(values))
    expected = peer().fit_transform(SimpleImputer(strategy="median").fit_transform(values))
    np.testing.assert_allclose(
        fit_scaler(complete, scaling).transform(complete), expected, atol=1e-12
    )


def test_f_is_exact_far_from_zero():
    rng = np.random.default_rng(0)
    values, labels = rng.integers(0, 100, (90, 40)).astype(float), rng.integers(0, 4, 90)
    order, scores = rank_features(values + 1e12, labels, "anova", 7)
    expected = f_classif(values, labels)[0]
    np.testing.assert_array_equal(order, np.argsort(-expected)[:7])
    np.testing.assert_allclose(scores, expected[order])


def test_a_constant_column_ranks_last_and_a_perfect_one_first():
    labels = np.array([0, 0, 1, 1])
    values = np.array([[0.1] * 4, [1, 2, 1, 2], [1, 2, 2, 3], labels * 0.3]).T
    order, scores = rank_features(values, labels, "anova", 4)
    assert order.tolist() == [3, 2, 1, 0]
    np.testing.assert_allclose(scores, [np.inf, 2, 0, 0], atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_mrmr_orders_as_the_twin_does(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 3, 45)
    values = (rng.normal(size=(45, 6)) + labels[:, None] / 2) @ rng.normal(size=(6, 25))
    values[:, 7] = -values[:, 3]
    assert rank_features(values, labels, "mrmr", 25)[0].tolist() == naive.rank(
        values, labels, "mrmr"
    )


def test_mrmr_prefers_a_weaker_feature_to_a_near_copy():
    rng, labels = np.random.default_rng(0), np.arange(2000) % 2
    radius, texture = rng.normal(size=(2, 2000)) + np.outer([1, 0.6], labels)
    values = np.column_stack([radius, radius + rng.normal(0, 0.3, 2000), texture])
    assert rank_features(values, labels, "anova", 2)[0].tolist() == [0, 1]
    assert rank_features(values, labels, "mrmr", 2)[0].tolist() == [0, 2]
