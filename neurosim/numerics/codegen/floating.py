"""Instructions for floating-point datapaths."""

import math
import operator

from neurosim.numerics.codegen.counting import CountingEmitter
from neurosim.numerics.codegen.emitter import Emitter
from neurosim.numerics.codegen.lanes import BIT, DOUBLE, INT64, SINGLE, Cell, Value
from neurosim.numerics.codegen.rows import Array, Chunk, count_up, total_rows
from neurosim.numerics.generator import DRAW_BITS
from neurosim.numerics.terms import Term


class DoubleEmitter(Emitter):
    """Every signal is float64, so a cast does nothing. No multiply and add are ever fused."""

    element, lanes = DOUBLE, 16

    def literal(self, term: Term) -> Value:
        """Return the number itself."""
        return self.number(float(term.value))

    def real(self, term: Term, value: Value) -> Value:
        """Round to the type of the build."""
        return value.to(self.element)

    def aligned(self, term: Term, first: Value, second: Value) -> tuple[Value, Value]:
        """Leave the operands as they are."""
        return first, second

    def function(self, term: Term, chunk: Chunk, *operands: Value) -> Value:
        """Divide and take roots as IEEE 754 does, and leave the rest to the maths library."""
        first = operands[0]
        match term.operation:
            case "divide":
                return first / operands[1]
            case "root":
                return first.maximum(0).call("sqrt")
            case "sigmoid":
                return first.constant(1) / ((first * -1).call("exp") + 1)
        return chunk.lane_by_lane(lambda value: value.call(term.operation), first)

    def cast(self, term: Term, exact: Value, chunk: Chunk) -> Value:
        """Leave the value as it is."""
        return exact

    def add_row(self, addend: Term, total: Cell) -> None:
        """Take any order."""
        self.add_at_once(addend, total)

    def total_layer(self, addend: Term, totals: Array) -> Value:
        """Do so always."""
        total_rows(
            totals,
            lambda: self.chunks(addend),
            lambda chunk: chunk.filled(self.value(addend.operands[0], chunk)),
            self.number(0).spread(self.lanes),
        )
        return self.number(1, BIT)

    def alters(self, term: Term) -> Value:
        """Say that none does."""
        return self.number(0, BIT)

    def add_at_once(self, addend: Term, total: Cell) -> None:
        """Add a row to a sum, with a partial sum in each lane."""
        partial = Cell.holding(self.number(0).spread(self.lanes))
        for chunk in self.chunks(addend):
            partial.set(partial.get() + chunk.filled(self.value(addend.operands[0], chunk)))
        self.add_exactly(addend, total, partial.get().fold(operator.add))


class SingleEmitter(DoubleEmitter):
    """Every signal is float32."""

    element, lanes = SINGLE, 32


class RoundedEmitter(CountingEmitter, DoubleEmitter):
    """Signals of several formats: compute in float64, and round at each cast."""

    def cast(self, term: Term, exact: Value, chunk: Chunk) -> Value:
        """Round to the signal's format."""
        result = Cell.holding(self.flag(term, "single").choose(exact.to(SINGLE).to(DOUBLE), exact))
        with self.builder.if_then(self.flag(term, "rounds").ir):
            result.set(self._round(term, exact, chunk))
        self._inexact = result.get().differs(exact)
        return result.get()

    def _round(self, term: Term, exact: Value, chunk: Chunk) -> Value:
        size, normal = abs(exact), self.constant(term, "least_normal")
        binade = (size.maximum(normal).minimum(2.0**1022).as_type(INT64) >> 52) << 52
        inverse = (binade.constant(2046 << 52) - binade).as_type(DOUBLE)
        steps = size * inverse * self.constant(term, "scale")
        floor = steps.call("floor")
        whole = Cell.holding(self.flag(term, "odd").choose(steps.call("rint"), floor))
        with self.builder.if_then(self.flag(term, "stochastic").ir):
            chance = self.draw(term, chunk).to(DOUBLE) * -(2.0**-DRAW_BITS) + 1
            whole.set((steps - floor >= chance).choose(floor + 1, floor))
        rounded = whole.get() * self.constant(term, "last_place") * binade.as_type(DOUBLE)
        vanished = rounded < self.constant(term, "smallest")
        outside = chunk.in_use(rounded > self.constant(term, "largest"))
        self.count(term, "underflows", vanished & (size > 0), chunk)
        result = Cell.holding(vanished.choose(size.constant(0), rounded))
        with self.builder.if_then((outside.count() > 0).ir, likely=False):
            self.count(term, "overflows", outside, chunk)
            ends = self.constant(term, "overflowed"), self.constant(term, "beyond")
            result.set(outside.choose((size < math.inf).choose(*ends), result.get()))
        return result.get().call("copysign", exact.ir)

    def add_row(self, addend: Term, total: Cell) -> None:
        """Take any order in a float64 accumulator."""
        rounds = self.flag(addend, "rounds") | self.flag(addend, "single")
        in_order = rounds, lambda: self.add_in_order(addend, total)
        self.first_of(in_order, otherwise=lambda: self.add_at_once(addend, total))

    def total_layer(self, addend: Term, totals: Array) -> Value:
        """Take float32 lanes where all that is summed is float32, as beside small floats."""
        single = self.flag(addend, "packing")
        with self.builder.if_then(single.ir):
            total_rows(
                totals,
                lambda: self.chunks(addend, element=SINGLE),
                lambda chunk: chunk.filled(self.uncast(addend.operands[0], chunk)),
                self.number(0, SINGLE).spread(self.lanes),
            )
        return single

    def alters(self, term: Term) -> Value:
        """Say that any may."""
        return self.number(1, BIT)

    def add_in_order(self, addend: Term, total: Cell) -> None:
        """Add a row to a sum, casting after every addition."""
        for chunk in self.chunks(addend):
            values = Cell.holding(self.value(addend.operands[0], chunk))
            for lane in count_up(chunk.count.constant(0), chunk.count):
                self.add(addend, total, values.lane(lane).get())
