"""The simulator's results on some rows, with which an export's self-test compares its own."""

import warnings
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neurosim.equations.equation import Equation
from neurosim.hardware.logs import SensorLog, sample_rows
from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.step import Program
from neurosim.hardware.state import contents
from neurosim.network.growth import trim
from neurosim.network.network import Network
from neurosim.network.scaling import Samples
from neurosim.network.step import Step
from neurosim.stages.cut import Cut
from neurosim.stages.delay import DelayLine
from neurosim.stages.whole_readings import from_whole, to_whole

SampleRows = (
    tuple[ArrayLike, ArrayLike | None] | tuple[ArrayLike, ArrayLike | None, ArrayLike | None] | Cut
)
"""The rows of a test: ``(X, y)``, or for a window also ``(readings, y, groups)`` or a `Cut`."""
MOST_CODES = 5_000_000
"""The most input values that a self-test holds."""
NOTABLE_SHARE = 0.02
"""The share of the input's range by which rounding a reading may move a code without a warning."""


class SelfTest(NamedTuple):
    """The simulator's results for some rows, each of which is predicted and then learned.

    Attributes
    ----------
    samples : ndarray of shape (rows, features)
        The input codes.
    targets : ndarray or None
        The target of each row, or None if the rows are only predicted.
    predicted, learned : list of int
        The answers of the steps that predict, and of the steps that learn.
    state : dict of Storage to ndarray
        The contents of each memory of the state after the last row.
    calls : dict of str to Counter
        For ``"predict"`` and ``"learn"``, how often all such steps called each equation.
    readings : ndarray or None
        The readings from which ``encode`` must give the `samples`, if the test covers ``encode``.
    log : SensorLog or None
        The log from which ``push`` must give the `samples`, if the test covers ``push``.
    """

    samples: np.ndarray
    targets: np.ndarray | None
    predicted: list[int]
    learned: list[int]
    state: dict[Storage, np.ndarray]
    calls: dict[str, Counter[Equation]]
    readings: np.ndarray | None
    log: SensorLog | None = None

    @property
    def duties(self) -> list[str]:
        """The kinds of step that the test takes for each row."""
        return ["predict", "learn"] if self.learned else ["predict"]


def simulate(program: Program, test: SampleRows, from_readings: bool = False) -> SelfTest:
    """Run a program's network on the rows of a test. Without labels, a classifier only predicts.

    With `from_readings`, the test starts from the readings that firmware would pass, provided
    that the program can encode them. Otherwise it starts from input codes.
    """
    X, y, log = sample_rows(program, test)
    if not from_readings:
        return simulate_samples(program, X, y)
    if log:
        _check_size(log.readings)
    return simulate_samples(program, X, y, "encode" in program.entries)._replace(log=log)


def _check_size(rows: np.ndarray) -> None:
    """Refuse more rows than a self-test's source file should hold."""
    if rows.size > MOST_CODES:
        raise ValueError(f"a self-test holds at most {MOST_CODES:,} readings: give fewer rows")


def simulate_samples(
    program: Program, X: ArrayLike, y: ArrayLike | None, encodes: bool = False
) -> SelfTest:
    """Run a program's network on samples as the learner takes them, with no window to cut them.

    With `encodes`, the samples are first rounded to the readings that firmware would pass.
    """
    learns = program.learns and (y is not None or not program.takes_target)
    _, samples, targets, rate = program.model.prepare_replay(X, y if learns else None, learns)
    _check_size(samples.X)
    network = program.network.copy()
    codes = network.datapath.copy().load("input", samples[:][:, : network.parts.inputs.width])
    readings = None
    if encodes:
        readings, codes = _as_passed(program, samples, codes)
    network.start_pass(
        0
    )  # Hardware has no epochs, so no batch is ever cut short by the end of one.
    trim(network)

    target_codes = targets
    if program.is_regressor and learns:
        # Hardware takes codes. Cast first, so that no step draws a random number for its target.
        target_codes = network.datapath.copy().load("target", targets)
        targets = network.formats["target"].decode(target_codes)

    predicted: list[int] = []
    learned: list[int] = []
    calls: dict[str, Counter[Equation]] = {"predict": Counter(), "learn": Counter()}
    has_delay_line = isinstance(program.stage, DelayLine)
    for place, row in enumerate(network.formats["input"].decode(codes)):
        # Each step moves a delay line on, so there a row that is learned is not also predicted.
        if not (learns and has_delay_line):
            answer, step = _predict(program, network, row)
            predicted.append(answer)
            calls["predict"] += step.counts
        if learns:
            answer, prediction = _predict(program, network.copy(), row)
            learned.append(answer)
            calls["learn"] += network.advance(row, targets[place].item(), rate).counts
            if program.decides_again:
                calls["learn"] += prediction.decision_counts
            if has_delay_line:
                calls["predict"] += prediction.counts
    state = contents(program, network)
    return SelfTest(codes, target_codes, predicted, learned, state, calls, readings)


def _predict(program: Program, network: Network, row: np.ndarray) -> tuple[int, Step]:
    """Predict one row, and return the answer and the step. The generators stay as they were."""
    generators = network.datapath.memory.copy()
    step = network.advance(row, None)
    network.datapath.memory[:] = generators
    answer: Any = step.output if program.is_regressor else network.answers(step.winner)
    return int(answer), step


def _as_passed(
    program: Program, samples: Samples, codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the readings that firmware would pass for some samples, and their input codes.

    Warn if these are far from `codes`, which the samples have before they are rounded to readings.
    """
    network, powers = program.network, program.reading_powers
    readings = to_whole(samples.X[:, : len(powers)], powers)
    scaled = network.blueprint.scaler(from_whole(readings, powers))
    passed = network.datapath.copy().load("input", scaled)
    moved = abs(passed.astype(np.int64) - codes)
    if moved.max() > max(1, NOTABLE_SHARE * 2 ** program.formats["input"].bits):
        row, column = np.unravel_index(moved.argmax(), moved.shape)
        warnings.warn(
            f"Row {row} has the reading {samples.X[row, column]} in column {column}, which "
            f"firmware passes as {readings[row, column]}, so its code is {passed[row, column]} "
            f"and not {codes[row, column]}. Train on rows with as many decimals, and subtract any "
            "large offset, since a reading must fit 32 bits.",
            stacklevel=5,
        )
    return readings, passed
