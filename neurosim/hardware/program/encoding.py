"""From whole-number readings to the simulator's input codes, without floats.

The simulator scales in float64. A quotient of small integers gives nearly all the same codes, and
the few readings that float64 rounds another way are listed.
"""

import functools
import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from neurosim.equations.span import Span
from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import GENERATORS
from neurosim.hardware.program import routines
from neurosim.hardware.program.arithmetic import Arithmetic
from neurosim.hardware.program.statements import Function, Storage, Writer
from neurosim.hardware.program.values import both, equal, maximum, minimum
from neurosim.network.scaling import Scaler

READINGS = -(2**31), 2**31 - 1
MOST_CHECKED, MOST_EXCEPTIONS, GUARD_BITS = 2**18, 256, 2


class _Line(NamedTuple):
    """The code of a reading x from `first` to `last`: (slope * (x - first) + offset) / divisor."""

    first: int
    last: int
    slope: int
    offset: int
    divisor: int


def encoder(arithmetic: Arithmetic, sample: Storage) -> Function | None:
    """Return the function from ``readings`` to a sample, if it can be shown to equal float64."""
    network = arithmetic.memories.network
    form: Any = network.formats["input"]
    if form.rounding in GENERATORS or form.overflow == "wrap":
        return None
    plans = [_plan(form, *each) for each in _columns(network.blueprint.scaler, sample.lengths[0])]
    if None in plans or sum(len(plan[1]) for plan in plans if plan) > MOST_EXCEPTIONS:
        return None
    lines = np.array([plan[0] for plan in plans if plan], np.int64)
    odd = [(k, *pair) for k, plan in enumerate(plans) if plan for pair in plan[1]]
    writer, table = Writer(Function("encode", "")), arithmetic.memories.table
    # A reading is clamped first, so only a line that starts at -2^31 needs 64 bits for it.
    least = READINGS[0] + bool(lines[:, 0].min() > READINGS[0] + 1)
    readings = Storage("readings", least, READINGS[1], shape=sample.shape)
    writer.function.parameters = [readings, sample]
    with writer.count("k", sample.shape[0]) as k:
        first, last, slope, offset, divisor = (
            table(f"reading_{name}s", column).read(k)
            for name, column in zip(_Line._fields, lines.T, strict=True)
        )
        reading = writer.named("reading", minimum(maximum(readings.read(k), first), last))
        reach = [
            own.offset + end * own.slope
            for own, _ in filter(None, plans)
            for end in (0, own.last - own.first)
        ]
        above = (reading - first).within(0, int((lines[:, 1] - lines[:, 0]).max()))
        exact, frac = (slope * above + offset).within(min(reach), max(reach)), 0
        if divisor.is_constant and divisor.low.bit_count() == 1:
            frac = divisor.low.bit_length() - 1
        else:
            spans = Span(0, exact.low, exact.high), Span(0, divisor.low, divisor.high)
            divide = arithmetic.once(routines.divide, Span(frac := GUARD_BITS, 0, 0), *spans)
            [exact] = writer.call(divide, exact, divisor)
        if network.blueprint.scaler.clips:
            one = math.ceil(Fraction(2) ** (form.point + frac))
            exact = minimum(maximum(exact, 0), one)
        writer.assign(sample, k, arithmetic.cast(writer, "input", exact, form.point + frac))
        if odd:
            names = "feature", "reading", "code"
            columns = [table(f"odd_{n}s", c) for n, c in zip(names, np.array(odd).T, strict=True)]
            with writer.count("odd", len(odd)) as place:
                feature, value, code = (column.read(place) for column in columns)
                with writer.into(
                    writer.emit("if", both(equal(feature, k), equal(value, reading))).body
                ):
                    writer.assign(sample, k, code)
    return writer.function


def _columns(scaler: Scaler, features: int) -> list[tuple[str | None, float, float, bool]]:
    if scaler.low is None:
        return [(scaler.kind, 0.0, 1.0, scaler.clips)] * features
    ends = zip(scaler.low.tolist(), scaler.spans.tolist(), strict=True)
    return [(scaler.kind, low, span, scaler.clips) for low, span in ends]


@functools.lru_cache(1024)
def _plan(
    form: Fixed, kind: str | None, low: float, span: float, clips: bool
) -> tuple[_Line, list[Any]] | None:
    """Return one feature's line, and the readings that are off it with their codes."""
    if kind == "sigmoid" or (clips and form.point < 0):
        return None
    if span == math.inf:
        return _Line(0, 0, 0, 0, 1), []
    origin, size = (Fraction(f"{number:.12g}") for number in (low, span))
    slope = Fraction(2) ** form.point / size
    ends = (
        math.floor(origin + (form.min_code - 2) / slope),
        math.ceil(origin + (form.max_code + 2) / slope),
    )
    first, last = (min(max(end, READINGS[0]), READINGS[1]) for end in ends)
    offset = (first - origin) * slope
    divisor = math.lcm(slope.denominator, offset.denominator)
    line = _Line(first, last, int(slope * divisor), int(offset * divisor), divisor)
    most = abs(line.offset) + line.slope * (last - first + 1)
    if max(most, divisor) >= 2**58:
        return None
    # A quotient of two integers this small is never so near a tie that float64 could cross it.
    if (
        (origin, size) == (low, span)
        and origin.denominator == size.denominator == 1
        and most < 2**50
    ):
        return line, []
    if last - first < MOST_CHECKED:
        readings = np.arange(first, last + 1)
    elif 2**form.bits < MOST_CHECKED:  # Both ways rise, so they can differ only beside a step.
        halves = np.arange(2 * form.min_code - 4, 2 * form.max_code + 5)
        steps = np.floor(low + span * np.ldexp(halves, -form.point - 1)).astype(np.int64)
        readings = np.unique(np.clip(steps[:, None] + np.arange(-2, 4), first, last))
    else:
        return None
    scaled = Scaler("bounds", low, span, clips)(readings)
    whole, rest = np.divmod(line.slope * (readings - first) + line.offset << GUARD_BITS, divisor)
    whole |= rest != 0
    whole = whole.clip(0, 2 ** min(form.point + GUARD_BITS, 62)) if clips else whole
    right, own = form.encode(scaled), form.cast(whole, form.point + GUARD_BITS)
    return line, list(
        zip(readings[right != own].tolist(), right[right != own].tolist(), strict=True)
    )
