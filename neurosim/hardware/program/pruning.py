"""Taking out what a program computes and never uses."""

import itertools
from collections import Counter
from dataclasses import replace

from neurosim.hardware.program.statements import (
    Function,
    Statement,
    Storage,
    called_by,
    reads,
    values_in,
    walk,
    writes,
)
from neurosim.hardware.program.values import Value, negated


def prune(entries: list[Function]) -> None:
    """Drop unused variables, parameters and results, but for those of the entries."""
    size = None
    while size != (size := _size(functions := called_by(entries))):
        for function in functions:
            function.body[:] = _useful(function.body, reads(function.body))
            while function.body and not function.results and _is_idle_at_end(function.body[-1]):
                function.body.pop()
        for function in set(functions) - set(entries):
            _trim_signature(function, functions)
    for function in functions:
        counts = Counter(v.detail for v in values_in(function.body) if v.kind == "variable")
        _skip_copies(function.body, counts)


def _is_idle_at_end(statement: Statement) -> bool:
    is_local = not any(target.shape or target.life for target in statement.targets)
    return statement.kind == "return" or (statement.kind == "assign" and is_local)


def _size(functions: list[Function]) -> int:
    return sum(len([*walk(f.body), *f.parameters, *f.results]) + 1 for f in functions)


def _useful(body: list[Statement], read: set[Storage]) -> list[Statement]:
    kept = []
    for each in body:
        each.body, each.other = _useful(each.body, read), _useful(each.other, read)
        if each.kind == "if" and not each.body:
            each.values, each.body, each.other = [negated(each.values[0])], each.other, []
        if each.kind in ("assign", "add"):
            [target] = each.targets
            useful = bool(target.shape or target.life) or target in read
        elif each.kind == "call":
            useful = not read.isdisjoint(each.targets) or _has_effect(each.detail)
        elif each.kind == "while":
            useful = bool(each.values[0].high)
        else:
            useful = each.kind not in ("if", "for") or bool(each.body)
        kept += [each] * useful
    return kept


def _has_effect(function: Function) -> bool:
    return any(t.shape or t.life for f in called_by([function]) for t in writes(f.body))


def _trim_signature(function: Function, functions: list[Function]) -> None:
    used = reads(function.body) | writes(function.body)
    taken = [parameter in used for parameter in function.parameters]
    function.parameters = list(itertools.compress(function.parameters, taken))

    def trimmed(value: Value) -> Value:
        operands = (
            itertools.compress(value.operands, taken)
            if value.detail is function
            else value.operands
        )
        return replace(value, operands=tuple(map(trimmed, operands))) if value.operands else value

    calls, wanted = [], [function.is_formula] * len(function.results)
    for caller in functions:
        for each in walk(caller.body):
            each.values = each.values if all(taken) else list(map(trimmed, each.values))
            if each.detail is function:
                calls.append(each)
                each.values, read = list(itertools.compress(each.values, taken)), reads(caller.body)
                wanted = [
                    w or target in read for w, target in zip(wanted, each.targets, strict=True)
                ]
    function.results = list(itertools.compress(function.results, wanted))
    for each in calls:
        each.targets = list(itertools.compress(each.targets, wanted))
    for each in walk(function.body):
        if each.kind == "return":
            each.values = list(itertools.compress(each.values, wanted))


def _skip_copies(body: list[Statement], counts: Counter[Storage]) -> None:
    """Let a call write its results where the statements behind it would copy them."""
    place = 0
    while place < len(body):
        each, following = body[place], body[place + 1 : place + 2]
        _skip_copies(each.body, counts)
        _skip_copies(each.other, counts)
        if each.kind == "call" and following and following[0].kind == "assign":
            copied, [target] = following[0].values[-1].detail, following[0].targets
            plain = not (target.shape or target.life or target in each.targets)
            if plain and copied in each.targets and copied.is_temporary and counts[copied] == 1:
                each.targets[each.targets.index(copied)] = target
                del body[place + 1]
                continue
        place += 1
