"""Range analysis, which finds the codes that each term of a fixed-point datapath can take.

It is interval arithmetic on the trees of the equations. The ranges size the signals that the user
did not name, prove that every exact value fits 64 bits, and let the kernels and the exported
hardware use narrow integers.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction

from neurosim.equations.equation import Equation
from neurosim.equations.lookup import ENTRY_FRAC, sigmoid_addresses
from neurosim.equations.span import Span, align, shift_rounding_up
from neurosim.equations.terms import INEXACT, Operation, Term
from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import DRAW_BITS, GENERATORS

HUGE = 2**62
"""The code at which a quotient or a real value stops growing. It overflows any signal's format."""
_UNLIMITED_FRAC = 2048  # More fraction bits than any format has.


def guard_bits(fixed: Fixed) -> int:
    """Return how many bits beyond a format's last bit are needed to round a value to it.

    A real value or a quotient is computed to that many more bits. The last of them is *sticky*: it
    is set if any bit further down would be.
    """
    deciding_bits = DRAW_BITS if fixed.rounding in GENERATORS else 1
    return deciding_bits + 1


def compares_products(term: Term) -> bool:
    """Tell whether a term compares a product with something. Such products may take 128 bits."""
    if term.operation != Operation.GREATER:
        return False
    return any(operand.operation == Operation.MULTIPLY for operand in term.operands)


class TooWideError(Exception):
    """The exact value of a `term`, which is to be cast to a `signal`, does not fit 64 bits."""

    def __init__(self, term: Term, signal: str) -> None:
        self.term, self.signal = term, signal


class _FeedbackError(TypeError):
    """A signal's format is needed to choose that same format, as the signal depends on itself."""


