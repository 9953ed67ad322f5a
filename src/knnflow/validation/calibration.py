"""Whether a model's probabilities can be taken at their word."""

import numpy as np

from knnflow.method.arrays import TIE, Columns, FloatArray
from knnflow.validation.answers import Validation
from knnflow.validation.intervals import UNDEFINED, Estimate, unbounded, wilson_ends
from knnflow.validation.statistic import divide, sum_by
from knnflow.validation.variance import whole_variance

CERTAINTY = 0.001  # how far a probability of 0 or 1 is moved inwards, to have log-odds
CURVE_POINTS = 41
MOST_STEPS = 100

CALIBRATION_METHOD = (
    "The calibration slope is that of a logistic regression of the outcome on the predicted "
    "log-odds, and the intercept is that of the same regression with the slope fixed at 1; "
    f"predictions of 0 and 1 were taken as {CERTAINTY} and {1 - CERTAINTY}. The calibration curve "
    "is a Gaussian kernel average over the log-odds."
)


def calibration_slope(validation: Validation, probability: FloatArray) -> Estimate:
    """Regress the outcome on the log-odds. Undefined if they are constant or part the classes."""
    is_positive, fits, log_odds = validation.is_positive, validation.fits, _log_odds(probability)
    fit_means = divide(*(sum_by(fits, amounts, fits.max() + 1) for amounts in (log_odds, 1.0)))
    if is_positive.all() or not is_positive.any() or np.allclose(log_odds, fit_means[fits]):
        return UNDEFINED
    inside, outside = log_odds[:, is_positive], log_odds[:, ~is_positive]
    if inside.min() >= outside.max() or inside.max() <= outside.min():
        return UNDEFINED
    log_odds = log_odds - _prevalence_shift(validation)
    return _last_coefficient(validation, np.stack([np.ones(fits.shape), log_odds], axis=-1), 0.0)


def calibration_intercept(validation: Validation, probability: FloatArray) -> Estimate:
    """Give the shift of the log-odds that would make the expected positives the observed ones."""
    if validation.is_positive.all() or not validation.is_positive.any():
        return UNDEFINED
    return _last_coefficient(validation, np.ones((*probability.shape, 1)), _log_odds(probability))


def observed_over_expected(validation: Validation, probability: FloatArray) -> Estimate:
    """Divide the positive rows by the sum of the probabilities, with an interval of its log."""
    observed, expected = validation.is_positive.sum() * len(probability), probability.sum()
    if not observed or not expected:
        return UNDEFINED
    influence = validation.is_positive / observed - probability / expected
    log = unbounded(validation, np.log(observed / expected), influence)
    return Estimate(float(observed / expected), np.exp(log.low), np.exp(log.high), log.interval)


def calibration_curve(validation: Validation, probability: FloatArray) -> Columns:
    """Average the probability and the outcome in a window that slides along the log-odds.

    Both are averaged, so smoothing cannot bend a calibrated model off the diagonal.
    """
    log_odds, n_rows = _log_odds(probability), len(validation.labels)
    width = max(float(log_odds.std()) * n_rows**-0.2, TIE)
    lowest, highest = np.quantile(log_odds, [0.005, 0.995])
    points = []
    for centre in np.unique(np.linspace(lowest, highest, CURVE_POINTS)):
        exponents = ((log_odds - centre) / width) ** 2 / 2
        weights = np.exp(exponents.min() - exponents)
        weights /= weights.sum()
        observed = min(np.sum(weights * validation.is_positive), 1.0)
        spread = whole_variance(validation, weights * (validation.is_positive - observed))
        rows = 1 / np.sum(weights.sum(axis=0) ** 2)
        trials = np.fmin(rows, divide(observed * (1 - observed), spread)) if spread > TIE else rows
        points.append((np.sum(weights * probability), observed, *wilson_ends(observed, trials)))
    return dict(zip(("probability", "observed", "low", "high"), np.array(points).T, strict=True))


def _log_odds(probability: FloatArray) -> FloatArray:
    is_certain = np.minimum(probability, 1 - probability) < np.finfo(float).eps
    inside = np.where(is_certain, np.clip(probability, CERTAINTY, 1 - CERTAINTY), probability)
    return np.asarray(np.log(inside / (1 - inside)))


def _prevalence_shift(validation: Validation) -> FloatArray | float:
    """Give the log-odds by which each fold's training rows differ from all rows.

    The more positives a fold holds, the fewer its model saw, which would drag the slope down.
    """
    if validation.folds is None:
        return 0.0
    fits, shift = validation.fits, 0.0
    for sign, side in ((1, validation.is_positive), (-1, ~validation.is_positive)):
        trained_on = side.sum() - sum_by(fits, side, fits.max() + 1)[fits]
        shift += sign * np.log(np.maximum(trained_on, 0.5) / side.sum())
    return shift


def _last_coefficient(
    validation: Validation, terms: FloatArray, offset: FloatArray | float
) -> Estimate:
    """Fit a logistic regression on repeats x rows x terms by Newton's method, in damped steps."""
    shape = terms.shape[:2]
    design, offsets = terms.reshape(-1, terms.shape[2]), np.broadcast_to(offset, shape).ravel()
    outcome = np.broadcast_to(validation.is_positive, shape).ravel()
    coefficients = np.zeros(design.shape[1])
    for _ in range(MOST_STEPS):
        fitted = (1 + np.tanh((design @ coefficients + offsets) / 2)) / 2
        inverse = np.linalg.pinv(design.T * (fitted * (1 - fitted)) @ design, hermitian=True)
        step = inverse @ ((outcome - fitted) @ design)
        if (length := np.abs(step).max()) < TIE:
            influence = (design @ inverse[-1] * (outcome - fitted)).reshape(shape)
            return unbounded(validation, coefficients[-1], influence)
        coefficients += step * min(1, (1 + np.abs(coefficients).max() / 2) / length)
    return UNDEFINED
