"""A learner of your own: Kohonen's map, from the package's parts and one new rule."""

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
    """Pull the winner towards the sample, and the units beside it on a chain less."""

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
        self.units, self.learning_rate, self.epochs = units, learning_rate, epochs
        self.shuffle, self.precision, self.scale = shuffle, precision, scale
        self.random_state = random_state

    def wire(self, samples, targets, random):
        start = random.uniform(0.4, 0.6, (self.units, samples.width))
        rule = PullNeighbors(0.1 ** np.arange(self.units) ** 2)
        return Parts(
            InputUnits(samples.width), DistanceUnits.starting_at(start), WinnerTakeAll(), rule
        )


if __name__ == "__main__":
    X, y = load_iris(return_X_y=True)
    print(SelfOrganisingMap(precision=8, random_state=0).fit(X).signals_)
    print(ns.sweep(SelfOrganisingMap(), X, y, precisions=[3, 4, 6, 8, 10]))
