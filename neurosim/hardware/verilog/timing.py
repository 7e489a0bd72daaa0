"""How many cycles a route through the machine takes, at worst and typically."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from neurosim.hardware.program.statements import Statement, walk, writes
from neurosim.hardware.program.step import LEARNING, Program
from neurosim.hardware.verilog.blocks import Block, width
from neurosim.hardware.verilog.schedule import Schedule

TYPICAL_CORRECTIONS = 2
"""A wrong answer of a perceptron has two wrong units: the target's, and the one that fired."""

Ends = dict[Block | None, int]
"""The most cycles until a jump to each block, and under None until the end of the steps."""


class Branch(NamedTuple):
    """Two lists of steps, of which one runs. A step is a block, or one of these tuples."""

    sides: Sequence[list[Any]]
    detail: Any


class Loop(NamedTuple):
    """Steps that a ``for`` or a ``while`` repeats. `again` and `end` are where its jumps go."""

    steps: list[Any]
    statement: Statement
    again: Block
    end: Block
    turns: int = 1


class Scope(NamedTuple):
    """The steps of a function that may jump to its `end`."""

    steps: list[Any]
    end: Block


class Jump(NamedTuple):
    """A ``break``, a ``continue`` or an early ``return``."""

    target: Block


@dataclass
class Timing:
    """Finds the longest way along a route.

    Attributes
    ----------
    program : Program
    schedules : mapping of Block to Schedule
    learns : bool
        Whether the step is one that learns.
    is_worst : bool
        Whether searches take their most rounds, and not their usual ones.
    is_bounded : bool
        It is cleared by a ``while`` of a user's part, which is counted with one round.
    """

    program: Program
    schedules: Mapping[Block, Schedule]
    learns: bool
    is_worst: bool
    is_bounded: bool = True
    _is_learning: bool = False

    def cycles(self, route: list[Any]) -> int:
        """Return the cycles from a route's first block to the end of its last."""
        return max(self._ends(route, 1).values())

    def _ends(self, steps: list[Any], rounds: int) -> Ends:
        ends: Ends = {None: 0}
        for step in steps:
            if None in ends:
                before = ends.pop(None)
                own = {end: before + cycles for end, cycles in self._step(step, rounds).items()}
                ends = _longest(ends, own)
        return ends

    def _step(self, step: Any, rounds: int) -> Ends:
        match step:
            case Block():
                schedule = self.schedules.get(step)
                return {None: schedule.depth + step.turns if schedule else 0}
            case Jump():
                return {step.target: 0}
            case Scope():
                return _arrived(self._ends(step.steps, rounds), step.end)
            case Branch():
                return self._branch(step, rounds)
        return self._loop(step, rounds)

    def _branch(self, branch: Branch, rounds: int) -> Ends:
        if branch.detail != LEARNING:
            return _longest(*(self._ends(side, rounds) for side in branch.sides))
        self._is_learning = self.learns
        ends = self._ends(branch.sides[0 if self.learns else 1], rounds)
        self._is_learning = False
        return ends

    def _loop(self, loop: Loop, rounds: int) -> Ends:
        is_counted = loop.statement.kind == "for"
        turns = loop.turns if is_counted else self._rounds(loop.statement)
        if is_counted and not loop.statement.values[0].is_constant:
            turns = -(-turns // rounds)  # A scan that resumes shares its turns among the rounds.
        resumes = _calls(loop.statement, "next_wrong")
        ends = _arrived(self._ends(loop.steps, turns if resumes else 1), loop.again)
        turn = ends.pop(None, 0)
        if is_counted:
            turn += self._step(loop.again, 1)[None]
            ends[None] = turn
        ends = {end: (turns - 1) * turn + cycles for end, cycles in ends.items()}
        return _arrived(ends, loop.end) or {None: turn}

    def _rounds(self, loop: Statement) -> int:
        """Return how often a ``while`` begins its body, the time that it leaves included."""
        units = self.program.sizes["UNITS"].high
        if _calls(loop, "next_wrong"):  # Each round but the last corrects a later unit.
            return 1 + (units if self.is_worst else min(units, TYPICAL_CORRECTIONS))
        if _calls(loop, "next_choice"):
            if not (self._is_learning and self.is_worst):
                return 1
            # After the categories with a wrong label, one round finds none, and in a full memory
            # another takes the highest choice.
            return 2 + (units if self.program.classes else 0)
        shifted = [held for held in writes(loop.body) if held.name == "logarithm_digits"]
        if shifted:  # Each round but the last moves the leading one up by a bit.
            return width(shifted[0])
        self.is_bounded = False
        return 1


def _calls(loop: Statement, name: str) -> bool:
    return any(each.kind == "note" and each.detail.name == name for each in walk(loop.body))


def _longest(*options: Ends) -> Ends:
    found: Ends = {}
    for ends in options:
        for end, cycles in ends.items():
            found[end] = max(found.get(end, 0), cycles)
    return found


def _arrived(ends: Ends, block: Block) -> Ends:
    """Count the jumps to a block as the end of the steps."""
    return _longest(*({None if end is block else end: cycles} for end, cycles in ends.items()))
