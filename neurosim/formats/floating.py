"""Floating-point formats. Their values are always held in float64, or in float32."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from neurosim.formats.fixed import CastResult, check_flag_field, check_whole_field
from neurosim.formats.generators import DRAW_BITS, GENERATORS, seeded_draws
from neurosim.formats.rounding import Integers

FLOAT_ROUNDING_MODES = ("nearest_even", "toward_zero", *GENERATORS)

# A layout such as e4m3 gives the bits of the exponent and of the mantissa. "fn" means "finite".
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
LAYOUTS = {name: layout for layout, name in (_NAMES | _WITHOUT_NAN).items()}
"""The layout of each format that has a name, such as ``e5m10`` for ``float16``."""


@dataclass(frozen=True)
class Float:
    """A binary floating-point format, laid out as in IEEE 754.

    Parameters
    ----------
    exponent_bits : int
        The bits of the exponent: from 2 to 11, or to 10 for a format without infinities.
    mantissa_bits : int
        The bits of the mantissa, not counting the leading one: from 1 to 52.
    rounding : str, default "nearest_even"
        How values are rounded: ``nearest_even``, ``toward_zero``, ``stochastic`` or
        ``stochastic_lfsr``.
    saturate : bool, default False
        Whether a value that is out of range becomes the largest value, and not infinity or NaN.
    subnormals : bool, default True
        Whether the format has subnormal values. If not, a result below the least normal value
        becomes zero.
    infinities : bool, default True
        Whether the highest exponent is reserved for infinity and NaN. If not, it holds numbers
        too, as in `float8_e4m3fn`, and only its last code is NaN. The layouts ``e2m1fn``,
        ``e2m3fn`` and ``e3m2fn`` have no NaN at all, and so they always saturate.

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

    step = 1.0  # What a stored 1 stands for, as in `Fixed`. Floats are stored as their values.

    def __post_init__(self) -> None:
        for name in "saturate", "subnormals", "infinities":
            check_flag_field(self, name)
        check_whole_field(self, "exponent_bits", 2, 11 if self.infinities else 10)
        check_whole_field(self, "mantissa_bits", 1, 52)
        if self.rounding not in FLOAT_ROUNDING_MODES:
            modes = ", ".join(FLOAT_ROUNDING_MODES)
            raise ValueError(f"unknown rounding {self.rounding!r} for a float: use one of {modes}")

    def __str__(self) -> str:
        words = [_NAMES.get(self._layout, self._layout)]
        if self.rounding != "nearest_even":
            words.append(self.rounding)
        if self.saturate:
            words.append("saturate")
        if not self.subnormals:
            words.append("flush")
        return ":".join(words)

    @property
    def _layout(self) -> str:
        suffix = "" if self.infinities else "fn"
        return f"e{self.exponent_bits}m{self.mantissa_bits}{suffix}"

    @property
    def has_nan(self) -> bool:
        """Whether any code stands for NaN."""
        return self._layout not in _WITHOUT_NAN

    @property
    def bits(self) -> int:
        """The word length, including the sign bit."""
        return 1 + self.exponent_bits + self.mantissa_bits

    @property
    def least_exponent(self) -> int:
        """The exponent of the least normal value."""
        return 2 - 2 ** (self.exponent_bits - 1)

    @property
    def smallest(self) -> float:
        """The least value above zero."""
        bits_below_normal = self.mantissa_bits if self.subnormals else 0
        return math.ldexp(1, self.least_exponent - bits_below_normal)

    @property
    def largest(self) -> float:
        """The greatest finite value."""
        step, exponent = 2.0**-self.mantissa_bits, 1 - self.least_exponent
        if self.infinities:
            return math.ldexp(2 - step, exponent)
        # The highest exponent holds numbers too, except in a last code that stands for NaN.
        return math.ldexp(2 - 2 * step if self.has_nan else 2 - step, exponent + 1)

    @property
    def cast_of_infinity(self) -> float:
        """What positive infinity becomes in this format."""
        if self.saturate or not self.has_nan:
            return self.largest
        return math.inf if self.infinities else math.nan

    @property
    def is_native(self) -> bool:
        """Whether this is plain float64 or float32. The CPU does those casts, and counts none."""
        return self in (float64, float32)

    @property
    def plain(self) -> "Float":
        """The format with the same values that rounds to the nearest, and saturates."""
        return replace(self, rounding="nearest_even", saturate=True)

    def step_exponents(self, values: ArrayLike) -> np.ndarray:
        """Return, for each value, the power of two that the last bit of its mantissa is worth."""
        exponents = np.frexp(values)[1] - 1
        return np.maximum(exponents, self.least_exponent) - self.mantissa_bits

    def quantize(self, values: ArrayLike, *, random_state: int | None = None) -> np.ndarray:
        """Round real values to this format.

        Parameters
        ----------
        values : array_like
            The real values.
        random_state : int, optional
            The seed for stochastic rounding. Without it, each call draws other random numbers.

        Returns
        -------
        ndarray of float64
            The rounded values, in the shape of `values`.
        """
        if not self.has_nan and np.isnan(np.asarray(values, dtype=np.float64)).any():
            raise ValueError(f"{self} has no code for NaN: remove or replace the missing values")
        draws = seeded_draws(self.rounding, random_state, np.shape(values))
        return self.outcome(values, draws).codes

    def outcome(self, values: ArrayLike, draws: Integers = 0) -> CastResult:
        """Round real values, and also tell which of them overflowed or underflowed.

        `draws` are the random numbers for stochastic rounding.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            exact = np.asarray(values, dtype=np.float64)
            step_exponents = self.step_exponents(exact)
            steps = np.ldexp(np.abs(exact), -step_exponents)
            whole_steps = np.rint(steps) if self.rounding == "nearest_even" else np.floor(steps)
            if self.rounding in GENERATORS:
                rounds_up = steps - whole_steps >= 1 - draws / 2**DRAW_BITS
                whole_steps += rounds_up
            size = np.ldexp(whole_steps, step_exponents)
        overflowed = size > self.largest
        # Rounding toward zero never turns a finite value into an infinity.
        stays_finite = (self.rounding == "toward_zero") & np.isfinite(exact)
        replacement = np.where(stays_finite, self.largest, self.cast_of_infinity)
        size = np.where(overflowed, replacement, size)
        size = np.where(size < self.smallest, 0, size)
        no_near_miss, underflowed = np.zeros(exact.shape, bool), (size == 0) & (exact != 0)
        return CastResult(np.copysign(size, exact), overflowed, no_near_miss, underflowed)

    def decode(self, values: ArrayLike) -> np.ndarray:
        """Return stored values as a new float64 array."""
        return np.array(values, dtype=np.float64)

    def to_words(self, values: ArrayLike) -> np.ndarray:
        """Return the bit patterns of some finite values of this format, as uint64."""
        size = np.abs(np.asarray(values, dtype=np.float64))
        exponent = np.frexp(np.maximum(size, 2.0**self.least_exponent))[1].astype(np.int64) - 1
        # The steps include the leading one of a normal value, which carries into the exponent.
        steps = np.ldexp(size, self.mantissa_bits - exponent).astype(np.int64)
        unsigned = steps + ((exponent - self.least_exponent) << self.mantissa_bits)
        sign_bit = np.signbit(values).astype(np.uint64) << np.uint64(self.bits - 1)
        return unsigned.astype(np.uint64) | sign_bit

    def from_words(self, words: np.ndarray) -> np.ndarray:
        """Return the values of some bit patterns. Infinity and NaN give the largest value."""
        unsigned = (words & np.uint64(2 ** (self.bits - 1) - 1)).astype(np.int64)
        above_least = np.maximum((unsigned >> self.mantissa_bits) - 1, 0)
        steps = (unsigned - (above_least << self.mantissa_bits)).astype(np.float64)
        with np.errstate(over="ignore"):
            size = np.ldexp(steps, self.least_exponent + above_least - self.mantissa_bits)
        is_negative = words >> np.uint64(self.bits - 1)
        return self.plain.quantize(np.where(is_negative, -size, size))

    def floor(self, value: Fraction) -> float:
        """Return the greatest float64 that is at most `value`.

        Comparing a float with it gives the same answer as comparing with the exact threshold.
        """
        nearest = float(value)
        return nearest if nearest <= value else float(np.nextafter(nearest, -np.inf))


float64 = Float(11, 52)
float32 = Float(8, 23)
float16 = Float(5, 10)
bfloat16 = Float(8, 7)
float8_e4m3fn = Float(4, 3, infinities=False)
float8_e5m2 = Float(5, 2)
