import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from clsim.errors import InputError
from clsim.system import resources as memory
from clsim.world.data import DataOptions, describe, fingerprint, folder, loading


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
    colours = 255 * data.x_train[np.argsort(data.y_train), :, 30, 30]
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


def test_levels_make_contexts_and_are_asked_for_where_they_may_be_meant(root, load):
    for shade, style in enumerate(("photo", "sketch")):
        fill(root / style, shade=10 * shade)
    with pytest.raises(InputError, match=r"same subfolders \(cat, dog\).*`\[context, class\]`"):
        load(root)
    data = load({"path": root, "levels": ["context", "class"], "context": "context"})
    assert np.array_equal(
        data.x_train[:, 0, 0, 0] // 10, 10 + 10 * data.y_train + data.groups_train
    )
    assert np.bincount(2 * data.groups_test + data.y_test).tolist() == [1, 1, 1, 1]
    assert describe(data) == (
        "20 grey images of 4×6; 2 classes (cat, dog); 2 contexts (photo, sketch); 4 held out"
    )
    assert load({"path": root, "levels": ["class"]}).class_names == ("photo", "sketch")
    assert load({"path": root, "levels": ["class", "class"]}).class_names[1] == "photo/dog"


@pytest.mark.parametrize(
    ("layout", "levels"),
    [("{part}/{style}", ["context", "class"]), ("{style}/{part}", ["context", "split", "class"])],
)
def test_a_given_split_may_stand_at_any_level(root, load, layout, levels):
    for shade, (part, style) in enumerate([("train", "a"), ("train", "b"), ("test", "b")]):
        fill(root / layout.format(part=part, style=style), 1, shade)
    data = load({"path": root, "levels": levels})
    assert (data.x_test[:, 0, 0, 0].tolist(), data.groups_test.tolist()) == ([102, 202], [1, 1])


def test_unlabelled_parts_become_no_class(root, load):
    fill(root / "train")
    for part in ("val", "test"):
        save(root / part / "images" / "0.png")
    with pytest.raises(InputError, match=r"'images' has no training.*ignore: \[val, test\]"):
        load(root)
    with pytest.raises(InputError, match="'images' has no training"):
        load({"path": root, "ignore": "test"})
    assert load({"path": root, "ignore": ["val", "test"]}).class_names == ("cat", "dog")


def test_a_folder_around_the_classes_is_no_class(root, load):
    fill(root / "images")
    with pytest.raises(InputError, match=r"only class.*`levels: \[any, class\]`"):
        load(root)
    assert load({"path": root, "levels": ["any", "class"]}).class_names == ("cat", "dog")


@pytest.mark.parametrize("white", [255, 4095, 65535])
def test_deep_images_keep_every_grey_and_their_brightness(root, load, white):
    greys = np.linspace(0, white, 512).astype(np.uint16).reshape(2, 16, 16)
    for name, values in zip(("dark", "light"), greys, strict=True):
        (root / name).mkdir(parents=True)
        Image.fromarray(values).save(root / name / "a.tif")
    np.testing.assert_allclose(load(root).x_train[:, 0], greys / white, atol=1e-6)


def test_deep_colours_that_would_turn_black_are_refused(root, load):
    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    fill(root)
    head = b"IHDR" + struct.pack(">IIBBBBB", 1, 1, 16, 2, 0, 0, 0)
    pixel = b"IDAT" + zlib.compress(b"\0" + struct.pack(">3H", 200, 100, 50))
    png = b"\x89PNG\r\n\x1a\n" + chunk(head) + chunk(pixel) + chunk(b"IEND")
    (root / "cat" / "deep.png").write_bytes(png)
    with pytest.raises(InputError, match=r"deep\.png and its like have 16 bits"):
        load(root)


@pytest.mark.parametrize(
    ("head", "line", "names"),
    [
        ("", "my pets/{name}/{i}.png {number}", ("0", "1")),
        ("", "my pets\\{name}\\{i}.png {name}", ("cat", "dog")),
        ("kind,file\n", "{name},my pets/{name}/{i}.png", ("cat", "dog")),
    ],
)
def test_a_list_of_paths_and_labels_gives_the_images(tmp_path, load, head, line, names):
    fill(tmp_path / "my pets")
    pets = [(i, number, name) for i in range(5) for number, name in enumerate(("cat", "dog"))]
    lines = [line.format(i=i, number=number, name=name) for i, number, name in pets]
    (listed := tmp_path / "list.txt").write_text(head + "\n".join(lines))
    data = load({"path": listed, "test_fraction": 0})
    assert data.class_names == names
    assert data.x_train[:, 0, 0, 0].tolist() == [100 + 100 * number + i for i, number, _ in pets]
    before = fingerprint(DataOptions(path=listed))
    save(tmp_path / "my pets" / "cat" / "0.png", 7)
    assert fingerprint(DataOptions(path=listed)) != before
