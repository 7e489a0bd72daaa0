"""A program's functions inlined into one list of statements.

Two kinds of statement are added. A ``scope`` holds a function that returns early, which ``leave``
does. A ``note`` tells, by its detail, which function the statements behind it come from.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from neurosim.hardware.program.statements import Function, Statement, Storage, Writer, walk, writes
from neurosim.hardware.program.values import Value, constant, remade


class Inlining:
    """One call of a function.

    Parameters
    ----------
    writer : Writer
        Receives the statements.
    function : Function
    arguments : list of Value
    results : list of Storage
    owner : str
        With what the names of its variables begin, if not with the function's.
    """

    def __init__(
        self,
        writer: Writer,
        function: Function,
        arguments: Sequence[Value],
        results: list[Storage],
        owner: str = "",
    ) -> None:
        self.writer, self.results, self.owner = writer, results, owner or function.name
        self._given: dict[Storage, Value] = {}
        self._own: dict[Storage, Storage] = {}
        assigned = writes(function.body)
        for parameter, given in zip(function.parameters, arguments, strict=True):
            if parameter.shape:
                indices = (self._steady(f"{parameter.name}_row", index) for index in given.operands)
                self._given[parameter] = given.detail.row(*indices)
            elif parameter in assigned:
                writer.assign(self._variable(parameter), given)
            else:
                self._given[parameter] = self._steady(parameter.name, given)
        writer.emit("note", detail=function)
        self._scope = Statement("scope")
        returns = [each for each in walk(function.body) if each.kind == "return"]
        self._last = function.body[-1] if function.body else None
        if any(each is not self._last for each in returns):
            writer.body.append(self._scope)
            with writer.into(self._scope.body):
                self._block(function.body)
        else:
            self._block(function.body)

    def _steady(self, name: str, given: Value) -> Value:
        """Return a value that the function cannot change."""
        is_local = given.kind == "variable" and not given.detail.life
        return given if is_local else self.writer.named(f"{self.owner}_{name}", given)

    def _variable(self, held: Storage) -> Storage:
        if held.life:
            return held
        return self._own.setdefault(held, replace(held, name=f"{self.owner}_{held.name}"))

    def _place(self, memory: Storage, indices: Sequence[Value]) -> tuple[Storage, list[Value]]:
        """Return the memory and the indices that those of a parameter stand for."""
        if memory not in self._given:
            return memory, list(indices)
        row = self._given[memory]
        return row.detail, [*row.operands[:-1], row.operands[-1] + indices[0]]

    def _value(self, value: Value) -> Value:
        operands, detail = [self._value(operand) for operand in value.operands], value.detail
        if value.kind == "variable":
            return self._given.get(detail) or replace(value, detail=self._variable(detail))
        if value.kind in ("load", "row"):
            memory, indices = self._place(detail, operands)
            return replace(value, operands=tuple(indices), detail=memory)
        if value.kind == "call":
            # A cast goes by the name of its signal, within the equation that makes it.
            owner = f"{self.owner}_{detail.results[0].signal}" * detail.name.startswith("to_")
            result = Storage(owner or detail.name, value.low, value.high, is_temporary=True)
            Inlining(self.writer, detail, operands, [result], owner)
            return result.read()
        return remade(value, operands) if operands else constant(value.low)

    def _block(self, body: list[Statement]) -> None:
        for each in body:
            if each.kind == "while":  # Its test may need statements, in every turn.
                with self.writer.into(self.writer.emit("while", constant(1)).body):
                    self.writer.emit("if", self._value(each.values[0]), other=[Statement("break")])
                    self._block(each.body)
            else:
                self._statement(each, [self._value(value) for value in each.values])

    def _statement(self, each: Statement, values: list[Any]) -> None:
        if each.kind == "return":
            for result, value in zip(self.results, values, strict=True):
                self.writer.assign(result, value)
            if each is not self._last:
                self.writer.emit("leave", detail=self._scope)
        elif each.kind == "call":
            # A result with several sources is no temporary, and must not be an argument's variable.
            kept = [replace(r, name=f"{each.detail.name}_{r.name}") for r in each.detail.results]
            for result in kept:
                result.is_temporary = sum(s.kind == "return" for s in walk(each.detail.body)) == 1
            Inlining(self.writer, each.detail, values, kept)
            self.writer.emit("note", detail=Function(self.owner, ""))
            for target, result in zip(each.targets, kept, strict=True):
                self.writer.assign(self._variable(target), result.read())
        elif each.targets and each.targets[0].shape:
            memory, indices = self._place(each.targets[0], values[:-1])
            self.writer.assign(memory, *indices, values[-1])
        else:
            targets = map(self._variable, each.targets)
            copy = self.writer.emit(each.kind, *values, to=targets, detail=each.detail)
            for body, into in (each.body, copy.body), (each.other, copy.other):
                with self.writer.into(into):
                    self._block(body)
