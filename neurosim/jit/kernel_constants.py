"""What a kernel must know of each term: its shifts, limits and lanes.

Each function returns them by name. A word or a truth value is compiled into the kernel. A number is
loaded at run time, so that formats share kernels. What is absent is false, or zero.
"""

import math
from collections.abc import Mapping
from typing import Any

from neurosim.equations.lookup import ADDRESS_BITS, ENTRY_FRAC
from neurosim.equations.ranges import Analysis, compares_products
from neurosim.equations.span import Span
from neurosim.equations.terms import Term
from neurosim.formats.fixed import Fixed
from neurosim.formats.floating import Float, float32
from neurosim.formats.generators import DRAW_BITS, GENERATORS
from neurosim.formats.rounding import LIMITS
from neurosim.jit.builds import integer_type

Constants = dict[str, Any]


def fixed_constants(term: Term, analysis: Analysis) -> Constants:
    """Return the constants of one term of a fixed-point equation."""
    span = analysis.spans[term]
    operands = [analysis.spans[operand] for operand in term.operands]
    match term.operation:
        case "real":
            return {"scale": math.ldexp(1, span.frac), "shrinks": span.frac < 0}
        case "cast":
            form, exact = analysis.formats[term.signal], operands[0]
            constants = _cast_constants(exact, form)
            if term.operands[0].operation == "real":  # The kernel tests whether values are tame.
                reach = 2 * Span.of(form).at(exact.frac).magnitude + (2 << exact.frac - form.point)
                exact = Span(exact.frac, -(most := 2**30 if reach < 2**30 else 2**62), most)
            return constants | (_cast_lanes(exact, form) if term.row else {})
        case "addend":
            form = analysis.formats[term.signal]
            constants = _cast_constants(span, form)
            # A sum that clips at every addition strays further than a step, so none is near.
            constants = {n: v for n, v in constants.items() if not n.startswith("near")}
            shift = span.frac - operands[0].frac if operands[0].magnitude else 0
            return constants | _shifts(span.frac - form.point, shift)
        case "multiply" if term.row:
            return {"lanes": integer_type(span)} | _halves(term, span, *operands)
        case "absolute" if term.row:
            return {"lanes": integer_type(span, *operands)}
        case "add" | "subtract" | "minimum" | "maximum" | "greater" | "choose":
            aligned = [operand.at(span.frac) for operand in operands[:2]]
            shifts = _shifts(*((span.frac - o.frac) * bool(o.magnitude) for o in operands[:2]))
            if compares_products(term):
                return shifts | {"long": any(side.magnitude >= 2**63 for side in aligned)}
            return shifts | ({"lanes": integer_type(span, *aligned)} if term.row else {})
    return _function_constants(term, span, operands, analysis)


def _function_constants(
    term: Term, span: Span, operands: list[Span], analysis: Analysis
) -> Constants:
    match term.operation:
        case "divide":
            shift = span.frac + operands[1].frac - operands[0].frac
            signed = {"signed": min(operand.low for operand in operands) < 0}
            if max(operands[0].magnitude << shift, operands[1].magnitude) < 2**51:
                return {"short": True, "first_shift": shift} | signed
            # What does not fit at once follows by long division, so many bits at a time.
            first = max(min(shift, 62 - operands[0].magnitude.bit_length()), 0)
            stride = 62 - operands[1].magnitude.bit_length()
            return {"first_shift": first, "second_shift": shift - first, "stride": stride}
        case "root":
            shift = 2 * span.frac - operands[0].frac
            later = max(shift + operands[0].magnitude.bit_length() - 61, 0) // 2
            return {"first_shift": shift - 2 * later, "second_shift": later}
        case "log2":
            return {"low": -operands[0].frac}
        case "exp2":
            extra = operands[0].frac - ADDRESS_BITS
            shifts = {"drop": min(max(extra, 0), 63), "first_shift": min(max(-extra, 0), 32)}
            return shifts | {"gain": span.frac - ENTRY_FRAC}
        case "sigmoid":
            frac, low, high = analysis.addresses[term.operands[1].signal]
            return {"drop": min(operands[0].frac - frac, 63), "low": low, "high": high}
    return {}


