"""Finding the equations that a network's parts call, by reading the source of their methods.

A setting such as ``manhattan=False`` rules out some branches of a method. The equations in those
branches are not in use, so their signals need no format and cost no hardware.
"""

import ast
import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, MutableMapping
from contextlib import suppress
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import numpy as np

from neurosim.equations.equation import Equation
from neurosim.parts.fields import annotations
from neurosim.parts.protocols import Layer, Part
from neurosim.parts.source import outer_names, python_function, source_of

Equations = dict[Equation, bool]
"""Every equation that a part's methods name, and whether the part's settings let it be called."""

_Settings = tuple[tuple[str, object], ...]
"""The name and the value of each setting of a part."""
_Names = MutableMapping[str, object]
"""What each name in a function stands for, as far as the settings tell."""

_SETTING_TYPES = bool, int, float, str, np.generic
_PATH = object()  # Stands for the argument `path`. Only a function that gets it can call equations.
_UNKNOWN = object()  # Stands for a value that depends on the data.
_EXITS = ast.Return, ast.Raise, ast.Break, ast.Continue


def equations_of(part: Part, units: Layer, method: str = "") -> Equations:
    """Return the equations of a part, in the order in which they were defined.

    `units` is the last layer, whose settings a rule may read. Without a `method`, all methods that
    take the ``path`` are read. A part whose equations are called from elsewhere lists them itself,
    in a method ``equations``.
    """
    list_equations = getattr(part, "equations", None)
    if callable(list_equations):
        return dict(list_equations())
    return _read_methods(part.__class__, _settings(part), _settings(units), method)


def _settings(part: Part) -> _Settings:
    """Return the fields of a part that hold a single value and have no annotation."""
    fields = [(name, getattr(part, name)) for name in _unannotated_fields(part.__class__)]
    return tuple([(name, value) for name, value in fields if isinstance(value, _SETTING_TYPES)])


@functools.cache
def _unannotated_fields(part_class: Any) -> list[str]:
    return [name for name in part_class._fields if name not in annotations(part_class)]


@functools.lru_cache(1024)
def _read_methods(
    part_class: type, settings: _Settings, layer_settings: _Settings, only: str
) -> Equations:
    """Do the work of `equations_of`, once for each class and settings."""
    part, units = SimpleNamespace(**dict(settings)), SimpleNamespace(**dict(layer_settings))
    reader = _EquationFinder()
    for name, method in inspect.getmembers(part_class, inspect.isfunction):
        if only and name != only:
            continue
        if name in ("decide", "learn", "settle"):
            reader.function(method, [part, _PATH, units], reached=True)
        elif name in ("present", "respond") or method.__code__.co_varnames[1:2] == ("path",):
            reader.function(method, [part, _PATH], reached=True)
    return {each: reader.found[each] for each in sorted(reader.found, key=attrgetter("serial"))}


class _EquationFinder:
    """Walks through a method and its helpers, and collects the equations that they call.

    Each method takes `reached`, which is false within code that the settings rule out.
    """

    def __init__(self) -> None:
        self.found: Equations = {}
        self._open: list[object] = []  # The functions being read, to stop at a recursion.

    def function(
        self, function: Callable[..., object], arguments: list[object], reached: bool
    ) -> None:
        """Read a function, given what is known of its first arguments."""
        if function in self._open:
            return
        self._open.append(function)
        code, outer = function.__code__, outer_names(function)
        if source := source_of(function):
            own = dict.fromkeys(code.co_varnames, _UNKNOWN)
            given = zip(code.co_varnames[: code.co_argcount], arguments, strict=False)
            own |= {name: value for name, value in given if name not in source.reassigned}
            self._block(source.tree.body, outer.new_child(own), source.reassigned, reached)
        else:  # Without source, every equation that the function names counts as called.
            for value in (outer.get(name) for name in code.co_names + code.co_freevars):
                self._call(value, [_PATH], reached)
        self._open.pop()

    def _block(
        self, body: Iterable[ast.stmt], names: _Names, reassigned: set[str], reached: bool
    ) -> bool:
        """Read some statements, and return whether the code after them can be reached."""
        for node in body:
            if isinstance(node, ast.If):
                holds = self._test(node.test, names, reached)
                first = self._block(node.body, names, reassigned, reached and holds is not False)
                other = self._block(node.orelse, names, reassigned, reached and holds is not True)
                reached = first or other
            elif isinstance(node, ast.For | ast.While):
                self._read(node.iter if isinstance(node, ast.For) else node.test, names, reached)
                self._block(node.body, names, reassigned, reached)
                self._block(node.orelse, names, reassigned, reached)
            else:
                self._read(node, names, reached)
                if isinstance(node, ast.Assign):
                    _bind(node.targets[0], node.value, names, reassigned)
                reached = reached and not isinstance(node, _EXITS)
        return reached

    def _test(self, node: ast.expr, names: _Names, reached: bool) -> bool | None:
        """Read a condition, and return whether it holds, or None if that depends on the data."""
        self._read(node, names, reached)
        return _truth(node, names)

    def _read(self, node: ast.AST, names: _Names, reached: bool) -> None:
        """Read the calls within an expression or a simple statement."""
        if isinstance(node, ast.IfExp):
            holds = self._test(node.test, names, reached)
            self._read(node.body, names, reached and holds is not False)
            self._read(node.orelse, names, reached and holds is not True)
        elif isinstance(node, ast.BoolOp):
            decisive = isinstance(node.op, ast.Or)  # True ends an `or`, and False ends an `and`.
            for side in node.values:
                if self._test(side, names, reached) is decisive:
                    reached = False
        else:
            if isinstance(node, ast.Call):
                self._call(_value(node.func, names), [_value(a, names) for a in node.args], reached)
            for child in ast.iter_child_nodes(node):
                self._read(child, names, reached)

    def _call(self, called: object, arguments: list[object], reached: bool) -> None:
        """Note the call of an equation, or follow the call of a helper that is given the path."""
        if isinstance(called, Equation):
            self.found[called] = reached or self.found.get(called, False)
            return
        function = python_function(called)
        if function and any(argument is _PATH for argument in arguments):
            self.function(function, arguments, reached)


def _bind(target: ast.expr, value: ast.expr, names: _Names, reassigned: set[str]) -> None:
    """Remember the value of a variable that is assigned only once."""
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        for pair in zip(target.elts, value.elts, strict=False):
            _bind(*pair, names, reassigned)
    elif isinstance(target, ast.Name) and target.id not in reassigned:
        names[target.id] = _value(value, names)


def _truth(node: ast.expr, names: Mapping[str, object]) -> bool | None:
    """Return whether a condition holds, or None if the settings do not decide it."""
    if isinstance(node, ast.BoolOp):
        decisive = isinstance(node.op, ast.Or)
        sides = {_truth(side, names) for side in node.values}
        if decisive in sides:
            return decisive
        return None if None in sides else not decisive
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        holds = _truth(node.operand, names)
        return None if holds is None else not holds
    value = _value(node, names)
    return bool(value) if isinstance(value, _SETTING_TYPES) else None


def _value(node: ast.expr, names: Mapping[str, object]) -> object:
    """Evaluate an expression of settings and constants. Any other expression is `_UNKNOWN`."""
    for each in ast.walk(node):
        unknown = isinstance(each, ast.Name) and names.get(each.id, _UNKNOWN) is _UNKNOWN
        if unknown or isinstance(each, ast.Call):
            return _UNKNOWN
    with suppress(AttributeError, LookupError, TypeError):  # It reads more than settings.
        return eval(compile(ast.Expression(node), "<setting>", "eval"), {}, names)
    return _UNKNOWN
