"""Translating the Python statements in a part's method: assignments, branches and loops."""

from __future__ import annotations

import ast
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from neurosim.hardware.program.bounds import ENDLESS
from neurosim.hardware.program.expressions import Caller, ExpressionReader, combine, number, read_by
from neurosim.hardware.program.memories import UnsupportedError
from neurosim.hardware.program.statements import Statement, Storage, Writer
from neurosim.hardware.program.values import Value, constant, make
from neurosim.hardware.program.views import View
from neurosim.parts.fields import Life
from neurosim.parts.source import ParsedFunction, assigned_in


@dataclass
class _OpenLoop:
    """A loop whose body is being translated. One that is written out item by item has 0 `turns`."""

    turns: int
    has_break: bool = False


class Method(ExpressionReader):
    """Translates the body of one method or helper, with the parts' settings filled in.

    The methods for statements return whether execution can go on to the next statement.

    Parameters
    ----------
    writer, caller, outer
        As for `ExpressionReader`.
    source : ParsedFunction
        The method's syntax tree.
    key : hashable
        Identifies this function among the `Bounds`, from one translation to the next.

    Attributes
    ----------
    variables : dict of str to Storage
        The variable behind each local name that holds a number.
    returned : list
        What each ``return`` statement gives.
    """

    def __init__(
        self,
        writer: Writer,
        caller: Caller,
        outer: Mapping[str, object],
        source: ParsedFunction,
        key: Hashable,
    ) -> None:
        super().__init__(writer, caller, outer)
        self.source, self.key, self.bounds = source, key, caller.memories.bounds
        self.variables: dict[str, Storage] = {}
        self.returned: list[object] = []
        self._loops: list[_OpenLoop] = []

    def block(self, body: Iterable[ast.stmt]) -> bool:
        """Translate some statements, and return whether execution can reach their end."""
        for node in body:
            try:
                if not self._statement(node):
                    return False
            except UnsupportedError as error:
                place = f'File "{self.source.file}", line {node.lineno}, in {self.source.tree.name}'
                raise ValueError(
                    f"{place}: this line cannot be exported, because {error}"
                ) from None
        return True

    def variable(self, name: str, value: Value, turns: int = 0) -> Storage:
        """Return the variable for a local name, with its range widened to hold a value."""
        low, high = self.bounds.take((self.key, name), value, turns)
        variable = self.variables.setdefault(name, Storage(name, low, high))
        variable.low, variable.high = low, high
        return variable

    def _statement(self, node: ast.stmt) -> bool:
        """Translate one statement."""
        match node:
            case ast.Expr():
                self.value(node.value)
            case ast.Assign():
                value = self.value(node.value)
                for target in node.targets:
                    self._assign(target, value)
                    if len(node.targets) > 1:  # In a = b = f(a), b takes what a now holds.
                        value = self.value(target)
            case ast.AugAssign():
                self._update(node)
            case ast.If():
                return self._branch(node)
            case ast.For(orelse=[]):
                return self._for(node)
            case ast.While(orelse=[]):
                return self._while(node)
            case ast.Return():
                value = self.value(node.value) if node.value else None
                self.returned.append(value)
                given = value if isinstance(value, tuple) else [value]
                self.writer.emit("return", *(each for each in given if isinstance(each, Value)))
                return False
            case ast.Break() | ast.Continue() if self._loops and self._loops[-1].turns:
                self._loops[-1].has_break |= isinstance(node, ast.Break)
                self.writer.emit("break" if isinstance(node, ast.Break) else "continue")
                return False
            case _ if not isinstance(node, ast.Pass):
                first_line = ast.unparse(node).partition("\n")[0]
                raise UnsupportedError(f"`{first_line}` has no counterpart in hardware")
        return True

    def _assign(self, target: ast.expr, value: object) -> None:
        """Assign to a name, an element, a slice, or a tuple of those."""
        if isinstance(target, ast.Name):
            self._bind(target.id, value)
        elif isinstance(target, ast.Subscript):
            self._store(*self.indexed(target), lambda _: value)
        elif isinstance(target, ast.Tuple) and isinstance(value, tuple):
            self._unpack(target.elts, list(value))
        else:
            raise UnsupportedError(f"`{ast.unparse(target)}` cannot be assigned to")

    def _unpack(self, targets: list[ast.expr], values: list[object]) -> None:
        """Translate ``a, b = x, y``, in which all values are read before any target is written."""
        names = [assigned_in(target) for target in targets]  # An element of an array has none.
        for place, value in enumerate(values):
            if not isinstance(value, Value):
                continue
            written = [self.variables.get(name) for own in names[:place] for name in own]
            follows_a_store = not all(names[:place])
            if any(follows_a_store or source in written for source in read_by(value)):
                values[place] = self.writer.named("earlier", value)
        for target, value in zip(targets, values, strict=True):
            self._assign(target, value)

    def _bind(self, name: str, value: object) -> None:
        """Assign to a local name. Only a number needs a variable in the program."""
        if isinstance(value, View):  # Its indices may change while the name stands for it.
            unit = tuple(self._snapshot(f"{name}_row", index) for index in value.unit)
            start, length = (
                self._snapshot("start", value.start),
                self._snapshot("count", value.length),
            )
            value = replace(value, unit=unit, start=start, length=length)
        elif isinstance(value, tuple):
            value = tuple(self._snapshot(name, v) if isinstance(v, Value) else v for v in value)
        if not isinstance(value, Value):
            if name in self.source.reassigned and self._is_in_loop:
                raise UnsupportedError(f"{name} changes in a loop, so it must be a whole number")
            self.names[name] = value
            return
        feeds_itself = self._is_in_loop and self.variables.get(name) in read_by(value)
        turns = math.prod(loop.turns for loop in self._loops if loop.turns) if feeds_itself else 0
        variable = self.variable(name, value, turns)
        variable.is_temporary = name not in self.source.reassigned and not self._loops
        self.writer.assign(variable, value)
        self.names[name] = make("variable", (), value.low, value.high, variable)
        if value.is_constant:
            self.names[name] = value

    def _snapshot(self, name: str, value: Value) -> Value:
        """Return a value that later assignments cannot change, by copying it if need be."""
        is_local = value.kind == "variable" and not value.detail.life
        if is_local and value.detail.name not in self.source.reassigned:
            return value
        return self.writer.named(name, value)

    @property
    def _is_in_loop(self) -> bool:
        """Whether the current statement may run more than once."""
        return any(loop.turns for loop in self._loops)

    def _update(self, node: ast.AugAssign) -> None:
        """Translate an assignment with an operator, such as ``total += term``."""
        kind, change = type(node.op), self.value(node.value)
        if isinstance(node.target, ast.Subscript):
            self._store(*self.indexed(node.target), lambda k: _entry(change, k), kind)
        else:
            self._assign(node.target, combine(kind, self.value(node.target), change))

    def _store(
        self,
        view: object,
        index: object,
        source: Callable[[Value], object],
        kind: type | None = None,
    ) -> None:
        """Store into an element, or into each element of a slice.

        `source` gives the value for an index. With an operator's `kind`, that value is combined
        with the element's old one.
        """
        if not isinstance(view, View) or view.dimensions != 1:
            raise UnsupportedError("only elements and slices of a row can be assigned to")
        if view.base.life is Life.CONSTANT or not view.base.origin:
            raise UnsupportedError(f"{view.base.name} is constant")
        if isinstance(index, tuple):
            row = view.between(*index)
            with self.writer.count("k", row.length, "row") as k:
                self._store(row, k, lambda _: _entry(source(k), k), kind)
            return
        position = number(index)
        value = number(source(position))
        if kind:
            value = number(combine(kind, view.at(position), value))
        turns = ENDLESS if view.memory in read_by(value) else 0
        self.caller.memories.stored(view.base, value, turns)
        if view.base.low < view.base.high:  # A field with only one possible value needs no store.
            self.writer.assign(view.memory, *view.indices(position), value)

    def _branch(self, node: ast.If) -> bool:
        """Translate an ``if``. When settings decide it, only the chosen side is kept."""
        flag = self.test(node.test)
        if flag.is_constant:
            return self.block(node.body if flag.low else node.orelse)
        statement, before = self.writer.emit("if", flag), self.names
        endings = []  # The names at the end of each side that does not jump away.
        for body, into, holds in (
            (node.body, statement.body, True),
            (node.orelse, statement.other, False),
        ):
            self.names = dict(before)
            self.assume(flag, holds)
            with self.writer.into(into):
                if self.block(body):
                    endings.append(self.names)
        if len(endings) == 2:
            first, second = endings
            self.names = {
                name: self._merged(name, first.get(name), second.get(name))
                for name in first | second
            }
        elif endings:
            [self.names] = endings
        return bool(endings)

    def _merged(self, name: str, first: object, second: object) -> object:
        """Return what a name stands for after an ``if``, from its meanings in the two sides."""
        if first is second or first is None or second is None:
            return first if second is None else second
        if not (isinstance(first, Value) and isinstance(second, Value)):
            raise UnsupportedError(f"{name} differs between branches, so it must be a whole number")
        low, high = min(first.low, second.low), max(first.high, second.high)
        return make("variable", (), low, high, self.variables[name])

    def _for(self, node: ast.For) -> bool:
        """Translate a ``for`` over a range, an array or a tuple."""
        call = node.iter
        if isinstance(call, ast.Call) and self.value(call.func) is range and len(call.args) < 3:
            ends = [number(end) for end in self.each(call.args)]
            start, stop = ends if len(ends) == 2 else (constant(0), ends[0])
            self._counted(node, start, stop, over=None)
            return True
        items = self.value(call)
        if isinstance(items, tuple):
            return self._unrolled(node, items)
        if not isinstance(items, View):
            raise UnsupportedError(
                "a loop must go over a range without a step, an array or a tuple"
            )
        self._counted(node, constant(0), items.length, over=items)
        return True

    def _counted(self, node: ast.For, start: Value, stop: Value, over: View | None) -> None:
        """Write a counting loop, whose variable is the counter or an entry `over` an array."""
        if start.low >= stop.high:
            return
        name = "k" if over else ast.unparse(node.target)
        changing = {self.variables.get(each) for each in assigned_in(node)}
        if any(source.life or source in changing for source in read_by(stop)):
            stop = self.writer.named("count", stop)  # Python reads the end only once.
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

    def _unrolled(self, node: ast.For, items: tuple[object, ...]) -> bool:
        """Translate a loop over a tuple, by writing out its body for each item."""
        self._loops.append(_OpenLoop(turns=0))
        reached = True
        for item in items:
            self._assign(node.target, item)
            reached = self.block(node.body)
            if not reached:
                break
        self._loops.pop()
        return reached

    def _while(self, node: ast.While) -> bool:
        """Translate a ``while``. A test that needs statements moves into the loop, as a break."""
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
            can_end = self._loops[-1].has_break or not flag.low
        return can_end

    @contextmanager
    def _loop(self, node: ast.stmt, turns: int) -> Iterator[None]:
        """Open a loop. In and after it, the variables that it assigns have their full range."""

        def forget() -> None:
            for name in assigned_in(node):
                if name in self.variables:
                    self.names[name] = self.variables[name].read()

        forget()
        before = dict(self.names)
        self._loops.append(_OpenLoop(turns))
        yield
        self.names = before
        forget()
        self._loops.pop()


def _entry(source: object, k: Value) -> object:
    """Return element `k` of a row. A single number serves for every element, as in NumPy."""
    return source.at(k) if isinstance(source, View) else source
