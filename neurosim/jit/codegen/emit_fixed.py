"""Instructions for the operations and casts of fixed-point datapaths."""

import operator
from abc import ABC
from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce

from llvmlite import ir

from neurosim.equations.ranges import compares_products
from neurosim.equations.terms import Operation, Term
from neurosim.formats.generators import DRAW_BITS, GENERATORS
from neurosim.jit.codegen import emit_functions
from neurosim.jit.codegen.counting import CountingEmitter
from neurosim.jit.codegen.lanes import DOUBLE, INT32, INT64, INT128, Cell, IRValue
from neurosim.jit.codegen.rows import Chunk


class FixedPointEmitter(CountingEmitter, ABC):
    """Emits exact integer operations, each on the narrowest lanes, with every cast counted."""

    element = INT64
    _lost: tuple[Cell, ...] = ()  # What overflows have taken from each sum under way, in codes.

    def sum(self, term: Term) -> IRValue:
        """Emit a sum, and keep track of how far it would have got without overflows."""
        self._lost += (Cell.holding(self.number(0, DOUBLE).spread(self.unit_chunk.lanes)),)
        total = super().sum(term)
        self._lost = self._lost[:-1]
        return total

    def literal(self, term: Term) -> IRValue:
        """Return the number's code."""
        return self.number(Fraction(term.number).numerator)

    def aligned(self, term: Term, first: IRValue, second: IRValue) -> tuple[IRValue, IRValue]:
        """Shift the coarser operand to the left."""
        shifts = self.load(term, "first_shift"), self.load(term, "second_shift")
        return first << shifts[0], second << shifts[1]

    def function(self, term: Term, chunk: Chunk, *operands: IRValue) -> IRValue:
        """Emit a function for one lane at a time, unless it is a quotient that fits float64."""
        constant = partial(self.load, term)
        if self.planned(term, "fits_float64"):
            is_signed = bool(self.planned(term, "signed"))
            return emit_functions.divide_in_float64(constant, is_signed, *operands)
        function = partial(emit_functions.FUNCTIONS[term.operation], constant)
        if term.operation == Operation.SIGMOID:
            function = partial(function, self.arguments[term.operands[1].position])
        return chunk.lane_by_lane(function, INT64, *operands)

    def compute(self, term: Term, chunk: Chunk) -> IRValue:
        """Emit one term."""
        if compares_products(term):
            return self._compare_products(term, chunk)
        if term.operation == Operation.CAST and term.operands[0].operation == Operation.REAL:
            return self._cast_reals(term, chunk)
        return super().compute(term, chunk)

    def operate(self, term: Term, operands: list[IRValue], element: ir.Type) -> IRValue:
        """Show LLVM which factors have only 32 bits, so that it multiplies them in one step."""
        for place, name in enumerate(("first_factor", "second_factor")):
            if extension := self.planned(term, name):
                wide = operands[place].to(INT64).spread(max(each.lanes for each in operands))
                # Neither of these changes the value. They are the patterns that LLVM looks for.
                is_signed = extension == "signed"
                operands[place] = (wide << 32) >> 32 if is_signed else wide.zero_extended()
        if self.planned(term, "wide_factor_times_row"):
            return operands[1].times_wide(operands[0].to(INT64))
        return super().operate(term, operands, element)

    def _cast_reals(self, term: Term, chunk: Chunk) -> IRValue:
        """Cast real values, by way of codes with guard bits that round as the values would."""
        [source] = term.operands
        exact, codes = self.lanes_of(term), self.lanes_of(term, "code_lanes")
        real = self.argument(source, chunk)
        scaled = real * self.load(source, "scale")
        if self.planned(source, "scales_down"):  # The least numbers must not vanish.
            scaled = scaled.equals(0).choose(real, scaled)
        if not chunk.lanes:
            return self._cast_any_real(term, scaled)
        result = Cell.holding(self.number(0, codes).spread(chunk.lanes))
        # Lanes past the end are tested too, as LLVM must not see any conversion overflow.
        too_large = (~(abs(scaled) < 2.0 ** (30 if exact == INT32 else 51))).bits()
        with self.builder.if_else(too_large.equals(0).ir, likely=True) as (all_ordinary, otherwise):
            with all_ordinary:
                result.set(self._cast_ordinary_reals(term, scaled, exact, chunk))
            with otherwise:
                result.set(chunk.lane_by_lane(partial(self._cast_any_real, term), codes, scaled))
        return result.get()

    def _cast_ordinary_reals(
        self, term: Term, scaled: IRValue, element: ir.Type, chunk: Chunk
    ) -> IRValue:
        """Cast a vector of scaled real values, all of which fit the integer type `element`."""
        if self.planned(term, "rounding") != "nearest_even":
            floor = scaled.call("floor")
            return self.cast(term, floor.whole_to(element) | (floor < scaled), chunk)
        # Here float64 can do the rounding, of the two guard bits and all below.
        self._inexact = scaled.differs(0)  # It only matters where the code is zero.
        return self._limit(term, (scaled * 0.25).call("rint").whole_to(element), chunk)

    def _cast_any_real(self, term: Term, scaled: IRValue) -> IRValue:
        """Cast one scaled real value of any size.

        A value beyond int64 is replaced by one with the same sign and the same low bits, which
        still overflows. So it saturates or wraps just as the true value would.
        """
        reduced = Cell.holding(scaled)
        with self.if_any(abs(scaled) >= 2.0**62, Chunk()):
            size = abs(scaled).minimum(2.0**200)
            low_bits = size - (size * 2.0**-61).call("floor") * 2.0**61
            reduced.set((low_bits + 2.0**61).call("copysign", scaled.ir))
        floor = reduced.get().call("floor")
        return self.cast(term, floor.to(INT64) | (floor < reduced.get()), Chunk())

    def _compare_products(self, term: Term, chunk: Chunk) -> IRValue:
        """Compare at the products' full width."""
        element = INT128 if self.planned(term, "needs_128_bits") else INT64
        sides = [
            side.operands if side.operation == Operation.MULTIPLY else (side,)
            for side in term.operands
        ]
        factors = [[self.value(factor, chunk).to(element) for factor in side] for side in sides]
        return operator.gt(*self.aligned(term, *(reduce(operator.mul, side) for side in factors)))

    def cast(self, term: Term, exact: IRValue, chunk: Chunk) -> IRValue:
        """Round, then apply the overflow rule."""
        code = self._on_lanes(term, exact, "lanes")
        self._inexact = None
        if self.planned(term, "rounding"):
            dropped_bits = code & self.load(term, "dropped_mask")
            code = self._round(term, code, dropped_bits, chunk)
            self._inexact = dropped_bits.differs(0)
        return self._limit(term, code, chunk)

    def _on_lanes(self, term: Term, value: IRValue, name: str) -> IRValue:
        """Convert a vector to the type that one of a term's constants names, if it has that."""
        if value.lanes and self.planned(term, name):
            return value.to(self.lanes_of(term, name))
        return value

    def _limit(self, term: Term, rounded: IRValue, chunk: Chunk) -> IRValue:
        """Finish a cast after its rounding: count underflows, and deal with overflows."""
        code = self._on_lanes(term, rounded, "code_lanes")
        if self._inexact is not None:
            self.count(term, "underflows", self._inexact, chunk, unless=code.differs(0))
        result = Cell.holding(code << self.load(term, "append"))
        if self.planned(term, "overflow"):
            outside = (code < self.load(term, "low")) | (code > self.load(term, "high"))
            with self.if_any(outside, chunk):
                result.set(outside.choose(self._overflow(term, code), result.get()))
                self._count_overflows(term, code, result.get(), outside, chunk)
        return result.get()

    def _round(self, term: Term, exact: IRValue, dropped_bits: IRValue, chunk: Chunk) -> IRValue:
        """Drop the last bits of a code, and round in the cast's mode."""
        kept_bits = exact >> self.load(term, "drop")
        if self.planned(term, "rounding") not in GENERATORS:
            return self._round_by_nudge(term, kept_bits, dropped_bits, partial(self.load, term))
        aligned = (exact >> self.load(term, "dither_right")) << self.load(term, "dither_left")
        first_dropped_bits = aligned.to(INT32) & (2**DRAW_BITS - 1)
        rounds_up = (first_dropped_bits + self.draw(term, chunk)) >> DRAW_BITS
        return kept_bits + rounds_up.to(kept_bits.element)

    def _round_by_nudge(
        self, term: Term, kept_bits: IRValue, dropped_bits: IRValue, load: Callable[[str], IRValue]
    ) -> IRValue:
        """Round up where the dropped bits carry once a nudge is added; see `rounding_constants`."""
        mode = self.planned(term, "rounding")
        if mode == "floor":
            return kept_bits
        if mode == "nearest_even":
            extra_nudge = kept_bits & 1
        else:
            all_ones_if_negative = kept_bits >> (kept_bits.element.width - 1)
            extra_nudge = all_ones_if_negative & load("negative_nudge")
        rounds_up = (dropped_bits + load("nudge") + extra_nudge).unsigned_shift(load("drop"))
        return kept_bits + rounds_up

    def _overflow(self, term: Term, code: IRValue) -> IRValue:
        """Return what a code that is out of range becomes."""
        below = self.load(term, "below").to(code.element)
        if self.planned(term, "overflow") == "replace":
            return (code < 0).choose(below, self.load(term, "above"))
        shifted = code * self.load(term, "wrap_factor")
        return ((shifted - below) & self.load(term, "wrap_mask")) + below

    def _count_overflows(
        self, term: Term, code: IRValue, kept: IRValue, outside: IRValue, chunk: Chunk
    ) -> None:
        """Count the codes that are `outside` the range, and note how far they reached."""
        far = outside
        if self.planned(term, "near_low"):
            near = code.equals(self.load(term, "near_low"))
            near |= code.equals(self.load(term, "near_high"))
            self.count(term, "near_misses", outside & near, chunk)
            far &= ~near
        with self.if_any(far, chunk):
            self.count(term, "overflows", far, chunk)
            reach = self._reach(term, code, kept) if term.operation == Operation.ADDEND else code
            beyond = chunk.filled(far.choose(reach, 0))
            for name, extreme in ("lowest", IRValue.minimum), ("highest", IRValue.maximum):
                cell = self.entry_field(term.signal, name)
                value = beyond.fold(extreme).to(DOUBLE) * self.load(term, "scale")
                cell.set(extreme(cell.get(), value))

    def _reach(self, addend: Term, code: IRValue, kept: IRValue) -> IRValue:
        """Return the code that the exact sum can reach before the cast sum overflows again."""
        lost = self._lost[-1].get() + code.to(DOUBLE) - kept.to(DOUBLE)
        self._lost[-1].set(lost)
        low, high = (self.load(addend, end).to(DOUBLE) for end in ("low", "high"))
        return (lost < 0).choose(lost + low, lost + high)
