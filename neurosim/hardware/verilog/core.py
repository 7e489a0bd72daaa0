"""Putting a core together: its ports, its state machine, its cycle counts and its netlist."""

from __future__ import annotations

from dataclasses import replace

from neurosim.hardware.program.statements import Function, Statement, Storage, Writer, writes
from neurosim.hardware.program.step import Program
from neurosim.hardware.program.values import bits_for, constant, less, negated
from neurosim.hardware.program.views import View
from neurosim.hardware.state import MemoryMap
from neurosim.hardware.verilog import delay_line, fusion, overlap
from neurosim.hardware.verilog.block_writer import write_blocks
from neurosim.hardware.verilog.blocks import Block, Layout, ceil_divide, width
from neurosim.hardware.verilog.flattening import inline
from neurosim.hardware.verilog.keywords import KEYWORDS
from neurosim.hardware.verilog.machine import Machine
from neurosim.hardware.verilog.netlist import Netlist
from neurosim.hardware.verilog.ports import Intake, Port, whole_bytes
from neurosim.hardware.verilog.state_port import StatePort
from neurosim.hardware.verilog.timing import Route, Timing
from neurosim.parts.fields import Life

_TEMPLATE_SIGNALS = (
    *("clk", "rst", "age", "awake", "taking", "beat", "accepted", "complete", "loaded"),
    *("stepping", "accessing", "idle", "abandoned", "port_first", "step_wanted", "access_wanted"),
    *("step_starts", "step_ends", "access_starts", "access_ends", "replying", "accessed"),
    *("place", "unused", "running", "due", "unread", "fresh", "earlier", "answers", "spacing"),
    *("has_room", "may_follow", "answer_taken", "oldest"),
)
"""The signals that ``core.v.j2`` declares itself, so that no other net may take their names."""


