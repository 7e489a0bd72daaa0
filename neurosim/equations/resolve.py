"""From what the user named to a format for every signal."""

import functools
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from neurosim.equations.equation import Equation
from neurosim.equations.ranges import Analysis, MisfitError
from neurosim.equations.span import Span
from neurosim.equations.terms import INEXACT, Term
from neurosim.errors import PrecisionError
from neurosim.formats.fixed import MOST_FRAC_BITS, Fixed
from neurosim.formats.names import Scope
from neurosim.formats.precision import STORED_SIGNALS, Request

GENEROUS_BITS = 24
"""The width of an unnamed stored signal, and the least of an unnamed quotient or root."""
CONSTANT_BITS = 16
"""The width of an unnamed constant, unless a stored signal is wider."""
GENEROUS_HEADROOM = 4
"""An unnamed stored signal reaches this many times as far as its values."""

QUOTIENT_FRAC = 16
"""An unnamed quotient that could get huge, by a divisor near zero, keeps so many fraction bits."""
GAIN_GUARD_BITS = 4
"""An unnamed gain that is a quotient gives updates so many bits finer than the weights."""
FEEDBACK_ROUNDS = 2
"""A signal that is computed from itself gets room for so many rounds of that."""

_GENEROUS = Request(Fixed(GENEROUS_BITS))

Real = float | Fraction


class Range(NamedTuple):
    """The least and the greatest value that a signal is expected to take."""

    low: Real
    high: Real

    def union(self, other: "Range | None") -> "Range":
        """Return the least range that holds both."""
        return Range(min(self.low, other.low), max(self.high, other.high)) if other else self

    def holds(self, other: "Range") -> bool:
        """Tell whether another range lies within this one."""
        return self.low <= other.low and other.high <= self.high

    def widened(self, factor: float) -> "Range":
        """Return a range that reaches `factor` times as far, on both sides of zero."""
        reach = factor * max(-self.low, self.high)
        return Range(-reach, reach)


def reach(form: Fixed) -> Range:
    """Return the least and the greatest value that a format holds."""
    return Range(form.min_code * form.step, form.max_code * form.step)


class Bound(NamedTuple):
    """Limits that a learner has worked out for a signal, and its bits if the user names none."""

    low: float
    high: float
    bits: int


class Expectations(NamedTuple):
    """What is known of the signals of a datapath, beyond its equations.

    Attributes
    ----------
    stored : mapping of str to Range
        Where the signals that interval analysis cannot bound are expected to go.
    constants : mapping of str to Range
        The real constants. They are never clipped, so that a rate of one half is exactly that.
    bounds : mapping of str to Range
        Limits that hold whatever the data, and that need no headroom.
    reached : mapping of str to Range
        Values that overflowed in an earlier run, for which open points must make room.
    lengths, additions : mapping of str to int
        As for `Analysis`.
    widths : mapping of str to int
        The least bits of some bounded or observed signals, if they are unnamed.
    layers : tuple of (Scope, int)
        Each layer, and how many units it has, or 0 if it grows. Only speed depends on the count.
    """

    stored: Mapping[str, Range]
    constants: Mapping[str, Range]
    bounds: Mapping[str, Range]
    reached: Mapping[str, Range]
    lengths: Mapping[str, int]
    additions: Mapping[str, int]
    widths: Mapping[str, int]
    layers: tuple[tuple[Scope, int], ...] = ((Scope(), 0),)


@functools.lru_cache(1024)
def place(request: Request, expected: Range, allowance: bool = True) -> Fixed:
    """Settle an open point and sign, keeping as many fraction bits as the range permits.

    With `allowance`, a saturating format may miss the range by one step.
    """
    low, high = Fraction(expected.low), Fraction(expected.high)
    high += not (low or high)  # Zeros alone say nothing about scale.
    signed = getattr(request.format, "signed", True)
    if request.open_sign or not signed:
        unsigned = _finest(request.with_signed(False), 0, high if high > 0 else -low, allowance)
        if not request.open_sign or _holds(unsigned, unsigned.point, low, high, allowance):
            return unsigned
    return _finest(request.with_signed(True), low, high, allowance)


def _finest(form: Fixed, low: Real, high: Real, allowance: bool) -> Fixed:
    magnitude = Fraction(max(-low, high))
    finest = form.bits + 2 + magnitude.denominator.bit_length() - magnitude.numerator.bit_length()
    if abs(finest) > MOST_FRAC_BITS - 8:
        raise PrecisionError("the data are too large or too small for fixed point: scale them")
    points = range(finest, finest - 7, -1)
    return replace(
        form,
        frac_bits=next((p for p in points if _holds(form, p, low, high, allowance)), points[-1]),
    )


