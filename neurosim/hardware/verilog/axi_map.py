"""The registers and the state regions of the AXI wrapper, for its decoder and for its map."""

from typing import Any, NamedTuple

from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.step import Program
from neurosim.hardware.program.values import bits_for
from neurosim.hardware.state import MemoryMap
from neurosim.hardware.verilog.core import Core
from neurosim.parts.fields import Role

BUS_BITS = 32
READ_ONLY, READ_WRITE, STICKY = "read-only", "read-write", "write-1-to-clear"


class Codes(NamedTuple):
    """The whole numbers that a field or an element holds, and where their binary point is."""

    low: int
    high: int
    fraction_bits: int = 0

    @property
    def bits(self) -> int:
        """The width of a code."""
        return bits_for(self.low, self.high)

    @property
    def is_signed(self) -> bool:
        """Whether a code is in two's complement."""
        return self.low < 0

    def extended(self, net: str, bits: int) -> str:
        """Return the code in the low bits of a vector as an expression of so many bits."""
        fill = f"{net}[{self.bits - 1}]" if self.is_signed else "1'b0"
        code = f"{net}[{self.bits - 1}:0]"
        return code if bits == self.bits else f"{{{{{bits - self.bits}{{{fill}}}}}, {code}}}"

    def holds(self, net: str) -> str:
        """Return the condition that the low bits of a vector are a code, if they can be none."""
        least = -(2 ** (self.bits - 1)) if self.is_signed else 0
        cast = "$signed({})" if self.is_signed else "{}"
        code = cast.format(f"{net}[{self.bits - 1}:0]")
        tests = []
        if self.low > least:
            tests.append(f"{code} >= {cast.format(self.literal(self.low))}")
        if self.high < least + 2**self.bits - 1:
            tests.append(f"{code} <= {cast.format(self.literal(self.high))}")
        return " && ".join(tests)

    def literal(self, code: int) -> str:
        """Return a code as a constant of its width."""
        return f"{self.bits}'h{code % 2**self.bits:x}"

    def described(self) -> dict[str, Any]:
        """Return its entries in the map."""
        sizes = {"bits": self.bits, "signed": self.is_signed, "fraction_bits": self.fraction_bits}
        return sizes | {"min": self.low, "max": self.high}


FLAG, WORD = Codes(0, 1), Codes(0, 2**BUS_BITS - 1)


class Field(NamedTuple):
    """Some bits of a register, from `offset` on. The wrapper has a signal of the same name."""

    name: str
    codes: Codes
    access: str
    meaning: str
    offset: int = 0
    reset: int = 0

    def described(self) -> dict[str, Any]:
        """Return its entry in the map."""
        rest = {"access": self.access, "reset": self.reset, "description": self.meaning}
        return {"offset": self.offset} | self.codes.described() | rest


class Register(NamedTuple):
    """One number, or some flags, at a byte address."""

    name: str
    address: int
    fields: list[Field]

    @property
    def is_wide(self) -> bool:
        """Whether it takes two words of the bus."""
        return any(field.offset + field.codes.bits > BUS_BITS for field in self.fields)

    @property
    def access(self) -> str:
        """What a write does."""
        kinds = (field.access for field in self.fields if field.access != READ_ONLY)
        return next(kinds, READ_ONLY)

    def value(self, bits: int) -> str:
        """Return what it reads as, as an expression of so many bits."""
        first = self.fields[0]
        if first.codes != FLAG:
            return first.codes.extended(first.name, bits)
        flags = {field.offset: field.name for field in self.fields}
        used = [flags.get(bit, "1'b0") for bit in range(max(flags) + 1)]
        return "{" + ", ".join([f"{bits - len(used)}'d0", *reversed(used)]) + "}"

    def described(self) -> dict[str, Any]:
        """Return its entry in the map."""
        size = 8 if self.is_wide else 4
        reset = sum(field.reset << field.offset for field in self.fields)
        return {
            "address": self.address,
            "bytes": size,
            "access": self.access,
            "reset": reset % 2 ** (8 * size),
            "fields": {field.name: field.described() for field in self.fields},
        }


