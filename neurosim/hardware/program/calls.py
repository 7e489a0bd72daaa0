"""Calls of equations, methods and helpers. Each becomes a function for the arrays that it gets."""

import functools
import inspect
from typing import Any

from neurosim.equations.equation import Equation
from neurosim.formats.names import in_layer
from neurosim.hardware.program.arithmetic import Arithmetic, Expansion, summary
from neurosim.hardware.program.expressions import from_python, number
from neurosim.hardware.program.memories import Memories, UnsupportedError
from neurosim.hardware.program.methods import Method
from neurosim.hardware.program.statements import Function, Storage, Writer
from neurosim.hardware.program.values import Value, minimum
from neurosim.hardware.program.views import Layer, LayerPath, OneRow, View
from neurosim.jit.inlining import DEFAULTS
from neurosim.parts.fields import Life
from neurosim.parts.source import outer_names, python_function, source_of


class Calls:
    """The functions of one reading of a program."""

    def __init__(self, memories: Memories) -> None:
        self.memories, self.arithmetic = memories, Arithmetic(memories)
        self.equations: list[tuple[Equation, Function]] = []
        self._made: dict[Any, Any] = {}

    def call(self, writer: Writer, called: Any, arguments: list[Any], options: Any) -> Any:
        """Write a call, and return what it gives."""
        if isinstance(called, Equation):
            return self._layer(writer, called.within(arguments[0].scope), arguments[1:], **options)
        if called in DEFAULTS:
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

    def method(self, writer: Writer, part: str, name: str, *arguments: Any) -> Any:
        """Write a call of a part's method, which takes the path before the `arguments`."""
        parts = self.memories.network.parts
        method, path = getattr(type(parts.part(part)), name), LayerPath(parts.scope_of(part))
        return self.call(writer, method, [Layer(part), path, *arguments], {})

    def _layer(
        self, writer: Writer, equation: Equation, arguments: Any, out: Any = None, among: Any = None
    ) -> Any:
        """Call an equation once, or for each unit."""
        given = list(zip(arguments, equation.arguments, strict=True))
        each = [isinstance(a, View | OneRow) and a.dimensions > kind.is_row for a, kind in given]
        if out is None and not any(each):
            return self._equation(writer, equation, arguments)
        counted = [among] if among else [a for a, own in zip(arguments, each, strict=True) if own]
        count = functools.reduce(minimum, (view.length for view in [out, *counted] if view))
        with writer.count("place" if among else "unit", count, "layer") as place:
            unit = writer.named("unit", among.at(place)) if among else place
            own = [a.at(unit) if picks else a for a, picks in zip(arguments, each, strict=True)]
            result = self._equation(writer, equation, own)
            if out:
                writer.assign(out.memory, *out.indices(place), result)
        return None

    def _equation(self, writer: Writer, equation: Equation, arguments: list[Any]) -> Any:
        if equation not in self.memories.network.datapath.spec.in_use:
            raise UnsupportedError(f"{equation.__name__} is listed as not in use")
        for given, kind in zip(arguments, equation.arguments, strict=True):
            if kind.kind == "real":
                raise UnsupportedError(f"{equation.__name__} takes a float")
            if kind.is_row != isinstance(given, View) or not (kind.is_row or number(given)):
                raise UnsupportedError(f"{equation.__name__} takes a row here, or a number there")
        views = [given for given in arguments if isinstance(given, View)]
        rows = [
            (v.memory.low, v.memory.high, _length(v), v.base.life is Life.CONSTANT) for v in views
        ]
        if (key := (equation, *rows)) not in self._made:
            self._made[key] = self._expand(equation, arguments)
            self.equations.append((equation, self._made[key]))
        if equation.target is not None:
            self.memories.written.add(arguments[equation.target.value].base)
        passed = [value for given in arguments for value in _passed(given)]
        return next(iter(writer.call(self._made[key], *passed)), None)

    def _expand(self, equation: Equation, arguments: list[Any]) -> Function:
        title = in_layer(equation.scope.layer, equation.__name__)
        writer = Writer(Function(title, summary(equation)))
        spans = {
            term.value: self.arithmetic.analysis.spans[term]
            for term in equation.terms
            if term.operation in ("argument", "sign", "whole")
        }
        names, rows, singles = inspect.signature(inspect.unwrap(equation)).parameters, {}, {}
        for place, (name, given) in enumerate(zip(names, arguments, strict=True)):
            if isinstance(given, View):
                row = _row_parameter(writer, name, given)
                rows[place] = row.memory, row.length
            else:
                _, low, high = spans.get(place, (0, 0, 0))
                singles[place] = writer.parameter(name, low, high, equation.arguments[place].signal)
        Expansion(equation, self.arithmetic, writer, rows, singles).write()
        return writer.function

    def _key(self, function: Any, arguments: dict[str, Any]) -> Any:
        """Return what the calls of a helper have in common if they share one function."""
        return function, *map(_outline, arguments.values())

    def _helper(self, writer: Writer, function: Any, arguments: dict[str, Any]) -> Any:
        key = self._key(function, arguments)
        for name, given in arguments.items():
            if isinstance(given, Value):
                self.memories.bounds.take((key, name), given)
        if key not in self._made:
            self._made[key] = None
            self._made[key] = self._read(function, arguments, key)
        if self._made[key] is None:
            raise UnsupportedError(f"{function.__name__} calls itself")
        made, shape = self._made[key]
        passing = (given for given in arguments.values() if not _is_static(given))
        results = writer.call(made, *(value for given in passing for value in _passed(given)))
        if isinstance(shape, View):  # A parameter stands for what was passed.
            return shape if shape.memory.life else arguments[shape.memory.name]
        return tuple(results) if isinstance(shape, tuple) else next(iter(results), None)

    def _read(self, function: Any, arguments: dict[str, Any], key: Any) -> tuple[Function, Any]:
        if (source := source_of(function)) is None:
            raise ValueError(
                f"{function.__qualname__} cannot be exported, as Python has not kept its source: "
                "define it in a file or a notebook"
            )
        paths = (given for given in arguments.values() if isinstance(given, LayerPath))
        title = in_layer(next((path.scope.layer for path in paths), ""), function.__name__)
        writer = Writer(made := Function(title, summary(function)))
        method = Method(writer, self, outer_names(function), source, key)
        for name, given in arguments.items():
            if isinstance(given, Value):
                made.parameters.append(variable := method.variable(name, given))
                given = given if variable.low == variable.high else variable.read()
            elif not _is_static(given):
                given = _row_parameter(writer, name, given)
            method.names[name] = given
        method.block(source.tree.body)
        shapes = [each if isinstance(each, tuple) else (each,) for each in method.returned]
        for place, values in enumerate(zip(*shapes, strict=False)):
            if all(isinstance(value, Value) for value in values):
                ends = min(v.low for v in values), max(v.high for v in values)
                made.results.append(
                    Storage("result" if not place else f"result_{place + 1}", *ends)
                )
            elif len(set(map(_outline, values))) > 1 or not all(map(_may_return, values)):
                raise UnsupportedError(
                    f"{function.__name__} must return numbers, or one whole array"
                )
        return made, next(iter(method.returned), None)


