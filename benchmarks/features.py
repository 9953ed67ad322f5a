"""Other shapes and settings on one core, in ms per split"""

import numpy as np

from benchmarks.problems import ODD_COUNTS, Problem, public_table, synthetic
from benchmarks.search import compare
from knnflow.method.grid import auto_counts, auto_ks

WIDE_COUNTS = [5, 10, 20, 50, 100]


def _with_gaps(problem: Problem) -> Problem:
    is_missing = np.random.default_rng(0).random(problem.values.shape) < 0.05
    return problem._replace(values=np.where(is_missing, np.nan, problem.values))


def run() -> None:
    middling, wide = synthetic(3000, 30, ODD_COUNTS), synthetic(150, 5000, WIDE_COUNTS)
    letter, indicators = (
        public_table("letter", "lettr", [1]),
        synthetic(2000, 180, auto_counts(180)),
    )
    is_set = indicators.values > np.quantile(indicators.values, 0.75, axis=0)
    problems = {
        "tiny": synthetic(60, 5, range(1, 6)),
        "middling": middling,
        "middling, auto grid": middling.along(n_features=auto_counts(30), k=auto_ks(2000)),
        "letter, auto grid": letter and letter.along(n_features=auto_counts(16), k=auto_ks(8888)),
        "standard scaling": middling.along(scaling=["standard"]),
        "robust scaling": middling.along(scaling=["robust"]),
        "no scaling": middling.along(scaling=["none"]),
        "manhattan": middling.along(distance=["manhattan"]),
        "distance weights": middling.along(weights=["distance"]),
        "mRMR": middling.along(ranking=["mrmr"]),
        "5% missing": _with_gaps(middling),
        "groups of three": middling._replace(groups=middling.groups // 3),
        "100 classes": synthetic(3000, 30, ODD_COUNTS, n_classes=100),
        "k up to 501": middling.along(k=[1, 11, 51, 101, 251, 501]),
        "binary features": middling._replace(values=(middling.values > 0).astype(float)),
        "many binary features": indicators._replace(values=is_set.astype(float)),
        "one feature count": middling.along(n_features=[30]),
        "square": synthetic(1500, 1000, [10, 30, 100, 300, 1000]),
        "wide, mRMR": wide.along(ranking=["mrmr"]),
        "wide, 5% missing": _with_gaps(wide),
        "tall and narrow": synthetic(100_000, 4, range(1, 5)),
        "very tall": synthetic(100_000, 30, [5, 15, 30]),
    }
    compare(problems, most_seconds=2)
