"""What the emitters share whose casts lose something: counters, and the generator."""

from abc import ABC
from collections.abc import Iterator
from contextlib import contextmanager

from neurosim.numerics.codegen.emitter import Emitter
from neurosim.numerics.codegen.lanes import BIT, INT32, INT64, Cell, Value
from neurosim.numerics.codegen.rows import Chunk
from neurosim.numerics.generator import DRAW_BITS, leaps
from neurosim.numerics.terms import Term


class CountingEmitter(Emitter, ABC):
    """An emitter whose casts count what they lose, and may draw random numbers."""

    _inexact: Value  # Where the latest cast dropped bits that were set.
    _events: dict[str, Cell]  # What befell the sum under way, which counts each kind once.

    def sum(self, term: Term) -> Value:
        """Emit a sum."""
        with self.counting_once(term, self.single):
            return super().sum(term)

    @contextmanager
    def counting_once(self, term: Term, chunk: Chunk) -> Iterator[None]:
        """Count the sum in each lane as one overflow, however many of its additions did."""
        outer, never = getattr(self, "_events", {}), self.number(0, BIT).spread(chunk.lanes)
        self._events = {counter: Cell.holding(never) for counter in ("overflows", "underflows")}
        yield
        for counter, happened in self._events.items():
            with self.builder.if_then((happened.get().count() > 0).ir, likely=False):
                self.count(term, counter, happened.get(), chunk)
        self._events = outer

    def store(self, target: Term, term: Term, chunk: Chunk) -> None:
        """Write a chunk, counting the updates that took effect and those that rounding lost."""
        if target in term.walk():
            old = self.value(target, chunk)
            same = self.value(term, chunk).equals(old)
            self.count(term, "changes", ~same, chunk)
            self.count(term, "lost_updates", same & self._inexact, chunk)
        super().store(target, term, chunk)

    def count(self, term: Term, counter: str, flags: Value, chunk: Chunk) -> None:
        """Add the true flags to one of a signal's counters."""
        if term.operation != "addend":
            cell = self.registers.signal(term.signal, counter)
            cell.set(cell.get() + chunk.in_use(flags).count())
        elif counter in self._events:
            self._events[counter].set(self._events[counter].get() | flags)

    def draw(self, term: Term, chunk: Chunk) -> Value:
        """Return the next draws of a signal, one for each lane in use."""
        cell = self.registers.signal(term.signal, "state")
        state = cell.get().to(INT32)
        multipliers, increments = (
            state.constant(leap.tolist() if chunk.lanes else leap[0])
            for leap in leaps(chunk.lanes or 1)
        )
        states = state * multipliers + increments
        cell.set(states.lane(chunk.count - 1).to(INT64) & 2**32 - 1)
        return (states >> 32 - DRAW_BITS) & 2**DRAW_BITS - 1

    def uncast(self, term: Term, chunk: Chunk) -> Value:
        """Return a row term, passing over its casts."""
        if not (term.row and term.operands):
            return self.value(term, chunk)
        operands = [self.uncast(operand, chunk) for operand in term.operands]
        return operands[0] if term.operation == "cast" else self.operate(term, operands)
