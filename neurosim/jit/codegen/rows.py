"""Loops over rows, a vector at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from neurosim.equations.terms import Term
from neurosim.jit.codegen.lanes import INT32, INT64, Cell, Value, size_of

_SUM_BYTES = 256  # More partial sums would not stay in the sixteen registers of AVX2.


@dataclass
class Array:
    """A roomy array of one dimension, or of rows that start so many values apart."""

    data: ir.Value
    shape: list[Value]
    stride: Value | None = None

    def __getitem__(self, index: Value) -> Array:
        start = index if self.stride is None else index * self.stride
        return Array(index.builder.gep(self.data, [start.ir]), self.shape[1:])

    @property
    def element(self) -> ir.Type:
        """The type of its values."""
        return self.data.type.pointee

    def address(self, builder: ir.IRBuilder) -> Value:
        """Return where it starts."""
        return Value(builder, builder.ptrtoint(self.data, INT64))

    def cell(self, start: Value, lanes: int = 0) -> Cell:
        """Return an element of a row, or a vector of them."""
        kind = ir.VectorType(self.element, lanes) if lanes else self.element
        return Cell(start.builder, self[start].data, kind)


@dataclass
class Chunk:
    """The values that one turn of a loop handles: a block of a row, or of a layer's units.

    A single value has no lanes. Lanes past the end hold anything, so they must not be counted,
    summed or stored.
    """

    lanes: int = 0
    start: Any = None
    count: Any = 1
    partial: bool = False  # Whether some lanes may lie past the end.
    unit: Any = None  # Whose rows they are, when an equation is applied to a whole layer.
    idle: int = 0  # How many of the last lanes are never in use.
    values: dict[Term, Value] = field(default_factory=dict)

    def mask(self, element: ir.Type) -> Value | None:
        """Tell which lanes are in use, in the form that suits values of some type."""
        if not self.partial:
            return None
        count = self.count.to(ir.IntType(8 * size_of(element)))
        return count.constant(list(range(self.lanes))) < count

    def in_use(self, flags: Value) -> Value:
        """Return a bit for each lane in use whose flag is set."""
        bits = flags.spread(self.lanes).bits()
        return bits & (self.count.constant(1) << self.count) - 1 if self.partial else bits

    def filled(self, value: Value, filler: Value | int = 0) -> Value:
        """Put a filler in the lanes past the end."""
        mask = self.mask(value.element)
        return value.spread(self.lanes) if mask is None else mask.choose(value, filler)

    def store(self, array: Array, value: Value) -> None:
        """Write the lanes in use."""
        cell, stored = (
            array.cell(self.start, self.lanes),
            value.to(array.element).spread(self.lanes),
        )
        if (mask := self.mask(array.element)) is not None:
            stored = mask.choose(stored, cell.get())
        # LLVM would make a masked store, which is slow, of any choice that may keep the old value.
        cell.disguised().set(stored)

    def lane_by_lane(
        self, function: Callable[..., Value], element: ir.Type, *operands: Value
    ) -> Value:
        """Apply a function of single values to the lanes in use; the others become zero."""
        if not any(operand.lanes for operand in operands):
            return function(*operands).to(element)
        vectors = [Cell.holding(operand.spread(self.lanes)) for operand in operands]
        results = Cell.holding(Value(self.count.builder, element(0)).spread(self.lanes))
        for lane in count_up(self.count.constant(0), self.count):
            result = function(*(vector.lane(lane).get() for vector in vectors))
            results.lane(lane).set(result.to(element))
        return results.get()


class Tile:
    """Room on the stack for a row of 32-bit values in each lane, to be read column by column."""

    def __init__(self, builder: ir.IRBuilder, lanes: int, width: int) -> None:
        shape = [Value(builder, INT64(size)) for size in (lanes, width)]
        self.rows = Array(cgutils.alloca_once(builder, INT32, size=lanes * width), shape, shape[1])
        self.turned = Array(cgutils.alloca_once(builder, INT32, size=lanes * lanes), [])
        self.lanes = lanes

    def columns(self, length: Value) -> Iterator[Value]:
        """Yield once, inside a loop over the first columns."""
        lanes, half, number = self.lanes, self.lanes // 2, length.constant
        woven = [lane + side for lane in range(lanes) for side in (0, lanes)]
        for start in count_up(number(0), length, lanes):
            square = [self.rows[number(row)].cell(start, lanes).get() for row in range(lanes)]
            for _ in range(half.bit_length()):  # So many perfect shuffles transpose a square.
                pairs = zip(square[:half], square[half:], strict=True)
                square = [a.pick(woven[k : k + lanes], b) for a, b in pairs for k in (0, lanes)]
            for position, column in enumerate(square):
                self.turned.cell(number(position * lanes), lanes).set(column)
            for place in count_up(number(0), (length - start).minimum(lanes)):
                yield self.turned.cell(place * lanes, lanes).get()


def count_up(start: Value, stop: Value, step: Value | int = 1) -> Iterator[Value]:
    """Yield the counter, once, inside a loop."""
    builder, stride = start.builder, start.beside(step)[1]
    with cgutils.for_range_slice(builder, start.ir, stop.ir, stride.ir) as (index, _):
        yield start.new(index)
        last_block = builder.block
    # Most rows are a few vectors long. Unrolling would only add tests, and time to compile.
    hints = ["llvm.loop.unroll.disable"], ["llvm.loop.isvectorized", INT32(1)]
    loop = builder.module.add_metadata([builder.module.get_unique_name("loop")])
    loop.operands = loop, *map(builder.module.add_metadata, hints)
    last_block.terminator.set_metadata("llvm.loop", loop)


def whole_chunks(length: Value, lanes: int, unit: Any = None, first: Any = 0) -> Iterator[Chunk]:
    """Yield once, inside a loop over the whole vectors of a row."""
    for start in count_up(length.beside(first)[1], length & -lanes, lanes):
        yield Chunk(lanes, start, length.constant(lanes), False, unit)


def chunks(length: Value, lanes: int, unit: Any = None, first: Any = 0) -> Iterator[Chunk]:
    """Yield twice: inside a loop over whole vectors, then for the rest of a row."""
    yield from whole_chunks(length, lanes, unit, first)
    whole = length & -lanes
    with length.builder.if_then((whole < length).ir):
        yield Chunk(lanes, whole, length - whole, True, unit)


def masked_chunks(length: Value, lanes: int, unit: Any = None, first: Any = 0) -> Iterator[Chunk]:
    """Yield once, inside a loop in which any vector may be the last. That is half the code."""
    for start in count_up(length.beside(first)[1], length, lanes):
        yield Chunk(lanes, start, (length - start).minimum(lanes), True, unit)


def total_rows(
    units: Chunk,
    loop: Callable[[], Iterator[Chunk]],
    addition: Callable[[Chunk], Value],
    zeros: Value,
) -> Value:
    """Add up a row for one unit, or for several at once, so that they share loads and folding.

    Each chunk of a `loop` makes an `addition` to partial sums that start as `zeros`.
    """
    owners = [units.start + lane for lane in range(units.lanes)] or [units.unit]
    together = max(_SUM_BYTES // (zeros.lanes * size_of(zeros.element)), 1)
    vectors = []
    for first in range(0, len(owners), together):
        sums = [(unit, Cell.holding(zeros)) for unit in owners[first : first + together]]
        for chunk in loop():
            for unit, partial in sums[: len(owners) - units.idle - first]:
                partial.set(partial.get() + addition(replace(chunk, unit=unit, values={})))
        vectors += [partial.get().halved_to(len(owners)) for _, partial in sums]
    totals = fold_each(vectors)
    return totals if units.lanes else totals.lane(0)


def fold_each(vectors: list[Value]) -> Value:
    """Return a vector of the sums of several vectors, each added by halves as in `Value.fold`."""
    lanes, half = vectors[0].lanes, len(vectors) // 2
    if len(vectors) > lanes:
        return fold_each(vectors[:half]).pick(range(2 * half), fold_each(vectors[half:]))
    while (
        half
    ):  # Of two vectors, the first keeps the lower half of each block and the second the upper.
        kept = [lane + lanes * bool(lane & half) for lane in range(lanes)]
        pairs = zip(vectors[:half], vectors[half:], strict=True)
        vectors = [a.pick(kept, b) + a.pick([lane ^ half for lane in kept], b) for a, b in pairs]
        half //= 2
    return vectors[0]
