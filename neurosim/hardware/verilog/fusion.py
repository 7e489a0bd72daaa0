"""Rewritings of a step's statements that hand results on sooner, and so save cycles."""

from dataclasses import replace

from neurosim.hardware.program.statements import Statement, Storage, reads, walk, writes
from neurosim.hardware.program.step import LEARNING
from neurosim.hardware.program.values import Value, either, equal, remade
from neurosim.parts.fields import Life

_SEARCHES = "first_least", "first_greatest"


def answer_before_learning(body: list[Statement]) -> None:
    """Keep the answer before a step learns, which saves it a state of its own at the end."""
    *_, learning, answering = body
    if learning.detail == LEARNING and reads([answering]).isdisjoint(writes([learning])):
        body[-2:] = answering, learning


def lone_output_in_register(body: list[Statement]) -> None:
    """Make a variable of the outputs of a layer that has one unit, as a filter does."""
    outputs = (h for h in writes(body) if h.life is Life.SCRATCH and h.origin[1:] == ("outputs",))
    variables = {
        held: replace(held, shape=(), start=None) for held in outputs if held.lengths == (1,)
    }

    def direct(value: Value) -> Value:
        if value.kind == "load" and value.detail in variables:
            return variables[value.detail].read().within(value.low, value.high)
        return replace(value, operands=tuple(map(direct, value.operands)))

    for each in walk(body):
        each.values = list(map(direct, each.values))
        if each.targets and each.targets[0] in variables:
            each.targets, each.values = [variables[each.targets[0]]], each.values[-1:]


def search_while_responding(body: list[Statement]) -> None:
    """Let each unit's output meet the best so far at once, and not in a second pass."""
    for place, note in enumerate(body):
        if note.kind == "note" and note.detail.name in _SEARCHES:
            earlier = [each for each in body[:place] if each.kind != "note"]
            following = body[place + 1 : place + 4]
            if earlier and _fused(earlier[-1], following):
                del body[place + 1 : place + 4]
                return


def _fused(layer: Statement, search: list[Statement]) -> bool:
    """Add a search, which is two starting values and a loop, to a layer's loop if it suits."""
    if layer.detail != "layer" or [each.kind for each in search] != ["assign", "assign", "for"]:
        return False
    first, scan, store = search[1].values[0], search[2], layer.body[-1]
    [unit] = layer.targets
    stops = layer.values[1], scan.values[1]
    if not all(stop.is_constant for stop in stops) or stops[0].low != stops[1].low:
        return False
    if first.kind != "load" or store.targets != [first.detail] or len(store.values) != 2:
        return False
    if store.values[0].detail is not unit or first.operands[0].magnitude:
        return False
    [test], output = scan.body, store.values[1]
    if first.detail in reads([store]):
        return False

    def moved(value: Value) -> Value:
        if isinstance(value.detail, Storage):
            return output if value.detail is first.detail else value
        return remade(value, list(map(moved, value.operands))) if value.operands else value

    leads = either(equal(unit.read(), 0), moved(test.values[0]))
    keeping = [replace(search[0], values=[unit.read()]), replace(search[1], values=[output])]
    layer.body.append(Statement("if", [leads], body=keeping))
    for kept in writes(keeping):
        kept.life = Life.SCRATCH  # It now lasts from one row to the next.
    return True
