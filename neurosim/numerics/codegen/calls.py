"""Equations inside Numba: each call becomes LLVM instructions for the build of its `path`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import TypingError, from_dtype, types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from neurosim.numerics.builds import NUMBER_TYPES
from neurosim.numerics.codegen.emitter import Emitter, Registers
from neurosim.numerics.codegen.fixed_rows import IntegerEmitter
from neurosim.numerics.codegen.floating import DoubleEmitter, RoundedEmitter, SingleEmitter
from neurosim.numerics.codegen.lanes import Value
from neurosim.numerics.codegen.rows import Array
from neurosim.numerics.equation import Equation

_EMITTERS: dict[str, type[Emitter]] = {
    "float64": DoubleEmitter,
    "float32": SingleEmitter,
    "rounded": RoundedEmitter,
    "narrow": IntegerEmitter,
    "integer": IntegerEmitter,
}


@functools.cache
def make_callable(equation: Equation) -> None:
    """Teach Numba to compile calls of an equation."""

    @type_callable(equation)
    def typer(_: Any) -> Callable[..., Any]:
        result_type: Any = functools.partial(_result_type, equation)
        names = [f"argument_{position}" for position in range(1 + len(equation.arguments))]
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        parameters = [inspect.Parameter(name, kind) for name in names]
        out = inspect.Parameter("out", kind, default=None)
        result_type.__signature__ = inspect.Signature([*parameters, out])
        return result_type

    @lower_builtin(equation, types.Record, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        passed = zip(signature.args[1:], values[1:], strict=True)
        arguments = [unpack(context, builder, kind, value) for kind, value in passed]
        registers = Registers(builder, values[0], signature.args[0])
        out = arguments.pop() if len(arguments) > len(equation.arguments) else None
        emitter = _EMITTERS[registers.build](registers, equation, arguments)
        if out is not None:
            emitter.emit_layer(out)
        result = emitter.emit() if out is None else None
        return context.get_dummy_value() if result is None else result.ir


def unpack(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """Return an argument of a compiled call as an `Array` or a `Value`."""
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        shape = cgutils.unpack_tuple(builder, array.shape)
        return Array(array.data, [Value(builder, length) for length in shape])
    common = kind if isinstance(kind, types.Float) else types.int64
    return Value(builder, context.cast(builder, value, kind, common))


def _result_type(equation: Equation, path: Any, *kinds: Any, out: Any = None) -> Any:
    name, (_, build) = equation.__name__, path.fields
    if equation.key not in path.typeof(build).fields:
        raise TypingError(f"no part lists {name} among its equations")
    if out is not None and (dimensions(out) != 1 or equation.target is not None):
        raise TypingError(f"out must be a contiguous row, for values that {name} returns")
    for position, (argument, kind) in enumerate(zip(equation.arguments, kinds, strict=True), 1):
        if not 0 <= dimensions(kind) - argument.is_row <= (out is not None):
            wanted = "a contiguous row" if argument.is_row else "a number"
            raise TypingError(f"argument {position} of {name} must be {wanted}")
    if equation.target is not None or out is not None:
        return types.none
    return types.boolean if equation.compares else from_dtype(np.dtype(NUMBER_TYPES[build]))


def dimensions(kind: Any) -> int:
    """Return 0 for a number, the dimensions of a contiguous array, and -1 for all else."""
    if isinstance(kind, types.Array) and kind.layout == "C":
        return int(kind.ndim)
    return 0 if isinstance(kind, types.Number | types.Boolean) else -1
