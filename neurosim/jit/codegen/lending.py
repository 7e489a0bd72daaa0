"""Giving a kernel the roomy arrays that it needs, whatever a part passes.

A network's own arrays are roomy. They are recognised by having no owner, which `borrow` has taken
away. Any other array is copied for the call, and so is one with gaps or of another type.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from itertools import accumulate

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext

from neurosim.jit.codegen.lanes import BIT, INT64, Cell, IRValue, size_of
from neurosim.jit.codegen.rows import Array, count_up
from neurosim.jit.memory import SPARE_BYTES, SPARE_ROWS


@dataclass(eq=False)
class NumbaArray:
    """An array as Numba holds it, with its address and strides in bytes."""

    address: IRValue
    element: ir.Type
    shape: list[IRValue]
    strides: list[IRValue]
    is_owned: IRValue

    @classmethod
    def from_numba(
        cls, context: BaseContext, builder: ir.IRBuilder, kind: types.Array, value: ir.Value
    ) -> NumbaArray:
        """Take a compiled array apart."""
        array = context.make_array(kind)(context, builder, value)
        shape, strides = (
            [IRValue(builder, each) for each in cgutils.unpack_tuple(builder, field)]
            for field in (array.shape, array.strides)
        )
        element = context.get_data_type(kind.dtype)
        if kind.layout == "C" and strides:
            strides[-1] = strides[-1].constant(size_of(element))
        address = IRValue(builder, builder.ptrtoint(array.data, INT64))
        owned = IRValue(builder, cgutils.is_not_null(builder, array.meminfo))
        return cls(address, element, shape, strides, owned)

    def cell_of(self, unit: IRValue) -> Cell:
        """Return where a unit's value, or its row, starts."""
        return Cell.at(self.address + unit * self.strides[0], self.element)

    def of(self, unit: IRValue) -> NumbaArray | IRValue:
        """Return a unit's value or row."""
        if len(self.shape) == 1:
            return self.cell_of(unit).get()
        address = self.address + unit * self.strides[0]
        return replace(self, address=address, shape=self.shape[1:], strides=self.strides[1:])

    def as_array(self) -> Array:
        """Return the array as kernels take it. Its rows must have no gaps."""
        stride = self.strides[0] >> (size_of(self.element).bit_length() - 1)  # In elements.
        data = Cell.at(self.address, self.element).pointer
        return Array(data, self.shape, stride if len(self.shape) == 2 else None)

    def as_table(self) -> Array:
        """Return the array as a table. Any other shape becomes one row, and must have no gaps."""
        if len(self.shape) == 2:
            return self.as_array()
        one = self.address.constant(1)
        size = reduce(operator.mul, self.shape, one)
        return Array(Cell.at(self.address, self.element).pointer, [one, size], size)


@contextmanager
def lent(
    context: BaseContext, arrays: Sequence[tuple[NumbaArray, ir.Type]], written: NumbaArray | None
) -> Iterator[list[Array]]:
    """Yield the arrays, or if any is unfit for a kernel, roomy copies of them in the given types.

    The copies share one block of memory. Afterwards, the `written` array is copied back.
    """
    if not arrays:
        yield []
        return
    builder = arrays[0][0].address.builder
    unfit = reduce(operator.or_, (_is_unfit(*pair) for pair in arrays))
    places = [(Cell.holding(a.address), Cell.holding(a.strides[0])) for a, _ in arrays]
    block = Cell.holding(unfit.to(INT64))

    def roomy() -> list[NumbaArray]:
        return [
            NumbaArray(address.get(), element, a.shape, [stride.get()], unfit)
            for (a, element), (address, stride) in zip(arrays, places, strict=True)
        ]

    with builder.if_then(unfit.ir, likely=False):
        sizes = [_elements_with_room(a.shape) * size_of(element) for a, element in arrays]
        aligned_sizes = ((size + SPARE_BYTES) & -8 for size in sizes)
        ends = list(accumulate(aligned_sizes, initial=sizes[0] * 0))
        memory = context.nrt.allocate(builder, ends[-1].ir)
        block.set(IRValue(builder, builder.ptrtoint(memory, INT64)))
        for (array, element), (address, stride), start in zip(arrays, places, ends, strict=False):
            address.set(block.get() + start)
            stride.set(array.shape[-1] * size_of(element))
        for (array, _), copy in zip(arrays, roomy(), strict=True):
            _copy(array, copy, back=False)
    yield [array.as_array() for array in roomy()]
    with builder.if_then(unfit.ir, likely=False):
        for (array, _), copy in zip(arrays, roomy(), strict=True):
            if array is written:
                _copy(array, copy, back=True)
        context.nrt.free(builder, Cell.at(block.get(), ir.IntType(8)).pointer)


def _elements_with_room(shape: list[IRValue]) -> IRValue:
    """Return the elements of a row, or those of a table with its spare rows."""
    return shape[0] if len(shape) == 1 else (shape[0] + SPARE_ROWS) * shape[1]


def _is_unfit(array: NumbaArray, element: ir.Type) -> IRValue:
    """Tell whether a kernel that expects some type of element cannot use an array as it is."""
    other_type = array.address.new(BIT(array.element != element))
    return array.is_owned | other_type | array.strides[-1].differs(size_of(element))


def _copy(array: NumbaArray, copy: NumbaArray, back: bool) -> None:
    """Fill the copy of an array, or the array from it, by a function that the module has once."""
    builder, one = array.address.builder, array.address.constant(1)
    shape, strides = array.shape, array.strides
    if len(shape) == 1:  # A row is a table of one row.
        shape, strides = [one, *shape], [one, *strides]
    words = array.address, copy.address, *shape, *strides
    name = f"neurosim_copy_{array.element}_{'from' if back else 'to'}_{copy.element}"
    function = builder.module.globals.get(name)
    if function is None:
        function = ir.Function(builder.module, ir.FunctionType(ir.VoidType(), [INT64] * 6), name)
        function.linkage = "linkonce_odr"
        function.attributes.add("noinline")
        inner = ir.IRBuilder(function.append_basic_block())
        own, copied, units, length, *apart = (IRValue(inner, word) for word in function.args)
        for unit in count_up(units.constant(0), units):
            for index in count_up(units.constant(0), length):
                source = Cell.at(own + unit * apart[0] + index * apart[1], array.element)
                place = copied + (unit * length + index) * size_of(copy.element)
                target = Cell.at(place, copy.element)
                source, target = (target, source) if back else (source, target)
                target.set(source.get().to(target.kind))
        inner.ret_void()
    builder.call(function, [word.ir for word in words])
