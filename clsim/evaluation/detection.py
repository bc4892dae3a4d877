"""How well an agent's beliefs follow the true contexts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clsim.agent import Array
from clsim.evaluation.metrics import mean


class Detection(NamedTuple):
    delay: float  # over the detected switches only
    missed: float  # a share of the switches
    false_alarms: int
    repeats: int


def detection(
    switches: Sequence[int], alarms: Array, window: Sequence[int] | int, label_delay: int = 0
) -> Detection:
    """The first alarm within a switch's window detects it. The next switch closes that window.

    Late labels keep the window open longer but do not open it later: inputs are evidence too.
    """
    opens = np.asarray(switches, dtype=float)
    closes = np.minimum(opens + window, np.r_[opens[1:] - 1, np.inf][: len(opens)]) + label_delay
    delays: dict[int, float] = {}
    false_alarms = repeats = 0
    for alarm in alarms:
        near = range(np.searchsorted(closes, alarm), np.searchsorted(opens, alarm, "right"))
        if undetected := [switch for switch in near if switch not in delays]:
            # Prefer the latest switch whose labels have arrived, else the earliest.
            heard = [switch for switch in undetected if opens[switch] + label_delay <= alarm]
            switch = heard[-1] if heard else undetected[0]
            delays[switch] = alarm - opens[switch]
        elif near:
            repeats += 1
        else:
            false_alarms += 1
    missed = 1 - len(delays) / len(opens) if len(opens) else np.nan
    return Detection(mean(delays.values()), missed, false_alarms, repeats)


def adjusted_rand_index(truth: Array, belief: Array) -> float:
    from sklearn.metrics import adjusted_rand_score

    return adjusted_rand_score(truth, belief) if len(truth) > 1 else np.nan
