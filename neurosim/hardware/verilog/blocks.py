"""A block: one state of the core's machine, which holds logic without any branch.

A block computes new values from the registers and memories as they are when it starts, and writes
the results back. It takes in a program's statements one by one, and keeps only the values that
they compute. An ``if`` becomes a multiplexer between both of its sides.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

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
from neurosim.hardware.verilog.parities import CHAINED_LANES, as_parity

ALWAYS = constant(1)
"""The condition that always holds."""
MOST_ADDERS, SMALL_FACTOR = 3, 2**8
"""Adders multiply by a constant if it has at most this many ones, or is below this size."""


def width(held: Value | Storage) -> int:
    """Return how many bits a value, a register or one element of a memory has."""
    return bits_for(held.low, held.high)


def ceil_divide(dividend: int, divisor: int) -> int:
    """Divide two whole numbers, and round up."""
    return -(-dividend // divisor)


class Layout(NamedTuple):
    """How the elements of an array lie in the words of a hardware memory.

    Attributes
    ----------
    memory : Storage
        The array.
    lanes : int
        How many elements lie side by side in one word. Each row starts with a new word.
    head : Storage or None
        If the array is a delay line, the register with the address of its newest word.
    """

    memory: Storage
    lanes: int
    head: Storage | None = None

    @property
    def row_words(self) -> int:
        """How many words one row takes."""
        return ceil_divide(self.memory.lengths[-1], self.lanes)

    @property
    def depth(self) -> int:
        """How many words the memory has."""
        if self.head:
            return self.head.high + 1
        rows = self.memory.lengths[0] if len(self.memory.shape) > 1 else 1
        return rows * self.row_words

    def address(self, row: Value | None, word: Value) -> Value:
        """Return the address of a word within a row. A memory of one dimension has no `row`."""
        if row is None:
            return word
        first = row.within(0, row.high) * self.row_words
        if self.row_words.bit_count() > 1 or first.low < 0:
            return first + word
        if self.row_words == 1:
            return first
        return bitwise("bit_or", first, word % self.row_words)  # A power of two needs no adder.


class Store(NamedTuple):
    """A write to one word of a memory. Each lane that it may write has an enable and its data."""

    address: Value
    lanes: dict[int, tuple[Value, Value]]


class _LaneTurn(NamedTuple):
    """The turn of a loop along a row that one `lane` takes, within the row's present `word`."""

    counter: Storage
    word: Value
    lane: int


