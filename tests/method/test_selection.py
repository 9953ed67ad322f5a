import numpy as np
import pytest

from knnflow.method.grid import Errors, Grid
from knnflow.method.selection import select_cell

GRID = Grid(["minmax"], ["anova"], ["euclidean"], ["uniform"], [2, 4], [3, 5])


def errors_of(error, balanced=None):
    error = np.array(error, float)
    sizes = np.full(len(error), 200), np.full(len(error), 100)
    return Errors(
        {"error": error, "balanced_error": error if balanced is None else np.array(balanced)},
        *sizes,
    )


def select(*chunks, metric="error", rule="best"):
    return select_cell(lambda: chunks, GRID, metric=metric, rule=rule)


def test_the_standard_error_allows_for_overlapping_splits():
    error = np.random.default_rng(0).random((1000, 4))
    spread = error.std(axis=0, ddof=1)
    np.testing.assert_allclose(
        select(errors_of(error)).standard_errors["error"], spread * np.sqrt(1 / 1000 + 100 / 200)
    )


def test_tied_means_go_to_fewer_features_then_larger_k():
    assert select(errors_of([[0.1, 0.3, 0.2, 0.1], [0.2, 0.0, 0.1, 0.2]])).selected == 1
    assert select(errors_of([[0.1, 0.3, 0.2, 0.1], [0.2, 0.1, 0.1, 0.2]])).selected == 0


def test_one_se_takes_the_simplest_cell_that_the_paired_splits_cannot_tell_from_the_best():
    # Cell 1 is worse by little but in every split; cell 0 is worse by more, erratically.
    best = np.array([0.1, 0.3, 0.1, 0.3])
    errors = errors_of(
        np.array([best + np.array([0.1, -0.06] * 2), best + 0.01, best + 0.5, best]).T
    )
    assert select(errors).selected == 3
    assert select(errors, rule="one_se").selected == 0
    assert select(errors).tied_with_best.tolist() == [True, False, False, True]


def test_the_metric_decides():
    errors = errors_of([[0.1, 0.2, 0.3, 0.4]] * 2, balanced=[[0.5, 0.4, 0.3, 0.4]] * 2)
    assert select(errors, metric="balanced_error").selected == 2


@pytest.mark.parametrize("size", [1, 7, 64])
def test_chunking_changes_no_digit(size):
    error = np.random.default_rng(0).random((100, 4))
    chunked = select(*(errors_of(error[at : at + size]) for at in range(0, 100, size)))
    np.testing.assert_equal(chunked.columns(), select(errors_of(error)).columns())
