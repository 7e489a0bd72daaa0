"""The few ways in which a datapath is compiled, and which of them some formats need."""

from collections.abc import Iterable, Mapping

import numpy as np

from neurosim.numerics.equation import Equation
from neurosim.numerics.notation import Format
from neurosim.numerics.ranges import Analysis, Span
from neurosim.numerics.terms import Term

NUMBER_TYPES: dict[str, type[np.number]] = {
    "float64": np.float64,
    "float32": np.float32,
    "rounded": np.float64,  # Floats of several formats, rounded at each cast.
    "narrow": np.int64,  # As below, but rows of 16 bits are summed in 32, with no cast.
    "integer": np.int64,
}


def float_build(formats: Mapping[str, Format]) -> str:
    """Return the build for a floating-point datapath."""
    names = {str(form) for form in formats.values()}
    return names.pop() if len(names) == 1 else "rounded"


def fixed_build(analysis: Analysis) -> str:
    """Return "narrow" where range analysis proves every sum of rows exact and small."""
    sums = _row_addends(analysis.equations)
    return "narrow" if sums and all(_is_narrow(addend, analysis) for addend in sums) else "integer"


def summed_signals(equations: Iterable[Equation]) -> set[str]:
    """Return the signals whose rows the narrow build stores in 16 bits."""
    terms = (term for addend in _row_addends(equations) for term in addend.walk())
    return {term.signal for term in terms if term.operation == "argument" and term.row}


def without_casts(term: Term) -> Term:
    """Return the first term at or below this one that computes something."""
    return without_casts(term.operands[0]) if term.operation in ("cast", "addend") else term


def _row_addends(equations: Iterable[Equation]) -> list[Term]:
    return [t for e in equations for t in e.terms if t.operation == "addend" and t.row]


def _is_narrow(addend: Term, analysis: Analysis) -> bool:
    spans, form, top = analysis.spans, analysis.formats[addend.signal], without_casts(addend)
    total = Span(spans[top].frac, 0, 0).plus(spans[top], analysis.count(addend))
    if spans[addend].frac > form.point or not spans[addend].within(form) or not _fits(total, 32):
        return False
    for term in addend.operands[0].walk():
        span, operands = spans[term], [spans[operand] for operand in term.operands]
        if term.operation == "cast":
            narrow = span == operands[0] and operands[0].within(analysis.formats[term.signal])
        elif term.operation == "multiply":
            narrow = _fits(span, 16) or term is top
        else:
            aligned = [operand.at(span.frac) for operand in operands]
            narrow = term.operation != "divide" and all(_fits(s, 16) for s in (span, *aligned))
        if not narrow:
            return False
    return True


def _fits(span: Span, bits: int) -> bool:
    return -(2 ** (bits - 1)) <= span.low and span.high < 2 ** (bits - 1)
