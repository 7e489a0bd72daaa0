"""A cast in additions, shifts and comparisons: round, then apply the overflow rule."""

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


def cast_function(signal: str, form: Fixed, exact: Span, draws: bool) -> Function:
    """Return the function that casts exact values. If it `draws`, it takes the draw second."""
    comment = f"{signal}(): to {form}, from {exact.frac} fraction bits."
    writer, drop = Writer(Function(f"to_{signal}", comment)), exact.frac - form.point
    code = writer.parameter("exact", exact.low, exact.high)
    if draws:
        dither = (code << DRAW_BITS - drop) % 2**DRAW_BITS
        carry = dither + writer.parameter("draw", 0, 2**DRAW_BITS - 1) >> DRAW_BITS
        code = (code >> drop) + carry
    elif drop > 0:
        code = rounded(writer, code, drop, form.rounding)
    if drop > 0:
        code = writer.named("code", code.within(*exact.at(form.point)[1:]))
    return writer.returning(_fitted(code, max(-drop, 0), form), signal, signal)


def rounded(writer: Writer, exact: Value, drop: int, mode: str) -> Value:
    """Return a value without its last bits, in one of the modes that draw nothing."""
    if mode == "floor" or not drop:
        return exact >> drop
    if drop > exact.magnitude.bit_length():  # Under half a step, so only the sign can matter.
        return less(0, exact) if mode == "ceil" else constant(0)
    positive, negative, odd = LIMITS[mode](1 << drop - 1, (1 << drop) - 1)
    floor, dropped = writer.named("kept", exact >> drop), writer.named("dropped", exact % 2**drop)
    if odd:
        return floor + select(floor % 2, less(positive - 1, dropped), less(positive, dropped))
    return floor + less(select(less(exact, 0), negative, positive), dropped)


def _fitted(code: Value, gain: int, form: Fixed) -> Value:
    """Apply the overflow rule. The range is tested before the shift, which could be far longer."""
    low, high = -(-form.min_code >> gain), form.max_code >> gain
    if low <= code.low and code.high <= high:
        return code << gain
    if form.overflow == "wrap":
        bits = (code % 2 ** max(form.bits - gain, 0)) << gain
        sign = 2 ** (form.bits - 1) * form.signed
        wrapped = bits % sign - (bits >> form.bits - 1) * sign if sign else bits
        return wrapped.within(form.min_code, form.max_code)
    below, above = less(code, low), less(high, code)
    inside = (
        code.within(low, high) if code.low <= high and low <= code.high else constant(0)
    ) << gain
    if not form.saturates:
        return select(either(below, above), 0, inside)
    if not gain and code.low < low and code.high <= high:
        return maximum(code, low)
    if not gain and low <= code.low:
        return minimum(code, high)
    return select(below, form.min_code, select(above, form.max_code, inside))
