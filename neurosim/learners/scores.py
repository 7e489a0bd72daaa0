"""Scores for classes, from those of the units that stand for them."""

from typing import cast

import numpy as np

from neurosim.network.network import Network

FAR, TINY = 1e300, 1e-300


def class_margins(scores: np.ndarray, network: Network, winners: np.ndarray) -> np.ndarray:
    """Return each class's lead over the best other class. The answer's is always positive."""
    classes, rows = len(cast(np.ndarray, network.blueprint.classes)), np.arange(len(scores))
    if scores.shape[1] == 1 and network.parts.labels is None:  # A lone unit fires for class 1.
        scores = np.hstack([np.zeros_like(scores), scores])
    labels = network.answers(np.arange(scores.shape[1]))
    # A class without a unit that takes part is as far behind as any unit is.
    takes_part = np.abs(scores) < FAR
    worst = scores.min(axis=1, where=takes_part, initial=FAR, keepdims=True)
    scores = np.where(takes_part, scores, worst)
    best = np.repeat(worst, classes, axis=1)
    for unit, label in enumerate(labels):
        best[:, label] = np.maximum(best[:, label], scores[:, unit])
    if classes == 1:
        return best[:, 0]
    # Ties, and rules beyond the scores, are settled as the decision logic settled them.
    answers, top = network.answers(winners), best.max(axis=1)
    best[rows, answers] = -np.inf
    second = best.max(axis=1)
    margins = best - top[:, None] - TINY
    margins[rows, answers] = top - second + TINY
    return margins[:, 1] if classes == 2 else margins
