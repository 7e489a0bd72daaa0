"""The expressions of a method: whole numbers, comparisons, indexing, and calls."""

from __future__ import annotations

import ast
import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np

from neurosim.hardware.program.bounds import INT64
from neurosim.hardware.program.memories import Memories, UnsupportedError
from neurosim.hardware.program.statements import Statement, Storage, Writer
from neurosim.hardware.program.values import (
    Value,
    bitwise,
    both,
    constant,
    either,
    equal,
    less,
    maximum,
    minimum,
    negated,
    select,
    truth,
)
from neurosim.hardware.program.views import Layer, OneRow, View
from neurosim.jit.primitives import end_to_end, gapless

_PYTHON: dict[type, Callable[..., Any]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul},
    **{ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod, ast.Div: operator.truediv},
    **{ast.LShift: operator.lshift, ast.RShift: operator.rshift, ast.Pow: operator.pow},
    **{ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor},
    **{ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge},
    **{ast.Eq: operator.eq, ast.NotEq: operator.ne},
}
_COMPARISONS: dict[type, Callable[[Value, Value], Value]] = {
    ast.Lt: less,
    ast.Gt: lambda a, b: less(b, a),
    ast.LtE: lambda a, b: negated(less(b, a)),
    ast.GtE: lambda a, b: negated(less(a, b)),
    ast.Eq: equal,
    ast.NotEq: lambda a, b: negated(equal(a, b)),
}
_BITWISE = {ast.BitAnd: "bit_and", ast.BitOr: "bit_or", ast.BitXor: "bit_xor"}
_SIMPLE: dict[Any, Callable[..., Any]] = {
    len: lambda held: constant(len(held)) if isinstance(held, tuple) else _view(held).length,
    abs: lambda value: abs(number(value)),
    min: lambda *values: functools.reduce(minimum, map(number, values)),
    max: lambda *values: functools.reduce(maximum, map(number, values)),
    np.minimum: lambda first, second: minimum(number(first), number(second)),
    np.maximum: lambda first, second: maximum(number(first), number(second)),
    **dict.fromkeys([int, np.int64], lambda value: number(value)),
    **dict.fromkeys([bool, np.bool_], lambda value: truth(number(value))),
    np.atleast_2d: lambda row: OneRow(row) if _view(row).dimensions == 1 else row,
    **dict.fromkeys([end_to_end, gapless], lambda t: t.row if isinstance(t, OneRow) else t),
}


class Caller(Protocol):
    """Makes the functions that a method calls."""

    memories: Memories

    def call(self, writer: Writer, called: Any, arguments: list[Any], options: Any) -> Any:
        """Write a call, and return what it gives."""


def number(held: Any) -> Value:
    """Return a whole number, and refuse all else."""
    if not isinstance(held, Value):
        what = "a whole array" if isinstance(held, View | OneRow) else f"a {type(held).__name__}"
        raise UnsupportedError(
            f"outside equations, hardware computes on whole numbers, not on {what}"
        )
    return held


def _view(held: Any) -> View | OneRow:
    if not isinstance(held, View | OneRow):
        raise UnsupportedError("only the arrays of parts can be indexed and measured")
    return held


def from_python(held: Any) -> Any:
    """Return whole numbers as constants, and all else as it is."""
    if isinstance(held, tuple):
        return tuple(map(from_python, held))
    return constant(int(held)) if isinstance(held, int | np.integer | np.bool_) else held


