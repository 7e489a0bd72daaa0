"""Streams of LMS filters that 0.2.0 saved halfway. Running this with that release wrote them."""

import warnings
from pathlib import Path

import numpy as np

import neurosim as ns

FOLDER = Path(__file__).with_suffix("")
RULES = "lms", "nlms", "sign-error", "sign-sign"
NAMES = {f"{rule}-{bits}": (rule, bits) for rule in RULES for bits in (16, 24)}
_far = np.random.RandomState(0).uniform(-0.02, 0.04, 300) * np.repeat([1, 1, 6], 100)
X = ns.delay_line(_far, 4)
Y = X[:, 0] / 2 - X[:, 1] / 4 + 0.01


def going_on(model):
    """Return the outputs for a stretch that is like the first, and for a louder one."""
    with warnings.catch_warnings(action="ignore", category=ns.PrecisionWarning):
        return [model.filter(X[k : k + 100], Y[k : k + 100]) for k in (100, 200)]


if __name__ == "__main__":
    outputs = {}
    for name, (rule, bits) in NAMES.items():
        model = ns.LMS(rule=rule, precision=bits, random_state=0).partial_fit(X[:100], Y[:100])
        ns.save(model, FOLDER / f"{name}.npz")
        outputs[name] = going_on(model)
    np.savez_compressed(FOLDER / "outputs.npz", **outputs)
