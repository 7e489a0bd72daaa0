"""Telling firmware that wrong answers no longer change any weight."""

import numpy as np

from neurosim.hardware.program.statements import Storage, Writer
from neurosim.hardware.program.values import Value, both, equal, maximum, minimum, select
from neurosim.learners.online import STALLED_ERRORS
from neurosim.parts.fields import Life


class StallWatch:
    """A flag that a weight has changed, and the count of errors since one last did.

    Learning has stalled when the count is at the top of its range.

    Parameters
    ----------
    holds_updates : bool
        Whether the rule may hold its updates back for a batch. Its errors then show nothing until
        the batch is applied, so the count takes a last step only then.
    """

    errors = STALLED_ERRORS

    def __init__(self, holds_updates: bool) -> None:
        self._holds_updates = holds_updates
        self.changed = _member("changed", 1, "whether the latest step changed a weight")
        most = self.errors + 1 if holds_updates else self.errors
        self.idle = _member("idle_errors", most, "the errors in a row that changed no weight")

    def count(self, writer: Writer, is_wrong: Value, is_applied: Value) -> None:
        """Write what follows a step of the rule."""
        idle = self.idle.read()
        count = minimum(idle + is_wrong, self.errors)
        if self._holds_updates:
            count = writer.named("count", maximum(idle, count))
            count = select(both(is_applied, equal(count, self.errors)), self.idle.high, count)
        writer.assign(self.idle, select(self.changed.read(), 0, count))


def _member(name: str, most: int, comment: str) -> Storage:
    return Storage(name, 0, most, life=Life.STATE, start=np.array(0), comment=comment)
