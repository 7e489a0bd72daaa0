"""A clusterer of your own: Kohonen's self-organising map, from ready parts and one new rule.

The units form a chain. The winner moves towards each sample, and its neighbours on the chain move
less. docs/own-learner.md explains how such a learner is written.
"""

from typing import Annotated, NamedTuple

import numpy as np
from sklearn.base import ClusterMixin
from sklearn.datasets import load_iris

import neurosim as ns
from neurosim.network import (
    Constant,
    DistanceUnits,
    InputUnits,
    Parts,
    Signal,
    WinnerTakeAll,
    equation,
)
from neurosim.network.signals import difference, input_, rate, update, weight

neighborhood = Signal("neighborhood")


@equation(weight.row, neighborhood, rate, input_.row)
def pull(w, h, r, x):
    """Pull a unit towards the sample: w[k] += h * r * (x[k] - w[k])."""
    w[:] = weight(w + update(h * r * difference(x - w)))


class PullNeighbors(NamedTuple):
    """The learning rule. ``strengths[n]`` scales the pull on a unit n places from the winner."""

    strengths: Annotated[np.ndarray, Constant(neighborhood)]

    def learn(self, path, units, x, winner, target, r):
        for unit in range(len(units.weights)):
            pull(path, units.weights[unit], self.strengths[abs(unit - winner)], r, x)
        return True


class SelfOrganisingMap(ClusterMixin, ns.OnlineLearner):
    def __init__(
        self,
        units=3,
        learning_rate=0.05,
        epochs=20,
        shuffle=True,
        precision=None,
        scale="minmax",
        random_state=None,
    ):
        self.units = units
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.shuffle = shuffle
        self.precision = precision
        self.scale = scale
        self.random_state = random_state

    def wire(self, samples, targets, random):
        start = random.uniform(0.4, 0.6, (self.units, samples.width))
        places_away = np.arange(self.units)
        return Parts(
            inputs=InputUnits(samples.width),
            units=DistanceUnits.starting_at(start),
            decision=WinnerTakeAll(),
            rule=PullNeighbors(strengths=0.1 ** (places_away**2)),
        )


if __name__ == "__main__":
    X, y = load_iris(return_X_y=True)
    print(SelfOrganisingMap(precision=8, random_state=0).fit(X).signals_)
    print(ns.sweep(SelfOrganisingMap(), X, y, precisions=[3, 4, 6, 8, 10]))
