"""Instructions for floating-point datapaths."""

from neurosim.numerics.codegen.emitter import Chunk, Emitter
from neurosim.numerics.codegen.lanes import DOUBLE, SINGLE, Value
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

    def divide(self, term: Term, dividend: Value, divisor: Value) -> Value:
        """Divide as IEEE 754 does."""
        return dividend / divisor

    def cast(self, term: Term, exact: Value, chunk: Chunk) -> Value:
        """Leave the value as it is."""
        return exact

    def is_exact(self, addend: Term) -> Value | bool:
        """Allow any order."""
        return True


class SingleEmitter(DoubleEmitter):
    """Every signal is float32."""

    element, lanes = SINGLE, 32


class RoundedEmitter(DoubleEmitter):
    """Signals of both widths: compute in float64, and round at each cast to a float32 signal."""

    def cast(self, term: Term, exact: Value, chunk: Chunk) -> Value:
        """Round where the signal is float32."""
        return self.flag(term, "rounds").choose(exact.to(SINGLE).to(DOUBLE), exact)

    def is_exact(self, addend: Term) -> Value | bool:
        """Allow any order in a float64 accumulator."""
        return ~self.flag(addend, "rounds")
