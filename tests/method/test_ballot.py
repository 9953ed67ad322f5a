import numpy as np
import pytest
from test_neighbours import TABLES

from knnflow.method.neighbours import Neighbours


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("distance", ["euclidean", "manhattan"])
@pytest.mark.parametrize("class_weights", [None, [1, 1 / 3], [0.3, 1, 1]])
def test_a_vote_called_without_sorting_has_the_winner_of_a_full_count(
    kind, distance, class_weights
):
    rng = np.random.default_rng(0)
    n_classes = len(class_weights or [1, 1])
    values, labels = TABLES[kind](rng, (700, 9)), rng.integers(0, n_classes, 400)
    neighbours = Neighbours(
        values[:400],
        labels,
        np.ones(9),
        n_classes=n_classes,
        vote_ties="nearest",
        class_weights=class_weights and np.array(class_weights),
    )
    for ks in ([1], [1, 3, 4], [3, 9, 15], [5, 45]):
        [(_, predicted)] = neighbours.predict_grid(
            values[400:], counts=[9], ks=ks, distance=distance, weights=["uniform"]
        )
        # A vote that reports its shares is always counted in full.
        counted = [
            neighbours.vote(values[400:], k=k, distance=distance, weights="uniform").predicted
            for k in ks
        ]
        np.testing.assert_array_equal(predicted[:, 0, 0].T, counted)
