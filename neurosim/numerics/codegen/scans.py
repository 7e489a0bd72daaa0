"""Instructions for the `primitives` that go once through a row."""

from llvmlite import ir

from neurosim.numerics.codegen.lanes import BIT, DOUBLE, SINGLE, Cell, Value
from neurosim.numerics.codegen.rows import Array, chunks, count_up, masked_chunks


def fill(row: Array, value: Value, lanes: int = 16) -> None:
    """Set every element of a row."""
    for chunk in masked_chunks(row.shape[0], value.element, lanes):
        cell = row.cell(chunk.start, lanes)
        cell.set(value.to(cell.kind.element).spread(lanes), chunk.mask)


def prefetch(row: Array, most_bytes: int = 512) -> None:
    """Ask for the start of a row; a longer one sets off the CPU's own prefetching."""
    [length], element = row.shape, row.data.type.pointee
    size = {DOUBLE: 8, SINGLE: 4}.get(element) or element.width // 8
    line = 64 // size  # A row that starts within a cache line reaches into one more.
    for start in count_up(length.constant(0), length.minimum(most_bytes // size) + line - 1, line):
        row.cell(start).prefetch(ahead=0)


def survey(row: Array, low: Array, high: Array, largest: Value, lanes: int = 8) -> Value:
    """Widen `low` and `high` to hold a row; return whether its magnitudes are within `largest`."""
    beyond = Cell.holding(largest.new(BIT(0)).spread(lanes))
    for chunk in chunks(row.shape[0], largest.element, lanes):
        cell = row.cell(chunk.start, lanes)
        cell.prefetch()
        values = cell.get(chunk.mask)
        for ends, extreme in (low, Value.minimum), (high, Value.maximum):
            end = ends.cell(chunk.start, lanes)
            end.set(extreme(values, end.get(chunk.mask)), chunk.mask)
        beyond.set(beyond.get() | ~(abs(values) <= largest))
    return beyond.get().count().equals(0)


def list_reaching(row: Array, level: Value, positions: Array, lanes: int = 32) -> Value:
    """List the positions of the elements that reach a level, and return how many there are."""
    [length] = row.shape
    listed = Cell.holding(length.constant(0))
    for chunk in chunks(length, row.data.type.pointee, lanes):
        flags = chunk.in_use(
            row.cell(chunk.start, lanes).get(chunk.mask).to(level.element) >= level
        )
        bits = Cell.holding(length.new(length.builder.bitcast(flags.ir, ir.IntType(lanes))))
        first, found = listed.get(), flags.count()
        for place in count_up(first, first + found):
            positions.cell(place).set(chunk.start + bits.get().call("cttz", BIT(1)))
            bits.set(bits.get() & bits.get() - 1)
        listed.set(first + found)
    return listed.get()


def first_least(row: Array, lanes: int = 8) -> Value:
    """Return the position of a row's least element, the first among equals."""
    [length] = row.shape
    first = row.cell(length.constant(0)).get()
    least = Cell.holding(first.spread(lanes))
    for chunk in chunks(length, first.element, lanes):
        values = chunk.filled(row.cell(chunk.start, lanes).get(chunk.mask), first)
        least.set(values.minimum(least.get()))
    wanted = least.get().fold(Value.minimum)
    positions = Cell.holding(length.spread(lanes))
    for chunk in chunks(length, first.element, lanes):
        found = row.cell(chunk.start, lanes).get(chunk.mask).equals(wanted)
        here = chunk.start + length.constant(list(range(lanes)))
        positions.set(found.choose(here.minimum(positions.get()), positions.get()))
    position = positions.get().fold(Value.minimum)
    return (position < length).choose(position, 0)  # A NaN equals nothing.
