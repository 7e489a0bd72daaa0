"""The bytes in which firmware keeps a model's learned state, the same on every processor."""

import hashlib
import zlib
from typing import Any, NamedTuple

import numpy as np

from neurosim.hardware.c.expressions import Integer
from neurosim.hardware.c.source import Source
from neurosim.hardware.program.statements import Storage

CHECK_BYTES = 4
"""The size of the identity, which comes first, and of the CRC-32, which comes last."""


class Section(NamedTuple):
    """Where the elements of one member of the state lie, each with its lowest byte first."""

    member: Storage
    kind: Integer
    offset: int
    end: int

    @property
    def width(self) -> int:
        """The bytes of one element."""
        return self.kind.bits // 8

    def read(self, data: bytes | bytearray) -> np.ndarray:
        """Return the member's codes."""
        dtype = f"<{'i' if self.kind.signed else 'u'}{self.width}"
        codes = np.frombuffer(data[self.offset : self.end], dtype)
        return codes.astype(np.int64).reshape(self.member.lengths)


def sections(source: Source, members: list[Storage], offset: int = 0) -> list[Section]:
    """Lay some members of a state end to end."""
    laid = []
    for member in members:
        end = offset + source.bytes_of(member)
        laid.append(Section(member, source.stored_as(member), offset, end))
        offset = end
    return laid


class SavedState:
    """The layout that ``NAME_save`` writes.

    Attributes
    ----------
    sections : list of Section
        The learning rate, and all that lasts from step to step.
    size : int
    identity : int
        A digest of the model as it was exported.
    word : Integer
        An unsigned type that holds any element.
    """

    def __init__(self, source: Source) -> None:
        program = source.program
        members = [program.rate, *program.state] if program.rate else program.state
        self.sections = sections(source, members, CHECK_BYTES)
        self.size = max([CHECK_BYTES] + [section.end for section in self.sections]) + CHECK_BYTES
        self.word = Integer(max([32] + [s.kind.bits for s in self.sections]), signed=False)

        network = program.network
        scaler = network.blueprint.scaler
        described: list[list[Any]] = [
            [(s.member.name, s.member.lengths, s.width) for s in self.sections],
            [(name, str(form)) for name, form in sorted(program.formats.items())],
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
        self.identity = int.from_bytes(digest.digest()[:CHECK_BYTES], "little")

    def is_meant_by(self, data: bytes | bytearray) -> bool:
        """Tell saved bytes, also damaged or foreign ones, from a plain dump of the state."""
        return len(data) >= 2 * CHECK_BYTES and (self._has_identity(data) or _has_crc(data))

    def read(self, data: bytes | bytearray) -> dict[Storage, np.ndarray]:
        """Return the codes of each member, or raise an error for damaged or foreign bytes."""
        if not self._has_identity(data):
            raise ValueError(
                "the bytes were saved by another model, or by an export with another capacity, "
                "learn or frozen"
            )
        if len(data) != self.size:
            raise ValueError(f"there are {len(data):,} bytes, but this model saves {self.size:,}")
        if not _has_crc(data):
            raise ValueError("the saved bytes are damaged, as their CRC does not match")
        return {section.member: section.read(data) for section in self.sections}

    def _has_identity(self, data: bytes | bytearray) -> bool:
        return int.from_bytes(data[:CHECK_BYTES], "little") == self.identity


def _has_crc(data: bytes | bytearray) -> bool:
    return zlib.crc32(data[:-CHECK_BYTES]) == int.from_bytes(data[-CHECK_BYTES:], "little")
