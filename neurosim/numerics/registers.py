"""The record through which compiled code sees a datapath.

Its layout depends only on the build and the equations, and is all that compiled code is
specialised on. Widths and modes are its contents, so changing them compiles nothing.
"""

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from neurosim.numerics.builds import STRETCH, adds_abreast, fits_lanes, is_plain, is_single, packing
from neurosim.numerics.equation import Equation, signals_of
from neurosim.numerics.fixed import Fixed
from neurosim.numerics.floating import Float, float32
from neurosim.numerics.generator import DRAW_BITS
from neurosim.numerics.ranges import Analysis
from neurosim.numerics.rounding import LIMITS
from neurosim.numerics.span import Span
from neurosim.numerics.tables import ADDRESS_BITS, ENTRY_FRAC
from neurosim.numerics.terms import Term

COUNTERS = ("overflows", "near_misses", "underflows", "changes", "lost_updates")

SIGNAL = np.dtype(
    [(counter, np.int64) for counter in COUNTERS]
    + [("state", np.int64), ("rewound_state", np.int64)]  # of the signal's generator
    + [("lowest", np.float64), ("highest", np.float64)]  # among the values that overflowed
)

_INTEGER_CONSTANTS = (
    *("packing", "fits_32", "summable", "clamps", "short"),  # how narrow the lanes of a row may be
    *("plain", "abreast"),  # which work on a row may be left out, or shared with other units
    *("first_shift", "second_shift"),  # to align the operands
    *("rounds", "drop", "remainder", "nudge", "negative_nudge", "odd"),
    *("stochastic", "dither_right", "dither_left"),
    *("may_overflow", "low", "high", "near_low", "near_high", "below", "above"),
    *("gain", "wraps", "wrap_gain", "wrap_mask", "single"),
)
_REAL_CONSTANTS = (
    "scale",
    "last_place",
    "least_normal",
    "smallest",
    "largest",
    "overflowed",
    "beyond",
)
TERM = np.dtype([(n, np.int64) for n in _INTEGER_CONSTANTS] + [(n, float) for n in _REAL_CONSTANTS])


