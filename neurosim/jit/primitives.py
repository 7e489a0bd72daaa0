"""Small operations for compiled loops that Numba alone would not make fast.

Those on arrays take only roomy ones. Where a part may call one, its Python says what it does, to
the visible step and to exported hardware.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from neurosim.jit.codegen import scans
from neurosim.jit.codegen.arguments import call_kernel
from neurosim.jit.codegen.calls import path_address, unpack
from neurosim.jit.codegen.lanes import INT64, INT128, Cell, Value
from neurosim.jit.codegen.lending import Passed
from neurosim.jit.codegen.rows import Array
from neurosim.jit.record import SIGNAL

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled_as(emit: Callable[..., Any], result: Any) -> Callable[[Function], Function]:
    """Have compiled code replace a function by the instructions that `emit` gives."""

    def register(function: Function) -> Function:
        def typer(*_: Any) -> Any:
            return result

        typer.__wrapped__ = function  # type: ignore[attr-defined]  # For its signature.
        type_callable(function)(lambda _: typer)

        @lower_builtin(function, types.VarArg(types.Any))
        def lower(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
            given = [unpack(context, builder, *e) for e in zip(signature.args, values, strict=True)]
            returned = emit(*(a.as_array() if isinstance(a, Passed) else a for a in given))
            return context.get_dummy_value() if returned is None else returned.ir

        return function

    return register


@compiled_as(partial(scans.first_extreme, Value.minimum), types.int64)
def first_least(row: np.ndarray) -> int:
    """Return the position of the least element, the first among equals."""
    winner, least = 0, row[0]
    for unit in range(1, len(row)):
        if row[unit] < least:
            winner, least = unit, row[unit]
    return winner


@compiled_as(partial(scans.first_extreme, Value.maximum), types.int64)
def first_greatest(row: np.ndarray) -> int:
    """Return the position of the greatest element, the first among equals."""
    winner, greatest = 0, row[0]
    for unit in range(1, len(row)):
        if row[unit] > greatest:
            winner, greatest = unit, row[unit]
    return winner


@compiled_as(scans.next_wrong, types.int64)
def next_wrong(row: np.ndarray, start: int, firing: int, low: Any, high: Any, ties: bool) -> int:
    """Return the position of the next output on the wrong side of its level, or else the length.

    The `firing` one is wrong up to `low`. Others are wrong above `high`, and with `ties` at it.
    """
    for unit in range(start, len(row)):
        s = row[unit]
        if s <= low if unit == firing else s > high or (ties and s == high):
            return unit
    return len(row)


@compiled_as(scans.fill, types.none)
def fill(row: np.ndarray, value: Any) -> None:
    """Set every element of a row."""
    row[:] = value


@compiled_as(scans.add_into, types.none)
def add_into(row: np.ndarray, other: np.ndarray) -> None:
    """Add another row of integers to a row."""
    row[:] += other


@compiled_as(scans.copy_into, types.none)
def copy_into(row: np.ndarray, other: np.ndarray) -> None:
    """Fill a row from the start of another."""
    row[:] = other[: len(row)]


@compiled_as(scans.differ, types.boolean)
def differ(row: np.ndarray, other: np.ndarray) -> bool:
    """Tell whether two rows differ anywhere."""
    return not np.array_equal(row, other)


@compiled_as(scans.repeat, types.none)
def repeat(table: np.ndarray, values: np.ndarray) -> None:
    """Fill each row of a table with one of the values. What follows the table is spoiled."""
    for place in range(len(table)):
        table[place][:] = values[place]


@compiled_as(scans.list_reaching, types.int64)
def list_reaching(row: np.ndarray, level: Any, but: int, positions: np.ndarray) -> int:
    """List the positions of the elements that reach a level, `but` one; return their number."""
    count = 0
    for place in range(len(row)):
        if row[place] >= level and place != but:
            positions[count] = place
            count += 1
    return count


@compiled_as(scans.prefetch, types.none)
def prefetch(array: np.ndarray, index: int) -> None:
    """Have an element or a row on its way from memory, to be used a little later."""


@compiled_as(scans.survey, types.boolean)
def survey(row: np.ndarray, least: np.ndarray, greatest: np.ndarray, largest: float) -> Any:
    """Widen two rows to hold a third; return whether its magnitudes are within `largest`."""


@compiled_as(scans.rescale, types.none)
def rescale(
    scaled: np.ndarray, row: np.ndarray, low: np.ndarray, spans: np.ndarray, clips: bool
) -> None:
    """Store ``(row - low) / spans``. With `clips`, what was finite is kept within [0, 1]."""


@intrinsic
def high_product(_: Any, first: Any, second: Any) -> Any:
    """Return the upper half of the product of two uint64."""

    def emit(context: Any, builder: Any, _: Any, values: list[Any]) -> Any:
        left, right = (Value(builder, builder.zext(value, INT128)) for value in values)
        return (left * right).carry_out(64).to(INT64).ir

    return types.uint64(types.uint64, types.uint64), emit


def _store_by_kernel(block: Value, path: Array, codes: Array, reals: Array) -> None:
    call_kernel(block, path.address(block.builder), [Array(codes.data, reals.shape), reals])


@compiled_as(_store_by_kernel, types.none)
def store_by_kernel(block: int, path: np.ndarray, codes: np.ndarray, reals: np.ndarray) -> None:
    """Call the kernel of an equation that casts a row of reals, on the bytes of some `codes`."""


@intrinsic
def rewind(_: Any, path: Any) -> Any:
    """Put every signal's generator back to its ``rewound_state``."""

    def emit(context: Any, builder: Any, _: Any, values: list[Any]) -> Any:
        signals, fields = path.typeof("signals"), dict(SIGNAL.fields or {})
        for name in signals.fields:
            first = path_address(builder, values[0]) + signals.offset(name)
            state, rewound = (
                Cell.at(first + fields[n][1], INT64) for n in ("state", "rewound_state")
            )
            state.set(rewound.get())
        return context.get_dummy_value()

    return types.none(path), emit


