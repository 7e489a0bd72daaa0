"""How every study trains a learner for one seed, and scores it on held-out rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

import joblib
import numpy as np
from sklearn.base import clone

from neurosim.errors import DivergenceError
from neurosim.formats.precision import Precision
from neurosim.learners.base import Learner
from neurosim.learners.online import OnlineLearner
from neurosim.study.splits import Selection
from neurosim.study.spread import block_scores, over_blocks
from neurosim.study.study_rows import StudyRows
from neurosim.study.trials import Change, Rows, Trial
from neurosim.training.training_run import TrainingRun
from neurosim.training.validation import takes_y
from neurosim.training.warnings import collect_faults

__all__ = ["Change", "Experiment", "Rows", "Trial", "digest"]


class Experiment(StudyRows):
    """A learner, its data and a score, with which a study trains and scores one model at a time.

    The learner itself is never fitted, and threads may share an experiment. The parameters are
    those of `StudyRows`.

    Attributes
    ----------
    target : Microcontroller, FPGA or None
        The chip for which the cost of candidates is counted.
    """

    target: Any = None

    @property
    def is_built_in(self) -> bool:
        """Whether both the learner and the score come from this package, and not from the user."""
        is_ours = type(self.model).__module__.startswith("neurosim.")
        return is_ours and not callable(self.score.scoring)

    def with_model(self, learner: type[Learner] | None, settings: Mapping[str, object]) -> Self:
        """Return this experiment with other parameters, and perhaps another class of learner."""
        if not (learner or settings):
            return self
        key = "model", learner, digest(settings)
        return self.remember(key, lambda: self._with_model(learner, settings))

    def _with_model(self, learner: type[Learner] | None, settings: Mapping[str, object]) -> Self:
        """Make the experiment that `with_model` returns."""
        other = copy(self)
        other.model = (learner() if learner else copy(self.model)).set_params(**settings)
        return other

    def prepare(self, seed: int, precision: Precision, **settings: object) -> Learner:
        """Return an unfitted copy of the model with a seed, a precision and other parameters."""
        return copy(self.model).set_params(**settings, precision=precision, random_state=seed)

    def for_pretraining(self, model: Learner) -> Learner:
        """Return the unfitted float64 model that is trained on the ``pretrain`` rows for `model`.

        It reserves units for the classes that appear only in the later rows.
        """
        first = clone(model).set_params(precision=None, **self._pretraining_rate)
        if self.pretrain and self.y is not None and "reserve" in first.get_params():
            later_classes = np.setdiff1d(self.y, np.asarray(self.pretrain[1])).tolist()
            first.reserve = [*(first.reserve or ()), *later_classes] or None
        return first

    def started(self, model: Learner) -> Learner:
        """Return the model with which training starts: `model` itself, or a pretrained one.

        The pretrained model is fitted in float64, and then rounded to the precision of `model`.
        """
        if self.pretrain is None:
            return model
        first, (X, y) = self.for_pretraining(model), self.pretrain
        key = "pretrained", digest(first.get_params())
        shipped = copy(self.remember(key, lambda: first.fit(X, y)))
        if self._pretraining_rate:
            shipped.learning_rate = model.learning_rate
        return shipped.with_precision(model.precision)

    def twin(self, seed: int, **settings: object) -> Trial:
        """Return the trial in float64, which is run only once. Bad parameters raise an error."""
        train = partial(self._train, seed, None, settings)
        key = "twin", seed, digest(settings)
        return self.remember(key, lambda: self._attempt(seed, train, DivergenceError))

    def trial(self, seed: int, precision: Precision, **settings: object) -> Trial:
        """Train and score the model. If the precision is refused, the trial has an `error`."""
        if precision is None:
            return self.twin(seed, **settings)
        return self._attempt(seed, partial(self._train, seed, precision, settings))

    def altered(self, trial: Trial, change: Change) -> Trial:
        """Score ``change(model)`` in place of a trial's model, without training again."""
        if trial.error:
            return trial
        return self._attempt(trial.seed, lambda: self.judged(change(trial.model), trial.seed))

    def untrained(self, seed: int) -> Trial:
        """Score the starting weights in float64. The score is NaN if the learner has none."""

        def run() -> Trial:
            start = self.prepare(seed, None).untrained()
            if self.pretrain or self.chunk_size or start is None:
                return Trial(seed)
            return self._attempt(seed, partial(self._run, start, seed))

        return self.remember(("untrained", seed), run)

    def adaptation(self, trial: Trial) -> dict[str, float]:
        """Return a pretrained model's score before it adapted, and its loss on the earlier rows."""
        if self.pretrain is None:
            return {}
        if trial.error:
            return {"before_score": math.nan, "forgotten": math.nan}
        with collect_faults():
            (X, y), shipped = self.pretrain, self.started(clone(trial.model))
            truth = shipped.predict(X) if self._is_scored_by_twin else self._useful_labels(y)
            before, after = (self.score(m, X, truth, m.predict(X)) for m in (shipped, trial.model))
            before_score = self.judged(shipped, trial.seed).score
        return {"before_score": before_score, "forgotten": before - after}

    def agreement(self, trial: Trial) -> float:
        """Return how well a trial's answers match float64's, by the learner's usual score."""
        twin = self.twin(trial.seed).predictions
        if twin is None or trial.predictions is None:
            return math.nan
        if self.score.of_novelty:
            return float(np.mean(twin == trial.predictions))
        return self.score.match(twin, trial.predictions)

    def baseline(self, seeds: list[int]) -> float:
        """Return the mean score of a model that ignores its inputs."""
        return float(np.mean([self.score.baseline(self.split(seed)) for seed in seeds]))

    def judged(self, model: Learner, seed: int, is_twin: bool = False) -> Trial:
        """Score a fitted model on the rows that a seed holds out.

        `is_twin` says that the model is the float64 twin. Without labels, its answers count as the
        right ones.
        """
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
        if self.score.of_novelty and self._useful_labels(self.split(trial.seed).y_test) is None:
            # The jackknife would magnify the luck of the outliers that are made up for each score.
            return {str(name): score_on(blocks == name) for name in np.unique(blocks)}
        return block_scores(score_on, blocks)

    def interval(self, *trials: Trial) -> tuple[float, float]:
        """Return the 95% interval of the mean score of some trials on new data.

        The interval allows for how much the held-out groups or stretches differ. One trial holds
        out only a few groups, so if there are groups, pass the trials of several seeds.
        """
        mean = float(np.mean([trial.score for trial in trials]))
        found = over_blocks(map(self.block_scores, trials), mean)
        if self.score.is_share:
            return max(found.low, 0.0), min(found.high, 1.0)
        return found.low, found.high

    def _scorer(
        self, model: Learner, seed: int, answers: np.ndarray, is_twin: bool = False
    ) -> Callable[[Selection], float] | None:
        """Return a function that scores a selection of the held-out rows.

        The result is None if the right answers are to come from the twin, and the twin has failed.
        """
        _, X, _, labels = self.split(seed)
        truth = self._useful_labels(labels)
        if self._is_scored_by_twin:
            truth = answers if is_twin else self.twin(seed).predictions
            if truth is None:
                return None
        return lambda at: self.score(
            model, X[at], None if truth is None else truth[at], answers[at]
        )

    def _attempt(
        self, seed: int, run: Callable[[], Trial], tolerated: type[Exception] = ValueError
    ) -> Trial:
        """Return the trial that `run` gives with its faults, or a failed trial if it raises."""
        with collect_faults() as faults:
            try:
                trial = run()
            except tolerated as error:
                return Trial(seed, error=str(error))
        # Each chunk of a stream may repeat a fault, so only the first of each is kept.
        firsts = {(fault.signal, fault.kind): fault for fault in reversed(faults)}
        return replace(trial, faults=tuple(sorted(firsts.values(), key=faults.index)))

    def _train(self, seed: int, precision: Precision, settings: Mapping[str, object]) -> Trial:
        """Train a new model, sharing the float run that places binary points among precisions."""
        model = self.prepare(seed, precision, **settings)
        float_run: list[TrainingRun] = self.remember(("float run", seed, digest(settings)), list)
        is_twin = precision is None and not settings
        return self._run(model, seed, is_twin, float_run=float_run)

    def _run(
        self,
        model: Learner,
        seed: int,
        is_twin: bool = False,
        *,
        float_run: list[TrainingRun] | None = None,
    ) -> Trial:
        """Fit an unfitted model to a seed's training rows, and score it."""
        X, _, y, _ = self.split(seed)
        y = y if takes_y(model) else None
        model = self.started(model)
        if self.pretrain:
            model.partial_fit(X, y)
        # A user's own learner may have a `fit` of its own, or parts that depend on the precision.
        elif float_run is not None and self.is_built_in and isinstance(model, OnlineLearner):
            model.fit_sharing(X, y, float_run)
        else:
            model.fit(X, y)
        return self.judged(model, seed, is_twin)


def digest(settings: Mapping[str, object]) -> str:
    """Return a text that tells settings apart. The ``repr`` of a long array alone would not."""
    text = repr(settings)
    return joblib.hash(settings) if "array(" in text else text
