"""The cheapest datapath for one purpose."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import pandas as pd

from neurosim.hardware.chips import best_known
from neurosim.hardware.chips.resources import Resources
from neurosim.study.candidates import Candidate
from neurosim.study.evidence import Loss
from neurosim.study.experiment import Experiment
from neurosim.study.minimize.search import Search
from neurosim.study.runs import LEARNING
from neurosim.study.tuning import RATE


class Outcome(NamedTuple):
    """What one search has come to.

    Attributes
    ----------
    held : Candidate or None
        The cheapest datapath that held.
    uniform : Candidate
        The narrowest uniform word length that held, or else the closest.
    float_at_rate : float
        If that datapath has another learning rate, the score of float64 at this rate.
    """

    held: Candidate | None
    uniform: Candidate
    float_at_rate: float = math.nan


class Answer:
    """The cheapest datapath that held for one purpose. Without one, `precision` is None.

    Attributes
    ----------
    precision : dict or None
        Explicit formats for ``precision=``, or for inference ``with_precision``. Signals that are
        left out are exact.
    parameters : dict or None
        For ``set_params``: the `precision`, and the ``learning_rate`` if it needs another.
    formats : dict of str to Fixed
        Every signal that the purpose needs.
    inventory : Inventory
    resources : Resources or None
        With a ``target``: measured if its tools are installed, and else estimated.
    adaptation : dict
        With ``pretrain``: the mean ``before_score``, and what was ``forgotten``.
    cost, uniform_cost : float
        Its cost, and that of the best uniform word length as set, which has `uniform_bits`.
    score, float_score : float
        The means on the `seeds`, which the search did not use.
    loss : Loss
        The paired loss against float64: its ``mean``, and its 95% interval ``low`` to ``high``.
    interval : (float, float)
        The 95% interval of that score's mean over the seeds.
    table : DataFrame
        Every candidate's ``precision``, ``cost`` and ``score`` in the search, its ``learning_rate``
        unless that is as set, and whether it is on the ``front``.
    """

    def __init__(self, experiment: Experiment, search: Search, outcome: Outcome) -> None:
        self.purpose, self.outcome = search.purpose, outcome
        held, uniform, _ = outcome
        self.precision: dict[str, str] | None = None
        self.parameters: dict[str, Any] | None = None
        self.resources: Resources | None = None
        self.adaptation: dict[str, float] = {}
        self.uniform_cost, self.uniform_bits, self.seeds = math.nan, None, list[int]()
        tried = [each for each in search.tried.values() if not each.error]
        self.table = _table(search, tried)
        self.searched_float = max(tried or [uniform], key=lambda each: len(each.runs)).float_score
        if held is None:
            return
        self.uniform_cost = search.cost(uniform.setup)
        self.uniform_bits = max(uniform.formats[name].bits for name in uniform.stored)
        self.parameters, self.formats = held.parameters, held.needed_formats
        self.precision, self.seeds = self.parameters["precision"], [run.seed for run in held.runs]
        self.inventory, self.cost = search.inventory(held.setup), search.cost(held.setup)
        self.score, self.float_score, self.loss = held.score, held.float_score, held.loss
        self.interval = Loss.of([run.score for run in held.runs])[1:3]
        if experiment.target:
            self.resources = resources_of(experiment, held)
        if experiment.pretrain and self.purpose == LEARNING:
            self.adaptation = {name: held.figure(name) for name in ("before_score", "forgotten")}

    @property
    def front(self) -> pd.DataFrame:
        """The candidates that nothing cheaper outscored."""
        return self.table[self.table["front"]].drop(columns="front").reset_index(drop=True)

    @property
    def learning_rate(self) -> float | None:
        """The rate that the datapath needs, or None if that is the model's own."""
        return (self.parameters or {}).get(RATE)

    def __repr__(self) -> str:
        if self.precision is None:
            return f"For {self.purpose}, no datapath is shown to meet the tolerance."
        return f"For {self.purpose}, the cheapest datapath has {self.parameters} ({self.loss})."


def resources_of(experiment: Experiment, candidate: Candidate) -> Resources:
    """Return what a candidate takes of the experiment's chip, by the tools if they are there."""
    setup = candidate.setup

    def find() -> Resources:
        model = setup.trial(experiment, candidate.runs[0].seed).model
        return best_known(model, experiment.target, learn=setup.purpose == LEARNING, route=False)

    return experiment.remember(("resources", setup.key), find)


def _table(search: Search, tried: list[Candidate]) -> pd.DataFrame:
    rows = [
        (c.setup.precision, search.cost(c.setup), c.score, c.setup.settings.get(RATE, math.nan))
        for c in tried
    ]
    table = pd.DataFrame(rows, columns=["precision", "cost", "score", RATE])
    table = table.sort_values(["cost", "score"], ascending=[True, False], ignore_index=True)
    return table.assign(front=~(table["score"] <= table["score"].cummax().shift()))
