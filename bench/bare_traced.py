"""The least that TRACED's contest can take: its arithmetic and LAPACK, in two bare calls a chunk.

There is one neuron for each class, which takes all its rows. Nothing is checked, counted or merged,
and there are no trends.
"""

import numba
import numpy as np

CLASSES, DEVIATIONS = 2, np.sqrt(2 * np.pi)


@numba.njit(fastmath=True)
def learn(X, y, counts, sums, squares, centers, scaled_axes):
    features = X.shape[1]
    for row in range(len(X)):
        counts[y[row]] += 1
        for i in range(features):
            sums[y[row], i] += X[row, i]
            for j in range(features):
                squares[y[row], i, j] += X[row, i] * X[row, j]
    for unit in range(CLASSES):
        centers[unit] = sums[unit] / counts[unit]
        covariance = squares[unit] / counts[unit] - np.outer(centers[unit], centers[unit])
        variances, axes = np.linalg.eigh(covariance)
        scaled_axes[unit] = (axes / (DEVIATIONS * np.sqrt(np.maximum(variances, 1e-10)))).T


@numba.njit(fastmath=True)
def predict(X, centers, scaled_axes):
    features = X.shape[1]
    winners, offset = np.empty(len(X), np.int64), np.empty(features)
    for row in range(len(X)):
        least = 1e300
        for unit in range(CLASSES):
            length = stretch = 0.0
            for i in range(features):
                offset[i] = X[row, i] - centers[unit, i]
                length += offset[i] * offset[i]
            for i in range(features):
                ratio = 0.0
                for j in range(features):
                    ratio += scaled_axes[unit, i, j] * offset[j]
                stretch += ratio * ratio
            score = np.sqrt(length) * (1 - 1 / np.sqrt(stretch))
            if score < least:
                winners[row], least = unit, score
    return winners


class Bare:
    def __init__(self, features):
        row, square = (CLASSES, features), (CLASSES, features, features)
        self.totals = np.zeros(CLASSES), np.zeros(row), np.zeros(square)
        self.shapes = np.zeros(row), np.zeros(square)

    def partial_fit(self, X, y):
        learn(X, y, *self.totals, *self.shapes)

    def predict(self, X):
        return predict(X, *self.shapes)
