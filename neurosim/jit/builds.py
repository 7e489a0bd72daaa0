"""The types in which a datapath computes, and in which it keeps its rows.

A datapath's *build* is its kind of arithmetic. It decides which emitter writes the kernels.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from neurosim.equations.equation import Equation
from neurosim.equations.span import Span
from neurosim.equations.terms import Operation
from neurosim.formats.parse import Format

NUMBER_TYPES: dict[str, type[np.number]] = {
    "float64": np.float64,
    "float32": np.float32,
    "rounded": np.float64,  # Floats of other or of mixed formats, which each cast rounds.
    "integer": np.int64,  # Fixed point.
}
"""The type of single values in each build."""


def float_build(formats: Mapping[str, Format]) -> str:
    """Return the build for the formats of a floating-point datapath."""
    names = set(map(str, formats.values()))
    return names.pop() if names in ({"float64"}, {"float32"}) else "rounded"


def integer_type(*spans: Span) -> str:
    """Return the narrowest of int16, int32 and int64 that holds the codes of some spans."""
    reach = max(max(-span.low - 1, span.high) for span in spans)
    if reach < 2**15:
        return "int16"
    return "int32" if reach < 2**31 else "int64"


def summed_signals(equations: Iterable[Equation]) -> set[str]:
    """Return the signals whose rows are read by sums. For speed, they are kept in a narrow type."""
    terms = (term for equation in equations if not equation.compact for term in equation.terms)
    addends = (term for term in terms if term.operation == Operation.ADDEND)
    return {term.signal for addend in addends for term in addend.walk() if term.is_row_argument}


def rewritten_signals(equations: Iterable[Equation]) -> set[str]:
    """Return the signals whose rows are stored into. For speed, those rows are padded."""
    return {e.result.signal for e in equations if e.target is not None and not e.compact}
