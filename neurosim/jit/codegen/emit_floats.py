"""Instructions for floating-point datapaths."""

import math

from llvmlite import ir

from neurosim.equations.equation import Equation
from neurosim.equations.terms import Term
from neurosim.formats.generators import DRAW_BITS, GENERATORS
from neurosim.jit.codegen.counting import CountingEmitter
from neurosim.jit.codegen.emitter import Emitter
from neurosim.jit.codegen.lanes import DOUBLE, INT64, SINGLE, Cell, Value
from neurosim.jit.codegen.rows import Chunk, count_up, total_rows
from neurosim.jit.plans import Plan


class DoubleEmitter(Emitter):
    """Every signal is float64, so a cast does nothing. No multiply and add are ever fused."""

    element = DOUBLE

    def __init__(self, equation: Equation, plan: Plan, module: ir.Module) -> None:
        super().__init__(equation, plan, module)
        if plan.build == "float64" and plan.units_at_once > 2:
            self.lanes = min(self.lanes, 8)  # Then four units' partial sums stay in registers.

    def literal(self, term: Term) -> Value:
        """Return the number itself."""
        return self.number(float(term.value))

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
        return chunk.lane_by_lane(lambda value: value.call(term.operation), self.element, first)

    def cast(self, term: Term, exact: Value, chunk: Chunk) -> Value:
        """Leave the value as it is."""
        return exact

    def add_row(self, addend: Term, total: Cell) -> None:
        """Take any order, with a partial sum in each lane."""
        totals = total_rows(
            self.single,
            lambda: self.chunks(addend),
            lambda chunk: chunk.filled(self.value(addend.operands[0], chunk)),
            self.number(0).spread(self.lanes),
        )
        total.set(total.get() + totals)


class SingleEmitter(DoubleEmitter):
    """Every signal is float32."""

    element = SINGLE


class RoundedEmitter(CountingEmitter, DoubleEmitter):
    """Signals of several formats: compute in float64, and round at each cast."""

    def cast(self, term: Term, exact: Value, chunk: Chunk) -> Value:
        """Round to the signal's format."""
        if self.fact(term, "rounding"):
            result = self._round(term, exact, chunk)
        else:
            result = exact.to(SINGLE).to(exact.element) if self.fact(term, "single") else exact
        self._inexact = result.differs(exact)
        return result

    def _round(self, term: Term, exact: Value, chunk: Chunk) -> Value:
        size, normal = abs(exact), self.constant(term, "least_normal")
        binade = (size.maximum(normal).minimum(2.0**1022).as_type(INT64) >> 52) << 52
        inverse = (binade.constant(2046 << 52) - binade).as_type(DOUBLE)
        steps, mode = size * inverse * self.constant(term, "scale"), self.fact(term, "rounding")
        whole = steps.call("rint" if mode == "nearest_even" else "floor")
        if mode in GENERATORS:
            chance = self.draw(term, chunk).to(DOUBLE) * -(2.0**-DRAW_BITS) + 1
            whole = (steps - whole >= chance).choose(whole + 1, whole)
        rounded = whole * self.constant(term, "last_place") * binade.as_type(DOUBLE)
        vanished = rounded < self.constant(term, "smallest")
        outside = rounded > self.constant(term, "largest")
        self.count(term, "underflows", vanished & (size > 0), chunk)
        result = Cell.holding(vanished.choose(size.constant(0), rounded))
        with self.if_any(outside, chunk):
            self.count(term, "overflows", outside, chunk)
            ends = self.constant(term, "overflowed"), self.constant(term, "beyond")
            result.set(outside.choose((size < math.inf).choose(*ends), result.get()))
        return result.get().call("copysign", exact.ir)

    def add_row(self, addend: Term, total: Cell) -> None:
        """Take float32 lanes where all is float32, and cast after each addition where it rounds."""
        if self.fact(addend, "single_lanes"):
            totals = total_rows(
                self.single,
                lambda: self.chunks(addend),
                lambda chunk: chunk.filled(self._in_single(addend.operands[0], chunk)),
                self.number(0, SINGLE).spread(self.lanes),
            )
            total.set(total.get() + totals.to(DOUBLE))
        elif self.fact(addend, "order") == "any":
            super().add_row(addend, total)
        else:
            for chunk in self.chunks(addend):
                values = Cell.holding(self.value(addend.operands[0], chunk))
                for lane in count_up(chunk.count.constant(0), chunk.count):
                    self.add(addend, total, values.lane(lane).get())

    def _in_single(self, term: Term, chunk: Chunk) -> Value:
        """Return a row term in float32 arithmetic, which then is its casts."""
        if not term.operands:
            return self.value(term, chunk).to(SINGLE)
        operands = [self._in_single(operand, chunk) for operand in term.operands]
        return operands[0] if term.operation == "cast" else self.operate(term, operands, SINGLE)
