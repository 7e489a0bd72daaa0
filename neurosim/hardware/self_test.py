"""What the simulator makes of some rows, for an export's self-test to compare with."""

from typing import Any, NamedTuple

import numpy as np

from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.step import Program
from neurosim.hardware.state import contents
from neurosim.network.growth import trim

MOST_CODES = 5_000_000


class SelfTest(NamedTuple):
    """Rows that are each predicted and then learned.

    Attributes
    ----------
    samples : ndarray of shape (rows, features)
        The input codes.
    targets : ndarray or None
        None if the rows are only predicted.
    predicted, learned : list of int
        The answers of both steps.
    state : dict of Storage to ndarray
        After the last row.
    """

    samples: np.ndarray
    targets: np.ndarray | None
    predicted: list[int]
    learned: list[int]
    state: dict[Storage, np.ndarray]


def simulate(program: Program, test: Any) -> SelfTest:
    """Take a program's network through the rows ``(X, y)``. A classifier needs `y` to learn."""
    if not isinstance(test, tuple | list) or len(test) != 2:
        raise ValueError("test must be a pair (X, y), with y None where there are no labels")
    learns = program.learns and (test[1] is not None or not program.classes)
    read, samples, targets, rate = program.model.prepare_replay(
        test[0], test[1] if learns else None, learns
    )
    if read.parts.units.weights.shape != program.model.network_.parts.units.weights.shape:
        raise ValueError("the test rows have a class for which the model has no unit yet")
    if len(samples) * samples.width > MOST_CODES:
        raise ValueError(f"a self-test holds at most {MOST_CODES:,} readings: give fewer rows")
    network, predicted, learned = program.network.copy(), [], []
    codes = network.datapath.copy().load("input", samples[:])
    network.start_pass(0)  # Hardware has no passes, so none ends.
    trim(network)
    for place, row in enumerate(network.formats["input"].decode(codes)):
        generators = network.datapath.memory.copy()
        predicted.append(int(network.answers(network.advance(row, None).winner)))
        network.datapath.memory[:] = generators
        if learns:
            learned.append(
                int(network.answers(network.advance(row, int(targets[place]), rate).winner))
            )
    return SelfTest(codes, targets, predicted, learned, contents(program, network))
