"""LLVM values with Python's operators, so that the emitters read like the code they emit.

Vectors are of a fixed number of lanes and use no instruction of a particular CPU. LLVM splits
them to suit the host, and the results do not depend on how it does.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

BIT, INT16, INT32, INT64, INT128 = (ir.IntType(bits) for bits in (1, 16, 32, 64, 128))
SINGLE, DOUBLE = ir.FloatType(), ir.DoubleType()


def _operator(on_integers: str, on_floats: str = "") -> Any:
    def method(self: Value, other: Value | float) -> Value:
        left, right = self.beside(other)
        instruction = getattr(self.builder, on_floats if self.floating else on_integers)
        return self.new(instruction(left.ir, right.ir))

    return method


def _comparison(symbol: str) -> Any:
    def method(self: Value, other: Value | float) -> Value:
        left, right = self.beside(other)
        compare = self.builder.fcmp_ordered if self.floating else self.builder.icmp_signed
        return self.new(compare(symbol, left.ir, right.ir))

    return method


def _suffix(kind: ir.Type) -> str:
    if isinstance(kind, ir.VectorType):
        return f"v{kind.count}{kind.element.intrinsic_name}"
    return str(kind.intrinsic_name)


class Value:
    """A number or a vector of numbers. A single number spreads over the lanes it meets."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.ir = builder, value
        vector = isinstance(value.type, ir.VectorType)
        self.lanes: int = value.type.count if vector else 0
        self.element: ir.Type = value.type.element if vector else value.type
        self.floating = not isinstance(self.element, ir.IntType)

    __add__ = _operator("add", "fadd")
    __sub__ = _operator("sub", "fsub")
    __mul__ = _operator("mul", "fmul")
    __truediv__ = _operator("sdiv", "fdiv")
    __mod__ = _operator("srem")
    __and__, __or__, __xor__ = _operator("and_"), _operator("or_"), _operator("xor")
    __lshift__, __rshift__, carry_out = _operator("shl"), _operator("ashr"), _operator("lshr")
    __lt__, __gt__ = _comparison("<"), _comparison(">")
    __le__, __ge__ = _comparison("<="), _comparison(">=")
    equals, differs = _comparison("=="), _comparison("!=")

    def __invert__(self) -> Value:
        return self ^ -1

    def __abs__(self) -> Value:
        return self.call("fabs") if self.floating else self.call("abs", BIT(0))

    def new(self, value: ir.Value) -> Value:
        """Wrap another LLVM value."""
        return Value(self.builder, value)

    def constant(self, numbers: Any) -> Value:
        """Return a number, or a vector of the listed numbers, of this value's element type."""
        if isinstance(numbers, list):
            return self.new(ir.Constant(ir.VectorType(self.element, len(numbers)), numbers))
        return self.new(self.element(float(numbers) if self.floating else int(numbers)))

    def spread(self, lanes: int) -> Value:
        """Repeat a single number over some lanes; a vector stays as it is."""
        if self.lanes or not lanes:
            return self
        blank = ir.Constant(ir.VectorType(self.element, lanes), ir.Undefined)
        return self.new(self.builder.insert_element(blank, self.ir, INT32(0))).pick([0] * lanes)

    def beside(self, other: Value | float) -> tuple[Value, Value]:
        """Return this value and another in one type: that of the first vector among them."""
        right = other if isinstance(other, Value) else self.constant(other)
        like = right if right.lanes and not self.lanes else self
        return self.to(like.element).spread(like.lanes), right.to(like.element).spread(like.lanes)

    def to(self, element: ir.Type) -> Value:
        """Convert to another element type: integers keep their sign, and true becomes one."""
        if element == self.element:
            return self
        if isinstance(element, ir.IntType) and not self.floating:
            widen = "zext" if self.element == BIT else "sext"
            name = widen if element.width > self.element.width else "trunc"
        elif isinstance(element, ir.IntType):
            name = "fptosi"
        else:
            name = "sitofp" if not self.floating else "fpext" if element == DOUBLE else "fptrunc"
        kind = ir.VectorType(element, self.lanes) if self.lanes else element
        return self.new(getattr(self.builder, name)(self.ir, kind))

    def as_type(self, element: ir.Type) -> Value:
        """Read the same bits as another element type."""
        kind = ir.VectorType(element, self.lanes) if self.lanes else element
        return self.new(self.builder.bitcast(self.ir, kind))

    def choose(self, if_true: Value, if_false: Value | float) -> Value:
        """Select lane by lane, with this value as the condition."""
        first, second = (value.spread(self.lanes) for value in if_true.beside(if_false))
        return self.new(self.builder.select(self.ir, first.ir, second.ir))

    def minimum(self, other: Value | float) -> Value:
        """Return the lesser, lane by lane."""
        return (self < other).choose(self, other)

    def maximum(self, other: Value | float) -> Value:
        """Return the greater, lane by lane."""
        return (self > other).choose(self, other)

    def pick(self, lanes: Iterable[int], following: Value | None = None) -> Value:
        """Return a vector of the listed lanes, which may run on into a `following` vector."""
        listed = list(lanes)
        indices = ir.Constant(ir.VectorType(INT32, len(listed)), listed)
        return self.new(self.builder.shuffle_vector(self.ir, (following or self).ir, indices))

    def lane(self, index: Value | int) -> Value:
        """Return one lane; a single number is its own only lane."""
        position = index.ir if isinstance(index, Value) else INT32(index)
        return self.new(self.builder.extract_element(self.ir, position)) if self.lanes else self

    def fold(self, combine: Any) -> Value:
        """Combine all lanes by halves, an order that is the same on every CPU."""
        value = self
        while value.lanes > 1:
            half = value.lanes // 2
            value = combine(value.pick(range(half)), value.pick(range(half, 2 * half)))
        return value.lane(0)

    def count(self) -> Value:
        """Return how many lanes are true."""
        if not self.lanes:
            return self.to(INT64)
        bits = self.builder.bitcast(self.ir, ir.IntType(self.lanes))
        return self.new(self.builder.ctpop(self.builder.zext(bits, INT64)))

    def call(self, name: str, *more: ir.Value) -> Value:
        """Apply one of LLVM's lane-wise intrinsics."""
        kind = self.ir.type
        return self.new(call(self.builder, f"llvm.{name}.{_suffix(kind)}", kind, self.ir, *more))


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Call an LLVM intrinsic by its full name."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


