"""Interval analysis: the exact range of every term of a fixed-point datapath."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction

from neurosim.equations.equation import Equation
from neurosim.equations.lookup import ENTRY_FRAC, sigmoid_addresses
from neurosim.equations.span import Span, align
from neurosim.equations.terms import INEXACT, Term
from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import DRAW_BITS, GENERATORS

HUGE = 2**62
"""Quotients, with their guard bits, go no further than this, which lies outside their format."""
_SKETCH_FRAC = 2048  # Finer than any format.


def guard_bits(form: Fixed) -> int:
    """Return how many further bits of a real value or a quotient decide how it rounds.

    The last of them is sticky: it is set if anything at all lies below.
    """
    return 1 + (DRAW_BITS if form.rounding in GENERATORS else 1)


class MisfitError(Exception):
    """An exact value does not fit the host's integers."""

    def __init__(self, term: Term, signal: str) -> None:
        self.term, self.signal = term, signal


class _FeedbackError(TypeError):
    """A signal's format is asked for while it is being chosen."""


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
    additions : mapping of str to int
        For each running sum, ``s = signal(s + v)``, the most additions before it is cleared.
    choose : callable
        Gives the format of any other signal from its name and the span of all that is cast to it.
    """

    def __init__(
        self,
        equations: Iterable[Equation],
        sources: Mapping[str, tuple[Fixed, Span]],
        lengths: Mapping[str, int],
        additions: Mapping[str, int],
        choose: Callable[[str, Span], Fixed],
    ) -> None:
        self.equations, self.sources = list(equations), sources
        self.lengths, self.additions, self.choose = lengths, additions, choose
        self.formats = {name: form for name, (form, _) in sources.items()}
        self.spans: dict[Term, Span] = {}  # For an addend: the exact sum, before its cast.
        self.addresses: dict[str, Span] = {}  # The sums that a signal's sigmoid table covers.
        self.fed_back: dict[str, dict[Term, None]] = {}
        self.writers: dict[str, list[Term]] = {}
        self._choosing: set[str] = set()
        self._reading: set[Term] = set()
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
                kind = _FeedbackError if signal in self.writers else TypeError
                raise kind(f"no bound follows for {signal}: a part must hold it in a field")
            self._choosing.add(signal)
            try:
                self.formats[signal] = self.choose(signal, self._reach_of_all(signal))
            finally:
                self._choosing.remove(signal)
        return self.formats[signal]

    def _reach_of_all(self, signal: str) -> Span:
        """Return the span of all that is cast to a signal, but for what depends on the signal."""
        spans, cause = [], None
        for writer in self.writers[signal]:
            try:
                spans.append(self._reach(writer))
            except _FeedbackError as error:
                cause = error
                self.fed_back.setdefault(signal, {})[writer] = None
        if cause and not spans:
            del self.fed_back[signal]
            raise cause
        return Span.union(spans)

    def feedback(self) -> dict[str, Span]:
        """Return, after `run`, the span of what was left out in choosing each signal's format."""
        left_out = self.fed_back.items()
        return {signal: Span.union(map(self._reach, writers)) for signal, writers in left_out}

    def _reach(self, writer: Term) -> Span:
        """Return the span of what is cast to a signal that has no format yet."""
        if writer.signal in self.additions:
            added, span = self._added(writer)
            total = Span(span.frac, 0, 0).plus(span, self.additions[writer.signal] + 1)
            return self._fitting(total, added, writer.signal)
        if writer.operation == "cast":
            return self._sketch(writer.operands[0], writer.signal)
        return self._before_cast(writer)

    def _added(self, writer: Term) -> tuple[Term, Span]:
        _, added = writer.operands[0].operands
        return added, self.span(added, writer.signal)

    def _sketch(self, term: Term, signal: str) -> Span:
        """Return a span however wide, as the bits of a quotient follow from its signal's."""
        if not term.inexact:
            return self.span(term, signal)
        spans = [self._sketch(operand, signal) for operand in term.operands]
        if term.operation == "divide" and self._is_share(term, signal):
            return Span(0, -(spans[0].low < 0), 1).at(_SKETCH_FRAC)
        if term.operation in INEXACT:
            return _inexact(term.operation, spans, _SKETCH_FRAC)
        return _exact(term, spans)

    def _is_share(self, quotient: Term, signal: str) -> bool:
        """Tell whether a quotient is a / (a + b) or (a - b) / (a + b), where neither is negative.

        Intervals alone would let the divisor be least while the dividend is greatest.
        """
        dividend, divisor = map(_uncast, quotient.operands)
        addends = _addends(divisor)
        if len(addends) < 2 or any(self._sketch(each, signal).low < 0 for each in addends):
            return False
        tops = dividend.operands if dividend.operation == "subtract" else [dividend]
        return all(_uncast(top) in addends for top in tops)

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
            case "whole":
                return Span(0, 0, term.most)
            case "literal":
                code, step = Fraction(term.value).as_integer_ratio()
                return Span(step.bit_length() - 1, code, code)
            case "argument" if term.signal in self.sources:
                return self.sources[term.signal][1]
            case "argument" if term.signal in self.additions:
                form, times = self.format(term.signal), self.additions[term.signal]
                added = Span.union(self._added(w)[1] for w in self.writers[term.signal])
                return Span(form.point, 0, 0).plus(added.at(form.point), times).cast(form)
            case "argument":
                form = self.format(term.signal)
                if term.signal in self.fed_back or term in self._reading:
                    return Span.of(form)
                self._reading.add(term)
                try:
                    return Span.union(self.span(w, term.signal) for w in self.writers[term.signal])
                finally:
                    self._reading.remove(term)
            case "real":
                # Huge values are folded to 62 bits, which must still lie outside the format.
                form = self.format(signal)
                self._fitting(Span.of(form).at(form.point + guard_bits(form)), term, signal, 61)
                return Span(form.point + guard_bits(form), -HUGE, HUGE)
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
        if term.operation == "sigmoid":
            table = term.operands[1].signal
            self.addresses[table] = sigmoid_addresses(self.lengths[table], spans[0])
            return spans[1]
        if term.operation in INEXACT:
            # Long division and the root shift a remainder, which needs two bits of room.
            self._fitting(spans[-1], term.operands[-1], signal, 62)
            form = self.format(signal)
            self._fitting(Span.of(form).at(form.point + guard_bits(form)), term, signal, 61)
            frac, low, high = _inexact(term.operation, spans, form.point + guard_bits(form))
            if term.operation == "divide":
                return Span(frac, max(low, -HUGE), min(high, HUGE))
            return self._fitting(Span(frac, low, high), term, signal, 61)
        if len(spans) > 1 and term.operation != "multiply":
            for span in align(*spans[:2]):
                self._fitting(span, term, signal, 128 if compares_products(term) else 64)
        return _exact(term, spans)

    def _sum(self, term: Term) -> Span:
        form = self.format(term.signal)
        total = Span(form.point, 0, 0)
        for addend in term.operands:
            span, count = self.span(addend.operands[0], term.signal), self.count(addend)
            before_last = total.plus(span.at(form.point), count - 1).cast(form)
            self.spans[addend] = self._fitting(before_last.plus(span), term, term.signal)
            total = self.spans[addend].cast(form)
        return total


