"""Instructions that update the counters of a signal, and that draw from its generator."""

import functools
import operator
from abc import ABC
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from neurosim.equations.terms import Operation, Term
from neurosim.formats.generators import CONGRUENTIAL, DRAW_BITS, XORSHIFT
from neurosim.jit.codegen.emit_functions import constant_table, look_up
from neurosim.jit.codegen.emitter import Emitter
from neurosim.jit.codegen.lanes import BIT, DOUBLE, INT32, INT64, Cell, IRValue
from neurosim.jit.codegen.rows import Chunk
from neurosim.jit.record import SIGNAL_ENTRY


class CountingEmitter(Emitter, ABC):
    """An emitter whose casts count what they lose, and may draw random numbers."""

    _inexact: IRValue | None  # The lanes that the latest cast had to round; None if it never does.
    _events: dict[str, Cell]  # By counter, whether that has happened in the sum being emitted.

    def entry_field(self, signal: str, name: str) -> Cell:
        """Return one of a signal's counters, or the state of its generator."""
        kind, offset = SIGNAL_ENTRY.fields[name][:2]  # type: ignore[index]
        return Cell.at(
            self.path + self.word(signal) + offset, DOUBLE if kind.kind == "f" else INT64
        )

    def sum(self, term: Term) -> IRValue:
        """Emit a sum, which counts as one overflow however many of its additions did."""
        outer = getattr(self, "_events", {})  # Those of any sum that encloses this one.
        never = self.number(0, BIT).spread(self.unit_chunk.lanes)
        self._events = {counter: Cell.holding(never) for counter in ("overflows", "underflows")}
        total = super().sum(term)
        for counter, happened in self._events.items():
            with self.if_any(happened.get(), self.unit_chunk):
                self.count(term, counter, happened.get(), self.unit_chunk)
        self._events = outer
        return total

    @contextmanager
    def if_any(self, flags: IRValue, chunk: Chunk) -> Iterator[None]:
        """Emit a block that runs only if the flag of some lane is set, which should be rare."""
        if chunk.partial:
            bits = chunk.in_use(flags)
        else:
            bits = functools.reduce(operator.or_, flags.registers()).bits()
        with self.builder.if_then(bits.differs(0).ir, likely=False):
            yield

    def store(self, target: Term, term: Term, chunk: Chunk) -> None:
        """Write a chunk, counting the updates that took effect and those that rounding lost."""
        if self.planned(term, "counts_changes"):
            old = self.value(target, chunk)
            changed = ~self.value(term, chunk).to(old.element).equals(old)
            self.count(term, "changes", changed, chunk)
            if self._inexact is not None:
                self.count(term, "lost_updates", self._inexact, chunk, unless=changed)
        super().store(target, term, chunk)

    def count(
        self, term: Term, counter: str, flags: IRValue, chunk: Chunk, unless: IRValue | None = None
    ) -> None:
        """Count the lanes whose flag is set and whose `unless` is not. A sum only notes them."""
        if term.operation != Operation.ADDEND:
            bits = chunk.in_use(flags)
            bits = bits if unless is None else bits & ~chunk.in_use(unless)
            self.add_to(term, counter, bits.call("ctpop"))
        elif counter in self._events:
            happened = flags if unless is None else flags & ~unless
            self._events[counter].set(self._events[counter].get() | happened)

    def add_to(self, term: Term, counter: str, number: IRValue) -> None:
        """Add a number to one of a signal's counters."""
        cell = self.entry_field(term.signal, counter)
        cell.set(cell.get() + number)

    def draw(self, term: Term, chunk: Chunk) -> IRValue:
        """Return the next draws of a signal, one for each lane in use."""
        cell = self.entry_field(term.signal, "state")
        is_congruential = self.planned(term, "rounding") == "stochastic"
        leap = _congruential_draws if is_congruential else _xorshift_draws
        draws, last = leap(cell.get().to(INT32), chunk)
        cell.set(last.zero_extended())
        return draws


def _congruential_draws(state: IRValue, chunk: Chunk) -> tuple[IRValue, IRValue]:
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
    return states.unsigned_shift(32 - DRAW_BITS), last


def _xorshift_draws(state: IRValue, chunk: Chunk) -> tuple[IRValue, IRValue]:
    """Return the draws of the xorshift generator, and its state after those in use.

    The generator is linear. So a table holds the following states for each value of each of the
    state's eight hexadecimal digits, and the states wanted are the xor of eight rows of it.
    """
    lanes = chunk.lanes
    if not lanes:
        state ^= state << 13
        state ^= state.unsigned_shift(17)
        state ^= state << 5
        return state.unsigned_shift(32 - DRAW_BITS), state
    is_set = (np.arange(16)[:, None] >> np.arange(4)) & 1  # By digit value and bit.
    shares = XORSHIFT.leaps[:, :lanes].reshape(8, 1, 4, lanes) * is_set[:, :, None]
    entries = np.bitwise_xor.reduce(shares, axis=2).astype(np.uint32).view(np.int32).ravel()
    table = constant_table(f"xorshift_{lanes}", entries, state.builder)
    rows = [((state.unsigned_shift(4 * n) & 15).to(INT64) + 16 * n) * lanes for n in range(8)]
    states = functools.reduce(operator.xor, (table.cell(row, lanes).get() for row in rows))
    last = functools.reduce(operator.xor, (table.cell(row + chunk.count - 1).get() for row in rows))
    return states.unsigned_shift(32 - DRAW_BITS), last
