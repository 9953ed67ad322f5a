import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from numpy.testing import assert_allclose
from PIL import Image
from studies import summary_of

from knnflow.data.stored.study import Study
from knnflow.errors import UserError
from knnflow.report.figures.confusion import confusion_figure
from knnflow.report.figures.curves import roc_figure
from knnflow.report.figures.explanation import explanation_figure
from knnflow.report.figures.features import ranking_figure
from knnflow.report.figures.grid import grid_figure, grid_zoom_figure
from knnflow.report.figures.outlines import outline
from knnflow.report.figures.points import MOST_POINTS, choose_points
from knnflow.report.figures.profiles import error_profile_figure
from knnflow.report.figures.style import class_style, save_figure, save_figures
from knnflow.report.figures.table import (
    class_balance_figure,
    correlations_figure,
    pairwise_correlations,
    scatter_figure,
)
from knnflow.report.grid import read_cells
from knnflow.report.regions import predict_atlas
from knnflow.report.views import View, choose_views

AWKWARD = ["$x^2$", r"$\oops$", "<script>", "_name", "Plutôt"]
MODEL = {"scaling": "minmax", "distance": "euclidean", "weights": "uniform"}


def random_study(features, classes, n_rows=120):
    rows = np.arange(n_rows)
    values = np.random.default_rng(0).normal(size=(n_rows, len(features)))
    return Study(rows + 1, rows % len(classes), classes, rows, features, values, rows % 7 > 1)


def texts(figure):
    return [text.get_text().replace("\n", " ") for text in figure.findobj(Text)]


@pytest.fixture
def summary(wisconsin_results):
    return summary_of(wisconsin_results)


def test_users_names_are_drawn_as_typed(tmp_path):
    figure = scatter_figure(random_study(AWKWARD, AWKWARD), AWKWARD, [])
    save_figure(figure, tmp_path / "scatter.svg")
    assert [text.get_text() for text in figure.legends[0].texts] == AWKWARD
    # matplotlib keeps each text in a comment, and sets mathematics in an italic font.
    drawing = (tmp_path / "scatter.svg").read_text("utf-8")
    assert "$x^2$" in drawing
    assert "Oblique" not in drawing


def test_drawing_neither_obeys_nor_changes_the_callers_matplotlib_settings():
    with matplotlib.rc_context({"axes.facecolor": "black", "font.size": 30}):
        figure = class_balance_figure(random_study(["a"], ["x", "y"]))
        assert matplotlib.rcParams["font.size"] == 30
    assert figure.axes[0].get_facecolor() == (1, 1, 1, 1)


def test_26_classes_all_look_different():
    assert len({class_style(code)["color"] for code in range(24)}) == 24
    assert len({tuple(class_style(code).values()) for code in range(26)}) == 26


@pytest.mark.parametrize(
    "draw",
    [
        class_balance_figure,
        lambda study: correlations_figure(study, study.features),
        lambda study: scatter_figure(study, study.features, []),
    ],
)
def test_long_names_of_many_classes_and_features_stay_inside_the_figure(draw):
    names = [f"A VERY LONG NAME, AS A QUESTIONNAIRE WOULD HAVE IT, {n:04}" for n in range(2000)]
    figure = draw(random_study(names, names[:26]))
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw(renderer)
    named = [text for text in figure.findobj(Text) if "VERY LONG" in text.get_text()]
    assert 26 <= len(named) <= 60
    for text in named + figure.texts:
        assert all(figure.bbox.contains(*at) for at in text.get_window_extent(renderer).corners())


def test_a_misspelt_pair_is_refused_by_its_setting():
    study = random_study(["area", "radius"], ["x", "y"])
    with pytest.raises(UserError, match=r"plots\.pairs"):
        scatter_figure(study, study.features, [["area", "raduis"]])


def test_correlations_equal_pandas_with_missing_and_constant_columns():
    random = np.random.default_rng(0)
    values = 1e6 + random.normal(size=(50, 5)).cumsum(axis=1)
    values[:, 2] = 0.1
    values[random.random(values.shape) < 0.2] = np.nan
    assert_allclose(pairwise_correlations(values), pd.DataFrame(values).corr(), atol=1e-8)


def test_a_large_table_is_sampled_and_says_so():
    study = random_study(["a", "b"], ["x", "y"], n_rows=10 * MOST_POINTS)
    points = choose_points(study.values, study.labels)
    assert len(points.values) == MOST_POINTS
    assert f"{MOST_POINTS:,} of the {10 * MOST_POINTS:,}" in points.notes[0]


def test_an_infinite_score_gets_a_full_bar_that_says_so():
    figure = ranking_figure(
        [
            {"ranking": "anova", "rank": rank, "feature": f"f{rank}", "score": score}
            for rank, score in enumerate([np.inf, 5.0, 0.0], start=1)
        ]
    )
    assert figure.axes[0].patches[0].get_width() == figure.axes[0].get_xlim()[1]
    assert "infinite " in texts(figure)


