"""A learner of your own: generalised LVQ (Sato and Yamada, 1995), trained, saved and exported."""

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

share, gain = Signal("share"), Signal("gain")


@equation(output, output, rate)
def gain_of(own, other, r):
    """Weigh the rate by the other prototype's distance: g = r * other / (own + other)."""
    return gain(r * share(other / (own + other)))


@equation(weight.row, SIGN, gain, input_.row)
def move(w, t, g, x):
    """Move a prototype towards the input or away: w[k] += t * g * (x[k] - w[k])."""
    w[:] = weight(w + update(t * g * difference(x - w)))


class RelativeDistance(NamedTuple):
    labels: Annotated[np.ndarray, Labels()]

    def learn(self, path, units, x, winner, target, r):
        """Pull in the nearest prototype of the right class, and push the nearest other away."""
        d, right, wrong = units.outputs, -1, -1
        for unit in range(len(d)):
            if self.labels[unit] == target:
                right = unit if right < 0 or d[unit] < d[right] else right
            elif wrong < 0 or d[unit] < d[wrong]:
                wrong = unit
        if right < 0 or wrong < 0:
            return False
        move(path, units.weights[right], 1, gain_of(path, d[right], d[wrong], r), x)
        move(path, units.weights[wrong], -1, gain_of(path, d[wrong], d[right], r), x)
        return True


class GLVQ(ClassifierMixin, ns.OnlineLearner):
    def __init__(
        self,
        each=2,
        learning_rate=0.0625,
        epochs=10,
        shuffle=True,
        precision=None,
        scale="minmax",
        random_state=None,
    ):
        self.each, self.learning_rate, self.epochs = each, learning_rate, epochs
        self.shuffle, self.precision, self.scale = shuffle, precision, scale
        self.random_state = random_state

    def wire(self, samples, targets, random):
        labels = np.arange(len(self.classes_)).repeat(self.each)
        rows = [random.choice(np.flatnonzero(targets == label)) for label in labels]
        units = DistanceUnits.starting_at(samples[np.array(rows)])
        return Parts(InputUnits(samples.width), units, WinnerTakeAll(), RelativeDistance(labels))


if __name__ == "__main__":
    X, y = load_wine(return_X_y=True)
    ns.save(GLVQ(precision=10, random_state=0).fit(X[::2], y[::2]), "glvq.npz")
    model = ns.load("glvq.npz", GLVQ)
    print(f"At 10 bits it scores {model.score(X[1::2], y[1::2]):.1%}.")
    ns.export_c(model, "firmware", test=(X[1::2], y[1::2]))
    ns.plot.prototypes(model, X, y).figure.savefig("glvq.png")
