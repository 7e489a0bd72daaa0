"""One run of a study: what is to be trained, and the record of how that went."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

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
COUNTERS = "overflows", "underflows", "near_misses", "lost_updates"


@dataclass(frozen=True)
class Setup:
    """All that sets one model of a study apart from the model that the user gave.

    Attributes
    ----------
    precision : int, str, format, dict or None
    purpose : "learning" or "inference"
        Whether the model trains at that precision, or trains in float64 and is then rounded.
    shared : dict
        Parameters that change for the model and for its float64 twin alike.
    own : dict
        Parameters that change for the model alone.
    faults : dict
        For ``with_faults``, after training.
    learner : type or None
        Another kind of learner, where a study chooses among several.
    measure : callable or None
        A function at the top of a module, which gives further figures for each run.
    """

    precision: Precision = None
    purpose: str = LEARNING
    shared: dict[str, Any] = field(default_factory=dict)
    own: dict[str, Any] = field(default_factory=dict)
    faults: dict[str, Any] = field(default_factory=dict)
    learner: type[Learner] | None = None
    measure: Callable[[Experiment, Setup, Trial], dict[str, Any]] | None = None

    @cached_property
    def key(self) -> str:
        """Text that is equal for setups that give equal runs."""
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        if isinstance(self.precision, dict):
            fields["precision"] = sorted((name, str(form)) for name, form in self.precision.items())
        return digest(fields | {"measure": self.measure and self.measure.__name__})

    @property
    def twin(self) -> Setup:
        """The float64 model against which this one is judged."""
        return Setup(shared=self.shared, learner=self.learner)

    @property
    def settings(self) -> dict[str, Any]:
        """All the parameters that change for the model."""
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
    """What is kept of a `Trial`, in values that JSON can hold.

    Attributes
    ----------
    seed : int
    score, unbiased_score : float
    group_scores : dict of str to float
        The score of each held-out group, where there are groups.
    error, warning : str or None
    formats : dict of str to str
    counts : dict
        Each of the counters of ``signals_``, by signal.
    overflowed : list of str
        The signals whose overflow a user would be warned of.
    figures : dict
        The ``signals`` that the purpose needs, those that are ``stored`` and those of the learned
        ``tables``, the ``units`` of all layers, the ``memory_bits`` and ``c_bytes`` of what the
        model has learned, and whatever the setup's ``measure`` gave.
    """

    seed: int
    score: float = math.nan
    unbiased_score: float = math.nan
    error: str | None = None
    warning: str | None = None
    formats: dict[str, str] = field(default_factory=dict)
    counts: dict[str, dict[str, int]] = field(default_factory=dict)
    overflowed: list[str] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)
    group_scores: dict[str, float] = field(default_factory=dict)


def make_run(experiment: Experiment, seed: int, setup: Setup, rows: Rows) -> dict[str, Any]:
    """Train a setup on some rows with one seed, and return the fields of its `Run`."""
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
        run.formats = {name: str(form) for name, form in datapath.formats.items()}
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
    return vars(run)


def adaptation(experiment: Experiment, setup: Setup, trial: Trial) -> dict[str, float]:
    """Measure what a pretrained model scored before it adapted, and what it has forgotten."""
    return experiment.adaptation(trial) if setup.purpose == LEARNING else {}


def signals_for(network: Network, purpose: str) -> list[str]:
    """Return the signals that a chip needs in order to learn, or only to predict."""
    forward = {"input", *signals_of(network.blueprint.forward)}
    return [name for name in network.formats if purpose == LEARNING or name in forward]


def _sizes(network: Network, purpose: str) -> dict[str, Any]:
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
        "memory_bits": sum(size * form.bits for size, form in tables),
        "c_bytes": sum(size * c_bytes(form) for size, form in tables),
    }
