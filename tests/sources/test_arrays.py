import pickle
import shutil

import numpy as np
import pytest

from clsim.errors import InputError
from clsim.recipes.validation import validate
from clsim.system import resources as memory
from clsim.world.data import DataOptions, fingerprint, load_dataset, provide, storage

X, Y = np.arange(20.0).reshape(10, 2), np.arange(10) % 2


@pytest.fixture
def npz(tmp_path, load):
    def read(**arrays):
        np.savez(tmp_path / "own.npz", **arrays)
        return load(tmp_path / "own.npz")

    return read


def test_any_integer_labels_keep_their_meaning(npz):
    y = np.tile([500, -1, 10], 10)
    data = npz(x=y[:, None], y=y)
    assert data.class_names == ("-1", "10", "500")
    for x, y in ((data.x_train, data.y_train), (data.x_test, data.y_test)):
        assert [int(data.class_names[label]) for label in y] == x[:, 0].tolist()


def test_a_test_part_that_lacks_a_class_keeps_the_training_numbers(npz):
    data = npz(x_train=X[:3], y_train=["b", "a", "c"], x_test=X[:1], y_test=["c"])
    assert (data.y_train.tolist(), data.y_test.tolist()) == ([1, 0, 2], [2])


@pytest.mark.parametrize("y", [Y, np.array(["z", "a"])[Y]])
def test_class_names_set_the_order(npz, y):
    data = npz(x=Y, y=y, class_names=["z", "a"])
    assert data.class_names == ("z", "a")
    assert np.array_equal(data.x_train[:, 0], data.y_train)


def test_the_held_out_part_is_stratified_and_always_the_same(load):
    y = np.repeat([0, 1, 2, 3], [100, 10, 2, 1])
    first, again = (load((np.arange(len(y)), y)) for _ in range(2))
    assert np.bincount(first.y_test).tolist() == [20, 2, 1]
    assert np.array_equal(first.x_test, again.x_test)
    assert sorted([*first.x_train[:, 0], *first.x_test[:, 0]]) == list(range(len(y)))
    assert len(load({"data": (y, y), "test_fraction": 0.5}).y_test) == 56


def test_fractions_are_a_regression(load):
    data = load((X, X[:, :1] + 0.5))
    assert (data.class_names, data.y_train.dtype) == ((), np.float32)
    assert np.array_equal(data.y_train, data.x_train[:, 0] + 0.5)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [((5, 6), (1, 5, 6)), ((5, 6, 3), (3, 5, 6)), ((3, 5, 6), (3, 5, 6)), ((1, 4, 4), (1, 4, 4))],
)
def test_images_have_their_channels_first(load, shape, expected):
    data = load((np.full((10, *shape), 200), Y))
    assert (data.x_train.shape[1:], data.x_train.dtype, data.table) == (expected, np.uint8, False)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"inputs": X, "y": Y}, "found inputs, y"),
        ({"x": X, "y": Y[:9]}, "each of the 10 samples"),
        ({"x": X, "y": np.eye(2)[Y]}, "argmax"),
        ({"x": np.where(X == 7, np.nan, X), "y": Y}, r"x\[3\] has a missing"),
        ({"x": X, "y": np.where(Y, np.inf, 0)}, r"y\[1\] has a missing"),
        ({"x": X.astype(str), "y": Y}, "must hold numbers"),
        ({"x": X, "y": Y.astype(object)}, "y holds Python objects"),
        ({"x": X, "y": 0 * Y}, "only one class, '0'"),
        ({"x": X, "y": Y - 1, "class_names": ["a", "b"]}, "label -1 is neither"),
        ({"x": np.arange(30), "y": np.arange(30) * 1000}, "`target: number`"),
        ({"x_train": X, "y_train": Y, "x_test": X, "y_test": Y + 1}, "'2' is in y_test but not"),
        ({"x_train": X, "y_train": Y, "x_test": X[:, :1], "y_test": Y}, r"\(1,\) in x_test"),
    ],
)
def test_faults_name_the_file_and_the_array(npz, arrays, message):
    with pytest.raises(InputError, match=f"own.npz: .*{message}"):
        npz(**arrays)


@pytest.mark.parametrize(
    ("name", "message"),
    [("own.npz", "not a whole .npz"), ("own.xlsx", "as CSV"), ("onw.npz", "mean 'own.npz'")],
)
def test_wrong_files(tmp_path, load, name, message):
    for existing in ("own.npz", "own.xlsx"):
        (tmp_path / existing).write_text("text")
    with pytest.raises(InputError, match=message):
        load(tmp_path / name)


def test_data_beyond_memory_is_mapped_or_refused(tmp_path, load, monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**6)
    x = np.zeros((10, 1000, 1000, 3), np.uint8)
    x[3, 1, 2] = (7, 8, 9)
    parts = {"x_train": x, "y_train": Y, "x_test": x[:1], "y_test": Y[:1]}
    np.savez(tmp_path / "plain.npz", **parts)
    mapped = load(tmp_path / "plain.npz").x_train
    assert mapped[3, :, 1, 2].tolist() == [7, 8, 9]
    assert not mapped.flags.writeable
    np.savez_compressed(tmp_path / "packed.npz", **parts)
    with pytest.raises(InputError, match=r"packed.npz: this needs about 0.03 GB"):
        load(tmp_path / "packed.npz")


def test_mapping_respects_column_major_arrays(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "MAP_FROM", 0)
    np.savez(tmp_path / "a.npz", x=np.asfortranarray(X))
    assert np.array_equal(storage.read_npz(tmp_path / "a.npz")["x"], X)


