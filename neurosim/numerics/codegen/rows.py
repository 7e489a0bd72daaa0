"""Loops over rows, a vector at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from neurosim.numerics.codegen.lanes import INT16, INT32, INT64, Cell, Value
from neurosim.numerics.terms import Term


@dataclass
class Array:
    """A contiguous array of one or two dimensions."""

    data: ir.Value
    shape: list[Value]

    def __getitem__(self, index: Value) -> Array:
        start = index * self.shape[1] if len(self.shape) == 2 else index
        return Array(index.builder.gep(self.data, [start.ir], inbounds=True), self.shape[1:])

    def cell(self, start: Value, lanes: int = 0) -> Cell:
        """Return an element of a row, or a vector of them."""
        element = self.data.type.pointee
        return Cell(
            start.builder, self[start].data, ir.VectorType(element, lanes) if lanes else element
        )


@dataclass
class Chunk:
    """The stretch of the rows that one turn of a loop handles; no lanes for single values."""

    element: Any
    lanes: int = 0
    start: Any = None
    count: Any = 1
    mask: Value | None = None  # The lanes in use, where the rows end within the chunk.
    unit: Any = None  # Whose rows they are, when an equation is applied to a whole layer.
    values: dict[Term, Value] = field(default_factory=dict)

    def in_use(self, flags: Value) -> Value:
        """Clear the flags of the lanes past the end of the rows."""
        return flags if self.mask is None else flags & self.mask

    def filled(self, value: Value, filler: Value | int = 0) -> Value:
        """Put a filler in the lanes past the end of the rows."""
        return value.spread(self.lanes) if self.mask is None else self.mask.choose(value, filler)

    def lane_by_lane(self, function: Callable[..., Value], *operands: Value) -> Value:
        """Apply a function of single values to the lanes in use; the others become zero."""
        if not any(operand.lanes for operand in operands):
            return function(*operands)
        vectors = [Cell.holding(operand.spread(self.lanes)) for operand in operands]
        results = Cell.holding(operands[0].constant(0).spread(self.lanes))
        for lane in count_up(self.count.constant(0), self.count):
            results.lane(lane).set(function(*(vector.lane(lane).get() for vector in vectors)))
        return results.get()


class Tile:
    """Room on the stack for a row of 32-bit values in each lane, to be read column by column."""

    def __init__(self, builder: ir.IRBuilder, lanes: int, width: int) -> None:
        shape = [Value(builder, INT64(size)) for size in (lanes, width)]
        self.rows = Array(cgutils.alloca_once(builder, INT32, size=lanes * width), shape)
        self.turned = Array(cgutils.alloca_once(builder, INT32, size=lanes * lanes), [])
        self.lanes = lanes

    def cell(self, row: Value, start: Value) -> Cell:
        """Return a vector of one row."""
        return self.rows[row].cell(start, self.lanes)

    def columns(self, length: Value) -> Iterator[Value]:
        """Yield once, inside a loop over the first columns."""
        lanes, half, number = self.lanes, self.lanes // 2, length.constant
        woven = [lane + side for lane in range(lanes) for side in (0, lanes)]
        for start in count_up(number(0), length, lanes):
            square = [self.cell(number(row), start).get() for row in range(lanes)]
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
    hint = builder.module.add_metadata(["llvm.loop.unroll.disable"])
    loop = builder.module.add_metadata([builder.module.get_unique_name("loop")])
    loop.operands = loop, hint
    last_block.terminator.set_metadata("llvm.loop", loop)


def chunks(length: Value, element: ir.Type, lanes: int, unit: Any = None) -> Iterator[Chunk]:
    """Yield twice: inside a loop over whole vectors, then for the masked rest of a row."""
    whole = length & -lanes
    for start in count_up(length.constant(0), whole, lanes):
        yield Chunk(element, lanes, start, whole.constant(lanes), None, unit)
    with length.builder.if_then((whole < length).ir):
        rest = length - whole
        mask = rest.to(INT16).constant(list(range(lanes))) < rest.to(INT16)
        yield Chunk(element, lanes, whole, rest, mask, unit)


def masked_chunks(length: Value, element: ir.Type, lanes: int, unit: Any = None) -> Iterator[Chunk]:
    """Yield once, inside a loop that masks every vector."""
    for start in count_up(length.constant(0), length, lanes):
        count = (length - start).minimum(lanes)
        mask = count.to(INT16).constant(list(range(lanes))) < count.to(INT16)
        yield Chunk(element, lanes, start, count, mask, unit)


def total_rows(
    totals: Array,
    loop: Callable[[], Iterator[Chunk]],
    addition: Callable[[Chunk], Value],
    zeros: Value,
) -> None:
    """Add up a row for every unit, several units abreast so that they share loads and folding.

    Each chunk of `loop` makes an `addition` to partial sums that start as `zeros`.
    """
    [count], abreast = totals.shape, 8 if zeros.element == INT32 else 4
    whole = count & -abreast
    for start, stop, step in (count.constant(0), whole, abreast), (whole, count, 1):
        for first in count_up(start, stop, step):
            sums = [Cell.holding(zeros) for _ in range(step)]
            for chunk in loop():
                for offset, partial in enumerate(sums):
                    own = replace(chunk, unit=first + offset, values={})
                    partial.set(partial.get() + addition(own))
            cell = totals.cell(first, step)
            cell.set(_fold_each([partial.get() for partial in sums]).to(cell.kind.element))


def _fold_each(vectors: list[Value]) -> Value:
    """Return a vector of the sums of several vectors, each added by halves as in `Value.fold`."""
    width, groups = vectors[0].lanes, 1
    while width > 1:
        pairs = list(zip(vectors[::2], vectors[1::2], strict=False))
        groups, width = groups * (2 if pairs else 1), width // 2
        lower = [2 * width * group + lane for group in range(groups) for lane in range(width)]
        upper = [lane + width for lane in lower]
        vectors = [a.pick(lower, b) + a.pick(upper, b) for a, b in pairs or [(vectors[0],) * 2]]
    return vectors[0]
