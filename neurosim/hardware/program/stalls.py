"""Telling firmware that learning has stalled: wrong answers have stopped changing any weight."""

import numpy as np

from neurosim.hardware.program.statements import Storage, Writer
from neurosim.hardware.program.values import Value, both, equal, maximum, minimum, select
from neurosim.learners.online import STALLED_ERRORS
from neurosim.parts.fields import Life


class StallWatch:
    """Counts the wrong answers since a weight last changed.

    Parameters
    ----------
    holds_updates : bool
        Whether the rule may hold its updates back for a batch. Wrong answers then prove nothing
        until the batch is applied, so the count takes its last step only at that moment.

    Attributes
    ----------
    changed : Storage
        A flag that the latest step changed a weight.
    idle : Storage
        The count. Learning has stalled when it is at the top of its range.
    """

    errors = STALLED_ERRORS

    def __init__(self, holds_updates: bool) -> None:
        self._holds_updates = holds_updates
        self.changed = _member("changed", 1, "1 if the latest learning step changed a weight")
        most = self.errors + 1 if holds_updates else self.errors
        self.idle = _member("idle_errors", most, "the wrong answers since a weight last changed")

    def count(self, writer: Writer, is_wrong: Value, is_applied: Value) -> None:
        """Write the update of the count, which follows each call of the learning rule."""
        idle = self.idle.read()
        count = minimum(idle + is_wrong, self.errors)
        if self._holds_updates:
            count = writer.named("count", maximum(idle, count))
            count = select(both(is_applied, equal(count, self.errors)), self.idle.high, count)
        writer.assign(self.idle, select(self.changed.read(), 0, count))


def _member(name: str, most: int, comment: str) -> Storage:
    """Return a member of the state that starts at zero and goes up to `most`."""
    return Storage(name, 0, most, life=Life.STATE, start=np.array(0), comment=comment)
