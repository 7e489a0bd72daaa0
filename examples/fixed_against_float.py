"""At equal bits, fixed point against small floats, as the learning rate falls."""

from matplotlib import pyplot
from sklearn.datasets import load_digits

import neurosim as ns

X, y = load_digits(return_X_y=True)
model = ns.LVQ(scale="minmax", epochs=10)
groups = [8, "float8_e4m3fn", "float8_e5m2"], [16, "float16", "bfloat16"]
print(ns.sweep(model, X, y, precisions=[*groups[0], *groups[1]]).summary.round(3))

figure, axes = pyplot.subplots(1, 2, figsize=(12, 4.4), sharey=True, layout="constrained")
rates = {"learning_rate": [2.0**-power for power in range(3, 11)]}
for ax, precisions in zip(axes, groups, strict=True):
    ns.sweep(model, X, y, precisions=precisions, vary=rates, seeds=3).plot(ax)
figure.savefig("fixed_against_float.png")
