"""Which equations a network's parts call, read from their methods with their settings filled in."""

import ast
import functools
import inspect
from collections.abc import Iterable, Mapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np

from neurosim.equations.equation import Equation
from neurosim.parts.fields import annotations
from neurosim.parts.source import outer_names, python_function, source_of

Equations = dict[Equation, bool]
"""Every equation that a part's methods can call, and whether they do with these settings."""

_SETTINGS = bool, int, float, str, np.generic
_PATH, _UNKNOWN = object(), object()
_EXITS = ast.Return, ast.Raise, ast.Break, ast.Continue


def equations_of(part: Any, units: Any, method: str = "") -> Equations:
    """Return the equations of a part, in the order in which they were defined.

    They are those of one `method`, or else of all that take the `path`. A part whose equations are
    called from elsewhere lists them itself, in a method ``equations``.
    """
    if callable(getattr(part, "equations", None)):
        return dict(part.equations())
    return _derive(part.__class__, _settings(part), _settings(units), method)


def _settings(part: Any) -> tuple[tuple[str, Any], ...]:
    values = ((name, part[place]) for place, name in _unmarked(part.__class__))
    return tuple([entry for entry in values if isinstance(entry[1], _SETTINGS)])


@functools.cache
def _unmarked(kind: Any) -> list[tuple[int, str]]:
    return [(place, n) for place, n in enumerate(kind._fields) if n not in annotations(kind)]


@functools.lru_cache(1024)
def _derive(kind: type, own: Any, of_units: Any, only: str) -> Equations:
    part, units, reader = SimpleNamespace(**dict(own)), SimpleNamespace(**dict(of_units)), _Reader()
    # Where each method of the loop takes the path, and the units.
    given = {"decide": [part, _PATH, units], "learn": [part, _PATH, units]}
    given |= {"settle": given["learn"], "present": [part, _PATH], "respond": [part, _PATH]}
    for name, method in inspect.getmembers(kind, inspect.isfunction):
        takes_path = name in given or method.__code__.co_varnames[1:2] == ("path",)
        if takes_path and only in ("", name):
            reader.function(method, given.get(name, [part, _PATH]), reached=True)
    return dict(sorted(reader.found.items(), key=lambda entry: entry[0].serial))


class _Reader:
    """Goes through all the code, and knows of each piece whether the settings let it be reached."""

    def __init__(self) -> None:
        self.found: Equations = {}
        self._open: list[Any] = []

    def function(self, function: Any, arguments: list[Any], reached: bool) -> None:
        if function in self._open:
            return
        self._open.append(function)
        code, outer = function.__code__, outer_names(function)
        if source := source_of(function):
            own = dict.fromkeys(code.co_varnames, _UNKNOWN)
            given = zip(code.co_varnames[: code.co_argcount], arguments, strict=False)
            own |= {name: value for name, value in given if name not in source.reassigned}
            self._block(source.tree.body, outer.new_child(own), source.reassigned, reached)
        else:  # Without source, all that it names counts as called.
            for value in (outer.get(name) for name in code.co_names + code.co_freevars):
                self._call(value, [_PATH], reached)
        self._open.pop()

    def _block(self, body: Iterable[Any], names: Any, varying: set[str], reached: bool) -> bool:
        """Read statements, and return whether their end is reached."""
        for node in body:
            if isinstance(node, ast.If):
                holds = self._test(node.test, names, reached)
                first = self._block(node.body, names, varying, reached and holds is not False)
                other = self._block(node.orelse, names, varying, reached and holds is not True)
                reached = first or other
            elif isinstance(node, ast.For | ast.While):
                self._read(node.iter if isinstance(node, ast.For) else node.test, names, reached)
                self._block(node.body, names, varying, reached)
                self._block(node.orelse, names, varying, reached)
            else:
                self._read(node, names, reached)
                if isinstance(node, ast.Assign):
                    _bind(node.targets[0], node.value, names, varying)
                reached = reached and not isinstance(node, _EXITS)
        return reached

    def _test(self, node: ast.expr, names: Any, reached: bool) -> bool | None:
        self._read(node, names, reached)
        return _truth(node, names)

    def _read(self, node: ast.AST, names: Any, reached: bool) -> None:
        if isinstance(node, ast.IfExp):
            holds = self._test(node.test, names, reached)
            self._read(node.body, names, reached and holds is not False)
            self._read(node.orelse, names, reached and holds is not True)
        elif isinstance(node, ast.BoolOp):
            for side in node.values:
                decided = self._test(side, names, reached) is isinstance(node.op, ast.Or)
                reached = reached and not decided
        else:
            if isinstance(node, ast.Call):
                self._call(_value(node.func, names), [_value(a, names) for a in node.args], reached)
            for child in ast.iter_child_nodes(node):
                self._read(child, names, reached)

    def _call(self, called: Any, arguments: list[Any], reached: bool) -> None:
        if isinstance(called, Equation):
            self.found[called] = reached or self.found.get(called, False)
        elif (function := python_function(called)) and any(a is _PATH for a in arguments):
            self.function(function, arguments, reached)


def _bind(target: ast.expr, value: ast.expr, names: Any, varying: set[str]) -> None:
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        for pair in zip(target.elts, value.elts, strict=False):
            _bind(*pair, names, varying)
    elif isinstance(target, ast.Name) and target.id not in varying:
        names[target.id] = _value(value, names)


def _truth(node: ast.expr, names: Mapping[str, Any]) -> bool | None:
    """Return whether a condition holds, or None if the settings do not decide it."""
    if isinstance(node, ast.BoolOp):
        sides, decisive = {_truth(s, names) for s in node.values}, isinstance(node.op, ast.Or)
        return decisive if decisive in sides else None if None in sides else not decisive
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return None if (holds := _truth(node.operand, names)) is None else not holds
    return bool(value) if isinstance(value := _value(node, names), _SETTINGS) else None


def _value(node: ast.expr, names: Mapping[str, Any]) -> Any:
    """Evaluate an expression that calls nothing, and reads only settings and constants."""
    for each in ast.walk(node):
        unknown = isinstance(each, ast.Name) and names.get(each.id, _UNKNOWN) is _UNKNOWN
        if unknown or isinstance(each, ast.Call):
            return _UNKNOWN
    with suppress(AttributeError, LookupError, TypeError):  # It reads more than settings.
        return eval(compile(ast.Expression(node), "<setting>", "eval"), {}, names)
    return _UNKNOWN
