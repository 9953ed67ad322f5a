"""A study's settings."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    model_validator,
)

from knnflow.config.data import Data
from knnflow.config.section import (
    Count,
    Counts,
    Fraction,
    Many,
    OneOrMore,
    Place,
    Section,
    Text,
    or_the_word,
    setting,
)

MOST_CHUNKS = 10_000
BUILT_IN_MODELS = (
    "selected",
    "selected_plain_vote",
    "majority",
    "rule_of_thumb",
    "logistic_regression",
    "linear_svm",
)


Scaling = Literal["minmax", "standard", "robust", "none"]
Ranking = Literal["anova", "mrmr"]
Distance = Literal["euclidean", "manhattan"]
Weights = Literal["uniform", "distance"]


class Holdout(Section):
    """The validation rows, which play no part in any choice."""

    fraction: Fraction = setting(0.3333, "The share of each class to set aside at random.")
    column: Text | None = setting(None, "Or a column that holds `train` or `validation`.")
    path: Place | None = setting(None, "Or a second table, from another site or time.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.column and self.path:
            raise ValueError("holdout.column and holdout.path are both set. Keep one.")
        return self


class Search(Section):
    """The Monte Carlo search on the training rows."""

    splits: int = setting(1000, "How many random splits score each cell.", ge=2, le=10**7)
    fraction: Fraction = setting(0.3333, "The share of each class that a split scores.")
    chunk_size: Count = setting(250, "Splits per job. It changes no result.")
    n_features: Counts = setting(
        "auto", "The numbers of top-ranked features to try. More than there are means all."
    )
    k: Counts = setting("auto", "The numbers of neighbours to try.")
    scaling: OneOrMore[Scaling] = setting(["minmax"], "`minmax`, `standard`, `robust`, `none`.")
    ranking: OneOrMore[Ranking] = setting(["anova"], "`anova`, `mrmr`.")
    distance: OneOrMore[Distance] = setting(["euclidean"], "`euclidean`, `manhattan`.")
    weights: OneOrMore[Weights] = setting(["uniform"], "`uniform`, or `distance` for 1/distance.")
    vote_ties: Literal["nearest", "first"] = setting(
        "nearest", "A tied vote goes to the `nearest` voter's class, or to the `first` name."
    )
    refit_per_split: bool = setting(
        True, "`false` scales and ranks once on all training rows: the errors are then optimistic."
    )


class Select(Section):
    """How the winner is chosen."""

    metric: Literal["error", "balanced_error"] = setting(
        "error", "`error`, or `balanced_error` to weigh every class alike."
    )
    rule: Literal["best", "one_se"] = setting(
        "best", "`best`, or `one_se` for the simplest cell that cannot be told from the best."
    )
    min_sensitivity: float | None = setting(
        None, "Lower the vote threshold until `data.positive` is found this often.", gt=0, le=1
    )
    review_splits: Count = setting(
        100, "Splits that are rerun row by row, for the threshold and the often-wrong rows."
    )


class Rival(Section):
    """A list of models fixed in advance, scored on the hold-out beside the winner."""

    name: Text = setting(..., "Its name in the results.")
    features: Annotated[OneOrMore[Text] | Literal["all"], or_the_word("all")] = setting(
        "all", "Its features, or `all`. A category stands for all its indicators."
    )
    k: OneOrMore[Count | Literal["sqrt"]] = setting(
        ["sqrt"], "Its numbers of neighbours; `sqrt` is the square-root rule of thumb."
    )
    scaling: Scaling | None = setting(None, "Empty: the first of `search.scaling`.")
    distance: Distance | None = setting(None, "Empty: the first of `search.distance`.")
    weights: Weights | None = setting(None, "Empty: the first of `search.weights`.")


class Checks(Section):
    """Checks that repeat the whole search. Each repeat costs about as much as the search."""

    nested: int = setting(0, "Repeats on splits of the training rows.", ge=0)
    permutations: int = setting(0, "Repeats on shuffled labels.", ge=0)
    chunk_size: Count = setting(10, "Repeats per job. It changes no result.")


class Plots(Section):
    """The pictures."""

    format: Literal["png", "svg", "pdf"] = setting("png", "`svg` or `pdf` adds that beside PNG.")
    dpi: int = setting(150, "The resolution of the PNG files.", ge=50, le=1200)
    pairs: list[tuple[Text, Text]] = setting([], "Feature pairs to plot: `[[a, b], [a, c]]`.")


class Config(Section):
    """The study as a whole."""

    results: Place = setting(Path("results"), "The folder for everything that a run writes.")
    seed: int = setting(1, "Decides every random draw.", ge=0, lt=2**63)
    predict: Many[Place] = setting([], "Tables of new rows to classify, into `predict/`.")
    data: Data = Field(default_factory=Data)
    holdout: Holdout = Field(default_factory=Holdout)
    search: Search = Field(default_factory=Search)
    select: Select = Field(default_factory=Select)
    compare: Many[Rival] = Field(default_factory=list)
    checks: Checks = Field(default_factory=Checks)
    plots: Plots = Field(default_factory=Plots)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.select.min_sensitivity and not self.data.positive:
            raise ValueError("select.min_sensitivity needs data.positive, the class to find.")
        names = [*BUILT_IN_MODELS, *(rival.name for rival in self.compare)]
        for name in names:
            if names.count(name) > 1:
                raise ValueError(f'compare: the name "{name}" is taken. Choose another.')
        for section, total in (
            ("search", self.search.splits),
            ("checks", self.checks.nested + self.checks.permutations),
        ):
            if total > MOST_CHUNKS * getattr(self, section).chunk_size:
                raise ValueError(
                    f"{section}.chunk_size would make more than {MOST_CHUNKS:,} jobs. "
                    f"Raise it to at least {-(-total // MOST_CHUNKS):,}."
                )
        if "{" in str(self.results) or "}" in str(self.results):
            raise ValueError("results: Snakemake takes braces for wildcards. Rename the folder.")
        return self

    def flattened(self) -> dict[str, Any]:
        """Give every setting as plain JSON, under a dotted key such as "search.k"."""
        flat: dict[str, Any] = {}
        for key, value in self.model_dump(mode="json").items():
            is_section = isinstance(getattr(self, key), Section)
            flat |= {f"{key}.{k}": v for k, v in value.items()} if is_section else {key: value}
        renamed = self.data.classes if isinstance(self.data.classes, dict) else {}
        if self.data.positive not in renamed.values():
            flat["data.positive"] = renamed.get(self.data.positive or "", self.data.positive)
        for rival in flat["compare"]:
            for axis in ("scaling", "distance", "weights"):
                rival[axis] = rival[axis] or flat[f"search.{axis}"][0]
        return flat
