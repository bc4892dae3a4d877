"""The four What/How pairs. They differ in what the code is, and in how it makes weights."""

from collections.abc import Callable
from typing import Annotated, Literal

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from clsim.learning.maml import inner_loop

Code = list[Tensor]
Named = dict[str, Tensor]  # a network's trainable weights, from first layer to last
Steps = Annotated[int, Field(ge=0, le=100)]
Size = Annotated[int, Field(ge=1, le=1000)]


class Pair(nn.Module):
    """What is gradient descent on a code from a fixed start; How turns the code into weights.

    Its own parameters, if any, are meta-parameters beside the network's.
    """

    def __init__(self, lr: float, steps: int, sparsity: float = 0.0):
        super().__init__()
        self.lr, self.steps, self.sparsity = lr, steps, sparsity

    def start(self, weights: Named) -> Code:
        raise NotImplementedError

    def how(self, weights: Named, code: Code) -> Named:
        """The weights to predict with. Those left out stay as they are."""
        raise NotImplementedError

    def size(self, part: Tensor) -> Tensor:
        """What `sparsity` penalises in one part of the code."""
        return part.abs().sum()

    def what(
        self,
        weights: Named,
        loss: Callable[[Named], Tensor],
        steps: int,
        second_order: bool = False,
        guarded: bool = False,
    ) -> Code:
        """The code after some steps down `loss`, which takes How's weights."""

        def objective(code: Code) -> Tensor:
            fit = loss(self.how(weights, code))
            return fit + self.sparsity * sum(map(self.size, code)) if self.sparsity else fit

        with torch.enable_grad():
            start = self.start(weights)
        return inner_loop(objective, start, steps, self.lr, second_order, guarded)


class MAML(Pair):
    """θ + c: the code moves every weight, from c = 0 (Finn et al., 2017)."""

    def __init__(self, weights: Named, lr: PositiveFloat = 0.5, steps: Steps = 3):
        super().__init__(lr, steps)

    def start(self, weights: Named) -> Code:
        return [torch.zeros_like(w) for w in weights.values()]

    def how(self, weights: Named, code: Code) -> Named:
        return {name: w + c for (name, w), c in zip(weights.items(), code, strict=True)}


class CoG(Pair):
    """θ · sigmoid(m): the code is a gate for each weight, from m = `start`."""

    def __init__(
        self,
        weights: Named,
        lr: PositiveFloat = 300.0,
        steps: Steps = 3,
        sparsity: NonNegativeFloat = 0.0,
        start: float = 1.0,
    ):
        super().__init__(lr, steps, sparsity)
        self.initial = start

    def start(self, weights: Named) -> Code:
        return [torch.full_like(w, self.initial) for w in weights.values()]

    def how(self, weights: Named, code: Code) -> Named:
        return {name: w * m.sigmoid() for (name, w), m in zip(weights.items(), code, strict=True)}

    def size(self, part: Tensor) -> Tensor:
        return part.sigmoid().sum()


class ELLA(Pair):
    """D s: the code mixes the networks of a dictionary, from s = (1, 0, ..., 0).

    The network's own weights are the first component, and the others start as noise of their
    size. One mixture serves the whole `network`, or each `unit` has its own.
    """

    def __init__(
        self,
        weights: Named,
        lr: PositiveFloat = 1.0,
        steps: Steps = 2,
        sparsity: NonNegativeFloat = 0.0,
        components: Annotated[int, Field(ge=2, le=1000)] = 4,
        mixture: Literal["network", "unit"] = "unit",
    ):
        super().__init__(lr, steps, sparsity)
        self.components, self.by_unit = components, mixture == "unit"
        self.others = nn.ParameterList(
            torch.randn(components - 1, len(w), w[0].numel()) * w.detach().square().mean().sqrt()
            for w in weights.values()
        )

    def start(self, weights: Named) -> Code:
        first = torch.eye(self.components, 1).to(self.others[0])[..., None]
        return [first.repeat(1, len(w), 1) for w in weights.values()] if self.by_unit else [first]

    def how(self, weights: Named, code: Code) -> Named:
        mixtures = code if self.by_unit else code * len(weights)
        return {
            name: (s[0] * w.reshape(len(w), -1) + (s[1:] * others).sum(0)).view(w.shape)
            for (name, w), s, others in zip(weights.items(), mixtures, self.others, strict=True)
        }


class CAVIA(Pair):
    """f(x, c): the code is `inputs` more inputs, from c = 0 (Zintgraf et al., 2019).

    Inputs c with weights V add V c to a layer's bias, which suits convolutions too. They enter
    the `first` layer, or `all`.
    """

    def __init__(
        self,
        weights: Named,
        lr: PositiveFloat = 3.0,
        steps: Steps = 3,
        inputs: Size = 50,
        layers: Literal["first", "all"] = "all",
    ):
        super().__init__(lr, steps)
        biases = [name for name in weights if name.endswith("bias")]
        self.biases = biases[:1] if layers == "first" else biases
        self.entries = nn.ParameterList(
            torch.randn(len(weights[name]), inputs) / inputs**0.5 for name in self.biases
        )

    def start(self, weights: Named) -> Code:
        return [torch.zeros_like(self.entries[0][0])]

    def how(self, weights: Named, code: Code) -> Named:
        return {
            name: weights[name].addmv(entry, code[0])
            for name, entry in zip(self.biases, self.entries, strict=True)
        }
