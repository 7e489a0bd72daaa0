"""The runs of a sweep's points, to which seeds are added while an answer is open."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from neurosim.parts.fields import Learned, Total
from neurosim.study.evidence import Allowance, Loss
from neurosim.study.experiment import Experiment, Trial
from neurosim.study.jobs import Runner
from neurosim.study.sweep.grid import DEVICE, FAULTS, Grid, Point
from neurosim.study.sweep.needs import Ladder, Rung

PURPOSES = {"learning": ("score", "formats"), "inference": ("rounded_score", "rounded_formats")}
"""Where a run has the score and the formats of each."""


class Runs:
    """A row of the table for each point of a grid, and each of its seeds.

    Attributes
    ----------
    by_point : list of list of dict
    """

    def __init__(self, grid: Grid, tolerance: float) -> None:
        self.grid, self.tolerance = grid, tolerance
        self.by_point: list[list[dict[str, Any]]] = [[] for _ in grid.points]
        self._curves = grid.curves()

    def make(self, runner: Runner, allowance: Allowance) -> None:
        """Run the first seeds at every point, and further ones where they can tell something."""
        wanted = dict.fromkeys(range(len(self.by_point)), allowance.first)
        while wanted:
            # By seed, so that the runs which share a float64 twin are neighbours.
            order = sorted((turn, n) for n, seeds in wanted.items() for turn in range(len(seeds)))
            tasks = [(wanted[n][turn], self.grid.points[n]) for turn, n in order]
            for (_, number), run in zip(order, runner.map(_run, tasks), strict=True):
                self.by_point[number].append(run)
            wanted = {}
            for number, loss, vague in self._questions():
                if seeds := allowance.more(len(self.by_point[number]), loss, self.tolerance, vague):
                    wanted[number] = seeds

    def loss(self, number: int, purpose: str = "learning") -> Loss:
        """Return a point's loss, on the seeds whose float64 twin could be trained."""
        runs = [run for run in self.by_point[number] if not math.isnan(run["float_score"])]
        return Loss.of([run["float_score"] - run[PURPOSES[purpose][0]] for run in runs])

    def means(self, column: str) -> np.ndarray:
        """Return each point's mean over the runs that have a number there."""
        known = ([r[column] for r in runs if not math.isnan(r[column])] for runs in self.by_point)
        return np.array([np.mean(values) if values else np.nan for values in known])

    def ladders(self, purpose: str) -> dict[str, Ladder]:
        """Return the word lengths of each curve."""
        return {curve: self._ladder(members, purpose) for curve, members in self._curves.items()}

    def _ladder(self, members: Mapping[int, int], purpose: str) -> Ladder:
        rungs = []
        for bits, number in members.items():
            point, runs = self.grid.points[number], self.by_point[number]
            formats = [run[PURPOSES[purpose][1]] for run in runs]
            parameters = {"precision": point.precision, **point.settings}
            rungs.append(Rung(bits, self.loss(number, purpose), parameters, formats))
        return Ladder(rungs, self.tolerance)

    def _questions(self) -> list[tuple[int, Loss, bool]]:
        """Return the losses on which an answer turns, each with its point and if that is vague."""
        questions = [
            (n, self.loss(n), False) for n in range(len(self.by_point)) if self.grid.varied
        ]
        for purpose in PURPOSES:
            for curve, ladder in self.ladders(purpose).items():
                points, vague = self._curves[curve], ladder.is_vague
                questions += [(points[r.bits], r.loss, vague) for r in ladder.contenders]
        return [question for question in questions if question[1].seeds]


def _run(experiment: Experiment, seed: int, point: Point) -> dict[str, Any]:
    """Return one row of the table. The twin shares the point's parameters, but not its flaws."""
    flaws = {name: value for name, value in point.settings.items() if name.startswith(DEVICE)}
    own = experiment.with_parameters({n: v for n, v in point.settings.items() if n not in flaws})
    trial = own.trial(seed, point.precision, **flaws)
    rounded = own.rounded(seed, point.precision, **flaws)
    if faults := point.prefixed(FAULTS):
        trial, rounded = (
            own.altered(sound, lambda model: model.with_faults(**faults, random_state=seed))
            for sound in (trial, rounded)
        )
    return {
        "seed": seed,
        "score": trial.score,
        "float_score": own.baseline(seed).score,
        "rounded_score": rounded.score,
        "untrained_score": own.untrained(seed).score,
        **own.adaptation(trial),
        "agreement": own.agreement(trial),
        **_counts(trial),
        "error": trial.error,
        "warning": " ".join(trial.faults) or None,
        "formats": trial.formats,
        "rounded_formats": rounded.formats,
    }


def _counts(trial: Trial) -> dict[str, Any]:
    if trial.error:
        return {"overflows": 0, "underflows": 0, "units": math.nan, "memory_bits": math.nan}
    network = trial.model.network_
    learned = [
        (role.signal.name, codes) for *_, role, codes in network.parts.fields(Learned | Total)
    ]
    bits = [codes.size * network.formats[n].bits for n, codes in learned if n in network.formats]
    counts = {counter: network.datapath.total(counter) for counter in ("overflows", "underflows")}
    return counts | {"units": len(network.parts.units.weights), "memory_bits": sum(bits)}
