"""The parts of a novelty detector: prototypes of what is normal, an alarm, and their rule."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from neurosim.datapath.datapath import Datapath
from neurosim.equations.equation import equation
from neurosim.equations.terms import Term, greatest, maximum
from neurosim.jit.inlining import inlined
from neurosim.jit.primitives import first_least
from neurosim.parts.attract_repel import move
from neurosim.parts.fields import Learned, Number, Path, Scratch, State, Total, Wire
from neurosim.parts.format_roles import FAR_AWAY, Ceiling, Nearest
from neurosim.parts.reserve import UnitsWithReserve
from neurosim.parts.resonance import commit
from neurosim.parts.signals import input_, output, weight
from neurosim.sentences import counted

REACH = 3
"""A feature is far if it is outside its learned range by this many times that range's width."""
NEAR, FAR, SATURATED = range(3)
"""Where a sample lies. A saturated feature was clipped, so it may really be at any distance."""
KEPT = 16
"""How many of a block's greatest distances are kept. With more, the threshold would vary less."""
ONE_ALARM = 2**26
"""Expected numbers of alarms are kept as integers, in which this value stands for one alarm."""

measure = inlined(UnitsWithReserve.respond)


class Kept(Nearest, Total):
    """Marks values that learning copies from a signal, and that keep that signal's format."""


class InputLimit(Nearest):
    """Marks the value at which inputs are clipped. A fixed-point format may end before it."""

    def load(self, value: Number, datapath: Datapath) -> Number:
        """Return the limit as the nearest code, or as a float."""
        if datapath.fixed:
            return super().load(np.clip(value, -FAR_AWAY, FAR_AWAY), datapath)
        return np.array(value, datapath.dtype())[()]


@equation(input_.row, input_.row, input_.row)
def is_far(x: Term, low: Term, high: Term) -> Term:
    """Tell whether any x[k] lies beyond its range by more than 3 * (high[k] - low[k])."""
    return greatest(maximum(x - high, low - x) - REACH * (high - low)) > 0


class NormalUnits(NamedTuple):
    """The prototypes of a novelty detector, and what else it knows of normal samples.

    Build the layer with `starting_at`.

    Attributes
    ----------
    weights, outputs, manhattan, waiting, far
        As in `UnitsWithReserve`.
    lows, highs : ndarray of shape (inputs,)
        The least and the greatest value that each feature has had in training.
    threshold : ndarray of shape (1,)
        The greatest distance from the nearest prototype that counts as normal.
    remoteness : ndarray of one int
        Whether the latest sample is `NEAR`, `FAR` or `SATURATED`.
    bottom, top : float
        The values at which inputs are clipped.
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
    far: Annotated[Number, Ceiling(output)] = FAR_AWAY
    manhattan: bool = False

    @classmethod
    def starting_at(cls, prototypes: np.ndarray, units: int, clips: bool) -> "NormalUnits":
        """Return a layer of `units` units, of which the first start at the `prototypes`.

        The others are empty, until a sample fills them. `clips` says whether inputs are clipped to
        the range from 0 to 1.
        """
        weights = np.pad(prototypes, ((0, units - len(prototypes)), (0, 0)))
        return cls(
            weights=weights,
            outputs=np.zeros(units),
            waiting=(np.arange(units) >= len(prototypes)).astype(np.int64),
            lows=weights[0].copy(),
            highs=weights[0].copy(),
            threshold=np.zeros(1),
            remoteness=np.zeros(1, np.int64),
            bottom=0.0 if clips else -math.inf,
            top=1.0 if clips else math.inf,
        )

    def respond(self, path: Path, x: np.ndarray) -> None:
        """Compute every unit's distance, and find whether a reading is far outside its range."""
        measure(self, path, x)  # type: ignore[arg-type]
        self.remoteness[0] = FAR if is_far(path, x, self.lows, self.highs) else NEAR
        for k in range(len(x)):
            if not (x[k] > self.bottom and x[k] < self.top):
                self.remoteness[0] = SATURATED

    def __str__(self) -> str:
        text = f"{counted(len(self.weights), 'distance unit')} (squared Euclidean)"
        return f"{text}, {self.waiting.sum()} of them empty" if self.waiting.any() else text


