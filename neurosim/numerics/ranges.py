"""Interval analysis: the exact range of every term of a fixed-point datapath."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import NamedTuple

from neurosim.numerics.equation import Equation
from neurosim.numerics.fixed import Fixed
from neurosim.numerics.generator import DRAW_BITS
from neurosim.numerics.terms import Term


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
    def values(self) -> tuple[Fraction, Fraction]:
        """The least and the greatest value."""
        step = Fraction(2) ** -self.frac
        return self.low * step, self.high * step


def align(*spans: Span) -> list[Span]:
    """Bring spans to the finest of their binary points."""
    return [span.at(max(other.frac for other in spans)) for span in spans]


def guard_bits(form: Fixed) -> int:
    """Return how many further bits of a real value or a quotient decide how it rounds.

    The last of them is sticky: it is set if anything at all lies below.
    """
    return 1 + (DRAW_BITS if form.rounding == "stochastic" else 1)


class MisfitError(Exception):
    """An exact value does not fit the host's integers."""

    def __init__(self, term: Term, signal: str) -> None:
        self.term, self.signal = term, signal


class Analysis:
    """The spans of the terms of some equations, and the formats of their signals.

    Parameters
    ----------
    equations : iterable of Equation
        The datapath.
    sources : mapping of str to (Fixed, Span)
        The signals whose values come from outside or feed themselves.
    lengths : mapping of str to int
        How long a row of each signal is.
    choose : callable
        Gives the format of any other signal from its name and the span of all that is cast to it.
    """

    def __init__(
        self,
        equations: Iterable[Equation],
        sources: Mapping[str, tuple[Fixed, Span]],
        lengths: Mapping[str, int],
        choose: Callable[[str, Span], Fixed],
    ) -> None:
        self.equations, self.sources = list(equations), sources
        self.lengths, self.choose = lengths, choose
        self.formats = {name: form for name, (form, _) in sources.items()}
        self.spans: dict[Term, Span] = {}  # For an addend: the exact sum, before its cast.
        self.writers: dict[str, list[Term]] = {}
        self._choosing: set[str] = set()
        for equation in self.equations:
            for term in equation.terms:
                if term.operation in ("cast", "sum"):
                    self.writers.setdefault(term.signal, []).append(term)

    def run(self) -> None:
        """Visit every term; raise `MisfitError` at the first that is too wide."""
        for equation in self.equations:
            self.span(equation.result, equation.signals[0])

    def format(self, signal: str) -> Fixed:
        """Return a signal's format, choosing it on first use."""
        if signal not in self.formats:
            if signal in self._choosing or signal not in self.writers:
                raise TypeError(f"no bound follows for {signal}: a part must hold it in a field")
            self._choosing.add(signal)
            exact = Span.union(self._before_cast(writer) for writer in self.writers[signal])
            self.formats[signal] = self.choose(signal, exact)
        return self.formats[signal]

    def count(self, term: Term) -> int:
        """Return how many values a term has."""
        rows = (t.signal for t in term.walk() if t.operation == "argument" and t.row)
        return max(self.lengths[signal] for signal in rows) if term.row else 1

    def span(self, term: Term, signal: str, bits: int = 64) -> Span:
        """Return the span of a term that is on its way to `signal`, and must fit `bits`."""
        if term not in self.spans:
            self.spans[term] = self._fitting(self._derive(term, signal), term, signal, bits)
        return self.spans[term]

    def _fitting(self, span: Span, term: Term, signal: str, bits: int = 64) -> Span:
        if span.magnitude >= 2 ** (bits - 1):
            raise MisfitError(term, signal)
        return span

    def _before_cast(self, writer: Term) -> Span:
        if writer.operation == "cast":
            return self.span(writer.operands[0], writer.signal)
        terms = [addend.operands[0] for addend in writer.operands]
        spans = [self.span(term, writer.signal) for term in terms]
        total = Span(spans[0].frac, 0, 0)
        for term, span in zip(terms, spans, strict=True):
            total = total.plus(span, self.count(term))
        return self._fitting(total, writer, writer.signal)

    def _derive(self, term: Term, signal: str) -> Span:
        match term.operation:
            case "sign":
                return Span(0, -1, 1)
            case "literal":
                code, step = Fraction(term.value).as_integer_ratio()
                return Span(step.bit_length() - 1, code, code)
            case "argument" if term.signal in self.sources:
                return self.sources[term.signal][1]
            case "argument":
                self.format(term.signal)
                return Span.union(self.span(w, term.signal) for w in self.writers[term.signal])
            case "real":
                # Huge values are folded to 62 bits, which must still lie outside the format.
                form = self.format(signal)
                self._fitting(Span.of(form).at(form.point + guard_bits(form)), term, signal, 61)
                return Span(form.point + guard_bits(form), -(2**62), 2**62)
            case "cast":
                form = self.format(term.signal)
                return self._before_cast(term).cast(form)
            case "sum":
                return self._sum(term)
        # A comparison may set two whole products side by side, as when it cross-multiplies.
        wide = term.operation == "greater"
        spans = [
            self.span(operand, signal, 128 if wide and operand.operation == "multiply" else 64)
            for operand in term.operands
        ]
        return self._operate(term, spans, signal)

    def _operate(self, term: Term, spans: list[Span], signal: str) -> Span:
        first, second = spans[0], spans[-1]
        match term.operation:
            case "absolute":
                return Span(first.frac, max(0, first.low, -first.high), first.magnitude)
            case "multiply":
                corners = [a * b for a in first[1:] for b in second[1:]]
                square = term.operands[0] is term.operands[1]
                low = max(0, min(corners)) if square else min(corners)
                return Span(first.frac + second.frac, low, max(corners))
            case "divide":
                form = self.format(signal)
                frac = max(form.point + guard_bits(form), first.frac - second.frac)
                dividend = self._fitting(first.at(frac + second.frac), term, signal)
                most = dividend.magnitude // max(1, second.low, -second.high) + 1
                return Span(frac, 0 if min(first.low, second.low) >= 0 else -most, most)
        bits = 128 if compares_products(term) else 64
        first, second = (self._fitting(span, term, signal, bits) for span in align(first, second))
        ends = {
            "add": (first.low + second.low, first.high + second.high),
            "subtract": (first.low - second.high, first.high - second.low),
            "minimum": (min(first.low, second.low), min(first.high, second.high)),
            "maximum": (max(first.low, second.low), max(first.high, second.high)),
            "greater": (0, 1),
        }
        return Span(first.frac, *ends[term.operation])

    def _sum(self, term: Term) -> Span:
        form = self.format(term.signal)
        total = Span(form.point, 0, 0)
        for addend in term.operands:
            span, count = self.span(addend.operands[0], term.signal), self.count(addend)
            before_last = total.plus(span.at(form.point), count - 1).cast(form)
            self.spans[addend] = self._fitting(before_last.plus(span), term, term.signal)
            total = self.spans[addend].cast(form)
        return total


def compares_products(term: Term) -> bool:
    """Whether a term is a comparison that needs the double width of a product."""
    return term.operation == "greater" and any(o.operation == "multiply" for o in term.operands)