def range_observer(places: Callable[[tuple[Any, ...], int], list[Any]]) -> Any:
    """Return an intrinsic that widens rows of ranges to hold some fields of a network's parts.

    `places` gives the positions of each field's part and of the field, from the classes of all
    parts in a row and the number of hidden layers.
    """

    @intrinsic
    def observe(_: Any, parts: Any, ranges: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, values: list[Any]) -> Any:
            ends = Passed.from_numba(context, builder, ranges, values[1]).as_array()
            listed = []  # The type of each part, and the way to it.
            for at, member in enumerate(parts):
                is_part = isinstance(member, types.BaseNamedTuple)
                listed += (
                    [(member, [at])] if is_part else [(m, [at, n]) for n, m in enumerate(member)]
                )
            classes = tuple(kind.instance_class for kind, _ in listed)
            depth = len(parts[parts.fields.index("hidden")])
            for row, (at, place) in enumerate(places(classes, depth)):
                kind, way = listed[at]
                field = builder.extract_value(values[0], [*way, place])
                table = Passed.from_numba(context, builder, kind[place], field).as_table()
                scans.widen(ends[ends.shape[0].constant(row)], table)
            return context.get_dummy_value()

        return types.none(parts, ranges), emit

    return observe


def gapless(row: np.ndarray) -> np.ndarray:
    """Return a row of a padded table, so typed that loops over it are vectorised."""
    return row


@type_callable(gapless)
def _type_gapless(_: Any) -> Callable[..., Any]:
    return lambda row: row.copy(layout="C")


@lower_builtin(gapless, types.Array)
def _lower_gapless(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
    context.nrt.incref(builder, signature.args[0], values[0])
    return values[0]


def end_to_end(table: np.ndarray) -> np.ndarray:
    """Return a borrowed table without gaps as one row. Numba's ``ravel`` calls out to C."""
    return table.ravel()


@type_callable(end_to_end)
def _type_end_to_end(_: Any) -> Callable[..., Any]:
    return lambda table: table.copy(ndim=1) if table.layout == "C" else None


@lower_builtin(end_to_end, types.Array)
def _lower_end_to_end(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
    table = context.make_array(signature.args[0])(context, builder, values[0])
    shape, strides = (cgutils.pack_array(builder, [n]) for n in (table.nitems, table.itemsize))
    fields = table.meminfo, table.parent, table.nitems, table.itemsize, table.data, shape, strides
    return cgutils.make_anonymous_struct(builder, fields)


def borrow(held: Any) -> Any:
    """Return a roomy array, or tuples of them, that take no part in reference counting.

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
