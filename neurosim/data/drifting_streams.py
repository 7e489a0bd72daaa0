"""Streams of two-dimensional Gaussian classes that drift."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from neurosim.training import parameters

KINDS = ("stationary", "towards", "past", "new", "outliers")
_STARTS = np.array([[0.0, 0.0], [3.0, 0.0], [1.5, 2.2]])
_ENDS = {"towards": [1.0, 0.0], "past": [-1.5, 1.2]}
_SPREAD = np.array([0.5, 0.35])
OUTLIER_SHARE, _OUTLIER_BOX = 0.05, ((-3.5, -2.0), (4.5, 3.5))


def make_stream(
    kind: str, *, chunks: int = 20, chunk_size: int = 50, random_state: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Generate a stream in two dimensions, whose rows are in the order of arrival.

    Parameters
    ----------
    kind : "stationary", "towards", "past", "new" or "outliers"
        Class 1 stays put, or in the middle half of the stream moves up to class 0 or past it; a
        class 2 appears two fifths of the way in; or 5% of the rows are uniform noise.
    chunks : int, default 20
    chunk_size : int, default 50
    random_state : int or RandomState, optional

    Returns
    -------
    X : ndarray of shape (chunks * chunk_size, 2)
    y : ndarray of int

    Examples
    --------
    >>> X, y = make_stream("new", random_state=0)
    >>> X.shape, int(np.argmax(y == 2)) // 50
    ((1000, 2), 8)
    """
    parameters.choice("kind", kind, KINDS)
    sizes = parameters.count("chunks", chunks), parameters.count("chunk_size", chunk_size)
    rows, _ = parameters.size(sizes[0] * sizes[1], 2)
    random, chunk = check_random_state(random_state), np.arange(rows) // chunk_size
    y = random.randint(2 + ((kind == "new") & (chunk >= 2 * chunks // 5)))
    X = _STARTS[y] + _SPREAD * random.standard_normal((rows, 2))
    if kind in _ENDS:
        progress = np.clip(2 * chunk / chunks - 0.5, 0, 1)
        X += np.outer((y == 1) * progress, _ENDS[kind] - _STARTS[1])
    if kind == "outliers":
        noisy = random.random_sample(rows) < OUTLIER_SHARE
        X[noisy] = random.uniform(*_OUTLIER_BOX, (noisy.sum(), 2))
    return X, y
