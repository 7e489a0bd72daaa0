"""The function ``encode``, which turns readings into the simulator's input codes without floats.

The simulator scales each reading in float64, and then casts it. For a linear scale, a quotient of
integers gives the same code for nearly every reading. The few readings at which float64 rounds the
other way are found here and listed in tables of exceptions.
"""

import functools
import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from neurosim.equations.span import Span
from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import GENERATORS
from neurosim.hardware.program import routines
from neurosim.hardware.program.arithmetic import Arithmetic
from neurosim.hardware.program.memories import Memories
from neurosim.hardware.program.readings import SURE_DIGITS, clamped_readings
from neurosim.hardware.program.statements import Function, Storage, Writer
from neurosim.hardware.program.values import Value, equal, less, maximum, minimum, select
from neurosim.network.scaling import Scaler
from neurosim.stages.whole_readings import READINGS, from_whole

MOST_CHECKED = 2**21  # The most readings of one feature that are compared with the simulator.
MOST_EXCEPTIONS = 4096  # With more, none is listed, and the codes may be off by one.
GUARD_BITS = 2  # The bits of a quotient below the input's step, which decide its rounding.
MOST_DIVIDEND = 2**58  # This leaves room in 64 bits for the guard bits and a sign.
EXP_BITS = 31  # The fraction bits with which exp(-x) is computed.
SIGMOID_BITS = 25  # The fraction bits of the sigmoid that are sure to be right.
FLAT_SIGMOID = 23  # From this reading on, exp(-x) is below its last bit.

Exceptions = list[tuple[int, int]]
"""The readings whose code is not that of a feature's line, each with the simulator's code."""
_LINE_TABLES = {
    "first": "for each feature, the least reading; any below it is clipped",
    "last": "for each feature, the greatest reading; any above it is clipped",
    "slope": "a code is (slope * (reading - first) + offset) / divisor, rounded",
    "offset": "for each feature, the offset in the formula of its code",
    "divisor": "for each feature, the divisor in the formula of its code",
}


class _Line(NamedTuple):
    """The straight line from a feature's readings to its codes, in integers.

    For a reading x from `first` to `last`, the code before rounding is
    ``(slope * (x - first) + offset) / divisor``. Other readings are clipped to that range.
    """

    first: int
    last: int
    slope: int
    offset: int
    divisor: int


def encoder(
    arithmetic: Arithmetic, sample: Storage, powers: list[int]
) -> tuple[Function, int] | None:
    """Return the function ``encode``, and by how many codes it may differ from the simulator.

    The function fills `sample` from readings that are multiplied by 10 to the `powers`. There is
    none if the input format wraps or rounds stochastically.
    """
    network = arithmetic.memories.network
    input_format = arithmetic.memories.formats["input"]
    if input_format.rounding in GENERATORS or input_format.overflow == "wrap":
        return None
    writer = Writer(Function("encode", "Turn readings into the simulator's input codes."))
    write = _sigmoid if network.blueprint.scaler.kind == "sigmoid" else _linear
    return writer.function, write(writer, arithmetic, input_format, sample, powers)


