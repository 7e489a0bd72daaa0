"""Synthetic workloads: float64, C order, the same on every run."""

import numpy as np


def binary(rows=100_000, features=64):
    """Gaussian inputs labelled by a random plane, with 5% of the labels flipped."""
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, features))
    y = (X @ random.standard_normal(features) > 0) ^ (random.random(rows) < 0.05)
    return X, y.astype(np.int64)


def multiclass(rows=20_000, features=784, classes=10):
    """Overlapping Gaussian classes."""
    random = np.random.default_rng(1)
    y = random.integers(classes, size=rows)
    centres = 0.1 * random.standard_normal((classes, features))
    return centres[y] + random.standard_normal((rows, features)), y


def lvq(rows=50_000, features=64, classes=10, per_class=10):
    """Classes of overlapping blobs, and the first rows of each class as prototypes."""
    random = np.random.default_rng(2)
    blob = random.integers(classes * per_class, size=rows)
    centres = 0.5 * random.standard_normal((classes * per_class, features))
    X, y = centres[blob] + random.standard_normal((rows, features)), blob % classes
    first = np.concatenate([np.flatnonzero(y == label)[:per_class] for label in range(classes)])
    return X, y, X[first], y[first]
