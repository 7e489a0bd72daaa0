"""Fixed-point formats."""

import math
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neurosim.formats.generators import seeded_draws
from neurosim.formats.rounding import ROUNDING_MODES, drop_bits, split_reals

OVERFLOW_MODES = ("saturate", "wrap", "symmetric", "zero")
MOST_FRAC_BITS = 1000  # Beyond this a step is no longer a float64.


class Outcome(NamedTuple):
    """The codes that a cast gave, and where it lost something."""

    codes: np.ndarray
    overflowed: np.ndarray
    near_miss: np.ndarray
    underflowed: np.ndarray


@dataclass(frozen=True)
class Fixed:
    """A fixed-point format: the stored integer, or *code*, stands for ``code * 2**-frac_bits``.

    A cast rounds first, then applies the overflow rule.

    Parameters
    ----------
    bits : int
        Word length, sign included: 1 to 64, or to 63 when unsigned.
    frac_bits : int, optional
        Bits below the binary point; may be negative or exceed `bits`. ``None`` leaves the point
        open, for a learner to place.
    signed : bool, default True
        Whether codes are two's complement.
    rounding : str, default "nearest_even"
        ``nearest_even``, ``nearest_up``, ``nearest_down``, ``nearest_away``, ``nearest_zero``,
        ``floor``, ``ceil``, ``toward_zero``, ``stochastic`` or ``stochastic_lfsr``.
    overflow : str, default "saturate"
        ``saturate``, ``wrap``, ``symmetric`` (clamp to plus or minus the largest code) or ``zero``.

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
        if self.signed not in (True, False):
            raise ValueError(f"signed must be True or False, not {self.signed!r}")
        object.__setattr__(self, "signed", bool(self.signed))
        self._keep_whole("bits", 1, 63 + self.signed)
        if self.frac_bits is not None:
            self._keep_whole("frac_bits", -MOST_FRAC_BITS, MOST_FRAC_BITS)
        for name, modes in ("rounding", ROUNDING_MODES), ("overflow", OVERFLOW_MODES):
            if getattr(self, name) not in modes:
                raise ValueError(f"unknown {name} {getattr(self, name)!r}: use {', '.join(modes)}")
        if self.overflow == "symmetric" and self.signed and self.bits == 1:
            raise ValueError("symmetric overflow leaves one signed bit no value but zero")

    def _keep_whole(self, name: str, least: int, most: int) -> None:
        value: Any = getattr(self, name)
        whole = isinstance(value, Integral) and not isinstance(value, bool)
        if not (whole and least <= value <= most):
            raise ValueError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
        object.__setattr__(self, name, int(value))  # NumPy's integers would overflow in shifts.

    def __str__(self) -> str:
        point = "" if self.frac_bits is None else f"/{self.frac_bits}"
        text = f"{'s' if self.signed else 'u'}{self.bits}{point}"
        if self.overflow != "saturate":
            return f"{text}:{self.rounding}:{self.overflow}"
        return text if self.rounding == "nearest_even" else f"{text}:{self.rounding}"

    @property
    def max_code(self) -> int:
        """The highest code."""
        return (1 << (self.bits - self.signed)) - 1

    @property
    def min_code(self) -> int:
        """The lowest code that a cast can give."""
        return -self.max_code - (self.overflow != "symmetric") if self.signed else 0

    @property
    def saturates(self) -> bool:
        """Whether values out of range are clamped."""
        return self.overflow in ("saturate", "symmetric")

    @property
    def point(self) -> int:
        """The number of fraction bits, or a ``ValueError`` while the binary point is open."""
        if self.frac_bits is None:
            raise ValueError(f"the binary point of {self} is open: give frac_bits")
        return self.frac_bits

    @property
    def step(self) -> float:
        """The value of the code 1."""
        return math.ldexp(1, -self.point)

    def encode(self, values: ArrayLike, *, random_state: int | None = None) -> np.ndarray:
        """Cast real values to codes.

        Parameters
        ----------
        values : array_like
            Real values. NaN raises ``ValueError``; an infinity overflows.
        random_state : int, optional
            Seed for stochastic rounding.

        Returns
        -------
        ndarray of int64
            Codes, in the shape of `values`.
        """
        return self._cast_seeded(*split_reals(values), random_state)

    def nearest_codes(self, values: ArrayLike) -> np.ndarray | None:
        """Let float64 round to even, if that is the mode and no value overflows; else give None.

        A near miss is left as it is.
        """
        reals = np.asarray(values)
        if self.rounding != "nearest_even" or reals.dtype != np.float64 or not reals.size:
            return None
        step, room = self.step, (0.5 + self.saturates) * (self.bits < 52)
        least, most = reals.item(reals.argmin()) / step, reals.item(reals.argmax()) / step
        if not (self.min_code - room < least and most < self.max_code + room):
            return None
        return np.asarray(np.rint(reals / step), np.int64)

    def decode(self, codes: ArrayLike) -> np.ndarray:
        """Return the float64 values that codes stand for."""
        return np.multiply(codes, self.step, dtype=np.float64)

    def quantize(self, values: ArrayLike, *, random_state: int | None = None) -> np.ndarray:
        """Return ``decode(encode(values))``."""
        return self.decode(self.encode(values, random_state=random_state))

    def cast(
        self, codes: ArrayLike, frac_bits: int, *, random_state: int | None = None
    ) -> np.ndarray:
        """Cast codes of another format to this one, exactly, whatever the shift.

        Parameters
        ----------
        codes : array_like of int
            Codes that fit int64.
        frac_bits : int
            How many fraction bits they have.
        random_state : int, optional
            Seed for stochastic rounding.

        Returns
        -------
        ndarray of int64
            Codes of this format, in the shape of `codes`.
        """
        codes = np.asarray(codes)
        if codes.size and (codes.dtype.kind not in "iu" or codes.max() >= 2**63):
            raise ValueError("cast takes integer codes that fit int64; encode takes real values")
        if not isinstance(frac_bits, Integral):
            raise ValueError(f"frac_bits must be a whole number, not {frac_bits!r}")
        return self._cast_seeded(codes.astype(np.int64), int(frac_bits), random_state)

    def _cast_seeded(self, codes: np.ndarray, frac_bits: Any, seed: int | None) -> np.ndarray:
        draws = seeded_draws(self.rounding, seed, codes.shape)
        return self.outcome(codes, frac_bits, draws).codes

    def outcome(self, codes: np.ndarray, frac_bits: Any, draws: Any = None) -> Outcome:
        """Cast as `cast` does, with given draws, and tell what was lost where."""
        shift = frac_bits - self.point
        rounded = drop_bits(codes, np.maximum(shift, 0), self.rounding, draws)
        gain = np.maximum(-shift, 0)
        scaled = rounded << gain  # Wraps like the hardware; `whole` tells where it did not.
        whole = scaled >> gain == rounded
        outside = ~whole | (scaled < self.min_code) | (scaled > self.max_code)
        if self.saturates:
            replacement = np.where(rounded < 0, self.min_code, self.max_code)
        elif self.overflow == "wrap":
            spare = 64 - self.bits
            replacement = scaled << spare >> spare if self.signed else scaled & self.max_code
        else:
            replacement = np.zeros_like(scaled)
        result = np.where(outside, replacement, scaled)
        adjacent = np.abs(np.subtract(scaled, result)) == 1
        near_miss = outside & whole & adjacent & self.saturates
        return Outcome(result, outside & ~near_miss, near_miss, (codes != 0) & (rounded == 0))

    def floor(self, value: Fraction) -> int:
        """Return the greatest int64 whose value is at most `value`, for exact comparisons."""
        up, down = max(self.point, 0), max(-self.point, 0)
        code = (value.numerator << up) // (value.denominator << down)
        return max(-(2**63) + 1, min(code, 2**63 - 1))