class Core:
    """All that the templates need in order to write a model's Verilog module.

    Parameters
    ----------
    program : Program
        The model's program, with the one entry ``step``.
    name : str
        The name of the module.
    lanes : int
        How many inputs the core is to take in each clock cycle.
    reports : bool, default False
        Whether to add the outputs that the AXI wrapper reads. ``busy`` says that a sample is inside
        or an answer is unread. ``confidence``, ``unknown_target`` and ``memory_full`` come with
        each answer, in the models that have them.

    Attributes
    ----------
    lanes : int
        The lanes that the core has, which are no more than its longest row can use.
    beats : int
        How many beats of the input stream make one sample.
    slot : int
        How many bits each input code takes in a beat.
    target_bits : int
        How many bits the target takes in ``s_axis_tuser``.
    map : MemoryMap
        The addresses of the learned state at the state port.
    ports : dict of str to Port
        All ports but the clock and the reset.
    outputs : dict of str to str
        The expression that drives each output with data.
    answer : Storage
        The register that holds the answer of a step.
    schedules : dict of Block to BlockSchedule
        The states of the machine.
    netlist : Netlist
    step_ends, access_ends, both_predict : str
        The conditions that a step ends, that an access to the state ends, and that neither the
        running step nor the next one learns.
    cycles, typical_cycles : dict of str to int
        For "predict" and "learn", the cycles from one answer to the next in a stream without
        stalls. `cycles` is the worst case, provided that the core `is_bounded`.
    latency : dict of str to int
        For the same keys, the most cycles from a sample's last beat to its answer in an idle core.
    in_flight : int
        How many answers may be due at once. With more than one, predictions overlap, and their
        `cycles` hold from the second prediction in a row.
    is_bounded : bool
        Whether the most rounds of every loop are known, as they are in all built-in learners.
    """

    def __init__(self, program: Program, name: str, lanes: int, reports: bool = False) -> None:
        self.program, self.map, self.reports = program, MemoryMap(program), reports
        self._features = program.sizes["FEATURES"].high
        row_lengths = [layer.weights.shape[1] for layer in program.network.parts.layers]
        self.lanes = min(lanes, max(self._features, *row_lengths))
        self.beats = ceil_divide(self._features, self.lanes)
        self.netlist = Netlist([*KEYWORDS, *_TEMPLATE_SIGNALS, name])
        self._make_variables()
        self._make_ports()
        self._check_name(name)

        body = self._step_statements()
        self._machine = machine = self._machine_for(body)
        state_port = StatePort(program, self.map, machine.layouts)
        idle, answered, accessed = (machine.new_block() for _ in range(3))
        step_start, route = machine.build(body, "step", answered)
        access_start, _ = machine.build(state_port.body, "port", accessed)
        idle.successors = [step_start, access_start]
        results = {"m_axis_tdata": self.answer, "state_rdata": state_port.word} | self._reported
        self.schedules = machine.finish(results.values(), kept=[idle, answered, accessed])
        step_start, access_start = idle.successors  # Finishing skips blocks that do nothing.

        self._count_cycles(route)
        self.in_flight = 1
        if self.beats == 1 and not reports:
            self._overlap_predictions(step_start)

        self.netlist.starts[step_start].append("step_starts")
        self.netlist.starts[access_start].append("access_starts")
        self._connect_stream()
        self._connect_state_port(state_port)
        write_blocks(self.netlist, self.schedules, body)
        self.step_ends = " || ".join(self.netlist.starts[answered])
        self.access_ends = " || ".join(self.netlist.starts[accessed])
        self._connect_outputs(results)

    def _make_variables(self) -> None:
        """Make the variables through which a step meets the ports."""
        step = self.program.entries["step"]
        sample, *targets = step.parameters
        # The sample memory has two halves. With several beats, each has a power of two of words.
        room = self.lanes << (self.beats - 1).bit_length() if self.beats > 1 else self._features
        self._sample = replace(sample, life=Life.SCRATCH, shape=(constant(2), constant(room)))
        self._half = Storage("sample_half", 0, 1)
        # The target is negative in a step that only predicts. A regressor has a real one as well.
        self._target = targets[0] if targets else None
        self._real_target = targets[1] if len(targets) > 1 else None
        self._is_unknown = Storage("is_unknown", 0, 1)
        result = step.results[0]
        self.answer = Storage("answer", min(result.low, 0), max(result.high, 1))
        self._reported = self._report_variables() if self.reports else {}

    def _report_variables(self) -> dict[str, Storage]:
        """Return the variable behind each further output that comes with an answer."""
        program, variables = self.program, {}
        if program.confidence:
            [lead] = program.confidence.function.results
            low, high = min(lead.low, -1), max(lead.high, 1)
            variables["confidence"] = Storage("answer_confidence", low, high)
        if program.classes:
            variables["unknown_target"] = Storage("answer_unknown", 0, 1)
        if program.network.parts.grows:
            variables["memory_full"] = Storage("answer_full", 0, 1)
        return variables

    def _make_ports(self) -> None:
        """Make the ports, in the order in which the module lists them."""
        program = self.program
        self.slot = whole_bytes(width(self._sample))
        self.target_bits = bits_for(0, len(program.classes) - 1) if program.classes else 0
        if self._real_target:
            self.target_bits = width(self._real_target)
        self.ports: dict[str, Port] = {}

        def add_input(name: str, bits: int = 1) -> None:
            net = self.netlist.net(name, bits)
            if name.endswith(("valid", "ready")):  # The template reads the handshakes.
                net.used = 1
            self.ports[name] = Port("input", net)

        def add_output(name: str, bits: int = 1) -> None:
            net = self.netlist.net(name, bits)
            net.used = 2**bits - 1
            self.ports[name] = Port("output", net)

        add_input("s_axis_tdata", self.lanes * self.slot)
        if program.rate:
            add_input("s_axis_tuser", 1 + self.target_bits)
            add_input("learning_rate", width(program.rate))
        add_input("s_axis_tvalid")
        add_output("s_axis_tready")
        add_output("m_axis_tdata", whole_bytes(width(self.answer)))
        add_output("m_axis_tvalid")
        add_input("m_axis_tready")
        add_input("state_valid")
        add_output("state_ready")
        add_input("state_write")
        add_input("state_address", self.map.address_bits)
        add_input("state_wdata", self.map.word_bits)
        add_output("state_rdata", self.map.word_bits)
        if self.reports:
            add_output("busy")
            for name, variable in self._reported.items():
                add_output(name, width(variable))

    def _check_name(self, name: str) -> None:
        """Refuse a name that a module cannot have."""
        cure = "choose another name for the module"
        if name in KEYWORDS:
            raise ValueError(f"name={name!r} is a keyword of Verilog or its tools: {cure}")
        if name in (*_TEMPLATE_SIGNALS, *self.ports):
            raise ValueError(f"name={name!r} is already a signal in the core: {cure}")

    def _step_statements(self) -> list[Statement]:
        """Return a whole step as one list of statements, which read its half of the samples."""
        writer, step = Writer(Function("core", "")), self.program.entries["step"]
        sample = self._sample.row(self._half.read(), constant(0))
        targets = [target.read() for target in step.parameters[1:]]
        inline(writer, step, [sample, *targets], [self.answer])
        fusion.answer_before_learning(writer.body)
        self._add_reports(writer)
        fusion.search_while_responding(writer.body)
        fusion.keep_lone_output_in_register(writer.body)
        return writer.body

    def _add_reports(self, writer: Writer) -> None:
        """Add the statements that fill the further outputs at the end of a step."""
        program, reported = self.program, self._reported
        if program.confidence and "confidence" in reported:
            inline(writer, program.confidence.function, [], [reported["confidence"]])
        if "unknown_target" in reported:
            is_unknown = self._is_unknown.read() if self._target else 0
            writer.assign(reported["unknown_target"], is_unknown)
        if "memory_full" in reported:
            used = constant(len(program.model.weights_))
            for memory in program.state:
                if memory.origin == ("units", "used"):
                    used = View.of(memory).at(constant(0))
            writer.assign(reported["memory_full"], negated(less(used, program.sizes["UNITS"])))

    def _machine_for(self, body: list[Statement]) -> Machine:
        """Return a machine with its memories laid out. Any delay line becomes a ring."""
        lines = [memory for memory in self.program.state if memory.origin == delay_line.ORIGIN]
        without_shifts = [statement for statement in body if writes([statement]).isdisjoint(lines)]
        machine = Machine(without_shifts, self.lanes)
        sample_layout = Layout(self._sample, min(self.lanes, self._features))
        machine.layouts.setdefault(self._sample, sample_layout)
        for line in lines:
            lanes = self.lanes if line in machine.layouts else 1
            machine.layouts[line] = delay_line.ring_layout(line, lanes)
            delay_line.replace_shift_by_push(body, machine.layouts[line])
        return machine

    def _count_cycles(self, route: Route) -> None:
        """Count the cycles of a step. The next sample's beats arrive while the step runs."""
        self.cycles: dict[str, int] = {}
        self.typical_cycles: dict[str, int] = {}
        self.latency: dict[str, int] = {}
        self.is_bounded = True
        for duty in ("predict", "learn") if self.program.learns else ("predict",):
            worst = Timing(self.program, self.schedules, learns=duty == "learn", is_worst=True)
            typical = replace(worst, is_worst=False)
            most, usual = worst.cycles(route), typical.cycles(route)
            # Starting a step takes one cycle, and so does offering its answer.
            self.latency[duty] = most + 2
            self.cycles[duty] = max(most, self.beats) + 1
            self.typical_cycles[duty] = max(min(usual, most), self.beats) + 1
            self.is_bounded &= worst.is_bounded

    def _overlap_predictions(self, first: Block) -> None:
        """Let a prediction start before the one ahead of it has ended, if that is quicker."""
        blocks = overlap.prediction_blocks(first, self.schedules, self._target)
        if not blocks:
            return
        # The target is not among the inputs that change, as it is the same in all predictions.
        inputs = filter(None, (self._sample, self._half, self.program.rate, self._real_target))
        schedules = [self.schedules[block] for block in blocks]
        cycles = max(overlap.least_interval(schedules, inputs, self.answer), self.beats + 1)
        if cycles < self.cycles["predict"]:
            self.cycles["predict"] = self.typical_cycles["predict"] = cycles
            self.in_flight = ceil_divide(self.latency["predict"], cycles)

    def _connect_stream(self) -> None:
        """Lead the samples to the machine, and also the rate and the target if it uses them."""
        program, live = self.program, self._machine.live
        intake, classes = Intake(self.netlist, self.ports), len(program.classes)
        layout = self._machine.layouts[self._sample]
        intake.take_samples(layout, self._half, self.beats, program.formats["input"].overflow)
        if program.rate and program.rate in live:
            intake.take_code(program.rate, "learning_rate", first_bit=0)
        if self._real_target and self._real_target in live:
            intake.take_code(self._real_target, "s_axis_tuser", first_bit=1)
        self.both_predict = "1'b1"
        if self._target and self._target in live:
            self.both_predict = intake.take_target(self._target, classes)
        if self._is_unknown in live:
            intake.take_unknown_flag(self._is_unknown, classes)

    def _connect_state_port(self, state_port: StatePort) -> None:
        """Hold a request in registers while it is served, as a reset may take it off the port."""
        for name, variable in state_port.request.items():
            if variable in self._machine.live:
                register, given = self.netlist.register(variable), self.ports[name].net
                self.netlist.clocked.append(f"if (!accessing) {register.name} <= {given};")

    def _connect_outputs(self, results: dict[str, Storage]) -> None:
        """Drive each output from its variable. Overlapping answers come from a queue instead."""
        self.outputs = {
            name: self.netlist.register(variable).part(0, self.ports[name].net.bits)
            for name, variable in results.items()
        }
        if self.in_flight > 1:
            oldest = replace(self.netlist.register(self.answer), name="oldest")
            self.outputs["m_axis_tdata"] = oldest.part(0, self.ports["m_axis_tdata"].net.bits)
