import bz2
import gzip
import lzma
import pickle
import zipfile

import duckdb
import numpy as np
import pandas as pd
import pytest

from clsim.errors import InputError
from clsim.world import load_world
from clsim.world.data import DataOptions, fingerprint, load_dataset

CSV = "length,colour,species\n1.5,dark red,cat\n,blue,dog\n-2.5,,cat\n4.75,blue,dog\n"
ARFF = """% made by MOA
@relation 'shop -i 1'

@attribute length numeric
@ATTRIBUTE colour {'dark red',blue}
@attribute species {cat,dog}

@data

1.5,'dark red',cat,
?,blue,dog,
% a comment
-2.5,?,cat,
4.75,blue,dog,
"""
FRAME = pd.DataFrame(
    {
        "length": [1.5, None, -2.5, 4.75],
        "colour": ["dark red", "blue", None, "blue"],
        "species": ["cat", "dog", "cat", "dog"],
    },
    index=[7, 5, 3, 3],
)
WHOLE = {"missing": "keep", "test_fraction": 0}


def check(data):
    nan = np.nan
    expected = [[1.5, 0, 1], [nan, 1, 0], [-2.5, nan, nan], [4.75, 1, 0]]
    np.testing.assert_array_equal(np.concatenate([data.x_train, data.x_test]), expected)
    assert data.columns == (("length", (), 0), ("colour", ("blue", "dark red"), 0))
    assert [data.class_names[y] for y in (*data.y_train, *data.y_test)] == ["cat", "dog"] * 2


def zipped(path, **members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)


def parquet(path):
    frame = FRAME.astype(object).assign(length=FRAME.length, __index_level_0__=FRAME.index)
    duckdb.from_df(frame).write_parquet(str(path))


WRITERS = {
    "a.arff": lambda path: path.write_text(ARFF),
    "a.csv.gz": lambda path: path.write_bytes(gzip.compress(CSV.encode())),
    "a.bz2": lambda path: path.write_bytes(bz2.compress(CSV.encode())),
    "a.arff.xz": lambda path: path.write_bytes(lzma.compress(ARFF.encode())),
    "a.zip": lambda path: zipped(
        path, **{"README.txt": "Hi", "in/b.arff": ARFF, "__MACOSX/in/._b.arff": "?"}
    ),
    "a [1].parquet": parquet,
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_table(tmp_path, load, name):
    WRITERS[name](tmp_path / name)
    check(load({"path": tmp_path / name, **WHOLE}))


@pytest.mark.parametrize("name", WRITERS)
def test_a_broken_file_is_named(tmp_path, load, name):
    (tmp_path / name).write_text("half a download")
    with pytest.raises(InputError, match=r"a.*: this cannot be (unpacked|read as)"):
        load(tmp_path / name)


def test_arff_may_have_dates_accents_and_sparse_rows_but_no_cell_too_many(tmp_path, load):
    head = """@relation r
@attribute 'made on' date 'yyyy-MM-dd'
@attribute x real
@attribute kind {café,"it's"}
@data
"""
    (path := tmp_path / "a.arff").write_text(head + """2031-03-01,2,"it's"\n{1 3}\n""", "utf-8")
    data = load({"path": path, "ignore": "made on"})
    assert (data.x_train.tolist(), data.y_train.tolist()) == ([[2], [3]], [1, 0])
    assert data.class_names == ("café", "it's")
    path.write_text(head + "2031-03-01,2,café,7%s\n", "utf-8")
    with pytest.raises(InputError, match="line 6"):
        load(path)


def test_an_archive_of_several_tables_is_not_guessed_at(tmp_path, load):
    zipped(tmp_path / "a.zip", **{"train.csv": CSV, "test.csv": CSV})
    with pytest.raises(InputError, match="holds 2 tables"):
        load(tmp_path / "a.zip")


@pytest.mark.parametrize(
    "data",
    [
        FRAME,
        FRAME.convert_dtypes(),
        FRAME.astype({"colour": "category", "species": "category"}),
        (FRAME[["length", "colour"]], FRAME["species"]),
        (FRAME[["length", "colour"]], FRAME["species"].tolist()),
    ],
)
def test_a_dataframe_is_a_table(data):
    options = DataOptions.model_validate({"data": data, **WHOLE})
    check(load_dataset(pickle.loads(pickle.dumps(options))))


def test_dataframes_may_bring_their_own_test_part(load):
    data = load({"data": {"train": FRAME[:3], "test": FRAME[3:].iloc[:, ::-1]}, "missing": "keep"})
    check(data)
    assert len(data.y_test) == 1


def test_a_dataframe_is_read_once_and_known_by_its_content():
    frame = FRAME.copy()
    options = load_world({"source": frame, "contexts": {"all": {}}}).options.source
    frame.iloc[0, 0] = 9
    assert fingerprint(options) == fingerprint(DataOptions(data=FRAME))
    assert fingerprint(options) != fingerprint(DataOptions(data=frame))


def test_a_dataframes_dates_and_leaks_are_refused(load):
    with pytest.raises(InputError, match="looks like a date"):
        load({"data": FRAME.assign(length=pd.date_range("2031-03-01", periods=4)), **WHOLE})
    with pytest.raises(ValueError, match="'species' is also a column of x"):
        load((FRAME, FRAME["species"]))


def test_a_folder_needs_no_dot_but_never_hides_a_built_in_source(tmp_path):
    for name in ("photos", "digits"):
        (tmp_path / name).mkdir()
        (tmp_path / f"{name}.yaml").write_text(f"source: {name}\ncontexts: {{split: 2}}")
    assert load_world(tmp_path / "photos.yaml").options.source.path == str(tmp_path / "photos")
    assert load_world(tmp_path / "digits.yaml").options.source.name == "digits"
