from pathlib import Path

import pytest
from settings_page import settings_page
from studies import CHECKOUT

from knnflow.config.file import read_config
from knnflow.errors import UserError


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **overrides):
        (tmp_path / "config.yaml").write_bytes(text.encode(encoding))
        return read_config([tmp_path / "config.yaml"], overrides)

    return read


@pytest.mark.parametrize("name", ["No", "Yes", "None", "NA", "off", "007", "1.10", "2020-01-01"])
def test_a_class_name_survives_yaml(read, name):
    data = read(f"data:\n  positive: {name}\n  classes: {{{name}: {name}, b: c}}").data
    assert (data.positive, data.classes) == (name, {name: name, "b": "c"})


def test_settings_as_people_type_them_mean_the_same(read):
    typed = "\ufeffsearch:\r\n  k: 5\r\n  fraction: 25e-2\r\n  splits:\r\n  scaling: robust\r\n"
    typed += "  refit_per_split: no\r\nholdout:\r\n"
    tidy = "search: {k: [5], fraction: 0.25, scaling: [robust], refit_per_split: false}"
    assert read(typed) == read(tidy)


def test_an_override_changes_one_key_of_a_section(read):
    search = read("search: {k: [3], splits: 7}", search={"k": ["9"]}).search
    assert (search.k, search.splits) == ([9], 7)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("search: {splts: 5}", '"search.splts" is not a setting. Did you mean "search.splits"?'),
        ("serach: {k: 5}", 'Did you mean "search"?'),
        ("label: outcome", 'Did you mean "data.label"?'),
        ("k: 3", 'Did you mean "search.k"?'),
        ("search.k: 3", 'Write "k:" on an indented line under "search:"'),
        ("search: {scaling: [minmx]}", 'Did you mean "minmax"?'),
        ("search: {k: [3, 0]}", "search.k is '0'. It should be greater than or equal to 1"),
        ("search: {k: []}", "search.k is []"),
        ("search: {k: atuo}", "search.k is 'atuo'"),
        ("search:\n  k: 3, 5", "Put a list in brackets: [3, 5]"),
        ("holdout: {fraction: 33}", "0.25 for 25%"),
        ("holdout: 0.3", "holdout takes settings on indented lines"),
        ("holdout: {column: a, path: b}", "Keep one"),
        ("data: {path: a.csv}", "data.label is missing"),
        ("data: {group: a, group_pattern: '(' }", "no regular expression"),
        ("data: {group: a, group_pattern: 'x' }", "needs parentheses"),
        ("select: {min_sensitivity: 0.9}", "needs data.positive"),
        ("compare: [{k: 3}]", "compare.name is missing"),
        ("compare: [{name: majority}]", '"majority" is taken'),
        ("compare: [{name: a, feature: b}]", 'Did you mean "compare.features"?'),
        ("search: {splits: 1000000, chunk_size: 1}", "Raise it to at least 100"),
        ("plots: {pairs: [a, b]}", "plots.pairs is 'a'"),
        ("seed: 1\nseed: 2", 'line 2: "seed" appears twice'),
        ("data:\n\tpath: a", "line 2"),
        ("a,b\n1,2", "knnflow init"),
    ],
)
def test_a_wrong_setting_is_named_with_its_fix(read, text, words):
    with pytest.raises(UserError) as refusal:
        read(text)
    assert words in str(refusal.value)


def test_a_config_in_another_encoding_is_refused(read):
    with pytest.raises(UserError, match="Save it as UTF-8"):
        read("data: {label: âge}", "cp1252")


def test_the_settings_page_matches_the_code():
    assert (CHECKOUT / "docs/settings.md").read_text() == settings_page()


def test_a_tilde_is_the_home_folder_and_null_clears_a_setting(read):
    config = read("results: ~/out\nholdout: {path: b.csv}", holdout={"path": "null"})
    assert (config.results, config.holdout.path) == (Path.home() / "out", None)


@pytest.mark.parametrize("positive", ["1", "Yes"])
def test_the_positive_class_may_go_by_its_old_or_its_new_name(read, positive):
    config = read(f"data: {{classes: {{0: No, 1: Yes}}, positive: {positive}}}")
    assert config.flattened()["data.positive"] == "Yes"
