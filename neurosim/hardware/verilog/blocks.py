"""A state of the machine: logic without branches, which a pulse goes through stage by stage."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from neurosim.hardware.program.statements import Statement, Storage
from neurosim.hardware.program.values import (
    Value,
    bits_for,
    bitwise,
    both,
    constant,
    equal,
    less,
    negated,
    remade,
    select,
)
from neurosim.hardware.verilog.parities import CHAINED_LANES, leap

ALWAYS = constant(1)


def width(held: Value | Storage) -> int:
    """Return the bits of a value, a register, or an element of a memory."""
    return bits_for(held.low, held.high)


class Layout(NamedTuple):
    """How a memory lies in words: so many `lanes` to a word, and each row from a new one.

    A delay line is a ring, whose newest word is at the address in `head`.
    """

    memory: Storage
    lanes: int
    head: Storage | None = None

    @property
    def row_words(self) -> int:
        """The words of a row."""
        return -(-self.memory.lengths[-1] // self.lanes)

    @property
    def depth(self) -> int:
        """All its words."""
        if self.head:
            return self.head.high + 1
        return self.row_words * (self.memory.lengths[0] if len(self.memory.shape) > 1 else 1)

    def address(self, unit: Sequence[Value], word: Value) -> Value:
        """Return the address of a word in a row."""
        if not unit:
            return word
        first = unit[0].within(0, unit[0].high) * self.row_words
        if self.row_words.bit_count() > 1 or first.low < 0:
            return first + word
        return first if self.row_words == 1 else bitwise("bit_or", first, word % self.row_words)


class Store(NamedTuple):
    """A write to a memory: for each lane, whether it is written and with what."""

    address: Value
    lanes: dict[int, tuple[Value, Value]]


@dataclass(eq=False)
class Block:
    """Values that follow from the registers and memories as they are, and where they go.

    Beside the operations of a program, a value may be a memory's ``word``, a ``field`` of bits of
    one, a ``product`` from a shared multiplier, or a ``parity`` for each bit.

    Attributes
    ----------
    name : str
    layouts : dict of Storage to Layout
        Those of the memories that have several lanes, or are rings.
    known : dict of Storage to Value
        What each variable that it assigns has become.
    stores : dict of Storage to Store
    condition : Value
        It goes on to the first of its `successors` if this is set, and else to the second.
    last_turn : Value or None
        If it is a pipelined loop, which starts a turn in each cycle: whether this is the last.
    turns : int
        The most that such a loop takes.
    turns_vary : bool
        Whether it may take fewer.
    names : dict of Value to str
    """

    name: str
    layouts: dict[Storage, Layout]
    known: dict[Storage, Value] = field(default_factory=dict)
    stores: dict[Storage, Store] = field(default_factory=dict)
    condition: Value = ALWAYS
    successors: list[Block] = field(default_factory=list)
    last_turn: Value | None = None
    turns: int = 1
    turns_vary: bool = False
    names: dict[Value, str] = field(default_factory=dict)
    _made: dict[Any, Value] = field(default_factory=dict)
    _lane: tuple[Storage, Value, int] | None = None

    def layout(self, memory: Storage) -> Layout:
        """Return that of a memory."""
        return self.layouts.get(memory, Layout(memory, 1))

    def sources(self, held: Storage) -> list[Value]:
        """Return the values that its write to a variable or a memory takes."""
        if not held.shape:
            return [self.known[held]]
        address, lanes = self.stores[held]
        return [address, *itertools.chain(*lanes.values())]

    def roots(self, live: Collection[Storage]) -> list[Value]:
        """Return all that it decides by, or writes to what is `live`."""
        written = (held for held in (*self.known, *self.stores) if held in live)
        found = [value for held in written for value in self.sources(held)]
        return found + [
            flag for flag in (self.condition, self.last_turn) if flag and not flag.is_constant
        ]

    def value(self, value: Value) -> Value:
        """Return a program's value in terms of what the block starts from."""
        if value.kind == "variable":
            return self.known.get(value.detail) or self.shared(value.detail.read())
        if value.kind == "load":
            return self._load(value.detail, value.operands)
        operands = [self.value(operand) for operand in value.operands]
        return self.shared(remade(value, operands) if operands else value)

    def shared(self, value: Value) -> Value:
        """Return a value in operations that hardware has, and as one object wherever it recurs."""
        if self._made.get(id(value)) is value:
            return value
        operands = tuple(map(self.shared, value.operands))
        if lowered := _lowered(value, operands):
            return self.shared(lowered)
        key = (
            value.kind,
            operands,
            value.low,
            value.high,
            None if value.is_constant else value.detail,
        )
        new = Value(value.kind, operands, *key[2:])
        if new.kind == "bit_xor" and self._lane and self._lane[2] >= CHAINED_LANES:
            new = leap(new)
        made = self._made.setdefault(key, new)
        return self._made.setdefault(id(made), made)

    def run(self, body: Iterable[Statement], enabled: Value = ALWAYS) -> None:
        """Take in statements without loops. Both sides of a branch are computed."""
        for each in body:
            if each.kind == "note":
                continue
            if each.kind == "if":
                holds = self.value(each.values[0])
                for side, flag in (each.body, holds), (each.other, negated(holds)):
                    self.run(side if flag.high else [], self.shared(both(enabled, flag)))
            elif each.targets[0].shape:
                self._store(each.targets[0], each.values[:-1], self.value(each.values[-1]), enabled)
            elif each.kind == "add":
                added = select(enabled, self.value(each.values[0]), 0)
                self.assign(each.targets[0], self.value(each.targets[0].read()) + added)
            else:
                self.assign(each.targets[0], self.value(each.values[0]), enabled)

    def run_lanes(self, loop: Statement, word: Value, lanes: int, is_last: Value) -> None:
        """Take in one word's turns of a loop along rows. Its exact sums become trees."""
        [counter], length = loop.targets, loop.values[1].high
        sums = [each for each in loop.body if each.kind == "add"]
        terms: dict[Statement, list[Value]] = {each: [] for each in sums}
        for lane in range(min(lanes, length)):
            self._lane = counter, word, lane
            enabled = self.shared(negated(is_last) if lane >= (length % lanes or lanes) else ALWAYS)
            self.run([each for each in loop.body if each.kind != "add"], enabled)
            for each in sums:
                terms[each].append(select(enabled, self.value(each.values[0]), 0))
        self._lane = None
        for each, added in terms.items():
            while len(added) > 1:
                added = [sum(added[k + 1 : k + 2], added[k]) for k in range(0, len(added), 2)]
            self.assign(each.targets[0], self.value(each.targets[0].read()) + added[0])

    def assign(self, variable: Storage, value: Value, enabled: Value = ALWAYS) -> None:
        """Give a variable a value."""
        if not variable.is_temporary:
            value = select(enabled, value, self.value(variable.read()))
        if value.operands and width(value) > width(variable):
            value = Value("field", (value,), variable.low, variable.high, 0)
        self.known[variable] = value = self.shared(value)
        self.names.setdefault(
            value, variable.name + (f"_lane{self._lane[2]}" if self._lane else "")
        )

    def _position(self, memory: Storage, indices: Sequence[Value]) -> tuple[Value, Value]:
        """Return the address of an element's word, and its lane."""
        layout, unit = self.layout(memory), [self.value(index) for index in indices[:-1]]
        if self._lane and (offset := offset_from(indices[-1], self._lane[0])) is not None:
            word, lane = self._lane[1] + offset // layout.lanes, constant(self._lane[2])
        else:
            column = self.value(indices[-1])
            column = column % 2 ** width(column) if column.low < 0 else column
            word, lane = column // layout.lanes, column % layout.lanes
        if layout.head:
            word = (self.value(layout.head.read()) + word * layout.lanes) % layout.depth
        self.names.setdefault(
            address := self.shared(layout.address(unit, word)), f"{memory.name}_address"
        )
        return address, self.shared(lane)

    def _load(self, memory: Storage, indices: Sequence[Value]) -> Value:
        (address, lane), lanes = self._position(memory, indices), self.layout(memory).lanes
        word = Value("word", (address,), 0, 2 ** (lanes * width(memory)) - 1, memory)
        options = [
            Value("field", (word,), memory.low, memory.high, n * width(memory))
            for n in range(lanes)
        ]
        for bit in range((lanes - 1).bit_length()):
            pairs = (options[k : k + 2] for k in range(0, len(options), 2))
            options = [select((lane >> bit) % 2, pair[-1], pair[0]) for pair in pairs]
        part = f"lane{lane.low}" if lanes > 1 and lane.is_constant else "element"
        self.names.setdefault(element := self.shared(options[0]), f"{memory.name}_{part}")
        return element

    def _store(
        self, memory: Storage, indices: Sequence[Value], data: Value, enabled: Value
    ) -> None:
        address, lane = self._position(memory, indices)
        lanes = self.stores.setdefault(memory, Store(address, {})).lanes
        for each in range(self.layout(memory).lanes):
            if (written := both(enabled, equal(lane, each))).high:
                lanes[each] = self.shared(written), data


