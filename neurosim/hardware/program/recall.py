"""Whether a step that learns needs a decision of its own for its answer, and how that is undone.

The answer is always that of a prediction. A decision that never looks at the target gives it
anyway. Any other is first asked as in a prediction, and then again with the target, for the rule.
"""

from contextlib import ExitStack
from typing import Any, NamedTuple

from neurosim.hardware.program.calls import Calls
from neurosim.hardware.program.memories import Memories
from neurosim.hardware.program.pruning import prune
from neurosim.hardware.program.statements import (
    Function,
    Statement,
    Storage,
    Writer,
    changed_by,
    reads,
)
from neurosim.hardware.program.values import constant
from neurosim.hardware.program.views import Layer
from neurosim.parts.fields import RECALL, Life


class _Trial(Calls):
    """Calls that share no function with the program, and so no range of a parameter either."""

    def __init__(self, memories: Memories, name: str) -> None:
        super().__init__(memories)
        self._name = name

    def _key(self, function: Any, arguments: dict[str, Any]) -> Any:
        return self._name, super()._key(function, arguments)


def heeds_target(memories: Memories, last_target: int) -> bool:
    """Tell whether the decision does anything else when it learns than when it predicts."""
    writer = Writer(Function("trial", ""))
    target = writer.parameter("target", RECALL, last_target)
    winner = _Trial(memories, "any").method(writer, "decision", "decide", Layer("units"), target)
    prune([writer.returning(winner, "winner")])
    return target.detail in reads(writer.function.body)


def disturbed(memories: Memories, forward: list[Statement]) -> list[Storage]:
    """Return what a prediction's decision changes of the state, or of the `forward` results."""
    writer, trial = Writer(Function("trial", "")), _Trial(memories, "recall")
    trial.method(writer, "decision", "decide", Layer("units"), constant(RECALL))
    changed, results = changed_by(writer.body), changed_by(forward)
    return [
        memory
        for memory in memories.made.values()
        if memory in changed and (memory.life is Life.STATE or memory in results)
    ]


class Backup(NamedTuple):
    """A memory, and the copy from which it is put back."""

    memory: Storage
    copy: Storage

    @classmethod
    def of(cls, writer: Writer, memory: Storage) -> "Backup":
        """Copy a memory as it is now."""
        copy = Storage(
            f"{memory.name}_backup", memory.low, memory.high, memory.signal, memory.shape
        )
        if memory.shape:  # No array lies on the stack.
            copy.life, copy.start = Life.SCRATCH, memory.start * 0
        _copy(writer, memory, copy)
        return cls(memory, copy)

    def restore(self, writer: Writer) -> None:
        """Put the memory back."""
        _copy(writer, self.copy, self.memory)


def _copy(writer: Writer, source: Storage, target: Storage) -> None:
    with ExitStack() as loops:
        indices = [loops.enter_context(writer.count("k", size)) for size in source.shape]
        writer.assign(target, *indices, source.read(*indices))
