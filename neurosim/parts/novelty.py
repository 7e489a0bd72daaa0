"""The parts of a novelty detector: prototypes of what is normal, an alarm, and their rule."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from neurosim.datapath.datapath import Datapath
from neurosim.equations.equation import equation
from neurosim.equations.terms import Term, greatest, maximum
from neurosim.jit.inlining import inlined
from neurosim.jit.primitives import first_least
from neurosim.parts.attract_repel import move
from neurosim.parts.fields import Learned, Number, Path, Scratch, State, Total, Wire
from neurosim.parts.format_roles import Ceiling, Nearest
from neurosim.parts.reserve import UnitsWithReserve
from neurosim.parts.resonance import commit
from neurosim.parts.signals import input_, output, weight

REACH = 3
"""A reading is far once it lies so many times the width of its column's range beyond that."""
NEAR, FAR, SATURATED = range(3)
"""Where a sample lies. A saturated reading is at a limit, and so may be any distance beyond it."""
KEPT = 16
"""How many of a block's greatest distances are kept. More would make the threshold steadier."""
ONE_ALARM = 2**26
"""The unit in which a block adds up the alarms that its samples are expected to raise."""

measure = inlined(UnitsWithReserve.respond)


class Kept(Nearest, Total):
    """Values of a signal that learning picks out and keeps, so that they need no other format."""


class InputLimit(Nearest):
    """Where inputs are clipped: at this value, or at the end of a fixed-point format before it."""

    def load(self, value: Any, datapath: Datapath) -> Any:
        """Return the field as compiled code takes it."""
        if datapath.fixed:
            return super().load(np.clip(value, -1e300, 1e300), datapath)
        return np.array(value, datapath.dtype())[()]


@equation(input_.row, input_.row, input_.row)
def is_far(x: Term, low: Term, high: Term) -> Term:
    """Tell whether any x[k] lies beyond its range by more than 3 * (high[k] - low[k])."""
    return greatest(maximum(x - high, low - x) - REACH * (high - low)) > 0


class NormalUnits(NamedTuple):
    """Distance units, with the range of each input and the greatest distance that is normal.

    Build it with `starting_at`.
    """

    weights: Annotated[np.ndarray, Learned(weight, per_unit=True)]
    outputs: Annotated[np.ndarray, Wire(output, per_unit=True)]
    waiting: Annotated[np.ndarray, State(1, per_unit=True, saved_as="unit_waiting")]
    lows: Annotated[np.ndarray, Kept(input_)]
    highs: Annotated[np.ndarray, Kept(input_)]
    threshold: Annotated[np.ndarray, Kept(output)]
    remoteness: Annotated[np.ndarray, Scratch(SATURATED)]
    bottom: Annotated[Number, InputLimit(input_)]
    top: Annotated[Number, InputLimit(input_)]
    far: Annotated[Number, Ceiling(output)] = 1e300
    manhattan: bool = False

    @classmethod
    def starting_at(cls, prototypes: np.ndarray, units: int, clips: bool) -> "NormalUnits":
        """Return so many units, of which those beyond the `prototypes` wait for a sample.

        The inputs may have been clipped to the range from 0 to 1.
        """
        weights = np.pad(prototypes, ((0, units - len(prototypes)), (0, 0)))
        waiting = (np.arange(units) >= len(prototypes)).astype(np.int64)
        ranges = weights[0].copy(), weights[0].copy()
        limits = (0.0, 1.0) if clips else (-math.inf, math.inf)
        remoteness = np.zeros(1, np.int64)
        return cls(weights, np.zeros(units), waiting, *ranges, np.zeros(1), remoteness, *limits)

    def respond(self, path: Path, x: np.ndarray) -> None:
        """Compute every unit's distance, and find whether a reading is far outside its range."""
        measure(self, path, x)  # type: ignore[arg-type]
        self.remoteness[0] = FAR if is_far(path, x, self.lows, self.highs) else NEAR
        for k in range(len(x)):
            if not (x[k] > self.bottom and x[k] < self.top):
                self.remoteness[0] = SATURATED

    def __str__(self) -> str:
        text = f"{len(self.weights)} distance units (euclidean)"
        return f"{text}, {self.waiting.sum()} of them empty" if self.waiting.any() else text


