"""Small NumPy agents for the study tests. They start fast, and misbehave on request."""

import os
import signal
import time
from pathlib import Path

import numpy as np

from clsim import InputError


class Perceptron:
    """Draws from the global generator, so that any slip in seeding or resuming shows."""

    def __init__(self, problem, lr: float = 0.1, pause: float = 0.0):
        self.weights = np.zeros((np.prod(problem.input_shape), problem.n_classes))
        self.lr, self.pause, self.steps = lr, pause, 0

    def predict(self, x):
        return x.reshape(len(x), -1) @ self.weights

    def learn(self, x, y):
        x, target = x.reshape(len(x), -1), np.eye(self.weights.shape[1])[y]
        noise = np.random.normal(size=self.weights.shape)  # noqa: NPY002
        self.weights += self.lr * (x.T @ (target - x @ self.weights) / len(x) + 0.3 * noise)
        self.steps += 1
        time.sleep(self.pause)


class Raises(Perceptron):
    def learn(self, x, y):
        raise ZeroDivisionError("on purpose")


class Exits(Perceptron):
    def learn(self, x, y):
        os._exit(7)


class Quits(Perceptron):
    def learn(self, x, y):
        os._exit(0)


class Stillborn(Perceptron):
    """Its process is ended while it is built, as by a fault in native code."""

    def __init__(self, problem):
        signal.raise_signal(signal.SIGTERM)


class Wanders(Perceptron):
    def __init__(self, problem):
        super().__init__(problem, pause=0.005)
        Path("elsewhere").mkdir(exist_ok=True)
        os.chdir("elsewhere")


class Hangs(Perceptron):
    def learn(self, x, y):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        Path(f"hung-{os.getpid()}").touch()
        time.sleep(120)


class Diagnosed(Perceptron):
    def diagnostics(self):
        return {"lessons": float(self.steps)}


class DiesOnce(Perceptron):
    """Ends its own process at step 45, unless the file named by $DIED says that it has."""

    def learn(self, x, y):
        marker = Path(os.environ["DIED"])
        if self.steps == 45 and not marker.exists():
            marker.touch()
            os._exit(9)
        super().learn(x, y)


class Unpicklable(Perceptron):
    def __init__(self, problem):
        super().__init__(problem)
        self.numbers = (n for n in range(3))


class Refuses(Perceptron):
    def __init__(self, problem):
        raise InputError("it needs images.")


class Hoards(Perceptron):
    def __init__(self, problem, excess: int = 0):
        super().__init__(problem)
        self.hoard = np.zeros(problem.budget // 2 + excess, np.uint8)
