"""Instructions for the `primitives` that go once through a roomy array.

Most of these have a namesake in `primitives`, which does the same in plain Python.
"""

import math
import operator
from collections.abc import Callable, Iterator

from neurosim.jit.codegen.lanes import ANCHOR_BITS, BIT, DOUBLE, INT64, Cell, IRValue, size_of
from neurosim.jit.codegen.rows import Array, chunks, count_up, masked_chunks

Test = Callable[[IRValue], IRValue]
"""A function that tests each lane of a vector, and returns an integer with a bit for each."""

_PLACE_BITS = 11  # The bits for a position, when it is packed below a code.
_AHEAD_BYTES = 4096  # How far ahead of a long scan memory is prefetched.
_TESTED = 16  # Most layers have no more units, and so their outputs are tested without a loop.


def fill(row: Array, value: IRValue, lanes: int = 16) -> None:
    """Set every element of a row."""
    for chunk in chunks(row.shape[0], lanes):
        chunk.store(row, value)


def add_into(row: Array, other: Array, lanes: int = 64) -> None:
    """Add another row to a row."""
    for chunk in chunks(row.shape[0], lanes):
        own, added = (each.cell(chunk.start, lanes).get() for each in (row, other))
        chunk.store(row, own + added)


def copy_into(row: Array, other: Array, lanes: int = 16) -> None:
    """Fill a row from the start of another."""
    for chunk in masked_chunks(row.shape[0], lanes):
        chunk.store(row, other.cell(chunk.start, lanes).get())


def differ(row: Array, other: Array, lanes: int = 16) -> IRValue:
    """Tell whether two rows differ anywhere."""
    found = Cell.holding(row.shape[0].constant(0))
    for chunk in masked_chunks(row.shape[0], lanes):
        own, others = (each.cell(chunk.start, lanes).get() for each in (row, other))
        found.set(found.get() | chunk.in_use(~own.equals(others)))
    return found.get().differs(0)


def repeat(table: Array, values: Array, lanes: int = 4) -> None:
    """Fill each row of a table with one of the values.

    No mask is needed, as what spills over into the next row is then overwritten.
    """
    (rows, length), zero = table.shape, table.shape[0].constant(0)
    for row in count_up(zero, rows):
        value = values.cell(row).get().spread(lanes)
        for start in count_up(zero, length, lanes):
            table[row].cell(start, lanes).set(value)


