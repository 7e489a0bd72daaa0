"""Cutting a block's logic into stages, each short enough for a fast clock."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.values import Value
from neurosim.hardware.verilog.blocks import Block, width

BUDGET = 4
"""The delay of a stage, in about the time of a look-up table with its routing."""
READ_DELAY = 3
"""Block RAM answers a cycle late, and late in that cycle."""
PRODUCT_STAGES = 2
"""A multiplier has registers on both sides."""
_WIRING = "constant", "variable", "field", "shift_left", "shift_right", "low_bits", "not"


class RecurrenceError(Exception):
    """A turn of a loop needs a result that the turn before takes over a cycle to get."""


def ancestors(values: Iterable[Value]) -> dict[Value, None]:
    """Return some values and all that they are computed from, operands first."""
    found: dict[Value, None] = {}
    stack = [(value, False) for value in reversed(list(values))]
    while stack:
        value, is_ready = stack.pop()
        if is_ready:
            found[value] = None
        elif value not in found:
            stack += [(value, True), *((operand, False) for operand in reversed(value.operands))]
    return found


def _delay(value: Value) -> int:
    if value.kind in _WIRING:
        return 0
    bits = max(map(width, (value, *value.operands)))
    if value.kind in ("add", "subtract", "less", "equal"):
        return 1 + (bits > 3) + (bits > 24)
    if value.kind == "parity":
        return 3
    return BUDGET if value.kind in ("multiply", "divide", "modulo") else 1


class Schedule:
    """The stage in which each value of a block is ready, and in which each is written.

    Attributes
    ----------
    values : dict of Value to None
        Operands first.
    stages : dict of Value to int
    issues : dict of Value to int
        When a read or a product takes its operands.
    ports : dict of Value to int
        Which read port or multiplier it uses.
    steady : set of Value
        Those that stay the same while the block runs, and so need no chain of registers.
    writes : dict of Storage to int
    depth : int
        The last stage.
    """

    def __init__(self, block: Block, live: Collection[Storage]) -> None:
        self.block, self.is_loop = block, block.last_turn is not None
        self.values = ancestors(block.roots(live))
        written = {variable: value for variable, value in block.known.items() if variable in live}
        # A register that a loop both reads and writes must do both in one stage.
        carried = {
            v: written[v.detail]
            for v in self.values
            if self.is_loop and v.kind == "variable" and v.detail in written
        }
        self._uncut = self._recurrences(carried) | set(ancestors(filter(None, [block.last_turn])))
        self._starts = dict.fromkeys(carried, 0)
        for _ in range(len(carried) + 2):
            self._place()
            later = {
                read: max(self.stages[new], self._starts[read]) for read, new in carried.items()
            }
            if later == self._starts:
                break
            self._starts = later
        else:
            raise RecurrenceError
        self.writes = {variable: self._ready([value]) for variable, value in written.items()}
        self.writes |= {read.detail: stage for read, stage in self._starts.items()}
        for memory in block.stores:
            if memory in live:
                self.writes[memory] = self._ready(block.sources(memory))
        deciding = [block.condition] * (not block.condition.is_constant)
        self.depth = max([self._ready(deciding), *self.writes.values()])
        if not self.is_loop:
            self.writes = dict.fromkeys(self.writes, self.depth)

    def _recurrences(self, carried: dict[Value, Value]) -> set[Value]:
        """Return the values on a way from a register back to itself."""
        feeds = {read: set(ancestors([new])) for read, new in carried.items()}
        for _ in carried:
            for own in feeds.values():
                own.update(*(feeds[read] for read in carried if read in own))
        found: set[Value] = set()
        for read, own in feeds.items():
            fed = {read}
            for value in self.values:
                if not fed.isdisjoint(value.operands):
                    fed.add(value)
            found |= fed & own
        if any(value.kind in ("word", "product") for value in found):
            raise RecurrenceError
        return found

    def _place(self) -> None:
        self.stages: dict[Value, int] = {}
        self.delays: dict[Value, int] = {}
        self.issues: dict[Value, int] = {}
        self.ports: dict[Value, int] = {}
        self.steady: set[Value] = set()
        users: Counter[Any] = Counter()
        for value in self.values:
            if value.kind == "product":
                stage = self._ready(value.operands)
                user: Any = None if self.is_loop else (None, stage)  # A state's stages take turns.
                self.issues[value], self.ports[value] = stage, users[user]
                users[user] += 1
                stage, delay = stage + PRODUCT_STAGES, 1
            elif value.kind == "word":
                stage = self._ready(value.operands)
                while users[value.detail, stage]:
                    stage += 1
                # A loop reads in every cycle, so each of its reads needs a port.
                user = value.detail if self.is_loop else (value.detail, stage)
                self.issues[value], self.ports[value] = stage, users[user]
                users[user] += 1
                stage, delay = stage + 1, READ_DELAY
            else:
                own = _delay(value)
                # No register may cut a recurrence, but one may come before it.
                cuttable = [v for v in value.operands if not {v, value} <= self._uncut]
                stage = max(self._ready(value.operands, 0), self._ready(cuttable, own))
                delay = own + self._arrival(value.operands, stage)
                stage = max(stage, self._starts.get(value, 0))
                if value not in self._starts and self.steady.issuperset(value.operands):
                    self.steady.add(value)
            self.stages[value], self.delays[value] = stage, delay

    def _arrival(self, values: Iterable[Value], stage: int) -> int:
        return max(
            (self.delays[value] for value in values if self.stages[value] == stage), default=0
        )

    def _ready(self, values: Collection[Value], delay: int = 1) -> int:
        """Return the first stage that has some values, and time for a further delay."""
        stage = max((self.stages[value] for value in values), default=0)
        arrival = self._arrival(values, stage)
        return stage + bool(delay and arrival and arrival + delay > BUDGET)
