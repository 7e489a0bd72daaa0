"""LLVM values with Python's operators, so that the emitters read like the code they emit.

A vector has a fixed number of *lanes*, each with one number, and uses no instruction of a
particular CPU. LLVM splits vectors to suit the host, which does not affect the results.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable

from llvmlite import ir
from numba.core import cgutils

BIT, INT16, INT32, INT64, INT128 = (ir.IntType(bits) for bits in (1, 16, 32, 64, 128))
SINGLE, DOUBLE = ir.FloatType(), ir.DoubleType()
TYPES = {"int16": INT16, "int32": INT32, "int64": INT64, "float32": SINGLE, "float64": DOUBLE}


def size_of(element: ir.Type) -> int:
    """Return the size in bytes of a type of number."""
    return int({DOUBLE: 8, SINGLE: 4}.get(element) or element.width // 8)


# The last bit of this float64 is worth exactly 1. So adding a small integer to its bits adds that
# integer to its value, which converts between integers and floats by two cheap instructions.
_ANCHOR, ANCHOR_BITS = 1.5 * 2**52, 0x4338 << 48
_REGISTER_BYTES = 32  # The size of a vector register in AVX2.

Operator = Callable[["IRValue", "IRValue | float"], "IRValue"]
Combiner = Callable[["IRValue", "IRValue"], "IRValue"]


def _operator(on_integers: str, on_floats: str = "") -> Operator:
    """Return the method that emits one of LLVM's binary instructions."""

    def method(self: IRValue, other: IRValue | float) -> IRValue:
        left, right = self.beside(other)
        instruction = getattr(self.builder, on_floats if self.floating else on_integers)
        result = self.new(instruction(left.ir, right.ir))
        return result.made_by(method, left, right, max(left.compared, right.compared))

    return method


def _comparison(symbol: str) -> Operator:
    """Return the method that emits a comparison, which takes integers as signed."""

    def method(self: IRValue, other: IRValue | float) -> IRValue:
        left, right = self.beside(other)
        compare = self.builder.fcmp_ordered if self.floating else self.builder.icmp_signed
        result = self.new(compare(symbol, left.ir, right.ir))
        return result.made_by(method, left, right, size_of(left.element))

    return method


def _suffix(kind: ir.Type) -> str:
    """Return how the name of an LLVM intrinsic spells a type, such as ``v8i32``."""
    if isinstance(kind, ir.VectorType):
        return f"v{kind.count}{kind.element.intrinsic_name}"
    return str(kind.intrinsic_name)


