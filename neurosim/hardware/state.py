"""The learned state of an export: its contents, and its addresses on a core's state port."""

from collections.abc import Mapping

import numpy as np

from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.step import Program
from neurosim.hardware.program.values import Value, bits_for
from neurosim.network.growth import with_rows
from neurosim.network.network import Network


def contents(program: Program, network: Network) -> dict[Storage, np.ndarray]:
    """Return what each memory of a program's state would hold if it had a network's values."""
    found = {}
    for memory in program.state:
        part, name = memory.origin
        if part == "generator":
            held = np.array([network.datapath.signal(name)["state"]])
        else:
            held = network.parts.field(part, name).value
        rows = memory.lengths[0] if memory.shape else 1  # Hardware may have room for more units.
        found[memory] = with_rows(held, rows).astype(np.int64).reshape(memory.lengths)
    return found


class MemoryMap:
    """The addresses of a core's state port.

    From its highest bits to its lowest, an address has a region, a row and a column. Each memory
    of the state has a region of its own.
    """

    def __init__(self, program: Program) -> None:
        self.state = state = program.state
        columns = max((memory.lengths[-1] for memory in state if memory.shape), default=1)
        rows = max((memory.lengths[0] for memory in state if len(memory.shape) > 1), default=1)
        self.column_bits, self.row_bits = (columns - 1).bit_length(), (rows - 1).bit_length()
        self.region_bits = (len(state) - 1).bit_length()
        self.address_bits = max(self.region_bits + self.row_bits + self.column_bits, 1)
        self.word_bits = max((bits_for(memory.low, memory.high) for memory in state), default=1)

    def fields(self, address: Value) -> tuple[Value, Value, Value]:
        """Return the region, the row and the column of an address."""
        rest = address >> self.column_bits
        return rest >> self.row_bits, rest % 2**self.row_bits, address % 2**self.column_bits

    def addresses(self, memory: Storage) -> np.ndarray:
        """Return the address of each element of a memory, as an array of the memory's shape."""
        as_table = (1, 1, *memory.lengths)[-2:]
        rows, columns = np.indices(as_table, np.int64)
        first_row = self.state.index(memory) << self.row_bits
        return (((first_row + rows) << self.column_bits) + columns).reshape(memory.lengths)

    def words(self, held: Mapping[Storage, np.ndarray] | None = None) -> dict[int, int]:
        """Return the word at each address, for the `held` contents or else for the exported."""
        words = {}
        for memory in self.state:
            codes = held[memory] if held else memory.start
            addresses = self.addresses(memory).ravel().tolist()
            for address, code in zip(addresses, codes.ravel().tolist(), strict=True):
                words[address] = code % 2**self.word_bits
        return words
