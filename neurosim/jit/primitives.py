"""Small operations for compiled loops that Numba alone would not make fast.

Compiled code replaces each function by hand-written vector instructions, which need roomy arrays.
If parts may call a function, it also has a Python body with the same result. The visible step runs
that body, and the export translates it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature
from numba.extending import intrinsic, lower_builtin, type_callable

from neurosim.jit.codegen import scans
from neurosim.jit.codegen.arguments import call_kernel
from neurosim.jit.codegen.calls import path_address, unpack
from neurosim.jit.codegen.lanes import INT64, INT128, Cell, IRValue
from neurosim.jit.codegen.lending import NumbaArray
from neurosim.jit.codegen.rows import Array
from neurosim.jit.record import SIGNAL_ENTRY

Function = TypeVar("Function", bound=Callable[..., Any])
Intrinsic = tuple[Signature, Callable[..., ir.Value]]
"""What Numba wants of an intrinsic: its signature, and the function that emits it."""


def compiled_as(
    emit: Callable[..., IRValue | None], result: types.Type
) -> Callable[[Function], Function]:
    """Make compiled code replace a function by what `emit` emits, which has the type `result`."""

    def register(function: Function) -> Function:
        def typer(*_: types.Type) -> types.Type:
            return result

        typer.__wrapped__ = function  # type: ignore[attr-defined]  # For its signature.
        type_callable(function)(lambda _: typer)

        @lower_builtin(function, types.VarArg(types.Any))
        def lower(
            context: BaseContext,
            builder: ir.IRBuilder,
            signature: Signature,
            values: list[ir.Value],
        ) -> ir.Value:
            given = [unpack(context, builder, *e) for e in zip(signature.args, values, strict=True)]
            returned = emit(*(a.as_array() if isinstance(a, NumbaArray) else a for a in given))
            return context.get_dummy_value() if returned is None else returned.ir

        return function

    return register


@compiled_as(partial(scans.first_extreme, IRValue.minimum), types.int64)
def first_least(row: np.ndarray) -> int:
    """Return the position of the least element, the first among equals."""
    winner, least = 0, row[0]
    for unit in range(1, len(row)):
        if row[unit] < least:
            winner, least = unit, row[unit]
    return winner


@compiled_as(partial(scans.first_extreme, IRValue.maximum), types.int64)
def first_greatest(row: np.ndarray) -> int:
    """Return the position of the greatest element, the first among equals."""
    winner, greatest = 0, row[0]
    for unit in range(1, len(row)):
        if row[unit] > greatest:
            winner, greatest = unit, row[unit]
    return winner


@compiled_as(scans.next_wrong, types.int64)
def next_wrong(
    row: np.ndarray, start: int, firing: int, low: float, high: float, ties: bool
) -> int:
    """Return the position of the next output on the wrong side of its level, or else the length.

    The search begins at `start`. The unit `firing` should fire, so its output is wrong if it is at
    most `low`. Any other output is wrong if it is above `high`, or with `ties` if it equals `high`.
    """
    for unit in range(start, len(row)):
        s = row[unit]
        if s <= low if unit == firing else s > high or (ties and s == high):
            return unit
    return len(row)


@compiled_as(scans.fill, types.none)
def fill(row: np.ndarray, value: float) -> None:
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
    """Fill each row of a table with one of the values. It may overwrite the spare room."""
    for place in range(len(table)):
        table[place][:] = values[place]


@compiled_as(scans.list_reaching, types.int64)
def list_reaching(row: np.ndarray, level: float, but: int, positions: np.ndarray) -> int:
    """Fill `positions` with those that reach a level, leaving out `but`. Return their number."""
    count = 0
    for place in range(len(row)):
        if row[place] >= level and place != but:
            positions[count] = place
            count += 1
    return count


@compiled_as(scans.prefetch, types.none)
def prefetch(array: np.ndarray, index: int) -> None:
    """Ask the CPU to start loading an element or a row, which will be used a little later."""


@compiled_as(scans.survey, types.boolean)
def survey(row: np.ndarray, least: np.ndarray, greatest: np.ndarray, largest: float) -> Any:
    """Update the extremes of each column with a row. Tell whether it is within ±`largest`."""


@compiled_as(scans.rescale, types.none)
def rescale(
    scaled: np.ndarray, row: np.ndarray, low: np.ndarray, spans: np.ndarray, clips: bool
) -> None:
    """Store ``(row - low) / spans``. With `clips`, what was finite is kept within [0, 1]."""


@intrinsic
def high_product(_: object, first: types.Type, second: types.Type) -> Intrinsic:
    """Return the upper half of the product of two uint64."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: list[ir.Value]
    ) -> ir.Value:
        left, right = (IRValue(builder, builder.zext(value, INT128)) for value in values)
        return (left * right).unsigned_shift(64).to(INT64).ir

    return types.uint64(types.uint64, types.uint64), emit


