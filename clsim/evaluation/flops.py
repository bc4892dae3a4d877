"""FLOPs by torch's own formulas. Imported only once an agent is found to hold tensors."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import flop_registry

from clsim.agent import Array
from clsim.evaluation.harness import Harness


class FlopCounter(TorchDispatchMode):
    """Counts as `FlopCounterMode` does, without the second it takes to import the compiler."""

    total = 0

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        formula = flop_registry.get(func.overloadpacket)
        if formula is None and torch.is_inference_mode_enabled():
            with self:  # in this mode `linear` arrives whole, not as its matrix product
                if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                    return result
        result = func(*args, **kwargs)
        if formula:
            self.total += formula(*args, **kwargs, out_val=result)
        return result


def count_flops(
    throwaway: Harness, batches: Sequence[tuple[Array, Array, Array | None]]
) -> tuple[float, float]:
    """Per prediction and per update, over these steps; NaN where torch did no such work."""
    predicting, learning = FlopCounter(), FlopCounter()
    for x, y, context in batches:
        with predicting:
            throwaway.see(x, context)
            throwaway.predict(x, context)
        with learning:
            throwaway.learn(x, y, context)
    samples = sum(len(x) for x, _, _ in batches)
    nan = float("nan")
    return predicting.total / samples or nan, learning.total / len(batches) or nan
