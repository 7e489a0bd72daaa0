"""Counting the operations of exported C, from which a microcontroller's resources are estimated.

An operation's name in the counts is its class and the bytes that C computes it in, such as
``add2`` or ``multiply4``. ``prices.json`` gives the flash and the instructions of each name.
"""

from neurosim.hardware.c.expressions import Integer
from neurosim.hardware.c.source import CSource, copies_of
from neurosim.hardware.program.statements import Function, Statement, Storage
from neurosim.hardware.program.values import Value
from neurosim.hardware.self_test import SelfTest

Counts = dict[str, float]
"""How many operations there are of each name."""

WINDOW = "window_"
"""The prefix of a window's operations, whose prices are fitted apart from the learners'."""

_PRICE_CLASSES = {  # Any other operation counts as "logic".
    **dict.fromkeys(["add", "subtract"], "add"),
    **dict.fromkeys(["less", "equal"], "compare"),
    **dict.fromkeys(["minimum", "maximum", "absolute"], "extreme"),
    **dict.fromkeys(["multiply", "divide", "modulo"], "multiply"),
    "select": "select",
    "shift_left": "left",
    "shift_right": "right",
}
_FREE_KINDS = "constant", "variable", "not", "call", "and", "or"


def _add(total: Counts, more: Counts, times: float = 1) -> Counts:
    """Add `more` to `total` in place, `times` over, and return `total`."""
    for name, count in more.items():
        total[name] = total.get(name, 0) + times * count
    return total


def _working_bytes(*ranges: Value | Storage) -> int:
    """Return the size of the C type in which values of these ranges are computed."""
    return Integer.working(*ranges).bits // 8


def _operation_counts(value: Value, source: CSource) -> Counts:
    """Count one operation, without the operations that give its operands."""
    if value.kind == "row":
        return {"row": 1}
    if value.kind == "load":
        stored = source.stored_as(value.detail)
        return {f"load{stored.bits // 8}": 1, "signed_load": stored.signed and stored.bits < 32}
    size = _working_bytes(value, *value.operands)
    name = f"{_PRICE_CLASSES.get(value.kind, 'logic')}{size}"
    if value.kind in ("shift_left", "shift_right"):
        # An AVR shifts one bit at a time, unless it can move whole bytes.
        return {name: 1, f"{name}_bits": value.detail if value.detail % 8 else 0}
    if value.kind == "multiply":
        wide_factors = sum(factor.magnitude >= 2**16 for factor in value.operands)
        return {name: 1, f"{name}_wide": wide_factors}
    if value.kind == "divide":
        return {name: 1, f"divide{size}": 1}
    return {name: 1}


def _statement_counts(statement: Statement, source: CSource) -> Counts:
    """Count the operations of one statement, without its body and the functions that it calls."""
    total: Counts = {statement.kind: 1} if statement.kind in ("call", "if", "for") else {}
    for expression in statement.values:
        for value in expression.walk():
            if value.kind not in _FREE_KINDS:
                _add(total, _operation_counts(value, source))
    for target in statement.targets:
        write = "store" if target.shape or target.life else "set"  # To memory, or to a local.
        _add(total, {f"{write}{source.stored_as(target).bits // 8}": 1})
        _add(total, {f"add{_working_bytes(target)}": statement.kind == "add"})
    return total


def code_counts(source: CSource) -> Counts:
    """Count the operations that lie in flash, and the library routines that they need."""
    program, total = source.program, {"start": 1.0}

    def count(body: list[Statement], copies: int) -> None:
        for statement in body:
            _add(total, _statement_counts(statement, source), copies)
            count(statement.body + statement.other, copies * copies_of(statement))

    for function in program.functions:
        count(function.body, 1)
    if program.window:
        total[f"{WINDOW}members"] = len(program.window.members)
        for name in "divide4", "divide8":  # A window's means may need the library's division.
            if name in total:
                total[f"{WINDOW}{name}_routine"] = 1
    for name in "multiply4", "multiply8", "left8", "right8":
        if name in total:
            total[f"{name}_routine"] = 1
    return total


