"""Floating-point formats."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

_TYPES: dict[tuple[int, int], np.dtype] = {
    (11, 52): np.dtype(np.float64),
    (8, 23): np.dtype(np.float32),
}


@dataclass(frozen=True)
class Float:
    """An IEEE 754 binary format, rounding to the nearest value with ties to even.

    Parameters
    ----------
    exponent_bits, mantissa_bits : int
        11 and 52 for `float64`, or 8 and 23 for `float32`.
    """

    exponent_bits: int
    mantissa_bits: int

    def __post_init__(self) -> None:
        if (self.exponent_bits, self.mantissa_bits) not in _TYPES:
            raise ValueError("the floating-point formats are float64 and float32")

    def __str__(self) -> str:
        return self.dtype.name

    @property
    def bits(self) -> int:
        """The word length."""
        return 1 + self.exponent_bits + self.mantissa_bits

    @property
    def dtype(self) -> np.dtype:
        """NumPy's type of the same layout."""
        return _TYPES[self.exponent_bits, self.mantissa_bits]

    def quantize(self, values: ArrayLike) -> np.ndarray:
        """Round real values to this format, and return them as float64."""
        with np.errstate(over="ignore"):
            return np.asarray(values, dtype=np.float64).astype(self.dtype).astype(np.float64)

    def decode(self, values: ArrayLike) -> np.ndarray:
        """Return stored values as a new float64 array."""
        return np.array(values, dtype=np.float64)

    def floor(self, value: Fraction) -> float:
        """Return the greatest float64 that is at most `value`, for exact comparisons."""
        nearest = float(value)
        return nearest if nearest <= value else float(np.nextafter(nearest, -np.inf))


float64 = Float(11, 52)
float32 = Float(8, 23)
