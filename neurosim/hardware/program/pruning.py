"""Removing from a program whatever it computes and never uses."""

from collections import Counter
from dataclasses import replace
from itertools import compress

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
    """Remove unused variables, parameters and results. The entries keep their signatures."""
    functions, size_before = called_by(entries), None
    while size_before != _size(functions):  # Each removal may leave something else unused.
        size_before = _size(functions)
        for function in functions:
            function.body[:] = _useful(function.body, reads(function.body))
            while function.body and not function.results and _is_idle_at_end(function.body[-1]):
                function.body.pop()
        for function in set(functions) - set(entries):
            _drop_unused_parameters(function, functions)
            _drop_unused_results(function, functions)
        functions = called_by(entries)
    for function in functions:
        counts = Counter(v.detail for v in values_in(function.body) if v.kind == "variable")
        _skip_copies(function.body, counts)


def _is_idle_at_end(statement: Statement) -> bool:
    """Tell whether a statement does nothing if it is the last of a function without results."""
    is_local = all(target.is_local for target in statement.targets)
    return statement.kind == "return" or (statement.kind == "assign" and is_local)


def _size(functions: list[Function]) -> int:
    """Return a measure of a program's size, which falls whenever anything is removed."""
    return sum(len([*walk(f.body), *f.parameters, *f.results]) + 1 for f in functions)


def _useful(body: list[Statement], read: set[Storage]) -> list[Statement]:
    """Return the statements that have an effect, given the variables that the function reads."""
    for each in body:
        each.body, each.other = _useful(each.body, read), _useful(each.other, read)
        if each.kind == "if" and not each.body:  # Its else becomes its body.
            each.values, each.body, each.other = [negated(each.values[0])], each.other, []
    return [each for each in body if _is_useful(each, read)]


def _is_useful(statement: Statement, read: set[Storage]) -> bool:
    """Tell whether a statement has an effect, once the statements within it have been pruned."""
    match statement.kind:
        case "assign" | "add":
            [target] = statement.targets
            return not target.is_local or target in read
        case "call":
            return not read.isdisjoint(statement.targets) or _has_effect(statement.detail)
        case "while":
            return bool(statement.values[0].high)
        case "if" | "for":
            return bool(statement.body)
    return True


def _has_effect(function: Function) -> bool:
    """Tell whether a function, or one that it calls, writes to an array or to the state."""
    written = (target for each in called_by([function]) for target in writes(each.body))
    return any(not target.is_local for target in written)


def _drop_unused_parameters(function: Function, callers: list[Function]) -> None:
    """Remove the parameters that a function does not use, and their arguments in every call."""
    used = reads(function.body) | writes(function.body)
    is_used = [parameter in used for parameter in function.parameters]
    if all(is_used):
        return
    function.parameters = list(compress(function.parameters, is_used))

    def trimmed(value: Value) -> Value:
        if not value.operands:
            return value
        operands = compress(value.operands, is_used) if value.detail is function else value.operands
        return replace(value, operands=tuple(map(trimmed, operands)))

    for caller in callers:
        for statement in walk(caller.body):
            statement.values = list(map(trimmed, statement.values))
            if statement.detail is function:
                statement.values = list(compress(statement.values, is_used))


def _drop_unused_results(function: Function, callers: list[Function]) -> None:
    """Remove the results of a function that no caller reads."""
    if function.is_formula:  # Expressions call it, and they do so for its result.
        return
    calls, is_read = [], [False] * len(function.results)
    for caller in callers:
        for call in (each for each in walk(caller.body) if each.detail is function):
            calls.append(call)
            read = reads(caller.body)
            for place, target in enumerate(call.targets):
                is_read[place] |= target in read
    function.results = list(compress(function.results, is_read))
    for call in calls:
        call.targets = list(compress(call.targets, is_read))
    for statement in walk(function.body):
        if statement.kind == "return":
            statement.values = list(compress(statement.values, is_read))


def _skip_copies(body: list[Statement], counts: Counter[Storage]) -> None:
    """Turn ``t = f(); x = t`` into ``x = f()``, where nothing else reads ``t``.

    `counts` says how often the function reads each variable.
    """
    place = 0
    while place < len(body):
        each, following = body[place], body[place + 1 : place + 2]
        _skip_copies(each.body, counts)
        _skip_copies(each.other, counts)
        if each.kind == "call" and following and following[0].kind == "assign":
            copied, [target] = following[0].values[-1].detail, following[0].targets
            plain = target.is_local and target not in each.targets
            if plain and copied in each.targets and copied.is_temporary and counts[copied] == 1:
                each.targets[each.targets.index(copied)] = target
                del body[place + 1]
                continue
        place += 1
