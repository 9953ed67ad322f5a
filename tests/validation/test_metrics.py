import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics
from validations import answered, held_out, in_folds

from knnflow.validation import bootstrap
from knnflow.validation.events import too_few_events
from knnflow.validation.intervals import wilson_interval
from knnflow.validation.metrics import METRICS, measure, metric_named


def measured(labels, predicted, share, groups=None, classes="ab"):
    return measure(held_out(labels, groups, classes), answered(share, predicted))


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
    assert np.isnan(found["recall_c"][:3]).all()


def test_repeating_each_patients_row_does_not_narrow_the_interval():
    patients = np.arange(1000) // 10
    labels = patients % 2
    predicted = np.where(patients < 20, 1 - labels, labels)
    error = measured(labels, predicted, predicted * 1.0, patients)["error"]
    assert (error.low, error.high) == pytest.approx(wilson_interval(0.2, 100), abs=0.02)


def test_the_balanced_errors_interval_covers_the_truth_with_a_small_class():
    rng, labels, covered = np.random.default_rng(0), np.repeat([0, 1, 2], [80, 30, 4]), []
    rates = np.array([0.05, 0.1, 0.3])
    for _ in range(500):
        predicted = np.where(rng.random(len(labels)) < rates[labels], (labels + 1) % 3, labels)
        found = measured(labels, predicted, np.full(114, np.nan), classes="abc")
        covered.append(found["balanced_error"].low <= rates.mean() <= found["balanced_error"].high)
    assert 0.92 < np.mean(covered) < 0.995


def test_a_holdout_of_one_site_claims_little():
    labels = np.arange(200) % 2
    predicted = np.where(np.arange(200) < 60, 1 - labels, labels)
    found = measured(labels, predicted, predicted * 1.0, np.zeros(200, np.int64))
    assert found["error"][:3] == pytest.approx((0.3, *wilson_interval(0.3, 1)))
    assert found["auc"].low < 0.5


@pytest.mark.parametrize("rows_per_group", [1, 4])
def test_the_normal_intervals_of_a_large_holdout_are_the_bootstraps(rows_per_group, monkeypatch):
    rng, groups = np.random.default_rng(0), np.arange(1600) // rows_per_group
    labels = groups % 2
    share = 1 / (1 + np.exp(0.5 - labels - rng.normal(size=1600)[groups]))
    resampled = measured(labels, None, share, groups)
    monkeypatch.setattr(bootstrap, "MOST_RESAMPLED_ROWS", 1000)
    analytic = measured(labels, None, share, groups)
    assert resampled["auc"].interval.endswith("bootstrap")
    assert analytic["auc"].interval.endswith("normal")
    for name, (_, low, high, *_) in resampled.items():
        assert analytic[name][1:3] == pytest.approx((low, high), abs=0.06 * (high - low)), name


def test_under_folds_a_proportion_is_the_mean_of_the_repeats():
    rng, labels = np.random.default_rng(0), np.arange(90) % 3 // 2
    answers = answered(rng.random((3, 90)) * 0.7 + 0.3 * labels)
    found = measure(in_folds(labels), answers)["sensitivity"]
    expected = np.mean([metrics.recall_score(labels, called) for called in answers.predicted])
    assert (found.value, found.events, found.total) == pytest.approx((expected, 30 * expected, 30))


def test_repeats_are_not_new_rows():
    labels = np.arange(100) % 2
    share = np.random.default_rng(0).random(100) * 0.7 + 0.3 * labels
    once = measure(held_out(labels), answered(share))
    often = measure(in_folds(labels, repeats=10), answered(np.tile(share, (10, 1))))
    for name in ("error", "balanced_error", "sensitivity", "ppv", "auc", "calibration_slope"):
        assert often[name].high - often[name].low > once[name].high - once[name].low, name


def test_the_interval_allows_for_models_that_differ_from_fold_to_fold():
    """Each fit finds its own share of the cases, and so will the delivered model."""
    rng, labels, covered = np.random.default_rng(0), np.arange(300) % 2, []
    validation = in_folds(labels)
    for _ in range(300):
        *of_fits, of_delivered = rng.normal(0.6, 0.12, 16)
        called = rng.random(300) < np.array(of_fits)[validation.fits]
        [found] = METRICS["sensitivity"].estimate(validation, answered(called * 1.0))
        covered.append(found.low <= of_delivered <= found.high)
    assert 0.9 < np.mean(covered) < 0.98


def test_under_folds_the_auc_pairs_rows_of_one_fold_only():
    rng, labels = np.random.default_rng(0), np.arange(83) % 4 // 3
    validation = in_folds(labels)
    share = (rng.integers(0, 4, (3, 83)) + labels + validation.folds) / 9
    areas, pairs = [], []
    for repeat, fold in np.ndindex(3, 5):
        rows = validation.folds[repeat] == fold
        areas.append(metrics.roc_auc_score(labels[rows], share[repeat, rows]))
        pairs.append(np.bincount(labels[rows]).prod())
    found = measure(validation, answered(share))["auc"]
    assert found.value == pytest.approx(np.average(areas, weights=pairs))


def test_the_majority_baseline_is_at_chance_although_its_pooled_scores_are_below_it():
    labels = (np.arange(60) < 7) * 1
    validation = in_folds(labels)
    share = np.array([[labels[fold != own].mean() for own in fold] for fold in validation.folds])
    assert metrics.roc_auc_score(labels, share[0]) < 0.45
    found = measure(validation, answered(share))
    assert found["auc"].value == 0.5
    assert np.isnan(found["calibration_slope"].value)


def test_a_metric_is_found_by_its_name_in_the_results_and_shown_as_declared():
    assert metric_named("recall_auc") is METRICS["recall"]
    assert metric_named("error").show(8 / 189) == "4.2%"
    assert metric_named("calibration_intercept").show(-0.256) == "−0.26"
    with pytest.raises(KeyError):
        metric_named("accuracy")


def test_under_a_hundred_events_are_too_few_and_a_group_counts_once():
    labels = np.repeat([0, 1], [300, 100])
    assert too_few_events(held_out(labels)) is None
    assert too_few_events(held_out(labels[:-1]))[:2] == (True, 99)
    assert too_few_events(held_out(1 - labels, np.arange(400) // 4))[:2] == (False, 25)
