"""Fixed-point formats, and the cast of values to them."""

import math
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neurosim.formats.generators import seeded_draws
from neurosim.formats.rounding import ROUNDING_MODES, Integers, drop_bits, split_reals

OVERFLOW_MODES = ("saturate", "wrap", "symmetric", "zero")
MOST_FRAC_BITS = 1000
"""The most fraction bits of a format. With many more, float64 could not hold its step."""


class CastResult(NamedTuple):
    """The codes that a cast gave, and a flag for each value that it harmed.

    Attributes
    ----------
    codes : ndarray
        The codes. For a floating-point format, these are the rounded values.
    overflowed : ndarray of bool
        Where the value was out of range, other than by a near miss.
    near_miss : ndarray of bool
        Where the value was clipped by just one step.
    underflowed : ndarray of bool
        Where a value that was not zero was rounded to zero.
    """

    codes: np.ndarray
    overflowed: np.ndarray
    near_miss: np.ndarray
    underflowed: np.ndarray


def check_whole_field(owner: object, name: str, least: int, most: int) -> None:
    """Check that a field of a frozen format is a whole number in a range, and make it an ``int``.

    NumPy's integers are converted because they would overflow in shifts.
    """
    value = getattr(owner, name)
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (is_whole and least <= value <= most):
        raise ValueError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    object.__setattr__(owner, name, int(value))


def check_flag_field(owner: object, name: str) -> None:
    """Check that a field of a frozen format is true or false, and make it a ``bool``."""
    value = getattr(owner, name)
    if value not in (True, False):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    object.__setattr__(owner, name, bool(value))


