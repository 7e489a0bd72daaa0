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


def art(rows=20_000, features=16, blobs=50):
    """Blobs in the unit cube, with ten labels of which 2% are redrawn."""
    random = np.random.default_rng(3)
    blob = random.integers(blobs, size=rows)
    centres = random.uniform(0.2, 0.8, (blobs, features))
    X = np.clip(centres[blob] + 0.07 * random.standard_normal((rows, features)), 0, 1)
    return X, np.where(random.random(rows) < 0.02, random.integers(10, size=rows), blob % 10)


def c_means(rows=200_000, features=16, clusters=10):
    """Blobs, each row's blob, and a random partition to start from."""
    random = np.random.default_rng(4)
    centres = 2 * random.standard_normal((clusters, features))
    blob = random.integers(clusters, size=rows)
    X = centres[blob] + random.standard_normal((rows, features))
    partition = random.random((rows, clusters))
    return X, blob, partition / partition.sum(axis=1, keepdims=True)


def stream(features, chunks=20, rows=50):
    """Chunks of two Gaussian classes, of which one moves past the other."""
    random = np.random.default_rng(5)
    ahead, aside = np.linalg.qr(random.standard_normal((features, 2)))[0].T
    means = np.linspace(6 * ahead, 4 * aside - 6 * ahead, chunks)
    labels = random.integers(2, size=(chunks, rows))
    noise = random.standard_normal((chunks, rows, features))
    return list(zip(labels[..., None] * means[:, None] + noise, labels, strict=True))
