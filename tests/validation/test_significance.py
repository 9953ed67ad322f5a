from itertools import product

import numpy as np
import pytest
from scipy.stats import binomtest, norm
from sklearn.metrics import balanced_accuracy_score
from validations import answered, held_out, in_folds

from knnflow.validation import significance
from knnflow.validation.significance import compare_aucs, compare_errors, permutation_p_value
from knnflow.validation.statistic import area_under_roc


def compared(validation, first_wrong, second_wrong, metric="error"):
    models = (answered(validation.labels ^ wrong) for wrong in (first_wrong, second_wrong))
    return compare_errors(validation, *models, metric)


def compared_areas(validation, *scores):
    return compare_aucs(validation, *(area_under_roc(validation, np.atleast_2d(s)) for s in scores))


@pytest.mark.parametrize(("first", "second"), [(0, 0), (1, 7), (5, 5), (900, 1000)])
def test_the_paired_test_is_mcnemars_for_independent_rows(first, second):
    wrong = np.repeat([[1, 0], [0, 1], [1, 1], [0, 0]], [first, second, 3, 9], axis=0)
    expected = binomtest(first, first + second).pvalue if first + second else 1
    found = compared(held_out(np.arange(len(wrong)) % 2), *wrong.T)
    assert found == pytest.approx(
        ((second - first) / len(wrong), first, second, expected, "mcnemar")
    )


@pytest.mark.parametrize("metric", ["error", "balanced_error"])
@pytest.mark.parametrize("rows_per_group", [1, 4])
def test_the_paired_test_tries_every_flip_of_whole_groups(metric, rows_per_group):
    rng, groups = np.random.default_rng(1), np.arange(13 * rows_per_group) // rows_per_group
    labels = (np.arange(len(groups)) % 3 == 1) * 1
    first, second = rng.random(len(groups)) < 0.2, rng.random(len(groups)) < 0.6
    weights = 1 if metric == "error" else 1 / np.bincount(labels)[labels]
    differences = np.bincount(groups, (1.0 * first - second) * weights)
    flipped = np.array(list(product([-1, 1], repeat=13))) @ differences
    expected = np.mean(np.abs(flipped) >= abs(differences.sum()) - 1e-12)
    assert compared(held_out(labels, groups), first, second, metric).p_value == pytest.approx(
        expected
    )


def test_the_difference_is_on_the_metric_that_was_chosen():
    labels = (np.arange(200) < 20) * 1
    alarmist, majority = np.arange(200) >= 180, labels == 1
    assert compared(held_out(labels), alarmist, majority).p_value == 1
    found = compared(held_out(labels), alarmist, majority, "balanced_error")
    expected = balanced_accuracy_score(labels, labels ^ alarmist) - 0.5
    assert found.difference == pytest.approx(expected)
    assert found.p_value < 0.001


def test_a_test_too_costly_to_be_exact_is_close_to_it(monkeypatch):
    wrong = np.random.default_rng(0).random((2, 4000)) < [[0.2], [0.22]]
    validation = held_out((np.arange(4000) % 7 < 2) * 1)
    exact = compared(validation, *wrong, "balanced_error")
    monkeypatch.setattr(significance, "MOST_SUMS", 1000)
    normal = compared(validation, *wrong, "balanced_error")
    assert (exact.test, normal.test) == ("sign_flip", "normal")
    assert normal.p_value == pytest.approx(exact.p_value, rel=0.02)


def test_repeating_the_same_answers_adds_no_evidence():
    labels, wrong = np.arange(100) % 2, np.random.default_rng(0).random((2, 100)) < [[0.2], [0.3]]
    often = compared(in_folds(labels, repeats=10), *np.repeat(wrong[:, None], 10, axis=1))
    once = compared(held_out(labels), *wrong)
    assert often[:3] == pytest.approx(once[:3])
    better, worse = once.only_selected_wrong, once.only_model_wrong
    assert often.p_value > 2 * norm.sf(abs(better - worse) / (better + worse) ** 0.5)


@pytest.mark.parametrize("repeats", [1, 3])
def test_under_folds_a_better_model_is_told_from_a_worse_one(repeats):
    rng, labels = np.random.default_rng(0), np.arange(300) % 2
    validation = in_folds(labels, repeats=repeats)
    noise = rng.normal(size=300) + rng.normal(0, 0.5, (2, repeats, 300))
    good, poor = noise[0] + 2 * (labels - 0.5), noise[1] + 0.8 * (labels - 0.5)
    assert compared(validation, (good > 0) != labels, (poor > 0) != labels).p_value < 0.01
    assert compared_areas(validation, good, poor).auc_high < 0


def test_the_paired_auc_of_a_holdout_is_delongs():
    rng, labels = np.random.default_rng(0), (np.arange(90) < 30) * 1
    scores = (rng.normal(size=90) + rng.normal(size=(2, 90)) + [[1], [2]] * labels).round()
    outranks = (np.sign(scores[:, :30, None] - scores[:, None, 30:]) + 1) / 2
    covariance = np.cov(outranks.mean(axis=2)) / 30 + np.cov(outranks.mean(axis=1)) / 60
    contrast = np.array([-1, 1])
    difference, se = (
        contrast @ outranks.mean(axis=(1, 2)),
        (contrast @ covariance @ contrast) ** 0.5,
    )
    expected = (difference, *norm.interval(0.95, difference, se), 2 * norm.sf(abs(difference) / se))
    assert compared_areas(held_out(labels), *scores) == pytest.approx((*expected, "delong"))


def test_a_perfect_score_on_four_rows_does_not_beat_guessing():
    labels = np.arange(4) % 2
    found = compared_areas(held_out(labels), labels * 1.0, np.zeros(4))
    assert found.auc_difference == -0.5
    assert found.auc_p_value > 0.05


def test_a_permutation_p_value_counts_ties_and_the_observation():
    assert permutation_p_value(0.3, np.array([0.1 + 0.2, 0.2, 0.4, 0.5])) == 3 / 5
