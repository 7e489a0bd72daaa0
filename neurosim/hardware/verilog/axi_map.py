"""The registers and state regions of the AXI wrapper.

Each class here gives both the Verilog for the wrapper's decoder and its own entry in the JSON map,
so that the two cannot disagree.
"""

from typing import NamedTuple

from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.step import Program
from neurosim.hardware.program.values import bits_for
from neurosim.hardware.state import MemoryMap
from neurosim.hardware.verilog.core import Core
from neurosim.hardware.verilog.nets import concatenated, replicated
from neurosim.parts.fields import Role

BUS_BITS = 32
READ_ONLY, READ_WRITE, STICKY = "read-only", "read-write", "write-1-to-clear"

MapEntry = dict[str, object]
"""One object of the JSON map."""


class CodeRange(NamedTuple):
    """The least and the greatest code that some bits may hold, and the codes' binary point."""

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
        """Return the Verilog that extends the code in the low bits of a `net` to `bits` bits."""
        fill = f"{net}[{self.bits - 1}]" if self.is_signed else "1'b0"
        code = f"{net}[{self.bits - 1}:0]"
        return code if bits == self.bits else concatenated(replicated(fill, bits - self.bits), code)

    def range_check(self, net: str) -> str:
        """Return the condition that the low bits of a `net` are in range, or "" if all are."""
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
        """Return a code as a Verilog literal of the right width."""
        return f"{self.bits}'h{code % 2**self.bits:x}"

    def described(self) -> MapEntry:
        """Return the keys with which the map describes a number."""
        return {
            "bits": self.bits,
            "signed": self.is_signed,
            "fraction_bits": self.fraction_bits,
            "min": self.low,
            "max": self.high,
        }


FLAG, WORD = CodeRange(0, 1), CodeRange(0, 2**BUS_BITS - 1)


class RegisterField(NamedTuple):
    """The bits of a register from bit `offset` up. The wrapper has a signal of the same name."""

    name: str
    codes: CodeRange
    access: str
    meaning: str
    offset: int = 0
    reset: int = 0

    def described(self) -> MapEntry:
        """Return the field's entry in the map."""
        return {
            "offset": self.offset,
            **self.codes.described(),
            "access": self.access,
            "reset": self.reset,
            "description": self.meaning,
        }


class Register(NamedTuple):
    """A register at a byte address, which holds either one number or some flags."""

    name: str
    address: int
    fields: list[RegisterField]

    @property
    def is_wide(self) -> bool:
        """Whether the register takes two words of the bus."""
        return any(field.offset + field.codes.bits > BUS_BITS for field in self.fields)

    @property
    def access(self) -> str:
        """The access of the register's writable fields, or else read-only."""
        kinds = (field.access for field in self.fields if field.access != READ_ONLY)
        return next(kinds, READ_ONLY)

    def value(self, bits: int) -> str:
        """Return the Verilog for what a read of the register gives, extended to `bits` bits."""
        first = self.fields[0]
        if first.codes != FLAG:
            return first.codes.extended(first.name, bits)
        flags = {field.offset: field.name for field in self.fields}
        used = [flags.get(bit, "1'b0") for bit in range(max(flags) + 1)]
        return concatenated(f"{bits - len(used)}'d0", *reversed(used))

    def described(self) -> MapEntry:
        """Return the register's entry in the map."""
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
    """The addresses of one memory of the state, in bytes. Each stride is a power of two."""

    memory: Storage
    codes: CodeRange
    address: int
    strides: tuple[int, ...]

    def selects(self, net: str, bits: int, element_bytes: int) -> str:
        """Return the condition that the byte address in a `net` belongs to one of the elements."""
        varying_bits = (
            element_bytes - 1
        )  # A mask of the address bits that differ within the region.
        limits = []
        for length, stride in zip(self.memory.lengths, self.strides, strict=True):
            first, count = stride.bit_length() - 1, (length - 1).bit_length()
            varying_bits |= (2**count - 1) << first
            if length < 2**count:
                limits.append(f"{net}[{first + count - 1}:{first}] < {count}'d{length}")
        base_matches = f"({net} & ~{bits}'h{varying_bits:x}) == {bits}'h{self.address:x}"
        return " && ".join([base_matches, *limits])

    def described(self) -> MapEntry:
        """Return the region's entry in the map."""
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


