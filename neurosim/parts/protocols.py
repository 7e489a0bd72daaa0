"""What a network asks of each kind of part. A part need not inherit from these."""

from typing import Any, Protocol, Self

import numpy as np

from neurosim.parts.fields import Number, Path


class Part(Protocol):
    """A `NamedTuple` whose annotations say what its fields are."""

    def _replace(self, *args: Any, **kwargs: Any) -> Self: ...


class Inputs(Part, Protocol):
    """The units that take a sample in."""

    @property
    def width(self) -> int:
        """How many features a sample has."""

    def present(self, path: Path, sample: np.ndarray, /) -> np.ndarray:
        """Return the row ``x`` that the first layer sees."""


class Layer(Part, Protocol):
    """Units with weights."""

    @property
    def weights(self) -> np.ndarray:
        """A learned table with a row for each unit."""

    @property
    def outputs(self) -> np.ndarray:
        """A wire with a value for each unit."""

    def respond(self, path: Path, x: np.ndarray, /) -> None:
        """Fill the outputs."""


class Hidden(Layer, Protocol):
    """A layer whose outputs, of the signal ``activation``, are the next layer's ``x``."""

    @property
    def learns(self) -> bool:
        """Whether it learns. If it does not, neither do the layers before it."""

    @property
    def input_errors(self) -> np.ndarray:
        """A wire of the signal ``input_error``, for the errors of the hidden layer before it."""

    def learn_from(self, path: Path, x: np.ndarray, errors: np.ndarray, rate: Number, /) -> None:
        """Fill `input_errors` and change the weights, given the errors of the outputs."""


class Growing(Layer, Protocol):
    """A layer to which learning adds units, each of some class."""

    @property
    def labels(self) -> np.ndarray:
        """The class of each unit."""

    @property
    def used(self) -> np.ndarray:
        """One element, which counts the rows that hold units."""

    @property
    def limit(self) -> int:
        """The most units."""


class Decision(Part, Protocol):
    """The logic that picks a winner. If low outputs are good, it says ``least_wins = True``."""

    def decide(self, path: Path, units: Any, target: Number, /) -> int:
        """Return the winner among the units of the last layer."""


class Rule(Part, Protocol):
    """How the last layer learns.

    It may also have ``start_pass(rows)``, ``end_batch(path, units)`` to apply what it holds back,
    and ``loss(units, target, step)`` for outputs of that step. After hidden layers, an update
    leaves the errors of ``x`` in its ``input_errors``.
    """

    def learn(
        self, path: Path, units: Any, x: np.ndarray, winner: int, target: Number, rate: Number, /
    ) -> bool:
        """Change the units, and return whether there was an update."""


class WeightStore(Part, Protocol):
    """What holds the weights of one layer, such as the compiled form of a `Device`."""

    @property
    def spacing(self) -> float:
        """The distance between its levels, or zero if it has none."""

    @property
    def retention(self) -> float:
        """The share of its value that a weight keeps in each step."""

    def prime(self, units: Any, /) -> None:
        """Get ready for a block of steps. This runs in Python."""

    def settle(self, path: Path, units: Any, updated: bool, /) -> None:
        """Alter the weights after a step."""
