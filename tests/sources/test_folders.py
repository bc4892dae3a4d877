import numpy as np
import pytest
from PIL import Image

from clsim.errors import InputError
from clsim.system import resources as memory
from clsim.world.data import DataOptions, fingerprint, folder, loading


@pytest.fixture
def root(tmp_path):
    return tmp_path / "pets"


def save(path, colour=0, size=(6, 4), mode="L", **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new(mode, size, colour).save(path, **options)


def fill(root, count=5, shade=0):
    for name, base in (("cat", 100), ("dog", 200)):
        for i in range(count):
            save(root / name / f"{i}.png", base + shade + i)


def test_class_folders_with_litter(root, load):
    fill(root)
    save(root / ".ipynb_checkpoints" / "0.png")
    save(root / "cat" / ".ipynb_checkpoints" / "0-checkpoint.png")
    save(root / "__MACOSX" / "cat" / "0.png")
    for litter in (".DS_Store", "README.md", "cat/Thumbs.db", "cat/._0.png", "dog/desktop.ini"):
        (root / litter).write_text("litter")
    data = load(root)
    assert data.class_names == ("cat", "dog")
    assert (data.x_train.shape, data.x_test.shape) == ((8, 1, 4, 6), (2, 1, 4, 6))
    for x, y in ((data.x_train, data.y_train), (data.x_test, data.y_test)):
        assert np.array_equal(x[:, 0, 0, 0] // 100 - 1, y)


@pytest.mark.parametrize(
    ("parts", "trained", "tested"),
    [(["train", "test"], 2, 1), (["Train", "val"], 2, 1), (["train", "test", "val"], 4, 1)],
)
def test_a_given_split_is_kept(root, load, parts, trained, tested):
    for i, part in enumerate(parts):
        fill(root / part, 1, shade=10 * i)
    data = load(root)
    assert len(data.x_train) == trained
    assert data.x_test[:, 0, 0, 0].tolist() == [100 + 10 * tested, 200 + 10 * tested]


def test_train_may_be_a_class(root, load):
    for file in ("train/0.png", "train/1.png", "bus/0.png"):
        save(root / file)
    assert load(root).class_names == ("bus", "train")


def test_any_mix_of_formats_and_sizes(root, load):
    save(root / "1" / "a.JPG", (255, 0, 0), (300, 200), "RGB")
    save(root / "2" / "a.gif", (0, 255, 0), (5, 9), "RGB")
    save(root / "3" / "a.png", (0, 0, 0, 0), mode="RGBA")
    save(root / "4" / "deep" / "a.png", 100 * 257, mode="I;16")
    save(root / "10" / "a.tiff", (255, 254, 0, 0), mode="CMYK")
    save(root / "10" / "b.bmp", (0, 0, 255), mode="RGB")
    data = load(root)
    assert (data.class_names, data.x_train.shape) == (("1", "2", "3", "4", "10"), (5, 3, 64, 64))
    colours = data.x_train[np.argsort(data.y_train), :, 30, 30]
    expected = [(255, 0, 0), (0, 255, 0), (255, 255, 255), (100, 100, 100), (0, 0, 255)]
    np.testing.assert_allclose(colours, expected, atol=2)
    assert load({"path": root, "size": [8, 12]}).x_test.shape == (1, 3, 8, 12)


def test_photographs_are_turned_upright(root, load):
    exif = Image.Exif()
    exif[0x0112] = 6  # orientation: a quarter turn
    for name in ("cat", "dog"):
        save(root / name / "a.jpg", exif=exif)
    assert load(root).x_train.shape == (2, 1, 6, 4)


def test_documents_among_images_are_skipped_aloud(root, load):
    fill(root)
    (root / "cat" / "notes.txt").write_text("fluffy")
    with pytest.warns(UserWarning, match="notes.txt"):
        assert len(load(root).x_train) == 8


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda root: (root / "cat" / "bad.png").write_text("?"), "bad.png cannot be read"),
        (lambda root: (root / "bad").mkdir(), "bad has no images"),
        (lambda root: save(root / "bad.png"), "bad.png is in no class"),
    ],
)
def test_faults_name_the_file_and_can_be_ignored(root, load, spoil, message):
    fill(root)
    spoil(root)
    with pytest.raises(InputError, match=message):
        load(root)
    assert len(load({"path": root, "ignore": "bad*"}).x_train) == 8


def test_a_class_only_in_the_test_part_is_refused(root, load):
    fill(root / "train")
    save(root / "test" / "cats" / "0.png")
    with pytest.raises(InputError, match=r"'cats' has no training images. Did you mean 'cat'"):
        load(root)


def test_too_many_pixels_are_refused_before_decoding(root, load, monkeypatch):
    fill(root)
    monkeypatch.setattr(memory, "available_memory", lambda: 10**7)
    with pytest.raises(InputError, match=r"0.06 GB of memory.* smaller `size`"):
        load({"path": root, "size": 1000})


def test_a_big_folder_is_decoded_once_until_it_changes(root, load, monkeypatch):
    monkeypatch.setattr(loading, "MANY_FILES", 2)
    fill(root, shade=30)
    first = load(root)
    loading._loaded.clear()  # as in another process
    with monkeypatch.context() as patch:
        patch.delattr(folder, "decode")
        assert np.array_equal(load(root).x_train, first.x_train)
    before = fingerprint(DataOptions(path=root))
    (root / "cat" / "4.png").rename(root / "dog" / "-.png")  # the same bytes in the same order
    assert fingerprint(DataOptions(path=root)) != before
    assert np.bincount(load(root).y_train).tolist() == [3, 5]
