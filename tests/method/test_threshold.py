import numpy as np
import pytest

from knnflow.method.threshold import HeldOut, apply_threshold, choose_threshold


@pytest.mark.parametrize(
    ("target", "value", "reached", "sensitivity", "specificity"),
    [
        (0.4, 0.5, True, 0.4, 1),
        (0.6, 0.4, True, 0.6, 0.75),
        (0.7, 0.2, True, 0.8, 0.5),
        (0.9, 0.5, False, 0.4, 1),
    ],
)
def test_the_threshold_is_the_highest_that_reaches_the_target(
    target, value, reached, sensitivity, specificity
):
    labels, share = np.repeat([1, 0], [5, 4]), np.array([1, 0.6, 0.4, 0.2, 0, 0.4, 0.2, 0, 0])
    predicted = (share > 0.5).astype(np.int64)
    chosen = choose_threshold(
        labels, HeldOut(np.arange(9), predicted, share), positive=1, target=target
    )
    assert chosen == (target, value, reached, sensitivity, specificity)
    called = apply_threshold(predicted, share, positive=1, threshold=chosen.value)
    np.testing.assert_array_equal(called, share >= value)


@pytest.mark.parametrize("last_case", [0, 0.001])
def test_a_target_out_of_reach_buys_no_sliver_with_most_of_the_specificity(last_case):
    cases = [0.6] * 10 + [0.3] * 8 + [0.02, last_case]
    others = [0.3] * 50 + [0.02] * 800 + [0.001] * 150
    labels, share = np.repeat([1, 0], [20, 1000]), np.array(cases + others)
    held_out = HeldOut(np.arange(1020), (share > 0.5).astype(np.int64), share)
    assert choose_threshold(labels, held_out, positive=1, target=1) == (1, 0.3, False, 0.9, 0.95)
