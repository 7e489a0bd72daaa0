"""From readings, as firmware passes them, to the simulator's input codes, without floats.

The simulator scales in float64. For a linear scale, a quotient of integers gives nearly all the
same codes, and the few readings that float64 rounds another way are listed.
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
from neurosim.hardware.program.readings import SURE_DIGITS, clamped_readings
from neurosim.hardware.program.statements import Function, Storage, Writer
from neurosim.hardware.program.values import Value, equal, less, maximum, minimum, select
from neurosim.network.scaling import Scaler
from neurosim.stages.whole_readings import READINGS, from_whole

MOST_CHECKED, MOST_EXCEPTIONS, GUARD_BITS = 2**21, 4096, 2
MOST_DIVIDEND = 2**58
EXP_BITS, SIGMOID_BITS = 31, 25  # The fraction bits of exp(-x), and how many of them are sure.
FLAT_SIGMOID = 23  # From this reading on, exp(-x) is below its last bit.


class _Line(NamedTuple):
    """The code of a reading x from `first` to `last`: (slope * (x - first) + offset) / divisor."""

    first: int
    last: int
    slope: int
    offset: int
    divisor: int


def encoder(
    arithmetic: Arithmetic, sample: Storage, powers: list[int]
) -> tuple[Function, int] | None:
    """Return the function from ``readings`` to a sample, and by how many codes it may be off."""
    network = arithmetic.memories.network
    form: Any = network.formats["input"]
    if form.rounding in GENERATORS or form.overflow == "wrap":
        return None
    writer = Writer(Function("encode", "Turn whole numbers into the simulator's input codes."))
    write = _sigmoid if network.blueprint.scaler.kind == "sigmoid" else _linear
    return writer.function, write(writer, arithmetic, form, sample, powers)


def _linear(
    writer: Writer, arithmetic: Arithmetic, form: Fixed, sample: Storage, powers: list[int]
) -> int:
    scaler, table = arithmetic.memories.network.blueprint.scaler, arithmetic.memories.table
    lows = [0.0] * len(powers) if scaler.low is None else scaler.low.tolist()
    spans = [1.0] * len(powers) if scaler.low is None else scaler.spans.tolist()
    plans = [_plan(form, *own, scaler.clips) for own in zip(lows, spans, powers, strict=True)]
    lines = [line for line, _ in plans]
    ends = clamped_readings(min(line.first for line in lines))
    readings = Storage("readings", *ends, shape=sample.shape)
    writer.function.parameters = [readings, sample]
    with writer.count("k", sample.shape[0]) as k:
        first, last, slope, offset, divisor = (
            table(f"reading_{name}s", column).read(k)
            for name, column in zip(_Line._fields, np.array(lines, np.int64).T, strict=True)
        )
        reading = writer.named("reading", minimum(maximum(readings.read(k), first), last))
        rises = [line.slope * (line.last - line.first) for line in lines]
        above = (reading - first).within(0, max(line.last - line.first for line in lines))
        highest = max(line.offset + rise for line, rise in zip(lines, rises, strict=True))
        exact = ((slope * above).within(0, max(rises)) + offset).within(offset.low, highest)
        if divisor.is_constant and divisor.low.bit_count() == 1:
            frac = divisor.low.bit_length() - 1
        else:
            frac, exact = GUARD_BITS, _quotient(writer, arithmetic, exact, divisor, GUARD_BITS)
        if scaler.clips and form.point + frac >= 0:
            exact = minimum(maximum(exact, 0), 2 ** (form.point + frac))
        elif scaler.clips:  # The whole range is below the last bit, which is sticky.
            exact = minimum(maximum(exact, 0), 1)
        writer.assign(sample, k, arithmetic.cast(writer, "input", exact, form.point + frac))
    odd = [(k, *pair) for k, (_, pairs) in enumerate(plans) for pair in pairs or ()]
    if len(odd) > MOST_EXCEPTIONS:
        return 1
    if odd:
        names = "feature", "reading", "code"
        columns = [table(f"odd_{n}s", c) for n, c in zip(names, np.array(odd).T, strict=True)]
        with writer.count("odd", len(odd)) as place:
            feature, value, code = (column.read(place) for column in columns)
            with writer.into(writer.emit("if", equal(readings.read(feature), value)).body):
                writer.assign(sample, feature, code)
    return int(any(pairs is None for _, pairs in plans))


def _sigmoid(
    writer: Writer, arithmetic: Arithmetic, form: Fixed, sample: Storage, powers: list[int]
) -> int:
    """Write exp(-|x|) as a product with a factor for each bit of x, and divide."""
    table, one = arithmetic.memories.table, 2**EXP_BITS
    distinct, rows = np.unique(powers, return_inverse=True)
    most = min(math.ceil(FLAT_SIGMOID * 10.0 ** distinct[-1]), READINGS[1])
    bits = most.bit_length()
    exponents = np.outer(10.0**-distinct, 2.0 ** np.arange(bits))
    factors = table("exp_factors", np.rint(one * np.exp(-exponents)).astype(np.int64).ravel())
    readings = Storage("readings", *READINGS, shape=sample.shape)
    writer.function.parameters = [readings, sample]
    with writer.count("k", sample.shape[0]) as k:
        start = table("exp_starts", rows * bits).read(k)
        digits = writer.variable("digits", 0, 2**bits - 1, minimum(abs(readings.read(k)), most))
        falling = writer.variable("falling", 1, one, one)
        with writer.count("place", bits) as place:
            with writer.into(writer.emit("if", digits.read() % 2).body):
                product = falling.read() * factors.read(start + place) + one // 2
                writer.assign(falling, maximum(product >> EXP_BITS, 1))
            writer.assign(digits, digits.read() >> 1)
        above = select(less(readings.read(k), 0), falling.read(), one)
        frac = min(max(form.point, 0), EXP_BITS) + GUARD_BITS
        exact = _quotient(writer, arithmetic, above, falling.read() + one, frac)
        writer.assign(sample, k, arithmetic.cast(writer, "input", exact, frac))
    return 2 ** max(form.point - SIGMOID_BITS, 0)


def _quotient(
    writer: Writer, arithmetic: Arithmetic, above: Value, below: Value, frac: int
) -> Value:
    spans = Span(0, above.low, above.high), Span(0, below.low, below.high)
    return writer.call(arithmetic.once(routines.divide, Span(frac, 0, 0), *spans), above, below)[0]


@functools.lru_cache(4096)
def _plan(
    form: Fixed, low: float, span: float, power: int, clips: bool
) -> tuple[_Line, list[Any] | None]:
    """Return a feature's line, and the readings that are off it with their codes, if known."""
    if span == math.inf:
        return _Line(0, 0, 0, 0, 1), []
    scale, steps = Fraction(10) ** power, Fraction(2) ** form.point
    origin, slope = Fraction(low) * scale, steps / (Fraction(span) * scale)
    ends = (
        math.floor(origin + (form.min_code - 2) / slope),
        math.ceil(origin + (form.max_code + 2) / slope),
    )
    first, last = (min(max(end, READINGS[0]), READINGS[1]) for end in ends)
    # The decimals that float64 stands for give the smallest integers.
    short_origin, short_size = (_short(x, max(abs(low), span)) * scale for x in (low, span))
    short_slope = steps / short_size if short_size else slope
    lines = [
        _exact_line(first, last, short_origin, short_slope),
        _near_line(form, first, last, origin, slope),
    ]
    for line in lines:
        if max(abs(line.offset) + line.slope * (last - first + 1), line.divisor) > MOST_DIVIDEND:
            continue
        # How far the line and float64 may be from the truth, in units of a reading.
        doubt = max(
            abs(Fraction(line.slope * (x - first) + line.offset, line.divisor) / slope - x + origin)
            for x in (first, last)
        ) + Fraction(max(-first, last, math.ceil(abs(origin))), 2**48)
        if line is lines[-1] or doubt < 2**-10:
            break
    is_plain = (power, short_origin, short_size) == (0, low, span) and line is lines[0]
    # A quotient of two integers this small is never so near a tie that float64 could cross it.
    if is_plain and low.is_integer() and span.is_integer() and steps * (last - first) < 2**50:
        return line, []
    if last - first < min(2 ** (form.bits + 1), MOST_CHECKED):
        readings = np.arange(first, last + 1)
    elif 2**form.bits < MOST_CHECKED and doubt < 0.5:  # They can differ only next to a step.
        halves = np.arange(2 * form.min_code - 4, 2 * form.max_code + 5)
        places = float(origin) + halves / float(2 * slope)
        near = places[abs(places - places.round()) <= float(doubt)].round()
        readings = np.unique(near.clip(first, last).astype(np.int64))
    else:
        return line, None
    right = form.encode(Scaler("bounds", low, span, clips)(from_whole(readings, [power])))
    whole, rest = np.divmod(
        line.slope * (readings - first) + line.offset << GUARD_BITS, line.divisor
    )
    whole |= rest != 0
    whole = whole.clip(0, 2 ** min(max(form.point + GUARD_BITS, 0), 62)) if clips else whole
    differ = right != form.cast(whole, form.point + GUARD_BITS)
    return line, list(zip(readings[differ].tolist(), right[differ].tolist(), strict=True))


