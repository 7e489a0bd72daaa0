"""Checks of a learner's parameters, with messages that name the parameter at fault."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from neurosim.training.frames import unmasked

MOST_WEIGHTS = 100_000_000
_REALS, _WHOLES = (float, int, Real), (int, Integral)  # The plain types are quicker to test for.


def number(
    name: str,
    value: Any,
    *,
    above: float = -math.inf,
    least: float = -math.inf,
    below: float = math.inf,
    most: float = math.inf,
) -> float:
    """Return a finite number within the given bounds, or raise ``ValueError``."""
    if isinstance(value, _REALS) and not isinstance(value, bool):
        result = float(value)
        if above < result < below and least <= result <= most:
            return result
    bounds = {"above": above, "at least": least, "below": below, "at most": most}
    wanted = " and ".join(f"{word} {end:g}" for word, end in bounds.items() if math.isfinite(end))
    raise ValueError(f"{name} must be a finite number {wanted}".rstrip() + f", not {value!r}")


def count(name: str, value: Any, least: int = 1) -> int:
    """Return a whole number of at least `least`, or raise ``ValueError``."""
    if not isinstance(value, _WHOLES) or isinstance(value, bool) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def flag(name: str, value: Any) -> bool:
    """Return true or false, or raise ``ValueError``."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def choice(name: str, value: Any, choices: Collection[str]) -> str:
    """Return one of some words, or raise ``ValueError``."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value


def size(units: int, width: int) -> tuple[int, int]:
    """Return the shape of a layer's weights, or raise ``ValueError`` if it is beyond the limit."""
    if units * width > MOST_WEIGHTS:
        raise ValueError(f"{units:,} units of {width:,} weights pass the limit of {MOST_WEIGHTS:,}")
    return units, width


def linear_shape(classes: int, width: int) -> tuple[int, int]:
    """Return the `size` of a layer with a unit for each class, or a single one for two."""
    return size(classes if classes > 2 else 1, width)


def linear_start(
    init: Any, shape: tuple[int, int], has_bias: bool, random: np.random.RandomState
) -> tuple[np.ndarray, np.ndarray]:
    """Return the starting weights and biases of dot-product units, as ``init`` gives them."""
    units, width = shape
    if isinstance(init, str):
        zeros = choice("init", init, ("zeros", "random")) == "zeros"
        return np.zeros(shape) if zeros else random.uniform(-0.5, 0.5, shape), np.zeros(units)
    given = given_weights(init, width, units, spare=has_bias)
    return given[:, :width], given[:, width] if given.shape[1] > width else np.zeros(units)


def given_weights(init: Any, width: int, units: int | None = None, spare: int = 0) -> np.ndarray:
    """Return ``init`` as finite rows, with up to `spare` further columns, or raise an error."""
    wanted = f"init must have {units or 'some'} row{'s' * (units != 1)} of {width} finite numbers"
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