class ExecutedOperations:
    """Counts the operations that the exported C executes for an average sample.

    The simulator's run of the `workload` tells how often each equation is called. For the control
    code between the equations there is no such record. There each side of a branch counts half,
    unless the program says how often it runs.
    """

    def __init__(self, source: CSource, workload: SelfTest) -> None:
        self.source, self.workload, self.program = source, workload, source.program
        self._function_of = dict(self.program.equations)
        self._equation_functions = {function for _, function in self.program.equations}
        self._units = len(self.program.model.network_.parts.units.weights)

    def in_step(self, duty: str) -> Counts:
        """Count the operations of one call of ``predict`` or of ``learn``, as `duty` says."""
        total = self._in_body(self.program.entries[duty].body)
        samples, features = self.workload.samples.shape
        for equation, calls in self.workload.calls[duty].items():
            if equation in self._function_of:
                one_call = self._in_body(self._function_of[equation].body) | {"call": 1}
                _add(total, one_call, calls / samples)
        # A step checks each input code against those ends of its format that C's type exceeds.
        input_format, c_type = self.program.formats["input"], self.source.integer("input")
        ends = sum([input_format.min_code > c_type.low, input_format.max_code < c_type.high])
        return total | {"start": 1, "checked": features if ends else 0, "check": features * ends}

    def in_push(self) -> Counts:
        """Count the operations of an average call of a window's ``push``."""
        total = self._in_body(self.program.entries["push"].body) | {"start": 1}
        return {WINDOW + name: count for name, count in total.items()}

    def _in_body(self, body: list[Statement]) -> Counts:
        """Count the operations of some statements and of all that they call, except equations."""
        total: Counts = {}
        for statement in body:
            _add(total, _statement_counts(statement, self.source))
            for function in _functions_called(statement):
                if function not in self._equation_functions:
                    _add(total, self._in_body(function.body))
            inner = _add(self._in_body(statement.body), self._in_body(statement.other))
            if statement.kind == "for":
                _add(inner, {"turn": 1 / copies_of(statement)})
            _add(total, inner, statement.runs or self._guessed_runs(statement))
        return total

    def _guessed_runs(self, statement: Statement) -> float:
        """Return how often a statement's body runs, where the program does not say."""
        if statement.kind == "for":
            start, stop = statement.values
            return stop.high - start.low if stop.is_constant else min(stop.high, self._units)
        return 0.5 if statement.kind == "if" else 1


def _functions_called(statement: Statement) -> list[Function]:
    """Return the functions that a statement calls, itself or within its expressions."""
    details = [part.detail for value in statement.values for part in value.walk()]
    return [detail for detail in (statement.detail, *details) if isinstance(detail, Function)]


def data_bytes(source: CSource, processor: str) -> int:
    """Return the flash that the trained state, the constant tables and the labels take."""
    tables = sum(map(source.bytes_of, source.program.tables))
    return _state_bytes(source, processor) + tables + _label_bytes(source, processor)


def ram_bytes(source: CSource, processor: str) -> int:
    """Return the RAM of the state. An AVR also copies the labels to RAM."""
    labels = _label_bytes(source, processor) if processor == "avr" else 0
    return _state_bytes(source, processor) + labels


def _state_bytes(source: CSource, processor: str) -> int:
    """Return the size of the model's struct, which has no padding on an AVR."""
    return source.unpadded_size if processor == "avr" else source.size


def _label_bytes(source: CSource, processor: str) -> int:
    """Return the bytes of the labels' texts, padded to a whole pointer, and of their pointers."""
    pointer_bytes = 2 if processor == "avr" else 4
    labels = source.program.classes
    text_bytes = sum(len(str(label).encode(errors="replace")) + 1 for label in labels)
    padding = -text_bytes % pointer_bytes
    return pointer_bytes * len(labels) + text_bytes + padding