@pytest.mark.parametrize("draw", [grid_figure, grid_zoom_figure])
def test_the_grid_boxes_the_chosen_cell(wisconsin_results, summary, draw):
    axes = draw(read_cells(wisconsin_results, summary), summary).axes[0]
    column, row = axes.patches[0].get_center()
    assert axes.get_xticklabels()[round(column)].get_text() == str(
        summary["selected"]["n_features"]
    )
    assert axes.get_yticklabels()[round(row)].get_text() == str(summary["selected"]["k"])
    assert axes.collections[0].get_array()[round(row), round(column)] == summary["cv_error"]


@pytest.mark.parametrize(
    "draw", [grid_figure, grid_zoom_figure, lambda *given: error_profile_figure(*given, "k")]
)
@pytest.mark.parametrize("optimistic", [False, True])
def test_errors_are_labelled_optimistic_when_they_are(wisconsin_results, summary, draw, optimistic):
    figure = draw(read_cells(wisconsin_results, summary), summary | {"optimistic": optimistic})
    assert any("(optimistic)" in text for text in texts(figure)) == optimistic


def test_true_classes_run_down_the_confusion_matrix():
    confusion = [{"model": "selected", "label": "a", "predicted": "b", "count": 7}]
    figure = confusion_figure(confusion, {"classes": {"a": 7, "b": 1}, "threshold": None})
    (seven,) = (text for text in figure.axes[0].texts if text.get_text() == "7")
    assert seven.get_position() == (1, 0)
    assert figure.axes[0].get_ylabel() == "True class"


def test_a_curve_that_cannot_exist_is_replaced_by_the_reason():
    only_a = np.array(["a", "a"], dtype=object)
    predictions = {"label": only_a, "predicted": only_a, "share_b": np.zeros(2)}
    figure = roc_figure(predictions, {"classes": {"a": 9, "b": 1}, "positive": "b"})
    assert not figure.axes
    assert "needs hold-out rows" in texts(figure)[0]


def test_regions_lie_where_the_classes_do_in_original_units():
    study = random_study(["a", "b"], ["high", "low"], n_rows=400)
    study.values[:, 1] = 500 + 100 * study.values[:, 1]
    study.labels[:] = study.values[:, 1] < 500
    view = View("2d", ["b", "a"], 1, **MODEL)
    (regions,) = predict_atlas(study, [view], "", vote_ties="nearest").panels
    b_of_boxes = regions.to_units(np.indices(regions.predicted.shape).T).T[0]
    assert np.mean(regions.predicted == (b_of_boxes < 500)) > 0.95


def test_regions_use_the_compare_sets_that_fit_and_otherwise_the_leading_features():
    study = random_study(["a", "b", "c", "d"], ["x", "y"])
    given = {
        "ranked": ["d", "c", "b", "a"],
        "selected": MODEL | {"n_features": 4, "k": 7},
        "compare": [MODEL | {"name": "2d", "features": ["a", "c"], "k": [3, "sqrt"]}],
    }
    views, note = choose_views(study, 2, **given)
    assert [(view.features, view.k) for view in views] == [(["a", "c"], 3), (["a", "c"], 11)]
    assert "compare" in note
    views, note = choose_views(study, 3, **given)
    assert [(view.features, view.k) for view in views] == [(["d", "c", "b"], 7)]
    assert "not the chosen model" in note


def test_an_outline_has_no_inner_sides():
    inside = np.zeros((4, 4, 4), dtype=bool)
    inside[0:2, 1, 3] = True
    faces = outline(inside)
    assert len(faces) == 10
    assert faces.min(axis=(0, 1)).tolist() == [0, 1, 3]
    assert faces.max(axis=(0, 1)).tolist() == [2, 2, 4]


def test_an_explanation_shows_a_dozen_cases_and_says_so():
    cases = pd.DataFrame({"row": range(101, 121)})
    neighbours = cases.assign(
        predicted="a", rank=1, neighbour_row=5, neighbour_label="a", distance=0.0, vote_share=1.0
    )
    contributions = cases.assign(
        feature="$x^2$", value=np.nan, neighbour_mean=2.0, rival="b", support=1.0
    )
    drawn = texts(explanation_figure(neighbours, contributions))
    assert [text for text in drawn if text.startswith("Row ")][::11] == ["Row 101: a", "Row 112: a"]
    assert any("12 of 20 cases" in text for text in drawn)
    assert "$x^2$ = missing (2)" in drawn


def test_a_vector_format_is_written_beside_the_png(tmp_path):
    (tmp_path / "plots").mkdir()
    figure = class_balance_figure(random_study(["a"], ["x", "y"]))
    save_figures({"classes": figure}, tmp_path.joinpath, {"plots.format": "pdf", "plots.dpi": 50})
    assert (tmp_path / "plots/classes.pdf").read_bytes().startswith(b"%PDF")
    with Image.open(tmp_path / "plots/classes.png") as image:
        assert image.width == 50 * figure.get_figwidth()