def _codes_of(program: Program, memory: Storage) -> CodeRange:
    """Return the range and the binary point of what a memory of the state holds."""
    signal = memory.signal
    if not signal and memory.origin and memory.origin[0] != "generator":
        kind = program.network.parts.field(*memory.origin).kind
        signal = kind.signal.name if isinstance(kind, Role) else ""
    return CodeRange(memory.low, memory.high, program.formats[signal].point if signal else 0)


def regions(program: Program, first: int, element_bytes: int) -> list[Region]:
    """Return a region for each memory of the state. The core's address 0 is at byte `first`."""
    words, found = MemoryMap(program), []
    strides = element_bytes << words.column_bits, element_bytes
    for memory in program.state:
        address = first + element_bytes * int(words.addresses(memory).flat[0])
        own = strides[2 - len(memory.shape) :]
        found.append(Region(memory, _codes_of(program, memory), address, own))
    return found


def registers(core: Core, identity: int) -> list[Register]:
    """Return the registers of a core's wrapper. Each has the same address for every model."""
    program = core.program
    listed = [
        _read_only(0x00, "identity", WORD, "A digest of the exported model.", identity),
        Register("control", 0x04, _controls(core)),
        Register("status", 0x08, _flags(core)),
        _read_only(0x0C, "bad_frames", WORD, "How many frames were dropped, modulo 2^32."),
        _read_only(0x10, "answers", WORD, "How many answers were offered, modulo 2^32."),
        _read_only(0x18, "answer", answer_codes(core), "The latest answer offered on m_axis."),
    ]
    if "confidence" in core.ports:
        assert program.confidence is not None
        [result] = program.confidence.function.results
        codes = CodeRange(result.low, result.high, program.confidence.frac)
        meaning = "How sure the latest answer is: the winner's lead, or a detector's margin."
        listed.append(_read_only(0x20, "confidence", codes, meaning))
    if program.rate:
        codes = CodeRange(program.rate.low, program.rate.high, program.rate_bits)
        if program.uses_rate:
            access = READ_WRITE
            meaning = "Each frame is learned at the rate that is here when its last beat arrives."
        else:
            access = READ_ONLY
            meaning = "This model's learning rule uses no rate, so this cannot be changed."
        rate = RegisterField("learning_rate", codes, access, meaning, reset=int(program.rate.start))
        listed.append(Register(rate.name, 0x28, [rate]))
    return listed


def answer_codes(core: Core) -> CodeRange:
    """Return the range and the binary point of a core's answers."""
    program = core.program
    point = program.output_span.frac if program.is_regressor else 0
    return CodeRange(core.answer.low, core.answer.high, point)


def _read_only(address: int, name: str, codes: CodeRange, meaning: str, reset: int = 0) -> Register:
    """Return a read-only register that holds one number."""
    return Register(name, address, [RegisterField(name, codes, READ_ONLY, meaning, reset=reset)])


def _controls(core: Core) -> list[RegisterField]:
    """Return the bits of the register ``control``."""
    meaning = "While this is set, s_axis accepts no beat."
    fields = [RegisterField("pause", FLAG, READ_WRITE, meaning)]
    if core.program.learns:
        meaning = "While this is set, each frame ends with its command, and tuser is ignored."
        fields.append(RegisterField("command_in_frame", FLAG, READ_WRITE, meaning, offset=1))
    return fields


def _flags(core: Core) -> list[RegisterField]:
    """Return the bits of the register ``status``."""
    meaning = "The wrapper holds a whole frame or an unread answer."
    fields = [RegisterField("busy", FLAG, READ_ONLY, meaning)]
    meaning = "A frame was too short or too long, and was dropped."
    fields.append(RegisterField("bad_frame", FLAG, STICKY, meaning, offset=1))
    if "unknown_target" in core.ports:
        meaning = "A sample's target was no class, so the sample was only predicted."
        fields.append(RegisterField("unknown_target", FLAG, STICKY, meaning, offset=2))
    if "memory_full" in core.ports:
        meaning = "No category was free when an answer was offered."
        fields.append(RegisterField("memory_full", FLAG, STICKY, meaning, offset=3))
    return fields
