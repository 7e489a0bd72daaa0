"""Statements as a state machine. A counted loop without branches out of it becomes a pipeline."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

from neurosim.hardware.program.statements import Statement, Storage, reads, values_in, walk, writes
from neurosim.hardware.program.values import Value, both, constant, equal, less, select
from neurosim.hardware.verilog.blocks import ALWAYS, Block, Layout, offset_from
from neurosim.hardware.verilog.schedule import RecurrenceError, Schedule, ancestors
from neurosim.hardware.verilog.timing import Branch, Jump, Loop, Scope

_PLAIN = "assign", "add", "note"


class Machine:
    """Builds the blocks of some lists of statements.

    Parameters
    ----------
    statements : list of Statement
        All that it will get, from which it finds the memories that need several lanes.
    lanes : int

    Attributes
    ----------
    blocks : list of Block
    layouts : dict of Storage to Layout
    """

    def __init__(self, statements: list[Statement], lanes: int) -> None:
        self.lanes, self.blocks = lanes, list[Block]()
        wide = (self._along_rows(each) for each in walk(statements) if each.kind == "for")
        self.layouts = {memory: Layout(memory, lanes) for memories in wide for memory in memories}
        loops = [each for each in walk(statements) if each.kind in ("for", "while")]
        # Merging keeps values in chains of registers, which pays only where all is one word wide.
        self._merged = set(loops) if all(map(self._has_one_turn, loops)) else set()
        self._targets: dict[Any, Block] = {}  # Where break, continue and leave go.
        self._steps: list[Any] = []
        self._name = "step"

    def new_block(self, name: str = "") -> Block:
        """Return a block that nothing leads to yet."""
        self.blocks.append(Block(name or self._name, self.layouts))
        return self.blocks[-1]

    def route(self, statements: list[Statement], name: str, end: Block) -> tuple[Block, list[Any]]:
        """Return the first block of some statements that lead to an `end`, and their route."""
        self._name, self._steps = name, []
        first = self._enter(self.new_block())
        self._run(statements)
        self._block.successors = [end]
        return first, self._steps

    def _enter(self, block: Block) -> Block:
        self._block = block
        self._steps.append(block)
        return block

    def _go(self, block: Block) -> Block:
        self._block.successors = [block]
        return self._enter(block)

    def _within(self, first: Block, statements: list[Statement], end: Block) -> list[Any]:
        """Build statements from one block to another, and return their steps."""
        outer, self._steps = self._steps, []
        self._enter(first)
        self._run(statements)
        self._block.successors = [end]
        inner, self._steps = self._steps, outer
        return inner

    def _run(self, statements: list[Statement]) -> None:
        for each in statements:
            whole = [each if each in self._merged else Statement("", each.values, each.targets)]
            touched = reads(whole) | writes(whole)
            if not touched.isdisjoint(
                self._block.stores
            ):  # A store takes effect with the block's end.
                self._go(self.new_block())
            if each.kind == "note" and not each.detail.is_formula:
                self._name = each.detail.name
                self._block.name = self._block.name if self._block.known else self._name
            if each.kind in _PLAIN:
                self._block.run([each])
            elif each.kind == "together":  # Stores to the lanes of one word.
                self._block.run(each.body)
            elif each.kind == "if":
                self._branch(each)
            elif each in self._merged:
                self._only_turn(each)
            elif each.kind == "for":
                self._count(each)
            elif each.kind == "while":
                head, end = self.new_block(), self.new_block()
                self._block.successors = [head]
                self._steps.append(Loop(self._loop(head, each.body, head, end), each, head, end))
                self._enter(end)
            elif each.kind == "scope":
                end = self._targets[each] = self.new_block()
                outer, self._steps = self._steps, []
                self._run(each.body)
                self._steps = [*outer, Scope(self._steps, end)]
                self._go(end)
            else:
                self._block.successors = [self._targets[each.detail or each.kind]]
                self._steps.append(Jump(*self._block.successors))
                self._block = Block("unreached", self.layouts)
                return

    def _loop(self, first: Block, body: list[Statement], again: Block, end: Block) -> list[Any]:
        outer = dict(self._targets)
        self._targets |= {"continue": again, "break": end}
        steps = self._within(first, body, again)
        self._targets = outer
        return steps

    def _branch(self, statement: Statement) -> None:
        holds, deciding = self._block.value(statement.values[0]), self._block
        if holds.is_constant:
            return self._run(statement.body if holds.low else statement.other)
        deciding.condition, deciding.successors = holds, [self.new_block(), self.new_block()]
        end, sides = (
            self.new_block(),
            zip(deciding.successors, (statement.body, statement.other), strict=True),
        )
        routes = [self._within(block, body, end) for block, body in sides]
        self._steps.append(Branch(routes, statement.detail))
        self._enter(end)
        return None

    def _has_one_turn(self, loop: Statement) -> bool:
        """Tell whether a loop is over after one word of its rows, or after its only unit."""
        if loop.kind != "for" or not all(end.is_constant for end in loop.values):
            return False
        if any(each.kind not in (*_PLAIN, "if", "for") for each in walk(loop.body)):
            return False
        start, stop = (end.low for end in loop.values)
        return 0 < stop - start <= (self.lanes if self._along_rows(loop) else 1)

    def _only_turn(self, loop: Statement) -> None:
        """Take such a loop into the present block."""
        if self._along_rows(loop):
            self._block.run_lanes(loop, constant(0), self.lanes, ALWAYS)
        else:
            self._block.assign(loop.targets[0], loop.values[0])
            self._run(loop.body)

    def _count(self, loop: Statement) -> None:
        [counter], before = loop.targets, self._block
        start, stop = map(before.value, loop.values)
        last = Storage(
            f"{counter.name}_last", max(stop.low - 1, start.low), max(stop.high - 1, start.low)
        )
        before.assign(counter, start)
        before.assign(last, stop - 1)
        first = self._pipeline(loop, before, last.read())
        turns, end = stop.high - start.low, self.new_block()
        if first:
            first.successors = [end]
            first.turns_vary = not (start.is_constant and stop.is_constant)
            self._steps.append(first)
        else:
            first, again = self.new_block(), self.new_block()
            again.condition = again.value(equal(counter.read(), last.read()))
            again.assign(counter, again.value(counter.read() + 1))
            again.successors = [end, first]
            steps = self._loop(first, loop.body, again, end)
            self._steps.append(Loop(steps, loop, again, end, turns))
        before.condition, before.successors = before.shared(less(start, stop)), [first, end]
        self._enter(end)

    def _pipeline(self, loop: Statement, before: Block, last: Value) -> Block | None:
        """Return a loop, with one along rows in it, as a block that starts a turn each cycle."""
        inner = [place for place, each in enumerate(loop.body) if each.kind == "for"]
        row, opening, closing = loop, list[Statement](), list[Statement]()
        if len(inner) == 1 and loop.detail == "layer":
            opening, row, closing = (
                loop.body[: inner[0]],
                loop.body[inner[0]],
                loop.body[inner[0] + 1 :],
            )
        parts = [*opening, *row.body, *closing]
        stored = [t for each in walk(parts) for t in each.targets if t.shape]
        if any(each.kind not in (*_PLAIN, "if") for each in walk(parts)) or len(set(stored)) < len(
            stored
        ):
            return None
        # A later turn may read what an earlier one has yet to store.
        if reads(parts).intersection(stored) - (writes(row.body) if row.detail == "row" else set()):
            return None
        if row is not loop and (
            any(t.life for t in writes(opening)) or not row.values[1].is_constant
        ):
            return None
        block = Block(self._name, self.layouts)
        [counter], lanes = row.targets, self.lanes if self._along_rows(row) else 1
        block.turns = -(-(row.values[1].high - row.values[0].low) // lanes)
        if row is not loop or lanes > 1:
            counter = counter if lanes == 1 else Storage(f"{counter.name}_word", 0, block.turns - 1)
        word = block.value(counter.read())
        ends_row = block.value(equal(word, last if counter in loop.targets else block.turns - 1))
        block.run(opening)
        for variable in writes(opening) & writes(row.body):  # Such as a sum, which starts anew.
            block.known[variable] = block.shared(
                select(equal(word, 0), block.known[variable], variable.read())
            )
        if lanes > 1:
            block.run_lanes(row, word, lanes, ends_row)
        else:
            block.run(row.body)
        carried = dict(block.known)
        block.last_turn = ends_row
        if row is not loop:
            self._close_row(block, closing, ends_row)
            unit = block.value(loop.targets[0].read())
            block.known = carried | {v: value for v, value in block.known.items() if v.life}
            block.last_turn = block.value(both(ends_row, equal(loop.targets[0].read(), last)))
            block.assign(loop.targets[0], unit + ends_row)
            block.turns *= loop.values[1].high
        wraps = (
            row is not loop and (counter.high + 1).bit_count() > 1
        )  # Otherwise it does by itself.
        block.assign(counter, select(ends_row, 0, word + 1) if wraps else word + 1)
        try:
            Schedule(block, {*block.known, *block.stores})
        except RecurrenceError:
            return None
        block.names.setdefault(ends_row, f"{block.name}_row_ends")
        block.names.setdefault(block.last_turn, f"{block.name}_ends")
        if counter not in loop.targets:
            before.assign(counter, constant(0))
        self.blocks.append(block)
        return block

    def _close_row(self, block: Block, closing: list[Statement], ends_row: Value) -> None:
        """Take in what follows a row. Only its stores and its draws must wait for the row's end."""
        for each in closing:
            lasts = any(target.life for target in writes([each]))
            block.run([each], ends_row if lasts else ALWAYS)

    def _along_rows(self, loop: Statement) -> set[Storage]:
        """Return the memories along whose rows a loop goes, if it can take whole words of them."""
        [counter], (start, stop) = loop.targets, loop.values
        if loop.detail != "row" or self.lanes == 1 or not stop.is_constant or start.magnitude:
            return set()
        if any(each.kind not in _PLAIN for each in walk(loop.body)):
            return set()
        stores = [(each.targets[0], each.values[-2]) for each in loop.body if len(each.values) > 1]
        loads = [(v.detail, v.operands[-1]) for v in values_in(loop.body) if v.kind == "load"]
        changing, found = writes(loop.body) | {counter}, set()
        for memory, index in stores + loads:
            offset = offset_from(index, counter)
            if offset is not None and offset % self.lanes == 0:
                found.add(memory)
            elif (memory, index) in stores or any(part.detail in changing for part in index.walk()):
                return set()
        return found

    def finish(self, outputs: Iterable[Storage], fixed: Collection[Block]) -> dict[Block, Schedule]:
        """Drop what leads to no output, and schedule what is left but the `fixed` blocks."""
        live, size = set(outputs), -1
        while size < (size := len(live)):
            for block in self.blocks:
                found = ancestors(block.roots(live))
                live |= {value.detail for value in found if value.kind in ("variable", "word")}
        for block in self.blocks:
            if block not in fixed and block.condition.is_constant and block.successors[1:]:
                block.successors, block.condition = (
                    [block.successors[1 - block.condition.low]],
                    ALWAYS,
                )

        def onward(block: Block) -> Block:
            idle = block not in fixed and not block.roots(live) and block.successors != [block]
            return onward(block.successors[0]) if idle else block

        reached = dict.fromkeys(queue := list(fixed))
        for block in queue:
            block.successors = list(map(onward, block.successors))
            queue += [each for each in dict.fromkeys(block.successors) if each not in reached]
            reached |= dict.fromkeys(block.successors)
        self.live = live
        return {b: Schedule(b, live) for b in self.blocks if b in reached and b not in fixed}
