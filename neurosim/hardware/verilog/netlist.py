"""Scheduled blocks as Verilog: their logic, and the memories and multipliers that they share."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from neurosim.hardware.program.statements import Statement, Storage, walk
from neurosim.hardware.program.values import Value, bits_for
from neurosim.hardware.text import Names, comment
from neurosim.hardware.verilog.blocks import Block, Layout, width
from neurosim.hardware.verilog.nets import Net, expression
from neurosim.hardware.verilog.schedule import Schedule

Choices = list[tuple[str, Any]]
"""What each of several users asks for, while its condition holds."""


class Netlist:
    """The lines of a module.

    Attributes
    ----------
    declarations, logic, control, clocked, initial : list of str
        The lines of each section. `control` has the pulses.
    equations : dict of str to str
        What each function of the program computes, by its name.
    registers : dict of Storage to Net
    entries : dict of Block to list of str
        The conditions on which each block starts.
    choices, register_bits : int
        The bits of the multiplexers before what is shared, and of the blocks' own registers.
    stores : dict of Layout to list
        For each writer, its condition, its address and each lane's enable and data.
    """

    def __init__(self, reserved: Iterable[str]) -> None:
        self.names, self.nets = Names(reserved), list[Net]()
        self.declarations, self.logic, self.clocked = list[str](), list[str](), list[str]()
        self.control, self.initial = list[str](), list[str]()
        self.equations: dict[str, str] = {}
        self.registers: dict[Storage, Net] = {}
        self.entries: dict[Block, list[str]] = defaultdict(list)
        self.stores: dict[Layout, Choices] = defaultdict(list)
        self.reads: dict[tuple[Layout, int], tuple[Net, Choices]] = {}
        self._products: dict[int, tuple[Net, Choices]] = {}
        self.multipliers: list[tuple[Net, tuple[Net, Net]]] = []
        self.choices = self.register_bits = 0
        self._pulses: dict[Block, Net] = {}

    def net(self, name: str, bits: int, signed: bool = False) -> Net:
        """Return a new net, which is not yet declared."""
        self.nets.append(Net(self.names.of(object(), name), bits, signed))
        return self.nets[-1]

    def wire(self, name: str, text: str, bits: int, signed: bool = False) -> Net:
        """Define a wire."""
        self.logic.append(f"{(net := self.net(name, bits, signed)).declared('wire')} = {text};")
        return net

    def declare(self, register: Net) -> None:
        """Declare a register."""
        self.declarations.append(f"{register.declared('reg')};")
        self.register_bits += register.bits

    def register(self, variable: Storage) -> Net:
        """Return a variable's register."""
        if variable not in self.registers:
            net = self.registers[variable] = self.net(
                variable.name, width(variable), variable.low < 0
            )
            self.declare(net)
            if variable.life and variable.start is not None:
                self.initial.append(
                    f"{net.name} = {Net.constant(int(variable.start)).part(0, net.bits)};"
                )
        return self.registers[variable]

    def add(self, schedules: Mapping[Block, Schedule], body: list[Statement]) -> None:
        """Write all blocks, which are made from a `body`, and then what they share."""
        functions = (each.detail for each in walk(body) if each.kind == "note")
        self.equations = {each.name: each.comment for each in functions if each.comment}
        shared: dict[int, list[Value]] = defaultdict(list)
        for word in (v for each in schedules.values() for v in each.ports if v.kind == "word"):
            self.names.of(word.detail, word.detail.name)  # Before a wire takes that name.
        for schedule in schedules.values():
            for value in (each for each in schedule.ports if each.kind == "product"):
                shared[schedule.ports[value]].append(value)
        factors = {port: _factor_nets(self, port, users) for port, users in shared.items()}
        for port, (first, second) in factors.items():
            product = self.net(f"multiplier{port}_product", first.bits + second.bits, first.signed)
            self._products[port] = product, []
            self.multipliers.append((product, (first, second)))
            self.declarations += [f"{net.declared('reg')};" for net in (first, second)]
            # Yosys otherwise loses one of two iCE40 DSPs whose products are added.
            self.declarations.append(f"(* keep *) {product.declared('reg')};")
        for block, schedule in schedules.items():
            _BlockWriter(self, block, schedule).write()
        for block, pulse in self._pulses.items():
            start = " || ".join(self.entries[block])
            shifted = f"{{{pulse.part(0, pulse.bits - 1)}, {start}}}" if pulse.bits > 1 else start
            self.control.append(f"{pulse.name} <= {shifted};")
        for port, (product, users) in self._products.items():
            for side, net in enumerate(factors[port]):
                factor = self._chosen(((when, own[side]) for when, own in users), net.bits)
                self.clocked.append(f"{net.name} <= {factor};")
            both = (f"$signed({net})" if product.signed else str(net) for net in factors[port])
            self.clocked.append(f"{product.name} <= {' * '.join(both)};")
        for layout in dict.fromkeys(layout for layout, _ in self.reads):
            self._memory(layout)

    def pulse(self, block: Block, name: str, depth: int) -> Net:
        """Declare the register that has a bit for each of a block's stages."""
        pulse = self._pulses[block] = self.net(f"in_{name}", depth + 1)
        self.declare(pulse)
        self.initial.append(f"{pulse.name} = {pulse.bits}'d0;")
        return pulse

    def read(self, layout: Layout, port: int, when: str, address: Net) -> Net:
        """Have a port read an address, and return where the word is a cycle later."""
        if (layout, port) not in self.reads:
            word = self.net(f"{layout.memory.name}_word", layout.lanes * width(layout.memory))
            self.declarations.append(f"{word.declared('reg')};")
            self.reads[layout, port] = word, []
        word, users = self.reads[layout, port]
        users.append((when, address))
        return word

    def multiply(self, port: int, when: str, factors: list[Net]) -> Net:
        """Have a multiplier take two factors; return where their product is two cycles later."""
        product, users = self._products[port]
        users.append((when, factors))
        return product

    def _memory(self, layout: Layout) -> None:
        memory, bits = layout.memory, width(layout.memory)
        name, places = self.names.of(memory, memory.name), bits_for(0, layout.depth - 1)
        # No word is read while it is written, so synthesis need add no logic for that.
        shape = f"[{layout.lanes * bits - 1}:0] {name} [0:{layout.depth - 1}]"
        self.declarations.append(f"(* no_rw_check *) reg {shape};")
        self.initial += _contents(name, layout)
        self.logic += ["", f"// The ports of {name}."]
        for (read, _), (word, users) in self.reads.items():
            if read == layout:
                address = self.wire(
                    f"{name}_read_address",
                    self._chosen(users, places),
                    places,
                )
                self.clocked.append(f"{word.name} <= {name}[{address}];")
        if not (writers := self.stores[layout]):
            return
        address = self.wire(
            f"{name}_write_address",
            self._chosen(((when, a) for when, (a, _) in writers), places),
            places,
        )
        for lane in range(layout.lanes):
            own: list[Any] = [(when, *lanes[lane]) for when, (_, lanes) in writers if lane in lanes]
            if own:
                enables = (
                    f"{when} && {flag.part(0, 1)}" if flag.name else when for when, flag, _ in own
                )
                data = self._chosen(((when, data) for when, _, data in own), bits)
                place = f"{name}[{address}][{lane * bits + bits - 1}:{lane * bits}]"
                self.clocked.append(f"if ({' || '.join(enables)}) {place} <= {data};")

    def _chosen(self, options: Iterable[tuple[str, Net]], bits: int) -> str:
        """Return a multiplexer. Its last choice needs no condition."""
        conditions: dict[str, list[str]] = defaultdict(list)
        for when, net in options:
            conditions[net.part(0, bits)].append(when)
        *others, last = conditions
        self.choices += bits * len(others)
        return "".join(f"{' || '.join(conditions[text])} ? {text} : " for text in others) + last

    @property
    def clears_memories(self) -> bool:
        """Whether a loop gives some memory its starting words."""
        return any(line.startswith("for (") for line in self.initial)

    @property
    def unused(self) -> list[str]:
        """The nets that have bits which nothing reads, such as those that rounding drops."""
        return [net.name for net in self.nets if not net.is_all_used]


