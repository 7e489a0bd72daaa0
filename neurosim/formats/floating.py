"""Floating-point formats."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from fractions import Fraction
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurosim.formats.fixed import Outcome
from neurosim.formats.generators import DRAW_BITS, GENERATORS, seeded_draws

FLOAT_ROUNDING_MODES = ("nearest_even", "toward_zero", *GENERATORS)
_NAMES = {
    "e11m52": "float64",
    "e8m23": "float32",
    "e5m10": "float16",
    "e8m7": "bfloat16",
    "e4m3fn": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
}
# The microscaling types, in which every code is a number.
_WITHOUT_NAN = {"e2m1fn": "float4_e2m1fn", "e2m3fn": "float6_e2m3fn", "e3m2fn": "float6_e3m2fn"}


@dataclass(frozen=True)
class Float:
    """A binary floating-point format, laid out as in IEEE 754.

    Parameters
    ----------
    exponent_bits : int
        From 2 to 11.
    mantissa_bits : int
        From 1 to 52, not counting the leading one.
    rounding : str, default "nearest_even"
        Or ``toward_zero``, ``stochastic`` or ``stochastic_lfsr``.
    saturate : bool, default False
        Whether overflow gives the largest value, instead of infinity or NaN.
    subnormals : bool, default True
        Without them, results below the least normal value become zero.
    infinities : bool, default True
        Without them the highest exponent holds numbers too, as in `float8_e4m3fn`, and only its
        last code is NaN. ``e2m1fn``, ``e2m3fn`` and ``e3m2fn`` have no NaN, and so they saturate.

    Examples
    --------
    >>> Float(4, 3, saturate=True).quantize([0.3, 1000]).tolist()
    [0.3125, 240.0]
    """

    exponent_bits: int
    mantissa_bits: int
    _: KW_ONLY
    rounding: str = "nearest_even"
    saturate: bool = False
    subnormals: bool = True
    infinities: bool = True

    step = 1.0  # What a stored 1 stands for, as floats are stored as their values.

    def __post_init__(self) -> None:
        for name, most in ("exponent_bits", 10 + bool(self.infinities)), ("mantissa_bits", 52):
            value, least = getattr(self, name), 1 + (name == "exponent_bits")
            if not isinstance(value, Integral) or not least <= int(value) <= most:
                raise ValueError(f"{name} must be a whole number from {least} to {most}: {value!r}")
            object.__setattr__(self, name, int(value))
        for name in "saturate", "subnormals", "infinities":
            if getattr(self, name) not in (True, False):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}")
            object.__setattr__(self, name, bool(getattr(self, name)))
        if self.rounding not in FLOAT_ROUNDING_MODES:
            modes = ", ".join(FLOAT_ROUNDING_MODES)
            raise ValueError(f"a float's rounding is one of {modes}, not {self.rounding!r}")

    def __str__(self) -> str:
        modes = f":{self.rounding}" * (self.rounding != "nearest_even")
        modes += ":saturate" * self.saturate + ":flush" * (not self.subnormals)
        return _NAMES.get(self._layout, self._layout) + modes

    @property
    def _layout(self) -> str:
        return f"e{self.exponent_bits}m{self.mantissa_bits}" + "fn" * (not self.infinities)

    @property
    def has_nan(self) -> bool:
        """Whether any code stands for NaN."""
        return self._layout not in _WITHOUT_NAN

    @property
    def bits(self) -> int:
        """The word length."""
        return 1 + self.exponent_bits + self.mantissa_bits

    @property
    def least_exponent(self) -> int:
        """The exponent of the least normal value."""
        return 2 - 2 ** (self.exponent_bits - 1)

    @property
    def smallest(self) -> float:
        """The least value above zero."""
        return math.ldexp(1, self.least_exponent - self.mantissa_bits * self.subnormals)

    @property
    def largest(self) -> float:
        """The greatest finite value."""
        spare = not self.infinities
        below_two = 2.0 ** ((spare and self.has_nan) - self.mantissa_bits)
        return math.ldexp(2 - below_two, 1 - self.least_exponent + spare)

    @property
    def beyond(self) -> float:
        """What an infinity becomes."""
        if self.saturate or not self.has_nan:
            return self.largest
        return math.inf if self.infinities else math.nan

    @property
    def is_native(self) -> bool:
        """Whether this is float64 or float32, whose casts are not counted."""
        return self in (float64, float32)

    @property
    def plain(self) -> "Float":
        """The same values, rounding to the nearest and saturating."""
        return replace(self, rounding="nearest_even", saturate=True)

    def quantize(self, values: ArrayLike, *, random_state: int | None = None) -> np.ndarray:
        """Round real values to this format.

        Parameters
        ----------
        values : array_like
        random_state : int, optional
            Seed for stochastic rounding.

        Returns
        -------
        ndarray of float64
        """
        if not self.has_nan and np.isnan(np.asarray(values, dtype=np.float64)).any():
            raise ValueError(f"{self} has no code for NaN")
        draws = seeded_draws(self.rounding, random_state, np.shape(values))
        return self.outcome(values, draws).codes

    def outcome(self, values: ArrayLike, draws: Any = 0) -> Outcome:
        """Round as `quantize` does, with given draws, and tell what was lost where."""
        with np.errstate(over="ignore", invalid="ignore"):
            exact = np.asarray(values, dtype=np.float64)
            place = np.maximum(np.frexp(exact)[1] - 1, self.least_exponent) - self.mantissa_bits
            steps = np.ldexp(np.abs(exact), -place)
            whole = np.rint(steps) if self.rounding == "nearest_even" else np.floor(steps)
            if self.rounding in GENERATORS:
                whole += steps - whole >= 1 - draws / 2**DRAW_BITS
            size = np.ldexp(whole, place)
        outside = size > self.largest
        stops = (self.rounding == "toward_zero") & np.isfinite(exact)
        size = np.where(outside, np.where(stops, self.largest, self.beyond), size)
        size = np.where(size < self.smallest, 0, size)
        nothing = np.zeros(exact.shape, bool)
        return Outcome(np.copysign(size, exact), outside, nothing, (size == 0) & (exact != 0))

    def decode(self, values: ArrayLike) -> np.ndarray:
        """Return stored values as a new float64 array."""
        return np.array(values, dtype=np.float64)

    def to_words(self, values: ArrayLike) -> np.ndarray:
        """Return the bits that hold finite values of this format, as uint64."""
        size = np.abs(np.asarray(values, dtype=np.float64))
        exponent = np.frexp(np.maximum(size, 2.0**self.least_exponent))[1].astype(np.int64) - 1
        steps = np.ldexp(size, self.mantissa_bits - exponent).astype(np.int64)
        words = (steps + (exponent - self.least_exponent << self.mantissa_bits)).astype(np.uint64)
        return words | np.signbit(values).astype(np.uint64) << np.uint64(self.bits - 1)

    def from_words(self, words: np.ndarray) -> np.ndarray:
        """Return the values that some bits hold; those of infinity and NaN give the largest."""
        rest = (words & np.uint64(2 ** (self.bits - 1) - 1)).astype(np.int64)
        rises = np.maximum((rest >> self.mantissa_bits) - 1, 0)
        steps = (rest - (rises << self.mantissa_bits)).astype(np.float64)
        with np.errstate(over="ignore"):
            size = np.ldexp(steps, rises + self.least_exponent - self.mantissa_bits)
        return self.plain.quantize(np.where(words >> np.uint64(self.bits - 1), -size, size))

    def floor(self, value: Fraction) -> float:
        """Return the greatest float64 that is at most `value`, for exact comparisons."""
        nearest = float(value)
        return nearest if nearest <= value else float(np.nextafter(nearest, -np.inf))


float64 = Float(11, 52)
float32 = Float(8, 23)
float16 = Float(5, 10)
bfloat16 = Float(8, 7)
float8_e4m3fn = Float(4, 3, infinities=False)
float8_e5m2 = Float(5, 2)
LAYOUTS = {name: layout for layout, name in (_NAMES | _WITHOUT_NAN).items()}
