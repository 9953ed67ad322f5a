"""Which models get their decision regions drawn."""

from collections.abc import Sequence
from dataclasses import dataclass

from knnflow.data.stored.study import Study, features_named
from knnflow.method.grid import square_root_k
from knnflow.report.records import Record
from knnflow.report.words import cell_name, leading_note

_MOST_VIEWS = 6


@dataclass(frozen=True)
class View:
    """A model small enough to draw."""

    name: str
    features: Sequence[str]
    k: int
    scaling: str
    distance: str
    weights: str

    @property
    def title(self) -> str:
        """The name, with the k that tells it from its siblings."""
        return f"{self.name}, k = {self.k}"


def choose_views(
    training: Study,
    n_features: int,
    *,
    ranked: Sequence[str],
    selected: Record,
    compare: Sequence[Record],
) -> tuple[list[View], str]:
    """Take the `compare` models with this many features, or else the leading features.

    Returns the views, and a note that says which they are.
    """
    own = []
    for rival in compare:
        listed = [] if rival["features"] == "all" else rival["features"]
        features = features_named(training.features, listed, setting="compare")
        if len(features) == n_features:
            ks = (square_root_k(len(training.rows)) if k == "sqrt" else k for k in rival["k"])
            own += [_view(rival["name"], features, k, rival) for k in ks]
    if own:
        shown = own[:_MOST_VIEWS]
        note = leading_note(len(shown), len(own), "models")
        return shown, f"{note}These are models listed under compare, not the chosen model."
    if len(ranked) < n_features:
        return [], ""
    view = _view(f"The {n_features} leading features", ranked[:n_features], selected["k"], selected)
    if selected["n_features"] == n_features:
        return [view], "This is the chosen model’s plain vote."
    return [view], f"An illustration, not the chosen model ({cell_name(selected)})."


def _view(name: str, features: Sequence[str], k: int, model: Record) -> View:
    return View(name, features, k, model["scaling"], model["distance"], model["weights"])