def _may_return(held: Any) -> bool:
    return held is None or (isinstance(held, View) and held.length is View.of(held.memory).length)


def _is_static(given: Any) -> bool:
    """Tell whether a function is made for an argument, instead of taking it."""
    return given.is_field if isinstance(given, View) else not isinstance(given, Value)


def _length(view: View) -> tuple[int, int]:
    return view.length.low, view.length.high


def _outline(given: Any) -> Any:
    """Return all of an argument that a function depends on, alike in every reading."""
    if isinstance(given, OneRow) and given.row.is_field:
        return "table", _outline(given.row)
    if isinstance(given, View) and (given.is_field or given.dimensions == 1):
        return given.base.origin, given.is_field, _length(given)
    if isinstance(given, View | OneRow | tuple):
        raise UnsupportedError("a helper takes numbers, rows, and whole fields or parts")
    return Value if isinstance(given, Value) else given


def _passed(given: Any) -> list[Value]:
    if not isinstance(given, View):
        return [given]
    if not given.memory.shape:
        raise UnsupportedError(f"{given.base.name} is a single number, not a row")
    return [
        given.memory.row(*given.unit, given.start),
        *[given.length] * (not given.length.is_constant),
    ]


def _row_parameter(writer: Writer, name: str, given: View) -> View:
    memory, length = given.memory, given.length
    writer.function.parameters.append(row := Storage(name, memory.low, memory.high, memory.signal))
    row.shape = (length if length.is_constant else writer.parameter("length", *_length(given)),)
    row.base = given.base
    return View.of(row, given.base)
