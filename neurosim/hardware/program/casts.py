"""A fixed-point cast as additions, shifts and comparisons: first round, then handle overflow."""

from neurosim.equations.span import Span
from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import DRAW_BITS
from neurosim.formats.rounding import LIMITS
from neurosim.hardware.program.statements import Function, Writer
from neurosim.hardware.program.values import (
    Value,
    constant,
    either,
    less,
    maximum,
    minimum,
    select,
)


def cast_function(signal: str, target: Fixed, exact: Span, draws: bool) -> Function:
    """Return the function that casts values in the span `exact` to a signal's format.

    If it `draws`, it rounds stochastically, and takes a random number as its second argument.
    """
    comment = (
        f"Convert a value with {exact.frac} fraction bits to {target}, the format of {signal}."
    )
    writer = Writer(Function(f"to_{signal}", comment))
    code = writer.parameter("exact", exact.low, exact.high)
    drop = exact.frac - target.point
    if draws:  # Add the random number to the dropped bits, and round up if that carries.
        dropped = (code << (DRAW_BITS - drop)) % 2**DRAW_BITS
        draw = writer.parameter("draw", 0, 2**DRAW_BITS - 1)
        code = (code >> drop) + ((dropped + draw) >> DRAW_BITS)
    elif drop > 0:
        code = rounded(writer, code, drop, target.rounding)
    if drop > 0:
        reach = exact.at(target.point)
        code = writer.named("code", code.within(reach.low, reach.high))
    return writer.returning(_fitted(code, max(-drop, 0), target), signal, signal)


def rounded(writer: Writer, exact: Value, drop: int, mode: str) -> Value:
    """Return a value with its last `drop` bits rounded away, in any mode but a stochastic one."""
    if mode == "floor" or not drop:
        return exact >> drop
    if drop > exact.magnitude.bit_length():  # Under half a step, so only the sign can matter.
        return less(0, exact) if mode == "ceil" else constant(0)
    # The result goes up by one if the dropped bits exceed a limit, which may depend on the sign.
    positive, negative, odd = LIMITS[mode](1 << (drop - 1), (1 << drop) - 1)
    floor, dropped = writer.named("kept", exact >> drop), writer.named("dropped", exact % 2**drop)
    if odd:  # Ties go to even, so an odd code goes up one sooner.
        return floor + select(floor % 2, less(positive - 1, dropped), less(positive, dropped))
    return floor + less(select(less(exact, 0), negative, positive), dropped)


def _fitted(code: Value, shift: int, target: Fixed) -> Value:
    """Return ``code << shift`` in a format, by the format's overflow mode.

    The range is tested before the shift, because the shifted value could need far more bits.
    """
    low, high = -(-target.min_code >> shift), target.max_code >> shift
    if low <= code.low and code.high <= high:
        return code << shift
    if target.overflow == "wrap":
        bits = (code % 2 ** max(target.bits - shift, 0)) << shift
        if target.signed:  # The highest bit counts as negative.
            sign = 2 ** (target.bits - 1)
            bits = bits % sign - (bits >> (target.bits - 1)) * sign
        return bits.within(target.min_code, target.max_code)
    below, above = less(code, low), less(high, code)
    may_fit = code.low <= high and low <= code.high
    inside = code.within(low, high) << shift if may_fit else constant(0)
    if not target.saturates:
        return select(either(below, above), 0, inside)
    if not shift and code.low < low and code.high <= high:
        return maximum(code, low)
    if not shift and low <= code.low:
        return minimum(code, high)
    return select(below, target.min_code, select(above, target.max_code, inside))
