"""Intervals of codes, with which range analysis computes."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from neurosim.formats.fixed import Fixed


class Span(NamedTuple):
    """All the codes from `low` to `high`, both included, which have `frac` fraction bits.

    Examples
    --------
    >>> Span.of(Fixed(8, frac_bits=6))
    Span(frac=6, low=-128, high=127)
    """

    frac: int
    low: int
    high: int

    @classmethod
    def of(cls, fixed: Fixed) -> Span:
        """Return the span of all the codes of a format."""
        return cls(fixed.point, fixed.min_code, fixed.max_code)

    @classmethod
    def union(cls, spans: Iterable[Span]) -> Span:
        """Return the least span that holds all of `spans`."""
        aligned = align(*spans)
        return cls(aligned[0].frac, min(s.low for s in aligned), max(s.high for s in aligned))

    def at(self, frac: int) -> Span:
        """Return the span at another binary point. If bits are dropped, its ends round outward."""
        if frac >= self.frac:
            added = frac - self.frac
            return Span(frac, self.low << added, self.high << added)
        dropped = self.frac - frac
        return Span(frac, self.low >> dropped, shift_rounding_up(self.high, dropped))

    def within(self, fixed: Fixed) -> bool:
        """Tell whether every value of the span can be cast to a format without an overflow."""
        rounded = self.at(fixed.point)
        return fixed.min_code <= rounded.low and rounded.high <= fixed.max_code

    def clipped(self, low: int, high: int) -> Span:
        """Return the span with each of its ends moved to the nearest code from `low` to `high`."""
        return Span(self.frac, max(low, min(self.low, high)), max(low, min(self.high, high)))

    def cast(self, fixed: Fixed) -> Span:
        """Return the span of the codes that a cast of these values to a format can give."""
        if fixed.saturates or self.within(fixed):
            return self.at(fixed.point).clipped(fixed.min_code, fixed.max_code)
        return Span.of(fixed)  # A value that wraps can land anywhere.

    def plus(self, other: Span, times: int = 1) -> Span:
        """Return the span of a sum to which values of `other` are added up to so many `times`."""
        own, other = align(self, other)
        low, high = times * min(other.low, 0), times * max(other.high, 0)
        return Span(own.frac, own.low + low, own.high + high)

    @property
    def magnitude(self) -> int:
        """The greatest absolute value of a code."""
        return max(-self.low, self.high)

    @property
    def bits(self) -> int:
        """The fewest bits that hold every code, including a sign bit if any code is negative."""
        sign_bits = 1 if self.low < 0 else 0
        return max(max(self.high, -self.low - 1).bit_length() + sign_bits, 1)

    @property
    def values(self) -> tuple[Fraction, Fraction]:
        """The real values of the lowest and of the highest code."""
        step = Fraction(2) ** -self.frac
        return self.low * step, self.high * step


def align(*spans: Span) -> list[Span]:
    """Bring spans to the finest of their binary points."""
    finest = max(span.frac for span in spans)
    return [span.at(finest) for span in spans]


def shift_rounding_up(code: int, count: int) -> int:
    """Return ``code / 2**count`` rounded up, where ``code >> count`` would round down."""
    return -(-code >> count)
