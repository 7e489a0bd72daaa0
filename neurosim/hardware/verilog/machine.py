"""Turning a list of statements into a state machine, whose states are blocks.

Statements join the present block until a branch or a loop needs a new one. A counted loop that
nothing jumps out of becomes a single pipelined block, which starts one turn in each cycle.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from neurosim.hardware.program.statements import Statement, Storage, reads, values_in, walk, writes
from neurosim.hardware.program.values import Value, both, constant, equal, less, select
from neurosim.hardware.verilog.blocks import ALWAYS, Block, Layout, ceil_divide, offset_from
from neurosim.hardware.verilog.schedule import BlockSchedule, RecurrenceError, ancestors
from neurosim.hardware.verilog.timing import Route, RouteBranch, RouteCall, RouteJump, RouteLoop

_STRAIGHT_KINDS = "assign", "add", "note"
"""The kinds of statement that neither branch nor loop."""


class _LoopNest(NamedTuple):
    """A loop that may become a pipeline.

    If the loop goes over the units of a layer, and holds one loop along each unit's row, then `row`
    is that inner loop. `opening` and `closing` are the statements before and after it. For any
    other loop, `row` is the loop itself.
    """

    loop: Statement
    opening: list[Statement]
    row: Statement
    closing: list[Statement]

    @classmethod
    def of(cls, loop: Statement) -> _LoopNest:
        """Find the parts of a counted loop."""
        inner = [place for place, each in enumerate(loop.body) if each.kind == "for"]
        if len(inner) == 1 and loop.detail == "layer":
            [place] = inner
            return cls(loop, loop.body[:place], loop.body[place], loop.body[place + 1 :])
        return cls(loop, [], loop, [])

    @property
    def is_nested(self) -> bool:
        """Whether there are two loops, one inside the other."""
        return self.row is not self.loop

    @property
    def can_overlap_turns(self) -> bool:
        """Whether a turn may start before the turns ahead of it have ended."""
        statements = [*self.opening, *self.row.body, *self.closing]
        if any(each.kind not in (*_STRAIGHT_KINDS, "if") for each in walk(statements)):
            return False
        stored = [target for each in walk(statements) for target in each.targets if target.shape]
        if len(set(stored)) < len(stored):  # A memory has only one write port.
            return False
        # A turn must not read what an earlier turn has yet to store. Along a row, none does.
        independent = writes(self.row.body) if self.row.detail == "row" else set()
        if reads(statements).intersection(stored) - independent:
            return False
        if not self.is_nested:
            return True
        # The opening runs in every turn of the row, so it may change only local variables.
        opening_is_local = not any(target.life for target in writes(self.opening))
        return opening_is_local and self.row.values[1].is_constant


class Machine:
    """Builds the blocks of a core's state machine.

    Parameters
    ----------
    statements : list of Statement
        The statements of a step. The machine finds in them the memories that need several lanes.
    lanes : int
        How many elements of a row the core takes in each cycle.

    Attributes
    ----------
    blocks : list of Block
        All blocks that have been built.
    layouts : dict of Storage to Layout
        The layout of each memory that has several lanes.
    live : set of Storage
        After `finish`, the variables and memories on which some output depends.
    """

    def __init__(self, statements: list[Statement], lanes: int) -> None:
        self.lanes = lanes
        self.blocks: list[Block] = []
        self.live: set[Storage] = set()
        loops = [each for each in walk(statements) if each.kind in ("for", "while")]
        self.layouts = {
            memory: Layout(memory, lanes)
            for loop in loops
            if loop.kind == "for"
            for memory in self._wide_memories(loop)
        }
        # A loop of one turn can join the block around it. That keeps its values in chains of
        # registers, which pays only if every loop is so short.
        self._merged_loops = set(loops) if all(map(self._has_one_turn, loops)) else set()
        # Where "break" and "continue" go, and where a "leave" of each scope goes.
        self._jump_targets: dict[str | Statement, Block] = {}
        self._route: Route = []
        self._name = "step"

    def new_block(self) -> Block:
        """Return an empty block that nothing leads to yet."""
        self.blocks.append(Block(self._name, self.layouts))
        return self.blocks[-1]

    def build(self, statements: list[Statement], name: str, end: Block) -> tuple[Block, Route]:
        """Build blocks that run statements and go on to `end`. Return the first, and the route."""
        self._name = name
        first = self.new_block()
        return first, self._build_between(first, statements, end)

    def finish(
        self, outputs: Iterable[Storage], kept: Collection[Block]
    ) -> dict[Block, BlockSchedule]:
        """Drop all that no output depends on, and schedule the other blocks.

        The `kept` blocks are empty ones, which only mark where the machine starts and ends.
        """
        self.live = self._needed_by(outputs)
        for block in self.blocks:
            if block not in kept and block.branches and block.condition.is_constant:
                taken = block.successors[0 if block.condition.low else 1]
                block.successors, block.condition = [taken], ALWAYS

        def first_useful(block: Block) -> Block:
            while not (block in kept or block.results(self.live) or block.successors == [block]):
                block = block.successors[0]
            return block

        reached = list(kept)
        for block in reached:  # The list grows as the loop goes through it.
            block.successors = list(map(first_useful, block.successors))
            reached += [each for each in dict.fromkeys(block.successors) if each not in reached]
        useful = [block for block in self.blocks if block in reached and block not in kept]
        return {block: BlockSchedule(block, self.live) for block in useful}

    def _needed_by(self, outputs: Iterable[Storage]) -> set[Storage]:
        """Return some outputs, and all variables and memories on which they depend."""
        live, known = set(outputs), -1
        while len(live) > known:
            known = len(live)
            for block in self.blocks:
                needed = ancestors(block.results(live))
                live |= {value.detail for value in needed if value.kind in ("variable", "word")}
        return live

    def _enter(self, block: Block) -> None:
        """Make a block the present one, which the next statements join."""
        self._block = block
        self._route.append(block)

    def _go_on_to(self, block: Block) -> None:
        """End the present block, and let another follow it."""
        self._block.successors = [block]
        self._enter(block)

    def _build_between(self, first: Block, statements: list[Statement], end: Block) -> Route:
        """Build statements from the block `first` to the block `end`, and return their route."""
        outer, self._route = self._route, []
        self._enter(first)
        self._add(statements)
        self._block.successors = [end]
        inner, self._route = self._route, outer
        return inner

    def _add(self, statements: list[Statement]) -> None:
        """Add statements to the present block, and start new blocks where they are needed."""
        for statement in statements:
            if self._touches_pending_store(statement):
                self._go_on_to(self.new_block())
            if statement.kind == "note" and not statement.detail.is_formula:
                self._name = statement.detail.name
                if not self._block.assigned:
                    self._block.name = self._name
            match statement.kind:
                case "assign" | "add" | "note":
                    self._block.add([statement])
                case "together":  # It holds stores to the lanes of one word.
                    self._block.add(statement.body)
                case "if":
                    self._add_branch(statement)
                case "for" if statement in self._merged_loops:
                    self._add_only_turn(statement)
                case "for":
                    self._add_counted_loop(statement)
                case "while":
                    self._add_while(statement)
                case "scope":
                    self._add_scope(statement)
                case _:
                    self._add_jump(statement)
                    return

    def _touches_pending_store(self, statement: Statement) -> bool:
        """Tell whether a statement uses a memory that the present block writes only at its end."""
        if statement not in self._merged_loops:  # Any body gets blocks of its own.
            statement = Statement("", statement.values, statement.targets)
        touched = reads([statement]) | writes([statement])
        return not touched.isdisjoint(self._block.stores)

    def _add_jump(self, jump: Statement) -> None:
        """Add a ``break``, a ``continue``, or the ``leave`` of a function that returns early."""
        target = self._jump_targets[jump.detail or jump.kind]
        self._block.successors = [target]
        self._route.append(RouteJump(target))
        self._block = Block("unreached", self.layouts)

    def _add_scope(self, scope: Statement) -> None:
        """Add the body of an inlined function that may return early."""
        end = self._jump_targets[scope] = self.new_block()
        outer, self._route = self._route, []
        self._add(scope.body)
        self._route = [*outer, RouteCall(self._route, end)]
        self._go_on_to(end)

    def _add_branch(self, statement: Statement) -> None:
        """Add an ``if``, with blocks for each side unless its condition is constant."""
        deciding = self._block
        holds = deciding.value(statement.values[0])
        if holds.is_constant:
            self._add(statement.body if holds.low else statement.other)
            return
        if_set, otherwise, end = self.new_block(), self.new_block(), self.new_block()
        deciding.condition, deciding.successors = holds, [if_set, otherwise]
        sides = [
            self._build_between(if_set, statement.body, end),
            self._build_between(otherwise, statement.other, end),
        ]
        self._route.append(RouteBranch(sides, statement.detail))
        self._enter(end)

    def _add_while(self, loop: Statement) -> None:
        """Add an endless loop. Flattening has moved its test into its body, as a ``break``."""
        head, end = self.new_block(), self.new_block()
        self._block.successors = [head]
        body = self._build_loop_body(head, loop.body, head, end)
        self._route.append(RouteLoop(body, loop, head, end))
        self._enter(end)

    def _build_loop_body(
        self, first: Block, body: list[Statement], again: Block, end: Block
    ) -> Route:
        """Build a loop's body, in which ``continue`` goes to `again` and ``break`` to `end`."""
        outer = dict(self._jump_targets)
        self._jump_targets |= {"continue": again, "break": end}
        route = self._build_between(first, body, again)
        self._jump_targets = outer
        return route

    def _has_one_turn(self, loop: Statement) -> bool:
        """Tell whether a loop ends after one word of its rows, or after its only unit."""
        if loop.kind != "for" or not all(end.is_constant for end in loop.values):
            return False
        if any(each.kind not in (*_STRAIGHT_KINDS, "if", "for") for each in walk(loop.body)):
            return False
        start, stop = (end.low for end in loop.values)
        return 0 < stop - start <= (self.lanes if self._wide_memories(loop) else 1)

    def _add_only_turn(self, loop: Statement) -> None:
        """Add a loop of one turn to the present block."""
        if self._wide_memories(loop):
            self._block.add_lanes(loop, constant(0), self.lanes, ALWAYS)
        else:
            self._block.assign(loop.targets[0], loop.values[0])
            self._add(loop.body)

    def _add_counted_loop(self, loop: Statement) -> None:
        """Add a ``for``: as one pipelined block if possible, and else as blocks that repeat."""
        [counter], before = loop.targets, self._block
        start, stop = map(before.value, loop.values)
        lowest, highest = max(stop.low - 1, start.low), max(stop.high - 1, start.low)
        last = Storage(f"{counter.name}_last", lowest, highest)
        before.assign(counter, start)
        before.assign(last, stop - 1)
        first = self._pipeline(_LoopNest.of(loop), before, last.read())
        end = self.new_block()
        if first:
            first.successors = [end]
            first.turns_vary = not (start.is_constant and stop.is_constant)
            self._route.append(first)
        else:
            first, again = self.new_block(), self.new_block()
            again.condition = again.value(equal(counter.read(), last.read()))
            again.assign(counter, again.value(counter.read() + 1))
            again.successors = [end, first]
            body = self._build_loop_body(first, loop.body, again, end)
            self._route.append(RouteLoop(body, loop, again, end, turns=stop.high - start.low))
        before.condition, before.successors = before.shared(less(start, stop)), [first, end]
        self._enter(end)

    def _pipeline(self, nest: _LoopNest, before: Block, last: Value) -> Block | None:
        """Return a loop as a block that starts a turn in each cycle, or None if it cannot be one.

        Each turn takes one word of a row. The block `before` starts the counters, and `last` is the
        last value of the outer loop's counter.
        """
        if not nest.can_overlap_turns:
            return None
        block, row = Block(self._name, self.layouts), nest.row
        lanes = self.lanes if self._wide_memories(row) else 1
        block.turns = ceil_divide(row.values[1].high - row.values[0].low, lanes)
        [counter] = row.targets
        if lanes > 1:
            counter = Storage(f"{counter.name}_word", 0, block.turns - 1)
        is_outer_counter = counter in nest.loop.targets
        word = block.value(counter.read())
        ends_row = block.value(equal(word, last if is_outer_counter else block.turns - 1))

        block.add(nest.opening)
        for variable in writes(nest.opening) & writes(row.body):
            # A sum takes its starting value only with a row's first word, and is carried after it.
            restarted = select(equal(word, 0), block.assigned[variable], variable.read())
            block.assigned[variable] = block.shared(restarted)
        if lanes > 1:
            block.add_lanes(row, word, lanes, ends_row)
        else:
            block.add(row.body)

        next_word = word + 1
        if nest.is_nested:
            block.last_turn = _close_row(block, nest, ends_row, last)
            if (counter.high + 1).bit_count() > 1:  # Otherwise the counter wraps by itself.
                next_word = select(ends_row, 0, next_word)
        else:
            block.last_turn = ends_row
        block.assign(counter, next_word)

        try:
            BlockSchedule(block, {*block.assigned, *block.stores})
        except RecurrenceError:
            return None
        block.names.setdefault(ends_row, f"{block.name}_row_ends")
        block.names.setdefault(block.last_turn, f"{block.name}_ends")
        if not is_outer_counter:
            before.assign(counter, constant(0))
        self.blocks.append(block)
        return block

    def _wide_memories(self, loop: Statement) -> set[Storage]:
        """Return the memories of which a loop along a row can take a whole word in each turn.

        The set is empty if the loop must go element by element.
        """
        [counter], (start, stop) = loop.targets, loop.values
        if loop.detail != "row" or self.lanes == 1 or not stop.is_constant or start.magnitude:
            return set()
        if any(each.kind not in _STRAIGHT_KINDS for each in walk(loop.body)):
            return set()
        # Each access is a memory, with the index of the column.
        stores = [(each.targets[0], each.values[-2]) for each in loop.body if len(each.values) > 1]
        loads = [(v.detail, v.operands[-1]) for v in values_in(loop.body) if v.kind == "load"]
        changing, wide = writes(loop.body) | {counter}, set()
        for memory, column in stores + loads:
            offset = offset_from(column, counter)
            if offset is not None and offset % self.lanes == 0:
                wide.add(memory)
            elif (memory, column) in stores or any(v.detail in changing for v in column.walk()):
                return set()
        return wide


def _close_row(block: Block, nest: _LoopNest, ends_row: Value, last_unit: Value) -> Value:
    """Add what follows each row of a pipelined layer, and return the flag of the very last turn.

    Those statements are computed in every turn. Only what outlasts the turn, such as a store or a
    random draw, waits for the row's last word.
    """
    within_row, [unit_counter] = dict(block.assigned), nest.loop.targets
    for statement in nest.closing:
        outlasts_turn = any(target.life for target in writes([statement]))
        block.add([statement], ends_row if outlasts_turn else ALWAYS)
    unit = block.value(unit_counter.read())
    lasting = {variable: new for variable, new in block.assigned.items() if variable.life}
    block.assigned = within_row | lasting
    last_turn = block.value(both(ends_row, equal(unit_counter.read(), last_unit)))
    block.assign(unit_counter, unit + ends_row)
    block.turns *= nest.loop.values[1].high
    return last_turn
