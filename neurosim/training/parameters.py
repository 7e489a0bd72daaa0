"""Checks of parameters. Each returns the value, or raises a ``ValueError`` that names it."""

import math
from collections.abc import Collection
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from neurosim.training.frames import unmasked

MOST_WEIGHTS = 100_000_000
_REALS, _WHOLES = (float, int, Real), (int, Integral)  # The plain types are quicker to test for.


def number(
    name: str,
    value: object,
    *,
    above: float = -math.inf,
    least: float = -math.inf,
    below: float = math.inf,
    most: float = math.inf,
) -> float:
    """Check for a finite number. `above` and `below` exclude their bound; the others do not."""
    if isinstance(value, _REALS) and not isinstance(value, bool):
        result = float(value)
        if above < result < below and least <= result <= most:
            return result
    bounds = {"above": above, "at least": least, "below": below, "at most": most}
    wanted = " and ".join(f"{word} {end:g}" for word, end in bounds.items() if math.isfinite(end))
    raise ValueError(f"{name} must be a finite number {wanted}".rstrip() + f", not {value!r}")


def count(name: str, value: object, least: int = 1) -> int:
    """Check for a whole number of at least `least`."""
    if not isinstance(value, _WHOLES) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def flag(name: str, value: object) -> bool:
    """Check for True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: object, choices: Collection[str]) -> str:
    """Check for one of the words in `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def size(units: int, width: int) -> tuple[int, int]:
    """Check that a layer is not too large, and return the shape of its weights."""
    if units * width > MOST_WEIGHTS:
        raise ValueError(
            f"{units:,} units of {width:,} weights each pass the limit of {MOST_WEIGHTS:,} weights "
            "in a layer: use fewer units or fewer features"
        )
    return units, width


def linear_shape(classes: int, width: int) -> tuple[int, int]:
    """Return the shape of a layer with a unit for each class. Two classes share one unit."""
    return size(classes if classes > 2 else 1, width)


def linear_start(
    init: ArrayLike, shape: tuple[int, int], has_bias: bool, random: np.random.RandomState
) -> tuple[np.ndarray, np.ndarray]:
    """Return the starting weights and biases of dot-product units, as ``init`` gives them."""
    units, width = shape
    if isinstance(init, str):
        is_random = choice("init", init, ("zeros", "random")) == "random"
        weights = random.uniform(-0.5, 0.5, shape) if is_random else np.zeros(shape)
        return weights, np.zeros(units)
    given = given_weights(init, width, units, spare=int(has_bias))
    biases = given[:, width] if given.shape[1] > width else np.zeros(units)
    return given[:, :width], biases


def given_weights(
    init: ArrayLike, width: int, units: int | None = None, spare: int = 0
) -> np.ndarray:
    """Check that ``init`` has a row of `width` finite weights for each unit.

    Each row may have `spare` further values, such as a bias. Without `units`, any number of rows
    will do.
    """
    how_many = "1 row" if units == 1 else f"{units or 'some'} rows"
    wanted = f"init must have {how_many} of {width} finite numbers"
    unmasked("init", init)
    try:
        weights = np.array(init, dtype=np.float64, ndmin=2)
    except (TypeError, ValueError):
        raise ValueError(f"{wanted}, or name a method") from None
    rows = units or max(len(weights), 1)
    if weights.shape not in ((rows, width), (rows, width + spare)):
        raise ValueError(f"{wanted}, not shape {weights.shape}")
    if not np.isfinite(weights).all():
        raise ValueError(f"{wanted}, but it holds NaN or infinity")
    return weights
