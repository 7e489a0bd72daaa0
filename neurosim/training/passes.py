"""Training sample by sample: driving the compiled loop, and keeping the record of each pass."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import pairwise
from operator import add
from typing import Any

import numpy as np

from neurosim.equations.equation import in_use, signals_of
from neurosim.equations.resolve import Range
from neurosim.errors import DivergenceError
from neurosim.formats.names import role_of
from neurosim.network.feed import Feed
from neurosim.network.growth import trim
from neurosim.network.loop import MOST_OPERATIONS, UPDATES, PassLog, PassPlan
from neurosim.network.scaling import Samples
from neurosim.parts.fields import Learned, Observed, Pending, Wire
from neurosim.training.divergence import Limit
from neurosim.training.point_trials import CLEAR_GAP, PointTrials
from neurosim.training.schedule import Schedule
from neurosim.training.training_run import TrainingRun
from neurosim.training.watcher import Watcher

MOST_UNOBSERVED_STEPS = 2**15
"""The range of the learned values is noted after this many steps at the latest."""
UPDATES_PER_CHANGE = 100
"""A pass is frozen if it takes at least this many updates to change one learned value."""

_FORWARD_ROLES = "input", "product", "accumulator", "output", "activation", "forward_weight"
_EMPTY = np.zeros(0, np.int64)


@dataclass
class OnlineRun(TrainingRun):
    """A run of the compiled loop, with the evidence of whether its latest pass still learned.

    Call `present` with the rows, and then `follow` to make the passes.

    Attributes
    ----------
    idle_errors : int
        The wrong answers since the last pass that changed a weight.
    errs_by_loss : bool
        Whether `errors` holds the rule's loss in place of the number of wrong answers.
    losses : list of float
        The rule's loss in each pass.
    frozen_passes : int
        How many of the latest passes in a row lost nearly all of their updates.
    epoch : int
        The pass that is under way, counted from one.
    unlearned : int
        How many steps so far have made no update.
    winners : ndarray of int
        The winning unit for each row in the latest pass.
    outputs : ndarray
        A regressor's output for each row in the latest pass, as codes.
    shuffler : ndarray
        The state of the generator that orders the rows.
    """

    idle_errors: int = 0
    errs_by_loss: bool = False
    losses: list[float] = field(default_factory=list)
    frozen_passes: int = 0
    epoch: int = 0
    unlearned: int = 0
    winners: np.ndarray = field(default_factory=_EMPTY.copy)
    outputs: np.ndarray = field(default_factory=_EMPTY.copy)
    shuffler: np.ndarray = field(default_factory=_EMPTY.copy)
    _feed: Any = None  # A Feed from `present` until the end of `follow`.
    _input_counts_per_pass: np.ndarray | None = None
    _learned_signals: list[str] = field(default_factory=list)  # One for each learned field.
    _observed_signals: list[str] = field(default_factory=list)  # One for each observed field.
    _counters_before_last_pass: np.ndarray | None = None

    @property
    def can_settle(self) -> bool:
        """Whether a pass without updates means that later passes would have none either."""
        stochastic = self.network.datapath.spec.stochastic
        answers_vary = any(role_of(name) in _FORWARD_ROLES for name in stochastic)
        weights_leak = self.network.parts.device.retention < 1
        return not (answers_vary or weights_leak)

    def present(self, samples: Samples, epochs: int) -> None:
        """Cast the training rows to the input format, if there is a pass to make over them."""
        network, datapath = self.network, self.network.datapath
        self.winners = np.full(len(samples), -1, np.int64)
        output_columns = 1 if network.blueprint.target_range else 0
        self.outputs = np.zeros((len(samples), output_columns), datapath.dtype())
        if not epochs:
            network.extremes = samples.extremes
            return
        counts = datapath.counters("input")
        earlier = counts.copy() if epochs > 1 and datapath.is_counted else None
        self._feed = Feed.for_steps(samples, datapath, network.extremes)
        if earlier is not None:
            self._input_counts_per_pass = counts - earlier

    def follow(
        self, plan: PassPlan, schedule: Schedule, limit: Limit, watcher: Watcher | None
    ) -> None:
        """Make the passes of a schedule. Raise an error if the run goes beyond its `limit`."""
        network = self.network
        interval = min(MOST_OPERATIONS // (network.weight_count or 1), MOST_UNOBSERVED_STEPS)
        plan = plan._replace(
            low=float(limit.safe.low),
            high=float(limit.safe.high),
            output_step=network.output_format.step,
            interval=max(interval, 1),
        )
        self._learned_signals = [each.signal for each in network.parts.fields(Learned)]
        if not network.datapath.fixed:
            self._observed_signals = [each.signal for each in network.parts.fields(Observed)]
        for rates, left, planned in schedule.blocks(len(self.winners)):
            block = plan._replace(rates=rates, steps_left=left, steps_planned=planned)
            if self._run_block(block, limit, watcher):
                break
        trim(network)
        self._feed = None

    def changes(self) -> int:
        """Count how often a learned value has changed. The sums of an open batch do not count."""
        return sum(self.network.datapath.count_of(name, "changes") for name in self.ranges)

    @property
    def rounded_away(self) -> list[str]:
        """The signals in which updates were lost, or rounded to zero, in the latest pass."""
        if self._counters_before_last_pass is None:
            return []
        datapath, parts = self.network.datapath, self.network.parts
        working_memory = {each.signal for each in parts.fields(Wire)}
        working_memory -= {each.signal for each in parts.fields(Learned | Pending)}
        stores = [
            equation
            for equations in self.network.blueprint.learning.values()
            for equation in in_use(equations)
            if equation.target is not None and equation.result.signal not in working_memory
        ]
        stored = {equation.result.signal for equation in stores}
        on_the_way = {
            name for name in signals_of(stores) if role_of(name) not in ("input", "activation")
        }
        before = datapath.copy(self._counters_before_last_pass)
        lost_updates = datapath.counts("lost_updates", before)
        underflows = datapath.counts("underflows", before)
        return [
            name
            for name in datapath.formats
            if name in on_the_way and (lost_updates[name] if name in stored else underflows[name])
        ]

    def has_stalled(self, placement: PointTrials) -> bool:
        """Tell whether rounding froze the weights while there was still much to learn."""
        if not (self.frozen_passes and self.errors[-1]):
            return False
        if not self.changes():
            return bool(self.rounded_away)
        # A falling rate freezes healthy runs too, so ask how much better float64 ends up. A run
        # that froze late, or has next to no errors, is not worth a float64 run of its own.
        froze_early = 2 * self.frozen_passes > len(self.errors)
        is_regressor = bool(self.network.blueprint.target_range)
        errs_often = is_regressor or self.errors[-1] > CLEAR_GAP * len(placement.samples)
        if not ((froze_early or placement.has_float_run) and errs_often and self.rounded_away):
            return False
        try:
            return placement.lags(self)
        except DivergenceError:
            return False

    def _run_block(self, block: PassPlan, limit: Limit, watcher: Watcher | None) -> bool:
        """Make one block of passes. Return whether a pass without updates has ended training.

        The compiled loop returns now and then, so that limits are checked and Ctrl-C is heard.
        """
        network, rows = self.network, len(self.winners)
        learn = watcher.learn if watcher else type(network).learn
        log = self._new_log(len(block.rates))
        step, steps = 0, len(block.rates) * rows
        unlearned_before, has_settled = self.unlearned, False
        while step < steps and not has_settled:
            step = learn(network, self._feed, block, log, step, steps)
            passes_begun = (step - 1) // rows + 1
            updates = log.tallies[:passes_begun, UPDATES].tolist()
            self._advance_to(epoch=len(self.errors) + len(updates))
            self._note_ranges(log)
            self.unlearned = unlearned_before + step - int(sum(updates))
            if limit.when_full and self.unlearned:
                raise ValueError(limit.when_full)
            limit.check_values(network, self.ranges, self.epoch)
            ends_a_pass = step % rows == 0
            has_settled = block.settles and ends_a_pass and not updates[-1]
            if watcher and ends_a_pass:
                watcher.keep_pass(network)
        earlier_passes = len(self.errors)
        self._note_passes(log, step // rows)
        limit.check_errors(self.errors[earlier_passes:], earlier_passes + 1)
        return has_settled

    def _new_log(self, passes: int) -> PassLog:
        """Return the arrays in which the compiled loop records a block of passes."""
        datapath = self.network.datapath
        steps = [getattr(datapath.formats.get(name), "step", 1.0) for name in self._learned_signals]
        return PassLog(
            order=np.arange(len(self.winners), dtype=np.int64),
            winners=self.winners,
            outputs=self.outputs,
            tallies=np.zeros((passes, 3)),  # Errors, updates and loss.
            counters=np.empty((passes, len(datapath.memory)), np.int64),
            ranges=_empty_ranges(steps),
            wire_ranges=_empty_ranges([1.0] * len(self._observed_signals)),
        )

    def _advance_to(self, epoch: int) -> None:
        """Set `epoch`, and count the casts of the inputs again for each pass that has begun.

        The simulator casts the rows only once, but hardware would cast them in every pass.
        """
        new_passes = epoch - max(self.epoch, 1)
        if new_passes and self._input_counts_per_pass is not None:
            self.network.datapath.counters("input")[:] += new_passes * self._input_counts_per_pass
        self.epoch = epoch

    def _note_ranges(self, log: PassLog) -> None:
        """Widen the ranges of the learned and the observed signals by what the loop has seen."""
        network = self.network
        learned = zip(self._learned_signals, log.ranges.tolist(), strict=True)
        for name, (low, high, _) in learned:
            if low <= high and name in network.formats:
                self.ranges[name] = Range(low, high).union(self.ranges.get(name))
        observed = zip(self._observed_signals, log.wire_ranges.tolist(), strict=True)
        for name, (low, high, _) in observed:
            if name in network.formats:
                seen = Range(low, high).union(network.observed.get(name))
                network.observed = network.observed | {name: seen}  # Copies share the old dict.

    def _note_passes(self, log: PassLog, passes: int) -> None:
        """Record the errors and losses of the finished passes, and whether they changed weights."""
        errors, updates, losses = log.tallies[:passes].T.tolist()
        errors = list(map(int, losses if self.errs_by_loss else errors))
        if self.network.blueprint.target_range:
            self.errors += [loss / len(self.winners) for loss in losses]
            errors = [0] * passes
        else:
            self.errors += errors
        self.losses += losses
        if not self.network.datapath.is_counted:
            return
        self._counters_before_last_pass = log.counters[passes - 1]
        changes = self._changes_in_each_pass(log, passes)
        for wrong, updated, changed in zip(errors, updates, changes, strict=True):
            self.idle_errors = 0 if changed > 0 else self.idle_errors + wrong
            is_frozen = changed <= updated / UPDATES_PER_CHANGE
            self.frozen_passes = self.frozen_passes + 1 if is_frozen else 0

    def _changes_in_each_pass(self, log: PassLog, passes: int) -> list[int]:
        """Return how often a learned value changed in each pass, from the counters before each."""
        totals = [0] * passes
        for name in self.ranges:
            column = self.network.datapath.place(name, "changes")
            totals = list(map(add, totals, log.counters[:passes, column].tolist()))
        return [after - before for before, after in pairwise([*totals, self.changes()])]


def _empty_ranges(steps: list[float]) -> np.ndarray:
    """Return a row for each signal, with an empty range for the loop to widen, and its step."""
    return np.array([(np.inf, -np.inf, step) for step in steps]).reshape(-1, 3)
