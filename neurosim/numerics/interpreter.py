"""Equations evaluated in NumPy, slowly and with every signal visible."""

import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from neurosim.numerics import functions
from neurosim.numerics.datapath import Datapath
from neurosim.numerics.equation import Equation
from neurosim.numerics.floating import Float
from neurosim.numerics.terms import Term

_ALIGNED: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "greater": operator.gt,
}
_UNALIGNED: dict[str, Callable[..., Any]] = {
    "multiply": operator.mul,
    "absolute": abs,
    "greatest": np.max,
}


class Probe:
    """A `path` on which a part runs as plain Python, and which notes every cast.

    Parameters
    ----------
    datapath : Datapath
        Its generators advance as in compiled code. Its counters are not kept up.

    Attributes
    ----------
    casts : list of (Term, ndarray)
        Each cast with its codes or floats, in order. A sum gives its value after every addition.
    written : list of ndarray
        The rows that were stored into.
    """

    def __init__(self, datapath: Datapath) -> None:
        self.datapath = datapath
        self.casts: list[tuple[Term, np.ndarray]] = []
        self.written: list[np.ndarray] = []

    def evaluate(self, equation: Equation, arguments: Sequence[Any]) -> Any:
        """Run one equation on codes or floats."""
        fracs = self.datapath.fracs.get(equation, [0] * len(equation.terms))
        self._fracs = dict(zip(equation.terms, fracs, strict=True))
        self._values: dict[Term, Any] = {}
        for term in equation.terms:
            self._values[term] = self._evaluate(term, arguments)
        result = self._values[equation.result]
        if equation.target is None:
            return result
        self.written.append(arguments[equation.target.value])
        self.written[-1][:] = result
        return None

    def _exact(self, values: Any) -> Any:
        # Python's integers hold a product of any width.
        return np.asarray(values).astype(object if self.datapath.fixed else self.datapath.dtype())

    def _evaluate(self, term: Term, arguments: Sequence[Any]) -> Any:
        fixed, operands = self.datapath.fixed, [self._values[o] for o in term.operands]
        match term.operation:
            case "argument" | "sign" | "whole":
                return self._exact(arguments[term.value])
            case "real":
                return np.asarray(arguments[term.value], dtype=np.float64)
            case "literal":
                return self._exact(Fraction(term.value).numerator if fixed else term.value)
            case "addend":
                return operands[0]
            case "sum":
                return self._noted(term, self._running_sum(term))[-1]
            case "cast" if term.operands[0].operation == "real":
                return self._noted(term, self.datapath.load(term.signal, operands[0]))
            case "cast":
                frac = self._fracs[term.operands[0]]
                return self._noted(term, self._cast(term.signal, operands[0], frac))
            case "sigmoid" if fixed:
                addresses = self.datapath.addresses[term.operands[1].signal]
                frac = self._fracs[term.operands[0]]
                return operands[1][functions.address(operands[0], frac, addresses)]
            case name if name in functions.ON_FLOATS:
                fracs = [self._fracs[each] for each in (term, *term.operands)]
                return functions.evaluate(name, operands, fracs if fixed else None)
            case "choose":
                both = (self._aligned(operand, self._fracs[term]) for operand in term.operands[:2])
                return np.where(operands[2], *both)
            case name if name in _UNALIGNED:
                return _UNALIGNED[name](*operands)
        aligned = [self._aligned(operand, self._fracs[term]) for operand in term.operands]
        return _ALIGNED[term.operation](*aligned)

    def _aligned(self, term: Term, frac: int) -> Any:
        return self._exact(self._values[term] * 2 ** (frac - self._fracs[term]))

    def _cast(self, signal: str, exact: Any, frac: int) -> np.ndarray:
        form = self.datapath.formats[signal]
        if isinstance(form, Float):
            return self.datapath.load(signal, exact)
        codes = np.asarray(exact, dtype=np.int64)
        return self.datapath.cast(signal, codes, frac, draws=frac > form.point).codes

    def _running_sum(self, term: Term) -> np.ndarray:
        totals = [self._exact(0)]
        for addend in term.operands:
            frac = self._fracs[addend]
            for value in np.ravel(self._aligned(addend.operands[0], frac)):
                exact = totals[-1] * 2 ** (frac - self._fracs[term]) + value
                totals.append(self._exact(self._cast(term.signal, exact, frac)))
        return np.array(totals[1:], dtype=self.datapath.dtype())

    def _noted(self, term: Term, codes: np.ndarray) -> Any:
        self.casts.append((term, codes.astype(self.datapath.dtype())))
        return self._exact(codes)[()]
