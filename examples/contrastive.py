import torch
import torch.nn.functional as F
from torch import nn

from clsim.learning.method import Method
from clsim.learning.samples import Reservoir


class ContrastiveReplay(Method):
    """Supervised contrastive replay: views of one class attract, and the nearest mean answers."""

    share, second_view = 0.0, True  # no cross-entropy, and two views of each sample

    def __init__(self, model, capacity: int = 200, batch: int = 50, temperature: float = 0.1):
        super().__init__(model)
        self.batch, self.temperature, width = batch, temperature, model.n_features
        self.store = Reservoir(model.problem, capacity, model.rng())
        self.head = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 64))
        self.means = torch.zeros(model.problem.n_classes, width, device=model.device)

    def draw(self, new):
        return self.store.draw(self.batch) if self.store.size else None

    def loss(self, new, drawn):
        views = [view for part in (new, drawn) if part for view in (part, part.second)]
        z = F.normalize(self.head(torch.cat([view.features for view in views])))
        y = torch.cat([view.y for view in views])
        positives = (y[:, None] == y).float().fill_diagonal_(0)
        similarity = (z @ z.T / self.temperature).fill_diagonal_(-1e4)
        return F.cross_entropy(similarity, positives / positives.sum(1, keepdim=True))

    def observe(self, step):
        self.store.add(step.samples)
        x, y, tags, _ = self.store.everything()
        members = F.one_hot(self.model.tensor(y), len(self.means)).float()
        self.means = F.normalize(members.T @ F.normalize(self.model.infer(x, tags)[1]))

    def read_out(self, scores, features):
        return F.normalize(features) @ self.means.T
