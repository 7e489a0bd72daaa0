"""Quick ways through the step of most learning rules, ``w[:] = weight(w + update(factor * row))``.

Each way looks at the factor first, and leaves what it cannot do exactly to the general loop.
"""

import operator
from collections.abc import Callable
from functools import partial

from neurosim.equations.terms import Term
from neurosim.jit.codegen.emit_fixed_rows import SumEmitter
from neurosim.jit.codegen.lanes import BIT, INT16, INT32, INT64, Cell, Value
from neurosim.jit.codegen.rows import Chunk, chunks, fold_each, whole_chunks
from neurosim.jit.plans import SHORT_DROP, Step, step_of

_MOST_DROPPED = 14  # So many bits of a factor, times a row of int16, leave room in int32.


class StepEmitter(SumEmitter):
    """Emit all of a fixed-point equation, with the quick ways that its plan allows."""

    def store_row(self, target: Term, term: Term, first: Value | int = 0) -> None:
        """Write a term into a row."""
        store, step = partial(super().store_row, target, term), step_of(self.equation)
        if step is None:
            return store()
        factor = self.value(step.factor, self.single)
        is_done = Cell.holding(self.number(0, BIT))
        if self._is_long_sum(target, term, step):
            is_done.set(self._add_long_sum(target, term, step, factor))
        elif self.fact(term, "dead_to"):
            is_done.set(self._count_if_dead(target, term, step, factor))
        with self.builder.if_then((~is_done.get()).ir):
            is_short = self.fact(term, "short_to")
            store(self._store_short_steps(target, term, step, factor) if is_short else first)
        return None

    def _count_if_dead(self, target: Term, term: Term, step: Step, factor: Value) -> Value:
        """Only count, if the factor is too small to move any value; return whether it is."""
        size = abs(factor)
        is_dead = (size >= self.constant(term, "dead_from")) | size.equals(0)
        is_dead &= size <= self.constant(term, "dead_to")
        with self.builder.if_then((is_dead & size.differs(0)).ir):
            for chunk in chunks(self.length(term), self.lanes, self.single.unit):
                lost = self.value(step.row, chunk).differs(0)
                self.count(term, "lost_updates", lost, chunk)
                self.count(term, "underflows", lost, chunk, self.value(target, chunk).differs(0))
        return is_dead

    def _store_short_steps(self, target: Term, term: Term, step: Step, factor: Value) -> Value:
        """Store whole vectors in 16-bit lanes until one may overflow; return how far that got.

        The factor is scaled so that the upper half of each product is a step, and the lower half
        is what rounding drops.
        """
        rounder = term if self.fact(term, "rounding") else step.added

        def given(name: str) -> Value:
            return (
                self.number(SHORT_DROP) if name == "drop" else self.constant(term, f"short_{name}")
            )

        fits = (abs(factor) <= given("to")) & (factor & _mask(given("right"))).equals(0)
        factors = (factor >> given("right") << given("left") + 1).to(INT16).spread(self.lanes)
        length = self.length(term, target).minimum(2**15 - 1)  # So that counts fit 16 bits too.
        zeros = self.number(0, INT16).spread(self.lanes)
        vanished, unmoved, lost = (Cell.holding(zeros) for _ in range(3))
        reached, after = Cell.holding(self.number(0)), self.builder.append_basic_block()
        with self.builder.if_then(fits.ir):
            for chunk in whole_chunks(length, self.lanes, self.single.unit):
                old, x = (self.value(row, chunk).to(INT16) for row in (target, step.row))
                floor, dropped = (x.to(INT32) * factors.to(INT32) >> 16).to(INT16), x * factors
                onto = old if rounder is term else zeros
                rounded = self._nudged(rounder, onto + floor, dropped.carry_out(1), given)
                new = old.call("sadd.sat", (rounded - onto).ir)
                with self.if_any((new < given("low")) | (new > given("high")), chunk):
                    self.builder.branch(after)
                chunk.store(self.array(target, chunk), new)
                inexact, stays = dropped.differs(0), new.equals(old)
                vanished.set(vanished.get() + (inexact & new.equals(old - onto)))
                unmoved.set(unmoved.get() + stays)
                lost.set(lost.get() + (inexact & stays))
                reached.set(chunk.start + self.lanes)
        self.builder.branch(after)
        self.builder.position_at_end(after)
        with self.builder.if_then(reached.get().differs(0).ir):
            counts = fold_each(
                [cell.get().halved_to(4) for cell in (vanished, unmoved, lost, lost)]
            )
            self.add_to(rounder, "underflows", counts.lane(0))
            self.add_to(term, "changes", reached.get() - counts.lane(1))
            if rounder is term:
                self.add_to(term, "lost_updates", counts.lane(2))
        return reached.get()

    def _is_long_sum(self, target: Term, term: Term, step: Step) -> bool:
        """Tell whether int16 rows are added to int64 sums, by casts that only round to even."""
        casts = term, step.added
        return (
            target.signal == term.signal
            and step.added is not step.product
            and step.row.operation == "argument"
            and (self.array(step.row).element, self.array(target).element) == (INT16, INT64)
            and self.fact(term, "rounding") == "nearest_even"
            and self.fact(step.added, "rounding") in ("nearest_even", None)
            and not any(self.fact(cast, name) for cast in casts for name in ("overflow", "gain"))
        )

    def _add_long_sum(self, target: Term, term: Term, step: Step, factor: Value) -> Value:
        """Add a row to sums that fill 64 bits, as those of a batch do; return whether it could.

        Such a sum has no room for the last bits of a product, so two casts round them away. Those
        bits come from the last bits of the factor alone. They are zero if the rate is a power of
        two and the batch is short. Otherwise they are few, and are rounded on narrow lanes.
        """
        first_drop, second_drop = self.constant(step.added, "drop"), self.constant(term, "drop")
        drop = (first_drop + second_drop).minimum(62)
        whole, rest = factor >> drop, factor & _mask(drop)
        zeros = factor.call("cttz", BIT(0)).minimum(first_drop)

        def add(finish: Callable[[Value, Value, Chunk], Value]) -> None:
            for chunk in chunks(self.length(term, target), self.lanes, self.single.unit):
                x = self.value(step.row, chunk)
                sums = self.value(target, chunk) + x.times(whole)
                chunk.store(self.array(target, chunk), finish(sums, x, chunk))
                self.count(term, "changes", x.differs(0), chunk)

        def with_rest(sums: Value, x: Value, chunk: Chunk) -> Value:
            updates = _nearest_even(x.to(INT32) * (rest >> zeros), first_drop - zeros)
            nudged = updates + (_mask(second_drop) + 1 >> 1)
            # A tie goes up, and then loses the last bit of the sum, which makes that even.
            is_tie = (nudged & _mask(second_drop)).equals(0)
            sums = sums + (nudged >> second_drop) & ~is_tie.to(INT32)
            with self.if_any(sums.equals(0).halved_to(4, operator.or_), Chunk(4)):
                inexact = (updates & _mask(second_drop)).differs(0)
                self.count(term, "underflows", inexact, chunk, unless=sums.differs(0))
            return sums

        # With a large factor, every value of the row but zero moves its sum.
        is_large = (abs(factor) > _mask(drop)) & (drop < 62)
        can_split = is_large & (rest.equals(0) | (drop - zeros <= _MOST_DROPPED))
        with self.builder.if_then(can_split.ir), self.builder.if_else(rest.equals(0).ir) as ways:
            with ways[0]:
                add(lambda sums, *_: sums)
            with ways[1]:
                add(with_rest)
        return can_split | factor.equals(0)


def _mask(bits: Value) -> Value:
    return (bits.constant(1) << bits) - 1


def _nearest_even(exact: Value, drop: Value) -> Value:
    """Drop some bits, or none, and round to the nearest, with ties to even."""
    return exact + (_mask(drop) >> 1) + (exact >> drop & drop.minimum(1)) >> drop
