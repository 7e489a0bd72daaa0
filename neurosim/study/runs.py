"""One run of a study: what is to be trained, and the record of how that went."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from neurosim.equations.equation import signals_of
from neurosim.formats.precision import Precision
from neurosim.learners.base import Learner
from neurosim.network.network import Network
from neurosim.parts.fields import Learned, Total
from neurosim.reports.format_tables import c_bytes
from neurosim.study.experiment import Experiment, Rows, Trial, digest
from neurosim.study.signals import stored_signals, table_signals
from neurosim.training.warnings import OVERFLOW, in_words

LEARNING, INFERENCE = "learning", "inference"
"""The two purposes: to train at a precision, or to train in float64 and round afterwards."""
COUNTERS = "overflows", "underflows", "near_misses", "lost_updates"

Settings = dict[str, Any]
"""Parameters of a learner by name, as ``set_params`` takes them."""
Figures = dict[str, Any]
"""Measurements of a run by name, in values that JSON can hold."""


@dataclass(frozen=True)
class Setup:
    """One model that a study tries, described by how it differs from the user's model.

    Attributes
    ----------
    precision : int, str, format, dict or None
        The model's precision. None is float64.
    purpose : "learning" or "inference"
        Whether the model trains at that precision, or trains in float64 and is then rounded.
    shared : dict
        Parameters that change for the model and for its float64 twin alike.
    own : dict
        Parameters that change for the model alone.
    faults : dict
        The arguments of ``with_faults``, which is applied after training.
    learner : type or None
        Another class of learner, where a study chooses among several.
    measure : callable or None
        A function that gives further figures for each run. It must be defined at the top level of a
        module, so that it can be sent to other processes.
    """

    precision: Precision = None
    purpose: str = LEARNING
    shared: Settings = field(default_factory=dict)
    own: Settings = field(default_factory=dict)
    faults: dict[str, float] = field(default_factory=dict)
    learner: type[Learner] | None = None
    measure: Callable[[Experiment, Setup, Trial], Figures] | None = None

    @cached_property
    def key(self) -> str:
        """A text that identifies the setup: setups with equal keys give equal runs."""
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        if isinstance(self.precision, dict):
            fields["precision"] = sorted((name, str(each)) for name, each in self.precision.items())
        return digest(fields | {"measure": self.measure and self.measure.__name__})

    @property
    def twin(self) -> Setup:
        """The setup of the float64 model against which this setup is judged."""
        return Setup(shared=self.shared, learner=self.learner)

    @property
    def settings(self) -> Settings:
        """All the parameters in which the model differs from the user's, except its precision."""
        return self.shared | self.own

    def at(self, precision: Precision) -> Setup:
        """Return the same setup at another precision."""
        return replace(self, precision=precision)

    def trial(self, experiment: Experiment, seed: int) -> Trial:
        """Train and judge the model with one seed."""
        experiment = experiment.with_model(self.learner, self.shared)
        if self.purpose == LEARNING:
            trial = experiment.trial(seed, self.precision, **self.own)
        else:
            trained = experiment.twin(seed, **self.own)
            trial = experiment.altered(trained, lambda model: model.with_precision(self.precision))
        if not self.faults:
            return trial
        return experiment.altered(trial, lambda m: m.with_faults(**self.faults, random_state=seed))


@dataclass
class Run:
    """The record of one `Trial`, without its model, in values that JSON can hold.

    Attributes
    ----------
    seed : int
        The seed of the run.
    score, unbiased_score : float
        The scores of the `Trial`.
    error : str or None
        Why the run failed, if it did.
    warning : str or None
        The text of the `PrecisionWarning` that training would have given.
    formats : dict of str to str
        The format of every signal. It is empty if the model could not be trained.
    counts : dict
        Each of the `COUNTERS`, by signal.
    overflowed : list of str
        The signals whose overflow a user would be warned of.
    figures : dict
        Lists of the ``signals`` that the purpose needs, of the ``stored`` signals and of the weight
        ``tables``; the ``units`` of all layers; the ``memory_bits`` and ``c_bytes`` of the learned
        values; and whatever the setup's ``measure`` gave.
    group_scores : dict of str to float
        The score of each held-out group, if there are groups.
    """

    seed: int
    score: float = math.nan
    unbiased_score: float = math.nan
    error: str | None = None
    warning: str | None = None
    formats: dict[str, str] = field(default_factory=dict)
    counts: dict[str, dict[str, int]] = field(default_factory=dict)
    overflowed: list[str] = field(default_factory=list)
    figures: Figures = field(default_factory=dict)
    group_scores: dict[str, float] = field(default_factory=dict)


class Task(NamedTuple):
    """A run that is still to be made."""

    seed: int
    setup: Setup
    rows: Rows


def make_run(experiment: Experiment, task: Task) -> Run:
    """Train and score the setup of a task, and return the record of the run."""
    seed, setup, rows = task
    experiment = experiment.on(rows)
    try:
        trial = setup.trial(experiment, seed)
    except ValueError as error:
        if rows is Rows.JUDGING:
            raise
        trial = Trial(seed, error=str(error))  # A search may try settings that are refused.
    run = Run(seed, trial.score, trial.unbiased_score, trial.error, in_words(trial.faults) or None)
    if not trial.error:
        datapath = trial.model.network_.datapath
        run.formats = {name: str(each) for name, each in datapath.formats.items()}
        run.counts = {counter: datapath.counts(counter) for counter in COUNTERS}
        run.overflowed = [fault.signal for fault in trial.faults if fault.kind == OVERFLOW]
        run.figures = _sizes(trial.model.network_, setup.purpose)
        if rows is Rows.JUDGING and experiment.holds_out_groups:
            own = experiment.with_model(setup.learner, setup.shared)
            run.group_scores = own.block_scores(trial)
        if math.isnan(trial.score):
            run.error = f"the {experiment.score.name} of the model's answers is not a number"
    if setup.measure:
        own = experiment.with_model(setup.learner, setup.shared)
        run.figures |= setup.measure(own, setup, trial)
    return run


def adaptation(experiment: Experiment, setup: Setup, trial: Trial) -> dict[str, float]:
    """Measure what a pretrained model scored before it adapted, and what it has forgotten."""
    return experiment.adaptation(trial) if setup.purpose == LEARNING else {}


def signals_for(network: Network, purpose: str) -> list[str]:
    """Return the signals that a chip needs in order to learn, or only to predict."""
    forward = {"input", *signals_of(network.blueprint.forward)}
    return [name for name in network.formats if purpose == LEARNING or name in forward]


def _sizes(network: Network, purpose: str) -> Figures:
    """Return the `Run.figures` that every run has: its lists of signals, and its sizes."""
    signals = signals_for(network, purpose)
    tables = [
        (codes.size, network.formats[role.signal.name])
        for *_, role, codes in network.parts.fields(Learned | Total)
        if role.signal.name in signals
    ]
    return {
        "signals": signals,
        "stored": stored_signals(network.blueprint),
        "tables": table_signals(network.blueprint),
        "units": network.unit_count,
        "memory_bits": sum(size * each.bits for size, each in tables),
        "c_bytes": sum(size * c_bytes(each) for size, each in tables),
    }
