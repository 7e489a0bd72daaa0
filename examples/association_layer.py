"""A random association layer lets a perceptron tell a ring from its centre."""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import make_circles

import neurosim as ns
from neurosim.network import AssociationUnits, DotProductUnits, plugboard


class PerceptronWithAssociation(ns.Perceptron):
    def wire(self, samples, targets, random):
        wiring = plugboard(200, photocells=60, excitatory=3, inhibitory=3, random=random)
        weights, biases, outputs = (
            random.uniform(-0.1, 0.1, (1, len(wiring))),
            np.zeros(1),
            np.zeros(1),
        )
        return (
            super()
            .wire(samples, targets, random)
            ._replace(
                inputs=AssociationUnits.wired(samples.width, wiring, threshold=1),
                units=DotProductUnits(weights, biases, outputs, has_bias=True),
            )
        )


(X, y), (X_test, y_test) = (
    make_circles(400, noise=0.08, factor=0.4, random_state=s) for s in (0, 1)
)
figure, axes = pyplot.subplots(1, 3, figsize=(14, 4.4), layout="constrained")
models = ns.Perceptron(), PerceptronWithAssociation(), PerceptronWithAssociation(precision=8)
for ax, model in zip(axes, models, strict=True):
    model.set_params(scale="minmax", random_state=0).fit(X, y)
    print(
        f"{type(model).__name__}, {model.precision_['weight']}: {model.score(X_test, y_test):.1%}"
    )
    ns.plot.regions(model, X_test, y_test, ax=ax)
figure.savefig("association_layer.png")
