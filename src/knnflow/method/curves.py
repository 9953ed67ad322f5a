"""The points of ROC, precision-recall and calibration curves, for one class against the rest."""

import numpy as np

from knnflow.method.arrays import BoolArray, FloatArray, IntArray


def roc_points(is_member: BoolArray, shares: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the false and true positive rates, from (0, 0) to (1, 1).

    There must be rows both inside and outside the class.
    """
    hits, false_alarms = _counts_by_threshold(is_member, shares)
    return np.r_[0.0, false_alarms / false_alarms[-1]], np.r_[0.0, hits / hits[-1]]


def precision_recall_points(
    is_member: BoolArray, shares: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return recall and precision at each distinct share, from the largest down."""
    hits, false_alarms = _counts_by_threshold(is_member, shares)
    return hits / hits[-1], hits / (hits + false_alarms)


def average_precision(recall: FloatArray, precision: FloatArray) -> float:
    """Sum the curve as steps: straight lines between its points would flatter the model."""
    return float(np.diff(recall, prepend=0.0) @ precision)


def calibration_points(
    is_member: BoolArray, shares: FloatArray, *, n_bins: int
) -> tuple[FloatArray, IntArray, IntArray]:
    """Return the mean share, the members and the rows of each equal-width bin that has rows."""
    bins = np.searchsorted(np.linspace(0, 1, n_bins + 1)[1:-1], shares)
    rows = np.bincount(bins, minlength=n_bins)
    members = np.bincount(bins[is_member], minlength=n_bins)
    share_sums = np.bincount(bins, weights=shares, minlength=n_bins)
    used = rows > 0
    return share_sums[used] / rows[used], members[used], rows[used]


def _counts_by_threshold(is_member: BoolArray, shares: FloatArray) -> tuple[IntArray, IntArray]:
    """Count the members and the others whose share reaches each distinct share, largest first."""
    distinct, level = np.unique(-shares, return_inverse=True)
    return (
        np.bincount(level[is_member], minlength=len(distinct)).cumsum(),
        np.bincount(level[~is_member], minlength=len(distinct)).cumsum(),
    )
