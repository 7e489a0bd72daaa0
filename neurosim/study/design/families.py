"""The kinds of model among which a design is chosen, and the sizes in which each is tried."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from neurosim.hardware.chips.targets import FPGA, Target
from neurosim.learners.base import Learner
from neurosim.learners.fuzzy_artmap import FuzzyARTMAP
from neurosim.learners.lms import LMS
from neurosim.learners.lvq import LVQ
from neurosim.learners.mlp import MLP, MLPRegressor
from neurosim.learners.novelty import Novelty
from neurosim.learners.perceptron import Perceptron
from neurosim.learners.single_layer import SingleLayerNet
from neurosim.network.scaling import Scale
from neurosim.study.recipes import usual_scale

Settings = dict[str, Any]
"""A learner's parameters, by name."""
ScaleOption = Scale | Literal["auto"]

MOST_UNITS, ROWS_PER_UNIT = 640, 8
"""A model gets no more units than these allow. Further units take time, and seldom add accuracy."""
FEWEST_HIDDEN, MOST_HIDDEN = 4, 256
MOST_DETECTOR_PROTOTYPES = 64
SIZE_SHARES = 1, 0.9, 0.7, 0.5, 0.3, 0.15, 0.05
"""The sizes to try, as shares of the largest size that fits."""
HIDDEN_SIZE_SHARES = 1, 0.9, 0.55, 0.25
"""A multi-layer net is slower to train, so it is tried in fewer sizes."""


class Family(NamedTuple):
    """A kind of model, which comes in several sizes and word lengths.

    Attributes
    ----------
    learner : type
        The class of the models.
    fixed : mapping
        The parameters that all models of the family have.
    size_parameter : str
        The name of the parameter that sets a model's size. It is empty if there is only one size.
    further_options : tuple of dict
        Settings to try, besides those that every study tries for this learner.
    layers : tuple of int
        For a multi-layer net, the units of each hidden layer as multiples of the size.
    """

    learner: type[Learner]
    fixed: Mapping[str, object]
    size_parameter: str = ""
    further_options: tuple[Settings, ...] = ()
    layers: tuple[int, ...] = ()

    def common_settings(self, scale: ScaleOption = "auto", is_signal: bool = False) -> Settings:
        """Return the parameters that the family's models share, given the user's `scale`.

        `is_signal` says whether the inputs are the taps of a delay line.
        """
        if isinstance(scale, str) and scale == "auto":
            return {"scale": usual_scale(self.learner, is_signal), **self.fixed}
        return {**self.fixed, "scale": scale}

    def size_settings(self, size: int) -> Settings:
        """Return the parameter that gives a model this size."""
        if len(self.layers) > 1:
            return {self.size_parameter: tuple(multiple * size for multiple in self.layers)}
        return {self.size_parameter: size} if self.size_parameter else {}

    def size_range(self, classes: int, rows: int) -> tuple[int, int]:
        """Return the least and the greatest size that is worth trying, whatever the budget."""
        supported_units = rows // ROWS_PER_UNIT
        if self.layers:
            least, most = FEWEST_HIDDEN, min(MOST_HIDDEN, supported_units) // self.layers[0]
        elif self.learner is Novelty:
            least, most = 1, min(MOST_DETECTOR_PROTOTYPES, supported_units)
        elif self.size_parameter == "prototypes_per_class":
            least, most = 1, min(MOST_UNITS, supported_units) // classes
        else:
            least, most = classes, min(MOST_UNITS, supported_units)
        return least, max(most, 3 * least)

    @property
    def size_shares(self) -> tuple[float, ...]:
        """The sizes to try, as shares of the largest size that fits."""
        return HIDDEN_SIZE_SHARES if self.layers else SIZE_SHARES


# When LVQ has few prototypes, each is pushed away more often than it is drawn in. They then need a
# good start, and a low rate or a rule that pushes less.
_FOR_FEW_PROTOTYPES: tuple[Settings, ...] = (
    {"learning_rate": 2**-7},
    {"init": "mean", "learning_rate": 2**-7},
    {"init": "mean", "rule": "hybrid"},
)
_GENTLE_RATES = {"learning_rate": 2**-4}, {"learning_rate": 2**-6}

CLASSIFIERS = (
    Family(LVQ, {}, "prototypes_per_class", _FOR_FEW_PROTOTYPES),
    Family(FuzzyARTMAP, {"shuffle": True}, "max_categories"),
    Family(SingleLayerNet, {"epochs": 30}),
    Family(Perceptron, {"epochs": 30}),
    # With centred inputs, a long run of one class disturbs the other classes less.
    Family(SingleLayerNet, {"epochs": 30, "scale": "standard"}, further_options=_GENTLE_RATES),
    Family(Perceptron, {"epochs": 30, "scale": "standard"}),
    Family(MLP, {}, "hidden", layers=(1,)),
    # A frozen layer stays in flash, so it can be wider than one that learns in RAM.
    Family(MLP, {"frozen": 1}, "hidden", layers=(1,)),
    Family(MLP, {"frozen": 2}, "hidden", layers=(3, 1)),
)
REGRESSORS = (
    Family(LMS, {}),
    Family(MLPRegressor, {}, "hidden", layers=(1,)),
    Family(MLPRegressor, {"frozen": 1}, "hidden", layers=(1,)),
)


def detectors(false_alarms: float) -> tuple[Family, ...]:
    """Return the families of novelty detectors, which may raise this share of false alarms."""
    return (Family(Novelty, {"false_alarms": false_alarms}, "prototypes"),)


def word_lengths_for(chip: Target) -> tuple[int, ...]:
    """Return the word lengths to try. A microcontroller stores whole bytes, so it has fewer."""
    return (5, 8, 12, 16) if isinstance(chip, FPGA) else (8, 16)
