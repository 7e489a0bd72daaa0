"""Equations evaluated in NumPy, slowly and with every signal visible."""

import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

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


class Cast(NamedTuple):
    """The codes or floats that a cast gave, and the unit that it was for, where that shows."""

    term: Term
    codes: np.ndarray
    unit: int | None


class Probe:
    """A `path` on which a part runs as plain Python, and which notes every cast.

    Parameters
    ----------
    datapath : Datapath
        Its generators advance as in compiled code. Its counters are not kept up.
    memories : sequence of ndarray
        Arrays with a row for each unit. An equation that takes such a row is for that unit.

    Attributes
    ----------
    casts : list of Cast
        In order. A sum gives its value after every addition.
    errors : dict of str to list of ndarray
        What rounding added to each signal's values, in steps of its format.
    written : list of int
        The units whose row of the first memory was stored into.
    """

    def __init__(self, datapath: Datapath, memories: Sequence[np.ndarray] = ()) -> None:
        self.datapath, self.memories = datapath, memories
        self.casts: list[Cast] = []
        self.errors: dict[str, list[np.ndarray]] = defaultdict(list)
        self.written: list[int] = []

    def call(self, equation: Equation, arguments: Sequence[Any], out: Any) -> Any:
        """Run an equation once, or for each unit of a layer."""
        kinds = equation.arguments
        each = [np.ndim(a) > kind.is_row for a, kind in zip(arguments, kinds, strict=True)]
        if out is None and not any(each):
            return self.evaluate(equation, arguments)
        for unit in range(len(arguments[each.index(True)] if out is None else out)):
            own = [a[unit] if per_unit else a for a, per_unit in zip(arguments, each, strict=True)]
            result = self.evaluate(equation, own, unit)
            if out is not None:
                out[unit] = result
        return None

    def evaluate(
        self, equation: Equation, arguments: Sequence[Any], unit: int | None = None
    ) -> Any:
        """Run one equation on codes or floats."""
        owners = (_row_in(memory, row) for memory in self.memories for row in arguments)
        self._unit = next((owner for owner in owners if owner is not None), unit)
        fracs = self.datapath.fracs.get(equation, [0] * len(equation.terms))
        self._fracs = dict(zip(equation.terms, fracs, strict=True))
        self._values: dict[Term, Any] = {}
        for term in equation.terms:
            self._values[term] = self._evaluate(term, arguments)
        result = self._values[equation.result]
        if equation.target is None:
            return result
        arguments[equation.target.value][:] = result
        for memory in self.memories[:1]:
            if (owner := _row_in(memory, arguments[equation.target.value])) is not None:
                self.written.append(owner)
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
                return self._noted(term, self.load(term.signal, operands[0]))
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
            return self.load(signal, exact)
        codes = np.asarray(exact, dtype=np.int64)
        if frac == form.point and form.min_code <= codes.min() and codes.max() <= form.max_code:
            return codes
        result = self.datapath.cast(signal, codes, frac, draws=frac > form.point).codes
        self._note_error(signal, result - np.ldexp(codes, form.point - frac))
        return result

    def load(self, signal: str, reals: np.ndarray) -> np.ndarray:
        """Cast real values to a signal."""
        form, result = self.datapath.formats[signal], self.datapath.load(signal, reals)
        if isinstance(form, Float):
            place = np.maximum(np.frexp(reals)[1] - 1, form.least_exponent) - form.mantissa_bits
            with np.errstate(invalid="ignore", over="ignore"):
                self._note_error(signal, np.ldexp(result - np.asarray(reals, float), -place))
        else:
            self._note_error(signal, result - np.ldexp(reals, form.point))
        return result

    def _note_error(self, signal: str, steps: np.ndarray) -> None:
        steps = np.ravel(steps)
        self.errors[signal].append(steps[np.abs(steps) < 1])  # The others are overflows.

    def _running_sum(self, term: Term) -> np.ndarray:
        totals = [self._exact(0)]
        for addend in term.operands:
            frac = self._fracs[addend]
            values = np.ravel(self._aligned(addend.operands[0], frac))
            if sums := self._untouched_sums(term, totals[-1], values, frac):
                totals += sums
                continue
            for value in values:
                exact = totals[-1] * 2 ** (frac - self._fracs[term]) + value
                totals.append(self._exact(self._cast(term.signal, exact, frac)))
        return np.array(totals[1:], dtype=self.datapath.dtype())

    def _untouched_sums(self, term: Term, start: Any, values: np.ndarray, frac: int) -> list[Any]:
        """Return the running sums all at once, or none if a cast would alter any."""
        form, sums = self.datapath.formats[term.signal], np.cumsum(np.append(start, values))[1:]
        if isinstance(form, Float):
            native = form.is_native and form.bits == 8 * sums.itemsize
            return list(sums) if native else []
        fits = frac == form.point and form.min_code <= sums.min() and sums.max() <= form.max_code
        return list(sums) if fits else []

    def _noted(self, term: Term, codes: np.ndarray) -> Any:
        self.casts.append(Cast(term, codes.astype(self.datapath.dtype()), self._unit))
        return self._exact(codes)[()]


def _row_in(memory: np.ndarray, row: Any) -> int | None:
    """Return which of a memory's rows an argument is, if any."""
    if not (isinstance(row, np.ndarray) and np.may_share_memory(memory, row)):
        return None
    return int(row.ctypes.data - memory.ctypes.data) // memory.strides[0]
