"""Inlining a program's functions into one list of statements, since hardware has no calls.

Two new kinds of statement arise. A ``scope`` holds the body of a function that may return early,
and a ``leave`` jumps to the end of that scope. A ``note`` only says which function the statements
after it come from, so that wires and comments can be named after it.
"""

from collections.abc import Sequence
from dataclasses import replace

from neurosim.hardware.program.statements import Function, Statement, Storage, Writer, walk, writes
from neurosim.hardware.program.values import Value, constant, remade


def inline(
    writer: Writer,
    function: Function,
    arguments: Sequence[Value],
    results: list[Storage],
    prefix: str = "",
) -> None:
    """Write the statements of one call of a function, and of all that the function calls.

    Parameters
    ----------
    writer : Writer
        The writer that receives the statements.
    function : Function
        The function to inline.
    arguments : sequence of Value
        A value for each of the function's parameters.
    results : list of Storage
        The variables that receive what the function returns.
    prefix : str, optional
        The start of the names of the function's variables. The default is the function's name.
    """
    _InlinedCall(writer, function, results, prefix or function.name).write(arguments)


class _InlinedCall:
    """Copies the body of a function for one call, with fresh variables and the call's arguments."""

    def __init__(
        self, writer: Writer, function: Function, results: list[Storage], prefix: str
    ) -> None:
        self.writer, self.function, self.results, self.prefix = writer, function, results, prefix
        self._arguments: dict[Storage, Value] = {}
        self._copies: dict[Storage, Storage] = {}
        self._scope = Statement("scope")
        self._last = function.body[-1] if function.body else None

    def write(self, arguments: Sequence[Value]) -> None:
        """Bind the parameters to the arguments, and copy the body."""
        writer, function = self.writer, self.function
        assigned = writes(function.body)
        for parameter, given in zip(function.parameters, arguments, strict=True):
            if parameter.shape:
                indices = (self._frozen(f"{parameter.name}_row", index) for index in given.operands)
                self._arguments[parameter] = given.detail.row(*indices)
            elif parameter in assigned:
                writer.assign(self._variable(parameter), given)
            else:
                self._arguments[parameter] = self._frozen(parameter.name, given)
        writer.emit("note", detail=function)
        if any(statement is not self._last for statement in _returns(function)):
            writer.body.append(self._scope)
            with writer.into(self._scope.body):
                self._copy_body(function.body)
        else:
            self._copy_body(function.body)

    def _frozen(self, name: str, given: Value) -> Value:
        """Return an argument as it is at the call, whatever the function changes afterwards."""
        is_callers_local = given.kind == "variable" and not given.detail.life
        return given if is_callers_local else self.writer.named(f"{self.prefix}_{name}", given)

    def _variable(self, variable: Storage) -> Storage:
        """Return this call's copy of a local variable. The network's variables are not copied."""
        if variable.life:
            return variable
        copy = replace(variable, name=f"{self.prefix}_{variable.name}")
        return self._copies.setdefault(variable, copy)

    def _element(self, memory: Storage, indices: Sequence[Value]) -> tuple[Storage, list[Value]]:
        """Return the real memory and indices of an element, which may lie in a row parameter."""
        if memory not in self._arguments:
            return memory, list(indices)
        row = self._arguments[memory]
        *unit, first_column = row.operands
        return row.detail, [*unit, first_column + indices[0]]

    def _value(self, value: Value) -> Value:
        """Copy an expression, and inline the functions that it calls."""
        operands = [self._value(operand) for operand in value.operands]
        if value.kind == "variable":
            argument = self._arguments.get(value.detail)
            return argument or replace(value, detail=self._variable(value.detail))
        if value.kind in ("load", "row"):
            memory, indices = self._element(value.detail, operands)
            return replace(value, operands=tuple(indices), detail=memory)
        if value.kind == "call":
            called = value.detail
            name = called.name
            if name.startswith("to_"):  # A cast is named after its equation and its signal.
                name = f"{self.prefix}_{called.results[0].signal}"
            result = Storage(name, value.low, value.high, is_temporary=True)
            inline(self.writer, called, operands, [result], name)
            return result.read()
        return remade(value, operands) if operands else constant(value.low)

    def _copy_body(self, body: list[Statement]) -> None:
        """Copy a list of statements."""
        for statement in body:
            if statement.kind == "while":
                # The test may need statements in every turn, so it moves into an endless loop.
                with self.writer.into(self.writer.emit("while", constant(1)).body):
                    test = self._value(statement.values[0])
                    self.writer.emit("if", test, other=[Statement("break")])
                    self._copy_body(statement.body)
            else:
                self._copy(statement, [self._value(value) for value in statement.values])

    def _copy(self, statement: Statement, values: list[Value]) -> None:
        """Copy one statement, whose `values` have been copied already."""
        writer = self.writer
        if statement.kind == "return":
            for result, value in zip(self.results, values, strict=True):
                writer.assign(result, value)
            if statement is not self._last:
                writer.emit("leave", detail=self._scope)
        elif statement.kind == "call":
            # The results get variables of their own, since a target may also be an argument.
            called = statement.detail
            is_assigned_once = len(_returns(called)) == 1
            results = [
                replace(result, name=f"{called.name}_{result.name}", is_temporary=is_assigned_once)
                for result in called.results
            ]
            inline(writer, called, values, results)
            writer.emit("note", detail=Function(self.prefix, ""))
            for target, result in zip(statement.targets, results, strict=True):
                writer.assign(self._variable(target), result.read())
        elif statement.targets and statement.targets[0].shape:
            memory, indices = self._element(statement.targets[0], values[:-1])
            writer.assign(memory, *indices, values[-1])
        else:
            targets = map(self._variable, statement.targets)
            copy = writer.emit(statement.kind, *values, to=targets, detail=statement.detail)
            with writer.into(copy.body):
                self._copy_body(statement.body)
            with writer.into(copy.other):
                self._copy_body(statement.other)


def _returns(function: Function) -> list[Statement]:
    """Return all ``return`` statements of a function."""
    return [statement for statement in walk(function.body) if statement.kind == "return"]
