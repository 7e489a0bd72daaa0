"""The constants that a kernel needs for each term: its shifts, its limits and its types of lanes.

A constant that is text or ``True`` is compiled into the kernel. A number is loaded at run time, so
that formats which differ only in their numbers share a kernel. A constant that is absent counts as
false, or as zero. These are the constants of most fixed-point terms:

``lanes``
    The integer type in which a row is computed.
``first_shift``, ``second_shift``
    How far each operand is shifted left, to bring both to one binary point.
``rounding``, ``drop``, ``dropped_mask``
    How a cast rounds, how many bits it drops, and a mask of those bits.
``append``
    How many zero bits a cast appends, if its format is finer than the exact value.
``code_lanes``
    The integer type in which a row is tested for overflow, after rounding.
``overflow``, ``low``, ``high``
    Whether a cast wraps or replaces a code that is out of range, and the ends of that range.
``below``, ``above``
    The codes that replace one that is too low or too high.
``near_low``, ``near_high``
    The codes that count as near misses.
``scale``
    The real value of the code 1, for reporting how far an overflow reached.
"""

import math
from collections.abc import Mapping

from neurosim.equations.lookup import ADDRESS_BITS, ENTRY_FRAC
from neurosim.equations.ranges import Analysis, compares_products
from neurosim.equations.span import Span, shift_rounding_up
from neurosim.equations.terms import Operation, Term
from neurosim.formats.fixed import Fixed
from neurosim.formats.floating import Float, float32
from neurosim.formats.generators import DRAW_BITS, GENERATORS
from neurosim.formats.parse import Format
from neurosim.formats.rounding import LIMITS
from neurosim.jit.builds import integer_type

Constants = dict[str, str | bool | int | float]

_LONGEST_SHIFT = 63  # LLVM leaves a longer shift of an int64 undefined.
_ALIGNING = (
    Operation.ADD,
    Operation.SUBTRACT,
    Operation.MINIMUM,
    Operation.MAXIMUM,
    Operation.GREATER,
    Operation.CHOOSE,
)


def fixed_constants(term: Term, analysis: Analysis) -> Constants:
    """Return the constants of one term of a fixed-point equation."""
    span = analysis.spans[term]
    operands = [analysis.spans[operand] for operand in term.operands]
    match term.operation:
        case Operation.REAL:
            return {"scale": math.ldexp(1, span.frac), "scales_down": span.frac < 0}
        case Operation.CAST:
            target, exact = analysis.formats[term.signal], operands[0]
            constants = _cast_constants(exact, target)
            if term.operands[0].operation == Operation.REAL:
                exact = _ordinary_reals(exact.frac, target)
            return constants | _cast_lanes(exact, target) if term.row else constants
        case Operation.ADDEND:
            target = analysis.formats[term.signal]
            constants = _cast_constants(span, target)
            # A sum that is clipped again and again ends far off, so no clip is a near miss.
            constants.pop("near_low", None)
            constants.pop("near_high", None)
            return constants | _shifts(span.frac - target.point, _shift_to(span, operands[0]))
        case Operation.MULTIPLY if term.row:
            return {"lanes": integer_type(span), **_narrow_factors(term, span, *operands)}
        case Operation.ABSOLUTE if term.row:
            return {"lanes": integer_type(span, *operands)}
        case operation if operation in _ALIGNING:
            aligned = [operand.at(span.frac) for operand in operands[:2]]
            constants = _shifts(_shift_to(span, operands[0]), _shift_to(span, operands[1]))
            if compares_products(term):
                constants["needs_128_bits"] = any(side.magnitude >= 2**63 for side in aligned)
            elif term.row:
                constants["lanes"] = integer_type(span, *aligned)
            return constants
    return _function_constants(term, span, operands, analysis)


def _function_constants(
    term: Term, span: Span, operands: list[Span], analysis: Analysis
) -> Constants:
    """Return the constants that a function of `emit_functions` loads."""
    match term.operation:
        case Operation.DIVIDE:
            dividend, divisor = operands
            shift = span.frac + divisor.frac - dividend.frac
            if max(dividend.magnitude << shift, divisor.magnitude) < 2**51:
                signed = min(dividend.low, divisor.low) < 0
                return {"fits_float64": True, "first_shift": shift, "signed": signed}
            # The bits that do not fit at once follow by long division, a stride at a time.
            at_once = max(min(shift, 62 - dividend.magnitude.bit_length()), 0)
            stride = 62 - divisor.magnitude.bit_length()
            return {"first_shift": at_once, "later_bits": shift - at_once, "stride": stride}
        case Operation.ROOT:
            shift = 2 * span.frac - operands[0].frac
            later_bits = max(shift + operands[0].magnitude.bit_length() - 61, 0) // 2
            return {"first_shift": shift - 2 * later_bits, "later_bits": later_bits}
        case Operation.LOG2:
            return {"log_of_step": -operands[0].frac}
        case Operation.EXP2:
            surplus = operands[0].frac - ADDRESS_BITS
            return {
                "drop": min(max(surplus, 0), _LONGEST_SHIFT),
                "first_shift": min(max(-surplus, 0), 32),
                "append": span.frac - ENTRY_FRAC,
            }
        case Operation.SIGMOID:
            frac, low, high = analysis.addresses[term.operands[1].signal]
            return {"drop": min(operands[0].frac - frac, _LONGEST_SHIFT), "low": low, "high": high}
    return {}


