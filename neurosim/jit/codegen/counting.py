"""What the emitters share whose casts lose something: counters, and the generator."""

import functools
import operator
from abc import ABC
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from neurosim.equations.terms import Term
from neurosim.formats.generators import CONGRUENTIAL, DRAW_BITS, XORSHIFT
from neurosim.jit.codegen.emit_functions import constant_table, look_up
from neurosim.jit.codegen.emitter import Emitter
from neurosim.jit.codegen.lanes import BIT, DOUBLE, INT32, INT64, Cell, Value
from neurosim.jit.codegen.rows import Chunk
from neurosim.jit.record import SIGNAL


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
        if chunk.partial:
            bits = chunk.in_use(flags)
        else:
            bits = functools.reduce(operator.or_, flags.registers()).bits()
        with self.builder.if_then(bits.differs(0).ir, likely=False):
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
            bits = bits if unless is None else bits & ~chunk.in_use(unless)
            self.add_to(term, counter, bits.call("ctpop"))
        elif counter in self._events:
            happened = flags if unless is None else flags & ~unless
            self._events[counter].set(self._events[counter].get() | happened)

    def add_to(self, term: Term, counter: str, number: Value) -> None:
        """Add a number to one of a signal's counters."""
        cell = self.register(term.signal, counter)
        cell.set(cell.get() + number)

    def draw(self, term: Term, chunk: Chunk) -> Value:
        """Return the next draws of a signal, one for each lane in use."""
        cell = self.register(term.signal, "state")
        leap = _multiply if self.fact(term, "rounding") == "stochastic" else _shift_and_xor
        draws, last = leap(cell.get().to(INT32), chunk)
        cell.set(last.zero_extended())
        return draws


def _multiply(state: Value, chunk: Chunk) -> tuple[Value, Value]:
    """Return the draws of the congruential generator, and its state after those in use."""
    tables = CONGRUENTIAL.leaps(chunk.lanes or 1)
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
    return states.carry_out(32 - DRAW_BITS), last


def _shift_and_xor(state: Value, chunk: Chunk) -> tuple[Value, Value]:
    """Do the same for xorshift, whose states are the xor of a table's entry for each hex digit."""
    if not (lanes := chunk.lanes):
        for shifted in lambda s: s << 13, lambda s: s.carry_out(17), lambda s: s << 5:
            state ^= shifted(state)
        return state.carry_out(32 - DRAW_BITS), state
    is_set = np.arange(16)[:, None] >> np.arange(4) & 1
    shares = XORSHIFT.leaps[:, :lanes].reshape(8, 1, 4, lanes) * is_set[:, :, None]
    entries = np.bitwise_xor.reduce(shares, axis=2).astype(np.uint32).view(np.int32).ravel()
    table = constant_table(f"xorshift_{lanes}", entries, state.builder)
    rows = [((state.carry_out(4 * n) & 15).to(INT64) + 16 * n) * lanes for n in range(8)]
    states = functools.reduce(operator.xor, (table.cell(row, lanes).get() for row in rows))
    last = functools.reduce(operator.xor, (table.cell(row + chunk.count - 1).get() for row in rows))
    return states.carry_out(32 - DRAW_BITS), last