class Cell:
    """A place in memory. On the stack, it is a variable that LLVM keeps in a register."""

    def __init__(self, builder: ir.IRBuilder, pointer: ir.Value, kind: ir.Type) -> None:
        self.builder, self.kind = builder, kind
        self.pointer = builder.bitcast(pointer, kind.as_pointer())

    @classmethod
    def holding(cls, value: Value) -> Cell:
        """Make a variable with a first value."""
        cell = cls(value.builder, cgutils.alloca_once(value.builder, value.ir.type), value.ir.type)
        cell.set(value)
        return cell

    def get(self, mask: Value | None = None) -> Value:
        """Load; the lanes outside `mask` are not read, and become zero."""
        if mask is None:
            return Value(self.builder, self.builder.load(self.pointer, align=1))
        name, zeros = f"llvm.masked.load.{_suffix(self.kind)}.p0", ir.Constant(self.kind, None)
        return mask.new(call(self.builder, name, self.kind, self.pointer, INT32(1), mask.ir, zeros))

    def lane(self, index: Value) -> Cell:
        """Return the place of one element of a vector."""
        first = self.builder.bitcast(self.pointer, self.kind.element.as_pointer())
        return Cell(self.builder, self.builder.gep(first, [index.ir]), self.kind.element)

    def prefetch(self, ahead: int = 4096) -> None:
        """Ask for the memory so many bytes further on, which need not exist."""
        here = self.builder.bitcast(self.pointer, ir.IntType(8).as_pointer())
        address = self.builder.gep(here, [INT64(ahead)])
        call(self.builder, "llvm.prefetch.p0", ir.VoidType(), address, INT32(0), INT32(3), INT32(1))

    def set(self, value: Value, mask: Value | None = None) -> None:
        """Store; the lanes outside `mask` are not written."""
        if mask is None:
            self.builder.store(value.ir, self.pointer, align=1)
        else:
            name = f"llvm.masked.store.{_suffix(self.kind)}.p0"
            call(self.builder, name, ir.VoidType(), value.ir, self.pointer, INT32(1), mask.ir)
