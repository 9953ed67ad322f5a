"""Each model's results on the hold-out, gathered from the three tables that hold them."""

from dataclasses import dataclass
from pathlib import Path

from knnflow.report.records import Record, group_by, read_records

_TITLES = {
    "selected": "Chosen model",
    "selected_plain_vote": "Chosen model without the threshold",
    "majority": "Always the largest class",
    "rule_of_thumb": "Rule-of-thumb kNN",
    "logistic_regression": "Logistic regression",
    "linear_svm": "Linear SVM",
}


@dataclass(frozen=True)
class Scorecard:
    """One model at one k."""

    name: str
    k: int | None
    metrics: dict[str, Record]
    confusion: dict[tuple[str, str], int]  # by true and predicted class
    comparison: Record | None  # with the chosen model

    @property
    def title(self) -> str:
        """The model's name for a reader."""
        title = _TITLES.get(self.name, self.name)
        return title if self.k is None else f"{title}, k\N{NBSP}=\N{NBSP}{self.k}"

    @property
    def is_users(self) -> bool:
        """Whether the model comes from the `compare` setting."""
        return self.name not in _TITLES

    def rows_of(self, label: str) -> int:
        """Count the hold-out rows of one class."""
        return sum(count for (true, _), count in self.confusion.items() if true == label)


def scorecards(results: Path) -> list[Scorecard]:
    """List every model that was scored on the hold-out, the chosen one first."""
    metrics, confusion, comparisons = (
        group_by(read_records(results / f"validate/{name}.parquet"), "model", "k")
        for name in ("metrics", "confusion", "comparisons")
    )
    cards = [
        Scorecard(
            name=model[0],
            k=model[1],
            metrics={row["metric"]: row for row in rows},
            confusion={(row["label"], row["predicted"]): row["count"] for row in confusion[model]},
            comparison=comparisons.get(model, [None])[0],
        )
        for model, rows in metrics.items()
    ]
    return sorted(cards, key=lambda card: card.name != "selected")
