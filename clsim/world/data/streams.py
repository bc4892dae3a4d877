"""Real streams known by name. Each is one `<name>.csv` in the data folder, made once."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from clsim.errors import InputError

_LOSING = "https://github.com/vlosing/driftDatasets/tree/master/realWorld"
_WEATHER = (
    *("temperature", "dew_point", "pressure", "visibility"),
    *("mean_wind", "max_wind", "max_temperature", "min_temperature"),
)


class RealStream(NamedTuple):
    rows: int
    runs: int  # of equal labels: another order of the rows would give another number
    origin: str
    files: tuple[str, ...]  # as the origin ships them; none if a library fetches the stream
    read: Callable[..., Any]  # a DataFrame, from a scratch folder and those files
    context: str | None = None


def _elec2(scratch: Path) -> Any:
    from sklearn.datasets import fetch_openml

    return fetch_openml(data_id=151, data_home=scratch, as_frame=True).frame


def _insects(scratch: Path) -> Any:
    import pandas as pd
    from river.datasets import Insects

    rows = Insects(variant="gradual_balanced")
    rows.download(verbose=False)
    return pd.DataFrame([x | {"label": y} for x, y in rows])


def _weather(scratch: Path, data: Path, labels: Path) -> Any:
    return _columns(data, ",", _WEATHER).join(_columns(labels, ",", ("label",)), how="outer")


def _outdoor(scratch: Path, data: Path, labels: Path) -> Any:
    names = tuple(f"f{i}" for i in range(1, 22))
    return _columns(data, r"\s+", names).join(_columns(labels, ",", ("label",)), how="outer")


def _arabic_digits(scratch: Path, data: Path) -> Any:
    import pandas as pd

    return pd.read_csv(data, dtype=str).rename(columns={"sex": "voice"}, errors="raise")


def _columns(path: Path, separator: str, names: tuple[str, ...]) -> Any:
    import pandas as pd

    return pd.read_csv(path, sep=separator, header=None, dtype=str).set_axis(names, axis=1)


STREAMS = {
    "elec2": RealStream(45_312, 6_648, "OpenML's data set 151, `electricity`", (), _elec2),
    "weather": RealStream(
        18_159,
        5_807,
        f"{_LOSING}/weather",
        ("NEweather_data.csv", "NEweather_class.csv"),
        _weather,
    ),
    "insects-gradual": RealStream(
        24_150, 15_313, "River's `Insects('gradual_balanced')` (pip install river)", (), _insects
    ),
    "outdoor": RealStream(
        4_000,
        391,
        f"{_LOSING}/outdoor",
        ("outdoorStream.data", "outdoorStream.labels"),
        _outdoor,
    ),
    "arabic-digits": RealStream(
        8_800,
        7_956,
        "ArabicDigit_Shuffled_With_Sex.zip at "
        "https://github.com/denismr/incremental-ks/tree/master/datasets",
        ("ArabicDigit_Shuffled_With_Sex.csv",),
        _arabic_digits,
        context="voice",
    ),
}


def make_stream(name: str, folder: Path, scratch: Path) -> Path:
    """The stream as a CSV file in `scratch`, fetched, or from the shipped files in `folder`."""
    stream = STREAMS[name]
    frame = stream.read(scratch, *(folder / file for file in stream.files))
    frame = frame.rename(columns={frame.columns[-1]: "label"})
    runs = frame["label"].ne(frame["label"].shift()).sum()
    if (len(frame), runs) != (stream.rows, stream.runs):
        raise InputError(
            f"it has {len(frame):,} rows in {runs:,} runs of equal labels, and the published "
            f"stream {stream.rows:,} in {stream.runs:,}"
        )
    frame.to_csv(made := scratch / "stream.csv", index=False)
    return made
