"""Instructions for the operations and casts of fixed-point datapaths."""

import operator
from abc import ABC
from collections.abc import Callable
from fractions import Fraction
from functools import partial, reduce

from llvmlite import ir

from neurosim.equations.ranges import compares_products
from neurosim.equations.terms import Term
from neurosim.formats.generators import DRAW_BITS, GENERATORS
from neurosim.jit.codegen import emit_functions
from neurosim.jit.codegen.counting import CountingEmitter
from neurosim.jit.codegen.lanes import DOUBLE, INT32, INT64, INT128, Cell, Value
from neurosim.jit.codegen.rows import Chunk


class IntegerArithmetic(CountingEmitter, ABC):
    """Exact integer operations, each on the narrowest lanes, with every cast counted."""

    element = INT64
    _lost: tuple[Cell, ...] = ()  # What overflows have taken from each sum under way, in codes.

    def sum(self, term: Term) -> Value:
        """Emit a sum, and follow how far it would have got with room enough."""
        self._lost += (Cell.holding(self.number(0, DOUBLE).spread(self.single.lanes)),)
        total = super().sum(term)
        self._lost = self._lost[:-1]
        return total

    def literal(self, term: Term) -> Value:
        """Return the number's code."""
        return self.number(Fraction(term.value).numerator)

    def aligned(self, term: Term, first: Value, second: Value) -> tuple[Value, Value]:
        """Shift the coarser operand to the left."""
        shifts = self.constant(term, "first_shift"), self.constant(term, "second_shift")
        return first << shifts[0], second << shifts[1]

    def function(self, term: Term, chunk: Chunk, *operands: Value) -> Value:
        """But for short quotients, take one value at a time."""
        constant = partial(self.constant, term)
        if self.fact(term, "short"):
            return emit_functions.divide_short(constant, self.fact(term, "signed"), *operands)
        function = partial(getattr(emit_functions, term.operation), constant)
        if term.operation == "sigmoid":
            function = partial(function, self.arguments[term.operands[1].value])
        return chunk.lane_by_lane(function, INT64, *operands)

    def compute(self, term: Term, chunk: Chunk) -> Value:
        """Emit one term."""
        if compares_products(term):
            return self._compare_products(term, chunk)
        if term.operation == "cast" and term.operands[0].operation == "real":
            return self._cast_reals(term, chunk)
        return super().compute(term, chunk)

    def operate(self, term: Term, operands: list[Value], element: ir.Type) -> Value:
        """Show LLVM which factors have only 32 bits, so that it multiplies them in one step."""
        for place, name in enumerate(("first_half", "second_half")):
            if half := self.fact(term, name):
                wide = operands[place].to(INT64).spread(max(each.lanes for each in operands))
                operands[place] = wide << 32 >> 32 if half == "signed" else wide.zero_extended()
        if self.fact(term, "second_raised"):
            return operands[1].times(operands[0].to(INT64))
        return super().operate(term, operands, element)

    def _cast_reals(self, term: Term, chunk: Chunk) -> Value:
        """Cast codes with guard bits, which round and overflow as the real values would."""
        [source], exact, codes = (
            term.operands,
            self.lanes_of(term),
            self.lanes_of(term, "code_lanes"),
        )
        real = self.argument(source, chunk)
        scaled = real * self.constant(source, "scale")
        if self.fact(source, "shrinks"):  # The least numbers must not vanish.
            scaled = scaled.equals(0).choose(real, scaled)
        if not chunk.lanes:
            return self._cast_any_real(term, scaled)
        result = Cell.holding(self.number(0, codes).spread(chunk.lanes))
        # Lanes past the end are tested too, as LLVM must not see any conversion overflow.
        wild = (~(abs(scaled) < 2.0 ** (30 if exact == INT32 else 51))).bits()
        with self.builder.if_else(wild.equals(0).ir, likely=True) as (all_tame, otherwise):
            with all_tame:
                result.set(self._cast_tame_reals(term, scaled, exact, chunk))
            with otherwise:
                result.set(chunk.lane_by_lane(partial(self._cast_any_real, term), codes, scaled))
        return result.get()

    def _cast_tame_reals(self, term: Term, scaled: Value, element: ir.Type, chunk: Chunk) -> Value:
        if self.fact(term, "rounding") != "nearest_even":
            floor = scaled.call("floor")
            return self.cast(term, floor.whole_to(element) | (floor < scaled), chunk)
        # Here float64 can do the rounding, of the two guard bits and all below.
        self._inexact = scaled.differs(0)  # It only matters where the code is zero.
        return self._limit(term, (scaled * 0.25).call("rint").whole_to(element), chunk)

    def _cast_any_real(self, term: Term, scaled: Value) -> Value:
        """Cast one value. If it is huge, its low bits and its sign stand for it."""
        tame = Cell.holding(scaled)
        with self.if_any(abs(scaled) >= 2.0**62, Chunk()):
            size = abs(scaled).minimum(2.0**200)
            low_bits = size - (size * 2.0**-61).call("floor") * 2.0**61
            tame.set((low_bits + 2.0**61).call("copysign", scaled.ir))
        floor = tame.get().call("floor")
        return self.cast(term, floor.to(INT64) | (floor < tame.get()), Chunk())

    def _compare_products(self, term: Term, chunk: Chunk) -> Value:
        """Compare at the products' full width."""
        element = INT128 if self.fact(term, "long") else INT64
        sides = [
            side.operands if side.operation == "multiply" else (side,) for side in term.operands
        ]
        factors = [[self.value(factor, chunk).to(element) for factor in side] for side in sides]
        return operator.gt(*self.aligned(term, *(reduce(operator.mul, side) for side in factors)))

    def cast(self, term: Term, exact: Value, chunk: Chunk) -> Value:
        """Round, then apply the overflow rule."""
        code, self._inexact = self._on_lanes(term, exact, "lanes"), None
        if self.fact(term, "rounding"):
            remainder = code & self.constant(term, "remainder")
            code, self._inexact = self._round(term, code, remainder, chunk), remainder.differs(0)
        return self._limit(term, code, chunk)

    def _on_lanes(self, term: Term, value: Value, name: str) -> Value:
        return (
            value.to(self.lanes_of(term, name)) if value.lanes and self.fact(term, name) else value
        )

    def _limit(self, term: Term, rounded: Value, chunk: Chunk) -> Value:
        code = self._on_lanes(term, rounded, "code_lanes")
        if self._inexact is not None:
            self.count(term, "underflows", self._inexact, chunk, unless=code.differs(0))
        result = Cell.holding(code << self.constant(term, "gain"))
        if self.fact(term, "overflow"):
            outside = (code < self.constant(term, "low")) | (code > self.constant(term, "high"))
            with self.if_any(outside, chunk):
                result.set(outside.choose(self._overflow(term, code), result.get()))
                self._count_overflows(term, code, result.get(), outside, chunk)
        return result.get()

    def _round(self, term: Term, exact: Value, remainder: Value, chunk: Chunk) -> Value:
        floor, mode = exact >> self.constant(term, "drop"), self.fact(term, "rounding")
        if mode in GENERATORS:
            below = exact >> self.constant(term, "dither_right")
            below = (below << self.constant(term, "dither_left")).to(INT32) & 2**DRAW_BITS - 1
            return floor + (below + self.draw(term, chunk) >> DRAW_BITS).to(floor.element)
        return self._nudged(term, floor, remainder, partial(self.constant, term))

    def _nudged(
        self, term: Term, floor: Value, remainder: Value, constant: Callable[[str], Value]
    ) -> Value:
        """Round without a generator, given the bits that are kept and those that are dropped."""
        if (mode := self.fact(term, "rounding")) == "floor":
            return floor
        if mode == "nearest_even":
            nudge = floor & 1
        else:
            nudge = (floor >> floor.element.width - 1) & constant("negative_nudge")
        return floor + (remainder + constant("nudge") + nudge).carry_out(constant("drop"))

    def _overflow(self, term: Term, code: Value) -> Value:
        below = self.constant(term, "below").to(code.element)
        if self.fact(term, "overflow") == "replace":
            return (code < 0).choose(below, self.constant(term, "above"))
        shifted = code * self.constant(term, "wrap_gain")
        return ((shifted - below) & self.constant(term, "wrap_mask")) + below

    def _count_overflows(
        self, term: Term, code: Value, kept: Value, outside: Value, chunk: Chunk
    ) -> None:
        far = outside
        if self.fact(term, "near_low"):
            near = code.equals(self.constant(term, "near_low"))
            near |= code.equals(self.constant(term, "near_high"))
            self.count(term, "near_misses", outside & near, chunk)
            far &= ~near
        with self.if_any(far, chunk):
            self.count(term, "overflows", far, chunk)
            reach = self._reach(term, code, kept) if term.operation == "addend" else code
            beyond = chunk.filled(far.choose(reach, 0))
            for name, extreme in ("lowest", Value.minimum), ("highest", Value.maximum):
                cell = self.register(term.signal, name)
                value = beyond.fold(extreme).to(DOUBLE) * self.constant(term, "scale")
                cell.set(extreme(cell.get(), value))

    def _reach(self, addend: Term, code: Value, kept: Value) -> Value:
        """Return how far the exact sum can get before this one overflows again."""
        lost = self._lost[-1].get() + code.to(DOUBLE) - kept.to(DOUBLE)
        self._lost[-1].set(lost)
        low, high = (self.constant(addend, end).to(DOUBLE) for end in ("low", "high"))
        return (lost < 0).choose(lost + low, lost + high)
