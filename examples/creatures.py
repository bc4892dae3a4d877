"""How hard are `creatures`, and does `relatedness` raise transfer?

python examples/creatures.py [difficulty] [transfer] [--seed N]
python examples/creatures.py sheet    # redraws the picture in docs/data.md
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

from clsim.world.creatures import PLACES, Creatures


def sample(creatures, species, rng, n):
    """Pictures whose backdrops say nothing about their labels, the positions in `species`."""
    y = rng.integers(len(species), size=n)
    x = creatures.draw(np.asarray(species)[y], rng.integers(len(PLACES), size=n), rng)
    return torch.from_numpy(x) - 0.5, torch.from_numpy(y)


def train(model, draw, steps, batch, lr):
    optimizer = torch.optim.Adam(model.parameters(), lr)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for _ in range(steps):
        x, y = draw(batch)
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimizer.step()
        schedule.step()
    return model


@torch.no_grad()
def accuracy(model, draw, batches):
    hits = [model(x).argmax(1) == y for x, y in (draw(250) for _ in range(batches))]
    return torch.cat(hits).float().mean().item()


class WhitenedLinear(nn.Module):
    """Logistic regression on whitened pixels, so that a low score is no failure to converge."""

    def __init__(self, x, classes):
        super().__init__()
        self.mean = x.mean(0)
        covariance = (x - self.mean).flatten(1).T.cov()
        root = torch.linalg.cholesky(covariance + 0.01 * torch.eye(len(covariance)))
        self.whitening = torch.linalg.inv(root)
        self.weight = nn.Parameter(torch.zeros(classes, len(covariance)))
        self.bias = nn.Parameter(torch.zeros(classes))

    def forward(self, x):
        return (x - self.mean).flatten(1) @ (self.weight @ self.whitening).T + self.bias


def small_cnn(classes):
    return nn.Sequential(
        *(nn.Conv2d(3, 16, 5, 2, 2), nn.ReLU()),
        *(nn.Conv2d(16, 32, 3, 2, 1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(512, 64), nn.ReLU(), nn.Linear(64, classes)),
    )


def difficulty(rng):
    creatures = Creatures()
    classes = len(creatures.class_names)
    draw = partial(sample, creatures, range(classes), rng)
    linear = train(WhitenedLinear(draw(8000)[0], classes), draw, 400, 1000, 0.03)
    print(f"linear model, 400,000 pictures: {accuracy(linear, draw, 40):.1%} (limit: under 85%)")
    cnn = train(small_cnn(classes), draw, 1500, 64, 0.005)
    print(f"small CNN, 96,000 pictures: {accuracy(cnn, draw, 40):.1%} (limit: over 95%)")


def transfer(rng, families=4):
    """Learn to tell one family's two species apart, then meet the other families untaught."""
    for relatedness in (0, 0.25, 0.5, 0.75, 1):
        creatures = Creatures(invented=2 * families, relatedness=relatedness)
        draws = [partial(sample, creatures, (2 * f, 2 * f + 1), rng) for f in range(families)]
        models = [train(small_cnn(2), draw, 150, 32, 0.003) for draw in draws]
        scores = np.array([[accuracy(model, draw, 2) for draw in draws] for model in models])
        own = np.eye(families, dtype=bool)
        print(
            f"relatedness {relatedness:.2f}: {scores[own].mean():.1%} on the family learned, "
            f"{scores[~own].mean():.1%} on the others "
            f"({scores[~own].min():.0%} to {scores[~own].max():.0%})"
        )


def sheet(rng):
    species = np.arange(16).repeat(3)
    x = Creatures().draw(species, species // 2 % len(PLACES), rng)
    x = np.pad(x, [(0, 0), (0, 0), (1, 0), (1, 0)], constant_values=1)
    rows = x.reshape(2, 4, 6, 3, 33, 33).transpose(1, 4, 0, 2, 5, 3).reshape(4 * 33, -1, 3)
    pixels = (255 * rows[1:, 1:]).astype(np.uint8).repeat(3, 0).repeat(3, 1)
    Image.fromarray(pixels).save(Path(__file__).parents[1] / "docs" / "images" / "creatures.png")


if __name__ == "__main__":
    measures = {measure.__name__: measure for measure in (difficulty, transfer, sheet)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", default=["difficulty", "transfer"])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for name in arguments.measures:
        torch.manual_seed(arguments.seed)
        measures[name](np.random.default_rng(arguments.seed))