def _uncast(term: Term) -> Term:
    return _uncast(term.operands[0]) if term.operation == "cast" else term


def _addends(term: Term) -> list[Term]:
    if term.operation != "add":
        return [term]
    return [addend for operand in term.operands for addend in _addends(_uncast(operand))]


def _exact(term: Term, spans: list[Span]) -> Span:
    """Return the span of an operation that loses nothing."""
    first = spans[0]
    match term.operation:
        case "absolute":
            return Span(first.frac, max(0, first.low, -first.high), first.magnitude)
        case "greatest":
            return first
        case "log2":
            ends = Span(0, -first.frac, max(first.high, 1).bit_length() - first.frac)
            return ends.at(ENTRY_FRAC)
        case "multiply":
            corners = [a * b for a in first[1:] for b in spans[1][1:]]
            square = term.operands[0] is term.operands[1]
            low = max(0, min(corners)) if square else min(corners)
            return Span(first.frac + spans[1].frac, low, max(corners))
    first, second = align(*spans[:2])
    bounds = {
        "add": (first.low + second.low, first.high + second.high),
        "subtract": (first.low - second.high, first.high - second.low),
        "minimum": (min(first.low, second.low), min(first.high, second.high)),
        "maximum": (max(first.low, second.low), max(first.high, second.high)),
        "choose": (min(first.low, second.low), max(first.high, second.high)),
        "greater": (0, 1),
    }
    return Span(first.frac, *bounds[term.operation])


def _inexact(operation: str, spans: list[Span], frac: int) -> Span:
    """Return the span of a quotient, root or power that is taken to at least `frac` bits."""
    first, second = spans[0], spans[-1]
    if operation == "exp2":
        return Span(0, 0, 1).at(max(frac, ENTRY_FRAC))
    if operation == "root":
        frac = max(frac, -(-first.frac // 2))
        return Span(frac, 0, math.isqrt(max(first.at(2 * frac).high, 0)) + 1)
    frac = max(frac, first.frac - second.frac)
    most = first.at(frac + second.frac).magnitude // max(1, second.low, -second.high) + 1
    return Span(frac, 0 if min(first.low, second.low) >= 0 else -most, most)


def compares_products(term: Term) -> bool:
    """Whether a term is a comparison that needs the double width of a product."""
    return term.operation == "greater" and any(o.operation == "multiply" for o in term.operands)
