"""A delay line as a ring, in which a new value moves none of the others.

The ring has a word for each of the latest steps. It holds that step's value in its first lane, and
the values before it in the others. So a row is read a whole word at a time wherever the ring's head
stands, from every ``lanes``-th word, and a step writes only one word.
"""

import numpy as np

from neurosim.hardware.program.statements import Function, Statement, Storage, Writer, writes
from neurosim.hardware.program.values import Value, both, constant, less
from neurosim.hardware.verilog.blocks import Layout
from neurosim.parts.fields import Life

ORIGIN = "inputs", "line"


def as_ring(line: Storage, lanes: int) -> Layout:
    """Return the layout of a line. Its depth is a power of two, so that addresses wrap freely."""
    places = (Layout(line, lanes).row_words - 1) * lanes + 1
    last = 2 ** (places - 1).bit_length() - 1
    return Layout(line, lanes, Storage("line_head", 0, last, life=Life.STATE, start=np.array(0)))


def push_in_place_of_shift(body: list[Statement], ring: Layout) -> None:
    """Replace the statements that move a line on, of which the last stores the new value."""
    line, head, writer = ring.memory, _head(ring), Writer(Function("push", ""))
    places = [place for place, each in enumerate(body) if line in writes([each])]
    newest = [writer.named("line_newest", body[places[-1]].values[-1])]
    for lane in range(min(ring.lanes, line.lengths[0]) - 1):
        newest.append(writer.named(f"line_tap{lane + 1}", line.read(constant(lane))))
    writer.assign(head, (head.read() + head.high) % (head.high + 1))
    for lane, value in enumerate(newest):
        writer.assign(line, lane, value)
    body[places[0] : places[-1] + 1] = [Statement("together", body=writer.body)]


def store_tap(writer: Writer, ring: Layout, tap: Value, code: Value) -> None:
    """Write a tap into each word that has it, by moving the head there for a moment."""
    head = _head(ring)
    home = writer.named("line_home", head.read())
    with writer.count("line_lane", min(ring.lanes, ring.memory.lengths[0])) as lane:
        place = writer.named("line_place", tap - lane)
        writer.assign(head, (home + place) % (head.high + 1))
        is_held = both(less(-1, place), less(place, ring.depth))
        with writer.into(writer.emit("if", is_held).body):
            writer.assign(ring.memory, lane, code)
    writer.assign(head, home)


def _head(ring: Layout) -> Storage:
    assert ring.head is not None
    return ring.head
