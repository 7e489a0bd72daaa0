"""How every study trains a learner for one seed, and scores it on held-out rows."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial
from typing import Any, Self

import joblib
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils import check_array, check_X_y
from sklearn.utils.multiclass import check_classification_targets

from neurosim.errors import DivergenceError
from neurosim.formats.precision import Precision
from neurosim.learners.base import Learner
from neurosim.learners.online import OnlineLearner
from neurosim.network.delay import is_delay_line
from neurosim.reports.python_text import Code
from neurosim.study.scores import Score
from neurosim.study.splits import Split, divide, set_aside, stretch_length, take, thin
from neurosim.training import parameters
from neurosim.training.binary_points import Run
from neurosim.training.frames import by_name, unmasked
from neurosim.training.validation import takes_y
from neurosim.training.warnings import Fault, collect_faults

SCREENING_ROWS = 2000
"""A first look at many settings trains on so many rows at most."""

Change = Callable[[Any], Any]
"""Makes an altered copy of a trained model, as ``with_precision`` does."""


class Rows(Enum):
    """Which of a study's rows train a model, and which score it."""

    JUDGING = "All rows, divided anew for each seed."
    CHOOSING = "A fixed share scores, and the other rows train."
    SCREENING = "The same with fewer training rows, for a quick first look."
    SEARCHING = "Only those other rows, divided anew for each seed."


@dataclass(frozen=True)
class Trial:
    """A trained model and how it did, or the `error` that stopped it.

    Attributes
    ----------
    seed : int
    model : Learner or None
    score : float
        On all the rows that the seed holds out.
    unbiased_score : float
        On those of them by which no binary point and no setting was chosen.
    predictions : ndarray or None
        For the held-out rows.
    faults : tuple of Fault
        What the model would have given a `PrecisionWarning` for.
    error : str or None
    """

    seed: int
    model: Any = None
    score: float = math.nan
    unbiased_score: float = math.nan
    predictions: np.ndarray | None = None
    faults: tuple[Fault, ...] = ()
    error: str | None = None