@dataclass(eq=False)
class Block:
    """The values that one state of the machine computes, and the places to which it writes them.

    Besides the operations of a program, a value here may be a memory's ``word``, a ``field`` of
    bits from another value, a ``product`` from a shared multiplier, or a ``parity``.

    Attributes
    ----------
    name : str
        The name of the function that the block belongs to.
    layouts : dict of Storage to Layout
        The layouts of all memories that have several lanes or are delay lines.
    assigned : dict of Storage to Value
        The new value of each variable that the block assigns.
    stores : dict of Storage to Store
        The block's write to each memory that it changes.
    condition : Value
        If this flag is set, the machine goes on to the first successor, and else to the second.
    successors : list of Block
        The one or two blocks that may follow.
    last_turn : Value or None
        If the block is a pipelined loop, which starts one turn in each cycle, this flag marks the
        last turn. Any other block has None.
    turns : int
        The most turns that a pipelined loop takes.
    turns_vary : bool
        Whether the loop may take fewer turns than that.
    names : dict of Value to str
        The names that values get as wires.
    """

    name: str
    layouts: dict[Storage, Layout]
    assigned: dict[Storage, Value] = field(default_factory=dict)
    stores: dict[Storage, Store] = field(default_factory=dict)
    condition: Value = ALWAYS
    successors: list[Block] = field(default_factory=list)
    last_turn: Value | None = None
    turns: int = 1
    turns_vary: bool = False
    names: dict[Value, str] = field(default_factory=dict)
    _by_operation: dict[Hashable, Value] = field(default_factory=dict)
    _shared: set[Value] = field(default_factory=set)
    _turn: _LaneTurn | None = None

    @property
    def branches(self) -> bool:
        """Whether the block chooses between two successors."""
        return len(self.successors) > 1

    def layout(self, memory: Storage) -> Layout:
        """Return a memory's layout, which by default has one element in each word."""
        return self.layouts.get(memory, Layout(memory, 1))

    def sources(self, target: Storage) -> list[Value]:
        """Return the values that the block needs in order to write a variable or a memory."""
        if not target.shape:
            return [self.assigned[target]]
        address, lanes = self.stores[target]
        return [address, *itertools.chain(*lanes.values())]

    def results(self, live: Collection[Storage]) -> list[Value]:
        """Return the values that the block writes to `live` storage, and its steering flags."""
        targets = [target for target in (*self.assigned, *self.stores) if target in live]
        written = [value for target in targets for value in self.sources(target)]
        flags = [flag for flag in (self.condition, self.last_turn) if flag and not flag.is_constant]
        return written + flags

    def value(self, value: Value) -> Value:
        """Rewrite a program's value in terms of the registers and memories at the block's start."""
        if value.kind == "variable":
            return self.assigned.get(value.detail) or self.shared(value.detail.read())
        if value.kind == "load":
            return self._load(value.detail, value.operands)
        operands = [self.value(operand) for operand in value.operands]
        return self.shared(remade(value, operands) if operands else value)

    def shared(self, value: Value) -> Value:
        """Rewrite a value with the operations that hardware has, and share it within the block.

        Equal operations on equal operands give the same object, and so become one wire.
        """
        if value in self._shared:
            return value
        operands = tuple(map(self.shared, value.operands))
        if lowered := _lowered(value, operands):
            return self.shared(lowered)
        detail = None if value.is_constant else value.detail
        operation = value.kind, operands, value.low, value.high, detail
        new = Value(*operation)
        if new.kind == "bit_xor" and self._turn and self._turn.lane >= CHAINED_LANES:
            new = as_parity(new)
        new = self._by_operation.setdefault(operation, new)
        self._shared.add(new)
        return new

    def add(self, statements: Iterable[Statement], enabled: Value = ALWAYS) -> None:
        """Add statements that hold no loop. They take effect only if `enabled` is set."""
        for statement in statements:
            if statement.kind == "note":
                continue
            if statement.kind == "if":
                holds = self.value(statement.values[0])
                for side, flag in (statement.body, holds), (statement.other, negated(holds)):
                    self.add(side if flag.high else [], self.shared(both(enabled, flag)))
                continue
            [target], (*indices, value) = statement.targets, statement.values
            if target.shape:
                self._store(target, indices, self.value(value), enabled)
            elif statement.kind == "add":
                added = select(enabled, self.value(value), 0)
                self.assign(target, self.value(target.read()) + added)
            else:
                self.assign(target, self.value(value), enabled)

    def add_lanes(self, loop: Statement, word: Value, lanes: int, is_last_word: Value) -> None:
        """Add one turn of a loop along a row for each lane, so that a whole `word` is done at once.

        The loop's exact sums become trees of adders.
        """
        [counter], length = loop.targets, loop.values[1].high
        lanes_in_last_word = length % lanes or lanes
        terms: dict[Statement, list[Value]] = {each: [] for each in loop.body if each.kind == "add"}
        others = [each for each in loop.body if each.kind != "add"]
        for lane in range(min(lanes, length)):
            self._turn = _LaneTurn(counter, word, lane)
            enabled = self.shared(ALWAYS if lane < lanes_in_last_word else negated(is_last_word))
            self.add(others, enabled)
            for addition, added in terms.items():
                added.append(select(enabled, self.value(addition.values[0]), 0))
        self._turn = None
        for addition, added in terms.items():
            [total] = addition.targets
            self.assign(total, self.value(total.read()) + _tree_sum(added))

    def assign(self, variable: Storage, value: Value, enabled: Value = ALWAYS) -> None:
        """Give a variable a new value, if `enabled` is set."""
        if not variable.is_temporary:
            value = select(enabled, value, self.value(variable.read()))
        if value.operands and width(value) > width(variable):
            value = Value("field", (value,), variable.low, variable.high, 0)
        self.assigned[variable] = value = self.shared(value)
        suffix = f"_lane{self._turn.lane}" if self._turn else ""
        self.names.setdefault(value, variable.name + suffix)

    def _position(self, memory: Storage, indices: Sequence[Value]) -> tuple[Value, Value]:
        """Return the address of the word that holds an element, and the element's lane."""
        layout, turn = self.layout(memory), self._turn
        row = self.value(indices[0]) if len(indices) > 1 else None
        if turn and (offset := offset_from(indices[-1], turn.counter)) is not None:
            word, lane = turn.word + offset // layout.lanes, constant(turn.lane)
        else:
            column = self.value(indices[-1])
            if column.low < 0:
                column %= 2 ** width(column)
            word, lane = column // layout.lanes, column % layout.lanes
        if layout.head:
            word = (self.value(layout.head.read()) + word * layout.lanes) % layout.depth
        address = self.shared(layout.address(row, word))
        self.names.setdefault(address, f"{memory.name}_address")
        return address, self.shared(lane)

    def _load(self, memory: Storage, indices: Sequence[Value]) -> Value:
        """Return an element of a memory. A tree of multiplexers picks it from its word."""
        address, lane = self._position(memory, indices)
        lanes, bits = self.layout(memory).lanes, width(memory)
        word = Value("word", (address,), 0, 2 ** (lanes * bits) - 1, memory)
        options = [Value("field", (word,), memory.low, memory.high, n * bits) for n in range(lanes)]
        for bit in range((lanes - 1).bit_length()):
            options = [select((lane >> bit) % 2, pair[-1], pair[0]) for pair in _pairs(options)]
        element = self.shared(options[0])
        suffix = f"lane{lane.low}" if lanes > 1 and lane.is_constant else "element"
        self.names.setdefault(element, f"{memory.name}_{suffix}")
        return element

    def _store(
        self, memory: Storage, indices: Sequence[Value], data: Value, enabled: Value
    ) -> None:
        """Write an element of a memory, by enabling the lane in which it lies."""
        address, lane = self._position(memory, indices)
        store = self.stores.setdefault(memory, Store(address, {}))
        for number in range(self.layout(memory).lanes):
            is_written = both(enabled, equal(lane, number))
            if is_written.high:
                store.lanes[number] = self.shared(is_written), data


