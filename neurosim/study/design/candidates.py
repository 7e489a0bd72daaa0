"""The learners among which a design is chosen, and the sizes of each that fit a budget."""

import bisect
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier

from neurosim.hardware.chips import estimate
from neurosim.hardware.chips.resources import Resources
from neurosim.hardware.chips.targets import FPGA, Target
from neurosim.learners.fuzzy_artmap import FuzzyARTMAP
from neurosim.learners.lms import LMS
from neurosim.learners.lvq import LVQ
from neurosim.learners.mlp import MLP, MLPRegressor
from neurosim.learners.perceptron import Perceptron
from neurosim.learners.single_layer import SingleLayerNet
from neurosim.training.warnings import collect_faults

MOST_UNITS, ROWS_PER_UNIT = 640, 8
"""Beyond these, further units take time to search and seldom add accuracy."""
FEWEST_HIDDEN, MOST_HIDDEN = 4, 256
SHARES = 1, 0.9, 0.7, 0.5, 0.3, 0.15, 0.05
"""The sizes to try, as shares of the largest that fits."""
HIDDEN_SHARES = 1, 0.9, 0.55, 0.25
"""Fewer of those for a hidden layer, which is slower to train."""
PROBE_ROWS = 32
"""So many real targets are enough to find a model's shapes."""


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
    """

    learner: Any
    fixed: Mapping[str, Any]
    size: str = ""
    options: tuple[dict[str, Any], ...] = ()


# Few prototypes are pushed away more often than they are drawn in. They need a good start, and a
# low rate or a rule that pushes less.
_FOR_FEW_PROTOTYPES = (
    {"learning_rate": 2**-7},
    {"init": "mean", "learning_rate": 2**-7},
    {"init": "mean", "rule": "hybrid"},
)


CLASSIFIERS = (
    Family(LVQ, {}, "prototypes_per_class", _FOR_FEW_PROTOTYPES),
    Family(FuzzyARTMAP, {"shuffle": True}, "max_categories"),
    Family(SingleLayerNet, {"epochs": 30}),
    Family(Perceptron, {"epochs": 30}),
    Family(MLP, {}, "hidden"),
)
REGRESSORS = (Family(LMS, {}), Family(MLPRegressor, {}, "hidden"))


def widths_for(chip: Target) -> tuple[int, ...]:
    """Return the word lengths to try. A processor stores whole bytes."""
    return (5, 8, 12, 16) if isinstance(chip, FPGA) else (8, 16)


def _extent(family: Family, classes: int, rows: int) -> tuple[int, int, tuple[float, ...]]:
    """Return a family's least and greatest size, and the shares of a size that are tried."""
    if family.size == "hidden":
        most = max(min(MOST_HIDDEN, rows // ROWS_PER_UNIT), 3 * FEWEST_HIDDEN)
        return FEWEST_HIDDEN, most, HIDDEN_SHARES
    units_each = classes if family.size == "prototypes_per_class" else 1
    least = classes // units_each
    return least, max(min(MOST_UNITS, rows // ROWS_PER_UNIT) // units_each, 3 * least), SHARES


class Budget(NamedTuple):
    """A chip, the most that may be taken of each resource, and the lanes of a core."""

    chip: Target
    limits: dict[str, int]
    lanes: int

    def estimate(self, model: Any) -> Resources:
        """Return what a fitted model takes."""
        return estimate(model, self.chip, self.lanes)

    def sizes(
        self, family: Family, given: dict[str, Any], X: np.ndarray, y: np.ndarray
    ) -> list[dict[str, int]]:
        """Return the largest size that fits and then ever smaller ones; the least, if none fits."""
        if not family.size:
            return [{}]
        values, first = np.unique(y, return_index=True)
        if not is_classifier(family.learner()):
            first = first[np.linspace(0, len(first) - 1, PROBE_ROWS).astype(int)]
        rows = first.repeat(2)  # scikit-learn warns of labels that are all different.
        least, most, shares = _extent(family, len(values), len(X))

        def is_too_large(size: int) -> bool:  # These rows give the same shapes as all.
            with collect_faults():
                model = family.learner(**given | {family.size: size, "epochs": 1}).fit(
                    X[rows], y[rows]
                )
            return bool(self.estimate(model).beyond(self.limits))

        size = least + max(bisect.bisect(range(least, most + 1), False, key=is_too_large) - 1, 0)
        return [{family.size: n} for n in dict.fromkeys(max(int(size * s), least) for s in shares)]
