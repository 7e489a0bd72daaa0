"""A layer of randomly wired association units lets a perceptron tell a ring from its centre.

No straight line separates these two classes, so a plain perceptron fails. The script gives it the
input units of the Mark I, and draws the results in association_layer.png.
"""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import make_circles

import neurosim as ns
from neurosim.network import AssociationUnits, DotProductUnits, plugboard


class PerceptronWithAssociation(ns.Perceptron):
    def wire(self, samples, targets, random):
        wiring = plugboard(200, photocells=60, excitatory=3, inhibitory=3, random=random)
        inputs = AssociationUnits.wired(samples.width, wiring, threshold=1)
        weights = random.uniform(-0.1, 0.1, (1, len(wiring)))
        units = DotProductUnits(weights, biases=np.zeros(1), outputs=np.zeros(1), has_bias=True)
        # Keep the perceptron's own decision logic and learning rule.
        return super().wire(samples, targets, random)._replace(inputs=inputs, units=units)


X, y = make_circles(400, noise=0.08, factor=0.4, random_state=0)
X_test, y_test = make_circles(400, noise=0.08, factor=0.4, random_state=1)
print("Accuracy on new points, for each model and the format of its weights:")
figure, axes = pyplot.subplots(1, 3, figsize=(14, 4.4), layout="constrained")
models = ns.Perceptron(), PerceptronWithAssociation(), PerceptronWithAssociation(precision=8)
for ax, model in zip(axes, models, strict=True):
    model.set_params(scale="minmax", random_state=0).fit(X, y)
    accuracy = model.score(X_test, y_test)
    print(f"{type(model).__name__}, {model.precision_['weight']}: {accuracy:.1%}")
    ns.plot.regions(model, X_test, y_test, ax=ax)
figure.savefig("association_layer.png")
