"""MOA's learners on one stream, through CapyMOA. It runs in an environment without clsim."""

import json
import sys
import time

import numpy as np
from capymoa.classifier import AdaptiveRandomForestClassifier, SAMkNN
from capymoa.evaluation import prequential_evaluation
from capymoa.stream import NumpyStream

WARM_UP = 300  # rows, for the JVM's compiler


def run(learner, x, y):
    stream = NumpyStream(x, y, target_type="categorical")
    model, start = learner(stream.get_schema()), time.perf_counter()
    results = prequential_evaluation(stream, model)
    return results.cumulative.accuracy() / 100, time.perf_counter() - start


with np.load(sys.argv[1]) as file:
    x, y = file["x"].astype(float), file["y"]
# SAM-kNN has no scaling of its own. It gets that of the whole file, which is a look at the future.
scaled = (x - x.min(0)) / np.maximum(np.ptp(x, axis=0), 1e-12)
learners = {
    "MOA's ARF": (lambda schema: AdaptiveRandomForestClassifier(schema, ensemble_size=100), x),
    "MOA's SAM-kNN": (SAMkNN, scaled),
}
for learner, rows in learners.values():
    few = np.linspace(0, len(y) - 1, WARM_UP).astype(int)
    run(learner, rows[few], np.unique(y[few], return_inverse=True)[1])
print(json.dumps({name: run(learner, rows, y) for name, (learner, rows) in learners.items()}))
