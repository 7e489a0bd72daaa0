"""The ranges of variables that loops and calls feed back. The program is read until they settle."""

from dataclasses import dataclass
from typing import Any

from neurosim.hardware.program.values import Value

ENDLESS = 2**31 - 2**16
"""The turns of a loop without a known end, and the steps that a counter of the state must last."""
INT64 = -(2**63) + 1, 2**63 - 1


@dataclass
class _Bound:
    low: int
    high: int
    down: int = 0  # How much further a loop may take it.
    up: int = 0
    growths: int = 0

    @property
    def ends(self) -> tuple[int, int]:
        return max(self.low - self.down, INT64[0]), min(self.high + self.up, INT64[1])


class Bounds:
    """A range for each key, which only ever widens.

    Attributes
    ----------
    changed : bool
        Whether any has widened since this was last cleared.
    """

    def __init__(self) -> None:
        self._bounds: dict[Any, _Bound] = {}
        self.changed = False

    def take(self, key: Any, value: Value, turns: int = 0) -> tuple[int, int]:
        """Return a key's range, with room for a value that is computed from it `turns` times."""
        bound = self._bounds.setdefault(key, _Bound(value.low, value.high))
        before = low, high = bound.ends
        if turns or bound.growths > 32:  # It then feeds itself by way of others.
            turns = turns or ENDLESS
            bound.down = max(bound.down, (low - value.low) * turns)
            bound.up = max(bound.up, (value.high - high) * turns)
        else:
            bound.low, bound.high = min(bound.low, value.low), max(bound.high, value.high)
        bound.growths += bound.ends != before
        self.changed |= bound.ends != before
        return bound.ends
