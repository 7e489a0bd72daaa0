"""A microcontroller's resources, from counts of each kind of operation in a program."""

from typing import Any

from neurosim.hardware.c.expressions import Integer
from neurosim.hardware.c.source import Source, copies_of
from neurosim.hardware.program.statements import Function, Statement, Storage
from neurosim.hardware.program.values import Value
from neurosim.hardware.self_test import SelfTest

Counts = dict[str, float]
_CLASSES = dict.fromkeys(["add", "subtract"], "add") | dict.fromkeys(["less", "equal"], "compare")
_CLASSES |= dict.fromkeys(["minimum", "maximum", "absolute"], "extreme")
_CLASSES |= {"select": "select", "shift_left": "left", "shift_right": "right"}
_CLASSES |= dict.fromkeys(["multiply", "divide", "modulo"], "multiply")
WINDOW = "window_"
"""Starts the names of a window's counts, whose prices are fitted apart from the learners'."""
_FREE = "constant", "variable", "not", "call", "and", "or"


def _add(total: Counts, more: Counts, times: float = 1) -> Counts:
    for name, count in more.items():
        total[name] = total.get(name, 0) + times * count
    return total


def _bytes(*ranges: Value | Storage) -> int:
    return Integer.working(*ranges).bits // 8


def _kinds(value: Value, source: Source) -> Counts:
    """Count an operation by its kind and by the bytes that C computes it in."""
    if value.kind == "row":
        return {"row": 1}
    if value.kind == "load":
        stored = source.stored_as(value.detail)
        return {f"load{stored.bits // 8}": 1, "signed_load": stored.signed and stored.bits < 32}
    kind = f"{_CLASSES.get(value.kind, 'logic')}{_bytes(value, *value.operands)}"
    if value.kind in ("shift_left", "shift_right"):  # An AVR shifts by a bit or by whole bytes.
        return {kind: 1, f"{kind}_bits": value.detail if value.detail % 8 else 0}
    if value.kind == "multiply":
        return {kind: 1, f"{kind}_wide": sum(each.magnitude >= 2**16 for each in value.operands)}
    if value.kind == "divide":
        return {kind: 1, f"divide{_bytes(value, *value.operands)}": 1}
    return {kind: 1}


def _own(statement: Statement, source: Source) -> Counts:
    """Count the operations of a statement, without those of what it holds or calls."""
    total: Counts = {statement.kind: 1} if statement.kind in ("call", "if", "for") else {}
    for value in (v for each in statement.values for v in each.walk() if v.kind not in _FREE):
        _add(total, _kinds(value, source))
    for target in statement.targets:
        size = source.stored_as(target).bits // 8
        _add(total, {f"{'store' if target.shape or target.life else 'set'}{size}": 1})
        _add(total, {f"add{_bytes(target)}": statement.kind == "add"})
    return total


def code_counts(source: Source) -> Counts:
    """Count the operations that are in flash, and the library routines that they need."""
    program, total = source.program, {"start": 1.0}

    def count(body: list[Statement], copies: int) -> None:
        for each in body:
            _add(total, _own(each, source), copies)
            count(each.body + each.other, copies * copies_of(each))

    for function in program.functions:
        count(function.body, 1)
    if program.window:  # Its means may need the library's division.
        total[f"{WINDOW}members"] = len(program.window.members)
        total |= {f"{WINDOW}{name}_routine": 1 for name in ("divide4", "divide8") if name in total}
    return total | {
        f"{name}_routine": 1
        for name in ("multiply4", "multiply8", "left8", "right8")
        if name in total
    }


def data_bytes(source: Source, core: str) -> int:
    """Return the flash that the trained state, the tables and the labels take."""
    tables = sum(map(source.bytes_of, source.program.tables))
    return _state_bytes(source, core) + tables + _label_bytes(source, core)


class Run:
    """Counts the operations that a step executes.

    The simulator tells how often each equation is called on some rows. In the control between the
    equations, each side of a branch counts half, unless the program says how often it runs.
    """

    def __init__(self, source: Source, test: SelfTest) -> None:
        self.source, self.test, self.program = source, test, source.program
        self._equations = {f: equation for equation, f in source.program.equations}
        self._units = len(self.program.model.network_.parts.units.weights)

    def counts(self, duty: str) -> Counts:
        """Count those of ``predict`` or ``learn``."""
        total = self._block(self.program.entries[duty].body)
        functions = dict(self.program.equations)
        for equation, calls in self.test.calls[duty].items():
            if equation in functions:
                _add(
                    total,
                    self._block(functions[equation].body) | {"call": 1},
                    calls / len(self.test.samples),
                )
        form, stored = self.program.formats["input"], self.source.integer("input")
        checks = (form.min_code > stored.low) + (form.max_code < stored.high)
        features = self.test.samples.shape[1]
        return total | {"start": 1, "checked": features * bool(checks), "check": features * checks}

    def push_counts(self) -> Counts:
        """Count those of a window's ``push``, on average."""
        total = self._block(self.program.entries["push"].body) | {"start": 1}
        return {WINDOW + name: count for name, count in total.items()}

    def _block(self, body: list[Statement]) -> Counts:
        total: Counts = {}
        for each in body:
            _add(total, _own(each, self.source))
            details: list[Any] = [
                each.detail,
                *(v.detail for value in each.values for v in value.walk()),
            ]
            for called in details:
                if isinstance(called, Function) and called not in self._equations:
                    _add(total, self._block(called.body))
            inner = _add(self._block(each.body), self._block(each.other))
            if each.kind == "for":
                start, stop = each.values
                turns = stop.high - start.low if stop.is_constant else min(stop.high, self._units)
                _add(total, _add(inner, {"turn": 1 / copies_of(each)}), each.runs or turns)
            else:
                _add(total, inner, each.runs or (0.5 if each.kind == "if" else 1))
        return total


def ram_bytes(source: Source, core: str) -> int:
    """Return the size of the state, and on an AVR that of the labels, which it copies to RAM."""
    return _state_bytes(source, core) + (_label_bytes(source, core) if core == "avr" else 0)


def _state_bytes(source: Source, core: str) -> int:
    return source.unpadded_size if core == "avr" else source.size  # An AVR aligns nothing.


def _label_bytes(source: Source, core: str) -> int:
    """Return the bytes of each label's text and pointer, padded to a whole pointer."""
    pointer, labels = 2 if core == "avr" else 4, source.program.classes
    text = sum(len(str(label).encode(errors="replace")) + 1 for label in labels)
    return pointer * len(labels) + text + -text % pointer
