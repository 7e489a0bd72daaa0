"""The ranges of variables whose values are fed back by loops and calls.

One reading of the source cannot find such a range, since a later statement may widen it. So the
whole program is translated again and again, with the same `Bounds`, until no range widens.
"""

from collections.abc import Hashable
from dataclasses import dataclass

from neurosim.hardware.program.values import Value

ENDLESS = 2**31 - 2**16
"""How many turns are assumed for a loop without a known end, and how many steps for a device."""
INT64 = -(2**63) + 1, 2**63 - 1
_MOST_GROWTHS = 32
"""A range that has widened this often is taken to feed itself, by way of other variables."""


@dataclass
class _Bound:
    """One range: that of the values seen, and how far `down` and `up` a loop may take them."""

    low: int
    high: int
    down: int = 0
    up: int = 0
    growths: int = 0

    @property
    def ends(self) -> tuple[int, int]:
        """The least and the greatest value, within 64 bits."""
        least, greatest = INT64
        return max(self.low - self.down, least), min(self.high + self.up, greatest)


class Bounds:
    """A range for each variable, which only ever widens.

    Attributes
    ----------
    changed : bool
        Whether any range has widened since the caller last cleared this flag.
    """

    def __init__(self) -> None:
        self._bounds: dict[Hashable, _Bound] = {}
        self.changed = False

    def take(self, key: Hashable, value: Value, turns: int = 0) -> tuple[int, int]:
        """Widen the range of the variable `key` to hold a value, and return that range.

        If the value is computed from the variable itself, as in ``n += 1``, `turns` says how often
        that may happen. The range then grows by so many times the growth of one turn.
        """
        bound = self._bounds.setdefault(key, _Bound(value.low, value.high))
        before = low, high = bound.ends
        if turns or bound.growths > _MOST_GROWTHS:
            turns = turns or ENDLESS
            bound.down = max(bound.down, (low - value.low) * turns)
            bound.up = max(bound.up, (value.high - high) * turns)
        else:
            bound.low, bound.high = min(bound.low, value.low), max(bound.high, value.high)
        if bound.ends != before:
            bound.growths += 1
            self.changed = True
        return bound.ends
