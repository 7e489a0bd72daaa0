"""LVQ on handwritten digits, with a textbook's settings and with the defaults.

Each is trained in float64 and in 10 bits. lvq_digits.png shows the learned prototypes as images.
"""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_digits
from sklearn.metrics import precision_recall_fscore_support

import neurosim as ns

X, y = load_digits(return_X_y=True)
X, X_test = np.split(X, [1257])
y, y_test = np.split(y, [1257])

# The first ten rows, one of each digit, start as the prototypes.
textbook = ns.LVQ(rule="hybrid", init=X[:10], init_labels=y[:10], learning_rate=0.2, shuffle=False)
textbook.set_params(schedule="exponential", decay=0.5, min_learning_rate=0.001)
figure, axes = pyplot.subplots(2, 2, figsize=(12, 3.6), height_ratios=(1, 3), layout="constrained")
models = {"hybrid": textbook, "defaults": ns.LVQ(random_state=0)}
for row, (name, model) in zip(axes, models.items(), strict=True):
    for ax, precision in zip(row, (None, 10), strict=True):
        model.set_params(precision=precision).fit(X[10:], y[10:])
        predicted = model.predict(X_test)
        scores = precision_recall_fscore_support(y_test, predicted, average="macro")
        title = f"{name}, {model.precision_['weight']}"
        print(
            f"{title}: {sum(predicted == y_test)} of {len(y_test)} test digits are right;",
            "mean precision {:.3f}, recall {:.3f}, F1 {:.3f}".format(*scores),
        )
        ns.plot.prototype_images(model, ax=ax).set_title(title)
figure.savefig("lvq_digits.png")
