"""Cutting a block's logic into stages, each of which fits into one cycle of a fast clock.

Delays are counted in units of about one look-up table with its routing.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable

from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.values import Value
from neurosim.hardware.verilog.blocks import Block, width

STAGE_DELAY = 4
"""The longest delay that one stage may have."""
READ_DELAY = 3
"""A block RAM answers one cycle after it gets an address, and this late within that cycle."""
PARITY_DELAY = 3
PRODUCT_STAGES = 2
"""A multiplier has registers for its factors and for its product, and so takes two cycles."""
_WIRING = "constant", "variable", "field", "shift_left", "shift_right", "low_bits", "not"


class RecurrenceError(Exception):
    """A loop cannot start a turn in each cycle, as a turn needs a slow result of the last one."""


def ancestors(values: Iterable[Value]) -> dict[Value, None]:
    """Return some values and all that they are computed from, each after its operands.

    The result is a dictionary because it serves as a set that keeps its order.
    """
    found: dict[Value, None] = {}
    stack = [(value, False) for value in reversed(list(values))]
    while stack:
        value, has_operands_found = stack.pop()
        if has_operands_found:
            found[value] = None
        elif value not in found:
            stack += [(value, True), *((operand, False) for operand in reversed(value.operands))]
    return found


def _delay(value: Value) -> int:
    """Return how long one operation takes, once its operands have arrived."""
    if value.kind in _WIRING:
        return 0
    if value.kind in ("add", "subtract", "less", "equal"):  # A wider carry chain is slower.
        bits = max(map(width, (value, *value.operands)))
        if bits <= 3:
            return 1
        return 2 if bits <= 24 else 3
    if value.kind == "parity":
        return PARITY_DELAY
    return STAGE_DELAY if value.kind in ("multiply", "divide", "modulo") else 1


class BlockSchedule:
    """The stage in which each of a block's values is computed, and each result is written.

    Parameters
    ----------
    block : Block
    live : collection of Storage
        The variables and memories that something reads. Writes to any others are dropped.

    Attributes
    ----------
    is_loop : bool
        Whether the block is a pipelined loop, all of whose stages work at once on different turns.
    values : dict of Value to None
        All values that the block needs, each after its operands.
    stages : dict of Value to int
        The stage in which each value is ready.
    delays : dict of Value to int
        How late within that stage each value is ready.
    issue_stages : dict of Value to int
        The stage in which each memory read takes its address, and each product its factors.
    ports : dict of Value to int
        The number of the read port or the multiplier that each of those values uses.
    steady : set of Value
        The values that stay the same while the block runs, and so need no chain of registers.
    write_stages : dict of Storage to int
        The stage in which each variable or memory is written.
    depth : int
        The number of the last stage.
    """

    def __init__(self, block: Block, live: Collection[Storage]) -> None:
        self.block, self.is_loop = block, block.last_turn is not None
        self.values = ancestors(block.results(live))
        written = {variable: new for variable, new in block.assigned.items() if variable in live}
        carried = {
            read: written[read.detail]
            for read in self.values
            if self.is_loop and read.kind == "variable" and read.detail in written
        }
        self._uncuttable = self._recurrences(carried)
        if block.last_turn is not None:  # The first stage must know whether to start another turn.
            self._uncuttable |= set(ancestors([block.last_turn]))
        self._place_with_carried(carried)

        self.write_stages = {variable: self._ready([new]) for variable, new in written.items()}
        self.write_stages |= {read.detail: stage for read, stage in self._carried_stages.items()}
        for memory in block.stores:
            if memory in live:
                self.write_stages[memory] = self._ready(block.sources(memory))
        decided = 0 if block.condition.is_constant else self._ready([block.condition])
        self.depth = max([decided, *self.write_stages.values()])
        if not self.is_loop:
            self.write_stages = dict.fromkeys(self.write_stages, self.depth)

    def _recurrences(self, carried: dict[Value, Value]) -> set[Value]:
        """Return the values on a way from a carried register back to itself.

        Such a way must fit into one cycle, so no memory read and no multiplier may lie on it.
        """
        sources = {read: set(ancestors([new])) for read, new in carried.items()}
        for _ in carried:  # A way may also lead through other carried registers.
            for own in sources.values():
                own.update(*(sources[read] for read in carried if read in own))
        found: set[Value] = set()
        for read, own in sources.items():
            dependants = {read}
            for value in self.values:
                if not dependants.isdisjoint(value.operands):
                    dependants.add(value)
            found |= dependants & own
        if any(value.kind in ("word", "product") for value in found):
            raise RecurrenceError
        return found

    def _place_with_carried(self, carried: dict[Value, Value]) -> None:
        """Place all values, so that each carried register is read in the stage that writes it.

        A register is *carried* if one turn of a loop writes it and the next reads it, as with a
        running sum. `carried` maps each such read to the register's new value.
        """
        self._carried_stages = dict.fromkeys(carried, 0)
        for _ in range(len(carried) + 2):
            self._place_all()
            needed = {
                read: max(self.stages[new], self._carried_stages[read])
                for read, new in carried.items()
            }
            if needed == self._carried_stages:
                return
            self._carried_stages = needed
        raise RecurrenceError

    def _place_all(self) -> None:
        """Give each value the earliest stage that it can have."""
        self.stages: dict[Value, int] = {}
        self.delays: dict[Value, int] = {}
        self.issue_stages: dict[Value, int] = {}
        self.ports: dict[Value, int] = {}
        self.steady: set[Value] = set()
        self._ports_taken: Counter[Hashable] = Counter()
        for value in self.values:
            if value.kind == "product":
                self.stages[value], self.delays[value] = self._issue(value) + PRODUCT_STAGES, 1
            elif value.kind == "word":
                self.stages[value], self.delays[value] = self._issue(value) + 1, READ_DELAY
            else:
                self._place_logic(value)

    def _issue(self, value: Value) -> int:
        """Give a read its port, or a product its multiplier, and return the stage that uses it.

        In a loop all stages work at once, so each use needs a port of its own. In any other block
        the stages take turns, and two reads of one memory are put into different stages.
        """
        memory = value.detail  # This is None for a product.
        stage = self._ready(value.operands)
        while value.kind == "word" and self._ports_taken[memory, stage]:
            stage += 1
        rivals = memory if self.is_loop else (memory, stage)
        self.issue_stages[value], self.ports[value] = stage, self._ports_taken[rivals]
        self._ports_taken[rivals] += 1
        return stage

    def _place_logic(self, value: Value) -> None:
        """Put an operation into its operands' stage if there is time left, or else the next."""
        delay = _delay(value)
        # No register may cut a recurrence, but one may come before it.
        cuttable = [each for each in value.operands if not {each, value} <= self._uncuttable]
        stage = max(self._ready(value.operands, 0), self._ready(cuttable, delay))
        self.delays[value] = delay + self._arrival(value.operands, stage)
        self.stages[value] = max(stage, self._carried_stages.get(value, 0))
        if value not in self._carried_stages and self.steady.issuperset(value.operands):
            self.steady.add(value)

    def _arrival(self, values: Iterable[Value], stage: int) -> int:
        """Return how late within a stage the last of some values is ready."""
        in_stage = (value for value in values if self.stages[value] == stage)
        return max((self.delays[value] for value in in_stage), default=0)

    def _ready(self, values: Collection[Value], delay: int = 1) -> int:
        """Return the first stage in which some values are ready, with time left for a `delay`."""
        stage = max((self.stages[value] for value in values), default=0)
        arrival = self._arrival(values, stage)
        is_too_late = delay > 0 and arrival > 0 and arrival + delay > STAGE_DELAY
        return stage + 1 if is_too_late else stage
