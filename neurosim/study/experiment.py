"""How every study trains a learner for one seed, and scores it on held-out rows."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from neurosim.errors import DivergenceError
from neurosim.formats.precision import Precision
from neurosim.learners.base import Learner
from neurosim.learners.online import OnlineLearner
from neurosim.reports.python_text import Code
from neurosim.stages.window import Window
from neurosim.study import inputs
from neurosim.study.scores import Score
from neurosim.study.splits import MOST_BLOCKS, Sides, Split, Stretches, take
from neurosim.study.spread import block_scores, over_blocks
from neurosim.study.trials import Change, Rows, Trial
from neurosim.training import parameters
from neurosim.training.binary_points import Run
from neurosim.training.validation import takes_y
from neurosim.training.warnings import collect_faults

SCREENING_ROWS = 2000
"""A first look at many settings trains on so many rows at most."""


class Experiment:
    """A learner, data and a score. Threads may share it, and the learner is never fitted.

    Parameters
    ----------
    model : Learner
    X : array_like of shape (samples, features)
    y : array_like of shape (samples,), optional
        Without it, a clusterer is scored against its float64 twin.
    groups : array_like of shape (samples,), optional
        The person, machine or recording of each row. No group is on both sides of any split.
    scoring : str or callable, optional
        A scikit-learn scorer. The default is accuracy, or for clusterers the adjusted Rand index.
    test_size : float, default 0.3
        The share of each class, or of the groups, that a seed holds out.
    test : (X, y) or (X, y, groups), optional
        Rows to judge on instead, with all of `X` for training. Frames are matched by column name.
    pretrain : (X, y) or (X, y, groups), optional
        Rows to train on first, in float64. A trial rounds that model, and goes on with one pass.
    normal : label, optional
        That of the rows from which a novelty detector learns; by default the commonest.
    overlap : (starts, length), optional
        Which readings each row covers, where the rows are windows. `from_cut` gives it.

    Attributes
    ----------
    score : Score
    splitter : Splitter
        Divides the rows: at random, in stretches or by group.
    is_ordered : bool
        Whether the rows are a recording in time.
    other_groups : dict
        The groups of any ``test`` and ``pretrain`` rows, or None for each that has none.
    labelled : list of str
        Which of the "pretrain", "training" and "test" rows came with labels.
    stage : Window, DelayLine or None
        The fitted stage that made the rows from readings.
    chunk_size : int or None
        For a stream, how many rows are predicted before they are learned.
    target : Microcontroller, FPGA or None
        The chip for which candidates are costed.
    """

    target: Any = None
    stage: Any = None
    chunk_size: Any = None
    _latest: tuple[int, Split] | None

    def __init__(
        self,
        model: Learner,
        X: ArrayLike,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        scoring: Any = None,
        test_size: float = 0.3,
        test: inputs.OtherRows | None = None,
        pretrain: inputs.OtherRows | None = None,
        normal: Any = None,
        overlap: inputs.Overlap | None = None,
    ) -> None:
        inputs.check_learner(model, y)
        if pretrain is not None and not hasattr(model, "partial_fit"):
            raise ValueError(
                f"{type(model).__name__} has no partial_fit, so it cannot go on learning"
            )
        self.model, self.score = clone(model), Score(model, scoring)
        self.X, self.y = inputs.check_rows(model, X, y)
        self.test_size = parameters.number("test_size", test_size, above=0, below=1)
        known = (self.X, self.y), getattr(X, "columns", None)
        self.test, self.pretrain = (
            None if rows is None else inputs.check_other(model, name, rows, *known)
            for name, rows in (("test", test), ("pretrain", pretrain))
        )
        self.groups = None if groups is None else inputs.check_groups(groups, len(self.X))
        self.other_groups = {
            name: inputs.check_other_groups(name, rows, self.groups)
            for name, rows in (("test", test), ("pretrain", pretrain))
            if rows is not None
        }
        self._settle_normal(normal)
        self.splitter = inputs.splitter_for(self.X, self.y, self.score.of_values, overlap)
        self.is_ordered = isinstance(self.splitter, Stretches)
        if self.groups is not None:
            classes, learned = self.splitter.classes, self._learned(self.X, self.y)
            self.splitter = inputs.group_splitter(self.groups, classes, self.y, learned)
        self._first_rate = {n: v for n, v in model.get_params().items() if n == "learning_rate"}
        self._forget()

    @classmethod
    def from_cut(cls, model: Learner, cut: Any, stage: Any = None, **options: Any) -> Self:
        """Return the experiment on the windows that a `stage` has cut from readings.

        The `options` are those of the class, with ``test`` and ``pretrain`` already cut.
        """
        overlap = cut.starts, cut.length
        experiment = cls(model, cut.X, cut.y, cut.groups, overlap=overlap, **options)
        experiment.stage = stage
        return experiment

    @property
    def new_data(self) -> str:
        """The kind of new data that a score is for, such as "new groups"."""
        if self.test is None:
            return self.splitter.new_data
        return "new groups" if self.holds_out_groups else "new rows like the test rows"

    @property
    def holds_out_groups(self) -> bool:
        """Whether enough groups are held out, over the seeds, to show how much they differ."""
        groups = self.groups if self.test is None else self.other_groups.get("test")
        return groups is not None and len(pd.unique(groups)) >= inputs.FEWEST_GROUPS

    @property
    def is_built_in(self) -> bool:
        """Whether neither the learner nor the score is the user's own code."""
        is_ours = type(self.model).__module__.startswith("neurosim.")
        return is_ours and not callable(self.score.scoring)

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that say how models are judged, as a printed call spells them."""
        options = {"scoring": self.score.scoring, "test_size": self.test_size}
        if self.groups is not None:
            options["groups"] = Code("groups")
        if self.test is not None:
            options["test"] = self._spell_other("test", "test")
        if self.chunk_size:
            options["chunk_size"] = self.chunk_size
        if self.pretrain:
            options["pretrain"] = self._spell_other("pretrain", "first")
        if self.score.normal is not None:
            options["normal"] = self.score.normal
        if isinstance(self.stage, Window):
            options |= {"window": self.stage.length, "hop": self.stage.hop}
        elif self.stage:
            options["taps"] = self.stage.taps
        return options

    def _spell_other(self, name: str, suffix: str) -> Code:
        groups = "" if self.other_groups.get(name) is None else f", groups_{suffix}"
        return Code(f"(X_{suffix}, y_{suffix}{groups})")

    def describe(self) -> str:
        """Say in a sentence or two how models are judged."""
        against = " against the float64 model's clusters" if self._is_scored_by_twin else ""
        text = f"The score is the {self.score.name}{against} on {self._held_out_rows()}."
        if isinstance(window := self.stage, Window):
            text += (
                f" A row here is a window of {window.length:,} readings, and one starts every "
                f"{window.hop:,}."
            )
        if self.pretrain:
            text += (
                f" Each model is trained in float64 on {len(self.pretrain[0]):,} other rows, is "
                "rounded, and then adapts in one pass."
            )
        return text

    def _held_out_rows(self) -> str:
        if self.test is not None:
            return f"{len(self.test[0]):,} test rows, after training on {len(self.X):,}"
        return self.splitter.describe(self.test_size)

    def rows_of(self, seed: int) -> Sides:
        """Return the positions of a seed's training rows, and of the rows that it holds out.

        With separate test rows, none is held out. Of the training rows, a detector learns only
        the normal ones, which are those in its `split`.
        """
        if self.test is not None:
            return np.arange(len(self.X)), np.arange(0)
        return self.remember(("rows", seed), partial(self.splitter.divide, seed, self.test_size))

    def subset(self, positions: np.ndarray, test_size: float | None = None) -> Self:
        """Return the experiment on some of the rows, which divides them as this one would.

        It has no separate test rows.
        """
        other = copy(self)
        other.X, other.y = self._at(positions)
        other.groups = None if self.groups is None else self.groups[positions]
        other.splitter, other.test = self.splitter.at(positions), None
        other.other_groups = self.other_groups | {"test": None}
        other.test_size = test_size or self.test_size
        return other

    def split(self, seed: int) -> Split:
        """Return the rows that a seed learns from, and those that score it."""
        latest = self._latest  # The runs of one seed follow each other.
        if latest is None or latest[0] != seed:
            train, held = self.rows_of(seed)
            X, y = self._at(train[self._learned(self.X, self.y)[train]])
            X_test, y_test = self.test or self._at(held)
            latest = self._latest = seed, Split(X, X_test, y, y_test)
        return latest[1]

    def on(self, rows: Rows) -> Self:
        """Return the same experiment on some of its rows."""
        return self if rows is Rows.JUDGING else self.remember((rows,), partial(self._on, rows))

    def with_model(self, learner: type[Learner] | None, settings: dict[str, Any]) -> Self:
        """Return the same experiment with other parameters, and perhaps another kind of learner."""

        def make() -> Experiment:
            other = copy(self)
            other.model = (learner() if learner else copy(self.model)).set_params(**settings)
            return other

        if not (learner or settings):
            return self
        return self.remember(("model", learner, digest(settings)), make)

    def prepare(self, seed: int, precision: Precision, **settings: Any) -> Any:
        """Return an unfitted copy of the model with a seed, a precision and other parameters."""
        return copy(self.model).set_params(**settings, precision=precision, random_state=seed)

    def for_pretraining(self, model: Any) -> Any:
        """Return the unfitted float64 model that is trained before `model` adapts."""
        first = clone(model).set_params(precision=None, **self._first_rate)
        if self.pretrain and self.y is not None and "reserve" in first.get_params():
            later_classes = np.setdiff1d(self.y, np.asarray(self.pretrain[1])).tolist()
            first.reserve = [*(first.reserve or ()), *later_classes] or None
        return first

    def started(self, model: Any) -> Any:
        """Return what an unfitted model starts from: itself, or its pretrained and rounded twin."""
        if self.pretrain is None:
            return model
        first, (X, y) = self.for_pretraining(model), self.pretrain
        key = "pretrained", digest(first.get_params())
        shipped = copy(self.remember(key, lambda: first.fit(X, y)))
        if self._first_rate:
            shipped.learning_rate = model.learning_rate
        return shipped.with_precision(model.precision)

    def twin(self, seed: int, **settings: Any) -> Trial:
        """Return the trial in float64, which is run once only. Bad parameters raise their error."""
        train = partial(self._train, seed, None, settings)
        key = "twin", seed, digest(settings)
        return self.remember(key, lambda: self._attempt(seed, train, DivergenceError))

    def trial(self, seed: int, precision: Precision, **settings: Any) -> Trial:
        """Train and judge the model. A precision that is refused gives a trial with an `error`."""
        if precision is None:
            return self.twin(seed, **settings)
        return self._attempt(seed, partial(self._train, seed, precision, settings))

    def altered(self, trial: Trial, change: Change) -> Trial:
        """Judge ``change(model)`` in place of a trial's model, without training again."""
        if trial.error:
            return trial
        return self._attempt(trial.seed, lambda: self.judged(change(trial.model), trial.seed))

    def untrained(self, seed: int) -> Trial:
        """Judge the starting weights in float64; the score is NaN for a learner without any."""

        def run() -> Trial:
            start = self.prepare(seed, None).untrained()
            if self.pretrain or self.chunk_size or start is None:
                return Trial(seed)
            return self._attempt(seed, partial(self._run, start, seed))

        return self.remember(("untrained", seed), run)

    def adaptation(self, trial: Trial) -> dict[str, float]:
        """Return a pretrained trial's score before it adapted, and its loss on the first rows."""
        if self.pretrain is None:
            return {}
        if trial.error:
            return {"before_score": math.nan, "forgotten": math.nan}
        with collect_faults():
            (X, y), shipped = self.pretrain, self.started(clone(trial.model))
            truth = shipped.predict(X) if self._is_scored_by_twin else self._telling(y)
            before, after = (self.score(m, X, truth, m.predict(X)) for m in (shipped, trial.model))
            before_score = self.judged(shipped, trial.seed).score
        return {"before_score": before_score, "forgotten": before - after}

    def agreement(self, trial: Trial) -> float:
        """Return the share of answers that equal float64's, or for clusters their adjusted Rand."""
        twin = self.twin(trial.seed).predictions
        if twin is None or trial.predictions is None:
            return math.nan
        if self.score.of_novelty:
            return float(np.mean(twin == trial.predictions))
        return self.score.match(twin, trial.predictions)

    def baseline(self, seeds: list[int]) -> float:
        """Return the mean score of a model that ignores its inputs."""
        return float(np.mean([self.score.baseline(self.split(seed)) for seed in seeds]))

    def judged(self, model: Any, seed: int, is_twin: bool = False) -> Trial:
        """Score a fitted model on the test rows of a seed."""
        answers = model.predict(self.split(seed).X_test)
        if (score_on := self._scorer(model, seed, answers, is_twin)) is None:
            return Trial(seed, model, predictions=answers)
        score = unbiased = score_on(slice(None))
        if (rows := self._unbiased_rows(seed)) is not None:
            unbiased = score_on(rows)
        return Trial(seed, model, score, unbiased, answers)

    def block_scores(self, trial: Trial) -> dict[str, float]:
        """Return the score of each held-out group or stretch in a trial, for `over_blocks`."""
        if trial.predictions is None:
            return {}
        if (score_on := self._scorer(trial.model, trial.seed, trial.predictions)) is None:
            return {}
        blocks = self._blocks(trial.seed)
        if self.score.of_novelty and self._telling(self.split(trial.seed).y_test) is None:
            # The jackknife would magnify the luck of the outliers that are made up for each score.
            return {str(name): score_on(blocks == name) for name in np.unique(blocks)}
        return block_scores(score_on, blocks)

    def interval(self, *trials: Trial) -> tuple[float, float]:
        """Return the 95% interval of the mean score of some trials, for the `new_data`.

        It allows for how much the held-out groups or stretches differ. One trial holds out few
        groups, so give those of several seeds where there are groups.
        """
        mean = float(np.mean([trial.score for trial in trials]))
        found = over_blocks(map(self.block_scores, trials), mean)
        if self.score.is_share:
            return max(found.low, 0.0), min(found.high, 1.0)
        return found.low, found.high

    def remember(self, key: tuple[Any, ...], compute: Callable[[], Any]) -> Any:
        """Return what `compute` gives, which is called once for each key."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._known:
                self._known[key] = compute()
            return self._known[key]

    def _settle_normal(self, normal: Any) -> None:
        """Fix a detector's normal label for all splits, and keep only such rows to pretrain on."""
        named = {"pretrain": self.pretrain, "training": (self.X, self.y), "test": self.test}
        labels = {name: rows[1] for name, rows in named.items() if rows and rows[1] is not None}
        self.labelled = list(labels)
        if not (self.score.of_novelty and labels):
            if normal is not None:
                raise ValueError("normal is for a novelty detector, on rows with labels")
            return
        self.score.normal = inputs.check_normal(labels[self.labelled[0]], normal)
        if self.y is not None:
            inputs.check_normal(self.y, self.score.normal)
        if self.pretrain:
            self.pretrain = self.pretrain[0][self._learned(*self.pretrain)], None

    def _learned(self, X: np.ndarray, y: np.ndarray | None) -> np.ndarray:
        """Mark the rows that may be learned from: for a detector, only the normal ones."""
        if y is None or not self.score.of_novelty:
            return np.ones(len(X), bool)
        return y == self.score.normal

    @property
    def _is_scored_by_twin(self) -> bool:
        return self.y is None and not self.score.of_novelty

    def _telling(self, y: np.ndarray | None) -> np.ndarray | None:
        """Return labels, or None if all are normal, which a useless detector would get right."""
        is_all_normal = self.score.of_novelty and y is not None and (y == self.score.normal).all()
        return None if is_all_normal else y

    def _scorer(
        self, model: Any, seed: int, answers: np.ndarray, is_twin: bool = False
    ) -> Callable[[Any], float] | None:
        """Return what scores the answers to some held-out rows; None if the twin has failed."""
        _, X, _, labels = self.split(seed)
        truth = self._telling(labels)
        if self._is_scored_by_twin:
            truth = answers if is_twin else self.twin(seed).predictions
            if truth is None:
                return None
        return lambda at: self.score(
            model, X[at], None if truth is None else truth[at], answers[at]
        )

    def _blocks(self, seed: int) -> np.ndarray:
        if self.test is None:
            return self.splitter.blocks(self.rows_of(seed)[1])
        if self.holds_out_groups:
            return pd.factorize(self.other_groups["test"])[0] % MOST_BLOCKS
        tested = inputs.splitter_for(*self.test, self.score.of_values, None)
        return tested.blocks(np.arange(len(self.test[0])))

    def _on(self, rows: Rows) -> Self:
        kept, chosen = self._set_aside()
        if rows is Rows.SCREENING:
            kept = kept[self.splitter.at(kept).thin(SCREENING_ROWS)]
        other = self.subset(kept)
        other.test = None if rows is Rows.SEARCHING else self._at(chosen)
        return other

    def _at(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        return take(self.X, rows), None if self.y is None else self.y[rows]

    def _set_aside(self) -> Sides:
        return self.remember(("aside",), partial(self.splitter.set_aside, self.test_size))

    def _unbiased_rows(self, seed: int) -> np.ndarray | None:
        """Mark the held-out rows that never score a choice; None stands for all of them."""

        def find() -> np.ndarray | None:
            held, chosen = self.rows_of(seed)[1], self._set_aside()[1]
            marks = ~np.isin(held, chosen)
            classes = self.splitter.classes
            is_one_class = classes.any() and len(np.unique(classes[held[marks]])) < 2
            return None if marks.all() or not marks.any() or is_one_class else marks

        return None if self.test is not None else self.remember(("unbiased", seed), find)

    def _attempt(
        self, seed: int, run: Callable[[], Trial], tolerated: type[Exception] = ValueError
    ) -> Trial:
        with collect_faults() as faults:
            try:
                trial = run()
            except tolerated as error:
                return Trial(seed, error=str(error))
        # Each chunk of a stream may repeat a fault.
        firsts = {(fault.signal, fault.kind): fault for fault in reversed(faults)}
        return replace(trial, faults=tuple(sorted(firsts.values(), key=faults.index)))

    def _train(self, seed: int, precision: Precision, settings: dict[str, Any]) -> Trial:
        model = self.prepare(seed, precision, **settings)
        float_run = self.remember(("float run", seed, digest(settings)), list)
        return self._run(model, seed, precision is None and not settings, float_run=float_run)

    def _run(
        self, model: Any, seed: int, is_twin: bool = False, *, float_run: list[Run] | None = None
    ) -> Trial:
        X, _, y, _ = self.split(seed)
        model, y = self.started(model), y if takes_y(model) else None
        if self.pretrain:
            model.partial_fit(X, y)
        # A user's own learner may have a `fit` of its own, or parts that depend on the precision.
        elif float_run is not None and self.is_built_in and isinstance(model, OnlineLearner):
            model.fit_sharing(X, y, float_run)
        else:
            model.fit(X, y)
        return self.judged(model, seed, is_twin)

    def _forget(self) -> None:
        self._known: dict[tuple[Any, ...], Any] = {}
        self._locks: dict[tuple[Any, ...], threading.Lock] = {}
        self._latest = None

    def __getstate__(self) -> dict[str, Any]:
        caches = "_known", "_locks", "_latest"
        return {name: value for name, value in vars(self).items() if name not in caches}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget()


def digest(settings: dict[str, Any]) -> str:
    """Return text that tells settings apart, which the ``repr`` of a long array does not."""
    text = repr(settings)
    return joblib.hash(settings) if "array(" in text else text
