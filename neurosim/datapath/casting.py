"""Casts as the interpreter takes them: on a Python integer or an int64 array, counting nothing.

`Fixed.outcome` serves any shift for each element and tells what was lost, at many times the cost.
What is rare is left to it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from neurosim.equations.ranges import HUGE, guard_bits
from neurosim.formats.fixed import Fixed
from neurosim.formats.floating import Float
from neurosim.formats.generators import GENERATORS
from neurosim.formats.parse import Format
from neurosim.formats.rounding import LIMITS, drop_bits, split_reals

Rounding = tuple[str, Any, int | None, Any]
"""A signal, what was cast to it, its fraction bits or None for real values, and the result."""


class Caster:
    """The cast of codes with `frac` fraction bits to a format.

    Attributes
    ----------
    given_frac : int or None
        The fraction bits of what it takes; None for real values.
    dropped : int
        How many bits it rounds away.
    draws : bool
        Whether it takes a random number for each value.
    """

    def __init__(self, form: Fixed, frac: int) -> None:
        self.form, self.frac, self.low, self.high = form, frac, form.min_code, form.max_code
        self.dropped, self.gained = max(frac - form.point, 0), max(form.point - frac, 0)
        self.draws = self.dropped > 0 and form.rounding in GENERATORS
        self.given_frac: int | None = frac
        self._round = rounder(self.dropped, form.rounding)

    def __call__(self, exact: Any, draws: Any) -> Any:
        """Return the codes of the format, which are `exact` itself if they need no change."""
        codes = self._round(exact, draws) if self.dropped else exact
        if self.holds(codes):
            return codes << self.gained if self.gained else codes
        if self.form.saturates and not self.gained:
            return clamp(codes, self.low, self.high)
        return whole(self.form.outcome(np.asarray(codes), self.frac - self.dropped, 0).codes)

    def holds(self, codes: Any) -> bool:
        """Whether rounded codes are all within the format."""
        least, most = _ends(codes)
        return self.low <= least << self.gained and most << self.gained <= self.high


class RealCaster(Caster):
    """The cast of float64 values to a format."""

    def __init__(self, form: Fixed) -> None:
        super().__init__(form, form.point + guard_bits(form))
        self.given_frac = None

    def __call__(self, exact: Any, draws: Any) -> Any:
        """Return the codes of the format."""
        (least, most), scale = _ends(exact), 2.0**self.frac
        if scale < 1 or not -HUGE < least * scale <= most * scale < HUGE:
            return whole(self.form.outcome(*split_reals(exact), draws).codes)
        scaled = exact * scale
        floor = np.floor(scaled)
        return super().__call__(whole(floor) | whole(floor != scaled), draws)  # A sticky last bit.


def _ends(values: Any) -> tuple[Any, Any]:
    if not isinstance(values, np.ndarray):
        return values, values
    # On short rows, `min` and `max` take twice as long.
    return values.item(values.argmin()), values.item(values.argmax())


def whole(numbers: Any) -> Any:
    """Return a copy as an int64 array, or a single number as Python's integer."""
    if isinstance(numbers, np.ndarray) and numbers.ndim:
        return numbers.astype(np.int64)
    return int(numbers)


def clamp(codes: Any, low: int, high: int) -> Any:
    """Return the nearest codes from `low` to `high`."""
    if isinstance(codes, np.ndarray):
        return np.minimum(np.maximum(codes, low), high)
    return min(max(codes, low), high)


def rounder(count: int, mode: str) -> Callable[[Any, Any], Any]:
    """Return `drop_bits` for one count and mode, as a function of the codes and the draws."""
    if mode in GENERATORS or not 0 < count < 63:
        return lambda codes, draws: whole(drop_bits(np.asarray(codes), count, mode, draws))
    full = 2**count - 1
    positive, negative, odd = LIMITS[mode](2 ** (count - 1), full)

    def rounded(codes: Any, _: Any) -> Any:
        floor, limit = codes >> count, positive
        if negative != positive:
            limit = limit + (negative - positive) * (codes < 0)
        if odd:
            limit = limit - (floor & 1)
        return floor + (codes & full > limit)

    return rounded


def errors_of(
    roundings: Iterable[Rounding], formats: Mapping[str, Format]
) -> dict[str, list[np.ndarray]]:
    """Return what some casts added to each signal's values, in steps of its format."""
    errors = defaultdict(list)
    for signal, exact, frac, result in roundings:
        errors[signal].append(_added(formats[signal], exact, frac, result))
    return errors


def _added(form: Format, exact: Any, frac: int | None, result: Any) -> np.ndarray:
    if isinstance(form, Float):
        place = np.maximum(np.frexp(exact)[1] - 1, form.least_exponent) - form.mantissa_bits
        with np.errstate(invalid="ignore", over="ignore"):
            steps = np.ldexp(result - np.asarray(exact, float), -place)
    else:
        steps = np.atleast_2d(result - np.ldexp(exact, form.point - (frac or 0)))
        if frac == form.point:  # A row that passes unchanged has not been rounded.
            steps = steps[steps.any(axis=1)]
    steps = np.ravel(steps)
    return steps[np.abs(steps) < 1]  # The others are overflows.
