"""How fast golden vectors are written and verified: ``python bench/vectors.py [CSV ...]``.

It takes iris, digits, and any files of numbers with the label last.
"""

import json
import math
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits, load_iris

import neurosim as ns

ROWS, ROUNDS, SECONDS = 500, 5, 1  # The best round counts; none starts after so many seconds.


def learners(classes):
    return {
        "Perceptron": ns.Perceptron(epochs=1),
        "SingleLayerNet": ns.SingleLayerNet(epochs=1),
        "LVQ": ns.LVQ(epochs=1),
        "LVQ, large": ns.LVQ(prototypes_per_class=10, rule="lvq3", epochs=1),
        "FuzzyART": ns.FuzzyART(),
        "FuzzyARTMAP": ns.FuzzyARTMAP(),
        "MarkI": ns.MarkI(epochs=1),
        "FuzzyCMeans": ns.FuzzyCMeans(classes),
        "TRACED": ns.TRACED(max_neurons=2 * classes),
    }


def seconds(function, *arguments):
    times = []
    while len(times) < ROUNDS and sum(times) < SECONDS:
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def measure(model, X, y):
    """Return the words of a step, and the steps a second of writing and of verifying."""
    with tempfile.TemporaryDirectory() as folder:
        writing = seconds(ns.export_vectors, model, X, y, folder)
        verifying = seconds(ns.verify, folder, folder)
        expected = json.loads(Path(folder, "manifest.json").read_text())["expected"]
    words = sum(math.prod(entry["shape"][1:]) for entry in expected.values())
    return words, len(X) / writing, len(X) / verifying


def main(paths):
    data = {"iris": load_iris(return_X_y=True), "digits": load_digits(return_X_y=True)}
    for path in paths:
        table = np.loadtxt(path, delimiter=",")
        data[Path(path).stem] = table[:, :-1], table[:, -1].astype(int)
    warnings.simplefilter("ignore", ns.PrecisionWarning)
    print("| Data | Learner | Units | Words a step | Steps written a second | Verified |")
    print("|---|---|--:|--:|--:|--:|")
    for name, (X, y) in data.items():
        rows = np.resize(np.random.default_rng(0).permutation(len(X)), 2 * ROWS)
        fitted, shown = rows[:ROWS], rows[ROWS:]
        for title, model in learners(len(set(y))).items():
            model.set_params(precision=12, scale="minmax", random_state=0).fit(X[fitted], y[fitted])
            figures = len(model.network_.parts.units.weights), *measure(model, X[shown], y[shown])
            print(f"| {name} | {title} |", *(f"{figure:,.0f} |" for figure in figures), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
