"""What the simulator makes of some rows, for an export's self-test to compare with."""

import warnings
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neurosim.equations.equation import Equation
from neurosim.hardware.logs import Log, sample_rows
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

Rows = (
    tuple[ArrayLike, ArrayLike | None] | tuple[ArrayLike, ArrayLike | None, ArrayLike | None] | Cut
)
MOST_CODES = 5_000_000
NOTABLE_SHARE = 0.02  # Of the input's range.


class SelfTest(NamedTuple):
    """Rows that are each predicted and then learned.

    Attributes
    ----------
    samples : ndarray of shape (rows, features)
        The input codes.
    targets : ndarray or None
        None if the rows are only predicted.
    predicted, learned : list of int
        The answers of both steps. That of a step that learns is a prediction's too.
    state : dict of Storage to ndarray
        After the last row.
    calls : dict of str to Counter
        How often all steps of ``predict`` and of ``learn`` called each equation.
    readings : ndarray or None
        What ``encode`` takes to give the `samples`, if the test starts there.
    log : Log or None
        What ``push`` takes to give them, if the test starts there.
    """

    samples: np.ndarray
    targets: np.ndarray | None
    predicted: list[int]
    learned: list[int]
    state: dict[Storage, np.ndarray]
    calls: dict[str, Counter[Equation]]
    readings: np.ndarray | None
    log: Log | None = None

    @property
    def duties(self) -> list[str]:
        """What is done with each row."""
        return ["predict", "learn"] if self.learned else ["predict"]


def simulate(program: Program, test: Any, from_readings: bool = False) -> SelfTest:
    """Take a program's network through the rows ``(X, y)``. A classifier needs `y` to learn.

    A test `from_readings` starts from those that firmware would pass, if the program takes any.
    """
    X, y, log = sample_rows(program, test)
    if not from_readings:
        return simulate_samples(program, X, y)
    if log:
        _check_size(log.readings)
    return simulate_samples(program, X, y, "encode" in program.entries)._replace(log=log)


def _check_size(rows: np.ndarray) -> None:
    if rows.size > MOST_CODES:
        raise ValueError(f"a self-test holds at most {MOST_CODES:,} readings: give fewer rows")


def simulate_samples(program: Program, X: Any, y: Any, encodes: bool = False) -> SelfTest:
    """Do the same for rows as the learner takes them, which no window has to cut."""
    learns = program.learns and (y is not None or not program.takes_target)
    _, samples, targets, rate = program.model.prepare_replay(X, y if learns else None, learns)
    _check_size(samples.X)
    network, answers = program.network.copy(), {"predict": list[int](), "learn": list[int]()}
    codes = network.datapath.copy().load("input", samples[:][:, : network.parts.inputs.width])
    readings, codes = _as_passed(program, samples, codes) if encodes else (None, codes)
    calls: dict[str, Counter[Equation]] = {duty: Counter() for duty in answers}
    network.start_pass(0)  # Hardware has no passes, so none ends.
    trim(network)

    given = targets
    if program.is_real and learns:  # Cast first, so that a draw makes no difference to the steps.
        given = network.datapath.copy().load("target", targets)
        targets = network.formats["target"].decode(given)

    is_line = isinstance(program.stage, DelayLine)
    for place, row in enumerate(network.formats["input"].decode(codes)):
        # Each step moves a delay line on, so there a row that is learned is not also predicted.
        if not (learns and is_line):
            answer, step = _predict(program, network, row)
            answers["predict"].append(answer)
            calls["predict"] += step.counts
        if learns:
            answer, recall = _predict(program, network.copy(), row)
            answers["learn"].append(answer)
            calls["learn"] += network.advance(row, targets[place].item(), rate).counts
            if program.decides_again:
                calls["learn"] += recall.decision_counts
            if is_line:
                calls["predict"] += recall.counts
    state = contents(program, network)
    return SelfTest(codes, given, answers["predict"], answers["learn"], state, calls, readings)


def _predict(program: Program, network: Network, row: np.ndarray) -> tuple[int, Step]:
    """Return a row's answer and its step, and put the generators back."""
    generators = network.datapath.memory.copy()
    step = network.advance(row, None)
    network.datapath.memory[:] = generators
    answer: Any = step.output if program.is_real else network.answers(step.winner)
    return int(answer), step


def _as_passed(
    program: Program, samples: Samples, codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the readings that firmware would pass, and the simulator's codes for those."""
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
