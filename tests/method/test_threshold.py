import numpy as np
import pytest

from knnflow.method.threshold import apply_threshold, choose_threshold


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
