"""A program as a core: its streams, its port for the state, and the machine between them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from neurosim.hardware.program.statements import Function, Statement, Storage, Writer, writes
from neurosim.hardware.program.step import Program
from neurosim.hardware.program.values import Value, bits_for, constant, less, negated
from neurosim.hardware.program.views import View
from neurosim.hardware.state import MemoryMap
from neurosim.hardware.verilog import delay_line, fusion, overlap
from neurosim.hardware.verilog.blocks import Block, Layout, width
from neurosim.hardware.verilog.flattening import Inlining
from neurosim.hardware.verilog.keywords import KEYWORDS
from neurosim.hardware.verilog.machine import Machine
from neurosim.hardware.verilog.netlist import Netlist
from neurosim.hardware.verilog.nets import Net, expression
from neurosim.hardware.verilog.state_port import StatePort
from neurosim.hardware.verilog.timing import Timing
from neurosim.parts.fields import Life

_OWN = (
    *("clk", "rst", "age", "awake", "taking", "beat", "accepted", "complete", "loaded"),
    *("stepping", "accessing", "idle", "abandoned", "port_first", "step_wanted", "access_wanted"),
    *("step_starts", "step_ends", "access_starts", "access_ends", "replying", "accessed"),
    *("place", "unused", "running", "due", "unread", "fresh", "earlier", "answers", "spacing"),
    *("has_room", "may_follow", "answer_taken", "oldest"),
)
"""The signals that the template declares."""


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
    cycles, typical_cycles : dict of str to int
        From one answer to the next in a stream without stalls, to ``predict`` and to ``learn``. The
        first are the worst case, if the core `is_bounded`.
    latency : dict of str to int
        The most cycles from the last beat to the answer, in a core that was idle.
    in_flight : int
        How many answers may be due at once. With more than one, predictions overlap, and their
        `cycles` hold from the second of a run on.
    is_bounded : bool
        Whether the most rounds of every loop are known, as they are in all built-in learners.
    """

    def __init__(self, program: Program, name: str, lanes: int, reports: bool = False) -> None:
        self.program, self.map, self.reports = program, MemoryMap(program), reports
        step, features = program.entries["step"], program.sizes["FEATURES"].high
        rows = [layer.weights.shape[1] for layer in program.network.parts.layers]
        self.lanes = min(lanes, max(features, *rows))
        self.beats = -(-features // self.lanes)
        room = self.lanes << (self.beats - 1).bit_length() if self.beats > 1 else features
        halves = constant(2), constant(room)
        self.sample = replace(step.parameters[0], life=Life.SCRATCH, shape=halves)
        self._half = Storage("sample_half", 0, 1)
        self.target, self.wanted, *_ = *step.parameters[1:], None, None
        self.answer = Storage("answer", min(step.results[0].low, 0), max(step.results[0].high, 1))
        self._unknown = Storage("is_unknown", 0, 1)
        self._reported = self._reports() if reports else {}
        self.netlist = Netlist([*KEYWORDS, *_OWN, name])
        if name in KEYWORDS:
            raise ValueError(f"name={name!r} is a keyword of Verilog or its tools: give another")
        self._make_ports()
        if name in (*_OWN, *self.ports):
            raise ValueError(f"name={name!r} is that of a signal in the core: give another")

        body = self._step()
        lines = [each for each in program.state if each.origin == delay_line.ORIGIN]
        rest = [each for each in body if writes([each]).isdisjoint(lines)]
        self.machine = machine = Machine(rest, self.lanes)
        machine.layouts.setdefault(self.sample, Layout(self.sample, min(self.lanes, features)))
        for line in lines:
            lanes = self.lanes if line in machine.layouts else 1
            machine.layouts[line] = delay_line.as_ring(line, lanes)
            delay_line.push_in_place_of_shift(body, machine.layouts[line])
        port = StatePort(program, self.map, machine.layouts)
        idle, answered, accessed = fixed = [machine.new_block() for _ in range(3)]
        first, route = machine.route(body, "step", answered)
        idle.successors = [first, machine.route(port.body, "port", accessed)[0]]
        outputs = [self.answer, port.word, *self._reported.values()]
        self.schedules = machine.finish(outputs, fixed)
        self._time(route)
        self.in_flight = 1
        if self.beats == 1 and not reports:
            self._overlap(idle.successors[0])
        self._connect(port, idle)
        self.netlist.add(self.schedules, body)
        self.step_ends, self.access_ends = (" || ".join(self.netlist.entries[b]) for b in fixed[1:])
        registers = {"m_axis_tdata": self.answer, "state_rdata": port.word} | self._reported
        self.outputs = {
            name: self.netlist.register(held).part(0, self.ports[name][1].bits)
            for name, held in registers.items()
        }
        if self.in_flight > 1:
            oldest = replace(self.netlist.register(self.answer), name="oldest")
            self.outputs["m_axis_tdata"] = oldest.part(0, self.ports["m_axis_tdata"][1].bits)

    def _step(self) -> list[Statement]:
        """Return the statements of a step, on the half of the sample memory that is its own."""
        writer, step = Writer(Function("core", "")), self.program.entries["step"]
        sample = self.sample.row(self._half.read(), constant(0))
        given = [sample, *(each.read() for each in step.parameters[1:])]
        Inlining(writer, step, given, [self.answer])
        fusion.answer_before_learning(writer.body)
        self._report(writer)
        fusion.search_while_responding(writer.body)
        fusion.lone_output_in_register(writer.body)
        return writer.body

    def _time(self, route: list[Any]) -> None:
        """Count the cycles. A step and the next sample's beats go on side by side."""
        self.cycles, self.typical_cycles, self.latency = {}, {}, {}
        self.is_bounded = True
        for duty in ("predict", "learn") if self.program.learns else ("predict",):
            worst, typical = (
                Timing(self.program, self.schedules, duty == "learn", is_worst)
                for is_worst in (True, False)
            )
            self.latency[duty] = worst.cycles(route) + 2
            self.cycles[duty] = max(worst.cycles(route), self.beats) + 1
            self.typical_cycles[duty] = min(
                max(typical.cycles(route), self.beats) + 1, self.cycles[duty]
            )
            self.is_bounded &= worst.is_bounded

    def _overlap(self, first: Block) -> None:
        """Let predictions follow each other through the machine, if that is quicker."""
        way = overlap.prediction_way(first, self.schedules, self.target)
        if not way:
            return
        # The target is not among these, as it is the same in all predictions.
        given = filter(None, (self.sample, self._half, self.program.rate, self.wanted))
        least = overlap.interval([self.schedules[block] for block in way], given, self.answer)
        if (cycles := max(least, self.beats + 1)) < self.cycles["predict"]:
            self.cycles["predict"] = self.typical_cycles["predict"] = cycles
            self.in_flight = -(-self.latency["predict"] // cycles)

    def _connect(self, port: StatePort, idle: Block) -> None:
        """Lead the input ports to the machine."""
        netlist = self.netlist
        for block, start in zip(idle.successors, ("step_starts", "access_starts"), strict=True):
            netlist.entries[block].append(start)
        self._receive()
        self._receive_orders()
        for name, held in port.request.items():  # A reset may take the request away too early.
            if held in self.machine.live:
                register = netlist.register(held).name
                netlist.clocked.append(f"if (!accessing) {register} <= {self.ports[name][1]};")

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
            used = constant(len(program.model.weights_))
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

    def _limited(self, name: str, given: Net, held: Storage, overflow: str = "saturate") -> Net:
        """Return a code from a port, brought into the range of what holds it."""
        bits = width(held)
        text, reach = given.part(0, bits), 2 ** (given.bits - given.signed)
        limits = []
        if overflow != "wrap" and held.high < reach - 1:
            limits.append((held.high, [Net.constant(held.high), given]))
        if overflow != "wrap" and given.signed and held.low > -reach:
            limits.append((held.low, [given, Net.constant(held.low)]))
        for limit, sides in limits:
            beyond, _ = expression(Value("less", (), 0, 1), sides)
            instead = Net.constant(0 if overflow == "zero" else limit)
            text = f"({beyond}) ? {instead.part(0, bits)} : {text}"
        return self.netlist.wire(name, text, bits)

    def _field(self, name: str, port: str, first: int, bits: int, held: Storage) -> Net:
        """Return some bits of an input port, with the sign of what will hold them."""
        return self.netlist.wire(name, self.ports[port][1].part(first, bits), bits, held.low < 0)

    def _receive(self) -> None:
        """Store each beat in the half of the sample memory that no step is reading."""
        layout, overflow = self.machine.layouts[self.sample], self.program.formats["input"].overflow
        lanes = {}
        for lane in range(layout.lanes):
            first, name = lane * self.slot, f"feature{lane}"
            given = self._field(f"{name}_given", "s_axis_tdata", first, self.slot, self.sample)
            lanes[lane] = Net.constant(1), self._limited(name, given, self.sample, overflow)
        half = self.netlist.register(self._half)
        self.netlist.clocked.append(f"if (step_starts) {half.name} <= !{half};")
        self.netlist.initial.append(f"{half.name} = 1'b0;")
        spare = f"{{!{half}, beat}}" if self.beats > 1 else f"!{half}"
        address = self.netlist.wire("sample_spare", spare, bits_for(0, layout.depth - 1))
        self.netlist.stores[layout].append(("accepted", (address, lanes)))

    def _receive_orders(self) -> None:
        """Take the rate and the target with a sample's last beat."""
        program, live = self.program, self.machine.live
        self.both_predict = "1'b1"  # Whether the latest step and the next have no target.
        for held, port, first in (
            (program.rate, "learning_rate", 0),
            (self.wanted, "s_axis_tuser", 1),
        ):
            if held and held in live:
                given = self._field(f"{held.name}_given", port, first, width(held), held)
                self._queue(held, str(self._limited(f"{held.name}_code", given, held)))
        if not self.target:
            return
        user, bits, count = self.ports["s_axis_tuser"][1], width(self.target), len(program.classes)
        known, target = "1'b1", f"{bits}'d0"
        if count:
            known = f"{user.part(1, self.target_bits + 1)} < {self.target_bits + 1}'d{count}"
            target = user.part(1, bits)
        if self.target in live:
            both = self._queue(
                self.target, f"{user.part(0, 1)} && {known} ? {target} : {{{bits}{{1'b1}}}}"
            )
            signs = (net.part(bits - 1, 1) for net in both)
            self.both_predict = " && ".join(signs)
        if self._unknown in live:
            self._queue(self._unknown, f"{user.part(0, 1)} && !({known})")

    def _queue(self, held: Storage, given: str) -> tuple[Net, Net]:
        """Keep what comes with a sample's last beat until its step starts, and then through it."""
        netlist = self.netlist
        register = netlist.registers[held] = netlist.register(replace(held, life=None))
        netlist.declare(queued := netlist.net(f"next_{held.name}", register.bits))
        netlist.clocked.append(f"if (complete) {queued.name} <= {given};")
        netlist.clocked.append(f"if (step_starts) {register.name} <= {queued};")
        return queued, register