class Alarm(NamedTuple):
    """The answer is 1 if a reading is far outside its range, or if no prototype is near enough.

    Parameters
    ----------
    allowed : ndarray of shape (1,)
        The threshold that the latest sample met, since learning may then move it.
    """

    allowed: Annotated[np.ndarray, Wire(output)]

    @property
    def least_wins(self) -> bool:
        """True: a lower output is a better match."""
        return True

    def decide(self, path: Path, units: NormalUnits, target: int) -> int:
        """Return 1 for a novel sample, and otherwise 0."""
        self.allowed[0] = units.threshold[0]
        return int(is_novel(units))

    def __str__(self) -> str:
        return "alarm above a threshold"


@inlined
def is_novel(units: NormalUnits) -> bool:
    """Tell whether the latest sample is remote, or beyond the threshold."""
    distance = units.outputs[first_least(units.outputs)]
    return bool(units.remoteness[0] != NEAR or distance > units.threshold[0])


class FollowNormal(NamedTuple):
    """Move the nearest prototype, widen the ranges, and set the threshold. Build it with `at`.

    Each distance is measured before its sample is learned, so it is that of a new sample. A further
    one exceeds the k-th greatest of n such distances with a chance of k / (n + 1), whatever their
    distribution. Samples are therefore taken in blocks, each as long as makes that chance the
    wanted one. From block to block k doubles, up to `KEPT`.

    Parameters
    ----------
    greatest : ndarray of shape (KEPT,)
        The greatest distances of this block, in falling order.
    place : ndarray of one int
        The position among those of the next threshold, which is k - 1.
    expected : ndarray of one int
        The alarms that the samples of this block should have raised, in `ONE_ALARM`.
    least : ndarray of shape (1,)
        The lowest threshold. A long stay in one quiet state must not make all others novel.
    share : int
        The wanted share of false alarms, in the same unit.
    """

    greatest: Annotated[np.ndarray, Kept(output)]
    place: Annotated[np.ndarray, State(KEPT - 1)]
    expected: Annotated[np.ndarray, State(KEPT * ONE_ALARM)]
    least: Annotated[np.ndarray, Kept(output)]
    share: int

    @classmethod
    def at(cls, false_alarms: float) -> "FollowNormal":
        """Return the rule for a share of false alarms."""
        place, expected = np.zeros(1, np.int64), np.zeros(1, np.int64)
        share = math.ceil(false_alarms * ONE_ALARM)
        return cls(np.zeros(KEPT), place, expected, np.zeros(1), share)

    def learn(
        self, path: Path, units: NormalUnits, x: np.ndarray, winner: int, target: int, r: Number
    ) -> bool:
        """Take a sample as normal. One that is saturated counts only towards the threshold."""
        nearest = first_least(units.outputs)
        is_first = units.waiting[nearest] == 1
        if not is_first:
            follow_threshold(self, units, units.outputs[nearest])
        if units.remoteness[0] == SATURATED:
            return False
        for k in range(len(x)):
            if is_first or x[k] < units.lows[k]:
                units.lows[k] = x[k]
            if is_first or x[k] > units.highs[k]:
                units.highs[k] = x[k]
        for unit in range(len(units.waiting)):
            if units.waiting[unit] and units.outputs[nearest] > 0:
                commit(path, units.weights[unit], x)
                units.waiting[unit] = 0
                return True
        move(path, units.weights[nearest], 1, r, x)
        return True

    def loss(self, units: NormalUnits, target: int, step: float) -> float:
        """Count an alarm."""
        return 1.0 if is_novel(units) else 0.0

    def __str__(self) -> str:
        return f"attract the nearest, for {100 * self.share / ONE_ALARM:.2g}% false alarms"


@inlined
def follow_threshold(rule: FollowNormal, units: NormalUnits, distance: Number) -> None:
    """Sort a distance in among the greatest, and move the threshold as far as the block shows."""
    for k in range(len(rule.greatest)):
        if distance > rule.greatest[k]:
            lesser = rule.greatest[k]
            rule.greatest[k] = distance
            distance = lesser
    place, expected = rule.place[0], rule.expected[0] + rule.share
    is_complete = expected + rule.share >= (place + 1) * ONE_ALARM
    # The block's own threshold can only rise, so one that is already higher need not wait.
    if is_complete or rule.greatest[place] > units.threshold[0]:
        units.threshold[0] = max(rule.greatest[place], rule.least[0])
    if is_complete:
        for k in range(len(rule.greatest)):
            rule.greatest[k] = 0
        rule.place[0] = min(2 * place + 1, KEPT - 1)
        rule.expected[0] = 0
    else:
        rule.expected[0] = expected
