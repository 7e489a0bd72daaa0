"""Translating calls of equations, of the parts' methods, and of their helpers.

Each becomes a function of the program. Parts, settings and whole fields are built into that
function, and only numbers and rows become its parameters.
"""

import functools
import inspect
from collections.abc import Hashable
from itertools import compress
from types import FunctionType
from typing import Any, NamedTuple

from neurosim.equations.equation import Equation
from neurosim.formats.names import in_layer
from neurosim.hardware.program.arithmetic import Arithmetic, Expansion, summary
from neurosim.hardware.program.expressions import from_python, number
from neurosim.hardware.program.memories import Memories, UnsupportedError
from neurosim.hardware.program.methods import Method
from neurosim.hardware.program.statements import Function, Storage, Writer
from neurosim.hardware.program.values import Value, minimum
from neurosim.hardware.program.views import LayerPath, OneRow, PartName, View
from neurosim.jit.inlining import DEFAULTS
from neurosim.parts.fields import Life
from neurosim.parts.source import outer_names, python_function, source_of


class _Translated(NamedTuple):
    """The function for a method or a helper, and what the Python's first ``return`` gives."""

    function: Function
    returned: object


class Calls:
    """Writes calls, and makes the function that each one needs. It serves one translation.

    Attributes
    ----------
    equations : list of (Equation, Function)
        Each function that has been made for an equation.
    """

    def __init__(self, memories: Memories) -> None:
        self.memories, self.arithmetic = memories, Arithmetic(memories)
        self.equations: list[tuple[Equation, Function]] = []
        self._expanded: dict[Hashable, Function] = {}
        self._translated: dict[Hashable, _Translated | None] = {}  # None while it is being made.

    def call(
        self, writer: Writer, called: Any, arguments: list[Any], options: dict[str, Any]
    ) -> Any:
        """Write a call with some arguments and keyword `options`, and return what it gives."""
        if isinstance(called, Equation):
            path, *operands = arguments
            return self._over_units(writer, called.within(path.scope), operands, **options)
        if called in DEFAULTS:  # It is an optional method, which the part may have or lack.
            part = self.memories.network.parts.part(arguments[0].name)
            called = getattr(type(part), called.__name__, DEFAULTS[called])
        function = python_function(called)
        if not function or function.__module__.partition(".")[0] in ("numpy", "scipy"):
            name = getattr(called, "__name__", type(called).__name__)
            raise UnsupportedError(f"hardware has no {name}: write it as a loop, or in an equation")
        given = inspect.signature(function).bind(*arguments, **options)
        given.apply_defaults()
        return self._helper(
            writer, function, {n: from_python(v) for n, v in given.arguments.items()}
        )

    def method(self, writer: Writer, part: str, name: str, *arguments: object) -> Any:
        """Write the call ``part.name(path, *arguments)``, and return what it gives."""
        parts = self.memories.network.parts
        method, path = getattr(type(parts.part(part)), name), LayerPath(parts.scope_of(part))
        return self.call(writer, method, [PartName(part), path, *arguments], {})

    def _over_units(
        self,
        writer: Writer,
        equation: Equation,
        arguments: list[Any],
        out: View | None = None,
        among: View | None = None,
    ) -> Value | None:
        """Call an equation once, or in a loop if some arguments have an entry for each unit.

        A loop covers all units, or those listed in `among`, and stores its results in `out`.
        """
        is_per_unit = [
            isinstance(given, View | OneRow) and given.dimensions > (1 if kind.is_row else 0)
            for given, kind in zip(arguments, equation.arguments, strict=True)
        ]
        if out is None and not any(is_per_unit):
            return self._equation(writer, equation, arguments)
        counted = [among] if among else list(compress(arguments, is_per_unit))
        count = functools.reduce(minimum, (view.length for view in [out, *counted] if view))
        with writer.count("place" if among else "unit", count, "layer") as place:
            unit = writer.named("unit", among.at(place)) if among else place
            own = [
                given.at(unit) if per_unit else given
                for given, per_unit in zip(arguments, is_per_unit, strict=True)
            ]
            result = self._equation(writer, equation, own)
            if out:
                writer.assign(out.memory, *out.indices(place), number(result))
        return None

    def _equation(self, writer: Writer, equation: Equation, arguments: list[Any]) -> Value | None:
        """Write one call of an equation, and return its result unless it stores a row."""
        name = equation.__name__
        if equation not in self.memories.network.datapath.spec.in_use:
            raise UnsupportedError(f"the equation {name} is called, but is listed as not in use")
        for given, kind in zip(arguments, equation.arguments, strict=True):
            if kind.kind == "real":
                raise UnsupportedError(f"the equation {name} takes a float")
            if kind.is_row != isinstance(given, View):
                wanted = "a row" if kind.is_row else "a single number"
                raise UnsupportedError(f"the equation {name} takes {wanted}, and is given none")
            if not kind.is_row:
                number(given)
        rows = [
            (view.memory.low, view.memory.high, _length(view), view.base.life is Life.CONSTANT)
            for view in arguments
            if isinstance(view, View)
        ]
        key = equation, *rows
        if key not in self._expanded:
            self._expanded[key] = self._expand(equation, arguments)
            self.equations.append((equation, self._expanded[key]))
        if equation.target is not None:
            self.memories.written.add(arguments[equation.target.position].base)
        passed = [value for given in arguments for value in _passed(given)]
        results = writer.call(self._expanded[key], *passed)
        return results[0] if results else None

    def _expand(self, equation: Equation, arguments: list[Value | View]) -> Function:
        """Make the function of an equation, for rows such as these arguments."""
        title = in_layer(equation.scope.layer, equation.__name__)
        writer = Writer(Function(title, summary(equation)))
        spans = {
            term.position: self.arithmetic.analysis.spans[term]
            for term in equation.terms
            if term.operation in ("argument", "sign", "whole")
        }
        names = inspect.signature(inspect.unwrap(equation)).parameters
        rows, singles = {}, {}
        for place, (name, given) in enumerate(zip(names, arguments, strict=True)):
            if isinstance(given, View):
                row = _row_parameter(writer, name, given)
                rows[place] = row.memory, row.length
            else:
                _, low, high = spans.get(place, (0, 0, 0))
                singles[place] = writer.parameter(name, low, high, equation.arguments[place].signal)
        Expansion(equation, self.arithmetic, writer, rows, singles).write()
        return writer.function

    def _key(self, function: FunctionType, arguments: dict[str, Any]) -> Hashable:
        """Return a key that is equal for all calls of a helper that can share one function."""
        return function, *map(_outline, arguments.values())

    def _helper(self, writer: Writer, function: FunctionType, arguments: dict[str, Any]) -> object:
        """Write a call of a method or a helper, and return what it gives."""
        key = self._key(function, arguments)
        for name, given in arguments.items():
            if isinstance(given, Value):
                self.memories.bounds.take((key, name), given)
        if key not in self._translated:
            self._translated[key] = None
            self._translated[key] = self._translate(function, arguments, key)
        translated = self._translated[key]
        if translated is None:
            raise UnsupportedError(f"{function.__name__} calls itself")
        made, returned = translated
        passing = (given for given in arguments.values() if not _is_built_in(given))
        results = writer.call(made, *(value for given in passing for value in _passed(given)))
        if isinstance(returned, View):  # A parameter stands for the row that this call passed.
            return returned if returned.memory.life else arguments[returned.memory.name]
        if isinstance(returned, tuple):
            return tuple(results)
        return results[0] if results else None

    def _translate(
        self, function: FunctionType, arguments: dict[str, object], key: Hashable
    ) -> _Translated:
        """Make the function of a method or a helper, from its Python source."""
        source = source_of(function)
        if source is None:
            raise ValueError(
                f"{function.__qualname__} cannot be exported, as Python has not kept its source: "
                "define it in a file or a notebook"
            )
        paths = (given for given in arguments.values() if isinstance(given, LayerPath))
        title = in_layer(next((path.scope.layer for path in paths), ""), function.__name__)
        made = Function(title, summary(function))
        writer = Writer(made)
        method = Method(writer, self, outer_names(function), source, key)
        for name, given in arguments.items():
            if isinstance(given, Value):
                variable = method.variable(name, given)
                made.parameters.append(variable)
                given = given if variable.low == variable.high else variable.read()
            elif isinstance(given, View) and not given.is_field:
                given = _row_parameter(writer, name, given)
            method.names[name] = given
        method.block(source.tree.body)
        made.results = _results(function.__name__, method.returned)
        return _Translated(made, method.returned[0] if method.returned else None)


