"""Giving every signal of a fixed-point datapath a format, from the few that the user named.

`place` settles one open binary point, given the range that the signal must hold. `Resolver` does
the whole datapath. It first places the *sources*, whose ranges the learner supplies. Range analysis
then gives the ranges of all other signals.
"""

import functools
import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from neurosim.equations.equation import Equation
from neurosim.equations.ranges import Analysis, TooWideError
from neurosim.equations.span import Span
from neurosim.equations.terms import INEXACT, Operation, Term
from neurosim.errors import PrecisionError
from neurosim.formats.fixed import MOST_FRAC_BITS, Fixed
from neurosim.formats.names import Scope
from neurosim.formats.precision import STORED_SIGNALS, Request

GENEROUS_BITS = 24
"""The bits of a stored signal that the user did not name, and the least of such a quotient."""
GENEROUS_HEADROOM = 4
"""The format of an unnamed stored signal reaches this many times as far as its values do."""
CONSTANT_BITS = 16
"""The bits of an unnamed constant, unless a stored signal is wider."""
QUOTIENT_FRAC = 16
"""The fraction bits that an unnamed quotient keeps, if a tiny divisor could make it huge."""
GAIN_GUARD_BITS = 4
"""An unnamed gain that is a quotient gives updates with this many more bits than the weights."""
FEEDBACK_ROUNDS = 2
"""A signal that is computed from itself gets room for this many trips round that loop."""

_GENEROUS = Request(Fixed(GENEROUS_BITS))
_MOST_GENEROUS_BITS = 32  # Unnamed signals keep up with the stored signals only so far.
_MOST_QUOTIENT_BITS = 58  # This leaves room in int64 for guard bits.
_MOST_GAIN_PRODUCT_BITS = 52  # The rest of int64 is for gains that a small divisor makes large.
_LEAST_NARROWED_BITS = 2
_OUT_OF_SCALE = "the data are too large or too small for any fixed-point format: scale them"

Real = float | Fraction


class Range(NamedTuple):
    """The least and the greatest real value that a signal is expected to take."""

    low: Real
    high: Real

    def union(self, other: "Range | None") -> "Range":
        """Return the least range that holds this range and any other."""
        return Range(min(self.low, other.low), max(self.high, other.high)) if other else self

    def holds(self, other: "Range") -> bool:
        """Tell whether another range lies within this one."""
        return self.low <= other.low and other.high <= self.high

    def widened(self, factor: float) -> "Range":
        """Return a range that reaches `factor` times as far, on both sides of zero."""
        furthest = factor * max(-self.low, self.high)
        return Range(-furthest, furthest)


def reach(fixed: Fixed) -> Range:
    """Return the least and the greatest value that a format holds."""
    return Range(fixed.min_code * fixed.step, fixed.max_code * fixed.step)


class Bound(NamedTuple):
    """The range that a learner has worked out for a signal, and its bits if it is not named."""

    low: float
    high: float
    bits: int


