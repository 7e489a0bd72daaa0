"""Making a step that learns give the answer that a prediction would give.

If the decision logic never looks at the target, that is so anyway. Any other decision is asked
twice: first as in a prediction, for the answer, and then with the target, for the learning rule.
In between, whatever the first decision changed is put back from a `Backup`.
"""

from collections.abc import Hashable
from contextlib import ExitStack
from types import FunctionType
from typing import NamedTuple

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
from neurosim.hardware.program.views import PartName
from neurosim.parts.fields import RECALL, Life


class _TrialCalls(Calls):
    """Translates calls only to inspect them. They share no function or range with the program."""

    def __init__(self, memories: Memories, name: str) -> None:
        super().__init__(memories)
        self._name = name

    def _key(self, function: FunctionType, arguments: dict[str, object]) -> Hashable:
        """Return a key that no call of the program itself has."""
        return self._name, super()._key(function, arguments)


def depends_on_target(memories: Memories, last_target: int) -> bool:
    """Tell whether the decision logic, with its settings filled in, reads its target."""
    writer = Writer(Function("trial", ""))
    target = writer.parameter("target", RECALL, last_target)
    winner = _TrialCalls(memories, "any").method(
        writer, "decision", "decide", PartName("units"), target
    )
    prune([writer.returning(winner, "winner")])
    return target.detail in reads(writer.function.body)


def changed_by_predicting(memories: Memories, forward: list[Statement]) -> list[Storage]:
    """Return the state and the `forward` results that a prediction's decision changes."""
    writer, trial = Writer(Function("trial", "")), _TrialCalls(memories, "recall")
    trial.method(writer, "decision", "decide", PartName("units"), constant(RECALL))
    changed, results = changed_by(writer.body), changed_by(forward)
    return [
        memory
        for memory in memories.made.values()
        if memory in changed and (memory.life is Life.STATE or memory in results)
    ]


class Backup(NamedTuple):
    """A memory, and the copy from which its contents can be put back."""

    memory: Storage
    copy: Storage

    @classmethod
    def of(cls, writer: Writer, memory: Storage) -> "Backup":
        """Write the statements that copy a memory at this point of the step."""
        copy = Storage(
            f"{memory.name}_backup", memory.low, memory.high, memory.signal, memory.shape
        )
        if memory.shape:  # An array goes into the state's working memory, to keep it off the stack.
            copy.life, copy.start = Life.SCRATCH, memory.start * 0
        _copy(writer, memory, copy)
        return cls(memory, copy)

    def restore(self, writer: Writer) -> None:
        """Write the statements that put the memory's contents back."""
        _copy(writer, self.copy, self.memory)


def _copy(writer: Writer, source: Storage, target: Storage) -> None:
    """Write the statements that copy a variable, or each element of an array."""
    with ExitStack() as loops:
        indices = [loops.enter_context(writer.count("k", size)) for size in source.shape]
        writer.assign(target, *indices, source.read(*indices))
