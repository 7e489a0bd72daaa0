"""A program as a core: its streams, its port for the state, and the machine between them."""

from __future__ import annotations

from dataclasses import replace

from neurosim.hardware.program.statements import Function, Statement, Storage, Writer
from neurosim.hardware.program.step import Program
from neurosim.hardware.program.values import Value, bits_for, constant, equal, less, negated
from neurosim.hardware.program.views import View
from neurosim.hardware.state import MemoryMap
from neurosim.hardware.verilog.blocks import Layout, width
from neurosim.hardware.verilog.flattening import Inlining
from neurosim.hardware.verilog.keywords import KEYWORDS
from neurosim.hardware.verilog.machine import Machine, cycles
from neurosim.hardware.verilog.netlist import Netlist
from neurosim.hardware.verilog.nets import Net
from neurosim.parts.fields import Life

_OWN = "clk rst waiting replying accessed accepted complete beat place unused".split()  # noqa: SIM905


def whole_bytes(bits: int) -> int:
    """Return the width of a field of AXI-Stream that holds so many bits."""
    return -(-bits // 8) * 8


class Core:
    """The parts of a module.

    With `reports` it has further outputs for a wrapper. ``busy`` says that a sample is inside or
    an answer unread. ``confidence`` (signed), ``unknown_target`` and ``memory_full`` come with
    each answer, in the models that have them.

    Attributes
    ----------
    lanes : int
        The features of a beat, and the elements of a row that are taken in a cycle.
    beats : int
        Those of a sample.
    ports : dict of str to (str, Net)
        The direction and the net of each.
    netlist : Netlist
    cycles : dict of str to int
        From a sample's first beat to the next sample's, to ``predict`` and to ``learn``.
    """

    def __init__(self, program: Program, name: str, lanes: int, reports: bool = False) -> None:
        self.program, self.map, self.reports = program, MemoryMap(program), reports
        step, features = program.entries["step"], program.sizes["FEATURES"].high
        rows = [layer.weights.shape[1] for layer in program.network.parts.layers]
        self.lanes = min(lanes, max(features, *rows))
        self.beats = -(-features // self.lanes)
        self.sample = replace(step.parameters[0], life=Life.SCRATCH)
        self.target, self.wanted, *_ = *step.parameters[1:], None, None
        self.answer = Storage("answer", min(step.results[0].low, 0), max(step.results[0].high, 1))
        self._word = Storage("state_word", 0, 2**self.map.word_bits - 1)
        self._unknown = Storage("is_unknown", 0, 1)
        self._reported = self._reports() if reports else {}
        self.netlist = Netlist([*KEYWORDS, *_OWN, name])
        if name in KEYWORDS:
            raise ValueError(f"name={name!r} is a keyword of Verilog or its tools: give another")
        self._make_ports()
        if name in (*_OWN, *self.ports):
            raise ValueError(f"name={name!r} is that of a signal in the core: give another")

        writer = Writer(Function("core", ""))
        given = [self.sample.row(constant(0)), *(each.read() for each in step.parameters[1:])]
        Inlining(writer, step, given, [self.answer])
        self._report(writer)
        self.machine = machine = Machine(writer.body, self.lanes)
        machine.layouts[self.sample] = self.lanes
        waiting, replying, accessed = fixed = list(
            map(machine.new_block, ("waiting", "replying", "accessed"))
        )
        first, route = machine.route(writer.body, "step", replying)
        waiting.successors = [first, machine.route(self._access(), "port", accessed)[0]]
        self.schedules = machine.finish([self.answer, self._word, *self._reported.values()], fixed)
        self.cycles = {
            duty: self.beats + cycles(route, self.schedules, duty == "learn") + 1
            for duty in ["predict", *["learn"] * program.learns]
        }
        for block, condition in zip(
            waiting.successors, ("complete", "waiting && state_valid"), strict=True
        ):
            self.netlist.entries[block].append(condition)
        self._receive()
        self.netlist.add(self.schedules)
        self.replies, self.accesses = (" || ".join(self.netlist.entries[b]) for b in fixed[1:])
        self.answered = self.netlist.register(self.answer).part(
            0, self.ports["m_axis_tdata"][1].bits
        )
        self.word_read = str(self.netlist.register(self._word))

        self.reported = {p: str(self.netlist.register(v)) for p, v in self._reported.items()}

    def _reports(self) -> dict[str, Storage]:
        """Return the register behind each port that comes with an answer."""
        program, found = self.program, {}
        if program.confidence:
            [lead] = program.confidence.function.results
            found["confidence"] = Storage("answer_confidence", min(lead.low, -1), max(lead.high, 1))
        if program.classes:
            found["unknown_target"] = Storage("answer_unknown", 0, 1)
        if program.network.parts.grows:
            found["memory_full"] = Storage("answer_full", 0, 1)
        return found

    def _report(self, writer: Writer) -> None:
        """Write the statements that follow a step and fill those registers."""
        program, reported = self.program, self._reported
        if program.confidence and "confidence" in reported:
            Inlining(writer, program.confidence.function, [], [reported["confidence"]])
        if "unknown_target" in reported:
            writer.assign(reported["unknown_target"], self._unknown.read() if self.target else 0)
        if "memory_full" in reported:
            used = constant(program.network.parts.units.used.item())
            for memory in program.state:
                if memory.origin == ("units", "used"):
                    used = View.of(memory).at(constant(0))
            writer.assign(reported["memory_full"], negated(less(used, program.sizes["UNITS"])))

    def _make_ports(self) -> None:
        program, word_bits = self.program, self.map.word_bits
        self.slot = whole_bytes(width(self.sample))
        self.target_bits = bits_for(0, len(program.classes) - 1) if program.classes else 0
        self.target_bits = width(self.wanted) if self.wanted else self.target_bits
        sizes = {"s_axis_tdata": self.lanes * self.slot}
        if program.rate:
            sizes |= {"s_axis_tuser": 1 + self.target_bits, "learning_rate": width(program.rate)}
        sizes |= {
            "s_axis_tvalid": 1,
            "s_axis_tready": -1,
            "m_axis_tdata": -whole_bytes(width(self.answer)),
        }
        sizes |= {"m_axis_tvalid": -1, "m_axis_tready": 1, "state_valid": 1, "state_ready": -1}
        sizes |= {"state_write": 1, "state_address": self.map.address_bits}
        sizes |= {"state_wdata": word_bits, "state_rdata": -word_bits}
        if self.reports:
            sizes |= {"busy": -1} | {port: -width(held) for port, held in self._reported.items()}
        self.ports = {}
        for name, bits in sizes.items():  # Those of outputs are negative.
            self.ports[name] = "input" if bits > 0 else "output", self.netlist.net(name, abs(bits))
            if bits < 0 or name.endswith(("valid", "ready")):
                self.ports[name][1].used = 2 ** abs(bits) - 1

    def _input(self, name: str) -> Value:
        net = self.ports[name][1]
        self.netlist.registers[variable := Storage(name, 0, 2**net.bits - 1)] = net
        return variable.read()

    def _access(self) -> list[Statement]:
        """Return the statements that read or write one word of the state."""
        writer = Writer(Function("port", ""))
        writes, address, word = map(self._input, ("state_write", "state_address", "state_wdata"))
        region, row, column = self.map.fields(address)
        body = writer.body
        if not self.program.state:  # Formats may be so narrow that no answer depends on any.
            writer.assign(self._word, constant(0))
        for place, memory in enumerate(self.program.state):
            indices = [row, column][2 - len(memory.shape) :]
            with writer.into(body):
                is_last = memory is self.program.state[-1]
                chosen = writer.emit("if", constant(1) if is_last else equal(region, place))
            body = chosen.other
            with writer.into(chosen.body):
                access = writer.emit("if", writes)
            with writer.into(access.body):
                writer.assign(memory, *indices, word)
            with writer.into(access.other):
                writer.assign(self._word, memory.read(*indices))
        return writer.body

    def _receive(self) -> None:
        """Store each beat, and with the last one take the target and the rate."""
        netlist, data, bits = self.netlist, self.ports["s_axis_tdata"][1], width(self.sample)
        lanes = {
            lane: (
                Net.constant(1),
                netlist.wire(f"feature{lane}", data.part(lane * self.slot, bits), bits),
            )
            for lane in range(self.lanes)
        }
        beat = Net("beat", bits_for(0, self.beats - 1))
        netlist.stores[Layout(self.sample, self.lanes)].append(("accepted", (beat, lanes)))
        if self.program.rate in self.machine.live:
            rate = netlist.register(replace(self.program.rate, name="rate", life=None))
            netlist.registers[self.program.rate] = rate
            netlist.clocked.append(
                f"if (complete) {rate.name} <= {self.ports['learning_rate'][1]};"
            )
        if self.wanted and self.wanted in self.machine.live:
            wanted = self.ports["s_axis_tuser"][1].part(1, self.target_bits)
            netlist.clocked.append(
                f"if (complete) {netlist.register(self.wanted).name} <= {wanted};"
            )
        if self._unknown in self.machine.live:
            user, bits = self.ports["s_axis_tuser"][1], self.target_bits + 1
            beyond = f"{user.part(1, bits)} >= {bits}'d{len(self.program.classes)}"
            unknown = netlist.register(self._unknown).name
            netlist.clocked.append(f"if (complete) {unknown} <= {user.part(0, 1)} && {beyond};")
        if self.target and self.target in self.machine.live:
            user, target, count = (
                self.ports["s_axis_tuser"][1],
                netlist.register(self.target),
                len(self.program.classes),
            )
            learns, given = user.part(0, 1), "1'b0"
            if count:
                given = f"{{1'b0, {user.part(1, self.target_bits)}}}"
                learns += f" && {given} < {target.bits}'d{count}" * (count.bit_count() > 1)
            netlist.clocked.append(
                f"if (complete) {target.name} <= {learns} ? {given} : {{{target.bits}{{1'b1}}}};"
            )