class Region(NamedTuple):
    """A memory of the state. Its address and its strides, all powers of two, are in bytes."""

    memory: Storage
    codes: Codes
    address: int
    strides: tuple[int, ...]

    def selects(self, net: str, bits: int, element_bytes: int) -> str:
        """Return the condition that a byte address is in one of its elements."""
        free, limits = element_bytes - 1, []
        for length, stride in zip(self.memory.lengths, self.strides, strict=True):
            first, count = stride.bit_length() - 1, (length - 1).bit_length()
            free |= (2**count - 1) << first
            if length < 2**count:
                limits.append(f"{net}[{first + count - 1}:{first}] < {count}'d{length}")
        fixed = f"({net} & ~{bits}'h{free:x}) == {bits}'h{self.address:x}"
        return " && ".join([fixed, *limits])

    def described(self) -> dict[str, Any]:
        """Return its entry in the map."""
        return {
            "address": self.address,
            "shape": list(self.memory.lengths),
            "strides": list(self.strides),
            **self.codes.described(),
            "access": READ_WRITE,
            "reset": None,
            "description": self.memory.comment,
            "initial": self.memory.start.reshape(self.memory.lengths).tolist(),
        }


def codes_of(program: Program, memory: Storage) -> Codes:
    """Return what a variable or a memory of a program holds."""
    signal = memory.signal
    if not signal and memory.origin and memory.origin[0] != "generator":
        kind = program.network.parts.field(*memory.origin).kind
        signal = kind.signal.name if isinstance(kind, Role) else ""
    return Codes(memory.low, memory.high, program.formats[signal].point if signal else 0)


def regions(program: Program, first: int, element_bytes: int) -> list[Region]:
    """Return the memories of the state, with the core's addresses laid out from a byte on."""
    words, found = MemoryMap(program), []
    strides = element_bytes << words.column_bits, element_bytes
    for memory in program.state:
        address = first + element_bytes * int(words.addresses(memory).flat[0])
        own = strides[2 - len(memory.shape) :]
        found.append(Region(memory, codes_of(program, memory), address, own))
    return found


def registers(core: Core, identity: int) -> list[Register]:
    """Return the registers of a core's wrapper. Each has the same address for every model."""
    program = core.program
    listed = [
        _single(0x00, "identity", WORD, "A digest of the model as it was exported.", identity),
        Register("control", 0x04, _controls(core)),
        Register("status", 0x08, _flags(core)),
        _single(0x0C, "bad_frames", WORD, "How many frames were dropped. The count wraps."),
        _single(0x10, "answers", WORD, "How many answers were offered. The count wraps."),
        _single(0x18, "answer", answer_codes(core), "The latest answer that was offered."),
    ]
    if "confidence" in core.ports:
        assert program.confidence is not None
        [result] = program.confidence.function.results
        codes = Codes(result.low, result.high, program.confidence.frac)
        meaning = "Of the latest answer: the winner's lead, or a detector's margin."
        listed.append(_single(0x20, "confidence", codes, meaning))
    if program.rate:
        codes = Codes(program.rate.low, program.rate.high, program.rate_bits)
        if program.uses_rate:
            access = READ_WRITE
            meaning = "A frame is learned at the rate that this holds when its last beat arrives."
        else:
            access, meaning = READ_ONLY, "This model's rule takes no rate, so it cannot be changed."
        rate = Field("learning_rate", codes, access, meaning, reset=int(program.rate.start))
        listed.append(Register(rate.name, 0x28, [rate]))
    return listed


def answer_codes(core: Core) -> Codes:
    """Return what a core answers with."""
    program = core.program
    point = program.output_span.frac if program.is_real else 0
    return Codes(core.answer.low, core.answer.high, point)


def _single(address: int, name: str, codes: Codes, meaning: str, reset: int = 0) -> Register:
    return Register(name, address, [Field(name, codes, READ_ONLY, meaning, reset=reset)])


def _controls(core: Core) -> list[Field]:
    fields = [Field("pause", FLAG, READ_WRITE, "While this is set, no beat is accepted.")]
    if core.program.learns:
        meaning = "While this is set, each frame ends with its command, and tuser is ignored."
        fields.append(Field("command_in_frame", FLAG, READ_WRITE, meaning, offset=1))
    return fields


def _flags(core: Core) -> list[Field]:
    fields = [
        Field("busy", FLAG, READ_ONLY, "A whole frame, or an unread answer, is inside."),
        Field("bad_frame", FLAG, STICKY, "A frame was too short or too long, and was dropped.", 1),
    ]
    if "unknown_target" in core.ports:
        meaning = "A sample's target was no class, so the sample was only predicted."
        fields.append(Field("unknown_target", FLAG, STICKY, meaning, offset=2))
    if "memory_full" in core.ports:
        meaning = "Every unit was in use when an answer was offered."
        fields.append(Field("memory_full", FLAG, STICKY, meaning, offset=3))
    return fields