def float_constants(term: Term, formats: Mapping[str, Format]) -> Constants:
    """Return the constants of one term of a floating-point equation."""
    if term.operation not in (Operation.CAST, Operation.ADDEND):
        return {}
    target = formats[term.signal]
    assert isinstance(target, Float)
    if target.is_native:
        return {"is_float32": target == float32}
    stays_finite = target.rounding == "toward_zero"
    return {
        "rounding": target.rounding,
        "scale": 2.0**target.mantissa_bits,
        "last_place": 2.0**-target.mantissa_bits,
        "least_normal": 2.0**target.least_exponent,
        "smallest": target.smallest,
        "largest": target.largest,
        "for_overflow": target.largest if stays_finite else target.cast_of_infinity,
        "for_infinity": target.cast_of_infinity,
    }


def _shift_to(result: Span, operand: Span) -> int:
    """Return the left shift that aligns an operand with a result. Zero needs no shift."""
    return result.frac - operand.frac if operand.magnitude else 0


def _shifts(first: int, second: int) -> Constants:
    """Return the shifts of two operands, leaving out any that is zero."""
    shifts = {"first_shift": first, "second_shift": second}
    return {name: shift for name, shift in shifts.items() if shift}


def _narrow_factors(term: Term, product: Span, first: Span, second: Span) -> Constants:
    """Say how each factor of a 64-bit product fits 32 bits, the widest that vectors multiply."""
    if integer_type(product) != "int64":
        return {}
    if integer_type(first, second) != "int64":
        return {"first_factor": "signed", "second_factor": "signed"}
    constants: Constants = {}
    for name, span in ("first_factor", first), ("second_factor", second):
        if span.low >= 0 and span.high < 2**32:
            constants[name] = "unsigned"
    is_signed_32_bits = second.low < 0 and integer_type(second) != "int64"
    constants["wide_factor_times_row"] = is_signed_32_bits and not term.operands[0].row
    return constants


def _ordinary_reals(frac: int, target: Fixed) -> Span:
    """Return the scaled real values that a vector must handle. Larger ones are cast one by one."""
    two_steps = 2 << (frac - target.point)
    needed = 2 * Span.of(target).at(frac).magnitude + two_steps
    most = 2**30 if needed < 2**30 else 2**62
    return Span(frac, -most, most)


def _cast_lanes(exact: Span, target: Fixed) -> Constants:
    """Return the type in which a row is rounded, and the type in which it is then limited."""
    drop, append = max(exact.frac - target.point, 0), max(target.point - exact.frac, 0)
    may_overflow = not exact.within(target)
    constants: Constants = {}
    if drop:
        constants["lanes"] = integer_type(exact, Span(0, 0, 1 << drop))
    if drop or append or may_overflow:
        codes = [exact.at(target.point), Span(0, 0, 1 << append)]
        if may_overflow:
            codes.append(Span(0, target.min_code - 1, target.max_code + 1))
        constants["code_lanes"] = integer_type(*codes)
    return constants


def _cast_constants(exact: Span, target: Fixed) -> Constants:
    """Return the constants of a cast. One that cannot alter its value has none."""
    drop, append = max(exact.frac - target.point, 0), max(target.point - exact.frac, 0)
    constants = rounding_constants(drop, target.rounding) if drop else {}
    if append:
        constants["append"] = min(append, _LONGEST_SHIFT)
    if not exact.within(target):
        constants |= _overflow_constants(append, target)
    return constants


def _overflow_constants(append: int, target: Fixed) -> Constants:
    """Return the constants of a cast that may overflow, and that appends so many bits."""
    constants: Constants = {
        "overflow": "wrap" if target.overflow == "wrap" else "replace",
        # The range is tested before the bits are appended, which could overflow int64.
        "low": shift_rounding_up(target.min_code, append),
        "high": target.max_code >> append,
        "scale": math.ldexp(1, min(append - target.point, 1023)),
    }
    if target.overflow == "wrap":
        constants["wrap_factor"] = _as_int64(1 << append)
        constants["wrap_mask"] = _as_int64(2**target.bits - 1)
        constants["below"] = target.min_code
        return constants

    def near_miss(code: int) -> int:
        """Return what becomes `code` when the bits are appended, or 0, which never overflows."""
        is_possible = target.saturates and code % 2**append == 0 and abs(code) < 2**63
        return code >> append if is_possible else 0

    return constants | {
        "below": target.min_code if target.saturates else 0,
        "near_low": near_miss(target.min_code - 1),
        "above": target.max_code if target.saturates else 0,
        "near_high": near_miss(target.max_code + 1),
    }


def rounding_constants(drop: int, mode: str) -> Constants:
    """Return the constants with which a kernel rounds away so many bits.

    A kernel does not compare the dropped bits with the mode's limit. It adds a ``nudge`` to them,
    which makes them carry into the kept bits just if they exceed that limit.
    """
    step = 1 << min(drop, _LONGEST_SHIFT)
    constants: Constants = {"drop": min(drop, _LONGEST_SHIFT), "dropped_mask": step - 1}
    if mode in GENERATORS:  # The two shifts line the dropped bits up with a draw.
        right, left = min(max(drop - DRAW_BITS, 0), _LONGEST_SHIFT), max(DRAW_BITS - drop, 0)
        return constants | {"rounding": mode, "dither_right": right, "dither_left": left}
    if mode == "floor":
        return constants | {"rounding": mode}
    if drop > _LONGEST_SHIFT and mode.startswith("nearest"):  # All is under half a step.
        mode = "toward_zero"
    limits = LIMITS[mode](step >> 1, step - 1)
    constants["nudge"] = step - 1 - limits.positive
    if limits.ties_to_even:
        return constants | {"rounding": "nearest_even"}
    return constants | {"rounding": "by_sign", "negative_nudge": limits.positive - limits.negative}


def _as_int64(number: int) -> int:
    """Return the int64 that has the low 64 bits of a number."""
    return (number + 2**63) % 2**64 - 2**63
