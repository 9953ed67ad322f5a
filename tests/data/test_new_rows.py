"""New rows get the features of the training rows, whatever else is in their batch."""

import json

import numpy as np
import pandas as pd
import pytest

from knnflow.data.cleaning.clean_table import load_and_clean
from knnflow.data.cleaning.new_rows import read_new_rows
from knnflow.data.stored.model_store import narrow_schema
from knnflow.errors import UserError

RNG = np.random.default_rng(1)
TABLE = pd.DataFrame(
    {
        "id": [f"{row:04}" for row in range(20)],
        "y": ["a", "b"] * 10,
        "body mass": RNG.normal(70, 9, 20).round(2),
        "pain": ["low", "mid", "high", None] * 5,
        "age": RNG.integers(20, 90, 20),
    }
)


@pytest.fixture
def train(tmp_path):
    def train(label="y", **how_saved):
        TABLE.to_csv(tmp_path / "training.csv", index=False, **how_saved)
        return load_and_clean(tmp_path / "training.csv", label=label)

    return train


@pytest.fixture
def read(tmp_path):
    def read(text, trained, features=None, **settings):
        features = features or trained.feature_names
        schema = json.loads(json.dumps(narrow_schema(trained.schema, features)))
        (tmp_path / "new.csv").write_text(text)
        return read_new_rows(tmp_path / "new.csv", schema, features, **settings)

    return read


@pytest.mark.parametrize(("label", "header"), [("y", True), ("2", False)])
def test_each_row_alone_gets_the_values_it_had_in_training(train, read, label, header):
    trained = train(label, header=header)
    for row in range(4):
        for table in (TABLE, TABLE.drop(columns="y")):
            new = read(table[row : row + 1].to_csv(index=False, header=header), trained)
            np.testing.assert_array_equal(new.values, trained.values[row : row + 1])
            assert (new.row.tolist(), new.id.tolist()) == ([1], [f"{row:04}"])


@pytest.mark.parametrize(
    "frame",
    [
        TABLE,
        TABLE.set_index("id"),
        TABLE.convert_dtypes(),
        TABLE.astype(object),
        TABLE.astype({"pain": "category", "body mass": "float32"}),
    ],
)
def test_a_dataframe_gives_the_same_values_as_its_file(train, frame):
    trained = train()
    new = read_new_rows(frame, trained.schema, trained.feature_names)
    np.testing.assert_array_equal(new.values, trained.values)
    assert new.id.tolist() == TABLE["id"].tolist()


def test_a_sparse_first_row_is_not_taken_for_a_title(train, read):
    text = "new,,70.5,,\n" + TABLE.to_csv(index=False, header=False)
    new = read(text, train("2", header=False), header=False)
    assert (len(new.row), new.id[0], new.values[0, 0]) == (21, "new", 70.5)


def test_an_empty_dataframe_gives_no_rows(train):
    trained = train()
    assert read_new_rows(TABLE[:0], trained.schema, trained.feature_names).values.shape == (0, 5)


def test_only_the_needed_columns_are_asked_for_and_spelling_is_forgiven(train, read):
    new = read(
        "PAIN ;Body_Mass\n MID;70,5\nawful;\n", train(), ["body mass", "pain=mid", "pain=low"]
    )
    np.testing.assert_array_equal(new.values, [[70.5, 1, 0], [np.nan, 0, 0]])
    assert new.id.tolist() == [None, None]


def test_a_single_column_is_read(train, read):
    assert read("body mass\n70.5\n", train(), ["body mass"]).values.tolist() == [[70.5]]
    with pytest.raises(UserError, match="separator"):
        read("age\n70,5\n71,5\n", train(), ["age"])


def test_the_narrow_schema_holds_only_what_its_features_need(train):
    assert narrow_schema(train().schema, ["age", "pain=low"]) == {
        "features": {"age": {"column": "age"}, "pain=low": {"column": "pain", "level": "low"}},
        "id": "id",
        "missing": [],
        "decimal": ".",
        "positions": None,
    }


def test_absent_columns_are_refused_by_name(train, read):
    with pytest.raises(UserError, match=r'"body mass", "age"\. Did you mean "body mas"'):
        read("body mas,pain\n70,low\n", train())


def test_a_batch_of_words_is_an_error_and_not_a_category(train, read):
    with pytest.raises(UserError, match='line 2, column "age": "old" is not a number'):
        read("pain,age\nlow,old\n", train(), ["age"])


@pytest.mark.parametrize(
    ("how_saved", "row"),
    [({}, "low;1,234"), ({}, "low;1.234"), ({"sep": ";", "decimal": ","}, "low\t1.234")],
)
def test_a_batch_too_small_to_show_its_decimal_mark_is_not_guessed(train, read, how_saved, row):
    trained, text = train(**how_saved), f"pain{row[3]}age\n{row}\n"
    with pytest.raises(UserError, match="Set decimal"):
        read(text, trained, ["age"])
    assert read(text, trained, ["age"], decimal=row[5]).values.tolist() == [[1.234]]


@pytest.mark.parametrize("row", ["70.5,low,30", "0001,70.5,low,30,", "0001,a,70.5,low,30,1"])
def test_positions_that_do_not_line_up_are_refused(train, read, row):
    with pytest.raises(UserError, match="matched by position"):
        read(row, train("2", header=False))
