"""The few ways in which a datapath is compiled, and how narrow its lanes may be at run time."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from neurosim.numerics.equation import Equation
from neurosim.numerics.floating import float32
from neurosim.numerics.notation import Format
from neurosim.numerics.ranges import Analysis
from neurosim.numerics.span import Span
from neurosim.numerics.terms import UNENDING, Term

NUMBER_TYPES: dict[str, type[np.number]] = {
    "float64": np.float64,
    "float32": np.float32,
    "rounded": np.float64,  # Floats of several formats, rounded at each cast.
    "narrow": np.int64,  # As below, but the rows that sums read are stored in 16 bits.
    "integer": np.int64,
}

PACKINGS = ((16, 32), (16, 64), (32, 64))
"""The widths of the factors and of the total, fastest first, for a sum that no cast alters."""

STRETCH = 256
"""Any other sum takes its terms this many at a time."""

FULL_WIDTH = (*UNENDING, "real", "greater", "log2", "sigmoid")
"""The operations that never run on narrow lanes."""


def float_build(formats: Mapping[str, Format]) -> str:
    """Return the build for a floating-point datapath."""
    names = {str(form) for form in formats.values()}
    return names.pop() if names in ({"float64"}, {"float32"}) else "rounded"


def is_single(row: Term, formats: Mapping[str, Any]) -> bool:
    """Whether float32 arithmetic gives exactly the casts of a row term."""
    for term in row.walk():
        form = formats.get(term.signal)
        if term.operation == "argument":
            fits = form is not None and form.largest <= float32.largest and form.mantissa_bits <= 23
        elif form is not None:
            fits = form == float32
        else:
            fits = all(operand.signal for operand in term.operands)
        if not fits:
            return False
    return True


def fixed_build(analysis: Analysis) -> str:
    """Return the build for a fixed-point datapath."""
    spans = [Span.of(analysis.formats[name]) for name in summed_signals(analysis.equations)]
    return "narrow" if spans and all(_fits(span, 16) for span in spans) else "integer"


def summed_signals(equations: Iterable[Equation]) -> set[str]:
    """Return the signals whose rows the narrow build stores in 16 bits."""
    tuned = [equation for equation in equations if not equation.compact]
    addends = [term for e in tuned for term in e.terms if term.operation == "addend"]
    return {t.signal for a in addends for t in a.walk() if t.operation == "argument" and t.row}


def without_casts(term: Term) -> Term:
    """Return the first term at or below this one that computes something."""
    return without_casts(term.operands[0]) if term.operation in ("cast", "addend") else term


def packing(addend: Term, analysis: Analysis) -> int:
    """Return the first of the `PACKINGS` that range analysis proves exact for a row, or -1."""
    spans, form, top = analysis.spans, analysis.formats[addend.signal], without_casts(addend)
    terms = list(addend.operands[0].walk())
    idle = all(
        spans[term] == spans[term.operands[0]]
        and spans[term.operands[0]].within(analysis.formats[term.signal])
        for term in terms
        if term.operation == "cast"
    )
    if not idle or spans[addend].frac > form.point or not spans[addend].within(form):
        return -1
    factors = top.operands if top.operation == "multiply" else (top,)
    nothing = Span(spans[top].frac, 0, 0)
    for index, (factor_bits, total_bits) in enumerate(PACKINGS):
        if (
            all(fits_lanes(factor, analysis, factor_bits) for factor in factors)
            and _fits(nothing.plus(spans[top], 2), 2 * factor_bits)
            and _fits(nothing.plus(spans[top], analysis.count(addend)), total_bits)
        ):
            return index
    return -1


def is_plain(row: Term, analysis: Analysis) -> bool:
    """Whether no step of a row term shifts a code, and none of its casts alters one."""
    spans = analysis.spans
    return all(
        term.operation not in FULL_WIDTH
        and (term.operation == "multiply" or spans[operand].frac == spans[term].frac)
        and (term.operation != "cast" or spans[operand].within(analysis.formats[term.signal]))
        for term in row.walk()
        if term.row
        for operand in term.operands
    )


def adds_abreast(addend: Term, analysis: Analysis) -> bool:
    """Whether a sum that rounds can give each unit a 32-bit lane, with no draw out of turn."""
    form, span = analysis.formats[addend.signal], analysis.spans[addend]
    widest = Span.of(form).plus(Span(span.frac, -1, 1)).plus(Span(form.point, 0, 1))
    return (
        0 < span.frac - form.point < 31
        and form.rounding != "stochastic"
        and analysis.count(addend) <= STRETCH
        and _fits(span, 32)
        and _fits(widest, 32)
    )


def fits_lanes(row: Term, analysis: Analysis, bits: int) -> bool:
    """Whether every step of a row term, its casts' constants included, fits so many bits."""
    for term in row.walk():
        span, operands = analysis.spans[term], [analysis.spans[o] for o in term.operands]
        if term.operation == "cast" and not operands[0].within(analysis.formats[term.signal]):
            operands.append(Span.of(analysis.formats[term.signal]).plus(Span(span.frac, 0, 1)))
        elif term.operation not in ("cast", "multiply"):
            operands += [operand.at(span.frac) for operand in operands]
        shifts = term.operation != "multiply" and any(
            abs(span.frac - operand.frac) >= bits - 1 for operand in operands
        )
        fits = all(_fits(each, bits) for each in (span, *operands))
        if shifts or not fits or term.operation in FULL_WIDTH:
            return False
    return True


def _fits(span: Span, bits: int) -> bool:
    return -(2 ** (bits - 1)) <= span.low and span.high < 2 ** (bits - 1)