class Alarm(NamedTuple):
    """The decision logic of a novelty detector, which answers 1 for a novel sample.

    A sample is novel if a feature is far outside its range, or if no prototype is near enough.

    Parameters
    ----------
    allowed : ndarray of shape (1,)
        Working memory for the threshold that the latest sample was compared with, since learning
        may then move the threshold.
    """

    allowed: Annotated[np.ndarray, Wire(output)]

    @property
    def least_wins(self) -> bool:
        """True, since a lower output means a better match."""
        return True

    def decide(self, path: Path, units: NormalUnits, target: int) -> int:
        """Return 1 for a novel sample, and otherwise 0."""
        self.allowed[0] = units.threshold[0]
        return int(is_novel(units))

    def describe(self, units: NormalUnits, winner: int) -> str:
        """Say what the winner means, for a printed `Step`."""
        return f"The sample is {'novel' if winner else 'normal'}, so the winner is {winner}."

    def __str__(self) -> str:
        return "alarm if a sample is far from all prototypes or outside its range"


@inlined
def is_novel(units: NormalUnits) -> bool:
    """Tell whether the latest sample is far outside its range, or too far from every prototype."""
    distance = units.outputs[first_least(units.outputs)]
    return bool(units.remoteness[0] != NEAR or distance > units.threshold[0])


class FollowNormal(NamedTuple):
    """The rule of a novelty detector. Build it with `at`.

    The rule moves the nearest prototype, widens the range of each feature, and sets the threshold
    so that a chosen share of normal samples raise a false alarm.

    A sample's distance is measured before the sample is learned, so it is typical of new samples. A
    further distance exceeds the k-th greatest of n such distances with a chance of k / (n + 1),
    whatever their distribution. So the rule takes samples in blocks, whose length n makes that
    chance the wanted share, and sets the threshold to the k-th greatest distance of each block.
    From block to block k doubles, up to `KEPT`.

    Attributes
    ----------
    greatest : ndarray of shape (KEPT,)
        The greatest distances of the current block, in falling order.
    place : ndarray of one int
        The position in `greatest` of the next threshold, which is k - 1.
    expected : ndarray of one int
        How many alarms the block's samples should have raised so far, times `ONE_ALARM`.
    least : ndarray of shape (1,)
        The lowest allowed threshold. Without it, a long stay in one quiet state would make all
        other normal states look novel.
    share : int
        The wanted share of false alarms, times `ONE_ALARM`.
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
        """Learn a sample as normal. A sample that was clipped only affects the threshold."""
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
        """Return 1 if the latest sample raised an alarm, and otherwise 0."""
        return 1.0 if is_novel(units) else 0.0

    def __str__(self) -> str:
        percent = 100 * self.share / ONE_ALARM
        return f"attract the nearest prototype, and aim at {percent:.2g}% false alarms"


@inlined
def follow_threshold(rule: FollowNormal, units: NormalUnits, distance: Number) -> None:
    """Add a distance to the current block, and move the threshold if the block calls for it."""
    for k in range(len(rule.greatest)):
        if distance > rule.greatest[k]:
            lesser = rule.greatest[k]
            rule.greatest[k] = distance
            distance = lesser
    place, expected = rule.place[0], rule.expected[0] + rule.share
    is_complete = expected + rule.share >= (place + 1) * ONE_ALARM
    # Within a block, the k-th greatest distance only rises. So a rise need not wait for the end.
    if is_complete or rule.greatest[place] > units.threshold[0]:
        units.threshold[0] = max(rule.greatest[place], rule.least[0])
    if is_complete:
        for k in range(len(rule.greatest)):
            rule.greatest[k] = 0
        rule.place[0] = min(2 * place + 1, KEPT - 1)
        rule.expected[0] = 0
    else:
        rule.expected[0] = expected
