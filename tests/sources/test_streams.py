import sys
from types import SimpleNamespace
from urllib.error import URLError

import pandas as pd
import pytest

from clsim.errors import InputError
from clsim.world.data import STREAMS


def offline(*args, **kwargs):
    raise URLError("no route")


@pytest.fixture(autouse=True)
def libraries(monkeypatch):
    """Stands in for the fetching libraries, and makes each stream three rows in two runs."""
    fake = SimpleNamespace(fetch_openml=offline, Insects=offline)
    for module in ("sklearn.datasets", "river.datasets"):
        monkeypatch.setitem(sys.modules, module, fake)
    for name, stream in STREAMS.items():
        monkeypatch.setitem(STREAMS, name, stream._replace(rows=3, runs=2))
    return fake


@pytest.fixture
def whole(load):
    return lambda name, **options: load({"name": name, "test_fraction": 0, **options})


def test_elec2_is_fetched_once_and_its_days_stay_numbers(whole, libraries, data_folder):
    columns = {
        "day": pd.Categorical(["2", "2", "3"]),
        "class": pd.Categorical(["UP", "UP", "DOWN"]),
    }
    libraries.fetch_openml = lambda **options: SimpleNamespace(frame=pd.DataFrame(columns))
    data = whole("elec2")
    assert (data.x_train.tolist(), data.y_train.tolist()) == ([[2], [2], [3]], [1, 1, 0])
    assert [p.name for p in data_folder.iterdir() if p.suffix != ".lock"] == ["elec2.csv"]
    libraries.fetch_openml = offline
    assert whole("elec2") is data


def test_insects_come_from_river(whole, libraries):
    class Insects(list):
        def __init__(self, variant):
            assert variant == "gradual_balanced"

        def download(self, verbose):
            self.extend([({"f1": "5.5"}, "11"), ({"f1": "6"}, "2"), ({"f1": "7"}, "2")])

    libraries.Insects = Insects
    data = whole("insects-gradual")
    assert (data.x_train[:, 0].tolist(), data.class_names) == ([5.5, 6, 7], ("2", "11"))


@pytest.mark.parametrize(
    ("name", "separator", "width"), [("weather", ",", 8), ("outdoor", " ", 21)]
)
def test_a_stream_is_made_from_its_files_as_shipped(whole, data_folder, name, separator, width):
    features, labels = (data_folder / file for file in STREAMS[name].files)
    with pytest.raises(InputError, match=f"{features.name} and {labels.name} from https") as error:
        whole(name)
    assert f"into {data_folder}" in str(error.value)
    features.write_text("".join(separator.join([f"{i}.5"] * width) + "\n" for i in range(3)))
    labels.write_text("1\n2\n1\n")
    with pytest.raises(InputError, match="3 runs of equal labels, and the published stream 3 in 2"):
        whole(name)
    labels.write_text("1\n2\n2\n")
    data = whole(name)
    assert data.x_train.tolist() == [[i + 0.5] * width for i in range(3)]
    assert data.y_train.tolist() == [0, 1, 1]


@pytest.mark.parametrize("context", [None, "voice"])
def test_the_voice_is_a_context_and_never_a_feature(whole, data_folder, context):
    shipped = data_folder / STREAMS["arabic-digits"].files[0]
    shipped.write_text("mfcc,sex,digit\n0.5,male,8\n1.5,male,6\n2.5,female,6\n")
    data = whole("arabic-digits", context=context)
    assert (data.x_train.shape, data.group_names) == ((3, 1), ("male", "female"))


def test_without_network_a_plain_csv_serves(whole, data_folder):
    with pytest.raises(InputError, match=r"no route.*OpenML.*copy elec2\.csv"):
        whole("elec2")
    (data_folder / "elec2.csv").write_text("price,label\n0.5,0\n1.5,1\n")
    assert whole("elec2").class_names == ("0", "1")
