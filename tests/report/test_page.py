import html
import json
import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from studies import run_study, succeeded, summary_of

from knnflow.data.cleaning.ledger import Ledger
from knnflow.phrases import percent
from knnflow.report.figures.layout import absent_figure
from knnflow.report.figures.style import save_figure
from knnflow.report.page import hard_rows, report_page

POSITIVE = "<script>alert(1)</script>"
FEATURES = ["</script><b>bold", "$x^2$", "_name", "Plutôt {{ 7 * 7 }}"]
MISLABELLED = range(1, 9)


@pytest.fixture(scope="module")
def awkward_results(tmp_path_factory):
    """A study with hostile names, ids and groups, and every optional part switched on."""
    folder = tmp_path_factory.mktemp("private_folder")
    random = np.random.default_rng(0)
    is_positive = np.arange(160) // 2 % 2 == 0
    table = pd.DataFrame(random.normal(size=(160, 4)) + 2 * is_positive[:, None], columns=FEATURES)
    is_positive[: len(MISLABELLED)] ^= True
    table["outcome"] = np.where(is_positive, POSITIVE, "_négatif")
    table["case"] = [f"SECRET-ID-{row}" for row in range(160)]
    table["patient"] = [f"SECRET-PATIENT-{row // 2}" for row in range(160)]
    table["site"] = random.choice(["north", "south", "east"], 160)
    table.loc[20, "outcome"] = table.loc[30, "_name"] = None
    table.to_csv(folder / "table.csv", index=False)
    data = {"label": "outcome", "id": "case", "group": "patient", "positive": POSITIVE}
    config = {
        "data": {"path": str(folder / "table.csv"), **data},
        "search": {
            "splits": 20,
            "k": [5, 9],
            "scaling": ["minmax", "robust"],
            "refit_per_split": False,
        },
        "select": {"min_sensitivity": 0.9, "rule": "one_se", "metric": "balanced_error"},
        "compare": [{"name": "<i>3d", "features": FEATURES[:3], "k": [3, 15]}],
        "checks": {"nested": 3, "permutations": 3},
        "plots": {"dpi": 60},
    }
    succeeded(run_study(folder, config))
    return folder / "results"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    assert chromium, "CI must install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Open a file at a phone's width, and fail on any error, dialog or request for another."""
    page, problems = browser.new_page(viewport={"width": 375, "height": 700}), []
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", lambda error: problems.append(error.message))
    page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))

    def open_file(path):
        own = (path.as_uri(), "data:")
        page.on("request", lambda sent: sent.url.startswith(own) or problems.append(sent.url))
        page.goto(path.as_uri())
        return page

    yield open_file
    page.close()
    assert problems == []


def words(page):
    """Return a page's text, without its markup, styles and scripts."""
    markup = re.compile(r"<(script|style)\b.*?</\1>|<[^>]*>", re.DOTALL)
    return " ".join(html.unescape(markup.sub("", page)).split())


def report_words(results):
    return words((results / "report.html").read_text("utf-8"))


@pytest.mark.parametrize("study", ["wisconsin_results", "awkward_results"])
def test_the_page_opens_offline_without_errors_and_fits_a_phone(study, request, visit):
    results = request.getfixturevalue(study)
    page = visit(results / "report.html")
    loaded = page.evaluate("[...document.images].filter((image) => image.naturalWidth).length")
    assert loaded == len(list(results.glob("plots/*.png")))
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_users_text_stays_text_in_the_browser(awkward_results, visit):
    page = visit(awkward_results / "report.html")
    assert page.locator("b, i").count() == 0
    assert POSITIVE in page.inner_text(".answer")
    assert POSITIVE in page.inner_text(".viewer")
    assert all(name in page.text_content("#provenance") for name in FEATURES[:3])


