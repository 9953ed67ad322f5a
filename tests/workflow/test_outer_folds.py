"""A default study of a small table: every row validated, by models that never saw it."""

import numpy as np
import pandas as pd
import pytest
from in_process import run_stale
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from studies import patients

import knnflow


def study_of(folder, table, **settings):
    table.to_csv(folder / "table.csv", index=False)
    run_stale(folder, {"data": {"path": "table.csv", "label": "outcome"}, **settings})
    return knnflow.load_results(folder / "results")


def test_each_fold_is_answered_by_models_fitted_to_the_other_folds(tmp_path):
    table = patients().drop(columns=["smoker", "patient_id"]).dropna().reset_index(drop=True)
    study = study_of(tmp_path, table, holdout={"repeats": 1}, search={"splits": 10})

    summary, X, y = study.summary, table.drop(columns="outcome"), table["outcome"]
    assert (summary["validation"]["design"], summary["selected"]["model"]) == ("folds", "learned")
    assert summary["training_rows"] == summary["validation"]["rows"] == len(table)
    assert summary["positive"] == "Yes"
    assert study.predictions["row"].tolist() == list(range(1, len(table) + 1))
    folds = pd.read_parquet(tmp_path / "results/folds/answers")
    answers = pd.concat(
        [folds, pd.read_parquet(tmp_path / "results/baselines/predictions.parquet")]
    )
    peers = {
        "learned": knnflow.LearnedKNeighborsClassifier(random_state=1),
        "plain": knnflow.KNeighborsSearchCV(
            summary["grid"]["n_features"], summary["grid"]["k"], cv=10, random_state=1
        ),
        "logistic_regression": make_pipeline(StandardScaler(), LogisticRegression()),
    }
    for (model, _), lines in answers[answers["model"].isin(peers)].groupby(["model", "fold"]):
        scored = np.isin(table.index, lines["row"] - 1)
        expected = peers[model].fit(X[~scored], y[~scored]).predict_proba(X[scored])[:, 1]
        np.testing.assert_allclose(lines["probability"], expected, atol=1e-6)
    delivered = study.model.predict(table)["probability_Yes"]
    np.testing.assert_allclose(delivered, peers["learned"].fit(X, y).predict_proba(X)[:, 1])


def test_on_grouped_noise_every_model_stays_at_chance_panels_included(tmp_path):
    rng, patient = np.random.default_rng(0), np.arange(300) // 3
    values = rng.normal(size=(100, 12))[patient] + rng.normal(0, 0.1, (300, 12))
    table = pd.DataFrame(values).add_prefix("x")
    table = table.assign(person=[f"p{n}" for n in patient], outcome=np.where(patient % 2, "a", "b"))
    settings = {"holdout": {"repeats": 1, "folds": 3}, "search": {"splits": 5}}
    study = study_of(tmp_path, table, panel={"size": 2}, select={"model": "panel"}, **settings)

    errors = study.metrics.query("metric == 'error'").set_index("model")["value"]
    assert {"selected", "plain", "learned", "panel_1", "panel_2", "random_forest"} <= {
        *errors.index
    }
    assert errors.to_numpy() == pytest.approx(0.5, abs=0.13)
    own_columns = table[study.model.features]
    assert own_columns.shape[1] <= 2
    assert study.model.predict(own_columns)["predicted"].notna().all()


def test_a_rare_outcome_is_found_by_the_model_and_by_its_baselines_alike(tmp_path):
    rng, is_case = np.random.default_rng(0), np.arange(900) % 15 == 0
    table = pd.DataFrame(rng.normal(size=(900, 4)) + 0.7 * is_case[:, None]).add_prefix("x")
    table["outcome"] = np.where(is_case, "died", "lived")
    study = study_of(tmp_path, table, holdout={"fraction": 0.5}, search={"splits": 10})

    assert (study.summary["metric"], study.summary["positive"]) == ("balanced_error", "died")
    found = study.metrics.query("metric == 'sensitivity' and model != 'majority'")
    assert found["value"].min() > 0.5
    comparisons = pd.read_parquet(tmp_path / "results/validate/comparisons.parquet")
    assert set(comparisons["metric"]) == {"balanced_error"}