def _holds(form: Fixed, point: int, low: Real, high: Real, allowance: bool) -> bool:
    slack, up, down = allowance and form.saturates, max(point, 0), max(-point, 0)
    (least, below), (most, above) = low.as_integer_ratio(), high.as_integer_ratio()
    reaches_low = (form.min_code - slack) * below << down <= least << up
    return reaches_low and most << up <= (form.max_code + slack) * above << down


def _codes(expected: Range, form: Fixed) -> Span:
    scale = Fraction(2) ** form.point
    low, high = Fraction(expected.low) * scale, Fraction(expected.high) * scale
    return Span(form.point, math.floor(low), math.ceil(high)).cast(form)


@functools.cache
def _open(bits: int) -> Request:
    return Request(Fixed(bits), open_sign=True)


def exact_format(span: Span) -> Fixed:
    """Return the narrowest format that holds every code of a span."""
    if abs(span.frac) > MOST_FRAC_BITS:
        raise PrecisionError("the data are too large or too small for fixed point: scale them")
    return Fixed(span.bits, frac_bits=span.frac, signed=span.low < 0)


class Resolver:
    """Give every signal of a fixed-point datapath its format.

    Parameters
    ----------
    equations : iterable of Equation
        The datapath.
    requests : mapping of str to Request
        What the user named.
    known : Expectations
    """

    def __init__(
        self, equations: Iterable[Equation], requests: Mapping[str, Request], known: Expectations
    ) -> None:
        self.equations, self.requests, self.known = list(equations), dict(requests), known
        self.expected = {**known.stored, **known.constants, **known.bounds}
        self.caps: dict[str, int] = {}  # The most fraction bits that a narrowed signal keeps.
        self.loose: dict[str, int] = {}  # The bits of quotients that give up range before steps.
        self.fed_back: dict[str, Span] = {}
        self._stored_bits = max(requests.get(n, _GENEROUS).format.bits for n in STORED_SIGNALS)
        self.placed = {name: self._place_source(name) for name in self.expected}
        derived = [name for name in self.requests if name not in self.expected]
        # Their points follow from the values in use, as tighter bounds than whole formats give.
        self.derived = derived if any(self.requests[name].open_point for name in derived) else []

    @property
    def key(self) -> tuple[object, ...]:
        """All that the result depends on, but for the equations, the requests and the sizes."""
        ranges = (*self.expected.items(), *self.known.reached.items()) if self.derived else ()
        return *self.placed.items(), *ranges

    def resolve(self) -> Analysis:
        """Return the analysis of a datapath in which every exact value fits int64."""
        if self.derived:
            formats = self._narrow_until_it_fits(whole_formats=False).formats
            self.requests |= {n: Request(formats[n]) for n in self.derived if n in formats}
        return self._narrow_until_it_fits(whole_formats=True)

    def _narrow_until_it_fits(self, whole_formats: bool) -> Analysis:
        self.caps, self.loose, self.fed_back, rounds = {}, {}, {}, FEEDBACK_ROUNDS
        while True:
            sources = {}
            for name, form in self.placed.items():
                form = self._capped(name, form)
                span = Span.of(form) if whole_formats else _codes(self.expected[name], form)
                sources[name] = form, span
            sizes = self.known.lengths, self.known.additions
            self.analysis = Analysis(self.equations, sources, *sizes, self._choose)
            try:
                self.analysis.run()
                if not (rounds and self.analysis.fed_back):
                    return self.analysis
                self.fed_back, rounds = self.analysis.feedback(), rounds - 1
            except MisfitError as misfit:
                self._narrow(misfit)

    def _capped(self, name: str, form: Fixed) -> Fixed:
        if (point := self.caps.get(name, form.point)) >= form.point:
            return form
        return replace(form, bits=max(form.bits - (form.point - point), 2), frac_bits=point)

    def _as_wide_as_stored(self, least: int) -> Request:
        return _open(max(least, min(self._stored_bits, 32)))

    def _place_source(self, name: str) -> Fixed:
        expected = self.expected[name].union(self.known.reached.get(name))
        request, constant = self.requests.get(name), name in self.known.constants
        if request is None and (constant or name in self.known.bounds):
            least = GENEROUS_BITS if name in STORED_SIGNALS else CONSTANT_BITS
            generous = self._as_wide_as_stored(self.known.widths.get(name, least))
            return place(generous, expected, allowance=False)
        if request is None:
            bits, expected = self.known.widths.get(name), expected.widened(GENEROUS_HEADROOM)
            request = _GENEROUS if bits is None else self._as_wide_as_stored(bits)
        if request.open_point:
            return place(request, expected, allowance=not constant)
        assert isinstance(request.format, Fixed)
        return request.format

    def _choose(self, name: str, exact: Span) -> Fixed:
        request, writers = self.requests.get(name), self.analysis.writers[name]
        generous = self._as_wide_as_stored(GENEROUS_BITS)
        if later := self.fed_back.get(name):  # Exact, its fraction bits would grow without end.
            point = place(generous, Range(*later.values), allowance=False).point
            exact = Span.union([exact, later.at(min(later.frac, point))])
        if request is None and any(writer.operands[0].inexact for writer in writers):
            form = place(generous, Range(*exact.values), allowance=False)
            divides = any(term.operation == "divide" for w in writers for term in w.walk())
            point = QUOTIENT_FRAC if form.point < QUOTIENT_FRAC // 2 else form.point
            point = self._gain_point() if name == "gain" else point
            if divides and point > form.point:
                bits = min(form.bits - form.point + point, 58)
                form = replace(form, bits=self.loose.setdefault(name, bits), frac_bits=point)
            return self._capped(name, form)
        if request is None:
            exact = exact.at(min(exact.frac, self.caps.get(name, exact.frac)))
            while exact.magnitude >= 2**63:  # Terms of very different scales share this signal.
                exact = exact.at(exact.frac - 1)
            return exact_format(exact)
        if request.open_point:
            expected = Range(*exact.values).union(self.known.reached.get(name))
            return place(request, expected, allowance=all(w.operation == "cast" for w in writers))
        assert isinstance(request.format, Fixed)
        return request.format

    def _gain_point(self) -> int:
        """Return the point at which a gain, times the greatest input, resolves a weight's step."""
        weight, inputs = self.placed["weight"], self.placed["input"]
        # Its product with an input must leave bits for a gain that a small divisor makes large.
        bits = min(weight.bits + GAIN_GUARD_BITS, 52 - inputs.bits)
        return bits - (weight.bits - weight.point) + (inputs.bits - inputs.point)

    def _narrow(self, misfit: MisfitError) -> None:
        """Take one bit from the unnamed signals that make a term too wide, or refuse."""
        culprits = self._culprits(misfit.term, misfit.signal)
        if not culprits:
            feeding = dict.fromkeys([misfit.signal, *(t.signal for t in misfit.term.walk())])
            named = [
                f"{name} is {self.analysis.formats.get(name, self.requests[name].format)}"
                for name in feeding
                if name in self.requests
            ]
            raise PrecisionError(
                f"the exact value of {misfit.signal} does not fit 64 bits when "
                f"{' and '.join(named)}: narrow one of these, or bring their binary points closer"
            )
        for name in culprits:
            if self.loose.get(name, 0) > 2 * QUOTIENT_FRAC:
                self.loose[name] -= 1
            else:
                self.caps[name] = self.analysis.formats[name].point - 1

    def _culprits(self, term: Term, signal: str) -> set[str]:
        spans = self.analysis.spans
        if term.operation == "real":
            return self._if_narrowable(signal)
        if term.operation in INEXACT:
            return self._if_narrowable(signal) or self._culprits(term.operands[0], signal)
        if term.signal and term in spans:
            return self._if_narrowable(term.signal)
        operands = [o.operands[0] if o.operation == "addend" else o for o in term.operands]
        if term.operation == "choose":
            operands.pop()
        if term.operation == "multiply":
            widest_first = sorted(operands, key=lambda operand: -spans[operand].magnitude)
            return next(filter(None, (self._culprits(o, signal) for o in widest_first)), set())
        # Operands are aligned to the finest among them, so all of the finest must give way.
        finest = max((spans[operand].frac for operand in operands), default=0)
        each = [self._culprits(o, signal) for o in operands if spans[o].frac == finest]
        return set().union(*each) if all(each) else set()

    def _if_narrowable(self, name: str) -> set[str]:
        unnamed = name not in self.requests
        return {name} if unnamed and self.analysis.formats[name].bits > 2 else set()
