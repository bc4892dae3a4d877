from clsim.learning.method import Method
from clsim.learning.samples import Reservoir


class HardReplay(Method):
    """Stores the samples that the network got wrong, and rehearses them."""

    def __init__(self, model, capacity: int = 200):
        super().__init__(model)
        self.store = Reservoir(model.problem, capacity, model.rng())  # a budget resizes it

    def draw(self, new):
        return self.store.draw(new.size) if self.store.size else None

    def loss(self, new, drawn):
        return None if drawn is None else self.model.criterion(drawn.scores, drawn.y)

    def observe(self, step):
        wrong = step.new.scores.argmax(1) != step.new.y
        self.store.add(step.samples.take(wrong.cpu().numpy()))