@dataclass(frozen=True)
class Fixed:
    """A fixed-point format: the stored integer, or *code*, stands for ``code * 2**-frac_bits``.

    To cast a value to the format is to round it to a whole number of steps, and then to apply the
    overflow mode if the result is out of range.

    Parameters
    ----------
    bits : int
        The word length, including any sign bit: from 1 to 64, or to 63 for an unsigned format.
    frac_bits : int, optional
        How many bits lie below the binary point. It may be negative, or exceed `bits`. If you
        leave it out, the binary point is *open*, and a learner places it to suit the data.
    signed : bool, default True
        Whether the format holds negative values, as two's complement codes.
    rounding : str, default "nearest_even"
        How a value between two steps is rounded: ``nearest_even``, ``nearest_up``,
        ``nearest_down``, ``nearest_away``, ``nearest_zero``, ``floor``, ``ceil``, ``toward_zero``,
        ``stochastic`` or ``stochastic_lfsr``.
    overflow : str, default "saturate"
        What becomes of a value that is out of range. ``saturate`` clips it to the nearest code,
        ``symmetric`` clips it to plus or minus the highest code, ``wrap`` keeps its low bits, and
        ``zero`` makes it zero.

    Examples
    --------
    >>> byte = Fixed(8, frac_bits=6)
    >>> byte.encode([0.3, -0.3, 5.0]).tolist()
    [19, -19, 127]
    >>> str(byte), byte.quantize(0.3).item()
    ('s8/6', 0.296875)
    """

    bits: int
    _: KW_ONLY
    frac_bits: int | None = None
    signed: bool = True
    rounding: str = "nearest_even"
    overflow: str = "saturate"

    def __post_init__(self) -> None:
        check_flag_field(self, "signed")
        check_whole_field(self, "bits", 1, 64 if self.signed else 63)
        if self.frac_bits is not None:
            check_whole_field(self, "frac_bits", -MOST_FRAC_BITS, MOST_FRAC_BITS)
        for name, modes in ("rounding", ROUNDING_MODES), ("overflow", OVERFLOW_MODES):
            mode = getattr(self, name)
            if mode not in modes:
                raise ValueError(f"unknown {name} {mode!r}: use one of {', '.join(modes)}")
        if self.overflow == "symmetric" and self.signed and self.bits == 1:
            raise ValueError(
                "a signed format of one bit could hold only zero with symmetric overflow: "
                "use more bits, or another overflow mode"
            )

    def __str__(self) -> str:
        point = "" if self.frac_bits is None else f"/{self.frac_bits}"
        text = f"{'s' if self.signed else 'u'}{self.bits}{point}"
        if self.overflow != "saturate":
            return f"{text}:{self.rounding}:{self.overflow}"
        return text if self.rounding == "nearest_even" else f"{text}:{self.rounding}"

    @property
    def max_code(self) -> int:
        """The highest code."""
        return (1 << (self.bits - 1 if self.signed else self.bits)) - 1

    @property
    def min_code(self) -> int:
        """The lowest code that a cast can give."""
        if not self.signed:
            return 0
        return -self.max_code if self.overflow == "symmetric" else -self.max_code - 1

    @property
    def saturates(self) -> bool:
        """Whether a value that is out of range is clipped to an end of the range."""
        return self.overflow in ("saturate", "symmetric")

    @property
    def point(self) -> int:
        """The number of fraction bits. It raises ``ValueError`` if the binary point is open."""
        if self.frac_bits is None:
            raise ValueError(
                f"the binary point of {self} is open, so its codes have no values yet: "
                "give frac_bits, as s8/6 does"
            )
        return self.frac_bits

    @property
    def step(self) -> float:
        """The gap between two neighbouring values, which is the value of the code 1."""
        return math.ldexp(1, -self.point)

    def encode(self, values: ArrayLike, *, random_state: int | None = None) -> np.ndarray:
        """Cast real values to codes.

        Parameters
        ----------
        values : array_like
            The real values. NaN raises ``ValueError``, and an infinity overflows.
        random_state : int, optional
            The seed for stochastic rounding. Without it, each call draws other random numbers.

        Returns
        -------
        ndarray of int64
            The codes, in the shape of `values`.
        """
        return self._cast_seeded(*split_reals(values), random_state)

    def decode(self, codes: ArrayLike) -> np.ndarray:
        """Return the float64 values that some codes stand for."""
        return np.multiply(codes, self.step, dtype=np.float64)

    def quantize(self, values: ArrayLike, *, random_state: int | None = None) -> np.ndarray:
        """Return what real values become in this format, which is ``decode(encode(values))``."""
        return self.decode(self.encode(values, random_state=random_state))

    def cast(
        self, codes: ArrayLike, frac_bits: int, *, random_state: int | None = None
    ) -> np.ndarray:
        """Cast the codes of another format to this format.

        No float is involved, so the result is right however far apart the binary points are.

        Parameters
        ----------
        codes : array_like of int
            The codes to cast. They must fit int64.
        frac_bits : int
            How many fraction bits the given codes have.
        random_state : int, optional
            The seed for stochastic rounding. Without it, each call draws other random numbers.

        Returns
        -------
        ndarray of int64
            The codes in this format, in the shape of `codes`.
        """
        codes = np.asarray(codes)
        if codes.size and (codes.dtype.kind not in "iu" or codes.max() >= 2**63):
            raise ValueError("cast takes integer codes that fit int64: for real values, use encode")
        if not isinstance(frac_bits, Integral):
            raise ValueError(f"frac_bits must be a whole number, not {frac_bits!r}")
        return self._cast_seeded(codes.astype(np.int64), int(frac_bits), random_state)

    def _cast_seeded(self, codes: np.ndarray, frac_bits: Integers, seed: int | None) -> np.ndarray:
        draws = seeded_draws(self.rounding, seed, codes.shape)
        return self.outcome(codes, frac_bits, draws).codes

    def outcome(self, codes: np.ndarray, frac_bits: Integers, draws: Integers = 0) -> CastResult:
        """Cast int64 codes, and also tell which of them overflowed or underflowed.

        `frac_bits` may differ from code to code. `draws` are the random numbers for stochastic
        rounding.
        """
        surplus_bits = frac_bits - self.point
        rounded = np.asarray(drop_bits(codes, np.maximum(surplus_bits, 0), self.rounding, draws))
        left_shift = np.maximum(-surplus_bits, 0)
        scaled = rounded << left_shift
        fits_int64 = (scaled >> left_shift) == rounded
        outside = ~fits_int64 | (scaled < self.min_code) | (scaled > self.max_code)
        if self.saturates:
            replacement = np.where(rounded < 0, self.min_code, self.max_code)
        elif self.overflow == "wrap":
            replacement = self._low_bits(scaled)
        else:
            replacement = np.zeros_like(scaled)
        result = np.where(outside, replacement, scaled)
        is_one_step_off = np.abs(np.subtract(scaled, result)) == 1
        near_miss = outside & fits_int64 & is_one_step_off & self.saturates
        underflowed = (codes != 0) & (rounded == 0)
        return CastResult(result, outside & ~near_miss, near_miss, underflowed)

    def _low_bits(self, codes: np.ndarray) -> np.ndarray:
        """Wrap int64 codes: keep as many low bits as the format has, and extend any sign."""
        if not self.signed:
            return codes & self.max_code
        high_bits = 64 - self.bits
        return (codes << high_bits) >> high_bits

    def floor(self, value: Fraction) -> int:
        """Return the greatest int64 code that stands for at most `value`, even if out of range.

        Comparing a code with it gives the same answer as comparing with the exact threshold.
        """
        code = (value.numerator << max(self.point, 0)) // (value.denominator << max(-self.point, 0))
        return max(-(2**63) + 1, min(code, 2**63 - 1))