def prefetch(array: Array, index: IRValue, most_bytes: int = 2**13) -> None:
    """Ask for an element, or for as much of a row as the first cache can spare room for."""
    if array.stride is None:
        array.cell(index).prefetch()
        return
    size, row = size_of(array.element), array[index]
    line = 64 // size  # A row that starts within a cache line reaches into one more.
    for start in count_up(
        index.constant(0), row.shape[0].minimum(most_bytes // size) + line - 1, line
    ):
        row.cell(start).prefetch()


def survey(row: Array, least: Array, greatest: Array, largest: IRValue, lanes: int = 8) -> IRValue:
    """Update the extremes of each column with a row. Tell whether it is within ±`largest`."""
    beyond = Cell.holding(row.shape[0].constant(0))
    for chunk in chunks(row.shape[0], lanes):
        row.cell(chunk.start + _AHEAD_BYTES // 8).prefetch()
        values = row.cell(chunk.start, lanes).get()
        for ends, extreme in (least, IRValue.minimum), (greatest, IRValue.maximum):
            chunk.store(ends, extreme(values, ends.cell(chunk.start, lanes).get()))
        beyond.set(beyond.get() | chunk.in_use(~(abs(values) <= largest)))
    return beyond.get().equals(0)


def rescale(
    scaled: Array, row: Array, low: Array, spans: Array, clips: IRValue, lanes: int = 8
) -> None:
    """Store ``(row - low) / spans``. With `clips`, what was finite is kept within [0, 1]."""
    for chunk in chunks(row.shape[0], lanes):
        row.cell(chunk.start + _AHEAD_BYTES // 8).prefetch()
        given, lows, sizes = (each.cell(chunk.start, lanes).get() for each in (row, low, spans))
        value = (given - lows) / sizes
        clipped = given.constant(1).minimum(given.constant(0).maximum(value))  # NaN stays.
        chunk.store(scaled, ((abs(given) < math.inf) & clips.differs(0)).choose(clipped, value))


def widen(ends: Array, table: Array, lanes: int = 8) -> None:
    """Widen a range to hold the real values of a table. NaN counts as infinity.

    The three `ends` are the least value so far, the greatest, and the value of the code 1.
    """
    (rows, length), zero = table.shape, table.shape[0].constant(0)

    def without_nan(values: IRValue) -> IRValue:
        return values.minimum(math.inf) if values.floating else values

    with zero.builder.if_then((rows * length > 0).ir):
        first = without_nan(table[zero].cell(zero).get())
        low, high = (Cell.holding(first.spread(lanes)) for _ in range(2))
        for row in count_up(zero, rows):
            for chunk in masked_chunks(length, lanes):
                values = chunk.filled(without_nan(table[row].cell(chunk.start, lanes).get()), first)
                low.set(values.minimum(low.get()))
                high.set(values.maximum(high.get()))
        step = ends.cell(zero + 2).get()
        for place, (found, extreme) in enumerate(((low, IRValue.minimum), (high, IRValue.maximum))):
            end = ends.cell(zero + place)
            end.set(extreme(end.get(), found.get().fold(extreme).to(DOUBLE) * step))


def list_reaching(row: Array, level: IRValue, but: IRValue, positions: Array) -> IRValue:
    """Fill `positions` with those that reach a level, leaving out `but`. Return their number."""
    listed = Cell.holding(row.shape[0].constant(0))
    for block, found in _blocks(row, lambda s: (s.to(level.element) >= level).bits()):
        found &= ~_bit(but - block)
        bits, first = Cell.holding(found), listed.get()
        listed.set(first + found.call("ctpop"))
        for place in count_up(first, listed.get()):
            positions.cell(place).set(block + bits.get().call("cttz", BIT(1)))
            bits.set(bits.get() & (bits.get() - 1))  # This clears the lowest bit that is set.
    return listed.get()


def first_extreme(extreme: Callable[..., IRValue], row: Array, lanes: int = 4) -> IRValue:
    """Return the position of a row's least or greatest element, the first among equals."""
    [length], zero = row.shape, row.shape[0].constant(0)
    position, fits = Cell.holding(zero), zero.differs(0)
    if row.element == INT64:
        packed, fits = _first_extreme_code(extreme, row)
        position.set(packed)
    with zero.builder.if_then((~fits).ir):
        first = row.cell(zero).get()
        is_better = operator.gt if extreme is IRValue.maximum else operator.lt
        # Each lane keeps its best value, and where that was, as a float for the sake of `minimum`.
        best, found = Cell.holding(first.spread(lanes)), Cell.holding(zero.to(DOUBLE).spread(lanes))
        places = Cell.holding(zero.to(DOUBLE).constant([float(lane) for lane in range(lanes)]))
        for chunk in chunks(length, lanes):
            values = chunk.filled(row.cell(chunk.start, lanes).get(), first)
            found.set(is_better(values, best.get()).choose(places.get(), found.get()))
            best.set(extreme(values, best.get()))
            places.set(places.get() + lanes)
        is_worse = is_better(best.get().fold(extreme), best.get())  # Never, if the first is NaN.
        position.set(is_worse.choose(places.get(), found.get()).fold(IRValue.minimum).to(INT64))
    return position.get()


def _first_extreme_code(
    extreme: Callable[..., IRValue], row: Array, lanes: int = 4
) -> tuple[IRValue, IRValue]:
    """Find the position of the first extreme code quickly. Also return whether that is valid.

    Each position is packed below its code, so that one minimum or maximum finds both. The keys are
    read as floats, which keeps their order, because every vector unit has a minimum for floats.
    The result is valid if the row is short enough, and its codes small enough, for the packing.
    """
    [length], zero = row.shape, row.shape[0].constant(0)
    last_place, code_limit = 2**_PLACE_BITS - 1, 2 ** (50 - _PLACE_BITS)
    # For a maximum the positions count down, so that the first of equal codes still wins.
    flip = last_place if extreme is IRValue.maximum else 0
    worst = zero.to(DOUBLE).constant(-math.inf if flip else math.inf)
    best, bits_used = Cell.holding(worst.spread(lanes)), Cell.holding(zero.spread(lanes))
    places = Cell.holding(zero.constant([ANCHOR_BITS + (lane ^ flip) for lane in range(lanes)]))
    for chunk in chunks(length, lanes):
        codes = row.cell(chunk.start, lanes).get()
        keys = ((codes << _PLACE_BITS) + places.get()).as_type(DOUBLE)
        best.set(extreme(chunk.filled(keys, worst), best.get()))
        bits_used.set(bits_used.get() | (codes + code_limit))
        places.set(places.get() + (-lanes if flip else lanes))
    too_large = bits_used.get().unsigned_shift(51 - _PLACE_BITS).differs(0)
    is_valid = too_large.bits().equals(0) & (length <= last_place)
    best_key = best.get().fold(extreme).as_type(INT64)
    return (best_key & last_place) ^ flip, is_valid


def next_wrong(
    row: Array, start: IRValue, firing: IRValue, low: IRValue, high: IRValue, ties: IRValue
) -> IRValue:
    """Return the position of the next output on the wrong side of its level, or the length.

    A CPU cannot predict which output is wrong, so this uses masks and no branches. ``flag * -1``
    is a mask of all ones if the flag is set.
    """
    [length], high = row.shape, high.to(row.element)
    is_there = (firing >= 0) & (firing < length)
    too_low = row.cell(is_there.choose(firing, 0)).get() <= low

    def above(values: IRValue) -> IRValue:
        if values.floating:
            return (values > high).bits() | (values.equals(high).bits() & (ties * -1))
        return (values > high - ties).bits()

    position, fails_to_fire = Cell.holding(length), (too_low & is_there).to(INT64).opaque()
    reaches_all = (high - ties > high).to(INT64) * -1  # Every code reaches the lowest level of all.
    for block in count_up(start & -_TESTED, length, _TESTED):
        firing_bit = _bit(firing - block)
        others_wrong = (_passing(row, block, above) | reaches_all) & ~firing_bit
        wrong = (others_wrong | (firing_bit * fails_to_fire)) & (2**_TESTED - 1)
        from_start = wrong & (start.constant(-1) << (start - block).maximum(0))
        is_none = from_start.equals(0).to(INT64).opaque()  # Or LLVM would branch on it.
        first_wrong = block + from_start.call("cttz", BIT(0))
        position.set((first_wrong | (is_none << 62)).minimum(position.get()))
    return position.get()


def _bit(place: IRValue) -> IRValue:
    """Return a word with the bit in some place set, or zero if the place is not from 0 to 63."""
    return (place & -64).equals(0).to(INT64) << (place & 63)


def _blocks(row: Array, test: Test) -> Iterator[tuple[IRValue, IRValue]]:
    """Yield, inside a loop, where 64 values start and a bit for each that passes a test.

    The results are gathered before any branch looks at them, because a CPU cannot predict them.
    """
    zero = row.shape[0].constant(0)
    for block in count_up(zero, row.shape[0], 64):
        bits, count = Cell.holding(zero), (row.shape[0] - block).minimum(64)
        for offset in count_up(zero, count, _TESTED):
            bits.set(bits.get() | (_passing(row, block + offset, test) << offset))
        yield block, bits.get() & zero.constant(-1).unsigned_shift(zero.constant(64) - count)


def _passing(row: Array, first: IRValue, test: Test) -> IRValue:
    """Return a bit for each of `_TESTED` values, which is set if the value passes a test.

    The loads are short, because one that spanned two of a kernel's stores would wait for both.
    """
    bits, lanes = first.constant(0), min(32 // size_of(row.element), 8)
    for offset in range(0, _TESTED, lanes):
        bits |= test(row.cell(first + offset, lanes).get()).opaque() << offset
    return bits
