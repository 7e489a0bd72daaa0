"""The learned state of exported hardware, on its way to and from Python."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.step import Program
from neurosim.hardware.program.values import bits_for
from neurosim.network.growth import with_rows
from neurosim.network.network import Network


def contents(program: Program, network: Network) -> dict[Storage, np.ndarray]:
    """Return what each memory of a program's state holds, if it equals a network."""
    found = {}
    for memory in program.state:
        layer, name = memory.origin
        if layer == "generator":
            held = np.array([network.datapath.signal(name)["state"]])
        else:
            held = network.parts.field(layer, name).value
        found[memory] = (
            with_rows(held, (*memory.lengths, 1)[0]).astype(np.int64).reshape(memory.lengths)
        )
    return found


class MemoryMap:
    """The addresses of a core's state: a region for each memory, the row, and the column."""

    def __init__(self, program: Program) -> None:
        self.state = state = program.state
        self.column_bits = max(
            ((m.lengths[-1] - 1).bit_length() for m in state if m.shape), default=0
        )
        self.row_bits = max(
            ((m.lengths[0] - 1).bit_length() for m in state if m.shape[1:]), default=0
        )
        self.region_bits = (len(state) - 1).bit_length()
        self.address_bits = max(self.region_bits + self.row_bits + self.column_bits, 1)
        self.word_bits = max((bits_for(memory.low, memory.high) for memory in state), default=1)

    def fields(self, address: Any) -> tuple[Any, Any, Any]:
        """Return the region, the row and the column of an address."""
        rest = address >> self.column_bits
        return rest >> self.row_bits, rest % 2**self.row_bits, address % 2**self.column_bits

    def addresses(self, memory: Storage) -> np.ndarray:
        """Return the address of each of a memory's elements, in its shape."""
        rows, columns = np.indices((1, 1, *memory.lengths)[-2:], np.int64)
        region = self.state.index(memory) << self.row_bits
        return ((region + rows << self.column_bits) + columns).reshape(memory.lengths)

    def words(self, held: Mapping[Storage, np.ndarray] | None = None) -> dict[int, int]:
        """Return the word at each address, for some contents or else those of the export."""
        return {
            address: code % 2**self.word_bits
            for memory in self.state
            for address, code in zip(
                self.addresses(memory).ravel().tolist(),
                (held[memory] if held else memory.start).ravel().tolist(),
                strict=True,
            )
        }
