"""Untuned models that the winner has to beat."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.outcome import Outcome, outcome_of_shares
from knnflow.method.scaling import fit_scaler, impute, medians


def baseline_outcomes(
    reference: FloatArray,
    labels: IntArray,
    queries: FloatArray,
    *,
    n_classes: int,
    positive: int | None,
) -> dict[str, Outcome]:
    """Fit the majority class, logistic regression and a linear SVM on all features."""
    fill = medians(reference)
    scaler = fit_scaler(impute(reference, fill), "standard")
    reference, queries = (scaler.transform(impute(rows, fill)) for rows in (reference, queries))
    with warnings.catch_warnings():
        # A solver that stops at its limit is still a fair untuned baseline.
        warnings.simplefilter("ignore", ConvergenceWarning)
        logistic = LogisticRegression(max_iter=1000).fit(reference, labels)
        svm = LinearSVC(random_state=0).fit(reference, labels)

    prevalence = np.tile(np.bincount(labels, minlength=n_classes) / len(labels), (len(queries), 1))
    probabilities, margins = np.zeros((2, len(queries), n_classes))
    probabilities[:, logistic.classes_] = logistic.predict_proba(queries)
    margin = svm.decision_function(queries)
    margins[:, svm.classes_] = margin if margin.ndim == 2 else np.column_stack([-margin, margin])
    by_margin = outcome_of_shares(svm.predict(queries), margins, positive)
    return {
        "majority": outcome_of_shares(prevalence.argmax(axis=1), prevalence, positive),
        "logistic_regression": outcome_of_shares(
            logistic.predict(queries), probabilities, positive
        ),
        "linear_svm": by_margin._replace(probability=np.full(len(queries), np.nan)),
    }
