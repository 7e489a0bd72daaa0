"""Fuzzy ART on the petals of iris, one sample at a time, in float64 and in 4 bits.

For the first few samples, the script prints the values from which ART picks a category. It then
learns the rest, and draws each category as a box in art_step_by_step.png.
"""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_iris
from sklearn.utils import shuffle

import neurosim as ns

np.set_printoptions(precision=3, suppress=True)
X = shuffle(load_iris().data[:, 2:], random_state=0)
figure, axes = pyplot.subplots(1, 2, figsize=(10, 4.2), layout="constrained")
for ax, precision in zip(axes, (None, 4), strict=True):
    model = ns.FuzzyART(vigilance=0.75, scale=(X.min(0), X.max(0)), precision=precision)
    model.partial_fit(X[:1])
    print(model.network_, end="\n\n")
    for row in range(1, 5):
        sample = X[[row]]
        print("the sample and its complement:", model.complement_code(sample)[0])
        print("choice of each category (the highest is tried first):", model.choices(sample)[0])
        print("match of each category (it must reach 0.75):", model.matches(sample)[0])
        [category] = model.partial_fit(sample).labels_
        print(f"category {category} learns to have the weights {model.weights_[category]}\n")
    ns.plot.boxes(model.partial_fit(X[5:]), X, ax=ax)
figure.savefig("art_step_by_step.png")
