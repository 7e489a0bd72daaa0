"""How soon a prediction may follow another that is still in the machine.

If predictions all take the same way, each uses every register, memory and multiplier at known
cycles. The next may start as soon as none of its uses can disturb one of the earlier step's.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.values import Value, constant, remade
from neurosim.hardware.verilog.blocks import Block
from neurosim.hardware.verilog.schedule import Schedule
from neurosim.parts.fields import RECALL


def prediction_way(
    first: Block, schedules: Mapping[Block, Schedule], target: Storage | None
) -> list[Block] | None:
    """Return the blocks of a prediction, unless they or their turns depend on the sample."""
    way, block = list[Block](), first
    while block in schedules:
        holds = _in_recall(block.condition, target) if block.successors[1:] else constant(1)
        if block in way or holds is None or not holds.is_constant or block.turns_vary:
            return None
        way.append(block)
        block = block.successors[1 - holds.low]
    return way


def _in_recall(value: Value, target: Storage | None) -> Value | None:
    """Return a condition's value in a prediction, if it depends only on the target."""
    if value.is_constant:
        return value
    if value.kind == "variable" and value.detail is target:
        return constant(RECALL)
    if value.kind not in ("less", "equal", "not"):
        return None
    operands = [known for each in value.operands if (known := _in_recall(each, target))]
    return remade(value, operands) if len(operands) == len(value.operands) else None


def interval(way: list[Schedule], given: Iterable[Storage], answer: Storage) -> int:
    """Return the fewest cycles between two starts. What is `given` changes with each start."""
    read: dict[Any, list[int]] = defaultdict(list)
    changed: dict[Any, list[int]] = defaultdict(list, {held: [-1] for held in given})
    now = 0
    for schedule in way:
        last_turn = now + schedule.block.turns - 1
        changed[schedule.block] += [now, last_turn]
        for variable, (first, last) in _reading_stages(schedule).items():
            read[variable] += [now + first, last_turn + last]
        for held, stage in schedule.writes.items():
            changed[held] += [now + stage, last_turn + stage]
        for value, stage in schedule.issues.items():
            port = value.detail, schedule.ports[value]  # A multiplier's has no memory.
            changed[port] += [now + stage, last_turn + stage]
            if value.kind == "word":  # A word may not be written in the cycle that reads it.
                read[value.detail] += [now + stage, last_turn + stage + 1]
        now = last_turn + schedule.depth + 1
    read[answer].append(now)
    gaps = [1]
    for resource, changes in changed.items():
        uses = changes + read[resource]
        gaps += [max(uses) - min(changes), max(changes) - min(uses) + 1]
    return max(gaps)


def _reading_stages(schedule: Schedule) -> dict[Storage, tuple[int, int]]:
    """Return the first and the last stage in which a block needs each register as it was."""
    block, needed = schedule.block, defaultdict[Value, int](int)
    for held, stage in schedule.writes.items():
        for value in block.sources(held):
            needed[value] = max(needed[value], stage)
    for flag in filter(None, (block.condition, block.last_turn)):
        needed[flag] = schedule.depth
    for value in reversed(schedule.values):
        stage = schedule.issues.get(value, schedule.stages[value])
        # What is steady has no chain of registers, and so must hold until its last use.
        needed[value] = max(needed[value], stage) if value in schedule.steady else stage
        for operand in value.operands:
            needed[operand] = max(needed[operand], needed[value])
    variables = (value for value in schedule.values if value.kind == "variable")
    return {value.detail: (schedule.stages[value], needed[value]) for value in variables}