def _linear(
    writer: Writer, arithmetic: Arithmetic, input_format: Fixed, sample: Storage, powers: list[int]
) -> int:
    """Write ``encode`` for a linear scale, and return by how many codes it may be off."""
    scaler, table = arithmetic.memories.network.blueprint.scaler, arithmetic.memories.table
    lows = [0.0] * len(powers) if scaler.low is None else scaler.low.tolist()
    spans = [1.0] * len(powers) if scaler.low is None else scaler.spans.tolist()
    plans = [
        _plan(input_format, *own, scaler.clips) for own in zip(lows, spans, powers, strict=True)
    ]
    lines = [line for line, _ in plans]
    ends = clamped_readings(min(line.first for line in lines))
    readings = Storage("readings", *ends, shape=sample.shape)
    writer.function.parameters = [readings, sample]
    with writer.count("k", sample.shape[0]) as k:
        first, last, slope, offset, divisor = (
            table(f"reading_{name}s", column, _LINE_TABLES.get(name, "")).read(k)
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
        if scaler.clips and input_format.point + frac >= 0:
            exact = minimum(maximum(exact, 0), 2 ** (input_format.point + frac))
        elif scaler.clips:  # The whole range is below the last bit, which is sticky.
            exact = minimum(maximum(exact, 0), 1)
        writer.assign(sample, k, arithmetic.cast(writer, "input", exact, input_format.point + frac))
    exceptions = [own for _, own in plans]
    listed = [(feature, *each) for feature, own in enumerate(exceptions) for each in own or ()]
    if len(listed) > MOST_EXCEPTIONS:
        return 1
    if listed:
        _write_exceptions(writer, arithmetic.memories, np.array(listed), readings, sample)
    return 1 if None in exceptions else 0


def _write_exceptions(
    writer: Writer, memories: Memories, listed: np.ndarray, readings: Storage, sample: Storage
) -> None:
    """Write the loop that corrects the exceptions. Each row is a feature, a reading and a code."""
    features, values, codes = listed.T
    tables = [
        memories.table("odd_features", features, "the feature of each exception to the formula"),
        memories.table("odd_readings", values, "the readings that the simulator rounds otherwise"),
        memories.table("odd_codes", codes, "the simulator's code for each of those readings"),
    ]
    with writer.count("odd", len(listed)) as place:
        feature, value, code = (table.read(place) for table in tables)
        with writer.when(equal(readings.read(feature), value)):
            writer.assign(sample, feature, code)


def _sigmoid(
    writer: Writer, arithmetic: Arithmetic, input_format: Fixed, sample: Storage, powers: list[int]
) -> int:
    """Write ``encode`` for a sigmoid scale, and return by how many codes it may be off.

    exp(-|x|) is a product with one factor for each bit that is set in the reading x.
    """
    table, one = arithmetic.memories.table, 2**EXP_BITS
    distinct, rows = np.unique(powers, return_inverse=True)
    most = min(math.ceil(FLAT_SIGMOID * 10.0 ** distinct[-1]), READINGS[1])
    bits = most.bit_length()
    exponents = np.outer(10.0**-distinct, 2.0 ** np.arange(bits))
    factors = table(
        "exp_factors",
        np.rint(one * np.exp(-exponents)).astype(np.int64).ravel(),
        "exp(-x) for the value x of each bit of a reading",
    )
    readings = Storage("readings", *READINGS, shape=sample.shape)
    writer.function.parameters = [readings, sample]
    with writer.count("k", sample.shape[0]) as k:
        start = table("exp_starts", rows * bits).read(k)
        digits = writer.variable("digits", 0, 2**bits - 1, minimum(abs(readings.read(k)), most))
        falling = writer.variable("falling", 1, one, one)
        with writer.count("place", bits) as place:
            with writer.when(digits.read() % 2):
                product = falling.read() * factors.read(start + place) + one // 2
                writer.assign(falling, maximum(product >> EXP_BITS, 1))
            writer.assign(digits, digits.read() >> 1)
        above = select(less(readings.read(k), 0), falling.read(), one)
        frac = min(max(input_format.point, 0), EXP_BITS) + GUARD_BITS
        exact = _quotient(writer, arithmetic, above, falling.read() + one, frac)
        writer.assign(sample, k, arithmetic.cast(writer, "input", exact, frac))
    return 2 ** max(input_format.point - SIGMOID_BITS, 0)


def _quotient(
    writer: Writer, arithmetic: Arithmetic, above: Value, below: Value, frac: int
) -> Value:
    """Write the long division ``above / below``, with `frac` fraction bits in its result."""
    spans = Span(0, above.low, above.high), Span(0, below.low, below.high)
    return writer.call(arithmetic.once(routines.divide, Span(frac, 0, 0), *spans), above, below)[0]


@functools.lru_cache(4096)
def _plan(
    input_format: Fixed, low: float, span: float, power: int, clips: bool
) -> tuple[_Line, Exceptions | None]:
    """Return a feature's line and its exceptions, which are None if too costly to find."""
    if span == math.inf:  # The column was constant in training, so its code is always 0.
        return _Line(0, 0, 0, 0, 1), []
    scale, steps = Fraction(10) ** power, Fraction(2) ** input_format.point
    # The exact code of a whole reading x is (x - origin) * slope.
    origin, slope = Fraction(low) * scale, steps / (Fraction(span) * scale)
    ends = (
        math.floor(origin + (input_format.min_code - 2) / slope),
        math.ceil(origin + (input_format.max_code + 2) / slope),
    )
    first, last = (min(max(end, READINGS[0]), READINGS[1]) for end in ends)
    # Prefer the line through the short decimals that float64 stands for: its integers are smallest.
    short_origin, short_size = (_short(x, max(abs(low), span)) * scale for x in (low, span))
    short_slope = steps / short_size if short_size else slope
    lines = [
        _exact_line(first, last, short_origin, short_slope),
        _near_line(input_format, first, last, origin, slope),
    ]
    for line in lines:
        if max(abs(line.offset) + line.slope * (last - first + 1), line.divisor) > MOST_DIVIDEND:
            continue
        doubt = _doubt(line, origin, slope)
        if line is lines[-1] or doubt < 2**-10:
            break
    is_plain = (power, short_origin, short_size) == (0, low, span) and line is lines[0]
    # A quotient of two integers this small is never so near a tie that float64 could cross it.
    if is_plain and low.is_integer() and span.is_integer() and steps * (last - first) < 2**50:
        return line, []
    if last - first < min(2 ** (input_format.bits + 1), MOST_CHECKED):
        readings = np.arange(first, last + 1)
    elif (
        2**input_format.bits < MOST_CHECKED and doubt < 0.5
    ):  # They can differ only next to a step.
        halves = np.arange(2 * input_format.min_code - 4, 2 * input_format.max_code + 5)
        places = float(origin) + halves / float(2 * slope)
        near = places[abs(places - places.round()) <= float(doubt)].round()
        readings = np.unique(near.clip(first, last).astype(np.int64))
    else:
        return line, None
    right = input_format.encode(Scaler("bounds", low, span, clips)(from_whole(readings, [power])))
    differ = right != _codes_on(line, readings, input_format, clips)
    return line, list(zip(readings[differ].tolist(), right[differ].tolist(), strict=True))


def _doubt(line: _Line, origin: Fraction, slope: Fraction) -> Fraction:
    """Return how far a line and float64 together may be from the exact line, in readings."""
    first, last = line.first, line.last
    error_of_line = max(
        abs(Fraction(line.slope * (x - first) + line.offset, line.divisor) / slope - x + origin)
        for x in (first, last)
    )
    error_of_float64 = Fraction(max(-first, last, math.ceil(abs(origin))), 2**48)
    return error_of_line + error_of_float64


def _codes_on(line: _Line, readings: np.ndarray, input_format: Fixed, clips: bool) -> np.ndarray:
    """Return the codes that ``encode`` computes from a line, before it corrects any exception."""
    dividends = (line.slope * (readings - line.first) + line.offset) << GUARD_BITS
    quotients, rests = np.divmod(dividends, line.divisor)
    quotients |= rests != 0  # The last bit is sticky.
    frac = input_format.point + GUARD_BITS
    if clips:
        quotients = quotients.clip(0, 2 ** min(max(frac, 0), 62))
    return input_format.cast(quotients, frac)


def _short(number: float, size: float) -> Fraction:
    """Round away the digits of a number that float64 leaves unsure in numbers of some `size`."""
    return round(Fraction(number), SURE_DIGITS - math.floor(math.log10(size)))


def _exact_line(first: int, last: int, origin: Fraction, slope: Fraction) -> _Line:
    """Return the line ``(x - origin) * slope`` exactly, however large its integers are."""
    offset = (first - origin) * slope
    divisor = math.lcm(slope.denominator, offset.denominator)
    return _Line(first, last, int(slope * divisor), int(offset * divisor), divisor)


def _near_line(
    input_format: Fixed, first: int, last: int, origin: Fraction, slope: Fraction
) -> _Line:
    """Return the line nearest to ``(x - origin) * slope`` whose integers fit `MOST_DIVIDEND`."""
    offset = (first - origin) * slope
    reach = abs(offset) + slope * (last - first + 1) + 1
    if reach > MOST_DIVIDEND // 2**8:  # One step of a reading jumps over the format's whole range.
        beyond = 2 ** (input_format.bits + 1)
        ends = [round(min(max((x - origin) * slope, -beyond), beyond)) for x in (first, last)]
        return _Line(first, last, (ends[1] - ends[0]) // max(last - first, 1), ends[0], 1)
    most = MOST_DIVIDEND // math.ceil(2 * reach)
    near = slope.limit_denominator(most)
    divisor = most - most % near.denominator
    return _Line(first, last, int(near * divisor), round(offset * divisor), divisor)
