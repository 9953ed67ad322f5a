import shutil

import pytest
from in_process import PICTURES, plan_for, run_stale
from studies import changed, contents, patients, small_study

from knnflow.config.study import Config
from knnflow.pipeline.stages import STAGES

SUMMARY = {"summarize", "plots", "report"}
MODEL = SUMMARY | {"fit_model", "validate"}
CHOICE = MODEL | {"aggregate", "plot_regions"}
SEARCH = CHOICE | {"search"}
RANKING = SEARCH | {"rank_features", "plot_data"}
SPLIT = RANKING | {"split", "normalize", "baselines"}
EVERYTHING = SPLIT | {"load_and_clean"}

# For each setting: a new value, and the stages that must rerun.
CHANGES = {
    "results": ("elsewhere", EVERYTHING),
    "seed": (2, SPLIT),
    "predict": (["other.csv"], {"predict"}),
    "compare": (
        [{"name": "one", "features": ["age"]}],
        SUMMARY | {"baselines", "validate", "plot_regions"},
    ),
    "data.path": ("other.csv", EVERYTHING),
    "data.label": ("relapse", EVERYTHING),
    "data.id": ("visit", EVERYTHING),
    "data.group": ("visit", EVERYTHING),
    "data.group_pattern": ("^(.*).$", EVERYTHING),
    "data.positive": ("No", MODEL | {"baselines"}),
    "data.classes": ({"Yes": "Yes", "No": "Well"}, EVERYTHING),
    "data.features": (["age", "bmi"], EVERYTHING),
    "data.ignore": (["glucose"], EVERYTHING),
    "data.categorical": (["grade"], EVERYTHING),
    "data.missing": (["never"], EVERYTHING),
    "data.sheet": ("Sheet1", EVERYTHING),
    "data.separator": (",", EVERYTHING),
    "data.decimal": (".", EVERYTHING),
    "data.header": (True, EVERYTHING),
    "data.skip_lines": (0, EVERYTHING),
    "holdout.fraction": (0.2, SPLIT),
    "holdout.column": ("side", EVERYTHING),
    "holdout.path": ("other.csv", EVERYTHING),
    "search.splits": (20, SEARCH),
    "search.fraction": (0.5, SEARCH),
    "search.chunk_size": (5, SEARCH),
    "search.n_features": ([1, 3], SEARCH),
    "search.k": ([1, 7], SEARCH),
    "search.scaling": (["robust", "none"], RANKING | {"normalize"}),
    "search.ranking": (["mrmr", "anova"], RANKING),
    "search.distance": (["manhattan"], SEARCH),
    "search.weights": (["distance"], SEARCH),
    "search.vote_ties": ("first", SEARCH | {"baselines"}),
    "search.refit_per_split": (False, SEARCH),
    "select.metric": ("balanced_error", CHOICE),
    "select.rule": ("one_se", CHOICE),
    "select.min_sensitivity": (0.9, MODEL),
    "select.review_splits": (5, MODEL),
    "checks.nested": (3, SUMMARY | {"nested"}),
    "checks.permutations": (3, SUMMARY | {"permutations"}),
    "checks.chunk_size": (2, SUMMARY),
    "plots.format": ("svg", PICTURES),
    "plots.dpi": (60, PICTURES),
    "plots.pairs": ([["age", "pulse"]], {"plot_data", "report"}),
}
# What a setting needs beside it to make sense.
COMPANIONS = {
    "data.group_pattern": {"data.group": "visit"},
    "data.sheet": {"data.path": "book.xlsx"},
}


def write_study(folder):
    config = small_study(folder)
    for name, seed in (("patients", 0), ("other", 1)):
        table = patients(seed=seed)
        table["relapse"] = table["outcome"].to_numpy()[::-1]
        table["visit"] = [f"v{seed}-{row // 2:02d}{row % 2}" for row in table.index]
        table["side"] = ["train"] * 60 + ["validation"] * 30
        table["grade"] = table.index % 4
        table.to_csv(folder / f"{name}.csv", index=False)
    table.to_excel(folder / "book.xlsx", index=False)
    return config


def test_every_setting_is_claimed_by_a_stage_that_uses_it_and_is_tested_here():
    settings = Config().flattened()
    assert settings.keys() == CHANGES.keys()
    # summarize reports every setting, so its claim does not show that one has any effect.
    claims = [stage.claim(settings) for name, stage in STAGES.items() if name != "summarize"]
    name_files = {"results", "checks.nested", "checks.permutations", "checks.chunk_size"}
    assert set().union(*claims) == settings.keys() - name_files


@pytest.mark.parametrize("setting", CHANGES)
def test_a_change_reruns_its_stages_and_gives_a_fresh_runs_results(
    setting, tmp_path, finished_study
):
    value, expected = CHANGES[setting]
    kept, fresh, template = tmp_path / "kept", tmp_path / "fresh", finished_study / "results"
    before = changed(write_study(kept), COMPANIONS.get(setting, {}))
    after = changed(before, {setting: value})
    shutil.copytree(kept, fresh)
    run_stale(kept, before, template)

    assert run_stale(kept, after, template) == expected

    run_stale(fresh, after, template)
    results = after.get("results", "results")
    assert contents(kept / results) == contents(fresh / results)
    assert not plan_for(kept, after).stale


@pytest.mark.parametrize(
    ("setting", "reruns"),
    [
        ("search.k", True),
        ("search.splits", True),
        ("select.rule", True),
        ("search.chunk_size", False),
    ],
)
def test_the_checks_follow_the_procedure_that_they_repeat(
    setting, reruns, tmp_path, finished_study
):
    before = small_study(tmp_path, **{"checks.nested": 2, "checks.permutations": 2})
    run_stale(tmp_path, before, finished_study / "results")
    after = changed(before, {setting: CHANGES[setting][0]})
    ran = run_stale(tmp_path, after, finished_study / "results")
    assert ("nested" in ran, "permutations" in ran) == (reruns, reruns)


def test_chunk_sizes_change_no_result(tmp_path, finished_study):
    found = []
    for size in (1, 5, 100):
        settings = {"checks.nested": 3, "checks.permutations": 3}
        settings |= {"search.chunk_size": size, "checks.chunk_size": size}
        folder = tmp_path / str(size)
        run_stale(folder, small_study(folder, **settings), finished_study / "results")
        found.append(contents(folder / "results"))
    assert found[0] == found[1] == found[2]


def test_altering_a_fixed_holdout_changes_no_ranking_grid_or_choice(tmp_path, finished_study):
    found = []
    for name in ("true", "altered"):
        folder, table = (
            tmp_path / name,
            patients().assign(side=["train", "train", "train", "validation", "validation"] * 18),
        )
        config = small_study(folder, **{"holdout.column": "side", "search.n_features": "auto"})
        if name == "altered":
            held = table["side"] == "validation"
            table.loc[held, "outcome"] = table.loc[held, "outcome"].to_numpy()[::-1]
            table.loc[held, ["glucose", "bmi"]] *= -50
            table.loc[held, "smoker"] = "pipe"
        table.to_csv(folder / "patients.csv", index=False)
        run_stale(folder, config, finished_study / "results")
        found.append(contents(folder / "results"))
    true, altered = found
    for name in ("rank/ranking.parquet", "search", "aggregate/selected.json", "model/model.json"):
        assert true[name] == altered[name]
    assert true["validate/metrics.parquet"] != altered["validate/metrics.parquet"]
