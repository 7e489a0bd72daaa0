"""The types in which a datapath computes, and in which it keeps its rows."""

from collections.abc import Iterable, Mapping

import numpy as np

from neurosim.equations.equation import Equation
from neurosim.equations.span import Span
from neurosim.formats.parse import Format

NUMBER_TYPES: dict[str, type[np.number]] = {
    "float64": np.float64,
    "float32": np.float32,
    "rounded": np.float64,  # Floats of several formats, rounded at each cast.
    "integer": np.int64,
}


def float_build(formats: Mapping[str, Format]) -> str:
    """Return the build for a floating-point datapath."""
    names = {str(form) for form in formats.values()}
    return names.pop() if names in ({"float64"}, {"float32"}) else "rounded"


def integer_type(*spans: Span) -> str:
    """Return the narrowest of int16, int32 and int64 that holds some codes."""
    reach = max(max(-span.low - 1, span.high) for span in spans)
    return "int16" if reach < 2**15 else "int32" if reach < 2**31 else "int64"


def summed_signals(equations: Iterable[Equation]) -> set[str]:
    """Return the signals whose rows are kept as narrow as they can be, since sums read them."""
    tuned = [equation for equation in equations if not equation.compact]
    addends = [term for e in tuned for term in e.terms if term.operation == "addend"]
    return {t.signal for a in addends for t in a.walk() if t.operation == "argument" and t.row}


def rewritten_signals(equations: Iterable[Equation]) -> set[str]:
    """Return the signals whose rows are padded to whole vectors, since hot loops store them."""
    return {e.result.signal for e in equations if e.target is not None and not e.compact}
