"""Quick ways to do the update of most learning rules, ``w[:] = weight(w + update(factor * row))``.

Each way looks at the factor at run time, and leaves to the general loop what it cannot do exactly.
"""

import operator
from collections.abc import Callable

from neurosim.equations.terms import Term
from neurosim.jit.codegen.emit_sums import SumEmitter
from neurosim.jit.codegen.lanes import BIT, INT16, INT32, INT64, Cell, IRValue
from neurosim.jit.codegen.rows import Chunk, chunks, fold_each, whole_chunks
from neurosim.jit.term_plans import SHORT_DROP, RowUpdate, row_update_of

_MOST_LOW_BITS = 14  # So many bits of a factor, times a row of int16, still leave room in int32.


class UpdateEmitter(SumEmitter):
    """The complete emitter for fixed point, which adds the quick ways to update a row.

    In its methods, `target` is the row ``w``, and `term` is the cast that is stored into it.
    """

    def store_row(self, target: Term, term: Term, first: IRValue | int = 0) -> None:
        """Write a term into a row, by a quick way if the plan and the factor allow one."""
        update = row_update_of(self.equation)
        if update is None:
            super().store_row(target, term)
            return
        factor = self.value(update.factor, self.unit_chunk)
        is_done = Cell.holding(self.number(0, BIT))
        if self._adds_to_wide_sums(target, term, update):
            is_done.set(self._add_to_wide_sums(target, term, update, factor))
        elif self.planned(term, "dead_to"):
            is_done.set(self._count_if_all_lost(target, term, update, factor))
        with self.builder.if_then((~is_done.get()).ir):
            if self.planned(term, "short_to"):
                first = self._update_in_16_bits(target, term, update, factor)
            super().store_row(target, term, first)

    def _count_if_all_lost(
        self, target: Term, term: Term, update: RowUpdate, factor: IRValue
    ) -> IRValue:
        """If the factor is too small to move any weight, only count. Return whether it is."""
        size = abs(factor)
        is_dead = (size >= self.load(term, "dead_from")) & (size <= self.load(term, "dead_to"))
        if update.row.is_row_argument:  # A computed row has casts, which count and draw even so.
            is_dead |= size.equals(0)
        with self.builder.if_then((is_dead & size.differs(0)).ir):
            for chunk in chunks(self.length(term), self.lanes, self.unit_chunk.unit):
                lost = self.value(update.row, chunk).differs(0)
                self.count(term, "lost_updates", lost, chunk)
                is_not_zero = self.value(target, chunk).differs(0)
                self.count(term, "underflows", lost, chunk, unless=is_not_zero)
        return is_dead

    def _update_in_16_bits(
        self, target: Term, term: Term, update: RowUpdate, factor: IRValue
    ) -> IRValue:
        """Update whole vectors in 16-bit lanes, until one may overflow. Return how far that got.

        The factor is scaled so that the upper half of each 32-bit product is the update rounded
        down, and the lower half is what rounding drops. CPUs have an instruction for each half.
        """
        rounder = term if self.planned(term, "rounding") else update.added

        def short(name: str) -> IRValue:
            return self.number(SHORT_DROP) if name == "drop" else self.load(term, f"short_{name}")

        fits = (abs(factor) <= short("to")) & (factor & _mask(short("right"))).equals(0)
        scaled_factor = (factor >> short("right")) << (short("left") + 1)
        factors = scaled_factor.to(INT16).spread(self.lanes)
        length = self.length(term, target).minimum(2**15 - 1)  # So that counts fit 16 bits too.
        zeros = self.number(0, INT16).spread(self.lanes)
        underflows, unchanged, lost = (Cell.holding(zeros) for _ in range(3))
        reached, after_loop = Cell.holding(self.number(0)), self.builder.append_basic_block()
        with self.builder.if_then(fits.ir):
            for chunk in whole_chunks(length, self.lanes, self.unit_chunk.unit):
                old, x = (self.value(row, chunk).to(INT16) for row in (target, update.row))
                upper_half = ((x.to(INT32) * factors.to(INT32)) >> 16).to(INT16)
                lower_half = x * factors
                # What is rounded is either the old weight plus the update, or the update alone.
                base = old if rounder is term else zeros
                kept_bits, dropped_bits = base + upper_half, lower_half.unsigned_shift(1)
                rounded = self._round_by_nudge(rounder, kept_bits, dropped_bits, short)
                new = old.call("sadd.sat", (rounded - base).ir)
                with self.if_any((new < short("low")) | (new > short("high")), chunk):
                    self.builder.branch(after_loop)
                chunk.store(self.array(target, chunk), new)
                inexact, stays = lower_half.differs(0), new.equals(old)
                underflows.set(underflows.get() + (inexact & new.equals(old - base)))
                unchanged.set(unchanged.get() + stays)
                lost.set(lost.get() + (inexact & stays))
                reached.set(chunk.start + self.lanes)
        self.builder.branch(after_loop)
        self.builder.position_at_end(after_loop)
        with self.builder.if_then(reached.get().differs(0).ir):
            tallies = underflows, unchanged, lost, lost  # The last only makes it a power of two.
            counts = fold_each([tally.get().halved_to(4) for tally in tallies])
            self.add_to(rounder, "underflows", counts.lane(0))
            self.add_to(term, "changes", reached.get() - counts.lane(1))
            if rounder is term:
                self.add_to(term, "lost_updates", counts.lane(2))
        return reached.get()

    def _adds_to_wide_sums(self, target: Term, term: Term, update: RowUpdate) -> bool:
        """Tell whether int16 rows are added to int64 sums, by casts that only round to even."""
        casts = term, update.added
        return (
            target.signal == term.signal
            and update.added is not update.product
            and update.row.is_row_argument
            and (self.array(update.row).element, self.array(target).element) == (INT16, INT64)
            and self.planned(term, "rounding") == "nearest_even"
            and self.planned(update.added, "rounding") in ("nearest_even", None)
            and not any(self.planned(c, name) for c in casts for name in ("overflow", "append"))
        )

    def _add_to_wide_sums(
        self, target: Term, term: Term, update: RowUpdate, factor: IRValue
    ) -> IRValue:
        """Add a row to sums that fill 64 bits, as those of a batch do. Return whether it could.

        Such a sum has no room for the last bits of a product, so two casts round them away. Those
        bits come from the low bits of the factor alone. They are zero if the rate is a power of
        two and the batch is short. Otherwise they are few, and are rounded in 32-bit lanes.
        """
        first_drop, second_drop = self.load(update.added, "drop"), self.load(term, "drop")
        drop = (first_drop + second_drop).minimum(62)
        high_bits, low_bits = factor >> drop, factor & _mask(drop)
        trailing_zeros = factor.call("cttz", BIT(0)).minimum(first_drop)

        def add_high_bits(finish: Callable[[IRValue, IRValue, Chunk], IRValue]) -> None:
            for chunk in chunks(self.length(term, target), self.lanes, self.unit_chunk.unit):
                x = self.value(update.row, chunk)
                sums = self.value(target, chunk) + x.times_wide(high_bits)
                chunk.store(self.array(target, chunk), finish(sums, x, chunk))
                self.count(term, "changes", x.differs(0), chunk)

        def add_low_bits(sums: IRValue, x: IRValue, chunk: Chunk) -> IRValue:
            products = x.to(INT32) * (low_bits >> trailing_zeros)
            updates = _nearest_even(products, first_drop - trailing_zeros)
            nudged = updates + ((_mask(second_drop) + 1) >> 1)
            # A tie is rounded up, and then the last bit of the sum is cleared to make it even.
            is_tie = (nudged & _mask(second_drop)).equals(0)
            sums = (sums + (nudged >> second_drop)) & ~is_tie.to(INT32)
            with self.if_any(sums.equals(0).halved_to(4, operator.or_), Chunk(4)):
                inexact = (updates & _mask(second_drop)).differs(0)
                self.count(term, "underflows", inexact, chunk, unless=sums.differs(0))
            return sums

        # With a large factor, every value of the row but zero changes its sum.
        is_large = (abs(factor) > _mask(drop)) & (drop < 62)
        can_split = is_large & (low_bits.equals(0) | (drop - trailing_zeros <= _MOST_LOW_BITS))
        with (
            self.builder.if_then(can_split.ir),
            self.builder.if_else(low_bits.equals(0).ir) as (without_low_bits, with_low_bits),
        ):
            with without_low_bits:
                add_high_bits(lambda sums, x, chunk: sums)
            with with_low_bits:
                add_high_bits(add_low_bits)
        return can_split | factor.equals(0)


def _mask(bits: IRValue) -> IRValue:
    """Return the number whose lowest so many bits are set."""
    return (bits.constant(1) << bits) - 1


def _nearest_even(exact: IRValue, drop: IRValue) -> IRValue:
    """Drop some bits, or none, and round to the nearest, with ties to even."""
    plus_nearly_half = exact + (_mask(drop) >> 1)
    one_if_odd = (exact >> drop) & drop.minimum(1)
    return (plus_nearly_half + one_if_odd) >> drop
