"""The casts of the interpreter, on a Python integer or on an int64 array.

A `Caster` serves one pair of binary points and counts nothing. That makes it many times quicker
than `Fixed.outcome`, to which it leaves the rare cases.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from neurosim.equations.ranges import HUGE, guard_bits
from neurosim.formats.fixed import Fixed
from neurosim.formats.floating import Float
from neurosim.formats.generators import GENERATORS
from neurosim.formats.parse import Format
from neurosim.formats.rounding import Integers, drop_bits, split_reals

Numbers = Any
"""A single code or float, or an array of them. Which of these it is shows only at run time."""

Rounding = tuple[str, Numbers, int | None, Numbers]
"""The note of one cast: its signal, the exact value, that value's fraction bits, and the result.

The fraction bits are None if the exact value is a real one. A plain tuple is used for speed.
"""


class Caster:
    """The cast of codes with `frac` fraction bits to a `target` format.

    Attributes
    ----------
    given_frac : int or None
        The fraction bits of the values that it takes, or None if it takes real values.
    dropped_bits : int
        How many bits it rounds away, if the target is coarser.
    added_bits : int
        How many zero bits it appends, if the target is finer.
    needs_draws : bool
        Whether it takes a random number for each value.
    """

    def __init__(self, target: Fixed, frac: int) -> None:
        self._target, self._frac = target, frac
        self._low, self._high = target.min_code, target.max_code
        self.given_frac: int | None = frac
        self.dropped_bits = max(frac - target.point, 0)
        self.added_bits = max(target.point - frac, 0)
        self.needs_draws = self.dropped_bits > 0 and target.rounding in GENERATORS

    def __call__(self, exact: Numbers, draws: Integers) -> Numbers:
        """Return the codes in the target format. If nothing changes, that is `exact` itself."""
        codes = exact
        if self.dropped_bits:
            codes = as_integers(drop_bits(exact, self.dropped_bits, self._target.rounding, draws))
        if self.holds(codes):
            return codes << self.added_bits if self.added_bits else codes
        if self._target.saturates and not self.added_bits:
            return clamp(codes, self._low, self._high)
        outcome = self._target.outcome(np.asarray(codes), self._frac - self.dropped_bits)
        return as_integers(outcome.codes)

    def holds(self, rounded: Numbers) -> bool:
        """Tell whether codes that have been rounded are all within the target's range."""
        least, most = extremes(rounded)
        return self._low <= (least << self.added_bits) and (most << self.added_bits) <= self._high


class RealCaster(Caster):
    """The cast of float64 values to a `target` format, by way of codes with guard bits."""

    def __init__(self, target: Fixed) -> None:
        super().__init__(target, target.point + guard_bits(target))
        self.given_frac = None

    def __call__(self, exact: Numbers, draws: Integers) -> Numbers:
        """Return the codes in the target format."""
        least, most = extremes(exact)
        scale = 2.0**self._frac
        # Scaling down could make tiny values vanish, and huge values would not fit int64.
        if scale < 1 or not -HUGE < least * scale <= most * scale < HUGE:
            return as_integers(self._target.outcome(*split_reals(exact), draws).codes)
        scaled = exact * scale
        floor = np.floor(scaled)
        sticky_bit = as_integers(floor != scaled)
        return super().__call__(as_integers(floor) | sticky_bit, draws)


def extremes(values: Numbers) -> tuple[Numbers, Numbers]:
    """Return the least and the greatest of some values, as Python's numbers."""
    if not isinstance(values, np.ndarray):
        return values, values
    # On short rows, `min` and `max` take twice as long.
    return values.item(values.argmin()), values.item(values.argmax())


def as_integers(numbers: Numbers) -> Numbers:
    """Return an array as a new int64 array, and a single number as a Python integer."""
    if isinstance(numbers, np.ndarray) and numbers.ndim:
        return numbers.astype(np.int64)
    return int(numbers)


def clamp(codes: Numbers, low: int, high: int) -> Numbers:
    """Move each code to the nearest one from `low` to `high`. This is quicker than ``np.clip``."""
    if isinstance(codes, np.ndarray):
        return np.minimum(np.maximum(codes, low), high)
    return min(max(codes, low), high)


def errors_of(
    roundings: Iterable[Rounding], formats: Mapping[str, Format]
) -> dict[str, list[np.ndarray]]:
    """Return the rounding errors of some casts by signal, in steps of each signal's format."""
    errors = defaultdict(list)
    for signal, exact, frac, result in roundings:
        errors[signal].append(_errors_in_steps(formats[signal], exact, frac, result))
    return errors


def _errors_in_steps(
    target: Format, exact: Numbers, frac: int | None, result: Numbers
) -> np.ndarray:
    """Return what one cast added to each of its values, leaving out those that overflowed."""
    if isinstance(target, Float):
        step_exponents = target.step_exponents(exact)
        with np.errstate(invalid="ignore", over="ignore"):
            steps = np.ldexp(result - np.asarray(exact, float), -step_exponents)
    else:
        steps = np.atleast_2d(result - np.ldexp(exact, target.point - (frac or 0)))
        if frac == target.point:  # A row that passes unchanged has not been rounded.
            steps = steps[steps.any(axis=1)]
    steps = np.ravel(steps)
    return steps[np.abs(steps) < 1]
