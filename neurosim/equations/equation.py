"""Equations: the arithmetic of a part, without branches, written once for every number format."""

import functools
import hashlib
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from neurosim.equations.terms import Argument, Operation, Signal, Term
from neurosim.formats.names import Scope

_serials = itertools.count()


class InterpretedPath(Protocol):
    """The `path` that a part gets when it runs as plain Python, such as a `Probe`.

    An equation holds no formats. Its caller passes a path, which knows them. Compiled code and the
    export have paths of other kinds, because they translate a call of an equation and never run it.
    """

    def call(self, equation: "Equation", arguments: Sequence[Any], out: np.ndarray | None) -> Any:
        """Evaluate an equation in the formats of this path."""


class Equation:
    """The recorded arithmetic of a function. The decorator `equation` makes one.

    Attributes
    ----------
    arguments : list of Argument
        What the equation takes in each position, after the path.
    result : Term
        The term that it returns or stores.
    target : Term or None
        The row argument into which it stores, if it stores.
    terms : list of Term
        Every term of the tree once, with operands before the terms that use them.
    index : dict of Term to int
        The place of each term in `terms`.
    compact : bool
        Whether its kernel should be small and quick to compile, at some cost in speed.
    serial : int
        A number that sorts equations in the order in which they were defined.
    key : str
        Its name, with a digest that changes whenever the arithmetic does.
    original : Equation
        The equation as it was written. That is this object, unless `within` made it for a layer.
    scope : Scope
        The layer whose signals it works on.
    """

    __name__: str
    __qualname__: str

    def __init__(
        self, function: Callable[..., Term | None], arguments: list[Argument], compact: bool
    ) -> None:
        functools.update_wrapper(self, function)
        self.arguments, self.compact, self.serial = arguments, compact, next(_serials)
        self.original, self.scope = self, Scope()
        self._copies: dict[Scope, Equation] = {}
        self.result, self.target = self._record(function)
        self.terms = list(dict.fromkeys(self.result.walk()))
        self.index = {term: place for place, term in enumerate(self.terms)}
        self._check()
        self.key = f"{self.__name__}_{self._digest()}"

    def _record(self, function: Callable[..., Term | None]) -> tuple[Term, Term | None]:
        """Run the function on terms. Return its result, and any row in which it stored that."""
        leaves = [argument.as_term(position) for position, argument in enumerate(self.arguments)]
        returned = function(*leaves)
        stores = [(leaf.stored, leaf) for leaf in leaves if leaf.stored is not None]
        if returned is None and len(stores) == 1:
            return stores[0]
        if returned is not None and not stores:
            return returned, None
        raise TypeError(
            f"the equation {self.__name__} must either return one value or store one row"
        )

    def _check(self) -> None:
        """Refuse arithmetic that the kernels could not do exactly as written."""
        subject = f"the equation {self.__name__}"
        returns_one_code = self.result.signal and not self.result.row
        if self.target is None and not (returns_one_code or self.compares):
            raise TypeError(f"{subject} must return a comparison, or one value cast to a signal")
        cast_to = [term.signal for term in self.terms if term.operation == Operation.CAST]
        for term in self.terms:
            if term.operation != Operation.CAST:
                if any(operand.operation == Operation.REAL for operand in term.operands):
                    raise TypeError(f"{subject} must cast a real argument before it uses it")
            elif term.row and cast_to.count(term.signal) > 1:
                # Rows are cast a vector at a time, so the two casts would draw out of order.
                raise TypeError(
                    f"{subject} casts a row to {term.signal}, and casts to {term.signal} a second "
                    "time: give one of the casts another signal, or split the equation"
                )

    def _digest(self) -> str:
        """Return a short hash of the arguments and the tree."""
        outline = []
        for term in self.terms:
            operands = [self.index[operand] for operand in term.operands]
            outline.append((term.operation, operands, term.signal, term.position, term.number))
        target = None if self.target is None else self.target.position
        return hashlib.sha256(repr((self.arguments, outline, target)).encode()).hexdigest()[:8]

    def within(self, scope: Scope) -> "Equation":
        """Return this equation with the names that its signals have in one layer.

        Each layer's copy is made only once, so that it can serve as a key.
        """
        if all(scope.name_of(signal) == signal for signal in self.signals):
            return self
        return self._copies.get(scope) or self._copies.setdefault(scope, self._copy_for(scope))

    def _copy_for(self, scope: Scope) -> "Equation":
        terms = list(self.terms)
        if self.target is not None and not self.updates_row:
            terms.append(self.target)
        renamed: dict[Term, Term] = {}
        for term in terms:
            operands = tuple(renamed[operand] for operand in term.operands)
            renamed[term] = replace(term, operands=operands, signal=scope.name_of(term.signal))
        copy = object.__new__(Equation)
        vars(copy).update(vars(self), scope=scope, _copies={})
        del copy.signals  # That cached property still holds the old names.
        copy.arguments = [replace(a, signal=scope.name_of(a.signal)) for a in self.arguments]
        copy.terms = [renamed[term] for term in self.terms]
        copy.index = {term: place for place, term in enumerate(copy.terms)}
        copy.result = renamed[self.result]
        copy.target = None if self.target is None else renamed[self.target]
        return copy

    @property
    def compares(self) -> bool:
        """Whether the result is true or false."""
        return self.result.operation == Operation.GREATER

    @property
    def updates_row(self) -> bool:
        """Whether the equation stores into a row that it also reads, as learning rules do."""
        return self.target in self.index

    @property
    def is_layered(self) -> bool:
        """Whether an argument was declared with ``.each``, so that every call covers a layer."""
        return any(argument.per_unit for argument in self.arguments)

    @property
    def takes_list(self) -> bool:
        """Whether an argument was declared with ``.listed``, so that calls need ``among=``."""
        return any(argument.is_listed for argument in self.arguments)

    @functools.cached_property
    def signals(self) -> list[str]:
        """The signals that the equation reads or casts to, in order."""
        return list(dict.fromkeys(term.signal for term in self.terms if term.signal))

    def __call__(
        self, path: InterpretedPath, *arguments: Any, out: Any = None, among: Any = None
    ) -> Any:
        """Evaluate the equation in Python. Compiled code calls a kernel, and never comes here."""
        if among is None:
            return path.call(self, arguments, out)
        declared = list(zip(arguments, self.arguments, strict=True))
        for place, unit in enumerate(among):
            of_unit = [given[unit] if kind.is_listed else given for given, kind in declared]
            out[place] = self(path, *of_unit)
        return None

    def __reduce__(self) -> str | tuple[object, ...]:
        """Pickle the equation by its name, as Python pickles a function."""
        if self.original is self:
            return self.__qualname__
        return Equation.within, (self.original, self.scope)

    def __repr__(self) -> str:
        return f"<equation {self.__name__}>"


