"""What the emitters share whose casts lose something: counters, and the generator."""

from abc import ABC
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from neurosim.numerics.codegen.emitter import Emitter
from neurosim.numerics.codegen.functions import look_up
from neurosim.numerics.codegen.lanes import BIT, DOUBLE, INT32, INT64, Cell, Value
from neurosim.numerics.codegen.rows import Chunk
from neurosim.numerics.generator import DRAW_BITS, leaps
from neurosim.numerics.registers import SIGNAL
from neurosim.numerics.terms import Term


class CountingEmitter(Emitter, ABC):
    """An emitter whose casts count what they lose, and may draw random numbers."""

    _inexact: Value | None  # Where the latest cast dropped bits that were set, if it may have.
    _events: dict[str, Cell]  # What befell the sum under way, which counts each kind once.

    def register(self, signal: str, name: str) -> Cell:
        """Return one of a signal's counters, or the state of its generator."""
        kind, offset = SIGNAL.fields[name][:2]  # type: ignore[index]
        return Cell.at(
            self.path + self.word(signal) + offset, DOUBLE if kind.kind == "f" else INT64
        )

    def sum(self, term: Term) -> Value:
        """Emit a sum, which counts as one overflow however many of its additions did."""
        outer, never = getattr(self, "_events", {}), self.number(0, BIT).spread(self.single.lanes)
        self._events = {counter: Cell.holding(never) for counter in ("overflows", "underflows")}
        total = super().sum(term)
        for counter, happened in self._events.items():
            with self.if_any(happened.get(), self.single):
                self.count(term, counter, happened.get(), self.single)
        self._events = outer
        return total

    @contextmanager
    def if_any(self, flags: Value, chunk: Chunk) -> Iterator[None]:
        """Emit what is rarely needed: only where a flag is set."""
        with self.builder.if_then(chunk.in_use(flags).differs(0).ir, likely=False):
            yield

    def store(self, target: Term, term: Term, chunk: Chunk) -> None:
        """Write a chunk, counting the updates that took effect and those that rounding lost."""
        if self.fact(term, "counts_changes"):
            old = self.value(target, chunk)
            changed = ~self.value(term, chunk).to(old.element).equals(old)
            self.count(term, "changes", changed, chunk)
            if self._inexact is not None:
                self.count(term, "lost_updates", self._inexact, chunk, unless=changed)
        super().store(target, term, chunk)

    def count(
        self, term: Term, counter: str, flags: Value, chunk: Chunk, unless: Value | None = None
    ) -> None:
        """Add the true flags to one of a signal's counters."""
        if term.operation != "addend":
            bits = chunk.in_use(flags)
            self.count_bits(term, counter, bits if unless is None else bits & ~chunk.in_use(unless))
        elif counter in self._events:
            happened = flags if unless is None else flags & ~unless
            self._events[counter].set(self._events[counter].get() | happened)

    def count_bits(self, term: Term, counter: str, bits: Value) -> None:
        """Add the set bits of an integer to one of a signal's counters."""
        cell = self.register(term.signal, counter)
        cell.set(cell.get() + bits.call("ctpop"))

    def draw(self, term: Term, chunk: Chunk) -> Value:
        """Return the next draws of a signal, one for each lane in use."""
        cell, tables = self.register(term.signal, "state"), leaps(chunk.lanes or 1)
        state = cell.get().to(INT32)
        multipliers, increments = (
            state.constant(leap.tolist() if chunk.lanes else leap[0]) for leap in tables
        )
        last = states = state * multipliers + increments
        if chunk.lanes:  # One leap is quicker than waiting for the vector's last lane.
            multiplier, increment = (
                look_up(f"leaps_{n}_{chunk.lanes}", leap.view(np.int32), chunk.count - 1)
                for n, leap in enumerate(tables)
            )
            last = state * multiplier + increment
        cell.set(last.zero_extended())
        return states.carry_out(32 - DRAW_BITS)
