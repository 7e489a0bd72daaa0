"""What each cast of a step was given and what it stored, and so what it lost."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from neurosim.datapath.interpreter import Call, casts_for
from neurosim.equations.terms import Term
from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import GENERATORS
from neurosim.formats.parse import Format
from neurosim.network.network import Network
from neurosim.network.step import Step

LOST = "lost"
UNDERFLOW = "rounded to 0"
AT_LIMIT = "hit the limit"
ALTERED = "altered by the device"
OVERFLOW_MARKS = {
    "saturate": "clipped",
    "symmetric": "clipped",
    "wrap": "wrapped",
    "zero": "zeroed",
}


class ExactCast(NamedTuple):
    """One unit's share of a cast: the `codes` that it stored, and the `exact` values before it.

    Without `units`, the cast belongs to the step as a whole, as the learning rate does.
    """

    term: Term
    codes: np.ndarray
    exact: np.ndarray
    units: tuple[int, ...]


class WeightChange(NamedTuple):
    """What a step did to one unit's weights, or to its bias. All values are real.

    Attributes
    ----------
    before : ndarray or None
        None for a unit that the step created.
    update : ndarray
        The change that the rule asked for, before it was rounded to the format.
    after : ndarray
    marks : ndarray of str
        For each value, a word such as "lost" or "clipped", or an empty string.
    """

    before: np.ndarray | None
    update: np.ndarray
    after: np.ndarray
    marks: np.ndarray

    @property
    def has_moved(self) -> bool:
        """Whether any value is different after the step."""
        return self.before is None or bool(np.any(self.before != self.after))


class StepCasts:
    """The casts of a `step`, unit by unit. The `network` is as it was before that step."""

    def __init__(self, step: Step, network: Network) -> None:
        self.step, self.network, self.formats = step, network, network.formats
        self._exact_calls = _with_exact_values(step, network.formats)

    def of_unit(self, layer: str, unit: int, learning: bool) -> list[ExactCast]:
        """Return a unit's casts in the update if `learning`, or else those up to the decision.

        The `layer` is one of the network's ``layer_names``.
        """
        hidden, phase = self.network.parts.scope_of(layer).layer, int(learning)
        stored = casts_for(unit, self.step.calls[phase], self.network.datapath.dtype(), hidden)
        exact = casts_for(unit, self._exact_calls[phase], np.float64, hidden)
        return [
            ExactCast(cast.term, cast.codes, given.codes, cast.units)
            for cast, given in zip(stored, exact, strict=True)
        ]

    def answer_values(self, unit: int, signal: str) -> list[float]:
        """Return each value that a unit of the last layer gave a signal, up to the decision."""
        return [
            float(self.formats[signal].decode(cast.codes).ravel()[-1])
            for cast in self.of_unit("units", unit, learning=False)
            if cast.term.signal == signal and cast.units == (unit,)
        ]

    def change(self, layer: str, unit: int, field: str = "weights") -> WeightChange | None:
        """Return what the step did to a unit's "weights" or "biases"; None if it wrote nothing."""
        signal = self.network.parts.field(layer, field).signal
        table = self.network.values(layer, field)
        before = np.ravel(table[unit]) if unit < len(table) else None
        width = int(np.prod(table.shape[1:]))
        writes = [
            cast
            for cast in self.of_unit(layer, unit, learning=True)
            if cast.term.signal == signal and cast.units == (unit,) and cast.codes.size == width
        ]
        if not writes:
            return None
        signal_format = self.formats[signal]
        held = np.zeros(width) if before is None else before
        update, marks = np.zeros(width), np.full(width, "", object)
        for write in writes:
            exact, stored = np.ravel(write.exact), np.ravel(signal_format.decode(write.codes))
            if write.term.operands[0].operation == "real":  # A device reads back what it holds.
                marks[stored != held] = ALTERED
            else:
                update += exact - held
                if before is not None:
                    marks[(stored == held) & (exact != held)] = LOST
                marks[overflowed(exact, stored, signal_format)] = overflow_mark(signal_format)
            held = stored
        return WeightChange(before, update, held, marks)

    def sum_mark(self, signal: str, running_sum: np.ndarray) -> str:
        """Return `AT_LIMIT` if a sum's codes reach a limit at which this step has clipped sums."""
        signal_format = self.formats[signal]
        if not (isinstance(signal_format, Fixed) and signal_format.saturates):
            return ""
        limits = {signal_format.min_code, signal_format.max_code} & set(running_sum.tolist())
        for name, given, fraction_bits, code in self.step.roundings:
            if name == signal and np.ndim(code) == 0 and code in limits:
                exact = _real(given, fraction_bits)
                if overflowed(exact, signal_format.decode(code), signal_format):
                    return AT_LIMIT
        return ""


def marks_of(exact: np.ndarray, stored: np.ndarray, signal_format: Format) -> np.ndarray:
    """Return for each value of a cast the word for its overflow or underflow, or an empty one."""
    marks = np.full(len(stored), "", object)
    marks[(stored == 0) & (exact != 0)] = UNDERFLOW
    marks[overflowed(exact, stored, signal_format)] = overflow_mark(signal_format)
    return marks


def overflowed(exact: np.ndarray, stored: np.ndarray, signal_format: Format) -> np.ndarray:
    """Tell for each value of a cast whether it lay outside the format, even after rounding."""
    if not isinstance(signal_format, Fixed):
        return signal_format.outcome(exact).overflowed
    if signal_format.rounding in GENERATORS:  # Whatever was drawn, rounding moves less than a step.
        return np.abs(exact - stored) >= signal_format.step
    unlimited = replace(signal_format, bits=64, signed=True, overflow="saturate")
    return unlimited.quantize(exact) != stored


def overflow_mark(signal_format: Format) -> str:
    """Return the word for what a format does to a value outside its range."""
    if isinstance(signal_format, Fixed):
        return OVERFLOW_MARKS[signal_format.overflow]
    return "overflowed"


def _with_exact_values(step: Step, formats: dict[str, Format]) -> list[list[Call]]:
    """Return the calls of a step, with each cast's exact real values in place of its codes.

    A step lists its roundings apart from its calls, and leaves out the casts that changed nothing.
    So the two lists are paired by signal and result. Where that is ambiguous, and for running
    sums, the stored values stand in for the exact ones, so that nothing is marked wrongly.
    """
    phases = [[call._replace(casts=dict(call.casts)) for call in calls] for calls in step.calls]
    by_result = defaultdict(list)
    for call in phases[0] + phases[1]:
        for term, codes in call.casts.items():
            call.casts[term] = formats[term.signal].decode(codes)
            if term.operation == "cast":
                by_result[term.signal, np.asarray(codes, float).tobytes()].append((call, term))
    signals = {signal for signal, _ in by_result}
    exact_values = defaultdict(list)
    for signal, given, fraction_bits, codes in step.roundings:
        if signal in signals:
            key = signal, np.asarray(codes, float).tobytes()
            exact_values[key].append(_real(given, fraction_bits))
    for key, casts in by_result.items():
        if len(casts) == len(exact_values[key]):
            for (call, term), exact in zip(casts, exact_values[key], strict=True):
                call.casts[term] = exact
    return phases


def _real(given: np.ndarray, fraction_bits: int | None) -> np.ndarray:
    """Return the value of codes with some fraction bits. With None, they are real already."""
    return np.ldexp(np.asarray(given, float), -(fraction_bits or 0))
