"""Counting the clock cycles that a step takes, at worst and typically.

While the machine builds its blocks, it also records a *route*: the blocks in the order in which
they run, nested in the branches and loops that they came from. `Timing` finds its longest way.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from neurosim.hardware.program.entries import LEARNING
from neurosim.hardware.program.statements import Statement, walk, writes
from neurosim.hardware.program.step import Program
from neurosim.hardware.verilog.blocks import Block, ceil_divide, width
from neurosim.hardware.verilog.schedule import BlockSchedule

TYPICAL_CORRECTIONS = 2
"""When a perceptron errs, two units are usually wrong: the target's, and the one that fired."""

Exits = dict[Block | None, int]
"""The most cycles until a route jumps to each block. None stands for reaching the route's end."""


class RouteBranch(NamedTuple):
    """Two routes, of which one runs. `detail` is that of the ``if`` statement."""

    sides: Sequence[Route]
    detail: object


class RouteLoop(NamedTuple):
    """The `body` of a loop. ``continue`` goes to `again`, and ``break`` to `end`."""

    body: Route
    statement: Statement
    again: Block
    end: Block
    turns: int = 1


class RouteCall(NamedTuple):
    """The `body` of an inlined function, whose early ``return`` jumps to `end`."""

    body: Route
    end: Block


class RouteJump(NamedTuple):
    """A ``break``, a ``continue`` or an early ``return``."""

    target: Block


RoutePart = Block | RouteBranch | RouteLoop | RouteCall | RouteJump
Route = list[RoutePart]


@dataclass
class Timing:
    """Finds the longest way along a route.

    Attributes
    ----------
    program : Program
    schedules : mapping of Block to BlockSchedule
    learns : bool
        Whether to count a step that learns, or one that only predicts.
    is_worst : bool
        Whether searches take their most rounds, or their usual number.
    is_bounded : bool
        This becomes False if the route has a ``while`` from a user's own part. Its rounds are not
        known, and one is counted.
    """

    program: Program
    schedules: Mapping[Block, BlockSchedule]
    learns: bool
    is_worst: bool
    is_bounded: bool = True
    _is_in_learning: bool = False

    def cycles(self, route: Route) -> int:
        """Return the cycles from the start of a route's first block to the end of its last."""
        return max(self._exits(route, 1).values())

    def _exits(self, route: Route, rounds: int) -> Exits:
        """Count the cycles of a route, which a search around it repeats for some `rounds`."""
        exits: Exits = {None: 0}
        for part in route:
            if None in exits:
                before = exits.pop(None)
                own = self._part_exits(part, rounds)
                exits = _longest(exits, {target: before + own[target] for target in own})
        return exits

    def _part_exits(self, part: RoutePart, rounds: int) -> Exits:
        match part:
            case Block():
                return {None: self._block_cycles(part)}
            case RouteJump():
                return {part.target: 0}
            case RouteCall():
                return _ending_at(self._exits(part.body, rounds), part.end)
            case RouteBranch():
                return self._branch_exits(part, rounds)
        return self._loop_exits(part, rounds)

    def _block_cycles(self, block: Block) -> int:
        """Return the cycles of one block, which are 0 if the machine has dropped the block."""
        schedule = self.schedules.get(block)
        return schedule.depth + block.turns if schedule else 0

    def _branch_exits(self, branch: RouteBranch, rounds: int) -> Exits:
        """Count the longer side of a branch. Only whether the step learns is known beforehand."""
        if branch.detail != LEARNING:
            return _longest(*(self._exits(side, rounds) for side in branch.sides))
        learning, predicting = branch.sides
        self._is_in_learning = self.learns
        exits = self._exits(learning if self.learns else predicting, rounds)
        self._is_in_learning = False
        return exits

    def _loop_exits(self, loop: RouteLoop, rounds: int) -> Exits:
        """Count a loop whose every turn but the last runs in full."""
        is_counted = loop.statement.kind == "for"
        turns = loop.turns if is_counted else self._while_rounds(loop.statement)
        if is_counted and not loop.statement.values[0].is_constant:
            # A scan that resumes where it stopped shares its turns among the search's rounds.
            turns = ceil_divide(turns, rounds)
        inner_rounds = turns if _calls(loop.statement, "next_wrong") else 1
        exits = _ending_at(self._exits(loop.body, inner_rounds), loop.again)
        full_turn = exits.pop(None, 0)
        if is_counted:
            full_turn += self._block_cycles(loop.again)
            exits[None] = full_turn
        exits = {target: (turns - 1) * full_turn + last for target, last in exits.items()}
        return _ending_at(exits, loop.end) or {None: full_turn}

    def _while_rounds(self, loop: Statement) -> int:
        """Return how often a ``while`` begins its body, including the round that leaves it."""
        units = self.program.sizes["UNITS"].high
        if _calls(loop, "next_wrong"):  # In a perceptron, each round but the last corrects a unit.
            return 1 + (units if self.is_worst else min(units, TYPICAL_CORRECTIONS))
        if _calls(loop, "next_choice"):  # This is the search of ART.
            if not (self._is_in_learning and self.is_worst):
                return 1
            # After the categories with a wrong label, one round finds none, and in a full memory
            # another takes the highest choice.
            return 2 + (units if self.program.classes else 0)
        for variable in writes(loop.body):
            if variable.name == "logarithm_digits":  # Each round moves its leading one up a bit.
                return width(variable)
        self.is_bounded = False
        return 1


def _calls(loop: Statement, name: str) -> bool:
    """Tell whether a function of this name was inlined into a loop."""
    return any(each.kind == "note" and each.detail.name == name for each in walk(loop.body))


def _longest(*options: Exits) -> Exits:
    """Merge the exits of several ways, and keep the most cycles for each."""
    merged: Exits = {}
    for exits in options:
        for target, cycles in exits.items():
            merged[target] = max(merged.get(target, 0), cycles)
    return merged


def _ending_at(exits: Exits, end: Block) -> Exits:
    """Count a jump to the block `end` as reaching the end of the route."""
    return _longest(*({None if target is end else target: exits[target]} for target in exits))
