"""How much of a chip a design may take, and which sizes of a model keep to that."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from sklearn.base import is_classifier

from neurosim.hardware.chips import best_known, estimate
from neurosim.hardware.chips.resources import WORDS, Resources
from neurosim.hardware.chips.targets import FPGA, Target
from neurosim.hardware.verilog import MOST_LANES
from neurosim.learners.base import Learner
from neurosim.stages.delay import DelayLine
from neurosim.stages.window import Window
from neurosim.study.design.families import Family, Settings
from neurosim.study.design.field_settings import MOST_STOCHASTIC_BITS, FieldSetting
from neurosim.training import parameters
from neurosim.training.warnings import collect_faults

MODEL_SHARE = 0.75
"""By default a model may take this share of RAM and flash. The firmware needs the rest."""
PROBE_ROWS = 32
"""A model without classes is fitted to this many rows, just to find the shapes of its arrays."""
SIZE_STEPS = 30
"""Each probe builds an export, so the largest size that fits is found only to one part in 30."""


class Excess(NamedTuple):
    """The resource that a model strains most, and the share of its limit that the model takes."""

    share: float
    resource: str


class Budget(NamedTuple):
    """A chip, how much of it a design may take, and how a model is exported to it.

    Attributes
    ----------
    chip : Microcontroller or FPGA
    limits : dict of str to int
        The most that a model may take of each resource, by the names that `Resources` uses.
    lanes : int or None
        How many inputs a Verilog core takes in each clock cycle. With None, each model gets the
        fewest lanes with which it is fast enough.
    learns : bool
        Whether the exported model goes on learning. Otherwise its weights are constants.
    stage : Window, DelayLine or None
        The window or delay line that is exported with the model, and so counts against the limits.
    """

    chip: Target
    limits: dict[str, int]
    lanes: int | None = None
    learns: bool = True
    stage: Window | DelayLine | None = None

    def only_predicting(self) -> Budget:
        """Return the same budget for a design that does not learn."""
        limits = {name.replace("learn", "predict"): most for name, most in self.limits.items()}
        return self._replace(limits=limits, learns=False)

    def as_exported(self, model: Learner) -> Learner:
        """Return a fitted model with its stage, and with constant weights if it is not to learn."""
        model = model if self.stage is None else model.with_stage(self.stage)
        return model if self.learns else model.with_constant_weights()

    def lanes_for(self, model: Learner) -> int:
        """Return a fitted model's lanes: the given number, or the fewest that are fast enough."""
        lanes, _ = self._lanes_and_estimate(model)
        return lanes

    def estimate(self, model: Learner) -> Resources:
        """Estimate a fitted model's resources by formula."""
        _, resources = self._lanes_and_estimate(model)
        return resources

    def measure(self, model: Learner) -> Resources:
        """Measure a fitted model's resources, or estimate them if the chip's tools are missing."""
        return best_known(self.as_exported(model), self.chip, self.lanes_for(model))

    def allows(self, resources: Resources) -> bool:
        """Tell whether a model keeps to the limits, and to the clock if a speed was asked for."""
        chip, mhz = self.chip, resources.mhz
        is_timed = self._cycles_figure in self.limits
        if is_timed and isinstance(chip, FPGA) and mhz is not None and mhz < chip.clock_mhz:
            return False
        return not resources.beyond(self.limits)

    def excess(self, figures: Mapping[str, float]) -> Excess:
        """Return the resource of which a model's figures take the greatest share of the limit."""
        return max(Excess(figures[name] / max(most, 1), name) for name, most in self.limits.items())

    def sizes(
        self, family: Family, settings: Settings, X: np.ndarray, y: np.ndarray | None
    ) -> list[int]:
        """Return the sizes in which to try a family, from the largest that fits downwards.

        If no size fits, return the smallest, so that the user can be told what it takes.
        """
        if not family.size_parameter:
            return [1]
        # A few rows give a model the same shapes as all rows, provided that they have every class.
        rows, classes = np.linspace(0, len(X) - 1, PROBE_ROWS).astype(int), 1
        if y is not None and is_classifier(family.learner()):
            _, first_rows = np.unique(y, return_index=True)
            # Each row is taken twice, because scikit-learn warns if all labels differ.
            rows, classes = first_rows.repeat(2), len(first_rows)
        # The field trials may choose stochastic rounding, so a size must leave room for it.
        may_be_stochastic = self.learns and settings["precision"] <= MOST_STOCHASTIC_BITS
        costliest = FieldSetting(None, may_be_stochastic)

        def fits(size: int) -> bool:
            model = family.learner(**settings | family.size_settings(size) | {"epochs": 1})
            with collect_faults():
                model.fit(X[rows], None if y is None else y[rows])
            return not self.estimate(costliest.applied_to(model)).beyond(self.limits)

        least, too_large = family.size_range(classes, len(X))
        largest = too_large if fits(too_large) else least
        while too_large - largest > max(largest // SIZE_STEPS, 1):
            middle = max(round(math.sqrt(largest * too_large)), largest + 1)
            if fits(middle):
                largest = middle
            else:
                too_large = middle
        return list(dict.fromkeys(max(int(largest * share), least) for share in family.size_shares))

    @property
    def _cycles_figure(self) -> str:
        """The figure that limits a core's speed: the cycles of its slowest kind of step."""
        return "learn_cycles" if self.learns else "predict_cycles"

    def _lanes_and_estimate(self, model: Learner) -> tuple[int, Resources]:
        """Return a fitted model's lanes, and its estimated resources with that many lanes."""
        figure, network, exported = self._cycles_figure, model.network_, self.as_exported(model)
        if self.lanes is not None or figure not in self.limits:
            lanes = self.lanes or 1
            return lanes, estimate(exported, self.chip, lanes)
        longest_row = max(layer.weights.shape[1] for layer in network.parts.layers)
        most_lanes, most_cycles = min(longest_row, MOST_LANES), self.limits[figure]
        # `needed` is a lower bound on the lanes: a lane takes one weight in each cycle, and twice
        # the lanes are at most twice as fast.
        needed = network.weight_count / most_cycles
        while True:
            lanes = min(2 ** max(math.ceil(math.log2(needed)), 0), most_lanes)
            resources = estimate(exported, self.chip, lanes)
            needed = lanes * resources.figures[figure] / most_cycles
            is_only_too_slow = resources.beyond(self.limits) == [figure]
            if not is_only_too_slow or needed > most_lanes:
                return lanes, resources


def size_limits(chip: Target, **given: int | None) -> dict[str, int]:
    """Return the most that a model may take of each resource: the `given` limit, or a default."""
    limits = dict(chip.capacity)
    for name in {"ram_bytes", "flash_bytes"} & limits.keys():
        limits[name] = int(MODEL_SHARE * limits[name])
    for name, most in given.items():
        if most is None:
            continue
        option = name.removesuffix("_bytes")
        if name not in limits:
            instead = "luts" if isinstance(chip, FPGA) else "ram or flash"
            raise ValueError(f"{option} is no budget for {chip.name}: give {instead} instead")
        limits[name] = parameters.count(option, most)
        # A Cortex-M may well have more memory than its record in TARGETS.
        if most > chip.capacity[name] and not chip.architecture.startswith("cortex"):
            raise ValueError(
                f"{chip.name} has only {chip.capacity[name]:,} {WORDS[name]}, so {option} cannot "
                f"be {most:,}: lower it, or choose a larger target"
            )
    return limits


def cycle_limit(chip: Target, samples_per_second: float | None, learns: bool) -> dict[str, int]:
    """Return the limit on a core's cycles for one sample, or no limit if no speed was asked for."""
    if samples_per_second is None:
        return {}
    if not isinstance(chip, FPGA):
        raise ValueError(
            f"samples_per_second is for FPGAs, and {chip.name} is a microcontroller: leave it out"
        )
    hertz = 1e6 * chip.clock_mhz
    wanted = parameters.number("samples_per_second", samples_per_second, above=0, most=hertz)
    return {"learn_cycles" if learns else "predict_cycles": int(hertz / wanted)}
