from itertools import product

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from knnflow.method.metrics import measure
from knnflow.method.outcome import Outcome
from knnflow.method.threshold import apply_threshold, choose_threshold
from knnflow.method.uncertainty import paired_p_value, permutation_p_value, wilson_interval


def measured(labels, predicted, share, groups=None, classes="ab"):
    groups = np.arange(len(labels)) if groups is None else groups
    outcome = Outcome(predicted, share, share)
    return measure(labels, groups, outcome, classes=classes, positive=1, seed=1)


def test_the_tutorials_holdout_has_its_known_wilson_interval():
    assert np.round(wilson_interval(8 / 189, 189), 3).tolist() == [0.022, 0.081]
    for wrong in (0, 8, 189):
        expected = binomtest(wrong, 189).proportion_ci(method="wilson")
        assert wilson_interval(wrong / 189, 189) == pytest.approx(tuple(expected))


def test_metrics_equal_scikit_learns():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, 300)
    predicted = np.where(rng.random(300) < 0.7, labels, rng.integers(0, 3, 300))
    share = (rng.integers(0, 4, 300) + 2 * (predicted == 1)) / 5
    ill, called = labels == 1, predicted == 1
    expected = {
        "error": 1 - metrics.accuracy_score(labels, predicted),
        "balanced_error": 1 - metrics.balanced_accuracy_score(labels, predicted),
        "recall_c": metrics.recall_score(labels == 2, predicted == 2),
        "precision_a": metrics.precision_score(labels == 0, predicted == 0),
        "sensitivity": metrics.recall_score(ill, called),
        "specificity": metrics.recall_score(~ill, ~called),
        "ppv": metrics.precision_score(ill, called),
        "npv": metrics.precision_score(~ill, ~called),
        "auc": metrics.roc_auc_score(ill, share),
        "brier": metrics.brier_score_loss(ill, share),
    }
    found = measured(labels, predicted, share, classes="abc")
    for name, value in expected.items():
        assert found[name].value == pytest.approx(value), name
        assert value - 0.11 < found[name].low < value < found[name].high < value + 0.11, name


def test_a_perfect_score_still_has_an_interval_and_an_undefined_one_has_none():
    labels = np.arange(20) % 2
    found = measured(labels, labels, labels * 1.0, classes="abc")
    assert found["auc"].low < 0.8
    assert found["balanced_error"].high == pytest.approx(wilson_interval(0, 10)[1] / 2**0.5)
    assert np.isnan(found["recall_c"]).all()


def test_repeating_each_patients_row_does_not_narrow_the_interval():
    patients = np.arange(1000) // 10
    labels = patients % 2
    predicted = np.where(patients < 20, 1 - labels, labels)
    error = measured(labels, predicted, predicted * 1.0, patients)["error"]
    assert (error.low, error.high) == pytest.approx(wilson_interval(0.2, 100), abs=0.02)


@pytest.mark.parametrize(("first", "second"), [(0, 0), (1, 7), (5, 5), (900, 1000)])
def test_the_paired_test_is_mcnemars_for_independent_rows(first, second):
    wrong = np.repeat([[1, 0], [0, 1], [1, 1], [0, 0]], [first, second, 3, 9], axis=0).astype(bool)
    expected = binomtest(first, first + second).pvalue if first + second else 1
    assert paired_p_value(*wrong.T, np.arange(len(wrong))) == pytest.approx(expected)


def test_the_paired_test_flips_whole_groups():
    rng, groups = np.random.default_rng(1), np.arange(40) // 4
    first, second = rng.random(40) < 0.2, rng.random(40) < 0.5
    differences = np.bincount(groups, 1.0 * first - second)
    flipped = np.array(list(product([-1, 1], repeat=10))) @ differences
    expected = np.mean(np.abs(flipped) >= abs(differences.sum()))
    assert paired_p_value(first, second, groups) == pytest.approx(expected)


def test_a_permutation_p_value_counts_ties_and_the_observation():
    assert permutation_p_value(0.3, np.array([0.1 + 0.2, 0.2, 0.4, 0.5])) == 3 / 5


@pytest.mark.parametrize(
    ("target", "value", "reached", "sensitivity", "specificity"),
    [
        (0.4, 0.5, True, 0.4, 1),
        (0.6, 0.4, True, 0.6, 0.75),
        (0.7, 0.2, True, 0.8, 0.5),
        (0.9, 0.2, False, 0.8, 0.5),
    ],
)
def test_the_threshold_is_the_highest_that_reaches_the_target(
    target, value, reached, sensitivity, specificity
):
    labels, share = np.repeat([1, 0], [5, 4]), np.array([1, 0.6, 0.4, 0.2, 0, 0.4, 0.2, 0, 0])
    predicted = (share > 0.5).astype(np.int64)
    chosen = choose_threshold(labels, predicted, share, positive=1, target=target)
    assert chosen == (target, value, reached, sensitivity, specificity)
    called = apply_threshold(predicted, share, positive=1, threshold=chosen.value)
    np.testing.assert_array_equal(called, share >= value)


def test_the_balanced_errors_interval_covers_the_truth_with_a_small_class():
    rng, labels, covered = np.random.default_rng(0), np.repeat([0, 1, 2], [80, 30, 4]), []
    rates = np.array([0.05, 0.1, 0.3])
    for _ in range(500):
        predicted = np.where(rng.random(len(labels)) < rates[labels], (labels + 1) % 3, labels)
        outcome = Outcome(predicted, *np.full((2, len(labels)), np.nan))
        found = measure(labels, np.arange(114), outcome, classes="abc", positive=None, seed=1)
        covered.append(found["balanced_error"].low <= rates.mean() <= found["balanced_error"].high)
    assert 0.92 < np.mean(covered) < 0.995


def test_a_holdout_of_one_site_claims_little():
    labels = np.arange(200) % 2
    predicted = np.where(np.arange(200) < 60, 1 - labels, labels)
    found = measured(labels, predicted, predicted * 1.0, np.zeros(200, np.int64))
    assert found["error"] == pytest.approx((0.3, *wilson_interval(0.3, 1)))
    assert found["auc"].low < 0.5
