"""Small operations for compiled loops that Numba alone would not make fast."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, lower_builtin, type_callable

from neurosim.numerics.codegen import scans
from neurosim.numerics.codegen.calls import dimensions, unpack
from neurosim.numerics.codegen.emitter import Registers


def _unpacked(context: Any, builder: Any, signature: Any, values: list[Any]) -> list[Any]:
    return [unpack(context, builder, *each) for each in zip(signature.args, values, strict=True)]


def first_least(row: np.ndarray) -> int:
    """Return the position of the least element, the first among equals; vectorised if compiled."""
    return int(np.argmin(row))


@type_callable(first_least)
def _type_first_least(_: Any) -> Callable[..., Any]:
    return lambda row: types.int64 if dimensions(row) == 1 else None


@lower_builtin(first_least, types.Array)
def _lower_first_least(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
    return scans.first_least(*_unpacked(context, builder, signature, values)).ir


def fill(row: np.ndarray, value: Any) -> None:
    """Set every element of a row; if compiled, a short row takes one masked store."""
    row[:] = value


@type_callable(fill)
def _type_fill(_: Any) -> Callable[..., Any]:
    return lambda row, value: types.none if dimensions(row) == 1 else None


@lower_builtin(fill, types.Array, types.Number)
def _lower_fill(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
    scans.fill(*_unpacked(context, builder, signature, values))
    return context.get_dummy_value()


def list_reaching(row: np.ndarray, level: Any, positions: np.ndarray) -> int:
    """List the positions of the elements that reach a level, and return how many there are."""
    found = [place for place, value in enumerate(row.tolist()) if value >= level]
    positions[: len(found)] = found
    return len(found)


@type_callable(list_reaching)
def _type_list_reaching(_: Any) -> Callable[..., Any]:
    return lambda row, level, positions: types.int64 if dimensions(row) == 1 else None


@lower_builtin(list_reaching, types.Array, types.Number, types.Array)
def _lower_list_reaching(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
    return scans.list_reaching(*_unpacked(context, builder, signature, values)).ir


@intrinsic
def survey(_: Any, row: Any, low: Any, high: Any, largest: Any) -> Any:
    """Widen `low` and `high` to hold a row; return whether its magnitudes are within `largest`."""

    def emit(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        return scans.survey(*_unpacked(context, builder, signature, values)).ir

    return types.boolean(row, low, high, largest), emit


@intrinsic
def prefetch(_: Any, row: Any) -> Any:
    """Have a row on its way from memory, to be used a little later."""

    def emit(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        scans.prefetch(*_unpacked(context, builder, signature, values))
        return context.get_dummy_value()

    return types.none(row), emit


@intrinsic
def rewind(_: Any, path: Any) -> Any:
    """Put every signal's generator back to its ``rewound_state``."""

    def emit(context: Any, builder: Any, _: Any, values: list[Any]) -> Any:
        registers = Registers(builder, values[0], path)
        for name in path.typeof("signals").fields:
            registers.signal(name, "state").set(registers.signal(name, "rewound_state").get())
        return context.get_dummy_value()

    return types.none(path), emit


def borrow(held: Any) -> Any:
    """Return an array, or tuples of arrays, that take no part in reference counting.

    Counting costs an atomic operation for each row view. The caller keeps the arrays alive.
    """
    return held


@type_callable(borrow)
def _type_borrow(_: Any) -> Callable[..., Any]:
    return lambda held: held


@lower_builtin(borrow, types.Any)
def _lower_borrow(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
    def strip(kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            owner = builder.extract_value(value, 0)
            return builder.insert_value(value, owner.type(None), 0)
        for position, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
            stripped = strip(member, builder.extract_value(value, position))
            value = builder.insert_value(value, stripped, position)
        return value

    return strip(signature.args[0], values[0])
