"""The statements behind a core's state port, which read or write one word of the learned state."""

from collections.abc import Mapping

from neurosim.hardware.program.statements import Function, Storage, Writer
from neurosim.hardware.program.step import Program
from neurosim.hardware.program.values import Value, both, equal, less, minimum
from neurosim.hardware.state import MemoryMap
from neurosim.hardware.verilog import delay_line
from neurosim.hardware.verilog.blocks import Layout


class StatePort:
    """One access to the state. An address outside the map reads zero, and ignores a write.

    Attributes
    ----------
    request : dict of str to Storage
        For each of the port's inputs, the variable that holds it during an access.
    word : Storage
        The variable that receives what was read.
    body : list of Statement
        The statements of the access: a chain of ``if`` and ``else``, with a link for each memory.
    """

    def __init__(
        self, program: Program, memory_map: MemoryMap, layouts: Mapping[Storage, Layout]
    ) -> None:
        most = 2**memory_map.word_bits - 1
        self.request = {
            "state_write": Storage("port_writes", 0, 1),
            "state_address": Storage("port_address", 0, 2**memory_map.address_bits - 1),
            "state_wdata": Storage("port_code", 0, most),
        }
        self.word = Storage("state_word", 0, most)
        is_write, address, code = (held.read() for held in self.request.values())
        region, row, column = memory_map.fields(address)
        writer = Writer(Function("port", ""))
        writer.assign(self.word, 0)
        self.body = body = writer.body
        for place, memory in enumerate(program.state):
            rows, columns = (1, 1, *memory.lengths)[-2:]  # A missing dimension has length 1.
            is_mapped = both(equal(region, place), both(less(row, rows), less(column, columns)))
            inside = [row.within(0, rows - 1), column.within(0, columns - 1)]
            indices = inside[2 - len(memory.shape) :]
            with writer.into(body):
                chosen = writer.emit("if", is_mapped)
            body = chosen.other
            with writer.into(chosen.body):
                access = writer.emit("if", is_write)
            with writer.into(access.body):
                program.forget(writer)  # This drops what was derived from the old state.
                if memory.origin == delay_line.ORIGIN:
                    delay_line.store_tap(writer, layouts[memory], indices[0], code)
                else:
                    writer.assign(memory, *indices, _limited(memory, code))
            with writer.into(access.other):
                writer.assign(self.word, memory.read(*indices))


def _limited(memory: Storage, code: Value) -> Value:
    """Limit a written count or label to its range, because a step uses it as an index."""
    fills_its_bits = memory.low < 0 or (memory.high + 1).bit_count() == 1
    return code if fills_its_bits else minimum(code, memory.high)