def float_constants(term: Term, formats: Mapping[str, Any]) -> Constants:
    """Return the constants of one term of a floating-point equation."""
    if term.operation not in ("cast", "addend"):
        return {}
    form: Float = formats[term.signal]
    if form.is_native:
        return {"single": form == float32}
    return {
        "rounding": form.rounding,
        "scale": 2.0**form.mantissa_bits,
        "last_place": 2.0**-form.mantissa_bits,
        "least_normal": 2.0**form.least_exponent,
        "smallest": form.smallest,
        "largest": form.largest,
        "overflowed": form.largest if form.rounding == "toward_zero" else form.beyond,
        "beyond": form.beyond,
    }


def _shifts(first: int, second: int) -> Constants:
    return {name: n for name, n in (("first_shift", first), ("second_shift", second)) if n}


def _halves(term: Term, product: Span, first: Span, second: Span) -> Constants:
    """Say how each factor of a 64-bit product fits 32 bits, which is all that SIMD multiplies."""
    if integer_type(product) != "int64":
        return {}
    if integer_type(first, second) != "int64":
        return {"first_half": "signed", "second_half": "signed"}
    factors = ("first_half", first), ("second_half", second)
    halves = {name: "unsigned" for name, span in factors if span.low >= 0 and span.high < 2**32}
    is_signed_row = second.low < 0 and integer_type(second) != "int64"
    return halves | {"second_raised": is_signed_row and not term.operands[0].row}


def _cast_lanes(exact: Span, form: Fixed) -> Constants:
    """Return the lanes in which a row is rounded, and those in which it is then limited."""
    drop, gain = max(exact.frac - form.point, 0), max(form.point - exact.frac, 0)
    codes = [exact.at(form.point), Span(0, 0, 1 << gain)]
    if not exact.within(form):
        codes.append(Span(0, form.min_code - 1, form.max_code + 1))
    rounding = {"lanes": integer_type(exact, Span(0, 0, 1 << drop))} if drop else {}
    return rounding | ({"code_lanes": integer_type(*codes)} if gain or drop or codes[2:] else {})


def _cast_constants(exact: Span, form: Fixed) -> Constants:
    drop, gain = max(exact.frac - form.point, 0), max(form.point - exact.frac, 0)
    constants = rounding_constants(drop, form.rounding) if drop else {}
    constants |= {"gain": min(gain, 63)} if gain else {}
    return constants if exact.within(form) else constants | _overflow_constants(gain, form)


def _overflow_constants(gain: int, form: Fixed) -> Constants:
    constants = {
        "overflow": "wrap" if form.overflow == "wrap" else "replace",
        # The range is tested before the shift to the left, which could leave int64.
        "low": -(-form.min_code >> gain),
        "high": form.max_code >> gain,
        "scale": math.ldexp(1, min(gain - form.point, 1023)),
    }
    if form.overflow == "wrap":
        wrapping = {"wrap_gain": _int64(1 << gain), "wrap_mask": _int64(2**form.bits - 1)}
        return constants | wrapping | {"below": form.min_code}
    for end, near, code, past in (
        ("below", "near_low", form.min_code, form.min_code - 1),
        ("above", "near_high", form.max_code, form.max_code + 1),
    ):
        reachable = form.saturates and past % 2**gain == 0 and abs(past) < 2**63
        constants |= {end: code * form.saturates, near: (past >> gain) * reachable}
    return constants


def rounding_constants(drop: int, mode: str) -> Constants:
    """Return what a kernel needs to round away so many bits."""
    step = 1 << min(drop, 63)
    constants = {"drop": min(drop, 63), "remainder": step - 1}
    if mode in GENERATORS:
        right, left = min(max(drop - DRAW_BITS, 0), 63), max(DRAW_BITS - drop, 0)
        return constants | {"rounding": mode, "dither_right": right, "dither_left": left}
    if mode == "floor":
        return constants | {"rounding": mode}
    if drop > 63 and mode.startswith("nearest"):  # Every value is under half a step.
        mode = "toward_zero"
    positive, negative, odd = LIMITS[mode](step >> 1, step - 1)
    # A remainder above its limit carries out of the dropped bits once it is nudged.
    constants |= {"nudge": step - 1 - positive}
    if odd:
        return constants | {"rounding": "nearest_even"}
    return constants | {"rounding": "by_sign", "negative_nudge": positive - negative}


def _int64(bits: int) -> int:
    return (bits + 2**63) % 2**64 - 2**63