def _by_width(value: Value) -> list[Value]:
    return sorted(value.operands, key=width)


def _factor_nets(netlist: Netlist, port: int, users: list[Value]) -> list[Net]:
    """Return the registers for a multiplier's factors, wide enough for all its users."""
    sides = list(zip(*map(_by_width, users), strict=True))
    signed = any(value.low < 0 for side in sides for value in side)
    ends = [(min(-signed, *(v.low for v in side)), max(v.high for v in side)) for side in sides]
    return [
        netlist.net(f"multiplier{port}_{n}", bits_for(*e), signed)
        for n, e in zip("ab", ends, strict=True)
    ]


def _contents(name: str, layout: Layout) -> Iterator[str]:
    memory, bits = layout.memory, width(layout.memory)
    if memory.start is None or not memory.start.any():
        yield f"for (place = 0; place < {layout.depth}; place = place + 1)"
        yield f"    {name}[place] = {layout.lanes * bits}'d0;"
        return
    rows = np.atleast_2d(memory.start)
    padded = np.pad(rows, ((0, 0), (0, -rows.shape[1] % layout.lanes))).reshape(-1, layout.lanes)
    if layout.head:
        taps = np.pad(memory.start, (0, layout.depth + layout.lanes))
        padded = np.lib.stride_tricks.sliding_window_view(taps, layout.lanes)[: layout.depth]
    words = [
        f"{name}[{place}] = {packed(codes, bits)};" for place, codes in enumerate(padded.tolist())
    ]
    each = max(90 // len(words[-1]), 1)
    yield from (" ".join(words[first : first + each]) for first in range(0, len(words), each))


def packed(codes: Sequence[int], bits: int) -> str:
    """Return a literal of some codes side by side, the first in the lowest bits."""
    return (
        f"{len(codes) * bits}'h{sum(code % 2**bits << n * bits for n, code in enumerate(codes)):x}"
    )


class _BlockWriter:
    """Writes one block: a wire for each value, and a register wherever one crosses a stage."""

    def __init__(self, netlist: Netlist, block: Block, schedule: Schedule) -> None:
        self.netlist, self.block, self.schedule = netlist, block, schedule
        self._nets: dict[tuple[Value, int], Net] = {}
        self._names = dict(block.names)
        for value in reversed(schedule.values):  # A value without a name leads to one that has.
            name = self._names.setdefault(value, block.name)
            for operand in value.operands:
                self._names.setdefault(
                    operand, name.removesuffix(f"_{value.kind}") + f"_{operand.kind}"
                )

        equations = filter(None, map(self._equation, schedule.values))
        name = block.name if schedule.is_loop else next(equations, block.name)
        self.pulse = netlist.pulse(block, name, schedule.depth)

    def _equation(self, value: Value) -> str:
        """Return the function that a value is computed in, with whose name its own begins."""
        if value.kind in ("constant", "variable"):
            return ""
        name = self._names[value]
        owners = (each for each in self.netlist.equations if name.startswith(f"{each}_"))
        return name if name in self.netlist.equations else max(owners, key=len, default="")

    def _headings(self, stage: int, values: list[Value]) -> list[str]:
        """Return the comment on a stage: its equations, and what it reads, multiplies and keeps."""
        schedule, equations = self.schedule, self.netlist.equations
        issued = [value for value, own in schedule.issues.items() if own == stage]
        multiplied = [value for value, own in schedule.issues.items() if own == stage - 1]
        multiplied = [value for value in multiplied if value.kind == "product"]
        names = dict.fromkeys(filter(None, map(self._equation, [*values, *issued, *multiplied])))
        named = (self.block.names.get(value, "") for value in values if value.operands)
        deeds = {
            "computes": [re.sub(r"_lane\d+$", "", name) for name in named if name],
            "reads": [value.detail.name for value in issued if value.kind == "word"],
            "multiplies for": [re.sub(r"_lane\d+$", "", self._names[v]) for v in multiplied],
            "writes": [held.name for held, own in schedule.writes.items() if own == stage],
        }
        done = [f"{deed} {', '.join(dict.fromkeys(of))}" for deed, of in deeds.items() if of]
        if stage == schedule.depth and self.block.successors[1:]:
            done.append("chooses the next state")
        lines = [f"Stage {stage} {'; '.join(done) or 'carries on'}."]
        for name in names or [self.block.name]:
            lines += [f"  {name}: {equations[name]}"] if name in equations else []
        return [f"// {comment(line)}" for line in lines]

    def write(self) -> None:
        netlist, block, schedule = self.netlist, self.block, self.schedule
        kind = f"a pipeline of up to {block.turns} turns" if block.turns > 1 else "a state"
        netlist.logic += ["", f"// ---- {self.pulse.name}: {kind}, with a bit for each stage."]
        for stage in range(max([schedule.depth, *schedule.stages.values()]) + 1):
            values = [value for value in schedule.values if schedule.stages[value] == stage]
            netlist.logic += self._headings(stage, values)
            for value in values:
                self._nets[value, stage] = self._define(value)
        for target, stage in schedule.writes.items():
            if target.shape:
                address, lanes = block.stores[target]
                nets = {n: [self._at(value, stage) for value in pair] for n, pair in lanes.items()}
                netlist.stores[block.layout(target)].append(
                    (self._when(stage), (self._at(address, stage), nets))
                )
            else:
                register = netlist.register(target)
                new = self._at(block.known[target], stage).part(0, register.bits)
                netlist.clocked.append(f"if ({self._when(stage)}) {register.name} <= {new};")
        done = self._when(schedule.depth)
        if block.last_turn is not None and not block.last_turn.is_constant:
            netlist.entries[block].append(f"{self._when(0)} && !{self._at(block.last_turn, 0)}")
            done += f" && {self._at(block.last_turn, schedule.depth)}"
        for successor, negation in zip(block.successors, ("", "!"), strict=False):
            decided = (
                f" && {negation}{self._at(block.condition, schedule.depth)}"
                if block.successors[1:]
                else ""
            )
            netlist.entries[successor].append(done + decided)

    def _when(self, stage: int) -> str:
        return self.pulse.part(stage, 1)

    def _define(self, value: Value) -> Net:
        netlist, schedule = self.netlist, self.schedule
        if value.is_constant:
            return Net.constant(value.low)
        if value.kind == "variable":
            return netlist.register(value.detail)
        stage = schedule.issues.get(value, schedule.stages[value])
        if value.kind == "word":
            layout, address = self.block.layout(value.detail), self._at(value.operands[0], stage)
            return netlist.read(layout, schedule.ports[value], self._when(stage), address)
        if value.kind == "product":
            factors = [self._at(factor, stage) for factor in _by_width(value)]
            product = netlist.multiply(schedule.ports[value], self._when(stage), factors)
            text, bits = product.part(0, width(value)), width(value)
        else:
            text, bits = expression(value, [self._at(operand, stage) for operand in value.operands])
        return netlist.wire(self._names[value], text, bits, value.low < 0)

    def _at(self, value: Value, stage: int) -> Net:
        """Return a value as it is in a later stage."""
        own = self.schedule.stages[value]
        if value in self.schedule.steady:
            stage = min(stage, own + bool(self.schedule.delays[value]))
        if (value, stage) not in self._nets:
            earlier = self._at(value, stage - 1)
            name = f"{self._nets[value, own].name}_at{stage}"
            later = self._nets[value, stage] = self.netlist.net(name, earlier.bits, earlier.signed)
            self.netlist.declare(later)
            self.netlist.clocked.append(f"{later.name} <= {earlier};")
        return self._nets[value, stage]
