"""Equations inside Numba: each call goes to the kernel that its `path` names."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import TypingError, types
from numba.extending import lower_builtin, type_callable

from neurosim.equations.equation import Equation
from neurosim.jit.codegen.arguments import call_kernel
from neurosim.jit.codegen.lanes import BIT, DOUBLE, INT64, Cell, Value
from neurosim.jit.codegen.lending import Passed, lent
from neurosim.jit.codegen.rows import count_up


@functools.cache
def make_callable(equation: Equation) -> None:
    """Teach Numba to compile calls of an equation."""

    @type_callable(equation)
    def typer(_: Any) -> Callable[..., Any]:
        result_type: Any = functools.partial(_result_type, equation)
        names = [f"argument_{position}" for position in range(1 + len(equation.arguments))]
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        parameters = [inspect.Parameter(name, kind) for name in names]
        options = [inspect.Parameter(name, kind, default=None) for name in ("out", "among")]
        result_type.__signature__ = inspect.Signature(
            parameters + options[: 1 + equation.takes_list]
        )
        return result_type

    @lower_builtin(equation, types.Record, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        passed = zip(signature.args[1:], values[1:], strict=True)
        arguments = [unpack(context, builder, kind, value) for kind, value in passed]
        call = _Call(context, equation, signature.args[0], path_address(builder, values[0]))
        count = len(equation.arguments)
        result = call(arguments[:count], *arguments[count:])
        return context.get_dummy_value() if signature.return_type == types.none else result.ir


class _Call:
    """One place where compiled code calls an equation."""

    def __init__(self, context: Any, equation: Equation, record: Any, path: Value) -> None:
        self.context, self.equation, self.record, self.path = context, equation, record, path
        self.number = context.get_value_type(record.typeof("number"))
        table = Cell.at(path + record.offset("kernels"), INT64).get_invariant()
        self.block = Cell.at(table + 8 * _position(equation, record), INT64).get_invariant()
        with path.builder.if_then(self.block.equals(0).ir, likely=False):
            cause = f"{equation.__name__} is called, but was taken to be unused with these settings"
            context.call_conv.return_user_exc(path.builder, ValueError, (cause,))

    def __call__(self, arguments: list[Any], out: Any = None, among: Any = None) -> Any:
        if among:
            return self._once(arguments, [among.shape[0].minimum(out.shape[0]), among.address], out)
        given = zip(arguments, self.equation.arguments, strict=True)
        each = [isinstance(a, Passed) and len(a.shape) > kind.is_row for a, kind in given]
        counts = [a.shape[0] for a, own in zip([*arguments, out], [*each, out], strict=True) if own]
        if not counts:
            return self._once(arguments)
        units = functools.reduce(Value.minimum, counts)
        if self.equation.is_layered:
            return self._once(arguments, [units], out)
        assert out is not None
        for unit in count_up(units.constant(0), units):
            result = self._once(
                [a.of(unit) if own else a for a, own in zip(arguments, each, strict=True)]
            )
            out.cell_of(unit).set(result.to(out.element))
        return None

    def _once(self, arguments: list[Any], layer: Sequence[Value] = (), out: Any = None) -> Value:
        equation, given = self.equation, list(zip(arguments, self.equation.arguments, strict=True))
        written = out if equation.target is None else arguments[equation.target.value]
        arrays = [(a, self._type_of(k.signal, k.kind)) for a, k in given if isinstance(a, Passed)]
        arrays += [(out, self._type_of(equation.result.signal))] if out else []
        with lent(self.context, arrays, written) as roomy:
            values = [
                roomy.pop(0) if isinstance(a, Passed) else self._number(a, k.kind) for a, k in given
            ]
            words = [*layer, *values, *roomy]
            result = call_kernel(
                self.block, self.path, words, INT64 if equation.compares else self.number
            )
        return result.to(BIT) if equation.compares else result

    def _number(self, value: Value, kind: str) -> Value:
        return value.to(self.number if kind == "code" else self._type_of("", kind))

    def _type_of(self, signal: str, kind: str = "code") -> ir.Type:
        if kind != "code":
            return DOUBLE if kind == "real" else INT64
        rows = self.record.typeof("rows")
        known = signal in rows.fields  # That of an argument which no equation reads is not.
        return self.context.get_value_type(rows.typeof(signal)) if known else self.number


def path_address(builder: ir.IRBuilder, path: ir.Value) -> Value:
    """Return where a compiled `path` lies."""
    return Value(builder, builder.ptrtoint(path, INT64))


def unpack(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Return an argument of a compiled call as a `Passed` array or a `Value`."""
    if isinstance(kind, types.Array):
        return Passed.from_numba(context, builder, kind, value)
    common = kind if isinstance(kind, types.Float) else types.int64
    return Value(builder, context.cast(builder, value, kind, common))


def _position(equation: Equation, record: Any) -> int:
    for name in record.typeof("equations").fields:
        position, _, key = name.partition("_")
        if key == equation.key:
            return int(position)
    raise TypingError(
        f"{equation.__name__} is called where no part's method shows it: list it in equations()"
    )


def _result_type(
    equation: Equation, path: Any, *kinds: Any, out: Any = None, among: Any = None
) -> Any:
    name, stores = equation.__name__, equation.target is not None
    _position(equation, path)
    if (out is not None or (equation.is_layered and not stores)) and (
        dimensions(out) != 1 or stores
    ):
        raise TypingError(f"out must be a row, for values that {name} returns")
    if equation.takes_list and among != types.int64[::1]:
        raise TypingError(f"among must be a row of int64 that lists the units for {name}")
    for position, (argument, kind) in enumerate(zip(equation.arguments, kinds, strict=True), 1):
        spare = dimensions(kind) - argument.is_row - argument.per_unit
        if not 0 <= spare <= (out is not None and not equation.is_layered):
            wanted = ("a number", "a row")[argument.is_row] + " for each unit" * argument.per_unit
            raise TypingError(f"argument {position} of {name} must be {wanted}")
    if stores or out is not None:
        return types.none
    return types.boolean if equation.compares else path.typeof("number")


def dimensions(kind: Any) -> int:
    """Return 0 for a number, the dimensions of an array, and -1 for all else."""
    if isinstance(kind, types.Array):
        return int(kind.ndim)
    return 0 if isinstance(kind, types.Number | types.Boolean) else -1