def _results(name: str, returned: list[object]) -> list[Storage]:
    """Return a function's results, each with a range that covers all its ``return`` statements."""
    tuples = [each if isinstance(each, tuple) else (each,) for each in returned]
    results = []
    for place, values in enumerate(zip(*tuples, strict=False), 1):
        if all(isinstance(value, Value) for value in values):
            low, high = min(value.low for value in values), max(value.high for value in values)
            results.append(Storage("result" if place == 1 else f"result_{place}", low, high))
        elif len(set(map(_outline, values))) > 1 or not all(map(_may_return, values)):
            raise UnsupportedError(f"{name} must return numbers, or always the same whole array")
    return results


def _may_return(held: object) -> bool:
    """Tell whether a result that is no number is allowed: it is None, or a whole array."""
    return held is None or (isinstance(held, View) and held.length is View.of(held.memory).length)


def _is_built_in(given: object) -> bool:
    """Tell whether an argument is built into the function, and so is not passed to it."""
    return given.is_field if isinstance(given, View) else not isinstance(given, Value)


def _length(view: View) -> tuple[int, int]:
    """Return the least and the greatest length that a view can have."""
    return view.length.low, view.length.high


def _outline(given: object) -> object:
    """Return what a function depends on in an argument. It is the same in every translation."""
    if isinstance(given, OneRow) and given.row.is_field:
        return "table", _outline(given.row)
    if isinstance(given, View) and (given.is_field or given.dimensions == 1):
        return given.base.origin, given.is_field, _length(given)
    if isinstance(given, View | OneRow | tuple):
        raise UnsupportedError("a helper takes numbers, rows, and whole fields or parts")
    return Value if isinstance(given, Value) else given


def _passed(given: Value | View) -> list[Value]:
    """Return what a call passes for an argument: a number, or a row and any varying length."""
    if not isinstance(given, View):
        return [given]
    if not given.memory.shape:
        raise UnsupportedError(f"{given.base.name} is a single number, not a row")
    row = given.memory.row(*given.unit, given.start)
    return [row] if given.length.is_constant else [row, given.length]


def _row_parameter(writer: Writer, name: str, given: View) -> View:
    """Add the parameters that take a row such as `given`, and return a view of the new row."""
    memory, length = given.memory, given.length
    row = Storage(name, memory.low, memory.high, memory.signal)
    writer.function.parameters.append(row)
    row.shape = (length if length.is_constant else writer.parameter("length", *_length(given)),)
    row.base = given.base
    return View.of(row, given.base)
