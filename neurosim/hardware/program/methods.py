"""The statements of a method: assignments, branches and loops."""

from __future__ import annotations

import ast
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from neurosim.hardware.program.bounds import ENDLESS
from neurosim.hardware.program.expressions import Caller, Expressions, combine, number
from neurosim.hardware.program.memories import UnsupportedError
from neurosim.hardware.program.statements import Statement, Storage, Writer
from neurosim.hardware.program.values import Value, constant, make
from neurosim.hardware.program.views import View
from neurosim.parts.fields import Life
from neurosim.parts.source import Source, assigned_in


class Method(Expressions):
    """Reads one method or helper, with the parts' settings filled in.

    Attributes
    ----------
    returned : list
        What each ``return`` gives.
    """

    def __init__(
        self, writer: Writer, caller: Caller, outer: Any, source: Source, key: Any
    ) -> None:
        super().__init__(writer, caller, outer)
        self.source, self.key, self.bounds = source, key, caller.memories.bounds
        self.variables: dict[str, Storage] = {}
        self.returned: list[Any] = []
        self._turns: list[int] = []  # Of each loop that is open.
        self._left: list[bool] = []  # Whether a break leaves it.

    def block(self, body: Iterable[ast.stmt]) -> bool:
        """Read statements, and return whether their end is reached."""
        for node in body:
            try:
                if not self._statement(node):
                    return False
            except UnsupportedError as error:
                place = f'File "{self.source.file}", line {node.lineno}, in {self.source.tree.name}'
                raise ValueError(f"{place}: {error}, so it cannot be exported") from None
        return True

    def variable(self, name: str, value: Value, turns: int = 0) -> Storage:
        """Return the variable of a name, with room for a value."""
        low, high = self.bounds.take((self.key, name), value, turns)
        variable = self.variables.setdefault(name, Storage(name, low, high))
        variable.low, variable.high = low, high
        return variable

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Expr():
                self.value(node.value)
            case ast.Assign():
                value = self.value(node.value)
                for target in node.targets:
                    self._assign(target, value)
                    value = self.value(target) if len(node.targets) > 1 else value
            case ast.AugAssign():
                self._update(node)
            case ast.If():
                return self._branch(node)
            case ast.For(orelse=[]):
                return self._for(node)
            case ast.While(orelse=[]):
                return self._while(node)
            case ast.Return():
                self.returned.append(value := node.value and self.value(node.value))
                given = value if isinstance(value, tuple) else [value]
                self.writer.emit("return", *(each for each in given if isinstance(each, Value)))
                return False
            case ast.Break() | ast.Continue() if self._turns and self._turns[-1]:
                self._left[-1] |= isinstance(node, ast.Break)
                self.writer.emit("break" if isinstance(node, ast.Break) else "continue")
                return False
            case _ if not isinstance(node, ast.Pass):
                first_line = ast.unparse(node).partition("\n")[0]
                raise UnsupportedError(f"`{first_line}` has no counterpart in hardware")
        return True

    def _assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self._bind(target.id, value)
        elif isinstance(target, ast.Subscript):
            self._store(*self.indexed(target), lambda _: value)
        elif isinstance(target, ast.Tuple) and isinstance(value, tuple):
            # All on the right are read before any on the left is written.
            names, values = [assigned_in(each) for each in target.elts], list(value)
            for place, each in enumerate(values):
                earlier = [self.variables.get(name) for own in names[:place] for name in own]
                stores = not all(names[:place])
                if isinstance(each, Value) and any(
                    v.detail in earlier or (stores and v.kind in ("load", "variable"))
                    for v in each.walk()
                    if isinstance(v.detail, Storage)
                ):
                    values[place] = self.writer.named("earlier", each)
            for own, each in zip(target.elts, values, strict=True):
                self._assign(own, each)
        else:
            raise UnsupportedError(f"`{ast.unparse(target)}` cannot be assigned to")

    def _bind(self, name: str, value: Any) -> None:
        if isinstance(value, View):  # Its indices may change while the name stands for it.
            unit = tuple(self._kept(f"{name}_row", index) for index in value.unit)
            start, length = self._kept("start", value.start), self._kept("count", value.length)
            value = replace(value, unit=unit, start=start, length=length)
        elif isinstance(value, tuple):
            value = tuple(self._kept(name, v) if isinstance(v, Value) else v for v in value)
        if not isinstance(value, Value):
            if name in self.source.reassigned and any(self._turns):
                raise UnsupportedError(f"{name} changes in a loop, so it must be a whole number")
            self.names[name] = value
            return
        feeds_itself = any(v.detail is self.variables.get(name, self) for v in value.walk())
        variable = self.variable(name, value, self._all_turns() * feeds_itself * any(self._turns))
        variable.is_temporary = name not in self.source.reassigned and not self._turns
        self.writer.assign(variable, value)
        self.names[name] = make("variable", (), value.low, value.high, variable)
        if value.is_constant:
            self.names[name] = value

    def _kept(self, name: str, value: Value) -> Value:
        steady = value.kind == "variable" and not value.detail.life
        steady = steady and value.detail.name not in self.source.reassigned
        return value if steady else self.writer.named(name, value)

    def _all_turns(self) -> int:
        return math.prod(filter(None, self._turns))

    def _update(self, node: ast.AugAssign) -> None:
        kind, change = type(node.op), self.value(node.value)
        if isinstance(node.target, ast.Subscript):
            self._store(*self.indexed(node.target), lambda k: _entry(change, k), kind)
        else:
            self._assign(node.target, combine(kind, self.value(node.target), change))

    def _store(self, view: Any, index: Any, source: Any, kind: type | None = None) -> None:
        """Write an element, or each of a slice, with an operator if there is a `kind`."""
        if not isinstance(view, View) or view.dimensions != 1:
            raise UnsupportedError("only elements and slices of a row can be assigned to")
        if view.base.life is Life.CONSTANT or not view.base.origin:
            raise UnsupportedError(f"{view.base.name} is constant")
        if isinstance(index, tuple):
            row = view.between(*index)
            with self.writer.count("k", row.length, "row") as k:
                self._store(row, k, lambda _: _entry(source(k), k), kind)
            return
        value = number(source(index))
        value = combine(kind, view.at(number(index)), value) if kind else value
        feeds_itself = any(v.detail is view.memory for v in value.walk())
        self.caller.memories.stored(view.base, value, ENDLESS * feeds_itself)
        if view.base.low < view.base.high:
            self.writer.assign(view.memory, *view.indices(number(index)), value)

    def _branch(self, node: ast.If) -> bool:
        flag = self.test(node.test)
        if flag.is_constant:
            return self.block(node.body if flag.low else node.orelse)
        statement, before, ends = self.writer.emit("if", flag), self.names, []
        for body, into, holds in (
            (node.body, statement.body, True),
            (node.orelse, statement.other, False),
        ):
            self.names = dict(before)
            self.assume(flag, holds)
            with self.writer.into(into):
                ends += [self.names] if self.block(body) else []
        if len(ends) == 2:
            self.names = {
                n: self._merged(n, ends[0].get(n), ends[1].get(n)) for n in ends[0] | ends[1]
            }
        elif ends:
            self.names = ends[0]
        return bool(ends)

    def _merged(self, name: str, first: Any, second: Any) -> Any:
        if first is second or first is None or second is None:
            return first if second is None else second
        if not (isinstance(first, Value) and isinstance(second, Value)):
            raise UnsupportedError(f"{name} differs between branches, so it must be a whole number")
        low, high = min(first.low, second.low), max(first.high, second.high)
        return make("variable", (), low, high, self.variables[name])

    def _for(self, node: ast.For) -> bool:
        call = node.iter
        if isinstance(call, ast.Call) and self.value(call.func) is range and len(call.args) < 3:
            over, ends = None, [constant(0), *map(number, self.each(call.args))][-2:]
        elif isinstance(over := self.value(call), View):
            ends = [constant(0), over.length]
        elif isinstance(over, tuple):
            return self._unrolled(node, over)
        else:
            raise UnsupportedError("a loop goes over a range without a step, an array or a tuple")
        (start, stop), name = ends, "k" if over else ast.unparse(node.target)
        if start.low >= stop.high:
            return True
        changing = {self.variables.get(each) for each in assigned_in(node)}
        if any(
            v.detail.life or v.detail in changing
            for v in stop.walk()
            if isinstance(v.detail, Storage)
        ):
            stop = self.writer.named("count", stop)
        if not over and assigned_in(node).count(name) > 1:
            raise UnsupportedError(f"the loop assigns to its own counter, {name}")
        counter = Storage(name, start.low, stop.high - 1)
        loop = self.writer.emit("for", start, stop, to=[counter])
        with self.writer.into(loop.body), self._loop(node, stop.high - start.low):
            if over:
                self._assign(node.target, over.at(counter.read()))
            else:
                self.names[name], self.variables[name] = counter.read(), counter
            self.block(node.body)
        if not over:
            self.names.pop(name, None)
            del self.variables[name]
        return True

    def _unrolled(self, node: ast.For, items: tuple[Any, ...]) -> bool:
        self._turns.append(0)
        reached = True
        for item in items:
            self._assign(node.target, item)
            if not (reached := self.block(node.body)):
                break
        self._turns.pop()
        return reached

    def _while(self, node: ast.While) -> bool:
        loop = self.writer.emit("while", constant(1))
        with self.writer.into(loop.body), self._loop(node, ENDLESS):
            flag = self.test(node.test)
            if not loop.body:
                loop.values = [flag]
            elif not flag.low:
                self.writer.emit("if", flag, other=[Statement("break")])
            self.assume(flag)
            if flag.high:
                self.block(node.body)
            ends = self._left[-1] or not flag.low
        return ends

    @contextmanager
    def _loop(self, node: ast.stmt, turns: int) -> Iterator[None]:
        """Forget, within a loop and after it, what is known of the variables that it assigns."""

        def forget() -> None:
            for name in assigned_in(node):
                if name in self.variables:
                    self.names[name] = self.variables[name].read()

        forget()
        before = dict(self.names)
        self._turns.append(turns)
        self._left.append(False)
        yield
        self.names = before
        forget()
        del self._turns[-1], self._left[-1]


def _entry(source: Any, k: Value) -> Any:
    return source.at(k) if isinstance(source, View) else source