class Experiment:
    """A learner, data and a score. Threads may share it, and the learner is never fitted.

    Parameters
    ----------
    model : Learner
    X : array_like of shape (samples, features)
    y : array_like of shape (samples,), optional
        Without it, a clusterer is scored against its float64 twin.
    scoring : str or callable, optional
        A scikit-learn scorer. The default is accuracy, or for clusterers the adjusted Rand index.
    test_size : float, default 0.3
        The share of each class that a seed holds out.
    test : (X, y), optional
        Rows to judge on instead, with all of `X` for training. Frames are matched by column name.
    pretrain : (X, y), optional
        Rows to train on first, in float64. A trial rounds that model, and goes on with one pass.

    Attributes
    ----------
    score : Score
    chunk_size : int or None
        For a stream, how many rows are predicted before they are learned.
    target : Microcontroller, FPGA or None
        The chip for which candidates are costed.
    """

    target: Any = None
    chunk_size: Any = None
    _latest: tuple[int, Split] | None

    def __init__(
        self,
        model: Learner,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        scoring: Any = None,
        test_size: float = 0.3,
        test: tuple[ArrayLike, ArrayLike | None] | None = None,
        pretrain: tuple[ArrayLike, ArrayLike | None] | None = None,
    ) -> None:
        if not isinstance(model, Learner):
            raise ValueError(f"a study takes a neurosim learner, such as ns.LVQ(), not {model!r}")
        if y is None and is_classifier(model):
            raise ValueError(f"{type(model).__name__} is a classifier, so it needs labels")
        if y is None and is_regressor(model):
            raise ValueError(f"{type(model).__name__} is a regressor, so it needs targets")
        if pretrain is not None and not hasattr(model, "partial_fit"):
            raise ValueError(
                f"{type(model).__name__} has no partial_fit, so it cannot go on learning"
            )
        self.model, self.score = clone(model), Score(model, scoring)
        self.X, self.y = _check_rows(model, X, y)
        self.test_size = parameters.number("test_size", test_size, above=0, below=1)
        names = getattr(X, "columns", None)
        self.test = None if test is None else self._check_other("test", test, names)
        self.pretrain = None if pretrain is None else self._check_other("pretrain", pretrain, names)
        self._first_rate = {n: v for n, v in model.get_params().items() if n == "learning_rate"}
        self._forget()

    @property
    def is_built_in(self) -> bool:
        """Whether neither the learner nor the score is the user's own code."""
        is_ours = type(self.model).__module__.startswith("neurosim.")
        return is_ours and not callable(self.score.scoring)

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that say how models are judged, as a printed call spells them."""
        options = {"scoring": self.score.scoring, "test_size": self.test_size}
        if self.test is not None:
            options["test"] = Code("(X_test, y_test)")
        if self.chunk_size:
            options["chunk_size"] = self.chunk_size
        if self.pretrain:
            options["pretrain"] = Code("(X_first, y_first)")
        return options

    def describe(self) -> str:
        """Say in a sentence or two how models are judged."""
        against = " against the float64 model's clusters" if self.y is None else ""
        text = f"The score is the {self.score.name}{against} on {self._held_out_rows()}."
        if self.pretrain:
            text += (
                f" Each model is trained in float64 on {len(self.pretrain[0]):,} other rows, is "
                "rounded, and then adapts in one pass."
            )
        return text

    def _held_out_rows(self) -> str:
        if self.test is not None:
            return f"{len(self.test[0]):,} test rows, after training on {len(self.X):,}"
        if is_delay_line(self.X):
            stretch = f"{stretch_length(len(self.X)):,} of the {len(self.X):,} rows"
            return f"the last {self.test_size:.0%} of a stretch of {stretch}, another for each run"
        return f"{self.test_size:.0%} of the {len(self.X):,} rows, held out anew for each run"

    def split(self, seed: int) -> Split:
        """Return the training and test rows of a seed, with each class in proportion."""
        if self.test is not None:
            return Split(self.X, self.test[0], self.y, self.test[1])
        latest = self._latest  # The runs of one seed follow each other.
        if latest is None or latest[0] != seed:
            (X, y), (X_test, y_test) = map(self._at, self._divided(seed))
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
            truth = shipped.predict(X) if y is None else y
            before, after = (self.score(m, X, truth, m.predict(X)) for m in (shipped, trial.model))
            before_score = self.judged(shipped, trial.seed).score
        return {"before_score": before_score, "forgotten": before - after}

    def agreement(self, trial: Trial) -> float:
        """Return the share of answers that equal float64's, or for clusters their adjusted Rand."""
        twin = self.twin(trial.seed).predictions
        if twin is None or trial.predictions is None:
            return math.nan
        return self.score.match(twin, trial.predictions)

    def baseline(self, seeds: list[int]) -> float:
        """Return the mean score of a model that ignores its inputs."""
        return float(np.mean([self.score.baseline(self.split(seed)) for seed in seeds]))

    def judged(self, model: Any, seed: int, is_twin: bool = False) -> Trial:
        """Score a fitted model on the test rows of a seed."""
        _, X, _, truth = self.split(seed)
        answers = model.predict(X)
        if truth is None:
            truth = answers if is_twin else self.twin(seed).predictions
        if truth is None:
            return Trial(seed, model, predictions=answers)
        score = unbiased = self.score(model, X, truth, answers)
        if (rows := self._unbiased_rows(seed)) is not None:
            unbiased = self.score(model, X[rows], truth[rows], answers[rows])
        return Trial(seed, model, score, unbiased, answers)

    def remember(self, key: tuple[Any, ...], compute: Callable[[], Any]) -> Any:
        """Return what `compute` gives, which is called once for each key."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._known:
                self._known[key] = compute()
            return self._known[key]

    def _on(self, rows: Rows) -> Self:
        kept, chosen = self._set_aside()
        if rows is Rows.SCREENING:
            X, y = self._at(kept)
            kept = kept[thin(X, None if self.score.of_values else y, SCREENING_ROWS)]
        other = copy(self)
        other.X, other.y = self._at(kept)
        other.test = None if rows is Rows.SEARCHING else self._at(chosen)
        return other

    def _at(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        return take(self.X, rows), None if self.y is None else self.y[rows]

    @property
    def _classes(self) -> np.ndarray | None:
        return None if self.score.of_values else self.y

    def _set_aside(self) -> tuple[np.ndarray, np.ndarray]:
        return self.remember(("aside",), lambda: set_aside(self.X, self._classes, self.test_size))

    def _divided(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        run = partial(divide, self.X, self._classes, seed, self.test_size)
        return self.remember(("rows", seed), run)

    def _unbiased_rows(self, seed: int) -> np.ndarray | None:
        """Mark the held-out rows that never score a choice; None stands for all of them."""

        def find() -> np.ndarray | None:
            held, chosen = self._divided(seed)[1], self._set_aside()[1]
            marks = ~np.isin(held, chosen)
            classes = self._classes
            is_one_class = classes is not None and len(set(classes[held[marks]])) < 2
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

    def _check_other(
        self, name: str, rows: Any, names: Any
    ) -> tuple[np.ndarray, np.ndarray | None]:
        if not isinstance(rows, tuple | list) or len(rows) != 2:
            raise ValueError(f"{name} must be a pair (X, y), with y None where there are no labels")
        X, y = _check_rows(self.model, by_name(rows[0], names), rows[1])
        if X.shape[1] != self.X.shape[1]:
            raise ValueError(f"the {name} rows have {X.shape[1]} features, not {self.X.shape[1]}")
        if (y is None) != (self.y is None):
            raise ValueError(
                f"the {name} rows need labels if, and only if, the training rows have any"
            )
        if name != "test" or y is None or self.y is None or is_regressor(self.model):
            return X, y
        if not set(y.tolist()) & set(self.y.tolist()):
            raise ValueError("the test rows have no class in common with the training rows")
        return X, y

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


def _check_rows(model: Learner, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray | None]:
    X, y = model.as_rows(unmasked("X", X)), unmasked("y", y)
    if y is None:
        return check_array(X, input_name="X"), None
    X, y = check_X_y(X, y, y_numeric=is_regressor(model))
    if not is_regressor(model):
        check_classification_targets(y)
    return X, y
