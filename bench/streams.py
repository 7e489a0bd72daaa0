"""TRACED beside spdal, test-then-train in chunks."""

from functools import partial

import numpy as np
import workloads
from timing import Check, Row, peer_module, race

import neurosim as ns


def follow(learner, chunks):
    model, answers = learner(), []
    for number, (X, y) in enumerate(chunks):
        if number:
            answers.append(model.predict(X))
        model.partial_fit(X, y)
    return np.concatenate(answers)


def traced(features, target):
    chunks = workloads.stream(features)
    learners = {"spdal": peer_module("spdal").TRACED, "float64": ns.TRACED}
    learners["16-bit"] = partial(ns.TRACED, precision=16)
    runs = {name: partial(follow, each, chunks) for name, each in learners.items()}
    peer, *ours = race(runs).values()
    for own, faster in zip(ours, (target, None), strict=True):
        agreement = np.mean(own.result == peer.result)
        yield Row(
            own, peer, Check(agreement > 0.95, f"{agreement:.1%} equal labels"), faster=faster
        )


CONTESTS = {
    f"traced-{d}": partial(traced, d, target) for d, target in ((2, 15), (16, 5), (64, 1.5))
}
