"""The perceptron on two irises that a line separates, and on two that none does."""

from matplotlib import pyplot
from sklearn.datasets import load_iris

import neurosim as ns

iris = load_iris(as_frame=True)
figure, axes = pyplot.subplots(2, 3, figsize=(13, 8), layout="constrained")
for row, (name, left_out) in zip(axes, {"separable": 2, "not separable": 0}.items(), strict=True):
    kept = iris.target != left_out
    X, y = iris.data[kept].iloc[:, 2:], iris.target_names[iris.target[kept]]
    for ax, precision in zip(row, (None, 8), strict=False):
        model = ns.Perceptron(scale="minmax", epochs=40, precision=precision, random_state=0).fit(
            X, y
        )
        print(f"{name}, {precision=}: {model.score(X, y):.0%} at epoch {model.n_iter_}")
        ns.plot.line(model, X, y, ax=ax)
        ns.plot.learning_curve(model, ax=row[2])
figure.savefig("perceptron.png")
