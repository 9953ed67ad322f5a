"""The page in a browser, as its readers use it."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright
from studies import run_study, succeeded

POSITIVE = "<script>alert(1)</script>"
NEGATIVE = "=négatif_" + "with_a_name_that_goes_on_" * 3
FEATURES = ["</script><b>bold", "$x^2$", "_name", "Plutôt {{ 7 * 7 }}"]
PHONE = 390
UNFOLD = "document.querySelectorAll('details').forEach((section) => (section.open = true))"

BROKEN_NUMBERS = """(cells) => cells.flatMap((cell) => {
  const texts = document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), broken = [];
  while (texts.nextNode()) {
    for (const { 0: number, index } of texts.currentNode.data.matchAll(/[0-9.,]+/g)) {
      const range = new Range();
      range.setStart(texts.currentNode, index);
      range.setEnd(texts.currentNode, index + number.length);
      if (range.getClientRects().length > 1) broken.push(number);
    }
  }
  return broken;
})"""


@pytest.fixture(scope="module")
def awkward_results(tmp_path_factory):
    """A study with hostile names, ids and groups, and every optional part switched on."""
    folder = tmp_path_factory.mktemp("private_folder")
    random = np.random.default_rng(0)
    is_positive = np.arange(160) // 2 % 2 == 0
    table = pd.DataFrame(random.normal(size=(160, 4)) + 2 * is_positive[:, None], columns=FEATURES)
    is_positive[:8] ^= True
    table["outcome"] = np.where(is_positive, POSITIVE, NEGATIVE)
    table["case"] = [f"SECRET-ID-{row}" for row in range(160)]
    table["patient"] = [f"SECRET-PATIENT-{row // 2}" for row in range(160)]
    table["site"] = random.choice(["north", "south", "east"], 160)
    table.loc[20, "outcome"] = table.loc[30, "_name"] = None
    table.to_csv(folder / "table.csv", index=False)
    data = {"label": "outcome", "id": "case", "group": "patient", "positive": POSITIVE}
    config = {
        "data": {"path": str(folder / "table.csv"), **data},
        "holdout": {"fraction": 0.3333},
        "search": {
            "splits": 20,
            "k": [5, 9],
            "scaling": ["minmax", "robust"],
            "refit_per_split": False,
        },
        "select": {"min_sensitivity": 0.9, "rule": "one_se", "metric": "balanced_error"},
        "compare": [{"name": "<i>3d", "features": FEATURES[:3], "k": [3, 15]}],
        "checks": {"nested": 2, "permutations": 2},
        "panel": {"size": 2},
        "report": {"subgroups": ["site"]},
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
    page, problems = browser.new_page(viewport={"width": PHONE, "height": 700}), []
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


@pytest.mark.parametrize("study", ["wisconsin_results", "awkward_results"])
def test_the_page_shows_every_picture_offline_and_cuts_no_table_on_a_phone(study, request, visit):
    results = request.getfixturevalue(study)
    page = visit(results / "report.html")
    page.evaluate(UNFOLD)
    drawn = {n for index in results.glob("plots/index/*") for n in json.loads(index.read_bytes())}
    shown = page.locator("figure:has(img) .download").evaluate_all(
        "(a) => a.map((x) => x.download)"
    )
    assert sorted(shown) == sorted(f"{name}.png" for name in drawn)
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth)")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    cut = (
        "(boxes) => boxes.filter((b) => b.scrollWidth > b.clientWidth).map((b) => b.parentNode.id)"
    )
    assert page.locator(".table .scroll").evaluate_all(cut) == []
    assert page.locator("td:not(.text)").evaluate_all(BROKEN_NUMBERS) == []


def test_users_text_stays_text_and_whole(awkward_results, visit):
    page = visit(awkward_results / "report.html")
    assert page.locator("b, i").count() == 0
    assert POSITIVE in page.inner_text(".answer")
    assert POSITIVE in page.text_content(".viewer")
    assert NEGATIVE in page.text_content("#table-confusion")
    assert all(name in page.text_content("#table-characteristics") for name in FEATURES)


def test_a_link_unfolds_its_section_below_a_navigation_that_stays_in_reach(awkward_results, visit):
    page = visit(awkward_results / "report.html")
    assert page.is_visible("#table-performance")
    assert not page.is_visible("#table-characteristics")
    page.click("nav a[href='#data']")
    assert page.is_visible("#table-characteristics")
    navigation, heading = (page.locator(part).bounding_box() for part in ("nav", "#data h2"))
    assert navigation["y"] == 0
    assert navigation["height"] <= heading["y"] < 100


def test_everything_is_unfolded_in_print(awkward_results, visit):
    page = visit(awkward_results / "report.html")
    page.emulate_media(media="print")
    hidden = "(tables) => tables.filter((table) => !table.checkVisibility()).length"
    assert page.locator("table").evaluate_all(hidden) == 0


def test_tables_and_pictures_download_from_the_page_alone(awkward_results, visit, tmp_path):
    page = visit(Path(shutil.copy(awkward_results / "report.html", tmp_path)))
    page.evaluate(UNFOLD)

    def download(name):
        with page.expect_download() as started:
            page.click(f"a[download='{name}']")
        return started.value.path()

    assert page.locator(".table a[download$='.csv']").count() == page.locator("table").count()
    assert set(pd.read_csv(download("confusion.csv"))["label"]) == {POSITIVE, f"'{NEGATIVE}"}
    with Image.open(download("roc.png")) as picture:
        assert round(picture.info["dpi"][0]) == 300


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


def test_the_three_feature_view_hides_a_class_and_resets_also_after_back(awkward_results, visit):
    page = visit(awkward_results / "plots/regions_3d.html")

    def state():
        switches = page.locator("input").evaluate_all("(all) => all.map((box) => box.checked)")
        return switches, page.locator("canvas").evaluate("(canvas) => canvas.toDataURL()")

    first = state()
    for name in ("points", "regions"):
        page.uncheck(f"[name={name}]")
    _, empty = state()
    page.click("text=Reset")
    assert state() == first
    for switch in page.locator("[name=class]").all():
        switch.uncheck()
    assert state()[1] == empty != first[1]
    left = state()
    page.goto("data:text/html,elsewhere")
    page.go_back()
    assert state() in (first, left)


def test_the_built_in_page_is_short_even_unfolded_and_leads_with_validation(
    wisconsin_results, visit
):
    page = visit(wisconsin_results / "report.html")
    page.set_viewport_size({"width": 1280, "height": 800})
    page.evaluate(UNFOLD)
    assert page.locator("#validation").bounding_box()["y"] < 800
    assert page.evaluate("document.documentElement.scrollHeight") <= 16_700


def test_the_page_holds_no_id_group_or_folder(awkward_results):
    page = (awkward_results / "report.html").read_text("utf-8")
    assert "table.csv" in page
    assert "SECRET-" not in page
    assert "private_folder" not in page
