"""FLOPs by torch's own counter. Imported only once an agent is found to hold tensors."""

from collections.abc import Sequence
from math import nan

from torch.utils.flop_counter import FlopCounterMode

from clsim.agent import Array
from clsim.evaluation.harness import Harness


def count_flops(
    throwaway: Harness, batches: Sequence[tuple[Array, Array, Array | None]]
) -> tuple[float, float]:
    """Per prediction and per update, over these steps; NaN where torch did no such work."""
    counter, predicting, learning = FlopCounterMode(display=False), 0, 0
    for x, y, context in batches:
        with counter:
            throwaway.see(x, context)
            throwaway.predict(x, context)
        predicting += counter.get_total_flops()
        with counter:
            throwaway.learn(x, y, context)
        learning += counter.get_total_flops()
    samples = sum(len(x) for x, _, _ in batches)
    return predicting / samples or nan, learning / len(batches) or nan
