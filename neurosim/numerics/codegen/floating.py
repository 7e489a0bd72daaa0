"""Instructions for floating-point datapaths."""

from neurosim.numerics.codegen.emitter import Emitter
from neurosim.numerics.codegen.lanes import BIT, DOUBLE, SINGLE, Cell, Value
from neurosim.numerics.codegen.rows import Array, Chunk, total_rows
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


class SingleEmitter(DoubleEmitter):
    """Every signal is float32."""

    element, lanes = SINGLE, 32


class RoundedEmitter(DoubleEmitter):
    """Signals of both widths: compute in float64, and round at each cast to a float32 signal."""

    def cast(self, term: Term, exact: Value, chunk: Chunk) -> Value:
        """Round where the signal is float32."""
        return self.flag(term, "rounds").choose(exact.to(SINGLE).to(DOUBLE), exact)

    def add_row(self, addend: Term, total: Cell) -> None:
        """Take any order in a float64 accumulator."""
        in_order = self.flag(addend, "rounds"), lambda: self.add_in_order(addend, total)
        self.first_of(in_order, otherwise=lambda: self.add_at_once(addend, total))

    def total_layer(self, addend: Term, totals: Array) -> Value:
        """Leave it to `add_row`."""
        return self.number(0, BIT)
