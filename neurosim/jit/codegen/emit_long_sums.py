"""Adding ``factor * row`` to running sums that fill 64 bits, as those of a batch do.

Such a sum has no room for the last bits of a product, so two casts round them away. Those bits come
from the last bits of the factor alone. They are zero if the rate is a power of two and the batch is
short. Otherwise they are few, and can be rounded on narrow lanes.
"""

import operator
from collections.abc import Callable
from functools import partial

from neurosim.equations.terms import Term
from neurosim.jit.codegen.emit_fixed_rows import IntegerEmitter
from neurosim.jit.codegen.lanes import BIT, INT16, INT32, INT64, Value
from neurosim.jit.codegen.rows import Chunk, chunks

_MOST_DROPPED = 14  # So many bits of a factor, times a row of int16, leave room in int32.
_OFFSET = 2**15


class LongSumEmitter(IntegerEmitter):
    """Emit ``sums[:] = batch(sums + update(factor * row))`` with the factor split in two."""

    def store_row(self, target: Term, term: Term) -> None:
        """Write a term into a row. A factor too small or too fine to split takes the usual way."""
        store = partial(super().store_row, target, term)
        if not self._is_long_sum(target, term):
            return store()
        update = term.operands[0].operands[1]
        factor_term, row = update.operands[0].operands
        factor = self.value(factor_term, self.single)
        first_drop, second_drop = self.constant(update, "drop"), self.constant(term, "drop")
        drop = (first_drop + second_drop).minimum(62)
        whole, rest = factor >> drop, factor & _mask(drop)
        zeros = factor.call("cttz", BIT(0)).minimum(first_drop)
        # Then every value of the row but zero moves its sum, and no update is lost.
        is_large = (abs(factor) > _mask(drop)) & (drop < 62)
        add = partial(self._add_steps, target, term, row, whole)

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

        can_split = is_large & (rest.equals(0) | (drop - zeros <= _MOST_DROPPED))
        with self.builder.if_else(can_split.ir) as (split, usual):
            with split, self.builder.if_else(rest.equals(0).ir) as (exact, rounded):
                with exact:
                    add(lambda sums, *_: sums)
                with rounded:
                    add(with_rest)
            with usual, self.builder.if_then(factor.differs(0).ir):
                store()
        return None

    def _is_long_sum(self, target: Term, term: Term) -> bool:
        """Tell whether a store has that form, with casts that can only round, to nearest even."""
        [total] = term.operands
        if total.operation != "add" or total.operands[0] is not target:
            return False
        update = total.operands[1]
        if update.operation != "cast" or update.operands[0].operation != "multiply":
            return False
        factor, row = update.operands[0].operands
        return (
            target.signal == term.signal
            and not factor.row
            and row.operation == "argument"
            and row.row
            and self.array(row).element == INT16
            and self.array(target).element == INT64
            and self.fact(term, "rounding") == "nearest_even"
            and self.fact(update, "rounding") in ("nearest_even", None)
            and not any(self.fact(t, name) for t in (term, update) for name in ("overflow", "gain"))
        )

    def _add_steps(
        self, target: Term, term: Term, row: Term, whole: Value, finish: Callable[..., Value]
    ) -> None:
        """Add the row times the `whole` steps of the factor, and let `finish` add the rest."""
        for chunk in chunks(self.length(term, target), self.lanes, self.single.unit):
            x = self.value(row, chunk)
            # Without its sign, a value takes two vector multiplications in place of three.
            raised = (x ^ -_OFFSET).to(INT64) & 2 * _OFFSET - 1
            sums = self.value(target, chunk) + raised * whole - whole * _OFFSET
            chunk.store(self.array(target, chunk), finish(sums, x, chunk))
            self.count(term, "changes", x.differs(0), chunk)


def _mask(bits: Value) -> Value:
    return (bits.constant(1) << bits) - 1


def _nearest_even(exact: Value, drop: Value) -> Value:
    """Drop some bits, or none, and round to the nearest, with ties to even."""
    return exact + (_mask(drop) >> 1) + (exact >> drop & drop.minimum(1)) >> drop
