"""Teaching Numba to compile the call of an equation, as a jump to the kernel that `path` names."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import TypingError, types
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import lower_builtin, type_callable

from neurosim.equations.equation import Equation
from neurosim.jit.codegen.arguments import call_kernel
from neurosim.jit.codegen.lanes import BIT, DOUBLE, INT64, Cell, IRValue
from neurosim.jit.codegen.lending import NumbaArray, lent
from neurosim.jit.codegen.rows import count_up


@functools.cache
def make_callable(equation: Equation) -> None:
    """Teach Numba to compile calls of an equation."""

    @type_callable(equation)
    def typer(_: object) -> Callable[..., types.Type]:
        result_type: Any = functools.partial(_result_type, equation)
        names = [f"argument_{position}" for position in range(1 + len(equation.arguments))]
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        parameters = [inspect.Parameter(name, kind) for name in names]
        keywords = ["out", "among"] if equation.takes_list else ["out"]
        parameters += [inspect.Parameter(name, kind, default=None) for name in keywords]
        result_type.__signature__ = inspect.Signature(parameters)  # Numba binds keywords by it.
        return result_type

    @lower_builtin(equation, types.Record, types.VarArg(types.Any))
    def lower(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> ir.Value:
        passed = zip(signature.args[1:], values[1:], strict=True)
        arguments = [unpack(context, builder, kind, value) for kind, value in passed]
        call = _CallSite(context, equation, signature.args[0], path_address(builder, values[0]))
        count = len(equation.arguments)
        result = call(arguments[:count], *arguments[count:])
        return context.get_dummy_value() if signature.return_type == types.none else result.ir


class _CallSite:
    """One place where compiled code calls an equation."""

    def __init__(
        self, context: BaseContext, equation: Equation, record: types.Record, path: IRValue
    ) -> None:
        self.context, self.equation, self.record, self.path = context, equation, record, path
        self.number = context.get_value_type(record.typeof("number"))
        table = Cell.at(path + record.offset("kernels"), INT64).get_invariant()
        self.block = Cell.at(table + 8 * _position(equation, record), INT64).get_invariant()
        with path.builder.if_then(self.block.equals(0).ir, likely=False):
            cause = (
                f"the equation {equation.__name__} is called, but was taken to be unused with "
                "these settings: list it as in use in the part's equations()"
            )
            context.call_conv.return_user_exc(path.builder, ValueError, (cause,))

    def __call__(self, arguments: list[Any], out: Any = None, among: Any = None) -> Any:
        """Emit one call of the kernel, or a loop that calls it for each unit."""
        if among:
            return self._once(arguments, [among.shape[0].minimum(out.shape[0]), among.address], out)
        each = [
            isinstance(given, NumbaArray) and len(given.shape) > int(declared.is_row)
            for given, declared in zip(arguments, self.equation.arguments, strict=True)
        ]
        counts = [
            given.shape[0] for given, per_unit in zip(arguments, each, strict=True) if per_unit
        ]
        if out:
            counts.append(out.shape[0])
        if not counts:
            return self._once(arguments)
        units = functools.reduce(IRValue.minimum, counts)
        if self.equation.is_layered:
            return self._once(arguments, [units], out)
        assert out is not None
        for unit in count_up(units.constant(0), units):
            result = self._once(
                [a.of(unit) if per_unit else a for a, per_unit in zip(arguments, each, strict=True)]
            )
            out.cell_of(unit).set(result.to(out.element))
        return None

    def _once(
        self, arguments: list[Any], layer: Sequence[IRValue] = (), out: Any = None
    ) -> IRValue:
        """Emit a call of the kernel. `layer` holds the words that say which units it covers."""
        equation, given = self.equation, list(zip(arguments, self.equation.arguments, strict=True))
        written = out if equation.target is None else arguments[equation.target.position]
        arrays = [
            (a, self._type_of(k.signal, k.kind)) for a, k in given if isinstance(a, NumbaArray)
        ]
        if out:
            arrays.append((out, self._type_of(equation.result.signal)))
        with lent(self.context, arrays, written) as roomy:
            values = [
                roomy.pop(0) if isinstance(a, NumbaArray) else self._number(a, k.kind)
                for a, k in given
            ]
            words = [*layer, *values, *roomy]
            result = call_kernel(
                self.block, self.path, words, INT64 if equation.compares else self.number
            )
        return result.to(BIT) if equation.compares else result

    def _number(self, value: IRValue, kind: str) -> IRValue:
        """Convert a single argument to the type in which the kernel takes it."""
        return value.to(self.number if kind == "code" else self._type_of("", kind))

    def _type_of(self, signal: str, kind: str = "code") -> ir.Type:
        """Return the type of the elements of an array that the kernel takes."""
        if kind != "code":
            return DOUBLE if kind == "real" else INT64
        rows = self.record.typeof("rows")
        known = signal in rows.fields  # It is missing if no equation reads the argument.
        return self.context.get_value_type(rows.typeof(signal)) if known else self.number


def path_address(builder: ir.IRBuilder, path: ir.Value) -> IRValue:
    """Return where a compiled `path` lies."""
    return IRValue(builder, builder.ptrtoint(path, INT64))


def unpack(
    context: BaseContext, builder: ir.IRBuilder, kind: types.Type, value: ir.Value
) -> NumbaArray | IRValue:
    """Return an argument of a compiled call as a `NumbaArray` array or a `IRValue`."""
    if isinstance(kind, types.Array):
        return NumbaArray.from_numba(context, builder, kind, value)
    common = kind if isinstance(kind, types.Float) else types.int64
    return IRValue(builder, context.cast(builder, value, kind, common))


def _position(equation: Equation, record: types.Record) -> int:
    """Return the index of an equation in the tables of kernels."""
    for name in record.typeof("equations").fields:
        position, _, key = name.partition("_")
        if key == equation.key:
            return int(position)
    raise TypingError(
        f"the equation {equation.__name__} is called from code that neurosim could not read: "
        "give the part a method equations() that lists it"
    )


def _result_type(
    equation: Equation,
    path: types.Record,
    *given: types.Type,
    out: types.Type | None = None,
    among: types.Type | None = None,
) -> types.Type:
    """Check the types of the arguments in a call of an equation, and return that of its result."""
    name, stores = equation.__name__, equation.target is not None
    _position(equation, path)
    if stores and out is not None:
        raise TypingError(f"the equation {name} stores a row, so it takes no out=")
    if not stores and (out is not None or equation.is_layered) and _dimensions(out) != 1:
        raise TypingError(f"out= must be a row, to receive what {name} returns for each unit")
    if equation.takes_list and among != types.int64[::1]:
        raise TypingError(f"among= must be a row of int64 that lists the units for {name}")
    may_add_units = out is not None and not equation.is_layered
    for position, (argument, kind) in enumerate(zip(equation.arguments, given, strict=True), 1):
        surplus = _dimensions(kind) - int(argument.is_row) - int(argument.per_unit)
        if not (surplus == 0 or (surplus == 1 and may_add_units)):
            wanted = "a row" if argument.is_row else "a number"
            if argument.per_unit:
                wanted += " for each unit"
            raise TypingError(f"argument {position} of {name}, after the path, must be {wanted}")
    if stores or out is not None:
        return types.none
    return types.boolean if equation.compares else path.typeof("number")


def _dimensions(kind: types.Type | None) -> int:
    """Return 0 for a number, the dimensions of an array, and -1 for all else."""
    if isinstance(kind, types.Array):
        return int(kind.ndim)
    return 0 if isinstance(kind, types.Number | types.Boolean) else -1
