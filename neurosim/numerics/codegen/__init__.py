"""Equations inside Numba: each call becomes LLVM instructions for the build of its `path`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import TypingError, from_dtype, types
from numba.extending import intrinsic, lower_builtin, type_callable

from neurosim.numerics.builds import NUMBER_TYPES
from neurosim.numerics.codegen.emitter import Emitter, Registers, Row
from neurosim.numerics.codegen.fixed import IntegerEmitter, NarrowEmitter
from neurosim.numerics.codegen.floating import DoubleEmitter, RoundedEmitter, SingleEmitter
from neurosim.numerics.codegen.lanes import Value
from neurosim.numerics.equation import Equation

_EMITTERS: dict[str, type[Emitter]] = {
    "float64": DoubleEmitter,
    "float32": SingleEmitter,
    "rounded": RoundedEmitter,
    "narrow": NarrowEmitter,
    "integer": IntegerEmitter,
}


@functools.cache
def make_callable(equation: Equation) -> None:
    """Teach Numba to compile calls of an equation."""

    @type_callable(equation)
    def typer(_: Any) -> Callable[..., Any]:
        result_type: Any = functools.partial(_result_type, equation)
        names = [f"argument_{position}" for position in range(1 + len(equation.arguments))]
        parameters = [inspect.Parameter(n, inspect.Parameter.POSITIONAL_OR_KEYWORD) for n in names]
        result_type.__signature__ = inspect.Signature(parameters)
        return result_type

    @lower_builtin(equation, types.Record, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        arguments: list[Value | Row] = []
        for kind, value in zip(signature.args[1:], values[1:], strict=True):
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder, value)
                arguments.append(Row(array.data, Value(builder, array.nitems)))
            else:
                common = kind if isinstance(kind, types.Float) else types.int64
                arguments.append(Value(builder, context.cast(builder, value, kind, common)))
        registers = Registers(builder, values[0], signature.args[0])
        result = _EMITTERS[registers.build](registers, equation, arguments).emit()
        return context.get_dummy_value() if result is None else result.ir


def _result_type(equation: Equation, path: Any, *kinds: Any) -> Any:
    _, build = path.fields
    if equation.key not in path.typeof(build).fields:
        raise TypingError(f"no part lists {equation.__name__} among its equations")
    for position, (argument, kind) in enumerate(zip(equation.arguments, kinds, strict=True), 1):
        is_row = isinstance(kind, types.Array) and kind.ndim == 1 and kind.layout == "C"
        if not (is_row if argument.is_row else isinstance(kind, types.Number)):
            wanted = "a contiguous row" if argument.is_row else "a number"
            raise TypingError(f"argument {position} of {equation.__name__} must be {wanted}")
    if equation.target is not None:
        return types.none
    return types.boolean if equation.compares else from_dtype(np.dtype(NUMBER_TYPES[build]))


@intrinsic
def rewind(_: Any, path: Any) -> Any:
    """Put every signal's generator back to its ``rewound_state``."""

    def emit(context: Any, builder: Any, _: Any, values: list[Any]) -> Any:
        registers = Registers(builder, values[0], path)
        for name in path.typeof("signals").fields:
            registers.signal(name, "state").set(registers.signal(name, "rewound_state").get())
        return context.get_dummy_value()

    return types.none(path), emit


@intrinsic
def borrow(_: Any, held: Any) -> Any:
    """Return an array, or tuples of arrays, that take no part in reference counting.

    Counting costs an atomic operation for each row view. The caller keeps the arrays alive.
    """

    def emit(context: Any, builder: Any, _: Any, values: list[Any]) -> Any:
        def strip(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.Array):
                owner = builder.extract_value(value, 0)
                return builder.insert_value(value, owner.type(None), 0)
            for position, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
                stripped = strip(member, builder.extract_value(value, position))
                value = builder.insert_value(value, stripped, position)
            return value

        return strip(held, values[0])

    return held(held), emit
