"""Emitting loops over rows, a vector at a time.

A function that "yields inside a loop" emits the start of the loop, yields to its caller, who emits
the body, and then emits the end. The caller's ``for`` thus reads like the loop that it produces.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from neurosim.equations.terms import Term
from neurosim.jit.codegen.lanes import INT32, INT64, Cell, IRValue, size_of

_SUM_BYTES = 256  # More partial sums would not stay in the sixteen registers of AVX2.


@dataclass
class Array:
    """A roomy row, or a table whose rows start `stride` values apart. Indexing gives a row."""

    data: ir.Value
    shape: list[IRValue]
    stride: IRValue | None = None

    def __getitem__(self, index: IRValue) -> Array:
        start = index if self.stride is None else index * self.stride
        return Array(index.builder.gep(self.data, [start.ir]), self.shape[1:])

    @property
    def element(self) -> ir.Type:
        """The type of its values."""
        return self.data.type.pointee

    def address(self, builder: ir.IRBuilder) -> IRValue:
        """Return where it starts."""
        return IRValue(builder, builder.ptrtoint(self.data, INT64))

    def cell(self, start: IRValue, lanes: int = 0) -> Cell:
        """Return an element of a row, or a vector of them."""
        kind = ir.VectorType(self.element, lanes) if lanes else self.element
        return Cell(start.builder, self[start].data, kind)


@dataclass
class Chunk:
    """The values that one turn of a loop handles: a block of a row, or of a layer's units.

    Lanes past the end hold anything, so they must not be counted, summed or stored.

    Attributes
    ----------
    lanes : int
        The lanes of its vectors, or 0 if it is a single value.
    start : IRValue
        The index of its first value.
    count : IRValue
        How many lanes are in use.
    partial : bool
        Whether some lanes may lie past the end.
    unit : IRValue or None
        The unit whose rows these are, if the kernel covers a layer.
    idle : int
        How many of the last lanes are never in use.
    values : dict of Term to IRValue
        The terms that have been emitted for this chunk so far.
    """

    lanes: int = 0
    start: Any = None
    count: Any = 1
    partial: bool = False
    unit: Any = None
    idle: int = 0
    values: dict[Term, IRValue] = field(default_factory=dict)

    def mask(self, element: ir.Type) -> IRValue | None:
        """Tell which lanes are in use, in the form that suits values of some type."""
        if not self.partial:
            return None
        count = self.count.to(ir.IntType(8 * size_of(element)))
        return count.constant(list(range(self.lanes))) < count

    def in_use(self, flags: IRValue) -> IRValue:
        """Return a bit for each lane in use whose flag is set."""
        bits = flags.spread(self.lanes).bits()
        if not self.partial:
            return bits
        return bits & ((self.count.constant(1) << self.count) - 1)

    def filled(self, value: IRValue, filler: IRValue | int = 0) -> IRValue:
        """Put a filler in the lanes past the end."""
        mask = self.mask(value.element)
        return value.spread(self.lanes) if mask is None else mask.choose(value, filler)

    def store(self, array: Array, value: IRValue) -> None:
        """Write the lanes in use."""
        cell = array.cell(self.start, self.lanes)
        stored = value.to(array.element).spread(self.lanes)
        mask = self.mask(array.element)
        if mask is not None:
            stored = mask.choose(stored, cell.get())
        # LLVM would make a masked store, which is slow, of any choice that may keep the old value.
        cell.opaque().set(stored)

    def lane_by_lane(
        self, function: Callable[..., IRValue], element: ir.Type, *operands: IRValue
    ) -> IRValue:
        """Apply a function of single values to the lanes in use; the others become zero."""
        if not any(operand.lanes for operand in operands):
            return function(*operands).to(element)
        vectors = [Cell.holding(operand.spread(self.lanes)) for operand in operands]
        results = Cell.holding(IRValue(self.count.builder, element(0)).spread(self.lanes))
        for lane in count_up(self.count.constant(0), self.count):
            result = function(*(vector.lane(lane).get() for vector in vectors))
            results.lane(lane).set(result.to(element))
        return results.get()


class Tile:
    """Room on the stack for a row of 32-bit values in each lane, to be read column by column."""

    def __init__(self, builder: ir.IRBuilder, lanes: int, width: int) -> None:
        shape = [IRValue(builder, INT64(size)) for size in (lanes, width)]
        self.rows = Array(cgutils.alloca_once(builder, INT32, size=lanes * width), shape, shape[1])
        self.transposed = Array(cgutils.alloca_once(builder, INT32, size=lanes * lanes), [])
        self.lanes = lanes

    def columns(self, length: IRValue) -> Iterator[IRValue]:
        """Yield each column as a vector, inside a loop over the first `length` columns."""
        lanes, half, number = self.lanes, self.lanes // 2, length.constant
        interleaved = [lane + side for lane in range(lanes) for side in (0, lanes)]
        for start in count_up(number(0), length, lanes):
            square = [self.rows[number(row)].cell(start, lanes).get() for row in range(lanes)]
            for _ in range(half.bit_length()):  # So many perfect shuffles transpose a square.
                pairs = zip(square[:half], square[half:], strict=True)
                square = [
                    a.pick(interleaved[k : k + lanes], b) for a, b in pairs for k in (0, lanes)
                ]
            for position, column in enumerate(square):
                self.transposed.cell(number(position * lanes), lanes).set(column)
            for place in count_up(number(0), (length - start).minimum(lanes)):
                yield self.transposed.cell(place * lanes, lanes).get()


def count_up(start: IRValue, stop: IRValue, step: IRValue | int = 1) -> Iterator[IRValue]:
    """Yield the counter inside a loop, as ``range`` would."""
    builder, stride = start.builder, start.like(step)
    with cgutils.for_range_slice(builder, start.ir, stop.ir, stride.ir) as (index, _):
        yield start.new(index)
        last_block = builder.block
    # Most rows are a few vectors long. Unrolling would only add tests, and time to compile.
    hints = ["llvm.loop.unroll.disable"], ["llvm.loop.isvectorized", INT32(1)]
    loop = builder.module.add_metadata([builder.module.get_unique_name("loop")])
    loop.operands = loop, *map(builder.module.add_metadata, hints)
    last_block.terminator.set_metadata("llvm.loop", loop)


def whole_chunks(
    length: IRValue, lanes: int, unit: IRValue | None = None, first: IRValue | int = 0
) -> Iterator[Chunk]:
    """Yield a chunk inside a loop over the whole vectors of a row, from its `first` value on."""
    # As the lanes are a power of two, `& -lanes` rounds down to a multiple of them.
    for start in count_up(length.like(first), length & -lanes, lanes):
        yield Chunk(lanes, start, length.constant(lanes), False, unit)


def chunks(
    length: IRValue, lanes: int, unit: IRValue | None = None, first: IRValue | int = 0
) -> Iterator[Chunk]:
    """Yield a chunk inside a loop over whole vectors, and then a partial chunk for any rest."""
    yield from whole_chunks(length, lanes, unit, first)
    whole = length & -lanes
    with length.builder.if_then((whole < length).ir):
        yield Chunk(lanes, whole, length - whole, True, unit)


def masked_chunks(
    length: IRValue, lanes: int, unit: IRValue | None = None, first: IRValue | int = 0
) -> Iterator[Chunk]:
    """Yield a partial chunk inside a loop over a row. This emits half the code of `chunks`."""
    for start in count_up(length.like(first), length, lanes):
        yield Chunk(lanes, start, (length - start).minimum(lanes), True, unit)


def total_rows(
    units: Chunk,
    loop: Callable[[], Iterator[Chunk]],
    addition: Callable[[Chunk], IRValue],
    zeros: IRValue,
) -> IRValue:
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


def fold_each(vectors: list[IRValue]) -> IRValue:
    """Return a vector of the sums of several vectors, each added by halves as in `IRValue.fold`."""
    lanes, half = vectors[0].lanes, len(vectors) // 2
    if len(vectors) > lanes:
        return fold_each(vectors[:half]).pick(range(2 * half), fold_each(vectors[half:]))
    # Each round adds the vectors in pairs. In each block of lanes of the result, the lower half
    # holds sums from the first vector of the pair, and the upper half sums from the second.
    while half:
        kept = [lane + lanes if lane & half else lane for lane in range(lanes)]
        pairs = zip(vectors[:half], vectors[half:], strict=True)
        vectors = [a.pick(kept, b) + a.pick([lane ^ half for lane in kept], b) for a, b in pairs]
        half //= 2
    return vectors[0]
