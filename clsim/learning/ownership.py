"""The modules that methods hold, and which of them the learner is to train."""

from collections.abc import Iterable, Iterator, Mapping

import torch
from torch import Tensor, nn

from clsim.errors import AgentError
from clsim.learning.networks.network import Network
from clsim.learning.weights import Weights


def own_modules(methods: Iterable[object], network: Network) -> list[nn.Module]:
    """Those with trainable parameters that are not the network's, a teacher's or a generator's,
    and that have no optimiser of the method's own."""
    held = [item for method in methods for item in _contents(vars(method))]
    taken = {*_spoken_for(held), *network.body_parameters(), *network.head.parameters()}
    modules = [item for item in held if isinstance(item, nn.Module)]
    modules += [nn.ParameterList([item]) for item in held if isinstance(item, nn.Parameter)]
    return [m for m in modules if any(p.requires_grad and p not in taken for p in m.parameters())]


def check_trained(method: object, loss: Tensor, weights: Weights) -> None:
    """Fail if the method's loss depends on a parameter that nothing would ever train."""
    known = {*weights.parameters, *_spoken_for(_contents(vars(method)))}
    pending, met = [getattr(loss, "grad_fn", None)], set()
    while pending:
        if (node := pending.pop()) is None or node in met:
            continue
        met.add(node)
        pending += [earlier for earlier, _ in node.next_functions]
        leaf = getattr(node, "variable", None)
        if isinstance(leaf, nn.Parameter) and leaf not in known:
            raise AgentError(
                f"{type(method).__name__}.loss uses a parameter of shape {tuple(leaf.shape)} that "
                "would never be trained. Make its module an attribute of the method in `__init__` "
                "or `consolidate`, or freeze it with `requires_grad_(False)`."
            )


def _contents(item: object) -> Iterator[object]:
    if isinstance(item, Mapping | list | tuple):
        for inner in item.values() if isinstance(item, Mapping) else item:
            yield from _contents(inner)
    else:
        yield item


def _spoken_for(held: Iterable[object]) -> set[Tensor]:
    taken: set[Tensor] = set()
    for item in held:
        if isinstance(item, torch.optim.Optimizer):
            taken.update(parameter for group in item.param_groups for parameter in group["params"])
        elif isinstance(item, nn.Module) and (
            isinstance(item, Network) or getattr(item, "memory_kind", "weights") != "weights"
        ):
            taken.update(item.parameters())
    return taken
