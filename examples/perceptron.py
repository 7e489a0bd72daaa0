"""The perceptron on two kinds of iris that a line separates, and on two that no line does.

Each pair is learned in float64 and in 8 bits. perceptron.png shows the learned lines, and the
errors in each epoch, which never reach zero for the second pair.
"""

from matplotlib import pyplot
from sklearn.datasets import load_iris

import neurosim as ns

iris = load_iris(as_frame=True)
figure, axes = pyplot.subplots(2, 3, figsize=(13, 8), layout="constrained")
problems = {"separable": 2, "not separable": 0}  # The class that each leaves out.
for (*line_axes, curve_ax), (name, left_out) in zip(axes, problems.items(), strict=True):
    kept = iris.target != left_out
    X = iris.data[kept].iloc[:, 2:]  # The length and the width of the petals.
    y = iris.target_names[iris.target[kept]]
    for ax, precision in zip(line_axes, (None, 8), strict=True):
        model = ns.Perceptron(scale="minmax", epochs=40, precision=precision, random_state=0)
        model.fit(X, y)
        print(f"{name}, {precision=}: {model.score(X, y):.0%} right after {model.n_iter_} epochs")
        ns.plot.line(model, X, y, ax=ax)
        ns.plot.learning_curve(model, ax=curve_ax)
figure.savefig("perceptron.png")
