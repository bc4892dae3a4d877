"""MAML's inner loop (Finn et al., 2017), for meta-training and for inferring a task code alike."""

from collections.abc import Callable

import torch
from torch import Tensor

MAX_TRIES = 6  # of one guarded step, each a quarter as long as the last


@torch.enable_grad()
def inner_loop(
    loss: Callable[[list[Tensor]], Tensor],
    start: list[Tensor],
    steps: int,
    lr: Tensor | float,
    second_order: bool = False,
    guarded: bool = False,
) -> list[Tensor]:
    """Where some steps of gradient descent lead. With `second_order` that stays differentiable.

    A `guarded` step ends where the tangent has lost half of the loss, if that is sooner (Polyak's
    step size), and is shortened until the loss does fall (Armijo's rule).
    """
    point = [part.requires_grad_() for part in start]
    reached = None
    for _ in range(steps):
        value = loss(point) if reached is None else reached
        slopes = torch.autograd.grad(
            value, point, create_graph=second_order, materialize_grads=True
        )
        if not guarded:
            point = [p.sub(g, alpha=float(lr)) for p, g in zip(point, slopes, strict=True)]
            continue
        fall = sum(g.square().sum() for g in slopes)
        for _ in range(MAX_TRIES):
            rate = value / fall / 2 if lr * fall > value / 2 else lr
            moved = [p - rate * g for p, g in zip(point, slopes, strict=True)]
            if (reached := loss(moved)) <= value - rate * fall / 4:
                break
            lr = rate / 4
        else:
            break  # at a minimum, as far as rounding can tell
        point = moved
    return point if second_order else [part.detach() for part in point]
