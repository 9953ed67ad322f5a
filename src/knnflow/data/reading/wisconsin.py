"""The Wisconsin diagnostic breast cancer table (Wolberg, Street and Mangasarian)."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from knnflow.errors import UserError

_MEASUREMENTS = (
    "radius",
    "texture",
    "perimeter",
    "area",
    "smoothness",
    "compactness",
    "concavity",
    "concave_points",
    "symmetry",
    "fractal_dimension",
)


def wisconsin_table() -> pd.DataFrame:
    """Return the 569 rows that scikit-learn ships: 30 features, then `diagnosis`.

    The file is read directly, because importing scikit-learn takes seconds.
    """
    package = find_spec("sklearn")
    if package is None or package.origin is None:
        raise UserError(
            "The built-in table comes with scikit-learn.\nInstall it, or set data.path."
        )
    path = Path(package.origin).parent / "datasets" / "data" / "breast_cancer.csv"
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    names = [f"{name}_{summary}" for summary in ("mean", "se", "worst") for name in _MEASUREMENTS]
    table = pd.DataFrame(rows[:, :-1], columns=names)
    return table.assign(diagnosis=np.where(rows[:, -1] == 0, "malignant", "benign"))
