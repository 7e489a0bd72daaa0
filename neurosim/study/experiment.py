"""How every study trains and judges a learner: its seeds, held-out rows and score."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.metrics import adjusted_rand_score, get_scorer, get_scorer_names
from sklearn.utils import check_array, check_X_y
from sklearn.utils.multiclass import check_classification_targets

from neurosim.errors import DivergenceError
from neurosim.formats.precision import Precision
from neurosim.learners.base import Learner
from neurosim.network.delay import is_delay_line
from neurosim.reports.python_text import Code, spell_call
from neurosim.reports.report import Origin
from neurosim.study.splits import Split, divide, stretch_length, take
from neurosim.training import parameters
from neurosim.training.binary_points import sharing_float_run
from neurosim.training.frames import by_name, unmasked
from neurosim.training.validation import takes_y
from neurosim.training.warnings import collect_faults

TUNING_SHARE, TUNING_SEED = 0.2, 2**32 - 1
TOLERANCE, DECIBELS = 0.01, 0.5
MOST_DECIBELS = 120
"""Without noise float64 leaves next to no error, which no other format could come near."""
MOST_FAULTS = 5  # Each chunk of a stream may add some.

Change = Callable[[Any], Any]
"""Makes an altered copy of a trained model, as ``with_precision`` does."""


@dataclass(frozen=True)
class Trial:
    """A trained model and how it did, or the `error` that stopped it.

    Attributes
    ----------
    seed : int
    model : Learner or None
    score : float
    predictions : ndarray or None
        For the rows that it was judged on.
    faults : tuple of str
        What it would have given a `PrecisionWarning` for.
    error : str or None
    """

    seed: int
    model: Any = None
    score: float = math.nan
    predictions: np.ndarray | None = None
    faults: tuple[str, ...] = ()
    error: str | None = None

    @property
    def formats(self) -> dict[str, str]:
        """The model's ``precision_`` as text; empty after an error."""
        return {} if self.error else {n: str(form) for n, form in self.model.precision_.items()}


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
    target : Microcontroller, FPGA or None
        The chip for which candidates are costed.
    """

    target: Any = None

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
        self.model, self.scoring = clone(model), _check_scoring(scoring)
        self.X, self.y = _check_rows(model, X, y)
        self.test_size = parameters.number("test_size", test_size, above=0, below=1)
        names = getattr(X, "columns", None)
        self.test = None if test is None else self._check_other("test", test, names)
        self.pretrain = None if pretrain is None else self._check_other("pretrain", pretrain, names)
        self._first_rate = {n: v for n, v in model.get_params().items() if n == "learning_rate"}
        self._forget()

    @property
    def score_name(self) -> str:
        """What the score is, in words."""
        if isinstance(self.scoring, str):
            return self.scoring.replace("_", " ")
        if self.scoring is not None:
            return getattr(self.scoring, "__name__", "score")
        if is_regressor(self.model):
            return "signal-to-error ratio in dB"
        return "accuracy" if is_classifier(self.model) else "adjusted Rand index"

    def tolerance(self, given: float | None) -> float:
        """Return a study's tolerance, whose default suits the score."""
        usual = DECIBELS if is_regressor(self.model) and self.scoring is None else TOLERANCE
        return parameters.number("tolerance", usual if given is None else given, least=0)

    @property
    def is_built_in(self) -> bool:
        """Whether neither the learner nor the score is the user's own code."""
        return type(self.model).__module__.startswith("neurosim.") and not callable(self.scoring)

    @property
    def options(self) -> dict[str, Any]:
        """The arguments that say how models are judged."""
        test = None if self.test is None else Code("(X_test, y_test)")
        return {
            "scoring": self.scoring,
            "test_size": self.test_size,
            "test": test,
        } | self._pretrain_option

    @property
    def _pretrain_option(self) -> dict[str, Any]:
        return {"pretrain": Code("(X_first, y_first)")} if self.pretrain else {}

    def origin(self, study: Callable[..., Any], used: list[int], **options: Any) -> Origin:
        """Return what repeats a study of this experiment, which `used` some seeds."""
        seeds: dict[str, Any] = {"seeds": len(used) if used == list(range(len(used))) else used}
        options |= ({} if "seeds" in options else seeds) | self.options
        call = spell_call(study, self.model, Code("X"), Code("y"), **options)
        return Origin(f"result = {call}", used, self.describe())

    def describe(self) -> str:
        """Say in a sentence how models are judged."""
        rows = f"{self.test_size:.0%} of the {len(self.X):,} rows, held out anew for each seed"
        if is_delay_line(self.X):
            stretch = f"{stretch_length(len(self.X)):,} of the {len(self.X):,} rows"
            rows = f"the last {self.test_size:.0%} of a stretch of {stretch}, another for each seed"
        if self.test is not None:
            rows = f"{len(self.test[0]):,} test rows, after training on {len(self.X):,}"
        against = " against the float64 twin" * (self.y is None)
        return f"The score is {self.score_name}{against} on {rows}.{self._pretraining}"

    @property
    def _pretraining(self) -> str:
        if self.pretrain is None:
            return ""
        first = f" Each model is trained in float64 on {len(self.pretrain[0]):,} other rows"
        return f"{first}, is rounded, and then adapts in one pass."

    def split(self, seed: int) -> Split:
        """Return the training and test rows of a seed, with each class in proportion."""
        (X, y), (X_test, y_test) = self._rows(seed, held_out=False), self._rows(seed, held_out=True)
        return Split(X, X_test, y, y_test)

    def _rows(self, seed: int, held_out: bool) -> tuple[np.ndarray, np.ndarray | None]:
        if self.test is not None:
            return self.test if held_out else (self.X, self.y)
        chosen = self.remember(("rows", seed), lambda: self._divide(seed))[held_out]
        return take(self.X, chosen), None if self.y is None else self.y[chosen]

    def on(self, X: np.ndarray, y: np.ndarray | None, **changes: Any) -> Any:
        """Return the same experiment on other rows, with no test rows unless those are given."""
        twin = copy(self)
        vars(twin).update({"X": X, "y": y, "test": None} | changes)
        return twin

    def with_model(self, model: Learner) -> Experiment:
        """Return the same experiment on another learner, made once only."""
        key = "model", type(model), repr(model.get_params())
        return self.remember(key, lambda: self.on(self.X, self.y, test=self.test, model=model))

    def with_parameters(self, settings: dict[str, Any]) -> Experiment:
        """Return the same experiment on a model with other parameters, made once only."""

        def make() -> Experiment:
            twin = copy(self)
            twin.model = copy(self.model).set_params(**settings)
            return twin

        return self.remember(("parameters", repr(settings)), make) if settings else self

    def for_tuning(self) -> Any:
        """Return an experiment that judges on a fixed share of the rows, if they are enough."""

        def make() -> Experiment | None:
            try:
                kept, chosen = self._tuning_split()
            except ValueError:
                return None
            y = cast(np.ndarray, self.y)
            return self.on(take(self.X, kept), y[kept], test=(take(self.X, chosen), y[chosen]))

        return self.remember(("tuning",), make)

    def score_beside_tuning(self, trial: Trial) -> float:
        """Return a trial's score on those of its test rows on which `for_tuning` never judges."""
        if self.test is not None or trial.predictions is None:
            return trial.score
        held = self.remember(("rows", trial.seed), lambda: self._divide(trial.seed))[1]
        fresh, y = ~np.isin(held, self._tuning_split()[1]), cast(np.ndarray, self.y)
        fresh |= not fresh.any()
        return self._score(
            trial.model, self.X[held[fresh]], y[held[fresh]], trial.predictions[fresh]
        )

    def _tuning_split(self) -> tuple[np.ndarray, np.ndarray]:
        return self.remember(("tuning rows",), lambda: self._divide(TUNING_SEED, TUNING_SHARE))

    def prepare(self, seed: int, precision: Precision, **settings: Any) -> Any:
        """Return an unfitted copy of the model with a seed, a precision and other parameters."""
        return copy(self.model).set_params(**settings, precision=precision, random_state=seed)

    def started(self, model: Any) -> Any:
        """Return what an unfitted model starts from: itself, or its pretrained and rounded twin."""
        if self.pretrain is None:
            return model
        first = clone(model).set_params(precision=None, **self._first_rate)
        X, y = self.pretrain
        if "reserve" in first.get_params() and self.y is not None and y is not None:
            first.reserve = [*(first.reserve or ()), *np.setdiff1d(self.y, y).tolist()] or None
        shipped = copy(self.remember(("first", repr(first.get_params())), lambda: first.fit(X, y)))
        if self._first_rate and model.learning_rate != shipped.learning_rate:
            shipped.learning_rate, shipped.network_ = model.learning_rate, shipped.network_.copy()
            blueprint = shipped.network_.blueprint  # The rate's format must suit the new rate.
            shipped.network_.blueprint = replace(blueprint, learning_rate=model.learning_rate)
        return shipped.with_precision(model.precision)

    def adaptation(self, trial: Trial) -> dict[str, float]:
        """Return a pretrained trial's score before it adapted, and its loss on the first rows."""
        if self.pretrain is None or trial.error:
            return dict.fromkeys(["before_score", "forgotten"] * bool(self.pretrain), math.nan)
        with collect_faults():
            (X, y), shipped = self.pretrain, self.started(clone(trial.model))
            truth = shipped.predict(X) if y is None else y
            before, after = (self._score(m, X, truth, m.predict(X)) for m in (shipped, trial.model))
            return {"before_score": self.score_of(shipped, trial.seed), "forgotten": before - after}

    def trial(self, seed: int, precision: Precision, **settings: Any) -> Trial:
        """Train and judge the model. What fails here, but not in float64, is a trial's `error`."""
        twin = self.baseline(seed, **settings)  # Bad parameters raise here.
        if precision is None:
            return twin
        return self._attempt(seed, partial(self._train, seed, precision, settings))

    def baseline(self, seed: int, **settings: Any) -> Trial:
        """Return the trial in float64, which is run once only."""
        key, run = ("baseline", seed, repr(settings)), partial(self._train, seed, None, settings)
        return self.remember(key, lambda: self._attempt(seed, run, DivergenceError))

    def altered(self, trial: Trial, change: Change) -> Trial:
        """Judge ``change(model)`` in place of a trial's model, without training again."""
        if trial.error:
            return trial
        return self._attempt(trial.seed, lambda: self._judged(change(trial.model), trial.seed))

    def rounded(self, seed: int, precision: Precision, **settings: Any) -> Trial:
        """Judge the float64 model after ``with_precision``, as for inference only."""
        return self.altered(self.baseline(seed, **settings), lambda m: m.with_precision(precision))

    def untrained(self, seed: int) -> Trial:
        """Judge the starting weights in float64; the score is NaN for a learner without any."""

        def run() -> Trial:
            if self.pretrain or (start := self.prepare(seed, None).untrained()) is None:
                return Trial(seed)
            return self._attempt(seed, partial(self._run, start, seed))

        return self.remember(("untrained", seed), run)

    def work(self, seed: int) -> int:
        """Return about how many multiply-adds a run takes, going by a seed's float64 one."""
        if (model := self.baseline(seed).model) is None:
            return 0
        passes = getattr(model, "n_iter_", 1)
        return int(model.network_.parts.units.weights.size * len(self.X) * passes)

    def agreement(self, trial: Trial) -> float:
        """Return the share of answers that equal float64's, or for clusters their adjusted Rand."""
        twin = self.baseline(trial.seed).predictions
        if twin is None or trial.predictions is None:
            return math.nan
        return self.match(twin, trial.predictions)

    def score_of(self, model: Any, seed: int) -> float:
        """Return a fitted model's score on the test rows of a seed."""
        return self._judged(model, seed)[1]

    def _judged(
        self, model: Any, seed: int, own_twin: bool = False
    ) -> tuple[Any, float, np.ndarray]:
        """Return a fitted model with its score and predictions on the test rows of a seed."""
        X, truth = self._rows(seed, held_out=True)
        predictions = model.predict(X)
        if truth is None:
            truth = predictions if own_twin else self.baseline(seed).predictions
        score = math.nan if truth is None else self._score(model, X, truth, predictions)
        return model, score, predictions

    def _score(self, model: Any, X: np.ndarray, truth: np.ndarray, answers: np.ndarray) -> float:
        if self.scoring is None:
            return self.match(truth, answers)
        return float(get_scorer(self.scoring)(model, X, truth))

    def match(self, truth: np.ndarray, predictions: np.ndarray) -> float:
        """Return the default score of some answers."""
        if is_classifier(self.model):
            return np.count_nonzero(truth == predictions) / len(truth)
        if is_regressor(self.model):
            error, power = np.mean((truth - predictions) ** 2), np.mean(np.square(truth)) or 1.0
            return float(-10 * np.log10(max(error / power, 10 ** (-MOST_DECIBELS / 10))))
        return float(adjusted_rand_score(truth, predictions))

    def _attempt(
        self, seed: int, run: Callable[[], Any], tolerated: type[Exception] = ValueError
    ) -> Trial:
        with collect_faults() as faults:
            try:
                model, score, answers = run()
                return Trial(seed, model, score, answers, tuple(faults[:MOST_FAULTS]))
            except tolerated as error:
                return Trial(seed, error=str(error))

    def _train(self, seed: int, precision: Precision, settings: dict[str, Any]) -> Any:
        float_run = self.remember(("float run", seed, repr(settings)), list)
        # Code from elsewhere might fit other models on the way.
        with sharing_float_run(float_run if self.is_built_in and not self.pretrain else None):
            model = self.prepare(seed, precision, **settings)
            return self._run(model, seed, own_twin=precision is None and not settings)

    def _run(self, model: Any, seed: int, own_twin: bool = False) -> tuple[Any, float, np.ndarray]:
        X, y = self._rows(seed, held_out=False)
        model = self.started(model)
        (model.partial_fit if self.pretrain else model.fit)(X, y if takes_y(model) else None)
        return self._judged(model, seed, own_twin)

    def _divide(self, seed: int, share: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        labels = None if is_regressor(self.model) else self.y
        return divide(self.X, labels, seed, share or self.test_size)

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

    def remember(self, key: tuple[Any, ...], compute: Callable[[], Any]) -> Any:
        """Return what `compute` gives, which is called once for each key."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._known:
                self._known[key] = compute()
            return self._known[key]

    def _forget(self) -> None:
        self._known: dict[tuple[Any, ...], Any] = {}
        self._locks: dict[tuple[Any, ...], threading.Lock] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("_known", "_locks")
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget()


def _check_rows(model: Learner, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray | None]:
    X, y = model.as_rows(unmasked("X", X)), unmasked("y", y)
    if y is None:
        return check_array(X, input_name="X"), None
    X, y = check_X_y(X, y, y_numeric=is_regressor(model))
    if not is_regressor(model):
        check_classification_targets(y)
    return X, y


def _check_scoring(scoring: Any) -> Any:
    if scoring is None or callable(scoring):
        return scoring
    if not isinstance(scoring, str) or scoring not in get_scorer_names():
        raise ValueError(
            "scoring must be one scikit-learn scorer, such as accuracy, balanced_accuracy or "
            f"f1_macro, not {scoring!r}"
        )
    return scoring


def adaptation_sentence(subject: str, score: float, before_score: float, forgotten: float) -> str:
    """Say what adapting has gained, and what it has cost on the first rows."""
    return (
        f"{subject} goes from {before_score:.3f} to {score:.3f} by adapting, and "
        f"changes by {0 - round(forgotten, 3):+.3f} on the rows of the pretraining."
    )