def in_use(listed: Mapping[Equation, bool]) -> list[Equation]:
    """Return the equations that are marked true, which are those called with a part's settings."""
    return [equation for equation, used in listed.items() if used]


def originals(equations: Iterable[Equation]) -> list[Equation]:
    """Return each equation as it was written, once, however many layers have a copy of it."""
    return list(dict.fromkeys(equation.original for equation in equations))


def signals_of(equations: Iterable[Equation]) -> list[str]:
    """Return the signals of some equations, in the order in which they first appear."""
    return list(dict.fromkeys(name for equation in equations for name in equation.signals))


def equation(
    *arguments: Signal | Argument, compact: bool = False
) -> Callable[[Callable[..., Term | None]], Equation]:
    """Turn a function into an equation, which parts can call in any number format.

    The function runs only once, when it is decorated, to record its arithmetic. It must either
    return one value or store one row, and it cannot branch. Its operators are exact, and calling a
    signal casts a value to that signal's format.

    A part calls the equation with its `path` first, and then with the arguments, as codes or as
    floats. The path tells the equation which formats its signals have in this network and layer.

    With ``out=``, one call covers all the units of a layer. An argument with one more dimension
    than was declared then has an entry for each unit, and `out` receives each unit's result. This
    is faster if such arguments are declared with ``.each``, as in ``weight.row.each``, but then
    every call must cover a layer. An argument that is declared with ``.listed`` is read only for
    the units that the call lists in ``among=``.

    Parameters
    ----------
    *arguments : Signal, Signal.row, SIGN or whole(most)
        What the function takes in each position: one value of a signal, a row of such values, a
        sign, or a whole number.
    compact : bool, default False
        Whether to give up some speed on long rows, so that the equation compiles sooner.

    Returns
    -------
    callable
        The decorator.

    Examples
    --------
    >>> weight, rate = Signal("weight"), Signal("rate")
    >>> @equation(weight.row, rate)
    ... def leak(w, r):
    ...     w[:] = weight(w - r * w)
    >>> leak.signals
    ['weight', 'rate']
    """
    declared = [Argument("code", a.name) if isinstance(a, Signal) else a for a in arguments]
    return lambda function: Equation(function, declared, compact)