class Analysis:
    """The span of every term of some equations, and the format of every signal.

    Many methods take a term and a `signal`. That signal is the next one to which the term's value
    is cast. It decides how many bits a quotient gets, and it is named if the term is too wide.

    Parameters
    ----------
    equations : iterable of Equation
        The equations of the datapath.
    sources : mapping of str to (Fixed, Span)
        The format and the codes of each signal whose range does not follow from the equations,
        such as the inputs and the weights.
    lengths : mapping of str to int
        How long a row of each signal is.
    additions : mapping of str to int
        For each running sum, ``s = signal(s + v)``, the most additions before it is cleared.
    choose : callable
        Gives the format of any other signal, from its name and the span of all that is cast to it.

    Attributes
    ----------
    formats : dict of str to Fixed
        The format of each signal.
    spans : dict of Term to Span
        The codes that each term can take. For an addend, they are those of the sum after the
        addition and before its cast.
    addresses : dict of str to Span
        For each signal that holds a sigmoid's table, the sums that have an entry.
    writers : dict of str to list of Term
        The casts and sums that give each signal its values.
    fed_back : dict of str to dict
        For each signal that depends on itself, the writers through which it does. They are the
        keys of a dict, which keeps them in order.
    """

    def __init__(
        self,
        equations: Iterable[Equation],
        sources: Mapping[str, tuple[Fixed, Span]],
        lengths: Mapping[str, int],
        additions: Mapping[str, int],
        choose: Callable[[str, Span], Fixed],
    ) -> None:
        self.equations, self.lengths, self.additions = list(equations), lengths, additions
        self.formats = {name: fixed for name, (fixed, _) in sources.items()}
        self.spans: dict[Term, Span] = {}
        self.addresses: dict[str, Span] = {}
        self.writers: dict[str, list[Term]] = {}
        self.fed_back: dict[str, dict[Term, None]] = {}
        self._source_spans = {name: span for name, (_, span) in sources.items()}
        self._choose = choose
        # These two detect circles in the recursion.
        self._signals_being_chosen: set[str] = set()
        self._arguments_being_read: set[Term] = set()
        for equation in self.equations:
            for term in equation.terms:
                if term.operation in (Operation.CAST, Operation.SUM):
                    self.writers.setdefault(term.signal, []).append(term)

    def run(self) -> None:
        """Find the span of every term. Raise `TooWideError` at the first that is too wide."""
        for equation in self.equations:
            self._span(equation.result, equation.signals[0])

    def feedback(self) -> dict[str, Span]:
        """Return, after `run`, the span of what each signal in `fed_back` feeds back to itself."""
        return {
            signal: Span.union(map(self._demand, writers))
            for signal, writers in self.fed_back.items()
        }

    def count(self, term: Term) -> int:
        """Return how many values a term has: the length of its rows, or 1."""
        if not term.row:
            return 1
        return max(self.lengths[leaf.signal] for leaf in term.walk() if leaf.is_row_argument)

    # Choosing the formats.

    def _format(self, signal: str) -> Fixed:
        """Return a signal's format, and choose it if this is its first use."""
        if signal not in self.formats:
            if signal in self._signals_being_chosen or signal not in self.writers:
                error = _FeedbackError if signal in self.writers else TypeError
                raise error(
                    f"the equations set no bound on the signal {signal}, so it cannot be given a "
                    "format: hold it in an annotated field of a part, such as Learned or Observed"
                )
            self._signals_being_chosen.add(signal)
            try:
                self.formats[signal] = self._choose(signal, self._total_demand(signal))
            finally:
                self._signals_being_chosen.remove(signal)
        return self.formats[signal]

    def _total_demand(self, signal: str) -> Span:
        """Return the span of all that is cast to a signal, except what depends on that signal."""
        spans, feedback_error = [], None
        for writer in self.writers[signal]:
            try:
                spans.append(self._demand(writer))
            except _FeedbackError as error:
                feedback_error = error
                self.fed_back.setdefault(signal, {})[writer] = None
        if feedback_error and not spans:
            del self.fed_back[signal]
            raise feedback_error
        return Span.union(spans)

    def _demand(self, writer: Term) -> Span:
        """Return the span that a signal must hold so that one cast or sum cannot overflow."""
        if writer.signal in self.additions:
            added = _added_to_running_sum(writer)
            span = self._span(added, writer.signal)
            total = Span(span.frac, 0, 0).plus(span, self.additions[writer.signal] + 1)
            return _check_width(total, added, writer.signal)
        if writer.operation == Operation.CAST:
            return self._unlimited_span(writer.operands[0], writer.signal)
        return self._span_before_cast(writer)

    def _unlimited_span(self, term: Term, signal: str) -> Span:
        """Return a term's span without knowing the signal's format, however many bits that takes.

        The real span of a quotient depends on that format, which is still being chosen.
        """
        if not term.inexact:
            return self._span(term, signal)
        spans = [self._unlimited_span(operand, signal) for operand in term.operands]
        if term.operation == Operation.DIVIDE and self._is_share(term, signal):
            least = -1 if spans[0].low < 0 else 0
            return Span(0, least, 1).at(_UNLIMITED_FRAC)
        if term.operation in INEXACT:
            return _inexact_span(term.operation, spans, _UNLIMITED_FRAC)
        return _exact_span(term, spans)

    def _is_share(self, quotient: Term, signal: str) -> bool:
        """Tell whether a quotient is a / (a + b) or (a - b) / (a + b), with a and b not negative.

        Such a quotient is never beyond 1. Intervals alone cannot show that, because they let the
        divisor be least while the dividend is greatest.
        """
        dividend, divisor = map(_without_casts, quotient.operands)
        addends = _addends(divisor)
        if len(addends) < 2 or any(self._unlimited_span(each, signal).low < 0 for each in addends):
            return False
        on_top = dividend.operands if dividend.operation == Operation.SUBTRACT else (dividend,)
        return all(_without_casts(term) in addends for term in on_top)

    # Finding the spans.

    def _span(self, term: Term, signal: str, bits: int = 64) -> Span:
        """Return a term's span, and check that it fits a signed integer of so many `bits`."""
        if term not in self.spans:
            self.spans[term] = _check_width(self._derive(term, signal), term, signal, bits)
        return self.spans[term]

    def _derive(self, term: Term, signal: str) -> Span:
        """Work out a term's span from those of its operands."""
        match term.operation:
            case Operation.ARGUMENT:
                return self._argument_span(term)
            case Operation.CAST:
                signal_format = self._format(term.signal)
                return self._span_before_cast(term).cast(signal_format)
            case Operation.SUM:
                return self._sum_span(term)
            case Operation.SIGN:
                return Span(0, -1, 1)
            case Operation.WHOLE:
                return Span(0, 0, term.most)
            case Operation.LITERAL:
                code, power_of_two = Fraction(term.number).as_integer_ratio()
                return Span(power_of_two.bit_length() - 1, code, code)
            case Operation.REAL:
                return Span(self._guarded_point(term, signal), -HUGE, HUGE)
        return self._operation_span(term, signal)

    def _argument_span(self, argument: Term) -> Span:
        """Return the codes that an argument can hold, which are all that its signal is given."""
        signal = argument.signal
        if signal in self._source_spans:
            return self._source_spans[signal]
        signal_format, writers = self._format(signal), self.writers[signal]
        if signal in self.additions:
            added = Span.union(self._span(_added_to_running_sum(w), signal) for w in writers)
            zero = Span(signal_format.point, 0, 0)
            return zero.plus(added.at(zero.frac), self.additions[signal]).cast(signal_format)
        if signal in self.fed_back or argument in self._arguments_being_read:
            return Span.of(signal_format)
        self._arguments_being_read.add(argument)
        try:
            return Span.union(self._span(writer, signal) for writer in writers)
        finally:
            self._arguments_being_read.remove(argument)

    def _span_before_cast(self, writer: Term) -> Span:
        """Return the span of the exact value of a cast, or of a sum that no cast alters."""
        if writer.operation == Operation.CAST:
            return self._span(writer.operands[0], writer.signal)
        terms = [addend.operands[0] for addend in writer.operands]
        spans = [self._span(term, writer.signal) for term in terms]
        total = Span(spans[0].frac, 0, 0)
        for term, span in zip(terms, spans, strict=True):
            total = total.plus(span, self.count(term))
        return _check_width(total, writer, writer.signal)

    def _sum_span(self, term: Term) -> Span:
        """Return the span of a sum that is cast after every addition, and note its addends'."""
        sum_format = self._format(term.signal)
        total = Span(sum_format.point, 0, 0)
        for addend in term.operands:
            added, count = self._span(addend.operands[0], term.signal), self.count(addend)
            before_last = total.plus(added.at(sum_format.point), count - 1).cast(sum_format)
            self.spans[addend] = _check_width(before_last.plus(added), term, term.signal)
            total = self.spans[addend].cast(sum_format)
        return total

    def _operation_span(self, term: Term, signal: str) -> Span:
        """Return the span of an operator or a function."""
        most_bits = 128 if compares_products(term) else 64
        spans = [
            self._span(
                operand, signal, most_bits if operand.operation == Operation.MULTIPLY else 64
            )
            for operand in term.operands
        ]
        if term.operation == Operation.SIGMOID:
            (sums, entries), table = spans, term.operands[1].signal
            self.addresses[table] = sigmoid_addresses(self.lengths[table], sums)
            return entries
        if term.operation in INEXACT:
            # Long division and the root shift a remainder, which needs two bits of room.
            _check_width(spans[-1], term.operands[-1], signal, 62)
            span = _inexact_span(term.operation, spans, self._guarded_point(term, signal))
            if term.operation == Operation.DIVIDE:
                return Span(span.frac, max(span.low, -HUGE), min(span.high, HUGE))
            return _check_width(span, term, signal, 61)
        if len(spans) > 1 and term.operation != Operation.MULTIPLY:
            for aligned in align(*spans[:2]):
                _check_width(aligned, term, signal, most_bits)
        return _exact_span(term, spans)

    def _guarded_point(self, term: Term, signal: str) -> int:
        """Return the fraction bits to which a real value or an inexact result is computed.

        At that point the signal's format must fit 61 bits, so that `HUGE` lies well outside it.
        """
        signal_format = self._format(signal)
        frac = signal_format.point + guard_bits(signal_format)
        _check_width(Span.of(signal_format).at(frac), term, signal, 61)
        return frac