def offset_from(index: Value, counter: Storage) -> int | None:
    """Return the constant by which an index is ahead of a counter, or None if there is none."""
    if index.detail is counter:
        return 0
    if index.kind == "add":
        offset, rest = index.operands
        if offset.is_constant and rest.detail is counter:
            return offset.low
    return None


def _pairs(values: list[Value]) -> list[list[Value]]:
    """Group values two by two. An odd last value stays alone."""
    return [values[first : first + 2] for first in range(0, len(values), 2)]


def _tree_sum(terms: list[Value]) -> Value:
    """Add terms in pairs, and then the sums in pairs, which takes the fewest levels of adders."""
    while len(terms) > 1:
        terms = [sum(pair[1:], pair[0]) for pair in _pairs(terms)]
    return terms[0]


def _lowered(value: Value, operands: tuple[Value, ...]) -> Value | None:
    """Return a value as simpler operations on its `operands`, or None if it is simple already."""
    match value.kind:
        case "minimum":
            new = select(less(*operands), operands[0], operands[1])
        case "maximum":
            new = select(less(*operands), operands[1], operands[0])
        case "absolute":
            new = select(less(operands[0], 0), -operands[0], operands[0])
        case "multiply":
            small, other = sorted(operands, key=lambda each: (not each.is_constant, each.magnitude))
            has_few_ones = small.magnitude.bit_count() <= MOST_ADDERS
            if small.is_constant and (has_few_ones or small.magnitude < SMALL_FACTOR):
                new = _shifted_and_added(other, small.low)
            elif small.is_constant:
                return None
            elif small.magnitude == 1:  # The factor is a sign.
                new = select(less(small, 0), -other, select(equal(small, 0), 0, other))
            else:
                return Value("product", operands, value.low, value.high)
        case _:
            return None
    return new if new in operands else new.within(value.low, value.high)


def _shifted_and_added(value: Value, factor: int) -> Value:
    """Multiply by a constant with an adder for each of its ones, which saves a DSP block."""
    size = abs(factor)
    total = sum((value << bit for bit in range(size.bit_length()) if size >> bit & 1), constant(0))
    return -total if factor < 0 else total
