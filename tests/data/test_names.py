"""A typed name finds the real one."""

import subprocess
import sys

import pytest

from knnflow.data.names import match_name
from knnflow.errors import UserError


@pytest.mark.parametrize(
    ("typed", "choices", "found"),
    [
        ("age", ["Age", "age"], "age"),
        (" body  MASS", ["Body mass"], "Body mass"),
        ("body_mass", ["Body mass"], "Body mass"),
        ("1.0", ["-1", "1", "10"], "1"),
        ("true", ["No", "Yes"], "Yes"),
        ("False", ["No", "Yes"], "No"),
        ("true", ["Yes", "TRUE"], "TRUE"),
        ("gue\u0301ri", ["guéri"], "guéri"),
    ],
)
def test_a_name_is_found_however_it_is_typed(typed, choices, found):
    assert match_name(typed, choices, setting="data.positive") == found


@pytest.mark.parametrize(
    ("typed", "message"),
    [("malignat", 'Did you mean "malignant"'), ("AGE", 'could mean "Age", "age"')],
)
def test_a_name_that_fits_none_or_several_is_refused(typed, message):
    with pytest.raises(UserError, match=rf"data\.positive: .*{message}"):
        match_name(typed, ["malignant", "Age", "age"], setting="data.positive")


def test_matching_names_imports_no_pandas():
    program = "import sys, knnflow.data.names; sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