def _check_width(span: Span, term: Term, signal: str, bits: int = 64) -> Span:
    """Return a span if it fits a signed integer of so many bits, or else raise `TooWideError`."""
    if span.magnitude >= 2 ** (bits - 1):
        raise TooWideError(term, signal)
    return span


def _added_to_running_sum(writer: Term) -> Term:
    """Return the ``v`` of ``signal(s + v)``."""
    _, added = writer.operands[0].operands
    return added


def _without_casts(term: Term) -> Term:
    """Return the term inside any casts that enclose it."""
    return _without_casts(term.operands[0]) if term.operation == Operation.CAST else term


def _addends(term: Term) -> list[Term]:
    """Return a, b and c for a term such as ``a + b + c``, and any other term by itself."""
    if term.operation != Operation.ADD:
        return [term]
    return [addend for operand in term.operands for addend in _addends(_without_casts(operand))]


def _exact_span(term: Term, spans: list[Span]) -> Span:
    """Return the span of an operation whose result has a last bit, given its operands' spans."""
    first = spans[0]
    match term.operation:
        case Operation.ABSOLUTE:
            return Span(first.frac, max(0, first.low, -first.high), first.magnitude)
        case Operation.GREATEST:
            return first
        case Operation.LOG2:
            whole_part = Span(0, -first.frac, max(first.high, 1).bit_length() - first.frac)
            return whole_part.at(ENTRY_FRAC)
        case Operation.MULTIPLY:
            second = spans[1]
            corners = [a * b for a in (first.low, first.high) for b in (second.low, second.high)]
            is_square = term.operands[0] is term.operands[1]
            low = max(0, min(corners)) if is_square else min(corners)
            return Span(first.frac + second.frac, low, max(corners))
    first, second = align(*spans[:2])
    bounds = {
        Operation.ADD: (first.low + second.low, first.high + second.high),
        Operation.SUBTRACT: (first.low - second.high, first.high - second.low),
        Operation.MINIMUM: (min(first.low, second.low), min(first.high, second.high)),
        Operation.MAXIMUM: (max(first.low, second.low), max(first.high, second.high)),
        Operation.CHOOSE: (min(first.low, second.low), max(first.high, second.high)),
        Operation.GREATER: (0, 1),
    }
    return Span(first.frac, *bounds[term.operation])


def _inexact_span(operation: Operation, spans: list[Span], frac: int) -> Span:
    """Return the span of a power, root or quotient that has at least `frac` fraction bits."""
    if operation == Operation.EXP2:
        return Span(0, 0, 1).at(max(frac, ENTRY_FRAC))
    if operation == Operation.ROOT:
        [square] = spans
        frac = max(frac, shift_rounding_up(square.frac, 1))
        return Span(frac, 0, math.isqrt(max(square.at(2 * frac).high, 0)) + 1)
    dividend, divisor = spans
    frac = max(frac, dividend.frac - divisor.frac)
    least_divisor = max(1, divisor.low, -divisor.high)  # A divisor of zero counts as one code.
    most = dividend.at(frac + divisor.frac).magnitude // least_divisor + 1
    return Span(frac, 0 if min(dividend.low, divisor.low) >= 0 else -most, most)
