"""Finite data sets: the named ones, and users' own folders, tables and arrays."""

from clsim.system.files import data_folder
from clsim.world.data.dataset import Dataset
from clsim.world.data.loading import fingerprint, load_dataset, provide
from clsim.world.data.named import NAMED
from clsim.world.data.options import DataOptions
from clsim.world.data.reading import describe
from clsim.world.data.streams import STREAMS

__all__ = [
    "NAMED",
    "STREAMS",
    "DataOptions",
    "Dataset",
    "data_folder",
    "describe",
    "fingerprint",
    "load_dataset",
    "provide",
]