def _store_by_kernel(block: IRValue, path: Array, codes: Array, reals: Array) -> None:
    call_kernel(block, path.address(block.builder), [Array(codes.data, reals.shape), reals])


@compiled_as(_store_by_kernel, types.none)
def store_by_kernel(block: int, path: np.ndarray, codes: np.ndarray, reals: np.ndarray) -> None:
    """Cast a row of reals by the kernel in a `block`. The `codes` may be typed as plain bytes."""


@intrinsic
def rewind(_: object, path: types.Record) -> Intrinsic:
    """Put every signal's generator back to its ``rewound_state``."""

    def emit(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, values: list[ir.Value]
    ) -> ir.Value:
        signals, fields = path.typeof("signals"), dict(SIGNAL_ENTRY.fields or {})
        for name in signals.fields:
            first = path_address(builder, values[0]) + signals.offset(name)
            state, rewound = (
                Cell.at(first + fields[n][1], INT64) for n in ("state", "rewound_state")
            )
            state.set(rewound.get())
        return context.get_dummy_value()

    return types.none(path), emit


def range_observer(places: Callable[[tuple[Any, ...], int], list[Any]]) -> Any:
    """Return ``observe(parts, ranges)``, which notes the extremes of some fields of the parts.

    Each field has a row in `ranges`, as `scans.widen` takes it. `places` picks the fields. It takes
    the classes of all the parts and the number of hidden layers. For each field, it returns the
    position of its part among those classes, and its own position in the part.
    """

    @intrinsic
    def observe(_: object, parts: types.BaseNamedTuple, ranges: types.Array) -> Intrinsic:
        def emit(
            context: BaseContext, builder: ir.IRBuilder, _: Signature, values: list[ir.Value]
        ) -> ir.Value:
            ends = NumbaArray.from_numba(context, builder, ranges, values[1]).as_array()
            listed = []  # The type of each part, and the indices that lead to it.
            for at, member in enumerate(parts):
                if isinstance(member, types.BaseNamedTuple):
                    listed.append((member, [at]))
                else:  # A tuple of parts, such as the hidden layers.
                    listed += [(part, [at, n]) for n, part in enumerate(member)]
            classes = tuple(kind.instance_class for kind, _ in listed)
            depth = len(parts[parts.fields.index("hidden")])
            for row, (at, place) in enumerate(places(classes, depth)):
                kind, indices = listed[at]
                field = builder.extract_value(values[0], [*indices, place])
                table = NumbaArray.from_numba(context, builder, kind[place], field).as_table()
                scans.widen(ends[ends.shape[0].constant(row)], table)
            return context.get_dummy_value()

        return types.none(parts, ranges), emit

    return observe


def gapless(row: np.ndarray) -> np.ndarray:
    """Tell Numba that a row of a padded table is contiguous, so that it vectorises loops on it."""
    return row


@type_callable(gapless)
def _type_gapless(_: object) -> Callable[..., types.Type]:
    return lambda row: row.copy(layout="C")


@lower_builtin(gapless, types.Array)
def _lower_gapless(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
) -> ir.Value:
    context.nrt.incref(builder, signature.args[0], values[0])
    return values[0]


def end_to_end(table: np.ndarray) -> np.ndarray:
    """Return a borrowed table without gaps as one row. Numba's ``ravel`` calls out to C."""
    return table.ravel()


@type_callable(end_to_end)
def _type_end_to_end(_: object) -> Callable[..., types.Type]:
    return lambda table: table.copy(ndim=1) if table.layout == "C" else None


@lower_builtin(end_to_end, types.Array)
def _lower_end_to_end(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
) -> ir.Value:
    table = context.make_array(signature.args[0])(context, builder, values[0])
    shape, strides = (cgutils.pack_array(builder, [n]) for n in (table.nitems, table.itemsize))
    fields = table.meminfo, table.parent, table.nitems, table.itemsize, table.data, shape, strides
    return cgutils.make_anonymous_struct(builder, fields)


def borrow(held: Any) -> Any:
    """Return a roomy array, or nested tuples of them, with reference counting turned off.

    Counting costs an atomic operation for each row view. The caller must keep the arrays alive.
    An array without an owner is also how a kernel's caller knows that it is roomy.
    """
    return held


@type_callable(borrow)
def _type_borrow(_: object) -> Callable[..., types.Type]:
    return lambda held: held


@lower_builtin(borrow, types.Any)
def _lower_borrow(
    context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
) -> ir.Value:
    def strip(kind: types.Type, value: ir.Value) -> ir.Value:
        if isinstance(kind, types.Array):
            owner = builder.extract_value(value, 0)
            return builder.insert_value(value, owner.type(None), 0)
        for position, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
            stripped = strip(member, builder.extract_value(value, position))
            value = builder.insert_value(value, stripped, position)
        return value

    return strip(signature.args[0], values[0])
