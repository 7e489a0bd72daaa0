"""Equations: the straight-line arithmetic of a part, written once for every number format."""

import functools
import hashlib
import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from neurosim.equations.terms import Argument, Signal, Term
from neurosim.formats.names import Scope

_serials = itertools.count()


class Equation:
    """A traced equation; see `equation`.

    Attributes
    ----------
    result : Term
        What it returns or stores.
    target : Term or None
        The row argument into which it stores.
    terms : list of Term
        Every term once, operands first.
    serial : int
        Greater for one that was defined later.
    key : str
        A name that changes whenever the arithmetic does.
    original : Equation
        The equation as it was written, of which this one may be a copy for a layer.
    scope : Scope
        How that layer names the signals.
    """

    __name__: str
    __qualname__: str

    def __init__(
        self, function: Callable[..., Term | None], arguments: list[Argument], compact: bool
    ) -> None:
        functools.update_wrapper(self, function)
        leaves = [
            Term("argument" if a.signal else a.kind, (), a.signal, position, a.is_row, most=a.most)
            for position, a in enumerate(arguments)
        ]
        returned = function(*leaves)
        targets = [leaf for leaf in leaves if leaf.stored is not None]
        self.arguments, self.compact, self.serial = arguments, compact, next(_serials)
        self.original, self.scope, self._copies = self, Scope(), dict[Scope, Equation]()
        self.target = targets[0] if targets else None
        result = targets[0].stored if targets else returned
        if result is None or len(targets) + (returned is not None) != 1:
            raise TypeError(f"{self.__name__} must either return one value or store one row")
        self.result = result
        self.terms = list(dict.fromkeys(result.walk()))
        self.index = {term: position for position, term in enumerate(self.terms)}
        self._check()
        outline = [
            (term.operation, [self.index[o] for o in term.operands], term.signal, term.value)
            for term in self.terms
        ]
        target = None if self.target is None else self.target.value
        digest = hashlib.sha256(repr((arguments, outline, target)).encode()).hexdigest()
        self.key = f"{self.__name__}_{digest[:8]}"

    def within(self, scope: Scope) -> "Equation":
        """Return the same arithmetic on the signals of one layer. It is made once."""
        if all(scope.name_of(signal) == signal for signal in self.signals):
            return self
        return self._copies.get(scope) or self._copies.setdefault(scope, self._copy_for(scope))

    def _copy_for(self, scope: Scope) -> "Equation":
        terms: dict[Term, Term] = {}
        for term in dict.fromkeys(
            self.terms if self.target is None else [*self.terms, self.target]
        ):
            operands = tuple(terms[operand] for operand in term.operands)
            terms[term] = replace(term, operands=operands, signal=scope.name_of(term.signal))
        own = object.__new__(Equation)
        vars(own).update(vars(self), scope=scope, _copies={})
        own.arguments = [replace(a, signal=scope.name_of(a.signal)) for a in self.arguments]
        own.terms, own.result = [terms[term] for term in self.terms], terms[self.result]
        own.index = {term: position for position, term in enumerate(own.terms)}
        own.target = None if self.target is None else terms[self.target]
        del own.signals
        return own

    def _check(self) -> None:
        name, result = self.__name__, self.result
        if self.target is None and (result.row or not result.signal) and not self.compares:
            raise TypeError(f"{name} must return a comparison, or one value cast to a signal")
        # Rows are cast a vector at a time, so two casts to one signal would mingle their draws.
        casts = [term.signal for term in self.terms if term.operation == "cast"]
        for term in self.terms:
            if term.operation == "cast" and term.row and casts.count(term.signal) > 1:
                raise TypeError(f"{name} casts a row to {term.signal}, and something else too")
            if term.operation != "cast" and any(o.operation == "real" for o in term.operands):
                raise TypeError(f"{name} must cast a real argument before it uses it")

    @property
    def compares(self) -> bool:
        """Whether the result is true or false."""
        return self.result.operation == "greater"

    @property
    def is_layered(self) -> bool:
        """Whether every call covers a layer."""
        return any(argument.per_unit for argument in self.arguments)

    @property
    def takes_list(self) -> bool:
        """Whether every call lists its units."""
        return any(argument.is_listed for argument in self.arguments)

    @functools.cached_property
    def signals(self) -> list[str]:
        """The signals that it reads or casts to, in order."""
        return list(dict.fromkeys(term.signal for term in self.terms if term.signal))

    def __call__(self, path: Any, *arguments: Any, out: Any = None, among: Any = None) -> Any:
        """Evaluate in Python; compiled code never comes here."""
        if among is None:
            return path.call(self, arguments, out)
        given = list(zip(arguments, self.arguments, strict=True))
        for place, unit in enumerate(among):
            out[place] = self(path, *(a[unit] if kind.is_listed else a for a, kind in given))
        return None

    def __reduce__(self) -> Any:
        if self.original is self:
            return self.__qualname__
        return Equation.within, (self.original, self.scope)

    def __repr__(self) -> str:
        return f"<equation {self.__name__}>"


def in_use(listed: Mapping[Equation, bool]) -> list[Equation]:
    """Return those of the equations of a part which it calls with its settings."""
    return [equation for equation, used in listed.items() if used]


def originals(equations: Iterable[Equation]) -> list[Equation]:
    """Return each equation as it was written, once for all the layers that have a copy."""
    return list(dict.fromkeys(equation.original for equation in equations))


def signals_of(equations: Iterable[Equation]) -> list[str]:
    """Return the signals of some equations, in the order in which they first appear."""
    return list(dict.fromkeys(name for equation in equations for name in equation.signals))


def equation(
    *arguments: Signal | Argument, compact: bool = False
) -> Callable[[Callable[..., Term | None]], Equation]:
    """Turn a function on terms into an equation that parts can call.

    The function runs once, here, to record its arithmetic. It either returns one value or stores
    one row. A part calls it with its `path` first and then codes or floats, whichever the network
    runs on; compiled code calls a kernel of vector instructions that suits the formats.

    With ``out=``, a call covers a layer: an argument with one more dimension than was declared has
    an entry for each unit, and `out` receives each unit's result. That is faster where those
    arguments are declared with ``.each``, as in ``weight.row.each``, and every call must then give
    them so. Rows declared with ``.listed`` are taken only for the units in ``among=``.

    Parameters
    ----------
    *arguments : Signal, Signal.row, SIGN or whole(most)
        What the function takes in each position.
    compact : bool, default False
        Give up some speed on long rows, for less time to compile.

    Returns
    -------
    callable
        A decorator.

    Examples
    --------
    >>> weight, rate = Signal("weight"), Signal("rate")
    >>> @equation(weight.row, rate)
    ... def leak(w, r):
    ...     w[:] = weight(w - r * w)
    >>> leak.signals
    ['weight', 'rate']
    """
    kinds = [Argument("code", a.name) if isinstance(a, Signal) else a for a in arguments]
    return lambda function: Equation(function, kinds, compact)
