"""A run of training sample by sample: driving the compiled loop, and keeping what it notes."""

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
from neurosim.network.loop import MOST_OPERATIONS, UPDATES, Log, PassPlan
from neurosim.network.scaling import Samples
from neurosim.parts.fields import Learned, Observed, Pending, Wire
from neurosim.training.binary_points import LAG, Placement, TrainingRun
from neurosim.training.divergence import Limit
from neurosim.training.schedule import Schedule
from neurosim.training.watcher import Watcher

MOST_UNOBSERVED = 2**15
"""The learned values are looked at after so many steps at the latest."""


@dataclass
class OnlineRun(TrainingRun):
    """A run, with the evidence of whether its latest pass still learned.

    Attributes
    ----------
    idle_errors : int
        The errors since the last pass that changed a weight.
    errs_by_loss : bool
        Whether the rule's loss is what counts as errors.
    losses : list of float
        One for each pass.
    frozen_passes : int
        The latest passes in a row that changed a value for at most 1% of their updates.
    epoch : int
        The pass under way, counted from one.
    unlearned : int
        The steps so far without an update.
    winners : ndarray of int
        Each row's in the latest pass.
    outputs : ndarray
        For a regressor, each row's in the latest pass, as codes.
    """

    idle_errors: int = 0
    errs_by_loss: bool = False
    losses: list[float] = field(default_factory=list)
    frozen_passes: int = 0
    epoch: int = 0
    unlearned: int = 0
    winners: Any = None
    outputs: Any = None
    shuffler: Any = None
    _feed: Any = None
    _input_counts: Any = None
    _learned: list[str] = field(default_factory=list)  # The signal of each learned field.
    _wires: list[str] = field(default_factory=list)  # That of each observed one.
    _before: Any = None  # The datapath's memory before the latest pass.

    @property
    def can_settle(self) -> bool:
        """Whether no pass can have anything to learn after one that had nothing."""
        forward = "input", "product", "accumulator", "output", "activation", "forward_weight"
        at_random = any(role_of(name) in forward for name in self.network.datapath.spec.stochastic)
        return not (at_random or self.network.parts.device.retention < 1)

    def present(self, samples: Samples, epochs: int) -> None:
        """Take in the rows, if there is a pass to make over them."""
        network, self.winners = self.network, np.empty(len(samples), np.int64)
        self.winners.fill(-1)
        columns = 1 if network.blueprint.target_range else 0
        self.outputs = np.zeros((len(samples), columns), network.datapath.dtype())
        if not epochs:
            network.extremes = samples.extremes
            return
        counts = network.datapath.counters("input")
        earlier = counts.copy() if epochs > 1 and network.datapath.is_counted else None
        self._feed = Feed.for_steps(samples, network.datapath, network.extremes)
        if earlier is not None:
            self._input_counts = counts - earlier

    def follow(
        self,
        plan: PassPlan,
        schedule: Schedule,
        limit: Limit,
        watcher: Watcher | None,
    ) -> None:
        """Make the passes of a schedule, and stop with an error beyond the `limit`."""
        network, rows = self.network, len(self.winners)
        plan = plan._replace(low=float(limit.safe.low), high=float(limit.safe.high))
        interval = min(MOST_OPERATIONS // (network.weight_count or 1), MOST_UNOBSERVED)
        sizes: Any = {"output_step": network.output_format.step, "interval": max(interval, 1)}
        self._learned = [role.signal.name for _, _, role, _ in network.parts.fields(Learned)]
        if not network.datapath.fixed:
            self._wires = [held.signal for held in network.parts.fields(Observed)]
        learn = watcher.learn if watcher else type(network).learn
        for rates, left, planned in schedule.blocks(rows):
            block = plan._replace(rates=rates, steps_left=left, steps_planned=planned, **sizes)
            log, step, settled, unlearned = self._new_log(len(rates)), 0, False, self.unlearned
            while step < len(rates) * rows and not settled:
                step = learn(network, self._feed, block, log, step, len(rates) * rows)
                updates = log.tallies[: (step - 1) // rows + 1, UPDATES].tolist()
                self._begin_passes(len(self.errors) + len(updates))
                self._note_ranges(log)
                self.unlearned = unlearned + step - int(sum(updates))
                if limit.when_full and self.unlearned:
                    raise ValueError(limit.when_full)
                limit.check_values(network, self.ranges, self.epoch)
                settled = plan.settles and not (step % rows or updates[-1])
                if watcher and not step % rows:
                    watcher.keep_pass(network)
            earlier = len(self.errors)
            self._end_passes(log, step // rows)
            limit.check_errors(self.errors[earlier:], earlier + 1)
            if settled:
                break
        trim(network)
        self._feed = None

    def changes(self) -> int:
        """Count the changes to learned values, which the sums of a batch are not."""
        return sum(self.network.datapath.count_of(name, "changes") for name in self.ranges)

    @property
    def rounded_away(self) -> list[str]:
        """The signals that lost updates in the latest pass."""
        now, learning = self.network.datapath, self.network.blueprint.learning
        if self._before is None:
            return []
        equations = [equation for listed in learning.values() for equation in in_use(listed)]
        wires = {held.signal for held in self.network.parts.fields(Wire)}
        wires -= {held.signal for held in self.network.parts.fields(Learned | Pending)}
        writes = [e for e in equations if e.target is not None and e.result.signal not in wires]
        stored = {equation.result.signal for equation in writes}
        on_the_way = {n for n in signals_of(writes) if role_of(n) not in ("input", "activation")}
        lost, vanished = (
            now.counts(c, now.copy(self._before)) for c in ("lost_updates", "underflows")
        )
        return [
            n for n in now.formats if n in on_the_way and (lost if n in stored else vanished)[n]
        ]

    def has_stalled(self, placement: Placement) -> bool:
        """Tell whether rounding froze the weights while there was still much to learn."""
        if not (self.frozen_passes and self.errors[-1]):
            return False
        if not self.changes():
            return bool(self.rounded_away)
        # A falling rate freezes healthy runs too, so ask how much better float64 ends up. A run
        # that froze late, or has next to no errors, is not worth a float64 run of its own.
        worth_it = 2 * self.frozen_passes > len(self.errors) or placement.has_float_run
        erring = self.network.blueprint.target_range or self.errors[-1] > LAG * len(
            placement.samples
        )
        if not (worth_it and erring and self.rounded_away):
            return False
        try:
            return placement.lags(self)
        except DivergenceError:
            return False

    def _new_log(self, passes: int) -> Log:
        datapath, rows = self.network.datapath, len(self.winners)
        steps = [getattr(datapath.formats.get(name), "step", 1.0) for name in self._learned]
        return Log(
            order=np.arange(rows, dtype=np.int64),
            winners=self.winners,
            outputs=self.outputs,
            tallies=np.zeros((passes, 3)),
            counters=np.empty((passes, len(datapath.memory)), np.int64),
            ranges=np.array([(np.inf, -np.inf, step) for step in steps], ndmin=2)[: len(steps)],
            wire_ranges=np.array([(np.inf, -np.inf, 1.0) for _ in self._wires]).reshape(-1, 3),
        )

    def _begin_passes(self, epoch: int) -> None:
        """Count the casts of the inputs for each pass, as hardware that repeats them would."""
        if (further := epoch - max(self.epoch, 1)) and self._input_counts is not None:
            self.network.datapath.counters("input")[:] += further * self._input_counts
        self.epoch = epoch

    def _note_ranges(self, log: Log) -> None:
        for name, (low, high, _) in zip(self._learned, log.ranges.tolist(), strict=True):
            if low <= high and name in self.network.formats:
                self.ranges[name] = Range(low, high).union(self.ranges.get(name))
        network = self.network
        for name, (low, high, _) in zip(self._wires, log.wire_ranges.tolist(), strict=True):
            if name in network.formats:
                seen = Range(low, high).union(network.observed.get(name))
                network.observed = network.observed | {name: seen}  # Copies share the old one.

    def _end_passes(self, log: Log, passes: int) -> None:
        errors, updates, losses = log.tallies[:passes].T.tolist()
        errors = list(map(int, losses if self.errs_by_loss else errors))
        if self.network.blueprint.target_range:
            self.errors += [loss / len(self.winners) for loss in losses]
            errors = [0] * passes
        else:
            self.errors += errors
        self.losses += losses
        now = self.network.datapath
        if not now.is_counted:
            return
        self._before, totals = log.counters[passes - 1], [0] * passes
        for name in self.ranges:
            totals = list(
                map(add, totals, log.counters[:passes, now.place(name, "changes")].tolist())
            )
        totals.append(self.changes())
        for wrong, updated, (earlier, later) in zip(errors, updates, pairwise(totals), strict=True):
            self.idle_errors = 0 if later > earlier else self.idle_errors + wrong
            self.frozen_passes = self.frozen_passes + 1 if later - earlier <= updated / 100 else 0
