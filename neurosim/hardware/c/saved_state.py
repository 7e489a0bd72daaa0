"""The bytes in which firmware saves a model's learned state, the same on every processor."""

import hashlib
import zlib
from typing import NamedTuple

import numpy as np

from neurosim.hardware.c.expressions import Integer
from neurosim.hardware.c.layout import StateLayout
from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.step import Program

CHECK_BYTES = 4
"""The size of the identity, which comes first, and of the CRC-32, which comes last."""


class MemberBytes(NamedTuple):
    """The place of one member of the state among some bytes, from `offset` to just below `end`.

    Its elements have the type `kind`, and each has its lowest byte first.
    """

    member: Storage
    kind: Integer
    offset: int
    end: int

    @property
    def width(self) -> int:
        """The size of one element, in bytes."""
        return self.kind.bits // 8

    def read(self, data: bytes | bytearray) -> np.ndarray:
        """Return the member's codes, from the bytes of the whole state."""
        dtype = f"<{'i' if self.kind.signed else 'u'}{self.width}"
        codes = np.frombuffer(data[self.offset : self.end], dtype)
        return codes.astype(np.int64).reshape(self.member.lengths)


def sections(layout: StateLayout, members: list[Storage], offset: int = 0) -> list[MemberBytes]:
    """Return the places of some members if they lie end to end, starting at `offset`."""
    placed = []
    for member in members:
        end = offset + layout.bytes_of(member)
        placed.append(MemberBytes(member, layout.stored_as(member), offset, end))
        offset = end
    return placed


class SavedState:
    """The layout of the bytes that ``NAME_save`` writes: an identity, the state, and a CRC.

    Attributes
    ----------
    sections : list of MemberBytes
        The places of the learning rate, and of every member that lasts from step to step.
    size : int
        The number of bytes.
    identity : int
        A hash of the model as it was exported, which tells its bytes from another model's.
    word : Integer
        An unsigned type that is wide enough for any element.
    """

    def __init__(self, layout: StateLayout) -> None:
        program = layout.program
        members = [program.rate, *program.state] if program.rate else program.state
        self.sections = sections(layout, members, CHECK_BYTES)
        self.size = CHECK_BYTES + sum(map(layout.bytes_of, members)) + CHECK_BYTES
        widest = max((section.kind.bits for section in self.sections), default=0)
        self.word = Integer(max(widest, 32), signed=False)
        self.identity = _identity(program, self.sections)

    def recognises(self, data: bytes | bytearray) -> bool:
        """Tell whether bytes come from a save function, even if damaged or of another model."""
        return len(data) >= 2 * CHECK_BYTES and (self._has_identity(data) or _has_crc(data))

    def read(self, data: bytes | bytearray) -> dict[Storage, np.ndarray]:
        """Return the codes of each member, or raise an error for damaged or foreign bytes."""
        if not self._has_identity(data):
            raise ValueError(
                "the bytes were saved by another model: give the very model that was exported, "
                "with the same capacity, learn and frozen"
            )
        if len(data) != self.size:
            raise ValueError(f"there are {len(data):,} bytes, but this model saves {self.size:,}")
        if not _has_crc(data):
            raise ValueError("the saved bytes are damaged, as their CRC does not match")
        return {section.member: section.read(data) for section in self.sections}

    def _has_identity(self, data: bytes | bytearray) -> bool:
        """Tell whether some bytes start with this model's identity."""
        return int.from_bytes(data[:CHECK_BYTES], "little") == self.identity


def _has_crc(data: bytes | bytearray) -> bool:
    """Tell whether some bytes end with the CRC-32 of those before it."""
    return zlib.crc32(data[:-CHECK_BYTES]) == int.from_bytes(data[-CHECK_BYTES:], "little")


def _identity(program: Program, saved: list[MemberBytes]) -> int:
    """Return a hash of all that gives the saved codes their meaning.

    Devices hold bytes with this number, so nothing that goes into it may ever change.
    """
    network = program.network
    scaler = network.blueprint.scaler
    described: list[object] = [
        [(section.member.name, section.member.lengths, section.width) for section in saved],
        [(signal, str(program.formats[signal])) for signal in sorted(program.formats)],
        [str(label) for label in program.classes],
        [np.asarray(ends).tolist() for ends in (scaler.low, scaler.spans)],
    ]
    if program.window:  # Other features would give the weights another meaning.
        described.append([program.window.window.to_dict()])
    digest = hashlib.sha256(repr(described).encode())
    for table in network.tables():  # Frozen ones too, as the others have learned to suit them.
        digest.update(table.value.astype("<i8").tobytes())
    for constants in program.tables:  # Such as a Mark I's wiring, or the prototypes' labels.
        if constants.origin:
            digest.update(constants.start.astype("<i8").tobytes())
    return int.from_bytes(digest.digest()[:CHECK_BYTES], "little")
