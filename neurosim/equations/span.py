"""Intervals of codes."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from neurosim.formats.fixed import Fixed


class Span(NamedTuple):
    """The codes from `low` to `high`, with `frac` fraction bits."""

    frac: int
    low: int
    high: int

    @classmethod
    def of(cls, form: Fixed) -> Span:
        """Return all the codes of a format."""
        return cls(form.point, form.min_code, form.max_code)

    @classmethod
    def union(cls, spans: Iterable[Span]) -> Span:
        """Return the least span that holds all of `spans`."""
        aligned = align(*spans)
        return cls(aligned[0].frac, min(s.low for s in aligned), max(s.high for s in aligned))

    def at(self, frac: int) -> Span:
        """Return the span at another binary point, wide enough for any rounding."""
        if frac >= self.frac:
            return Span(frac, self.low << frac - self.frac, self.high << frac - self.frac)
        return Span(frac, self.low >> self.frac - frac, -(-self.high >> self.frac - frac))

    def within(self, form: Fixed) -> bool:
        """Whether a cast to `form` can never overflow."""
        rounded = self.at(form.point)
        return form.min_code <= rounded.low and rounded.high <= form.max_code

    def cast(self, form: Fixed) -> Span:
        """Return what is left of the span after a cast."""
        frac, low, high = self.at(form.point)
        if not (form.saturates or self.within(form)):
            return Span.of(form)
        return Span(frac, *(max(form.min_code, min(end, form.max_code)) for end in (low, high)))

    def plus(self, other: Span, times: int = 1) -> Span:
        """Return the span after adding `other` any number of times up to `times`."""
        own, other = align(self, other)
        low, high = times * min(other.low, 0), times * max(other.high, 0)
        return Span(own.frac, own.low + low, own.high + high)

    @property
    def magnitude(self) -> int:
        """The greatest absolute code."""
        return max(-self.low, self.high)

    @property
    def bits(self) -> int:
        """The fewest bits that hold every code, with a sign if any is negative."""
        return max(max(self.high, -self.low - 1).bit_length() + (self.low < 0), 1)

    @property
    def values(self) -> tuple[Fraction, Fraction]:
        """The least and the greatest value."""
        step = Fraction(2) ** -self.frac
        return self.low * step, self.high * step


def align(*spans: Span) -> list[Span]:
    """Bring spans to the finest of their binary points."""
    return [span.at(max(other.frac for other in spans)) for span in spans]