def _short(number: float, size: float) -> Fraction:
    """Return a number without the digits that arithmetic on numbers of some size leaves unsure."""
    return round(Fraction(number), SURE_DIGITS - math.floor(math.log10(size)))


def _exact_line(first: int, last: int, origin: Fraction, slope: Fraction) -> _Line:
    offset = (first - origin) * slope
    divisor = math.lcm(slope.denominator, offset.denominator)
    return _Line(first, last, int(slope * divisor), int(offset * divisor), divisor)


def _near_line(form: Fixed, first: int, last: int, origin: Fraction, slope: Fraction) -> _Line:
    """Return the nearest line whose integers fit."""
    offset = (first - origin) * slope
    reach = abs(offset) + slope * (last - first + 1) + 1
    if reach > MOST_DIVIDEND // 2**8:  # A reading's last digit is far beyond the format.
        beyond = 2 ** (form.bits + 1)
        ends = [round(min(max((x - origin) * slope, -beyond), beyond)) for x in (first, last)]
        return _Line(first, last, (ends[1] - ends[0]) // max(last - first, 1), ends[0], 1)
    most = MOST_DIVIDEND // math.ceil(2 * reach)
    near = slope.limit_denominator(most)
    divisor = most - most % near.denominator
    return _Line(first, last, int(near * divisor), round(offset * divisor), divisor)
