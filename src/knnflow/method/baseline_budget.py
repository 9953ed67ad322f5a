"""The bounds on the baselines' work, and the words that say what they came to."""

from knnflow.phrases import counted

TREES, FEWEST_TREES, MOST_ROWS_PER_TREE = 200, 10, 20_000
MOST_FOREST_NUMBERS = 80_000_000  # trees x rows x classes
MOST_LINEAR_NUMBERS = 2_000_000  # rows x classes
MOST_NEIGHBOUR_ROWS = 50_000
THRESHOLD_FOLDS = 3


def forest_size(n_rows: int, n_classes: int) -> tuple[int, int]:
    """Give the number of trees, and of the rows that each draws."""
    rows = min(n_rows, MOST_ROWS_PER_TREE)
    return min(max(MOST_FOREST_NUMBERS // (rows * n_classes), FEWEST_TREES), TREES), rows


def linear_rows(n_rows: int, n_classes: int) -> int:
    """Give the number of rows that the linear models are fitted to."""
    return min(n_rows, MOST_LINEAR_NUMBERS // n_classes)


def neighbour_rows(n_rows: int) -> int:
    """Give the number of rows that vote in the rule of thumb."""
    return min(n_rows, MOST_NEIGHBOUR_ROWS)


def baselines_method(n_rows: int, n_classes: int) -> str:
    """Describe the baselines as they are fitted to so many rows."""

    def sample(rows: int, verb: str) -> str:
        return f", {verb} a sample of {rows:,} rows" if rows < n_rows else ""

    trees, per_tree = forest_size(n_rows, n_classes)
    return (
        "The untuned baselines used all features: the majority class; a k-nearest-neighbour "
        "classifier under min-max scaling, with k near the square root of the number of its rows"
        f"{sample(neighbour_rows(n_rows), 'on')}; logistic regression and a linear support vector "
        f"machine (median-imputed and standardised, C = 1"
        f"{sample(linear_rows(n_rows, n_classes), 'on')}); and a random forest of "
        f"{counted(trees, 'tree')}{sample(per_tree, 'each on')}."
    )
