"""Synthetic streams of two-dimensional Gaussian classes that drift."""

import numpy as np
from sklearn.utils import check_random_state

from neurosim.training import parameters

KINDS = ("stationary", "towards", "past", "new", "outliers")

_CENTRES = np.array([[0.0, 0.0], [3.0, 0.0], [1.5, 2.2]])  # Where each class starts.
_DESTINATIONS = {"towards": [1.0, 0.0], "past": [-1.5, 1.2]}  # Where class 1 ends.
_DEVIATIONS = np.array([0.5, 0.35])
_OUTLIER_SHARE = 0.05
_OUTLIER_CORNERS = (-3.5, -2.0), (4.5, 3.5)


def make_stream(
    kind: str,
    *,
    chunks: int = 20,
    chunk_size: int = 50,
    random_state: int | np.random.RandomState | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Generate a small stream with two features, to try a learner on data that change over time.

    Parameters
    ----------
    kind : {"stationary", "towards", "past", "new", "outliers"}
        What happens to the classes 0 and 1. In "stationary", nothing does. In "towards" and
        "past", class 1 moves up to class 0 or past it, during the middle half of the stream. In
        "new", a class 2 appears two fifths of the way in. In "outliers", 5% of the rows are noise.
    chunks : int, default 20
        How many chunks the stream has. The classes change only between chunks.
    chunk_size : int, default 50
        How many rows each chunk has.
    random_state : int or RandomState, optional
        The seed, with which the same stream can be made again.

    Returns
    -------
    X : ndarray of shape (chunks * chunk_size, 2)
        The rows, in the order of their arrival.
    y : ndarray of int
        The class of each row.

    Examples
    --------
    >>> X, y = make_stream("new", random_state=0)
    >>> X.shape, int(np.argmax(y == 2)) // 50
    ((1000, 2), 8)
    """
    parameters.choice("kind", kind, KINDS)
    rows = parameters.count("chunks", chunks) * parameters.count("chunk_size", chunk_size)
    if 2 * rows > parameters.MOST_WEIGHTS:
        raise ValueError(
            f"a stream of {rows:,} rows is beyond the limit of {parameters.MOST_WEIGHTS // 2:,}: "
            "use fewer chunks, or a smaller chunk_size"
        )
    random = check_random_state(random_state)
    chunk = np.arange(rows) // chunk_size
    has_third_class = (kind == "new") & (chunk >= 2 * chunks // 5)
    y = random.randint(np.where(has_third_class, 3, 2))
    X = _CENTRES[y] + _DEVIATIONS * random.standard_normal((rows, 2))
    if kind in _DESTINATIONS:
        progress = np.clip(2 * chunk / chunks - 0.5, 0, 1)
        X += np.outer((y == 1) * progress, _DESTINATIONS[kind] - _CENTRES[1])
    if kind == "outliers":
        is_noise = random.random_sample(rows) < _OUTLIER_SHARE
        X[is_noise] = random.uniform(*_OUTLIER_CORNERS, (is_noise.sum(), 2))
    return X, y
