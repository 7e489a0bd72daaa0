"""Division, square roots, logarithms and powers, computed a bit at a time or from a table.

Their exact results may have endless digits. So the last bit of a quotient, a root or a power is
*sticky*: it is set if any of the digits that were cut off is not zero. With that bit, a later cast
rounds just as it would round the exact result.
"""

from neurosim.equations.lookup import ADDRESS_BITS, ENTRY_FRAC
from neurosim.equations.ranges import HUGE
from neurosim.equations.span import Span
from neurosim.hardware.program.statements import Function, Storage, Writer
from neurosim.hardware.program.values import (
    Value,
    bitwise,
    equal,
    less,
    maximum,
    minimum,
    negated,
    select,
    truth,
)

_STICKY = "If the result is not exact, its last bit is set, so that it can be rounded correctly."


def divide(result: Span, dividend: Span, divisor: Span) -> Function:
    """Return the function for long division. It treats a divisor of zero as the code 1."""
    shift = result.frac + divisor.frac - dividend.frac
    comment = f"Return dividend * 2^{shift} / divisor, by long division. {_STICKY}"
    writer = Writer(Function("divide", comment))
    a = writer.parameter("dividend", dividend.low, dividend.high)
    b = writer.parameter("divisor", divisor.low, divisor.high)
    size, bits = writer.named("size", maximum(abs(b), 1)), max(a.magnitude.bit_length(), 1)
    digits = writer.variable("digits", 0, 2**bits - 1, abs(a))
    rest = writer.variable("rest", 0, size.high - 1, 0)
    quotient = writer.variable("quotient", 0, min((a.magnitude << shift) // size.low, HUGE - 1), 0)
    with writer.count("place", bits + shift):
        trial = writer.named("trial", (rest.read() << 1) + _shift_out(writer, digits, 1))
        fits = writer.named("fits", negated(less(trial, size)))
        writer.assign(rest, trial - select(fits, size, 0))
        writer.assign(quotient, minimum((quotient.read() << 1) + fits, HUGE - 1))
    kept = writer.named("magnitude", _sticky(quotient.read(), rest.read()))
    return writer.returning(select(equal(less(a, 0), less(b, 0)), kept, -kept), "quotient")


def root(result: Span, square: Span) -> Function:
    """Return the function for the square root. It gives zero for a negative value."""
    shift = 2 * result.frac - square.frac
    writer = Writer(Function("square_root", f"Return sqrt(square * 2^{shift}). {_STICKY}"))
    given = maximum(writer.parameter("square", square.low, square.high), 0) << (shift % 2)
    pairs = max((given.high.bit_length() + 1) // 2, 1)
    digits = writer.variable("digits", 0, 4**pairs - 1, given)
    rest = writer.variable("rest", 0, 2 * result.high, 0)
    found = writer.variable("found", 0, result.high, 0)
    with writer.count("place", pairs + shift // 2):
        trial = writer.named("trial", (rest.read() << 2) + _shift_out(writer, digits, 2))
        size = writer.named("size", (found.read() << 2) + 1)
        fits = writer.named("fits", negated(less(trial, size)))
        writer.assign(rest, trial - select(fits, size, 0))
        writer.assign(found, (found.read() << 1) + fits)
    return writer.returning(_sticky(found.read(), rest.read()), "root")


def log2(positive: Span, table: Storage) -> Function:
    """Return the function for the binary logarithm.

    The position of the leading 1 gives the whole part, and the bits after it pick the fraction
    from a table.
    """
    writer = Writer(Function("logarithm", f"Return log2(code / 2^{positive.frac}), from a table."))
    code = maximum(writer.parameter("code", positive.low, positive.high), 1)
    top = code.high.bit_length() - 1
    digits = writer.variable("digits", 1, 2 ** (top + 1) - 1, code)
    place = writer.variable("place", 0, top, top)
    with writer.into(writer.emit("while", less(digits.read(), 2**top)).body):
        writer.assign(digits, digits.read().within(1, 2**top - 1) << 1)
        writer.assign(place, place.read() - 1)
    following = (digits.read() >> (top - ADDRESS_BITS)) % 2**ADDRESS_BITS
    whole = (place.read() - positive.frac) << ENTRY_FRAC
    return writer.returning(whole + table.read(following), "logarithm")


def exp2(result: Span, power: Span, table: Storage) -> Function:
    """Return the function for 2 to a power of at most zero, which uses a table and a shift."""
    writer = Writer(Function("power_of_two", f"Return 2^(power / 2^{power.frac}). {_STICKY}"))
    least = -(2 ** max(power.frac + 7, 0))  # Below -128, nothing but the sticky bit is left.
    given = maximum(writer.parameter("power", power.low, power.high), least)
    steps = writer.named("steps", given << (ADDRESS_BITS - power.frac))
    entry = table.read(steps % 2**ADDRESS_BITS) << (result.frac - ENTRY_FRAC)
    scaled = writer.variable("scaled", 0, entry.high, entry)
    with writer.count("place", minimum(-(steps >> ADDRESS_BITS), entry.high.bit_length())):
        writer.assign(scaled, _sticky(scaled.read() >> 1, scaled.read() % 2))
    return writer.returning(scaled.read(), "power")


def _shift_out(writer: Writer, digits: Storage, count: int) -> Value:
    """Shift the highest `count` bits out of a variable, and return them."""
    below = digits.high.bit_length() - count
    taken = writer.named("next", digits.read() >> below)
    writer.assign(digits, digits.read() % 2**below << count)
    return taken


def _sticky(kept: Value, rest: Value) -> Value:
    """Return `kept` with its last bit set if the `rest`, which was cut off, is not zero."""
    return bitwise("bit_or", kept, truth(rest))
