"""Translating the Python expressions in a part's method.

An expression may stand for a whole number, which is a `Value`, or for anything in `views`. It may
also stand for a tuple of those, or for a plain Python object such as a setting or a function.
"""

from __future__ import annotations

import ast
import functools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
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
from neurosim.hardware.program.views import OneRow, PartName, View
from neurosim.jit.primitives import end_to_end, gapless

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Div: operator.truediv,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.Pow: operator.pow,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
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
# The functions of Python and NumPy that a method may call, each with its translation.
_BUILT_INS: dict[object, Callable[..., object]] = {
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
    """Writes the calls that a method makes. `Calls` is one, and itself needs this module."""

    memories: Memories

    def call(
        self, writer: Writer, called: object, arguments: list[object], options: dict[str, object]
    ) -> object:
        """Write a call with some arguments and keyword `options`, and return what it gives."""


def number(held: object) -> Value:
    """Return what an expression stands for if that is a whole number, and otherwise refuse it."""
    if not isinstance(held, Value):
        what = "a whole array" if isinstance(held, View | OneRow) else f"a {type(held).__name__}"
        raise UnsupportedError(
            f"outside equations, hardware computes on whole numbers, not on {what}"
        )
    return held


def read_by(value: Value) -> list[Storage]:
    """Return the variables and arrays that a value reads."""
    return [part.detail for part in value.walk() if isinstance(part.detail, Storage)]


def _view(held: object) -> View | OneRow:
    """Return what an expression stands for if that is an array, and otherwise refuse it."""
    if not isinstance(held, View | OneRow):
        raise UnsupportedError("only the arrays of parts can be indexed and measured")
    return held


def from_python(held: object) -> object:
    """Turn Python's whole numbers into constants, also within a tuple. All else stays as it is."""
    if isinstance(held, tuple):
        return tuple(map(from_python, held))
    return constant(int(held)) if isinstance(held, int | np.integer | np.bool_) else held


def combine(kind: type, first: object, second: object) -> object:
    """Apply a binary operator or a comparison, whose `kind` is a class such as ``ast.Add``."""
    if kind not in _OPERATORS:
        raise UnsupportedError(f"hardware has no operator {kind.__name__}")
    plain = [x.low if isinstance(x, Value) and x.is_constant else x for x in (first, second)]
    # Python can combine two settings. But `Value` does so itself where a name may survive: n + 0.
    may_keep_name = kind in (ast.Add, ast.Sub, ast.Mult) and all(isinstance(x, int) for x in plain)
    if all(isinstance(x, int | float | str) for x in plain) and not may_keep_name:
        return from_python(_OPERATORS[kind](*plain))
    first, second = number(first), number(second)
    if kind in _COMPARISONS:
        return _COMPARISONS[kind](first, second)
    if kind in (ast.Add, ast.Sub, ast.Mult):
        return _OPERATORS[kind](first, second).within(*INT64)
    if kind in _BITWISE and min(first.low, second.low) >= 0:
        return bitwise(_BITWISE[kind], first, second)
    if kind in (ast.LShift, ast.RShift) and second.is_constant:
        return _OPERATORS[kind](first, second.low).within(*INT64)
    if kind in (ast.FloorDiv, ast.Mod) and second.is_constant and second.low > 0:
        # C and Verilog round a negative quotient up, so the dividend is first made positive.
        divisor = second.low
        offset = -(min(first.low, 0) // divisor)
        raised = first + offset * divisor
        return raised % divisor if kind is ast.Mod else raised // divisor - offset
    raise UnsupportedError(
        "outside equations, hardware divides and shifts only by a positive constant, and takes "
        "bits only of numbers that are not negative"
    )


class ExpressionReader:
    """Translates expressions, and tracks each variable's range at the current place in a method.

    Parameters
    ----------
    writer : Writer
        Takes the statements that calls and conditions need.
    caller : Caller
    outer : mapping
        The names that the method sees beside its own, such as its module's globals.

    Attributes
    ----------
    names : dict
        What each local name stands for. A variable is a `Value` with its range at this place.
    """

    def __init__(self, writer: Writer, caller: Caller, outer: Mapping[str, object]) -> None:
        self.writer, self.caller, self.outer = writer, caller, outer
        self.names: dict[str, object] = {}

    def value(self, node: ast.expr) -> object:
        """Return what an expression stands for. Its calls may add statements."""
        match node:
            case ast.Constant():
                return from_python(node.value)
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
                return self._chain(
                    [ast.Compare(a, [op], [b]) for a, op, b in links], needs_all=True
                )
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

    def each(self, nodes: Sequence[ast.expr]) -> list[object]:
        """Translate several expressions, with Python's order from left to right.

        A later expression may add a call that changes the state. So an earlier value that reads the
        state is then copied to a variable before that call.
        """
        values, marks = [], []
        for node in nodes:
            values.append(self.value(node))
            marks.append(len(self.writer.body))
        for place in reversed(range(len(nodes))):
            value, mark = values[place], marks[place]
            is_followed = mark < len(self.writer.body)
            if is_followed and isinstance(value, Value) and any(s.life for s in read_by(value)):
                earlier: list[Statement] = []
                with self.writer.into(earlier):
                    values[place] = self.writer.named("earlier", value)
                self.writer.body[mark:mark] = earlier
        return values

    def indexed(self, node: ast.Subscript) -> tuple[object, object]:
        """Split ``a[i, j]`` into ``a[i]`` and ``j``. A slice comes back as a pair of its ends."""
        held = self.value(node.value)
        indices: list[object] = []
        for index in node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]:
            if not isinstance(index, ast.Slice):
                indices.append(self.value(index))
            elif index.step is None:
                ends = index.lower, index.upper
                indices.append(tuple(self.value(end) if end else None for end in ends))
            else:
                raise UnsupportedError("a slice may not have a step")
        for leading in indices[:-1]:
            held = _view(held).at(number(leading))
        if isinstance(held, tuple) and not number(indices[-1]).is_constant:
            raise UnsupportedError("a tuple takes only a constant index")
        return held, indices[-1]

    @contextmanager
    def assuming(self, flag: Value) -> Iterator[None]:
        """Within the ``with`` block, narrow the variables' ranges to where a flag is set."""
        before = dict(self.names)
        self.assume(flag)
        yield
        self.names = before

    def assume(self, flag: Value, holds: bool = True) -> None:
        """Narrow the ranges of the variables in a condition, given whether it `holds`."""
        if flag.kind == "not":
            self.assume(flag.operands[0], not holds)
        elif flag.kind == ("and" if holds else "or"):
            for side in flag.operands:
                self.assume(side, holds)
        elif flag.kind == "less":
            lesser, greater = flag.operands if holds else flag.operands[::-1]
            gap = 1 if holds else 0  # The opposite of "a < b" is "b <= a".
            self._narrow(lesser, lesser.low, greater.high - gap)
            self._narrow(greater, lesser.low + gap, greater.high)
        elif flag.kind == "equal" and not holds and flag.operands[1].is_constant:
            value, excluded = flag.operands[0], flag.operands[1].low
            low = value.low + 1 if value.low == excluded else value.low
            high = value.high - 1 if value.high == excluded else value.high
            self._narrow(value, low, high)

    def _narrow(self, value: Value, low: int, high: int) -> None:
        """If a value is just a variable, narrow the range of every name that stands for it."""
        if value.kind != "variable":
            return
        for name, held in self.names.items():
            if isinstance(held, Value) and held.detail is value.detail:
                self.names[name] = held.within(low, high)

    def _pick(self, held: object, index: object) -> object:
        """Return ``held[index]``, where a pair of ends stands for a slice."""
        if not isinstance(index, tuple):
            return _view(held).at(number(index))
        if not isinstance(held, View):
            raise UnsupportedError("only the arrays of parts can be sliced")
        return held.between(*index)

    def _attribute(self, held: object, name: str) -> object:
        """Return ``held.name``: a part's field, an array's shape, or a plain object's attribute."""
        if isinstance(held, PartName):
            field = self.caller.memories.field(held.name, name)
            return View.of(field) if isinstance(field, Storage) else field
        if isinstance(held, View) and name == "shape":
            return held.length, *held.memory.shape[1 : held.dimensions]
        if isinstance(held, View | Value | OneRow):
            raise UnsupportedError(f"hardware has no .{name} of an array or a number")
        return from_python(getattr(held, name))

    def _chain(self, sides: Sequence[ast.expr], needs_all: bool, as_value: bool = False) -> Value:
        """Translate ``and`` if it `needs_all` sides, and otherwise ``or``.

        As in Python, a side runs only if the earlier ones leave the answer open. With `as_value`,
        the result is the deciding side's own value, and not just a flag.
        """
        first = number(self.value(sides[0])) if as_value else self.test(sides[0])
        if len(sides) == 1:
            return first
        rest = functools.partial(self._chain, sides[1:], needs_all, as_value)
        settled = constant(not needs_all) if first.is_flag else first
        if needs_all:
            return number(self._choose(truth(first), rest, lambda: settled))
        return number(self._choose(truth(first), lambda: settled, rest))

    def _choose(
        self, flag: Value, if_set: Callable[[], object], otherwise: Callable[[], object]
    ) -> object:
        """Translate ``if_set() if flag else otherwise()``, where only the chosen side may run."""
        if flag.is_constant:
            return if_set() if flag.low else otherwise()
        options = if_set, otherwise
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

    def _call(self, node: ast.Call) -> object:
        """Translate a call of a built-in function, an equation or a helper."""
        called = self.value(node.func)
        given = self.each([*node.args, *(option.value for option in node.keywords)])
        arguments, option_values = given[: len(node.args)], given[len(node.args) :]
        if called in _BUILT_INS and not node.keywords:
            return _BUILT_INS[called](*arguments)
        names = [str(option.arg) for option in node.keywords]
        options = dict(zip(names, option_values, strict=True))
        return self.caller.call(self.writer, called, arguments, options)
