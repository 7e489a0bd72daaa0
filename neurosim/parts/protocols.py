"""What a network expects of each kind of part. A part need not inherit from these protocols.

Most methods take a ``path`` first. It tells equations the formats of the part's layer, and the
method only hands it on to the equations that it calls.
"""

from typing import Any, Protocol, Self

import numpy as np

from neurosim.parts.fields import Number, Path


class Part(Protocol):
    """Any part of a network: a `NamedTuple` whose annotations say what each field holds."""

    @property
    def _fields(self) -> tuple[str, ...]: ...

    def _replace(self, *args: Any, **kwargs: Any) -> Self: ...


class Inputs(Part, Protocol):
    """The input units, which turn a scaled sample into the row that the first layer sees."""

    @property
    def width(self) -> int:
        """How many features a sample has."""

    def present(self, path: Path, sample: np.ndarray, /) -> np.ndarray:
        """Return the row ``x`` that the first layer sees."""


class Layer(Part, Protocol):
    """A layer of units, each of which has a row of weights and gives one output."""

    @property
    def weights(self) -> np.ndarray:
        """The learned weights, with a row for each unit."""

    @property
    def outputs(self) -> np.ndarray:
        """Working memory that holds each unit's output for the latest sample."""

    def respond(self, path: Path, x: np.ndarray, /) -> None:
        """Compute `outputs` for the row of inputs `x`."""


class LayerWithBiases(Layer, Protocol):
    """A layer whose units can add a bias to their weighted sum."""

    @property
    def biases(self) -> np.ndarray:
        """The learned bias of each unit."""

    @property
    def has_bias(self) -> bool:
        """Whether the biases are in use."""


class Backpropagating(Protocol):
    """The working memory with which a hidden layer, or a loss rule, passes errors back."""

    @property
    def deltas(self) -> np.ndarray:
        """Each unit's error, times the slope of its activation."""

    @property
    def gains(self) -> np.ndarray:
        """Each unit's delta, times the learning rate."""

    @property
    def input_errors(self) -> np.ndarray:
        """The errors of the units in the layer before."""

    @property
    def before_learns(self) -> bool:
        """Whether the layer before learns, and so needs its errors."""


class Hidden(Layer, Protocol):
    """A hidden layer, whose outputs are the signal ``activation`` and feed the next layer."""

    @property
    def learns(self) -> bool:
        """Whether the layer learns. If it does not, neither do the layers before it."""

    @property
    def input_errors(self) -> np.ndarray:
        """Working memory of the signal ``input_error``, for the errors of the layer before."""

    def learn_from(self, path: Path, x: np.ndarray, errors: np.ndarray, rate: Number, /) -> None:
        """Fill `input_errors` and change the weights, given the `errors` of this layer's units."""


class Growing(Layer, Protocol):
    """A layer to which learning adds units, as in ART and TRACED."""

    @property
    def labels(self) -> np.ndarray:
        """The class of each unit, as a position in ``classes_``."""

    @property
    def used(self) -> np.ndarray:
        """An array of one element, which counts the units. Any further rows are unused."""

    @property
    def limit(self) -> int:
        """The greatest number of units that the layer may have."""


class Decision(Part, Protocol):
    """The logic that picks the winner from the outputs of the last layer.

    If a lower output means a better match, the part also has ``least_wins = True``, so that class
    scores get the right sign. If the winner is not the number of a unit, a method ``describe(units,
    winner)`` can return a sentence that explains it in a printed `Step`.
    """

    def decide(self, path: Path, units: Any, target: Number, /) -> int:
        """Return the winner.

        While a classifier learns, `target` is the sample's class. While any other learner learns it
        is 0, and in a prediction it is -1.
        """


class Rule(Part, Protocol):
    """The learning rule, which changes the weights of the last layer.

    After hidden layers, `learn` must also leave the errors of ``x`` in a field ``input_errors``. A
    rule may have three further methods:

    - ``start_pass(rows)`` is called before each epoch, with the number of its samples.
    - ``end_batch(path, units)`` applies any updates that the rule has held back.
    - ``loss(units, target, step)`` returns the loss of the latest sample. An output times ``step``
      is its real value.
    """

    def learn(
        self, path: Path, units: Any, x: np.ndarray, winner: int, target: Number, rate: Number, /
    ) -> bool:
        """Learn from the inputs `x` of one sample, and return whether there was an update."""


class WeightStore(Part, Protocol):
    """The memory that holds one layer's weights, such as an imperfect analogue `Device`."""

    @property
    def spacing(self) -> float:
        """The gap between the values that a weight can take, or zero if it can take any."""

    @property
    def retention(self) -> float:
        """The share of its value that a weight keeps in each training step."""

    def prime(self, units: Any, /) -> None:
        """Prepare for some training steps. This method runs in Python, and is not compiled."""

    def settle(self, path: Path, units: Any, updated: bool, /) -> None:
        """Alter the weights after a training step. `updated` says whether the rule wrote any."""
