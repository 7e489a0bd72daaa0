"""One answer of `minimize_bits`: the cheapest datapath for learning, or for predicting."""

from __future__ import annotations

import math
from typing import NamedTuple

import pandas as pd

from neurosim.hardware.chips import best_known
from neurosim.hardware.chips.resources import Resources
from neurosim.study.candidates import Candidate
from neurosim.study.evidence import Loss
from neurosim.study.experiment import Experiment
from neurosim.study.minimize.search import Search
from neurosim.study.runs import LEARNING, Settings
from neurosim.study.tuning import RATE


class SearchResult(NamedTuple):
    """The candidates with which one search ended.

    Attributes
    ----------
    confirmed : Candidate or None
        The cheapest datapath that was shown to be within the tolerance on new seeds.
    uniform : Candidate
        The shortest single word length for all stored signals that was confirmed. If none was, it
        is the one that came closest.
    float_at_rate : float
        If the confirmed datapath has another learning rate, the score of float64 at that rate.
    """

    confirmed: Candidate | None
    uniform: Candidate
    float_at_rate: float = math.nan


class Answer:
    """The cheapest datapath that was confirmed for learning, or for predicting.

    If no datapath is shown to be within the tolerance, `precision` is None.

    Attributes
    ----------
    precision : dict or None
        The explicit formats, to pass as ``precision=``, or for inference to ``with_precision``. The
        signals that it leaves out are computed exactly.
    parameters : dict or None
        What to pass to ``set_params``: the `precision`, and the ``learning_rate`` if the datapath
        needs another rate.
    formats : dict of str to Fixed
        The format of every signal that the chip needs for this purpose.
    inventory : Inventory
        The memory, multipliers, adders and random generators of the datapath.
    resources : Resources or None
        What the datapath takes of the ``target`` chip. It is measured if the chip's tools are
        installed, and otherwise estimated.
    adaptation : dict
        With ``pretrain``, the mean score before adapting (``before_score``), and the mean loss on
        the pretraining rows (``forgotten``).
    cost : float
        The cost of the datapath.
    uniform_bits : int or None
        The shortest single word length for all stored signals that is enough at your own rate.
    uniform_cost : float
        The cost of the datapath with that word length.
    seeds : list of int
        The seeds that confirmed the answer. The search did not use them.
    score, float_score : float
        The mean scores on those seeds, with this datapath and in float64.
    loss : Loss
        The ``mean`` loss against float64, and its 95% interval from ``low`` to ``high``.
    interval : (float, float)
        The 95% interval of the mean `score`.
    table : DataFrame
        A row for every datapath that the search tried. It has its ``precision``, ``cost`` and
        ``score``, its ``learning_rate`` unless that is your own, and whether it is on the
        ``front``.
    """

    def __init__(self, experiment: Experiment, search: Search, outcome: SearchResult) -> None:
        self.purpose, self.outcome = search.purpose, outcome
        confirmed, uniform, _ = outcome
        self.precision: dict[str, str] | None = None
        self.parameters: Settings | None = None
        self.resources: Resources | None = None
        self.adaptation: dict[str, float] = {}
        self.uniform_cost, self.uniform_bits = math.nan, None
        self.seeds: list[int] = []
        tried = [each for each in search.tried.values() if not each.error]
        self.table = _table(search, tried)
        self.searched_float = max(tried or [uniform], key=lambda each: len(each.runs)).float_score
        if confirmed is None:
            return
        self.uniform_cost = search.cost(uniform.setup)
        self.uniform_bits = max(uniform.formats[name].bits for name in uniform.stored)
        self.parameters, self.formats = confirmed.parameters, confirmed.needed_formats
        self.precision, self.seeds = (
            self.parameters["precision"],
            [run.seed for run in confirmed.runs],
        )
        self.inventory, self.cost = search.inventory(confirmed.setup), search.cost(confirmed.setup)
        self.score, self.float_score, self.loss = (
            confirmed.score,
            confirmed.float_score,
            confirmed.loss,
        )
        scores = Loss.of([run.score for run in confirmed.runs])
        self.interval = scores.low, scores.high
        if experiment.target:
            self.resources = resources_of(experiment, confirmed)
        if experiment.pretrain and self.purpose == LEARNING:
            self.adaptation = {
                name: confirmed.figure(name) for name in ("before_score", "forgotten")
            }

    @property
    def front(self) -> pd.DataFrame:
        """The rows of the `table` that score higher than every cheaper datapath."""
        return self.table[self.table["front"]].drop(columns="front").reset_index(drop=True)

    @property
    def learning_rate(self) -> float | None:
        """The learning rate that the datapath needs, or None if it is the model's own."""
        return (self.parameters or {}).get(RATE)

    def __repr__(self) -> str:
        if self.precision is None:
            return f"For {self.purpose}, no datapath is shown to meet the tolerance."
        return f"For {self.purpose}, the cheapest datapath has {self.parameters} ({self.loss})."


def resources_of(experiment: Experiment, candidate: Candidate) -> Resources:
    """Return what a candidate takes of the study's chip, measured if the tools are installed."""
    setup = candidate.setup

    def find() -> Resources:
        model = setup.trial(experiment, candidate.runs[0].seed).model
        return best_known(model, experiment.target, learn=setup.purpose == LEARNING, route=False)

    return experiment.remember(("resources", setup.key), find)


def _table(search: Search, tried: list[Candidate]) -> pd.DataFrame:
    """Return `Answer.table`, with the cheapest datapath first."""
    rows = []
    for candidate in tried:
        setup = candidate.setup
        rate = setup.settings.get(RATE, math.nan)
        rows.append((setup.precision, search.cost(setup), candidate.score, rate))
    table = pd.DataFrame(rows, columns=["precision", "cost", "score", RATE])
    table = table.sort_values(["cost", "score"], ascending=[True, False], ignore_index=True)
    is_outscored = table["score"] <= table["score"].cummax().shift()
    return table.assign(front=~is_outscored)
