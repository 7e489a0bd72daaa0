"""Turning the scores of units into scores of classes, for ``decision_function``."""

from typing import cast

import numpy as np

from neurosim.network.network import Network

HUGE = 1e300
"""The size of the output of a unit that takes no part, such as a prototype that is still empty."""
TINY = 1e-300
"""An amount that gives a tied score a sign, and is too small to change any other score."""


def class_margins(scores: np.ndarray, network: Network, winners: np.ndarray) -> np.ndarray:
    """Return each class's lead over the best other class. The predicted class's lead is positive.

    `scores` has a row for each sample and a column for each unit, and a higher score is better.
    """
    best = _best_of_each_class(scores, network)
    classes = best.shape[1]
    if classes == 1:
        return best[:, 0]
    # The decision logic has the last word, both on ties and where its rules overrule the scores.
    predicted = np.arange(len(best)), network.answers(winners)
    top = best.max(axis=1)
    best[predicted] = -np.inf
    second = best.max(axis=1)
    margins = best - top[:, None] - TINY
    margins[predicted] = top - second + TINY
    return margins[:, 1] if classes == 2 else margins


def _best_of_each_class(scores: np.ndarray, network: Network) -> np.ndarray:
    """Return, for each sample and each class, the highest score among the units of that class."""
    if scores.shape[1] == 1 and network.parts.labels is None:  # A single unit fires for class 1.
        scores = np.hstack([np.zeros_like(scores), scores])
    # A class in which no unit takes part gets the worst score of any unit that does.
    takes_part = np.abs(scores) < HUGE
    worst = scores.min(axis=1, where=takes_part, initial=HUGE, keepdims=True)
    scores = np.where(takes_part, scores, worst)
    best = np.repeat(worst, len(cast(np.ndarray, network.blueprint.classes)), axis=1)
    for unit, label in enumerate(network.answers(np.arange(scores.shape[1]))):
        best[:, label] = np.maximum(best[:, label], scores[:, unit])
    return best
