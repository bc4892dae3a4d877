import numpy as np
import pytest

from clsim.world.data import DataOptions
from clsim.world.sampler import open_sampler

RNG = np.random.default_rng(0)
CLASSES = np.arange(2)


def inputs(sampler, split):
    items = sampler.items(CLASSES, None, split)[0]
    return {x.tobytes() for x in sampler.fetch(items, items, split, RNG)[0]}


@pytest.mark.parametrize("shape", [(1,), (3,), (4, 4), (5, 5, 3)])
def test_copies_never_cross_a_split(shape):
    distinct = RNG.random((100, *shape))
    source = DataOptions(data=(np.concatenate([distinct] * 7), np.arange(700) % 2))
    sampler = open_sampler(source, 0, validation=True)
    parts = [inputs(sampler, split) for split in ("train", "validation", "test")]
    assert [len(part) for part in parts] == [72, 8, 20]
    assert len(set.union(*parts)) == 100
    assert "480 streamed with the same inputs as an earlier one" in sampler.reading


def test_a_copy_points_to_the_first_of_its_kind():
    x = np.zeros((5, 4, 4))
    x[:, 0, 0] = [0.1, 0.2, 0.1, 0.3, 0.2]  # off the line of pixels that is hashed
    sampler = open_sampler(DataOptions(data=(x, [0, 1, 1, 0, 1]), test_fraction=0), 0, False)
    assert sampler.originals(np.arange(5)).tolist() == [0, 1, 0, 3, 1]
    assert not sampler.has_held_out


def test_a_class_of_copies_keeps_a_training_sample(load):
    x = np.arange(30.0)
    for row in load((x, x % 2)).x_test[:, 0]:
        data = load((np.append(x, row), np.append(x % 2, 2)))
        assert 2 in data.y_train and row not in data.x_test


def test_equal_rows_are_no_copies_where_every_possible_input_occurs(load):
    x = RNG.integers(3, size=(200, 2))
    data = load((x, x[:, 0]))
    assert len(np.unique(data.x_train, axis=0)) == 9
    assert len(data.y_test) == pytest.approx(40, abs=1)
    assert data.originals.tolist() == list(range(len(data.y_train)))


def test_a_given_test_part_loses_its_copies_of_training_samples():
    x, y = RNG.random((30, 2)), np.arange(30) % 2
    source = DataOptions(data={"train": (x[:20], y[:20]), "test": (x[16:], y[16:])})
    sampler = open_sampler(source, 0, False)
    assert inputs(sampler, "test") == {row.tobytes() for row in x[20:].astype("f")}
    assert "4 left out of the test part" in sampler.reading
