"""A core's ports, and the logic that takes in samples and commands from its input stream."""

from dataclasses import replace
from typing import Literal, NamedTuple

from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.values import bits_for
from neurosim.hardware.verilog.blocks import Layout, ceil_divide, width
from neurosim.hardware.verilog.netlist import Netlist, WriteRequest
from neurosim.hardware.verilog.nets import Net, concatenated, is_less, replicated


class Port(NamedTuple):
    """One input or output of a core."""

    direction: Literal["input", "output"]
    net: Net


def whole_bytes(bits: int) -> int:
    """Round a width up to whole bytes, as AXI-Stream wants its fields. The result is in bits."""
    return 8 * ceil_divide(bits, 8)


class Intake:
    """Writes the logic between a core's input stream and its machine.

    The next sample arrives while the machine works on the present one. So the sample memory has
    two halves, and each value that comes with a sample's last beat waits in a register of its own.
    """

    def __init__(self, netlist: Netlist, ports: dict[str, Port]) -> None:
        self._netlist, self._ports = netlist, ports

    def take_samples(self, layout: Layout, half: Storage, beats: int, overflow: str) -> None:
        """Store each beat in the half of the sample memory that no step is reading.

        The register `half` tells which half the running step reads. `overflow` is the mode of the
        input's format.
        """
        netlist, sample = self._netlist, layout.memory
        slot, lanes = whole_bytes(width(sample)), {}
        for lane in range(layout.lanes):
            given = self._slice(f"feature{lane}_given", "s_axis_tdata", lane * slot, slot, sample)
            lanes[lane] = Net.constant(1), self._limited(f"feature{lane}", given, sample, overflow)
        in_use = netlist.register(half)
        netlist.clocked.append(f"if (step_starts) {in_use.name} <= !{in_use};")
        netlist.initial.append(f"{in_use.name} = 1'b0;")
        free_word = concatenated(f"!{in_use}", "beat") if beats > 1 else f"!{in_use}"
        address = netlist.wire("sample_spare", free_word, bits_for(0, layout.depth - 1))
        netlist.stores[layout].append(WriteRequest("accepted", address, lanes))

    def take_code(self, variable: Storage, port: str, first_bit: int) -> None:
        """Take a code, such as the learning rate, from a port with each sample's last beat."""
        given = self._slice(f"{variable.name}_given", port, first_bit, width(variable), variable)
        self._queue(variable, str(self._limited(f"{variable.name}_code", given, variable)))

    def take_target(self, target: Storage, classes: int) -> str:
        """Take the target from ``tuser``, as -1 for a sample that is only to be predicted.

        Return the condition that neither the running step nor the next one learns.
        """
        user, bits = self._ports["s_axis_tuser"].net, width(target)
        given = user.part(1, bits) if classes else f"{bits}'d0"
        learns, minus_one = (
            f"{user.part(0, 1)} && {self._is_known(classes)}",
            replicated("1'b1", bits),
        )
        registers = self._queue(target, f"{learns} ? {given} : {minus_one}")
        return " && ".join(register.part(bits - 1, 1) for register in registers)

    def take_unknown_flag(self, flag: Storage, classes: int) -> None:
        """Set a flag for each sample that is to be learned with a target that is no class."""
        learns = self._ports["s_axis_tuser"].net.part(0, 1)
        self._queue(flag, f"{learns} && !({self._is_known(classes)})")

    def _is_known(self, classes: int) -> str:
        """Return the condition that the target in ``tuser`` is a class, if the model has any."""
        if not classes:
            return "1'b1"
        user = self._ports["s_axis_tuser"].net
        return f"{user.part(1, user.bits)} < {user.bits}'d{classes}"

    def _queue(self, variable: Storage, given: str) -> tuple[Net, Net]:
        """Keep an expression from a sample's last beat until its step, and then through the step.

        Return the register in which the value waits, and the register that the step reads.
        """
        netlist = self._netlist
        # Without a life, the register gets no starting value.
        current = netlist.registers[variable] = netlist.register(replace(variable, life=None))
        waiting = netlist.new_register(f"next_{variable.name}", current.bits)
        netlist.clocked.append(f"if (complete) {waiting.name} <= {given};")
        netlist.clocked.append(f"if (step_starts) {current.name} <= {waiting};")
        return waiting, current

    def _slice(self, name: str, port: str, first_bit: int, bits: int, target: Storage) -> Net:
        """Return a wire with some bits of an input port, which is signed if its `target` is."""
        text = self._ports[port].net.part(first_bit, bits)
        return self._netlist.wire(name, text, bits, target.low < 0)

    def _limited(self, name: str, given: Net, target: Storage, overflow: str = "saturate") -> Net:
        """Return a wire that brings a code into the range of its `target`, by an overflow mode."""
        bits = width(target)
        text = given.part(0, bits)
        reach = 2 ** (given.bits - 1 if given.signed else given.bits)
        beyond = {}  # The condition that the code passes each limit that it can pass.
        if overflow != "wrap" and target.high < reach - 1:
            beyond[target.high] = is_less(Net.constant(target.high), given)
        if overflow != "wrap" and given.signed and target.low > -reach:
            beyond[target.low] = is_less(given, Net.constant(target.low))
        for limit, condition in beyond.items():
            instead = Net.constant(0 if overflow == "zero" else limit)
            text = f"({condition}) ? {instead.part(0, bits)} : {text}"
        return self._netlist.wire(name, text, bits)