def test_a_torch_dataset_is_read_once(load):
    import torch

    class Augmenting(torch.utils.data.Dataset):
        classes = ["dark", "light"]  # noqa: RUF012

        def __len__(self):
            return 10

        def __getitem__(self, i):
            return (torch.rand(3, 5, 5) + i % 2) / 2, torch.tensor(i % 2)

    options = DataOptions.model_validate({"train": Augmenting(), "test": Augmenting()})
    data, copy = load_dataset(options), load_dataset(pickle.loads(pickle.dumps(options)))
    assert (data.class_names, data.x_test.shape) == (("dark", "light"), (10, 3, 5, 5))
    assert np.array_equal(data.x_train.mean((1, 2, 3)) > 0.5, data.y_train)
    assert np.array_equal(data.x_train, copy.x_train)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (iter([]), "__len__ and __getitem__"),
        ([(X[0], 0), (X[1], 1), (X, 0)], "sample 2 has shape"),
        ([{"x": 1}] * 3, "sample 0 is a dict"),
        ("mnsit", "Did you mean 'mnist'"),
        ({"name": "mnist", "path": "a.csv"}, "exactly one"),
    ],
)
def test_wrong_sources(source, message):
    with pytest.raises(InputError, match=message):
        validate(DataOptions, source, "world")


def test_the_fingerprint_follows_content_and_options_but_not_place(tmp_path, load):
    here, there = tmp_path / "a.npz", tmp_path / "b.npz"
    np.savez(here, x=X, y=Y)
    shutil.copy(here, there)
    original = fingerprint(DataOptions(path=here))
    assert fingerprint(DataOptions(path=there)) == original
    assert fingerprint(DataOptions(path=here, test_fraction=0.5)) != original
    assert load(here) is load(here)
    np.savez(here, x=X + 100, y=Y)
    assert fingerprint(DataOptions(path=here)) != original
    assert load(here).x_train.min() >= 100
    same, copied, other = (fingerprint(DataOptions(data=(x, Y))) for x in (X, X.copy(), X + 1))
    assert same == copied != other


def test_a_provided_data_set_needs_no_file(tmp_path, load):
    data, options = load((X, Y)), DataOptions(path=tmp_path / "elsewhere.csv")
    provide(options, data)
    assert load_dataset(pickle.loads(pickle.dumps(options))) is data


def test_arrays_keep_or_drop_their_gaps(load):
    x = np.where(X == 7, np.nan, X)
    kept, dropped = (
        load({"data": (x, Y), "missing": missing, "test_fraction": 0})
        for missing in ("keep", "drop")
    )
    np.testing.assert_array_equal(kept.x_train, x)
    assert dropped.rows_train.tolist() == [1, 2, 3, 5, 6, 7, 8, 9, 10]
    assert np.array_equal(dropped.y_train, np.delete(Y, 3))


def test_both_parts_of_arrays_lose_the_same_offset(npz):
    x, y = X + np.array([1.7e9, 0]), 1.7e9 + X[:, 0] + 0.5
    data = npz(x_train=x[:8], y_train=y[:8], x_test=x[8:], y_test=y[8:])
    assert np.array_equal(np.concatenate([data.x_train, data.x_test]), X)
    assert data.y_test.tolist() == [16.5, 18.5]
    assert [column.offset for column in (*data.columns, data.target)] == [1.7e9, 0, 1.7e9]


def test_float_images_are_bytes_or_stay_in_their_own_units(load):
    x = np.arange(160.0).reshape(10, 4, 4)
    pixels, signals = (load({"data": (own, Y), "test_fraction": 0}) for own in (x, x - 0.5))
    assert (pixels.x_train.dtype, pixels.unscaled, signals.unscaled) == (np.uint8, False, True)
    assert np.array_equal(signals.x_train[:, 0], x - 0.5)


@pytest.fixture
def image_folder(tmp_path):
    from PIL import Image
    from torchvision import datasets, transforms

    for shade, name in enumerate(("ant", "bee", "cow")):
        (tmp_path / name).mkdir()
        for i in range(2):
            Image.new("RGB", (5, 5), (100 * shade, i, 9)).save(tmp_path / name / f"{i}.png")
    steps = [transforms.ToTensor(), transforms.Normalize((0.4, 0.5, 0.6), (0.2, 0.3, 0.1))]
    return lambda **options: datasets.ImageFolder(tmp_path, transforms.Compose(steps), **options)


def reds(data, part="train"):
    x, y = getattr(data, f"x_{part}"), getattr(data, f"y_{part}")
    return {
        (data.class_names[k], round(255 * red)) for red, k in zip(x[:, 0, 0, 0], y, strict=True)
    }


def test_a_dataset_keeps_its_pixels_and_the_names_of_its_classes(load, image_folder):
    from torch.utils.data import Subset

    assert reds(load(image_folder())) == {("ant", 0), ("bee", 100), ("cow", 200)}
    turned = load(image_folder(target_transform=lambda y: 2 - y))
    assert reds(turned) == {("ant", 0), ("bee", 100), ("cow", 200)}
    assert turned.class_names == ("cow", "bee", "ant")
    merged = load(image_folder(target_transform=lambda y: y // 2))
    assert reds(merged) == {("ant+bee", 0), ("ant+bee", 100), ("cow", 200)}
    parts = load({"train": Subset(image_folder(), [2, 4]), "test": Subset(image_folder(), [5])})
    assert (reds(parts), reds(parts, "test")) == ({("bee", 100), ("cow", 200)}, {("cow", 200)})
