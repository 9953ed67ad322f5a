import naive
import numpy as np
import pytest

from knnflow.method.neighbours import Neighbours

ROW_COUNTS = [1, 5, 63, 64, 65, 300, 513, 1500, 6000]  # around a block, a page and a run
TABLES = {
    "continuous": lambda rng, shape: rng.normal(size=shape),
    "binary": lambda rng, shape: rng.integers(0, 2, shape).astype(float),
    "ordinal": lambda rng, shape: rng.integers(0, 6, shape) / 10,
    "constant": lambda rng, shape: np.ones(shape),
    "copies": lambda rng, shape: rng.normal(size=(9, shape[1]))[rng.integers(0, 9, shape[0])],
    "offset": lambda rng, shape: 1e9 + rng.normal(size=shape),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(size=shape) ** 5,
    "finer than float32": lambda rng, shape: (
        rng.integers(0, 2, shape) + 1e-8 * rng.normal(size=shape)
    ),
    "beyond float32": lambda rng, shape: rng.normal(size=shape) * 10.0 ** rng.integers(15, 60),
    "below float32": lambda rng, shape: rng.normal(size=shape) * 10.0 ** -rng.integers(15, 60),
}


def random_problem(kind, seed):
    rng = np.random.default_rng(seed)
    n_rows, n_features = rng.choice(ROW_COUNTS), rng.choice([1, 2, 3, 7, 21, 70])
    values = TABLES[kind](rng, (n_rows + 13, n_features))
    n_classes = int(rng.choice([2, 3, 9]))
    labels = rng.integers(0, n_classes, n_rows)
    if seed % 2:
        labels = np.argsort(values[:n_rows, 0]).argsort() * n_classes // n_rows
    scale = rng.choice([0, 0.3, 1, 1, 1, 7], n_features)
    return rng, values[:n_rows], labels, values[n_rows:], scale, n_classes


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("seed", range(24))
def test_every_cell_votes_as_the_twin_does(kind, seed):
    rng, reference, labels, queries, scale, n_classes = random_problem(kind, seed)
    counts = np.unique([*rng.integers(1, len(scale) + 1, 2), len(scale)])
    ks = np.unique(rng.integers(1, rng.choice([5, 25, 400]), 3))
    distance, vote_ties = rng.choice(["euclidean", "manhattan"]), rng.choice(["nearest", "first"])
    rules = {"n_classes": n_classes, "vote_ties": vote_ties}
    weightings = ["uniform", "distance"]

    [(_, predicted)] = Neighbours(reference, labels, scale, **rules).predict_grid(
        queries, counts=counts, ks=ks, distance=distance, weights=weightings
    )

    for (q, c, w, j), label in np.ndenumerate(predicted):
        cell = {"k": ks[j], "distance": distance, "weights": weightings[w]}
        used = slice(counts[c])
        twin = naive.vote(
            reference[:, used], labels, queries[q, used], scale[used], **cell, **rules
        )
        assert label == twin[0]


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("seed", range(100, 106))
def test_vote_shares_are_the_twins(kind, seed):
    rng, reference, labels, queries, scale, n_classes = random_problem(kind, seed)
    rules = {"n_classes": n_classes, "vote_ties": "nearest"}
    cell = {
        "k": rng.integers(1, 60),
        "distance": rng.choice(["euclidean", "manhattan"]),
        "weights": rng.choice(["uniform", "distance"]),
    }

    votes = Neighbours(reference, labels, scale, **rules).vote(queries, **cell)

    for query, label, shares in zip(queries, votes.predicted, votes.shares, strict=True):
        twin = naive.vote(reference, labels, query, scale, **cell, **rules)
        assert label == twin[0]
        np.testing.assert_allclose(shares, twin[1], atol=1e-12)


