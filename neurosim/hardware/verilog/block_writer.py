"""Writing scheduled blocks as Verilog, with a comment on each stage."""

import re
from collections.abc import Mapping

from neurosim.hardware.program.statements import Statement, walk
from neurosim.hardware.program.values import Value
from neurosim.hardware.text import comment
from neurosim.hardware.verilog.blocks import Block, width
from neurosim.hardware.verilog.netlist import Netlist, WriteRequest, factors_by_width
from neurosim.hardware.verilog.nets import Net, expression
from neurosim.hardware.verilog.schedule import BlockSchedule


def write_blocks(
    netlist: Netlist, schedules: Mapping[Block, BlockSchedule], body: list[Statement]
) -> None:
    """Add all blocks to a netlist. The `body` that they were built from supplies the comments."""
    functions = (statement.detail for statement in walk(body) if statement.kind == "note")
    equations = {function.name: function.comment for function in functions if function.comment}
    netlist.declare_shared(schedules.values())
    for schedule in schedules.values():
        _BlockWriter(netlist, schedule, equations).write()
    netlist.connect_shared()


class _BlockWriter:
    """Writes one block: a wire for each value, and a register wherever a value crosses a stage.

    `equations` says in words what each function of the program computes, by the function's name.
    """

    def __init__(
        self, netlist: Netlist, schedule: BlockSchedule, equations: dict[str, str]
    ) -> None:
        self.netlist, self.schedule, self.equations = netlist, schedule, equations
        self.block = block = schedule.block
        self._nets: dict[tuple[Value, int], Net] = {}
        self._names = dict(block.names)
        for value in reversed(schedule.values):  # A value without a name is called after its user.
            stem = self._names.setdefault(value, block.name).removesuffix(f"_{value.kind}")
            for operand in value.operands:
                self._names.setdefault(operand, f"{stem}_{operand.kind}")

        own_equations = filter(None, map(self._equation_of, schedule.values))
        name = block.name if schedule.is_loop else next(own_equations, block.name)
        self.pulse = netlist.pulse(block, name, schedule.depth)

    def write(self) -> None:
        """Add the block's wires, its writes, and the conditions on which other blocks follow it."""
        schedule, turns = self.schedule, self.block.turns
        what = f"A pipelined loop of up to {turns} turns" if turns > 1 else "A state"
        heading = f"// ---- {what}. Bit n of {self.pulse.name} is set while its stage n works."
        self.netlist.logic += ["", heading]
        for stage in range(max([schedule.depth, *schedule.stages.values()]) + 1):
            values = [value for value in schedule.values if schedule.stages[value] == stage]
            self.netlist.logic += self._stage_comment(stage, values)
            for value in values:
                self._nets[value, stage] = self._define(value)
        self._write_results()
        self._start_successors()

    def _write_results(self) -> None:
        """Write each of the block's results to its register or memory, in its stage."""
        netlist, block = self.netlist, self.block
        for target, stage in self.schedule.write_stages.items():
            if target.shape:
                store = block.stores[target]
                lanes = {
                    lane: (self._in_stage(enable, stage), self._in_stage(data, stage))
                    for lane, (enable, data) in store.lanes.items()
                }
                address = self._in_stage(store.address, stage)
                request = WriteRequest(self._works(stage), address, lanes)
                netlist.stores[block.layout(target)].append(request)
            else:
                register = netlist.register(target)
                new = self._in_stage(block.assigned[target], stage).part(0, register.bits)
                netlist.clocked.append(f"if ({self._works(stage)}) {register.name} <= {new};")

    def _start_successors(self) -> None:
        """Start a loop's next turn from its first stage, and the next block from the last stage."""
        block, starts, depth = self.block, self.netlist.starts, self.schedule.depth
        ends = self._works(depth)
        if block.last_turn is not None and not block.last_turn.is_constant:
            starts[block].append(f"{self._works(0)} && !{self._in_stage(block.last_turn, 0)}")
            ends += f" && {self._in_stage(block.last_turn, depth)}"
        if block.branches:
            (if_set, otherwise), condition = (
                block.successors,
                self._in_stage(block.condition, depth),
            )
            starts[if_set].append(f"{ends} && {condition}")
            starts[otherwise].append(f"{ends} && !{condition}")
        elif block.successors:
            starts[block.successors[0]].append(ends)

    def _works(self, stage: int) -> str:
        """Return the condition that a stage of this block works in the present cycle."""
        return self.pulse.part(stage, 1)

    def _define(self, value: Value) -> Net:
        """Return the net that has a value in the stage that computes it."""
        netlist, schedule = self.netlist, self.schedule
        if value.is_constant:
            return Net.constant(value.low)
        if value.kind == "variable":
            return netlist.register(value.detail)
        stage = schedule.issue_stages.get(value, schedule.stages[value])
        if value.kind == "word":
            layout = self.block.layout(value.detail)
            address = self._in_stage(value.operands[0], stage)
            return netlist.read(layout, schedule.ports[value], self._works(stage), address)
        if value.kind == "product":
            narrow, wide = (self._in_stage(factor, stage) for factor in factors_by_width(value))
            product = netlist.multiply(schedule.ports[value], self._works(stage), narrow, wide)
            text, bits = product.part(0, width(value)), width(value)
        else:
            operands = [self._in_stage(operand, stage) for operand in value.operands]
            text, bits = expression(value, operands)
        return netlist.wire(self._names[value], text, bits, value.low < 0)

    def _in_stage(self, value: Value, stage: int) -> Net:
        """Return the net that has a value in some stage, with registers added to carry it there."""
        own_stage = self.schedule.stages[value]
        if value in self.schedule.steady:  # It needs one register at most, to cut off its delay.
            stage = min(stage, own_stage + 1 if self.schedule.delays[value] else own_stage)
        if (value, stage) not in self._nets:
            earlier = self._in_stage(value, stage - 1)
            name = f"{self._nets[value, own_stage].name}_at{stage}"
            later = self.netlist.new_register(name, earlier.bits, earlier.signed)
            self.netlist.clocked.append(f"{later.name} <= {earlier};")
            self._nets[value, stage] = later
        return self._nets[value, stage]

    def _equation_of(self, value: Value) -> str:
        """Return the name of the equation that computes a value, which starts the value's name."""
        if value.kind in ("constant", "variable"):
            return ""
        name = self._names[value]
        if name in self.equations:
            return name
        owners = (equation for equation in self.equations if name.startswith(f"{equation}_"))
        return max(owners, key=len, default="")

    def _stage_comment(self, stage: int, values: list[Value]) -> list[str]:
        """Return the comment that says what a stage does, and quotes the equations behind it."""
        schedule, block = self.schedule, self.block
        issues = schedule.issue_stages.items()
        issued = [value for value, issue in issues if issue == stage]
        products = [v for v, issue in issues if issue == stage - 1 and v.kind == "product"]
        named = [block.names[value] for value in values if value.operands and value in block.names]
        objects = {
            "computes": list(map(_without_lane, named)),
            "reads": [value.detail.name for value in issued if value.kind == "word"],
            "multiplies for": [_without_lane(self._names[value]) for value in products],
            "writes": [target.name for target, at in schedule.write_stages.items() if at == stage],
        }
        actions = [
            f"{verb} {', '.join(dict.fromkeys(names))}" for verb, names in objects.items() if names
        ]
        if stage == schedule.depth and block.branches:
            actions.append("chooses the next state")
        lines = [f"Stage {stage} {'; '.join(actions) or 'passes its values on'}."]
        in_use = dict.fromkeys(filter(None, map(self._equation_of, [*values, *issued, *products])))
        for name in in_use or [block.name]:
            if name in self.equations:
                lines.append(f"{name}: {self.equations[name]}")
        return [f"// {comment(line)}" for line in lines]


def _without_lane(name: str) -> str:
    """Return a wire's name without the number of its lane."""
    return re.sub(r"_lane\d+$", "", name)
