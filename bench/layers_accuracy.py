"""The multi-layer net's accuracy beside scikit-learn's: ``python bench/layers_accuracy.py FOLDER``.

The folder holds the UCI files as they come. Fashion-MNIST is that of Debian's package.
"""

import one_thread  # noqa: F401

# isort: split
import argparse
import warnings
from pathlib import Path

import numpy as np
from layers import FASHION
from sklearn import datasets
from sklearn.model_selection import ShuffleSplit, cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import neurosim as ns

FILES = {
    "iris": "iris.data",
    "sonar": "sonar.all-data",
    "ionosphere": "ionosphere.data",
    "red wine": "winequality-red.csv",
    "pendigits": "pendigits.tra",
    "letter": "letter-recognition.data",
}


def defaults(name, X, y):
    splits = ShuffleSplit(10 if len(X) < 5000 else 2, test_size=0.3, random_state=0)
    models = [make_pipeline(StandardScaler(), MLPClassifier(32, random_state=0))]
    models += [ns.MLP(precision=precision, random_state=0) for precision in (None, 12, 8)]
    scores = [cross_val_score(model, X, y, cv=splits).mean() for model in models]
    print(f"| {name} | {' | '.join(f'{score:.3f}' for score in scores)} |", flush=True)


def widths(name, model, bits, training, test):
    scores = [model.set_params(precision=p).fit(*training).score(*test) for p in (None, bits)]
    print(f"| {name} | {scores[0]:.3f} | {scores[1]:.3f} at {bits} bits |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    warnings.simplefilter("ignore")
    print("| Data | scikit-learn | float64 | 12 bits | 8 bits |\n|---|--:|--:|--:|--:|")
    defaults("digits", *datasets.load_digits(return_X_y=True))
    for name, file in FILES.items():
        defaults(name, *ns.read_table(folder / file))

    print("\n| Data and net | float64 | Fixed point |\n|---|--:|--:|")
    X, y = map(np.asarray, ns.read_table(folder / FILES["letter"]))
    training, test = (X[:16_000], y[:16_000]), (X[16_000:], y[16_000:])
    widths("letter, 16-160-26", ns.MLP(hidden=160, random_state=0), 8, training, test)
    training, test = (
        ns.read_table(FASHION / f"{n}-images-idx3-ubyte.gz") for n in ("train", "t10k")
    )
    model = ns.MLP(hidden=128, epochs=10, scale=(0, 255), random_state=0)
    widths("Fashion-MNIST, 784-128-10", model, 12, training, test)


if __name__ == "__main__":
    main()
