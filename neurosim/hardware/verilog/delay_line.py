"""Keeping a delay line as a ring in memory, so that a new value moves none of the others.

The ring has one word for each of the latest steps. The word holds that step's value in its first
lane, and the values before it in its other lanes. Wherever the ring's head stands, the taps can
then be read a whole word at a time, from every ``lanes``-th word. A step writes only one word.
"""

import numpy as np

from neurosim.hardware.program.statements import Function, Statement, Storage, Writer, writes
from neurosim.hardware.program.values import Value, both, constant, less
from neurosim.hardware.verilog.blocks import Layout
from neurosim.parts.fields import Life

ORIGIN = "inputs", "line"
"""The part and the field that a delay line comes from."""


def ring_layout(line: Storage, lanes: int) -> Layout:
    """Return a line's layout as a ring. Its depth is a power of two, so addresses wrap freely."""
    oldest_word = (Layout(line, lanes).row_words - 1) * lanes
    last = 2 ** oldest_word.bit_length() - 1
    return Layout(line, lanes, Storage("line_head", 0, last, life=Life.STATE, start=np.array(0)))


def replace_shift_by_push(body: list[Statement], ring: Layout) -> None:
    """Replace the statements that shift a line by ones that step the head and write one word."""
    line, head, writer = ring.memory, _head(ring), Writer(Function("push", ""))
    places = [place for place, each in enumerate(body) if line in writes([each])]
    new_value = body[places[-1]].values[-1]  # The last of those statements stores it.
    newest = [writer.named("line_newest", new_value)]
    for lane in range(min(ring.lanes, line.lengths[0]) - 1):
        newest.append(writer.named(f"line_tap{lane + 1}", line.read(constant(lane))))
    writer.assign(head, (head.read() + head.high) % ring.depth)  # This is one step back.
    for lane, value in enumerate(newest):
        writer.assign(line, lane, value)
    body[places[0] : places[-1] + 1] = [Statement("together", body=writer.body)]


def store_tap(writer: Writer, ring: Layout, tap: Value, code: Value) -> None:
    """Write a tap into every word that holds it, by moving the head to each for a moment."""
    head = _head(ring)
    home = writer.named("line_home", head.read())
    with writer.count("line_lane", min(ring.lanes, ring.memory.lengths[0])) as lane:
        place = writer.named("line_place", tap - lane)
        writer.assign(head, (home + place) % ring.depth)
        is_held = both(less(-1, place), less(place, ring.depth))
        with writer.into(writer.emit("if", is_held).body):
            writer.assign(ring.memory, lane, code)
    writer.assign(head, home)


def _head(ring: Layout) -> Storage:
    """Return the register with the address of a ring's newest word."""
    assert ring.head is not None
    return ring.head