def offset_from(index: Value, counter: Storage) -> int | None:
    """Return by what constant an index is ahead of a counter, if it is."""
    if index.detail is counter:
        return 0
    if (
        index.kind == "add"
        and index.operands[0].is_constant
        and index.operands[1].detail is counter
    ):
        return index.operands[0].low
    return None


def _lowered(value: Value, operands: tuple[Value, ...]) -> Value | None:
    """Return simpler operations for a value, if there are any."""
    new = None
    if value.kind in ("minimum", "maximum"):
        new = select(less(*operands), *(operands if value.kind == "minimum" else operands[::-1]))
    elif value.kind == "absolute":
        new = select(less(operands[0], 0), -operands[0], operands[0])
    elif value.kind == "multiply":
        small, other = sorted(operands, key=lambda v: (not v.is_constant, v.magnitude))
        # A few adders are cheaper than a DSP, also for a row's address.
        if small.is_constant and (small.magnitude.bit_count() <= 3 or small.magnitude < 2**8):
            ones = (
                bit for bit in range(small.magnitude.bit_length()) if small.magnitude >> bit & 1
            )
            new = sum((other << bit for bit in ones), constant(0))
            new = -new if small.low < 0 else new
        elif small.magnitude == 1:
            new = select(less(small, 0), -other, select(equal(small, 0), 0, other))
        elif not small.is_constant:
            return Value("product", operands, value.low, value.high)
    return new if new is None or new in operands else new.within(value.low, value.high)