@pytest.mark.parametrize("kind", ["continuous", "ordinal", "finer than float32"])
@pytest.mark.parametrize("ks", [[1, 2, 19], [5, 50, 64], [33, 101, 126], [3, 127]])
def test_two_classes_are_called_unsorted_as_the_twin_calls_them(kind, ks):
    rng = np.random.default_rng(ks[0])
    reference, queries = np.split(TABLES[kind](rng, (940, 9)), [900])
    labels, scale = rng.integers(0, 2, 900), rng.random(9)
    rules, cell = {"n_classes": 2, "vote_ties": "nearest"}, {"distance": "euclidean"}

    [(_, predicted)] = Neighbours(reference, labels, scale, **rules).predict_grid(
        queries, counts=[9], ks=ks, weights=["uniform"], **cell
    )

    for (q, _, _, j), label in np.ndenumerate(predicted):
        vote = {"k": ks[j], "weights": "uniform", **cell, **rules}
        assert label == naive.vote(reference, labels, queries[q], scale, **vote)[0]


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("n_features", [2, 5])
def test_blocks_that_are_skipped_hold_no_voter(kind, n_features):
    rng = np.random.default_rng(n_features)
    reference, queries = np.split(TABLES[kind](rng, (11_000, n_features)), [9000])
    labels, scale = rng.integers(0, 3, 9000), np.ones(n_features)
    rules, ks = {"n_classes": 3, "vote_ties": "nearest"}, [1, 12]
    distance = rng.choice(["euclidean", "manhattan"])

    neighbours = Neighbours(reference, labels, scale, **rules)

    def predict(rows):
        grid = {"counts": [1, n_features], "ks": ks, "distance": distance, "weights": ["uniform"]}
        [(_, classes)] = neighbours.predict_grid(rows, **grid)
        return classes

    predicted = predict(queries)

    # A query on its own has no earlier tile to guess from, so nothing is skipped for it.
    alone = [predict(query[None])[0] for query in queries]
    np.testing.assert_array_equal(predicted, alone)
    for q, c, j in rng.integers(0, (2000, 2, 2), (60, 3)):
        cell = {"k": ks[j], "distance": distance, "weights": "uniform"}
        used = slice(n_features if c else 1)
        twin = naive.vote(
            reference[:, used], labels, queries[q, used], scale[used], **cell, **rules
        )
        assert predicted[q, c, 0, j] == twin[0]


def test_tied_neighbours_are_listed_alike_whatever_else_is_asked():
    rng = np.random.default_rng(0)
    reference, queries = np.split(rng.normal(size=(21_000, 3)).round(1), [20_000])
    neighbours = Neighbours(
        reference, rng.integers(0, 2, 20_000), np.ones(3), n_classes=2, vote_ties="nearest"
    )
    cell = {"k": 9, "distance": "manhattan", "weights": "uniform", "listed": 9}
    alone = [neighbours.vote(query[None], **cell).neighbours[0] for query in queries]
    np.testing.assert_array_equal(neighbours.vote(queries, **cell).neighbours, alone)


def vote_on_origin(positions, labels, k, vote_ties="nearest"):
    reference = np.array(positions, float)[:, None]
    neighbours = Neighbours(reference, np.array(labels), [1], n_classes=2, vote_ties=vote_ties)
    return neighbours.vote(np.zeros((1, 1)), k=k, distance="euclidean", weights="uniform")


def test_thousands_of_rows_tied_with_the_kth_all_vote():
    votes = vote_on_origin([0.5] + [1, -1] * 2500 + [2], [0] + [1] * 5000 + [0], k=2)
    assert votes.n_voters[0] == 5001
    assert votes.shares[0].tolist() == [1 / 5001, 5000 / 5001]


@pytest.mark.parametrize(
    ("positions", "labels", "vote_ties", "winner"),
    [
        ([1, 2], [1, 0], "nearest", 1),
        ([1, -1, 9], [0, 1, 1], "nearest", 1),
        ([1, -1], [1, 0], "nearest", 0),
        ([1, 2, 9], [1, 0, 1], "first", 0),
    ],
    ids=["nearest voter", "then more reference rows", "then first name", "first name"],
)
def test_a_tied_vote_follows_the_stated_rule(positions, labels, vote_ties, winner):
    assert vote_on_origin(positions, labels, 2, vote_ties).predicted[0] == winner


@pytest.mark.parametrize("kind", ["ordinal", "binary", "copies"])
def test_shuffling_reference_rows_or_columns_changes_no_prediction(kind):
    rng = np.random.default_rng(0)
    values, labels, scale = TABLES[kind](rng, (900, 6)), rng.integers(0, 3, 700), rng.random(6)

    def predict(rows, columns):
        neighbours = Neighbours(
            values[rows][:, columns], labels[rows], scale[columns], n_classes=3, vote_ties="nearest"
        )
        queries = values[700:, columns]
        return neighbours.vote(queries, k=4, distance="euclidean", weights="distance").predicted

    shuffled = predict(rng.permutation(700), rng.permutation(6))
    np.testing.assert_array_equal(shuffled, predict(np.arange(700), np.arange(6)))
