"""A classifier of your own: generalised LVQ (Sato and Yamada, 1995).

For each sample, the nearest prototype of the right class moves towards it, and the nearest of any
other class moves away. docs/own-learner.md explains how such a learner is written.
"""

from typing import Annotated, NamedTuple

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.datasets import load_wine

import neurosim as ns
from neurosim.network import (
    SIGN,
    DistanceUnits,
    InputUnits,
    Labels,
    Parts,
    Signal,
    WinnerTakeAll,
    equation,
)
from neurosim.network.signals import difference, input_, output, rate, update, weight

ATTRACT = 1
REPEL = -1

share, gain = Signal("share"), Signal("gain")  # New signals need only a name.


@equation(output, output, rate)
def gain_of(own, other, r):
    """Weigh the rate by the other prototype's distance: g = r * other / (own + other)."""
    return gain(r * share(other / (own + other)))


@equation(weight.row, SIGN, gain, input_.row)
def move(w, t, g, x):
    """Move a prototype towards the input or away: w[k] += t * g * (x[k] - w[k])."""
    w[:] = weight(w + update(t * g * difference(x - w)))


class RelativeDistance(NamedTuple):
    """The learning rule. `labels` holds the class of each prototype."""

    labels: Annotated[np.ndarray, Labels()]

    def learn(self, path, units, x, winner, target, r):
        """Pull in the nearest prototype of the right class, and push the nearest other away."""
        d = units.outputs  # The squared distance of each prototype.
        right, wrong = -1, -1
        for unit in range(len(d)):
            if self.labels[unit] == target:
                right = unit if right < 0 or d[unit] < d[right] else right
            elif wrong < 0 or d[unit] < d[wrong]:
                wrong = unit
        if right < 0 or wrong < 0:
            return False
        move(path, units.weights[right], ATTRACT, gain_of(path, d[right], d[wrong], r), x)
        move(path, units.weights[wrong], REPEL, gain_of(path, d[wrong], d[right], r), x)
        return True


class GLVQ(ClassifierMixin, ns.OnlineLearner):
    def __init__(
        self,
        per_class=2,
        learning_rate=0.0625,
        epochs=10,
        shuffle=True,
        precision=None,
        scale="minmax",
        random_state=None,
    ):
        self.per_class = per_class
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.shuffle = shuffle
        self.precision = precision
        self.scale = scale
        self.random_state = random_state

    def wire(self, samples, targets, random):
        """Start each prototype at a random sample of its class."""
        labels = np.arange(len(self.classes_)).repeat(self.per_class)
        rows = [random.choice(np.flatnonzero(targets == label)) for label in labels]
        units = DistanceUnits.starting_at(samples[np.array(rows)])
        return Parts(InputUnits(samples.width), units, WinnerTakeAll(), RelativeDistance(labels))


if __name__ == "__main__":
    X, y = load_wine(return_X_y=True)
    X_train, y_train, X_test, y_test = X[::2], y[::2], X[1::2], y[1::2]
    model = GLVQ(precision=10, random_state=0).fit(X_train, y_train)
    ns.save(model, "glvq.npz")
    model = ns.load("glvq.npz", GLVQ)
    print(f"At 10 bits, generalised LVQ scores {model.score(X_test, y_test):.1%} on new wines.")
    ns.export_c(model, "firmware", test=(X_test, y_test))
    ns.plot.prototypes(model, X, y).figure.savefig("glvq.png")