def combine(kind: type, first: Any, second: Any) -> Any:
    """Apply one of Python's binary operators or comparisons."""
    if kind not in _PYTHON:
        raise UnsupportedError(f"hardware has no operator {kind.__name__}")
    plain = [x.low if isinstance(x, Value) and x.is_constant else x for x in (first, second)]
    named = kind in (ast.Add, ast.Sub, ast.Mult) and all(isinstance(x, int) for x in plain)
    if all(isinstance(x, int | float | str) for x in plain) and not named:
        return from_python(_PYTHON[kind](*plain))
    first, second = number(first), number(second)
    if kind in _COMPARISONS:
        return _COMPARISONS[kind](first, second)
    if kind in (ast.Add, ast.Sub, ast.Mult):
        return _PYTHON[kind](first, second).within(*INT64)
    if kind in _BITWISE and min(first.low, second.low) >= 0:
        return bitwise(_BITWISE[kind], first, second)
    if kind in (ast.LShift, ast.RShift) and second.is_constant:
        return _PYTHON[kind](first, second.low).within(*INT64)
    if kind in (ast.FloorDiv, ast.Mod) and second.is_constant and (divisor := second.low) > 0:
        offset = -(min(first.low, 0) // divisor)  # C and Verilog round a negative quotient up.
        raised = first + offset * divisor
        return raised % divisor if kind is ast.Mod else raised // divisor - offset
    raise UnsupportedError("this operator needs a positive constant, or belongs in an equation")


class Expressions:
    """Evaluates expressions, and knows each variable's range at the place that it has reached.

    Attributes
    ----------
    names : dict
        What each name stands for. A variable is a `Value` with its range here.
    """

    def __init__(self, writer: Writer, caller: Caller, outer: Any) -> None:
        self.writer, self.caller, self.outer = writer, caller, outer
        self.names: dict[str, Any] = {}

    def value(self, node: Any) -> Any:
        """Return what an expression stands for. Its calls may add statements."""
        match node:
            case ast.Constant(value=held):
                return from_python(held)
            case ast.Name(id=name) if name in self.names:
                return self.names[name]
            case ast.Name(id=name) if name in self.outer:
                return from_python(self.outer[name])
            case ast.Attribute():
                return self._attribute(self.value(node.value), node.attr)
            case ast.Tuple():
                return tuple(self.each(node.elts))
            case ast.Subscript():
                held, last = self.indexed(node)
                return held[number(last).low] if isinstance(held, tuple) else self._pick(held, last)
            case ast.BinOp():
                return combine(type(node.op), *self.each([node.left, node.right]))
            case ast.UnaryOp(op=ast.USub()):
                return combine(ast.Sub, constant(0), self.value(node.operand))
            case ast.UnaryOp(op=ast.Not()):
                return negated(self.test(node.operand))
            case ast.Compare() if len(node.ops) == 1:
                return combine(type(node.ops[0]), *self.each([node.left, *node.comparators]))
            case ast.Compare():
                sides = [node.left, *node.comparators]
                links = zip(sides, node.ops, sides[1:], strict=False)
                return self._chain([ast.Compare(a, [op], [b]) for a, op, b in links], True)
            case ast.BoolOp():
                return self._chain(node.values, isinstance(node.op, ast.And), as_value=True)
            case ast.IfExp():
                options = (functools.partial(self.value, each) for each in (node.body, node.orelse))
                return self._choose(self.test(node.test), *options)
            case ast.Call():
                return self._call(node)
        raise UnsupportedError(f"`{ast.unparse(node)}` has no counterpart in hardware")

    def test(self, node: ast.expr) -> Value:
        """Return a condition as a flag."""
        if isinstance(node, ast.BoolOp):
            return self._chain(node.values, isinstance(node.op, ast.And))
        held = self.value(node)
        return constant(bool(held)) if isinstance(held, float | str) else truth(number(held))

    def each(self, nodes: Sequence[ast.expr]) -> list[Any]:
        """Evaluate in order. What reads the state is kept, if a later call might change that."""
        found = []
        for node in nodes:
            found.append((self.value(node), len(self.writer.body)))
        values = [value for value, _ in found]
        for place, (value, mark) in reversed(list(enumerate(found))):
            stale = mark < len(self.writer.body) and isinstance(value, Value)
            if stale and any(isinstance(v.detail, Storage) and v.detail.life for v in value.walk()):
                earlier: list[Statement] = []
                with self.writer.into(earlier):
                    values[place] = self.writer.named("earlier", value)
                self.writer.body[mark:mark] = earlier
        return values

    def indexed(self, node: ast.Subscript) -> tuple[Any, Any]:
        """Return what a subscript's last index applies to, and that index or pair of ends."""
        held, indices = self.value(node.value), []
        for index in node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]:
            if not isinstance(index, ast.Slice):
                indices.append(self.value(index))
            elif index.step is None:
                indices.append(tuple(end and self.value(end) for end in (index.lower, index.upper)))
            else:
                raise UnsupportedError("a slice may not have a step")
        for index in indices[:-1]:
            held = _view(held).at(number(index))
        if isinstance(held, tuple) and not number(indices[-1]).is_constant:
            raise UnsupportedError("a tuple takes only a constant index")
        return held, indices[-1]

    @contextmanager
    def assuming(self, flag: Value) -> Iterator[None]:
        """Know meanwhile that a flag is set."""
        before = dict(self.names)
        self.assume(flag)
        yield
        self.names = before

    def assume(self, flag: Value, holds: bool = True) -> None:
        """Narrow the ranges of the variables that a condition compares."""
        if flag.kind == "not":
            self.assume(flag.operands[0], not holds)
        elif flag.kind == ("and" if holds else "or"):
            for side in flag.operands:
                self.assume(side, holds)
        elif flag.kind == "less":
            lesser, greater = flag.operands if holds else flag.operands[::-1]
            self._narrow(lesser, lesser.low, greater.high - holds)
            self._narrow(greater, lesser.low + holds, greater.high)
        elif flag.kind == "equal" and not holds and flag.operands[1].is_constant:
            value, other = flag.operands[0], flag.operands[1].low
            self._narrow(
                value, value.low + (value.low == other), value.high - (value.high == other)
            )

    def _narrow(self, value: Value, low: int, high: int) -> None:
        for name, held in self.names.items() if value.kind == "variable" else ():
            if isinstance(held, Value) and held.detail is value.detail:
                self.names[name] = held.within(low, high)

    def _pick(self, held: Any, index: Any) -> Any:
        if not isinstance(index, tuple):
            return _view(held).at(number(index))
        if not isinstance(held, View):
            raise UnsupportedError("only the arrays of parts can be sliced")
        return held.between(*index)

    def _attribute(self, held: Any, name: str) -> Any:
        if isinstance(held, Layer):
            field = self.caller.memories.field(held.name, name)
            return View.of(field) if isinstance(field, Storage) else field
        if isinstance(held, View) and name == "shape":
            return held.length, *held.memory.shape[1 : held.dimensions]
        if isinstance(held, View | Value | OneRow):
            raise UnsupportedError(f"hardware has no .{name} of an array or a number")
        return from_python(getattr(held, name))

    def _chain(self, sides: Sequence[ast.expr], needs_all: bool, as_value: bool = False) -> Value:
        """Evaluate ``and`` or ``or``, each side only if the earlier ones leave the answer open."""
        first = number(self.value(sides[0])) if as_value else self.test(sides[0])
        if len(sides) == 1:
            return first
        rest = functools.partial(self._chain, sides[1:], needs_all, as_value)
        settled = constant(not needs_all) if first.is_flag else first
        options = (rest, lambda: settled) if needs_all else (lambda: settled, rest)
        return self._choose(truth(first), *options)

    def _choose(self, flag: Value, *options: Callable[[], Any]) -> Any:
        if flag.is_constant:
            return options[1 - flag.low]()
        bodies: list[list[Statement]] = [[], []]
        values = []
        for option, body, known in zip(options, bodies, (flag, negated(flag)), strict=True):
            with self.writer.into(body), self.assuming(known):
                values.append(number(option()))
        first, second = values
        if not any(bodies):
            if first.is_flag and second.is_flag and second.high == 0:
                return both(flag, first)
            if first.is_flag and second.is_flag and first.low == 1:
                return either(flag, second)
            return select(flag, first, second)
        chosen = Storage("chosen", min(first.low, second.low), max(first.high, second.high))
        for body, value in zip(bodies, values, strict=True):
            body.append(Statement("assign", [value], [chosen]))
        self.writer.emit("if", flag, body=bodies[0], other=bodies[1])
        return chosen.read()

    def _call(self, node: ast.Call) -> Any:
        called = self.value(node.func)
        given = self.each([*node.args, *(option.value for option in node.keywords)])
        arguments, names = given[: len(node.args)], [option.arg for option in node.keywords]
        if called in _SIMPLE and not names:
            return _SIMPLE[called](*arguments)
        options = dict(zip(names, given[len(node.args) :], strict=True))
        return self.caller.call(self.writer, called, arguments, options)
