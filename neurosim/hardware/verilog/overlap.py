"""Finding how soon a prediction may start while the one before it is still in the machine.

If all predictions go through the same blocks, each uses every register, memory and multiplier in
known cycles. The next may start as soon as none of its uses can disturb the earlier prediction.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping

from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.values import Value, constant, remade
from neurosim.hardware.verilog.blocks import ALWAYS, Block
from neurosim.hardware.verilog.schedule import BlockSchedule
from neurosim.parts.fields import RECALL


def prediction_blocks(
    first: Block, schedules: Mapping[Block, BlockSchedule], target: Storage | None
) -> list[Block] | None:
    """Return the blocks that every prediction goes through, or None if the sample decides that."""
    blocks: list[Block] = []
    block = first
    while block in schedules:
        holds = _in_a_prediction(block.condition, target) if block.branches else ALWAYS
        if block in blocks or holds is None or not holds.is_constant or block.turns_vary:
            return None
        blocks.append(block)
        block = block.successors[0 if holds.low else 1]
    return blocks


def _in_a_prediction(condition: Value, target: Storage | None) -> Value | None:
    """Return a condition's value in any prediction, or None if more than the target decides it."""
    if condition.is_constant:
        return condition
    if condition.kind == "variable" and condition.detail is target:
        return constant(RECALL)
    if condition.kind not in ("less", "equal", "not"):
        return None
    operands = [_in_a_prediction(operand, target) for operand in condition.operands]
    known = [operand for operand in operands if operand is not None]
    return remade(condition, known) if len(known) == len(operands) else None


def least_interval(
    schedules: list[BlockSchedule], inputs: Iterable[Storage], answer: Storage
) -> int:
    """Return the fewest cycles from the start of one prediction to the start of the next.

    Parameters
    ----------
    schedules : list of BlockSchedule
        The blocks of a prediction, in the order in which they run.
    inputs : iterable of Storage
        What changes as each prediction starts, such as the sample.
    answer : Storage
        The register that is read when a prediction ends.
    """
    # For each register, memory, port and block: the cycles in which it is read, and changed.
    read: dict[Hashable, list[int]] = defaultdict(list)
    changed: dict[Hashable, list[int]] = defaultdict(list, {held: [-1] for held in inputs})
    first_turn = 0
    for schedule in schedules:
        last_turn = first_turn + schedule.block.turns - 1
        changed[schedule.block] += [first_turn, last_turn]
        for variable, (first, last) in _reading_stages(schedule).items():
            read[variable] += [first_turn + first, last_turn + last]
        for target, stage in schedule.write_stages.items():
            changed[target] += [first_turn + stage, last_turn + stage]
        for value, stage in schedule.issue_stages.items():
            port = value.detail, schedule.ports[value]  # For a multiplier, the detail is None.
            changed[port] += [first_turn + stage, last_turn + stage]
            if value.kind == "word":  # A word may not be written in the cycle that reads it.
                read[value.detail] += [first_turn + stage, last_turn + stage + 1]
        first_turn = last_turn + schedule.depth + 1
    read[answer].append(first_turn)

    gaps = [1]
    for resource, changes in changed.items():
        uses = changes + read[resource]
        gaps += [max(uses) - min(changes), max(changes) - min(uses) + 1]
    return max(gaps)


def _reading_stages(schedule: BlockSchedule) -> dict[Storage, tuple[int, int]]:
    """Return the first and the last stage in which a block needs each register's old value."""
    block = schedule.block
    needed_until: dict[Value, int] = defaultdict(int)
    for target, stage in schedule.write_stages.items():
        for value in block.sources(target):
            needed_until[value] = max(needed_until[value], stage)
    for flag in filter(None, (block.condition, block.last_turn)):
        needed_until[flag] = schedule.depth
    for value in reversed(schedule.values):
        stage = schedule.issue_stages.get(value, schedule.stages[value])
        # A steady value has no chain of registers, so its operands must hold until its last use.
        needed_until[value] = max(needed_until[value], stage) if value in schedule.steady else stage
        for operand in value.operands:
            needed_until[operand] = max(needed_until[operand], needed_until[value])
    variables = (value for value in schedule.values if value.kind == "variable")
    return {value.detail: (schedule.stages[value], needed_until[value]) for value in variables}
