"""Instructions for floating-point datapaths."""

import math

from llvmlite import ir

from neurosim.equations.equation import Equation
from neurosim.equations.terms import Operation, Term
from neurosim.formats.generators import DRAW_BITS, GENERATORS
from neurosim.jit.codegen.counting import CountingEmitter
from neurosim.jit.codegen.emitter import Emitter
from neurosim.jit.codegen.lanes import DOUBLE, INT64, SINGLE, Cell, IRValue
from neurosim.jit.codegen.rows import Chunk, count_up, total_rows
from neurosim.jit.plans import KernelPlan


class DoubleEmitter(Emitter):
    """The emitter if every signal is float64, so that a cast does nothing.

    A multiplication and an addition are never fused, so that results are the same on every CPU.
    """

    element = DOUBLE

    def __init__(self, equation: Equation, plan: KernelPlan, module: ir.Module) -> None:
        super().__init__(equation, plan, module)
        if plan.build == "float64" and plan.units_at_once > 2:
            self.lanes = min(self.lanes, 8)  # Then four units' partial sums stay in registers.

    def literal(self, term: Term) -> IRValue:
        """Return the number itself."""
        return self.number(float(term.number))

    def aligned(self, term: Term, first: IRValue, second: IRValue) -> tuple[IRValue, IRValue]:
        """Leave the operands as they are."""
        return first, second

    def function(self, term: Term, chunk: Chunk, *operands: IRValue) -> IRValue:
        """Divide and take roots as IEEE 754 does, and leave the rest to the maths library."""
        first = operands[0]
        match term.operation:
            case Operation.DIVIDE:
                return first / operands[1]
            case Operation.ROOT:
                return first.maximum(0).call("sqrt")
            case Operation.SIGMOID:
                return first.constant(1) / ((first * -1).call("exp") + 1)
        return chunk.lane_by_lane(lambda value: value.call(term.operation), self.element, first)

    def cast(self, term: Term, exact: IRValue, chunk: Chunk) -> IRValue:
        """Leave the value as it is."""
        return exact

    def add_row(self, addend: Term, total: Cell) -> None:
        """Take any order, with a partial sum in each lane."""
        totals = total_rows(
            self.unit_chunk,
            lambda: self.chunks(addend),
            lambda chunk: chunk.filled(self.value(addend.operands[0], chunk)),
            self.number(0).spread(self.lanes),
        )
        total.set(total.get() + totals)


class SingleEmitter(DoubleEmitter):
    """The emitter if every signal is float32."""

    element = SINGLE


class RoundedEmitter(CountingEmitter, DoubleEmitter):
    """The emitter for all other floats, which computes in float64 and rounds at each cast."""

    def cast(self, term: Term, exact: IRValue, chunk: Chunk) -> IRValue:
        """Round to the signal's format."""
        if self.planned(term, "rounding"):
            result = self._round(term, exact, chunk)
        elif self.planned(term, "is_float32"):
            result = exact.to(SINGLE).to(exact.element)
        else:
            result = exact
        self._inexact = result.differs(exact)
        return result

    def _round(self, term: Term, exact: IRValue, chunk: Chunk) -> IRValue:
        """Round as `Float.outcome` does, and count the overflows and underflows."""
        # A value's binade is the power of two at or below it: the value without its 52 mantissa
        # bits. The inverse has the opposite exponent, and 2046 is twice the exponent's bias.
        size, normal = abs(exact), self.load(term, "least_normal")
        binade = (size.maximum(normal).minimum(2.0**1022).as_type(INT64) >> 52) << 52
        inverse = (binade.constant(2046 << 52) - binade).as_type(DOUBLE)
        steps, mode = size * inverse * self.load(term, "scale"), self.planned(term, "rounding")
        whole = steps.call("rint" if mode == "nearest_even" else "floor")
        if mode in GENERATORS:
            chance = self.draw(term, chunk).to(DOUBLE) * -(2.0**-DRAW_BITS) + 1
            whole = (steps - whole >= chance).choose(whole + 1, whole)
        rounded = whole * self.load(term, "last_place") * binade.as_type(DOUBLE)
        vanished = rounded < self.load(term, "smallest")
        outside = rounded > self.load(term, "largest")
        self.count(term, "underflows", vanished & (size > 0), chunk)
        result = Cell.holding(vanished.choose(size.constant(0), rounded))
        with self.if_any(outside, chunk):
            self.count(term, "overflows", outside, chunk)
            ends = self.load(term, "for_overflow"), self.load(term, "for_infinity")
            result.set(outside.choose((size < math.inf).choose(*ends), result.get()))
        return result.get().call("copysign", exact.ir)

    def add_row(self, addend: Term, total: Cell) -> None:
        """Take float32 lanes where all is float32, and cast after each addition where it rounds."""
        if self.planned(addend, "float32_lanes"):
            totals = total_rows(
                self.unit_chunk,
                lambda: self.chunks(addend),
                lambda chunk: chunk.filled(self._in_float32(addend.operands[0], chunk)),
                self.number(0, SINGLE).spread(self.lanes),
            )
            total.set(total.get() + totals.to(DOUBLE))
        elif self.planned(addend, "order") == "any":
            super().add_row(addend, total)
        else:
            for chunk in self.chunks(addend):
                values = Cell.holding(self.value(addend.operands[0], chunk))
                for lane in count_up(chunk.count.constant(0), chunk.count):
                    self.add(addend, total, values.lane(lane).get())

    def _in_float32(self, term: Term, chunk: Chunk) -> IRValue:
        """Emit a row term in float32 arithmetic, whose own rounding does the work of the casts."""
        if not term.operands:
            return self.value(term, chunk).to(SINGLE)
        operands = [self._in_float32(operand, chunk) for operand in term.operands]
        if term.operation == Operation.CAST:
            return operands[0]
        return self.operate(term, operands, SINGLE)