def test_the_three_feature_view_turns_and_switches(awkward_results, visit):
    page = visit(awkward_results / "plots/regions_3d.html")
    canvas, drawings = page.locator("canvas"), set()
    for act in (
        canvas.focus,
        lambda: canvas.drag_to(canvas, target_position={"x": 20, "y": 20}),
        lambda: canvas.press("ArrowLeft"),
        lambda: page.select_option("select", index=1),
        lambda: page.uncheck("[name=points]"),
    ):
        act()
        drawings.add(canvas.evaluate("(canvas) => canvas.toDataURL()"))
    assert len(drawings) == 5


def test_the_page_holds_no_id_group_or_folder(awkward_results):
    page = (awkward_results / "report.html").read_text("utf-8")
    assert "table.csv" in page
    assert "SECRET-" not in page
    assert "private_folder" not in page


def test_the_answer_comes_first(wisconsin_results):
    validation = summary_of(wisconsin_results)["validation"]
    error, low, high = (percent(validation[name]) for name in ("error", "low", "high"))
    opening = report_words(wisconsin_results)[:350]
    assert f"{validation['errors']}: an error of {error} (95% interval {low} to {high})" in opening


@pytest.mark.parametrize(
    ("by_default", "when_awkward"),
    [
        (
            "No feature values were missing",
            "indicator features. Missing feature values (1 of 1,113)",
        ),
        ("refitted within every split", "cross-validated errors are optimistic"),
        ("with the lowest mean error", "mean balanced error was within one paired standard error"),
        ("with min-max scaling, ANOVA", "with min-max or robust scaling"),
        ("resamples stratified by class", "resamples of whole groups"),
        ("McNemar’s exact test", "sign-flip test over groups"),
    ],
)
def test_the_methods_follow_the_settings_used(
    wisconsin_results, awkward_results, by_default, when_awkward
):
    default, awkward = (
        report_words(results).partition("Written from the settings")[2]
        for results in (wisconsin_results, awkward_results)
    )
    assert by_default in default
    assert by_default not in awkward
    assert when_awkward in awkward
    assert when_awkward not in default


@pytest.mark.parametrize(
    "part",
    [
        "The sensitivity threshold",
        "Nested check",
        "Permutation check",
        "each variant",
        "(optimistic)",
    ],
)
def test_optional_parts_appear_only_when_asked_for(wisconsin_results, awkward_results, part):
    assert part in report_words(awkward_results)
    assert part not in report_words(wisconsin_results)


def test_hard_rows_are_those_wrong_more_often_than_right_the_surest_first():
    wrong_of_scored = [(0, 0), (5, 10), (6, 10), (2, 2), (9, 9)]
    rows = [
        {"row": row, "times_wrong": wrong, "times_scored": scored}
        for row, (wrong, scored) in enumerate(wrong_of_scored)
    ]
    assert [row["row"] for row in hard_rows(rows)] == [4, 3, 2]


def test_a_mislabelled_row_is_listed_by_its_number(awkward_results):
    page = (awkward_results / "report.html").read_text("utf-8")
    first_listed = re.search(r"Times scored.*?<td>(\d+)</td>", page, re.DOTALL)
    assert int(first_listed[1]) in MISLABELLED


def test_a_suspected_leak_is_named_beside_the_answer(wisconsin_results, tmp_path):
    results = shutil.copytree(wisconsin_results, tmp_path / "results")
    ledger = Ledger()
    ledger.column("flagged", "stage", "it gives the label away")
    ledger.column("ignored", "comment", "free text")
    summary = summary_of(results) | {"notes": ledger.notes()}
    (results / "summary.json").write_text(json.dumps(summary))
    opening = words(report_page(results).partition("<nav>")[0])
    assert "gives the label away" in opening
    assert "free text" not in opening


def test_a_picture_that_cannot_exist_stays_out_of_the_page(wisconsin_results, tmp_path):
    results = shutil.copytree(wisconsin_results, tmp_path / "results")
    save_figure(absent_figure("Too few features."), results / "plots/scatter.png")
    assert report_page(results).count("<img") == report_page(wisconsin_results).count("<img") - 1