@functools.cache
def layout(build: str, equations: tuple[Equation, ...]) -> np.dtype:
    """Return the record type: each signal's counters, then each term's constants."""
    signals = signals_of(equations)
    constants = [(e.key, np.int64, (len(e.terms), TERM.itemsize // 8)) for e in equations]
    return np.dtype([("signals", [(name, SIGNAL) for name in signals]), (build, constants)])


def term_constants(term: Term, analysis: Analysis) -> dict[str, Any]:
    """Return the run-time constants of one term of a fixed-point equation."""
    span = analysis.spans[term]
    operands = [analysis.spans[operand] for operand in term.operands]
    match term.operation:
        case "real":
            return {"scale": math.ldexp(1, span.frac)}
        case "cast":
            form = analysis.formats[term.signal]
            constants = _cast_constants(operands[0], form)
            if term.operands[0].operation == "real":
                constants |= _float_limits(form)
            elif term.row:
                constants["fits_32"] = fits_lanes(term, analysis, 32)
                constants["plain"] = term.signal in analysis.additions and is_plain(term, analysis)
            return constants
        case "addend":
            form = analysis.formats[term.signal]
            shifts = _shifts(span.frac - form.point, span.frac - operands[0].frac)
            # A sum that clips at every addition strays further than a step, so none is near.
            never_near = {"near_low": 0, "near_high": 0}
            added = operands[0]
            lanes: dict[str, int] = {"clamps": form.saturates}
            if term.row:
                most = min(analysis.count(term), STRETCH)
                lanes["packing"] = packing(term, analysis)
                lanes["fits_32"] = (
                    fits_lanes(term.operands[0], analysis, 32) and added.magnitude * most < 2**31
                )
                lanes["plain"] = is_plain(term.operands[0], analysis)
                lanes["abreast"] = lanes["fits_32"] and adds_abreast(term, analysis)
                lanes["summable"] = (
                    span.frac == form.point and span.plus(added, most).magnitude < 2**63
                )
            return _cast_constants(span, form) | shifts | never_near | lanes
        case "divide":
            # What does not fit at once follows by long division, so many bits at a time.
            shift = span.frac + operands[1].frac - operands[0].frac
            first = max(min(shift, 62 - operands[0].magnitude.bit_length()), 0)
            short = max(operands[0].magnitude << shift, operands[1].magnitude) < 2**52
            stride = 62 - operands[1].magnitude.bit_length()
            return _shifts(first, shift - first) | {"gain": stride, "short": short}
        case "root":
            shift = 2 * span.frac - operands[0].frac
            later = max(shift + operands[0].magnitude.bit_length() - 61, 0) // 2
            return _shifts(shift - 2 * later, later)
        case "log2":
            return {"low": -operands[0].frac}
        case "exp2":
            return _rescaling(operands[0], ADDRESS_BITS) | {"gain": span.frac - ENTRY_FRAC}
        case "sigmoid":
            frac, low, high = analysis.addresses[term.operands[1].signal]
            return {"drop": min(operands[0].frac - frac, 63), "low": low, "high": high}
        case "add" | "subtract" | "minimum" | "maximum" | "greater" | "choose":
            short = all(operand.at(span.frac).magnitude < 2**63 for operand in operands[:2])
            shifts = _shifts(span.frac - operands[0].frac, span.frac - operands[1].frac)
            return shifts | {"short": short}
    return {}


def float_constants(term: Term, formats: Mapping[str, Any]) -> dict[str, Any]:
    """Return the run-time constants of one term of a floating-point equation."""
    if term.operation not in ("cast", "addend"):
        return {}
    form: Float = formats[term.signal]
    if form.is_native:
        return {"single": form == float32, "packing": term.row and is_single(term, formats)}
    return {
        "rounds": 1,
        "odd": form.rounding == "nearest_even",
        "stochastic": form.rounding == "stochastic",
        "scale": 2.0**form.mantissa_bits,
        "last_place": 2.0**-form.mantissa_bits,
        "least_normal": 2.0**form.least_exponent,
        "smallest": form.smallest,
        "largest": form.largest,
        "overflowed": form.largest if form.rounding == "toward_zero" else form.beyond,
        "beyond": form.beyond,
    }


def _shifts(first: int, second: int) -> dict[str, Any]:
    return {"first_shift": first, "second_shift": second}


def _rescaling(span: Span, frac: int) -> dict[str, Any]:
    return _shifts(min(max(span.frac - frac, 0), 63), min(max(frac - span.frac, 0), 32))


def _cast_constants(exact: Span, form: Fixed) -> dict[str, Any]:
    drop, gain = max(exact.frac - form.point, 0), max(form.point - exact.frac, 0)
    constants = {
        "may_overflow": not exact.within(form),
        # The range is tested before the shift to the left, which could leave int64.
        "low": -(-form.min_code >> gain),
        "high": form.max_code >> gain,
        "gain": min(gain, 63),
        "scale": math.ldexp(1, min(gain - form.point, 1023)),
    }
    if form.saturates:
        constants |= {"below": form.min_code, "above": form.max_code}
        for name, code in ("near_low", form.min_code - 1), ("near_high", form.max_code + 1):
            constants[name] = code >> gain if code % 2**gain == 0 and abs(code) < 2**63 else 0
    elif form.overflow == "wrap":
        constants |= {"wraps": 1, "below": form.min_code}
        constants |= {"wrap_gain": _int64(1 << gain), "wrap_mask": _int64(2**form.bits - 1)}
    return constants | _rounding_constants(drop, form.rounding) if drop else constants


def _rounding_constants(drop: int, mode: str) -> dict[str, Any]:
    step = 1 << min(drop, 63)
    constants = {"rounds": 1, "drop": min(drop, 63), "remainder": step - 1}
    if mode == "stochastic":
        right, left = min(max(drop - DRAW_BITS, 0), 63), max(DRAW_BITS - drop, 0)
        return constants | {"stochastic": 1, "dither_right": right, "dither_left": left}
    if drop > 63 and mode.startswith("nearest"):  # Every value is under half a step.
        mode = "toward_zero"
    positive, negative, odd = LIMITS[mode](step >> 1, step - 1)
    # A remainder above its limit carries out of the dropped bits once it is nudged.
    nudges = {"nudge": step - 1 - positive, "negative_nudge": positive - negative}
    return constants | nudges | {"odd": odd}


def _float_limits(form: Fixed) -> dict[str, Any]:
    """Return the codes between which float64's own rounding casts a real value, if any."""
    if form.rounding != "nearest_even" or form.bits > 53:
        return {"smallest": math.inf}
    return {"last_place": 1 / form.step, "smallest": form.min_code, "largest": form.max_code}


def _int64(bits: int) -> int:
    return (bits + 2**63) % 2**64 - 2**63