class Expectations(NamedTuple):
    """What a learner knows about the signals of a datapath that their equations do not show.

    Attributes
    ----------
    stored : mapping of str to Range
        The expected range of each signal that range analysis cannot bound, such as the weights.
    constants : mapping of str to Range
        The range of each signal that holds real constants. Its format will hold all of the range,
        so that a learning rate of one half is exactly one half.
    bounds : mapping of str to Range
        Ranges that hold whatever the data are, and so need no headroom.
    reached : mapping of str to Range
        The values that overflowed in an earlier run. Open binary points make room for them.
    lengths : mapping of str to int
        How long a row of each signal is.
    additions : mapping of str to int
        For each running sum, the most additions before it is cleared.
    widths : mapping of str to int
        The least bits of some bounded or observed signals, if the user does not name them.
    layers : tuple of (Scope, int)
        Each layer, and how many units it has, or 0 if it grows. Only speed depends on that count.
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
def place(request: Request, expected: Range, may_nearly_miss: bool = True) -> Fixed:
    """Settle a request's open binary point and sign, with the finest step that holds a range.

    With `may_nearly_miss`, a saturating format may fall one step short of the range. That lets
    ``u8/8`` serve for values from 0 to 1, which would otherwise cost a whole bit.
    """
    low, high = Fraction(expected.low), Fraction(expected.high)
    if low == high == 0:  # Zeros alone say nothing about the scale.
        high = Fraction(1)
    assert isinstance(request.format, Fixed)
    slack = 1 if may_nearly_miss and request.format.saturates else 0
    if request.open_sign or not request.format.signed:
        unsigned = _finest(request.with_signed(False), 0, high if high > 0 else -low, slack)
        if not request.open_sign or _holds(unsigned, unsigned.point, low, high, slack):
            return unsigned
    return _finest(request.with_signed(True), low, high, slack)


def _finest(fixed: Fixed, low: Real, high: Real, slack: int) -> Fixed:
    """Return a format with the most fraction bits at which it holds a range."""
    magnitude = Fraction(max(-low, high))
    exponent = magnitude.numerator.bit_length() - magnitude.denominator.bit_length()
    too_fine = fixed.bits - exponent + 2
    if abs(too_fine) > MOST_FRAC_BITS - 8:
        raise PrecisionError(_OUT_OF_SCALE)
    # The exponent is right to within one, so the answer is among the next few points.
    for point in range(too_fine, too_fine - 7, -1):
        if _holds(fixed, point, low, high, slack):
            break
    return replace(fixed, frac_bits=point)


def _holds(fixed: Fixed, point: int, low: Real, high: Real, slack: int) -> bool:
    """Tell whether a format at some binary point holds a range, to within `slack` codes."""

    def excess(value: Real, code: int) -> int:
        """Return a number with the sign of ``value * 2**point - code``. Fractions are slower."""
        numerator, denominator = value.as_integer_ratio()
        return (numerator << max(point, 0)) - ((code * denominator) << max(-point, 0))

    return excess(low, fixed.min_code - slack) >= 0 and excess(high, fixed.max_code + slack) <= 0


def _codes_of(expected: Range, fixed: Fixed) -> Span:
    """Return the codes that a range of values can have in a format."""
    scale = Fraction(2) ** fixed.point
    low, high = Fraction(expected.low) * scale, Fraction(expected.high) * scale
    return Span(fixed.point, math.floor(low), math.ceil(high)).cast(fixed)


@functools.cache
def _word_length(bits: int) -> Request:
    """Return the request for so many bits, with an open sign and an open binary point."""
    return Request(Fixed(bits), open_sign=True)


def exact_format(span: Span) -> Fixed:
    """Return the narrowest format that holds every code of a span."""
    if abs(span.frac) > MOST_FRAC_BITS:
        raise PrecisionError(_OUT_OF_SCALE)
    return Fixed(span.bits, frac_bits=span.frac, signed=span.low < 0)


class Resolver:
    """Gives every signal of a fixed-point datapath its format.

    A signal that the user did not name loses as little as possible. If an exact value then does not
    fit 64 bits, the unnamed signals that make it wide give up one bit at a time until it does.

    Parameters
    ----------
    equations : iterable of Equation
        The equations of the datapath.
    requests : mapping of str to Request
        What the user asked for, by signal.
    known : Expectations
        What the learner knows about the signals.
    """

    def __init__(
        self, equations: Iterable[Equation], requests: Mapping[str, Request], known: Expectations
    ) -> None:
        self._equations, self._requests, self._known = list(equations), dict(requests), known
        self._stored_bits = max(requests.get(n, _GENEROUS).format.bits for n in STORED_SIGNALS)
        self._source_ranges = {**known.stored, **known.constants, **known.bounds}
        self._source_formats = {name: self._place_source(name) for name in self._source_ranges}
        # The signals that the user named, but whose ranges follow from the equations.
        self._derived = [name for name in requests if name not in self._source_ranges]
        self._places_derived = any(requests[name].open_point for name in self._derived)

    @property
    def key(self) -> tuple[object, ...]:
        """All that the result depends on, other than the equations, the requests and the sizes."""
        if not self._places_derived:
            return tuple(self._source_formats.items())
        ranges = *self._source_ranges.items(), *self._known.reached.items()
        return *self._source_formats.items(), *ranges

    def resolve(self) -> Analysis:
        """Return the analysis of a datapath in which every exact value fits int64."""
        if self._places_derived:
            # Place their open points for the values that the sources are expected to take. That
            # gives finer steps than allowing for every code of the sources' formats would.
            formats = self._narrow_until_it_fits(allow_every_code=False).formats
            self._requests |= {n: Request(formats[n]) for n in self._derived if n in formats}
        return self._narrow_until_it_fits(allow_every_code=True)

    def _narrow_until_it_fits(self, allow_every_code: bool) -> Analysis:
        """Repeat the analysis until no term is too wide, and feedback has been given room."""
        self._most_frac_bits: dict[str, int] = {}  # Of each signal that has been narrowed.
        self._quotient_bits: dict[str, int] = {}  # Of quotients that give up range before steps.
        self._feedback: dict[str, Span] = {}
        rounds_left = FEEDBACK_ROUNDS
        while True:
            sources = {}
            for name, placed in self._source_formats.items():
                fixed = self._narrowed(name, placed)
                if allow_every_code:
                    sources[name] = fixed, Span.of(fixed)
                else:
                    sources[name] = fixed, _codes_of(self._source_ranges[name], fixed)
            self._analysis = Analysis(
                self._equations, sources, self._known.lengths, self._known.additions, self._choose
            )
            try:
                self._analysis.run()
                if not (rounds_left and self._analysis.fed_back):
                    return self._analysis
                self._feedback = self._analysis.feedback()
                rounds_left -= 1
            except TooWideError as error:
                self._narrow(error.term, error.signal)

    # Choosing one signal's format.

    def _generous(self, least_bits: int) -> Request:
        """Return the request for an unnamed signal: so many bits, or as many as a stored one."""
        return _word_length(max(least_bits, min(self._stored_bits, _MOST_GENEROUS_BITS)))

    def _place_source(self, name: str) -> Fixed:
        """Return the format of a signal whose range the learner supplies."""
        known, request = self._known, self._requests.get(name)
        expected = self._source_ranges[name].union(known.reached.get(name))
        is_constant = name in known.constants
        if request is None and (is_constant or name in known.bounds):
            bits = known.widths.get(
                name, GENEROUS_BITS if name in STORED_SIGNALS else CONSTANT_BITS
            )
            return place(self._generous(bits), expected, may_nearly_miss=False)
        if request is None:
            expected = expected.widened(GENEROUS_HEADROOM)
            request = self._generous(known.widths[name]) if name in known.widths else _GENEROUS
        if request.open_point:
            return place(request, expected, may_nearly_miss=not is_constant)
        assert isinstance(request.format, Fixed)
        return request.format

    def _choose(self, name: str, exact: Span) -> Fixed:
        """Return the format of any other signal, given the span of all that is cast to it."""
        request, writers = self._requests.get(name), self._analysis.writers[name]
        if fed_back := self._feedback.get(name):
            # If feedback were kept exactly, the fraction bits would grow without end.
            point = self._generous_format(fed_back).point
            exact = Span.union([exact, fed_back.at(min(fed_back.frac, point))])
        if request is None:
            if any(writer.operands[0].inexact for writer in writers):
                return self._unnamed_inexact_format(name, exact)
            return self._unnamed_exact_format(name, exact)
        if request.open_point:
            expected = Range(*exact.values).union(self._known.reached.get(name))
            is_sum = any(writer.operation == Operation.SUM for writer in writers)
            return place(request, expected, may_nearly_miss=not is_sum)
        assert isinstance(request.format, Fixed)
        return request.format

    def _generous_format(self, span: Span) -> Fixed:
        return place(self._generous(GENEROUS_BITS), Range(*span.values), may_nearly_miss=False)

    def _unnamed_exact_format(self, name: str, exact: Span) -> Fixed:
        """Return the format that loses nothing, as far as 64 bits and any narrowing allow."""
        exact = exact.at(min(exact.frac, self._most_frac_bits.get(name, exact.frac)))
        while exact.magnitude >= 2**63:  # Terms of very different scales share this signal.
            exact = exact.at(exact.frac - 1)
        return exact_format(exact)

    def _unnamed_inexact_format(self, name: str, exact: Span) -> Fixed:
        """Return a generous format for a quotient, a root or a power.

        A tiny divisor can give a quotient so large a range that no fraction bits would be left.
        The word of such a quotient is made longer.
        """
        fixed = self._generous_format(exact)
        if name == "gain":
            point = self._gain_point()
        elif fixed.point < QUOTIENT_FRAC // 2:
            point = QUOTIENT_FRAC
        else:
            point = fixed.point
        terms = (term for writer in self._analysis.writers[name] for term in writer.walk())
        if point > fixed.point and any(term.operation == Operation.DIVIDE for term in terms):
            bits = min(fixed.bits - fixed.point + point, _MOST_QUOTIENT_BITS)
            fixed = replace(fixed, bits=self._quotient_bits.setdefault(name, bits), frac_bits=point)
        return self._narrowed(name, fixed)

    def _gain_point(self) -> int:
        """Return a gain's fraction bits, such that its updates are finer than a weight's step."""
        weights, inputs = self._source_formats["weight"], self._source_formats["input"]
        bits = min(weights.bits + GAIN_GUARD_BITS, _MOST_GAIN_PRODUCT_BITS - inputs.bits)
        integer_bits = (weights.bits - weights.point) - (inputs.bits - inputs.point)
        return bits - integer_bits

    # Narrowing the unnamed signals.

    def _narrowed(self, name: str, fixed: Fixed) -> Fixed:
        """Return a format without the fraction bits that its signal has had to give up."""
        point = self._most_frac_bits.get(name, fixed.point)
        if point >= fixed.point:
            return fixed
        bits = max(fixed.bits - (fixed.point - point), _LEAST_NARROWED_BITS)
        return replace(fixed, bits=bits, frac_bits=point)

    def _narrow(self, term: Term, signal: str) -> None:
        """Take one bit from each unnamed signal that makes a term too wide, or else refuse."""
        formats, culprits = self._analysis.formats, self._culprits(term, signal)
        if not culprits:
            involved = dict.fromkeys([signal, *(each.signal for each in term.walk())])
            named = [
                f"{name} is {formats.get(name, self._requests[name].format)}"
                for name in involved
                if name in self._requests
            ]
            raise PrecisionError(
                f"the exact value of {signal}, before its cast, does not fit 64 bits when "
                f"{' and '.join(named)}: give one of these signals fewer bits, or bring their "
                "binary points closer together"
            )
        for name in culprits:
            if self._quotient_bits.get(name, 0) > 2 * QUOTIENT_FRAC:
                self._quotient_bits[name] -= 1
            else:
                self._most_frac_bits[name] = formats[name].point - 1

    def _culprits(self, term: Term, signal: str) -> set[str]:
        """Return unnamed signals such that a bit less in each of them makes a term narrower."""
        spans = self._analysis.spans
        if term.operation == Operation.REAL:
            return self._if_narrowable(signal)
        if term.operation in INEXACT:
            return self._if_narrowable(signal) or self._culprits(term.operands[0], signal)
        if term.signal and term in spans:
            return self._if_narrowable(term.signal)
        operands = list(term.operands)
        if term.operation == Operation.SUM:
            operands = [addend.operands[0] for addend in operands]
        elif term.operation == Operation.CHOOSE:
            operands.pop()  # The condition adds no width.
        elif term.operation == Operation.MULTIPLY:  # Either factor will do, so try the wider first.
            wider, narrower = sorted(operands, key=lambda factor: -spans[factor].magnitude)
            return self._culprits(wider, signal) or self._culprits(narrower, signal)
        # Operands are aligned to the finest among them, so all of the finest must give way.
        finest = max((spans[operand].frac for operand in operands), default=0)
        of_each = [self._culprits(o, signal) for o in operands if spans[o].frac == finest]
        return set().union(*of_each) if all(of_each) else set()

    def _if_narrowable(self, name: str) -> set[str]:
        """Return a set of just this signal if it may lose a bit, or else an empty set."""
        if name in self._requests or self._analysis.formats[name].bits <= _LEAST_NARROWED_BITS:
            return set()
        return {name}
