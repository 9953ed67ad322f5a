import numpy as np
import pytest

from knnflow.method.splits import Splitter, Stream


def splitter(labels, groups=None, fraction=0.3333, seed=1, stream=Stream.SEARCH):
    groups = np.arange(len(labels)) if groups is None else groups
    return Splitter(labels, groups, fraction=fraction, seed=seed, stream=stream)


def test_each_class_gives_its_share_and_a_lone_row_stays():
    labels = np.repeat([0, 1, 2, 3], [357, 212, 2, 1])
    for number in range(20):
        split = splitter(labels).draw(number)
        assert np.bincount(labels[split.scored], minlength=4).tolist() == [119, 71, 1, 0]
    assert splitter(labels).smallest_reference() == len(split.reference)


def test_a_split_depends_on_seed_stream_and_number_alone():
    labels = np.arange(60) % 2
    used = splitter(labels)
    used.draw(3)
    draws = [
        used.draw(5),
        splitter(labels).draw(5),
        splitter(labels).draw(6),
        splitter(labels, seed=2).draw(5),
        splitter(labels, stream=Stream.NESTED).draw(5),
    ]
    scored = [tuple(split.scored) for split in draws]
    assert scored[0] == scored[1]
    assert len(set(scored)) == 4


def test_every_row_is_scored_equally_often():
    draws = splitter(np.arange(30) % 2)
    times = np.bincount(np.concatenate([draws.draw(number).scored for number in range(3000)]))
    assert np.abs(times / 3000 - 1 / 3).max() < 0.03


@pytest.mark.parametrize("seed", range(40))
def test_groups_stay_whole_and_every_class_keeps_a_reference_row(seed):
    rng = np.random.default_rng(seed)
    groups = rng.zipf(1.3, rng.integers(5, 200)) % rng.integers(2, 60)
    labels = rng.integers(0, 5, len(groups)) if seed % 2 else groups % 3
    draws = splitter(labels, groups, fraction=rng.uniform(0.05, 0.95))
    for number in range(30):
        reference, scored = draws.draw(number)
        assert sorted([*reference, *scored]) == list(range(len(labels)))
        assert not set(groups[reference]) & set(groups[scored])
        assert set(labels[reference]) == set(labels)
        assert len(reference) >= draws.smallest_reference()


def test_grouped_splits_are_still_stratified():
    groups = np.repeat(np.arange(120), np.arange(120) % 4 + 1)
    labels = (groups < 24).astype(np.int64)
    for number in range(30):
        scored = splitter(labels, groups).draw(number).scored
        assert np.abs(np.bincount(labels[scored]) - np.bincount(labels) / 3).max() <= 2
