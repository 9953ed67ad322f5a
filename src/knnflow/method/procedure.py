"""The one procedure from training rows to fitted models.

The rules call its steps one by one. Outer folds, the checks and the estimators call the same steps
through `fit`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from knnflow.method.arrays import FloatArray, IntArray
from knnflow.method.classifier import fit_classifier
from knnflow.method.grid import Cell, Errors, Grid
from knnflow.method.learned.fit import fit_learned
from knnflow.method.model import AnyClassifier, Model, usual_distance
from knnflow.method.model_names import panel_name
from knnflow.method.objectives import OBJECTIVES
from knnflow.method.panel.result import Panel
from knnflow.method.panel.scoring import Voting
from knnflow.method.panel.search import PanelSearch
from knnflow.method.preprocessing import Preprocessing, fit_normalizer
from knnflow.method.protocol import Protocol
from knnflow.method.ranking import rank_features
from knnflow.method.review import Review, review_cell
from knnflow.method.search import Search
from knnflow.method.selection import RULES, Selection
from knnflow.method.threshold import HeldOut, Threshold

PANEL_KS = (3, 5, 9, 15)  # under `k: auto`; thousands of subsets cannot afford the grid's ten


class Learned(NamedTuple):
    """A learned model, and its probabilities for training rows that it was not fitted to."""

    model: Model
    scored: IntArray
    probabilities: FloatArray


class Tuned(NamedTuple):
    """A finished model, and what was chosen for it. A learned model has no cell."""

    model: Model
    threshold: Threshold | None
    cell: Cell | None = None
    search_error: float | None = None
    tied_with_best: bool = False  # of the panels


@dataclass(frozen=True)
class Procedure(Protocol):
    """A protocol, with the steps that carry it out."""

    variables: Mapping[str, Sequence[int]] = field(default_factory=dict)  # each one's columns
    stored: Preprocessing | None = None  # what the rules have fitted to the whole study's rows

    def fit(self, kinds: Iterable[str]) -> dict[str, Tuned]:
        """Take every step to some of the plain, learned and panel models."""
        steps = {"plain": self._plain, "learned": self._learned, "panel": self._panels}
        return {name: tuned for kind in kinds for name, tuned in steps[kind]().items()}

    def delivered(self, models: Mapping[str, Tuned]) -> str:
        """Name the model that `select.model` means. Among panels, `select.rule` decides."""
        kind: str = self.settings["select.model"]
        if kind in models:
            return kind
        panels = filter(models.__contains__, map(panel_name, range(1, len(models) + 1)))
        if RULES[self.settings["select.rule"]].takes_simplest_tied:
            return next(name for name in panels if models[name].tied_with_best)
        return min(panels, key=lambda name: round(models[name].search_error or 0, 12))

    @cached_property
    def preprocessing(self) -> Preprocessing:
        """Imputation, scaling and ranking, fitted to all training rows."""
        if self.stored and not self.whole:
            return self.stored
        values, labels, grid = self.training.values, self.training.labels, self.grid
        normalizer = fit_normalizer(values, grid.scaling)
        scaled, count = normalizer.transform(values), grid.n_features[-1]
        orders = {name: rank_features(scaled, labels, name, count)[0] for name in grid.ranking}
        return Preprocessing(normalizer, orders)

    def search_of(self, grid: Grid, columns: Sequence[int] | None = None) -> Search:
        """Set up a search of all the features, or of a panel's."""
        is_once = columns is None and not self.settings["search.refit_per_split"]
        return Search(
            self.training.values if columns is None else self.training.values[:, columns],
            self.training.labels,
            grid,
            vote_ties=self.settings["search.vote_ties"],
            weighs_classes=OBJECTIVES[self.metric].weighs_classes,
            fitted_once=self.preprocessing if is_once else None,
        )

    def search(self, numbers: Iterable[int] | None = None) -> Errors:
        """Score the grid on some of the splits, or all."""
        return self.search_of(self.grid).score(self.splits(numbers))

    def choose_cell(self, errors: Errors) -> tuple[Cell, Selection]:
        """Choose from errors that are all at hand."""
        selection = self.select(lambda: [errors], self.grid)
        return self.grid.cells()[selection.selected], selection

    def review(self, cell: Cell, columns: Sequence[int] | None = None) -> Review:
        """Let a cell vote again, row by row."""
        search = self.search_of(Grid.around(cell), columns)
        return review_cell(search, cell, self.splits(range(self.n_review_splits)), self.positive)

    def finish_plain(self, cell: Cell, review: Review | None = None) -> Tuned:
        """Fit a cell to all training rows, on the features that rank first there."""
        columns = self.preprocessing.orders[cell.ranking][: cell.n_features]
        return self._finish_cell(cell, columns, lambda: (review or self.review(cell)).held_out)

    def learn(self) -> Learned:
        """Fit the learned model, short of the rule by which it calls a class."""
        training = self.training
        classifier, columns, scored, probabilities = fit_learned(
            training.values,
            training.labels,
            training.groups,
            n_classes=len(training.classes),
            seed=self.settings["seed"],
            threads=self.threads,
        )
        return Learned(self._named(classifier, columns), scored, probabilities)

    def finish_learned(self, learned: Learned) -> Tuned:
        """Give the learned model its class weights and any threshold."""
        model, scored, probabilities = learned
        weights = self.class_weights
        predicted = (probabilities * (1 if weights is None else weights)).argmax(axis=1)
        held_out = HeldOut(scored, predicted, probabilities[:, self.positive or 0])
        classifier = replace(model.classifier, class_weights=weights)
        return self._decided(replace(model, classifier=classifier), lambda: held_out)

    @cached_property
    def panel_search(self) -> PanelSearch:
        """The search over subsets, under the first value of each named axis."""
        grid = self.grid
        auto_ks = [k for k in PANEL_KS if k <= grid.k[-1]] or grid.k
        ks = auto_ks if self.settings["search.k"] == "auto" else grid.k
        axes = grid.scaling[0], grid.distance[0], grid.weights[0]
        return PanelSearch(
            self.training.values,
            self.training.labels,
            self.variables,
            self.splitter.draw,
            self.n_splits,
            size=self.settings["panel.size"],
            voting=Voting(ks, *axes, self.settings["search.vote_ties"], self.metric),
        )

    def finish_panels(self, panels: Iterable[Panel]) -> dict[str, Tuned]:
        """Fit the best panel of each size to all training rows."""
        return {panel_name(len(panel.variables)): self._finish_panel(panel) for panel in panels}

    def _plain(self) -> dict[str, Tuned]:
        cell, selection = self.choose_cell(self.search())
        return {"plain": self.finish_plain(cell)._replace(search_error=selection.mean("error"))}

    def _learned(self) -> dict[str, Tuned]:
        return {"learned": self.finish_learned(self.learn())}

    def _panels(self) -> dict[str, Tuned]:
        if not self.settings["panel.size"]:
            return {}
        search = self.panel_search
        return self.finish_panels(search.finish([search.search_part(0, 1)]).panels)

    def _finish_panel(self, panel: Panel) -> Tuned:
        cell = self.grid.cells()[0]._replace(n_features=len(panel.columns), k=panel.k)
        columns = np.array(panel.columns)
        tuned = self._finish_cell(cell, columns, lambda: self.review(cell, panel.columns).held_out)
        return tuned._replace(search_error=panel.mean_error, tied_with_best=panel.tied_with_best)

    def _finish_cell(self, cell: Cell, columns: IntArray, held_out: Callable[[], HeldOut]) -> Tuned:
        classifier = fit_classifier(
            self.training.values[:, columns],
            self.training.labels,
            n_classes=len(self.training.classes),
            vote_ties=self.settings["search.vote_ties"],
            class_weights=self.class_weights,
            threads=self.threads,
            **cell.voting(),
        )
        return self._decided(self._named(classifier, columns), held_out)._replace(cell=cell)

    def _named(self, classifier: AnyClassifier, columns: IntArray) -> Model:
        training = self.training
        features = [training.features[column] for column in columns]
        return Model(classifier, training.rows, features, training.classes, np.inf, None, None)

    def _decided(self, model: Model, held_out: Callable[[], HeldOut]) -> Tuned:
        threshold = self.threshold(held_out, self.class_weights)
        value = threshold.value if threshold else None
        return Tuned(replace(model, positive=self.positive, threshold=value), threshold)

    def deliver(self, model: Model) -> Model:
        """Let a model say which cases are far, which only the delivered one needs to."""
        if np.isfinite(model.usual_distance):
            return model
        return replace(model, usual_distance=usual_distance(model.classifier, self.training.groups))


def describe(tuned: Tuned) -> dict[str, Any]:
    """Give a model's cell and features as JSON. Those of a learned model are all learned."""
    features = list(tuned.model.features)
    cell = tuned.cell._asdict() if tuned.cell else dict.fromkeys(Cell._fields)
    return cell | {"n_features": len(features), "features": features}
