"""The learners among which a design is chosen, and the sizes of each that fit a budget."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

import numpy as np
from sklearn.base import is_classifier

from neurosim.hardware.chips import best_known, estimate
from neurosim.hardware.chips.resources import WORDS, Resources
from neurosim.hardware.chips.targets import FPGA, Target
from neurosim.hardware.verilog import MOST_LANES
from neurosim.learners.fuzzy_artmap import FuzzyARTMAP
from neurosim.learners.lms import LMS
from neurosim.learners.lvq import LVQ
from neurosim.learners.mlp import MLP, MLPRegressor
from neurosim.learners.novelty import Novelty
from neurosim.learners.perceptron import Perceptron
from neurosim.learners.single_layer import SingleLayerNet
from neurosim.study.design.field_settings import MOST_STOCHASTIC_BITS, FieldSetting
from neurosim.study.recipes import usual_scale
from neurosim.training import parameters
from neurosim.training.warnings import collect_faults

MODEL_SHARE = 0.75
"""A model takes at most this share of a processor by default, as firmware needs a stack too."""
MOST_UNITS, ROWS_PER_UNIT = 640, 8
"""Beyond these, further units take time to search and seldom add accuracy."""
FEWEST_HIDDEN, MOST_HIDDEN = 4, 256
MOST_NORMAL_PROTOTYPES = 64
SHARES = 1, 0.9, 0.7, 0.5, 0.3, 0.15, 0.05
"""The sizes to try, as shares of the largest that fits."""
HIDDEN_SHARES = 1, 0.9, 0.55, 0.25
"""Fewer of those for a hidden layer, which is slower to train."""
PROBE_ROWS = 32
"""Without classes, so many rows are enough to find a model's shapes."""


class Family(NamedTuple):
    """A kind of model.

    Attributes
    ----------
    learner : type
    fixed : mapping
        The parameters that a design always gives it.
    size : str
        The parameter that sets its size, if any does.
    options : tuple of dict
        Settings to try besides those that every study tries.
    layers : tuple of int
        For a multi-layer net, the units of each hidden layer as multiples of the size.
    """

    learner: Any
    fixed: Mapping[str, Any]
    size: str = ""
    options: tuple[dict[str, Any], ...] = ()
    layers: tuple[int, ...] = ()

    def start(self, scale: Any = "auto", is_signal: bool = False) -> dict[str, Any]:
        """Return the parameters that all its models share, with a design's `scale`."""
        if isinstance(scale, str) and scale == "auto":
            return {"scale": usual_scale(self.learner, is_signal), **self.fixed}
        return {**self.fixed, "scale": scale}

    def sized(self, size: int) -> dict[str, Any]:
        """Return the parameter that gives a model some size."""
        if len(self.layers) > 1:
            return {self.size: tuple(multiple * size for multiple in self.layers)}
        return {self.size: size} if self.size else {}


