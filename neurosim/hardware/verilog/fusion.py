"""Rewriting a step's statements so that results are handed on sooner, which saves clock cycles."""

from dataclasses import replace

from neurosim.hardware.program.entries import LEARNING
from neurosim.hardware.program.statements import Statement, Storage, reads, walk, writes
from neurosim.hardware.program.values import Value, either, equal, remade
from neurosim.parts.fields import Life

_WINNER_SEARCHES = "first_least", "first_greatest"
_SEARCH_KINDS = ["assign", "assign", "for"]
"""Such a search starts its winner, starts its best output, and then scans the other outputs."""


def answer_before_learning(body: list[Statement]) -> None:
    """Assign the answer before a step learns, so that it needs no state of its own at the end."""
    *_, learning, answering = body
    if learning.detail == LEARNING and reads([answering]).isdisjoint(writes([learning])):
        body[-2:] = answering, learning


def keep_lone_output_in_register(body: list[Statement]) -> None:
    """Keep the output of a layer with one unit, as a filter has, in a register and not a memory."""
    registers = {
        memory: replace(memory, shape=(), start=None)
        for memory in writes(body)
        if memory.life is Life.SCRATCH and memory.origin[1:] == ("outputs",)
        if memory.lengths == (1,)
    }

    def without_loads(value: Value) -> Value:
        if value.kind == "load" and value.detail in registers:
            return registers[value.detail].read().within(value.low, value.high)
        return replace(value, operands=tuple(map(without_loads, value.operands)))

    for statement in walk(body):
        statement.values = list(map(without_loads, statement.values))
        if statement.targets and statement.targets[0] in registers:
            statement.targets = [registers[statement.targets[0]]]
            statement.values = statement.values[-1:]  # The index goes.


def search_while_responding(body: list[Statement]) -> None:
    """Find the winner while the units' outputs are computed, and not in a second pass over them."""
    for place, note in enumerate(body):
        if note.kind == "note" and note.detail.name in _WINNER_SEARCHES:
            earlier = [statement for statement in body[:place] if statement.kind != "note"]
            search = slice(place + 1, place + 1 + len(_SEARCH_KINDS))
            if earlier and _searches_outputs_of(earlier[-1], body[search]):
                _move_search_into(earlier[-1], body[search])
                del body[search]
                return


def _searches_outputs_of(layer: Statement, search: list[Statement]) -> bool:
    """Tell whether a search scans exactly the outputs that a layer's loop has just stored."""
    if layer.detail != "layer" or [statement.kind for statement in search] != _SEARCH_KINDS:
        return False
    _, start_best, scan = search
    first_output, store, [unit] = start_best.values[0], layer.body[-1], layer.targets
    units, scanned = layer.values[1], scan.values[1]
    return (
        units.is_constant
        and scanned.is_constant
        and units.low == scanned.low
        # The search starts with element 0 of an array.
        and first_output.kind == "load"
        and first_output.operands[0].magnitude == 0
        # Each turn of the layer ends by storing its unit's element of that array.
        and store.targets == [first_output.detail]
        and len(store.values) == 2
        and store.values[0].detail is unit
        and first_output.detail not in reads([store])
    )


def _move_search_into(layer: Statement, search: list[Statement]) -> None:
    """Let each turn of a layer's loop compare its unit's output with the best output so far."""
    start_winner, start_best, scan = search
    [unit], [comparison] = layer.targets, scan.body
    store = layer.body[-1]
    [outputs], output = store.targets, store.values[1]

    def with_fresh_output(value: Value) -> Value:
        if isinstance(value.detail, Storage):
            return output if value.detail is outputs else value
        if not value.operands:
            return value
        return remade(value, list(map(with_fresh_output, value.operands)))

    leads = either(equal(unit.read(), 0), with_fresh_output(comparison.values[0]))
    keeping = [replace(start_winner, values=[unit.read()]), replace(start_best, values=[output])]
    layer.body.append(Statement("if", [leads], body=keeping))
    for variable in writes(keeping):
        variable.life = Life.SCRATCH  # It must last from one unit's row to the next.