class IRValue:
    """A number or a vector that the machine code will compute. Its operators emit instructions.

    If one operand is a vector and the other a single number, the number goes into every lane.
    ``>>`` keeps the sign, and `unsigned_shift` shifts in zeros. ``==`` cannot be overloaded safely,
    so use `equals` and `differs`.

    Attributes
    ----------
    ir : llvmlite.ir.Value
        The value in LLVM.
    lanes : int
        How many numbers it holds, or 0 if it is a single number and no vector.
    element : llvmlite.ir.Type
        The type of each number.
    compared : int
        For truth values, the size in bytes of the numbers that were compared to give them.
    """

    compared = 0
    _recipe: tuple[Operator, IRValue, IRValue] | None = None  # How truth values were computed.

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
    __lshift__, __rshift__, unsigned_shift = _operator("shl"), _operator("ashr"), _operator("lshr")
    __lt__, __gt__ = _comparison("<"), _comparison(">")
    __le__, __ge__ = _comparison("<="), _comparison(">=")
    equals, differs = _comparison("=="), _comparison("!=")

    def __invert__(self) -> IRValue:
        return self ^ -1

    def __abs__(self) -> IRValue:
        return self.call("fabs") if self.floating else self.call("abs", BIT(0))

    def new(self, value: ir.Value) -> IRValue:
        """Wrap another LLVM value."""
        return IRValue(self.builder, value)

    def constant(self, numbers: float | list[int] | list[float]) -> IRValue:
        """Return a number, or a vector of the listed numbers, of this value's element type."""
        if isinstance(numbers, list):
            return self.new(ir.Constant(ir.VectorType(self.element, len(numbers)), numbers))
        return self.new(self.element(float(numbers) if self.floating else int(numbers)))

    def spread(self, lanes: int) -> IRValue:
        """Repeat a single number over some lanes; a vector stays as it is."""
        if self.lanes or not lanes:
            return self
        blank = ir.Constant(ir.VectorType(self.element, lanes), ir.Undefined)
        return self.new(self.builder.insert_element(blank, self.ir, INT32(0))).pick([0] * lanes)

    def beside(self, other: IRValue | float) -> tuple[IRValue, IRValue]:
        """Return this value and another in one type: that of the first vector among them."""
        right = other if isinstance(other, IRValue) else self.constant(other)
        like = right if right.lanes and not self.lanes else self
        return self.to(like.element).spread(like.lanes), right.to(like.element).spread(like.lanes)

    def like(self, other: IRValue | float) -> IRValue:
        """Return another value, or a Python number, in the type that it has beside this value."""
        _, converted = self.beside(other)
        return converted

    def to(self, element: ir.Type) -> IRValue:
        """Convert to another element type: integers keep their sign, and true becomes one."""
        if element == self.element:
            return self
        if isinstance(element, ir.IntType) and not self.floating:
            widen = "zext" if self.element == BIT else "sext"
            name = widen if element.width > self.element.width else "trunc"
        elif isinstance(element, ir.IntType):
            name = "fptosi"
        elif not self.floating:
            name = "sitofp"
        else:
            name = "fpext" if element == DOUBLE else "fptrunc"
        kind = ir.VectorType(element, self.lanes) if self.lanes else element
        return self.new(getattr(self.builder, name)(self.ir, kind))

    def as_type(self, element: ir.Type) -> IRValue:
        """Read the same bits as another element type."""
        kind = ir.VectorType(element, self.lanes) if self.lanes else element
        return self.new(self.builder.bitcast(self.ir, kind))

    def choose(self, if_true: IRValue, if_false: IRValue | float) -> IRValue:
        """Select lane by lane, with this value as the condition."""
        first, second = (value.spread(self.lanes) for value in if_true.beside(if_false))
        return self.new(self.builder.select(self.ir, first.ir, second.ir))

    def minimum(self, other: IRValue | float) -> IRValue:
        """Return the lesser, lane by lane."""
        return (self < other).choose(self, other)

    def maximum(self, other: IRValue | float) -> IRValue:
        """Return the greater, lane by lane."""
        return (self > other).choose(self, other)

    def pick(self, lanes: Iterable[int], following: IRValue | None = None) -> IRValue:
        """Return a vector of the listed lanes, which may run on into a `following` vector."""
        listed = list(lanes)
        indices = ir.Constant(ir.VectorType(INT32, len(listed)), listed)
        return self.new(self.builder.shuffle_vector(self.ir, (following or self).ir, indices))

    def lane(self, index: IRValue | int) -> IRValue:
        """Return one lane; a single number is its own only lane."""
        position = index.ir if isinstance(index, IRValue) else INT32(index)
        return self.new(self.builder.extract_element(self.ir, position)) if self.lanes else self

    def halves(self) -> tuple[IRValue, IRValue]:
        """Return the lower and the upper half of the lanes."""
        if self._recipe:  # Split before the comparison, or LLVM joins the halves again.
            operation, left, right = self._recipe
            lower, upper = map(operation, left.halves(), right.halves())
            return lower, upper
        return self.pick(range(self.lanes // 2)), self.pick(range(self.lanes // 2, self.lanes))

    def made_by(self, operation: Operator, left: IRValue, right: IRValue, compared: int) -> IRValue:
        """If these are truth values, note how they were computed, for `halves`. Return them."""
        if compared:
            self.compared, self._recipe = compared, (operation, left, right)
        return self

    def fold(self, combine: Combiner) -> IRValue:
        """Combine all lanes by halves, an order that is the same on every CPU."""
        return self.halved_to(1, combine).lane(0)

    def halved_to(self, lanes: int, combine: Combiner = operator.add) -> IRValue:
        """Combine the upper half of the lanes with the lower, until at most so many are left."""
        return self if self.lanes <= lanes else combine(*self.halves()).halved_to(lanes, combine)

    def registers(self) -> list[IRValue]:
        """Split truth values into pieces that each come from one comparison of registers."""
        if self.lanes * self.compared <= _REGISTER_BYTES:
            return [self]
        return [piece for half in self.halves() for piece in half.registers()]

    def bits(self) -> IRValue:
        """Return truth values as an integer, with a bit for each lane."""
        if self.lanes * self.compared > _REGISTER_BYTES:
            # Take each register's bits by itself. LLVM would pack the registers, which is slower.
            lower, upper = self.halves()
            return lower.bits() | (upper.bits().opaque() << lower.lanes)
        bits = self.builder.bitcast(self.ir, ir.IntType(self.lanes)) if self.lanes else self.ir
        return self.new(self.builder.zext(bits, INT64))

    def times_wide(self, factor: IRValue) -> IRValue:
        """Multiply lanes of at most 32 signed bits by a single 64-bit factor.

        Vector units multiply fastest without a sign. So this adds 2**31 to each lane, and takes
        ``factor * 2**31`` off each product. The offset is opaque, or LLVM would cancel it.
        """
        with self.builder.goto_entry_block():
            offset = self.new(INT64(2**31)).opaque()
        products = (self.to(INT64) + offset).zero_extended() * factor
        return products - (factor.lane(0) << 31).opaque()

    def opaque(self) -> IRValue:
        """Pass an int64 through empty assembly code, so that LLVM cannot optimise across it."""
        kind = ir.FunctionType(INT64, [INT64])
        return self.new(self.builder.asm(kind, "", "=r,0", [self.ir], side_effect=False))

    def zero_extended(self) -> IRValue:
        """Return as int64 the low 32 bits of each lane."""
        return self.to(INT64) & (2**32 - 1)

    def small_to_double(self) -> IRValue:
        """Convert integers under 2**51 in size, for which few CPUs have a vector instruction."""
        if not self.lanes or self.element != INT64:
            return self.to(DOUBLE)
        return (self + ANCHOR_BITS).as_type(DOUBLE) - _ANCHOR

    def whole_to(self, element: ir.Type) -> IRValue:
        """Convert floats that hold whole numbers under 2**51 in size to a type of integer."""
        if not self.lanes or element != INT64:
            return self.to(element)
        return (self + _ANCHOR).as_type(INT64) - ANCHOR_BITS

    def call(self, name: str, *more: ir.Value) -> IRValue:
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
    def holding(cls, value: IRValue) -> Cell:
        """Make a variable with a first value."""
        cell = cls(value.builder, cgutils.alloca_once(value.builder, value.ir.type), value.ir.type)
        cell.set(value)
        return cell

    @classmethod
    def at(cls, address: IRValue, kind: ir.Type) -> Cell:
        """Return the cell at an address that is given as an integer."""
        return cls(address.builder, address.builder.inttoptr(address.ir, kind.as_pointer()), kind)

    def get(self) -> IRValue:
        """Load the value."""
        return IRValue(self.builder, self.builder.load(self.pointer, align=1))

    def get_invariant(self) -> IRValue:
        """Load what no store changes, so that the load may be moved."""
        value = self.get()
        value.ir.set_metadata("invariant.load", self.builder.module.add_metadata([]))
        return value

    def lane(self, index: IRValue) -> Cell:
        """Return the place of one element of a vector."""
        first = self.builder.bitcast(self.pointer, self.kind.element.as_pointer())
        return Cell(self.builder, self.builder.gep(first, [index.ir]), self.kind.element)

    def prefetch(self) -> None:
        """Ask the CPU to start loading this memory. The address need not be valid."""
        here = self.builder.bitcast(self.pointer, ir.IntType(8).as_pointer())
        for_reading, keep_in_all_caches, is_data = INT32(0), INT32(3), INT32(1)
        options = for_reading, keep_in_all_caches, is_data
        call(self.builder, "llvm.prefetch.p0", ir.VoidType(), here, *options)

    def set(self, value: IRValue) -> None:
        """Store a value."""
        self.builder.store(value.ir, self.pointer, align=1)

    def opaque(self) -> Cell:
        """Return the same place under an address of which LLVM knows nothing."""
        address = IRValue(self.builder, self.builder.ptrtoint(self.pointer, INT64))
        return Cell.at(address.opaque(), self.kind)