# Few prototypes are pushed away more often than they are drawn in. They need a good start, and a
# low rate or a rule that pushes less.
_FOR_FEW_PROTOTYPES = (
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
    Family(SingleLayerNet, {"epochs": 30, "scale": "standard"}, options=_GENTLE_RATES),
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
    """Return the families that learn what is normal."""
    return (Family(Novelty, {"false_alarms": false_alarms}, "prototypes"),)


def widths_for(chip: Target) -> tuple[int, ...]:
    """Return the word lengths to try. A processor stores whole bytes."""
    return (5, 8, 12, 16) if isinstance(chip, FPGA) else (8, 16)


def _extent(family: Family, classes: int, rows: int) -> tuple[int, int, tuple[float, ...]]:
    """Return a family's least and greatest size, and the shares of a size that are tried."""
    if family.layers:
        most = min(MOST_HIDDEN, rows // ROWS_PER_UNIT) // family.layers[0]
        return FEWEST_HIDDEN, max(most, 3 * FEWEST_HIDDEN), HIDDEN_SHARES
    if family.learner is Novelty:
        return 1, max(min(MOST_NORMAL_PROTOTYPES, rows // ROWS_PER_UNIT), 3), SHARES
    units_each = classes if family.size == "prototypes_per_class" else 1
    least = classes // units_each
    return least, max(min(MOST_UNITS, rows // ROWS_PER_UNIT) // units_each, 3 * least), SHARES


class Budget(NamedTuple):
    """A chip, the most that may be taken of each resource, and what else the export holds.

    Attributes
    ----------
    chip : Microcontroller or FPGA
    limits : dict of str to int
    lanes : int or None
        How many inputs a Verilog core takes in each clock cycle. None stands for the fewest with
        which it is fast enough.
    learns : bool
        Whether the export goes on learning. Otherwise its weights are constants.
    stage : Window, DelayLine or None
    """

    chip: Target
    limits: dict[str, int]
    lanes: int | None = None
    learns: bool = True
    stage: Any = None

    def only_predicting(self) -> "Budget":
        """Return the same budget for a design that does not learn."""
        limits = {name.replace("learn", "predict"): most for name, most in self.limits.items()}
        return self._replace(limits=limits, learns=False)

    def as_exported(self, model: Any) -> Any:
        """Return a fitted model with its stage, and with constant weights if it is not to learn."""
        model = model if self.stage is None else model.with_stage(self.stage)
        return model if self.learns else model.with_constant_weights()

    def lanes_for(self, model: Any) -> int:
        """Return a fitted model's lanes: the given ones, or the fewest that are fast enough."""
        return self._with_lanes(model)[0]

    def estimate(self, model: Any) -> Resources:
        """Return what a fitted model takes, by formula."""
        return self._with_lanes(model)[1]

    def _with_lanes(self, model: Any) -> tuple[int, Resources]:
        duty = "learn_cycles" if self.learns else "predict_cycles"
        network, exported = model.network_, self.as_exported(model)
        if self.lanes is not None or duty not in self.limits:
            return self.lanes or 1, estimate(exported, self.chip, self.lanes or 1)
        widest = min(max(layer.weights.shape[1] for layer in network.parts.layers), MOST_LANES)
        # A lane takes a weight in a cycle, and twice the lanes are at most twice as fast.
        needed = network.weight_count / self.limits[duty]
        while True:
            lanes = min(2 ** max(math.ceil(math.log2(needed)), 0), widest)
            taken = estimate(exported, self.chip, lanes)
            needed = lanes * taken.figures[duty] / self.limits[duty]
            if taken.beyond(self.limits) != [duty] or needed > widest:
                return lanes, taken

    def measure(self, model: Any) -> Resources:
        """Return what a fitted model takes, by the chip's tools if they are installed."""
        return best_known(self.as_exported(model), self.chip, self.lanes_for(model))

    def holds(self, taken: Resources) -> bool:
        """Tell whether a model keeps to the limits, and meets the clock if its speed is asked."""
        is_timed = any(name.endswith("cycles") for name in self.limits)
        if is_timed and taken.mhz is not None and taken.mhz < cast(FPGA, self.chip).clock_mhz:
            return False
        return not taken.beyond(self.limits)

    def excess(self, figures: Mapping[str, float]) -> tuple[float, str]:
        """Return the greatest share of a limit that some figures take, and of which."""
        return max((figures[name] / max(most, 1), name) for name, most in self.limits.items())

    def sizes(
        self, family: Family, given: dict[str, Any], X: np.ndarray, y: np.ndarray | None
    ) -> list[int]:
        """Return the largest size that fits and then ever smaller ones; the least, if none fits."""
        if not family.size:
            return [1]
        rows, classes = np.linspace(0, len(X) - 1, PROBE_ROWS).astype(int), 1
        if y is not None and is_classifier(family.learner()):
            firsts = np.unique(y, return_index=True)[1]
            # scikit-learn warns of labels that are all different.
            rows, classes = firsts.repeat(2), len(firsts)
        least, most, shares = _extent(family, classes, len(X))
        # Stochastic rounding takes a little room, which the field trials may want.
        rounds = FieldSetting(None, self.learns and given["precision"] <= MOST_STOCHASTIC_BITS)

        def is_too_large(size: int) -> bool:  # These rows give the same shapes as all.
            model = family.learner(**given | family.sized(size) | {"epochs": 1})
            with collect_faults():
                model.fit(X[rows], None if y is None else y[rows])
            return bool(self.estimate(rounds.given_to(model)).beyond(self.limits))

        # Each probe builds an export, so the largest size is found only to a thirtieth.
        size, too_large = (least, most) if is_too_large(most) else (most, most)
        while too_large - size > max(size // 30, 1):
            middle = max(round(math.sqrt(size * too_large)), size + 1)
            size, too_large = (size, middle) if is_too_large(middle) else (middle, too_large)
        return list(dict.fromkeys(max(int(size * share), least) for share in shares))


def limits_for(chip: Target, **given: int | None) -> dict[str, int]:
    """Return the most that a model may take of each resource, with those that the user gave."""
    limits = dict(chip.capacity)
    for name in {"ram_bytes", "flash_bytes"} & limits.keys():
        limits[name] = int(MODEL_SHARE * limits[name])
    for name, most in given.items():
        if most is None:
            continue
        short = name.removesuffix("_bytes")
        if name not in limits:
            raise ValueError(f"{short} is no budget for {chip.name}")
        limits[name] = parameters.count(short, most)
        # A Cortex-M may well have more memory than its record.
        if most > chip.capacity[name] and not chip.architecture.startswith("cortex"):
            raise ValueError(f"{chip.name} has only {chip.capacity[name]:,} {WORDS[name]}")
    return limits


def cycle_limit(chip: Target, samples_per_second: float | None, learns: bool) -> dict[str, int]:
    """Return the most cycles that a core may take for a sample, if its speed is asked."""
    if samples_per_second is None:
        return {}
    if not isinstance(chip, FPGA):
        raise ValueError(f"samples_per_second is for FPGAs, and {chip.name} is a microcontroller")
    hertz = 1e6 * chip.clock_mhz
    wanted = parameters.number("samples_per_second", samples_per_second, above=0, most=hertz)
    return {"learn_cycles" if learns else "predict_cycles": int(hertz / wanted)}
