"""The members of the C structure ``NAME_state``: their types, their order and their sizes."""

import math
from collections.abc import Iterable

from neurosim.hardware.c.expressions import Integer
from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.step import Program


class StateLayout:
    """How a program's state lies in memory. Dumps rely on this, so it must never change.

    Attributes
    ----------
    program : Program
    members : list of Storage
        Everything that the program keeps in RAM.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        self.members = [program.rate] if program.rate else []
        self.members += program.state
        if program.stalls:
            self.members += [program.stalls.changed, program.stalls.idle]
        self.members += program.scratch
        if program.window:
            self.members += program.window.members
        self.members += program.kept

    def integer(self, signal: str) -> Integer:
        """Return the narrowest type that holds the codes of a signal."""
        signal_format = self.program.formats[signal]
        return Integer.holding(signal_format.min_code, signal_format.max_code)

    def stored_as(self, held: Storage) -> Integer:
        """Return the type of a member or of a table, or of each element if that is an array."""
        return self.integer(held.signal) if held.signal else Integer.holding(held.low, held.high)

    def bytes_of(self, held: Storage) -> int:
        """Return the size of a member or of a table."""
        return self.stored_as(held).bits // 8 * math.prod(held.lengths)

    @property
    def layout(self) -> list[Storage]:
        """All members in the structure's order: the `dumped` ones, and then the others."""
        return self.dumped + self._widest_first(self.program.kept)

    @property
    def dumped(self) -> list[Storage]:
        """The members that a plain dump must hold, which are all but the program's ``kept``."""
        return self._widest_first(each for each in self.members if each not in self.program.kept)

    @property
    def unpadded_size(self) -> int:
        """The size of the structure on a processor that needs no padding, such as an AVR."""
        return sum(map(self.bytes_of, self.members))

    @property
    def size(self) -> int:
        """The size of the structure where each type is aligned to its width, which is the most."""
        end, widest = 0, 1
        for member in self.layout:
            width = self.stored_as(member).bits // 8
            end = _rounded_up(end, width) + self.bytes_of(member)
            widest = max(widest, width)
        return _rounded_up(end, widest)

    def _widest_first(self, members: Iterable[Storage]) -> list[Storage]:
        """Sort members so that no compiler needs padding between them."""
        return sorted(members, key=lambda member: -self.stored_as(member).bits)


def _rounded_up(offset: int, alignment: int) -> int:
    """Return the first multiple of `alignment` that is not below `offset`."""
    return offset + -offset % alignment
