"""Each learner on its workload, with every format given, so that a fit is one training run."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import workloads
from sklearn.base import clone, is_classifier
from sklearn.metrics import adjusted_rand_score

import neurosim as ns

IN_ORDER = dict(shuffle=False, random_state=0)


@dataclass
class Fit:
    """A model and its data. `formats` gives the precision for a word length."""

    model: object
    X: np.ndarray
    y: np.ndarray
    formats: Callable
    options: dict = field(default_factory=dict)

    def at(self, precision=None, **parameters):
        """Return the call to time."""
        precision = self.formats(precision) if isinstance(precision, int) else precision
        model = clone(self.model).set_params(precision=precision, **parameters)
        return partial(model.fit, self.X, self.y, **self.options)

    def both(self):
        return {"float64": self.at(), "8-bit": self.at(8)}

    def repeated(self, times):
        """Return the same fit on its rows repeated, so that the work for each row is the same."""
        options = {name: np.tile(rows, (times, 1)) for name, rows in self.options.items()}
        X, y = np.tile(self.X, (times, 1)), np.tile(self.y, times)
        return replace(self, X=X, y=y, options=options)

    def score(self, model):
        """Return the accuracy on the training rows, or for clusters the adjusted Rand index."""
        if is_classifier(model):
            return model.score(self.X, self.y)
        return adjusted_rand_score(self.y, model.labels_)


def signed(bits, integer_bits):
    return f"s{bits}/{bits - integer_bits}"


def perceptron(X, y):
    model = ns.Perceptron(margin=0, init="zeros", learning_rate=2**-4, epochs=5, **IN_ORDER)

    def formats(bits):
        # With ten classes, a bias grows to twelve times the largest weight.
        return {"input": signed(bits, 4), "weight": signed(bits, 4), "bias": signed(bits + 4, 8)}

    return Fit(model, X, y, formats)


def perceptron_2():
    return perceptron(*workloads.binary())


def perceptron_10():
    return perceptron(*workloads.multiclass())


def lvq():
    X, y, prototypes, labels = workloads.lvq()
    model = ns.LVQ(init=prototypes, init_labels=labels, learning_rate=2**-6, schedule="constant")
    model.set_params(epochs=1, **IN_ORDER)
    return Fit(model, X, y, lambda bits: {"input": signed(bits, 4), "weight": signed(bits, 4)})


def resonance(learner):
    model = learner(vigilance=0.7, choice=0.001, learning_rate=1, scale=None, epochs=1, **IN_ORDER)
    formats = lambda bits: dict.fromkeys(["input", "weight"], f"u{bits}/{bits}")  # noqa: E731
    return Fit(model, *workloads.art(), formats)


def art():
    return resonance(ns.FuzzyART)


def artmap():
    return resonance(partial(ns.FuzzyARTMAP, epsilon=0.001))


def c_means():
    X, blobs, partition = workloads.c_means()
    model = ns.FuzzyCMeans(n_clusters=partition.shape[1], m=2, tol=0, max_iter=30, n_jobs=1)
    model.set_params(random_state=0)
    formats = lambda bits: dict.fromkeys(["input", "weight"], signed(bits, 5))  # noqa: E731
    return Fit(model, X, blobs, formats, {"init_partition": partition})


def sigmoid(X, y):
    model = ns.SingleLayerNet(activation="sigmoid", batch_size=None, init="zeros", epochs=10)
    model.set_params(learning_rate=2**-13, **IN_ORDER)

    def formats(bits):
        return {"input": signed(bits, 4), "weight": signed(bits, 2), "bias": signed(bits, 4)}

    return Fit(model, X, y, formats)


def sigmoid_2():
    return sigmoid(*workloads.binary())


def sigmoid_10():
    return sigmoid(*workloads.multiclass())
