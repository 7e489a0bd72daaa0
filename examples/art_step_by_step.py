"""Fuzzy ART on iris, one part at a time."""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_iris
from sklearn.utils import shuffle

import neurosim as ns

np.set_printoptions(precision=3, suppress=True)
X = shuffle(load_iris().data[:, 2:], random_state=0)
figure, axes = pyplot.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
for ax, precision in zip(axes, (None, 4), strict=True):
    model = ns.FuzzyART(
        vigilance=0.75, scale=(X.min(0), X.max(0)), precision=precision
    ).partial_fit(X[:1])
    print(model.network_)
    for x in X[1:5, None]:
        print("complement code", model.complement_code(x)[0])
        print("         choice", model.choices(x)[0])
        print("          match", model.matches(x)[0])
        [category] = model.partial_fit(x).labels_
        print(f"     {category} learns to {model.weights_[category]}\n")
    ns.plot.boxes(model.partial_fit(X[5:]), X, ax=ax)
figure.savefig("art_step_by_step.png")
