"""Judging a learner on a stream: each chunk is predicted first, and learned afterwards."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier

from neurosim.learners.base import Learner
from neurosim.network.scaling import spans
from neurosim.study.experiment import Change, Experiment, Trial
from neurosim.study.splits import Split
from neurosim.training import parameters, warnings
from neurosim.training.validation import takes_y


def test_then_train(
    model: Learner, X: ArrayLike, y: ArrayLike, *, chunk_size: int = 50, scoring: Any = None
) -> pd.DataFrame:
    """Score each chunk of a stream with what was learned before it, then learn it.

    Parameters
    ----------
    model : Learner
        Any with ``partial_fit``. A copy is trained from the start.
    X : array_like of shape (samples, features)
        The rows, in the order in which they arrive.
    y : array_like of shape (samples,)
    chunk_size : int, default 50
    scoring : str or callable, optional
        A scikit-learn scorer. The default is accuracy, or for clusterers the adjusted Rand index.

    Returns
    -------
    DataFrame
        The ``start``, ``rows`` and ``score`` of each chunk but the first, which is only learned.
        TRACED adds how many neurons the chunk ``created``, ``updated`` and ``merged``.
    """
    if y is None:
        raise ValueError("test_then_train needs the labels y")
    stream = StreamExperiment(model, X, y, scoring=scoring, chunk_size=chunk_size)
    with warnings.collect_faults() as found:
        chunks, events, learner = [], [], clone(model)
        for _, rows, answers in stream.follow(learner):
            score = stream.score(learner, rows, stream.y, answers)
            chunks.append((rows.start, rows.stop - rows.start, score))
            events.append(getattr(learner, "events_", ()))
    warnings.report(found[:1])
    numbers = pd.RangeIndex(1, len(chunks) + 1, name="chunk")
    table = pd.DataFrame(chunks, numbers, ["start", "rows", "score"])
    if hasattr(learner, "events_"):
        table[list(learner.events_._fields)] = [*events[1:], learner.events_]
    return table


test_then_train.__test__ = False  # type: ignore[attr-defined]  # Users' pytest would collect it.


class StreamExperiment(Experiment):
    """An experiment whose score is the mean over the chunks of a stream, weighted by their rows."""

    def __init__(
        self,
        model: Learner,
        X: ArrayLike,
        y: ArrayLike | None,
        *,
        scoring: Any,
        chunk_size: int,
        pretrain: Any = None,
    ) -> None:
        super().__init__(model, X, y, scoring=scoring, pretrain=pretrain)
        self.chunk_size = parameters.count("chunk_size", chunk_size)
        if not hasattr(model, "partial_fit"):
            raise ValueError(f"{type(model).__name__} has no partial_fit, so it takes no stream")
        if len(self.X) <= chunk_size:
            raise ValueError(f"{len(self.X)} rows are too few for two chunks of {chunk_size}")

    @property
    def options(self) -> dict[str, Any]:  # noqa: D102
        return {"scoring": self.scoring, "chunk_size": self.chunk_size} | self._pretrain_option

    def describe(self) -> str:  # noqa: D102
        return (
            f"The score is {self.score_name} on a stream of {len(self.X):,} rows, where each chunk "
            f"of {self.chunk_size} is predicted before it is learned.{self._pretraining}"
        )

    def split(self, seed: int) -> Split:
        """Return all rows for training, and those after the first chunk as the test rows."""
        later = slice(self.chunk_size, None)
        return Split(self.X, self.X[later], self.y, None if self.y is None else self.y[later])

    def follow(
        self, model: Any, change: Change | None = None
    ) -> Iterator[tuple[Any, slice, np.ndarray]]:
        """Train on the stream; before each chunk, yield the model or its change, with answers."""
        labels: Any = self.y if takes_y(model) else None
        classes = np.unique(labels) if is_classifier(model) and not self.pretrain else None
        for rows in spans(len(self.X), self.chunk_size):
            if rows.start:
                shown = change(model) if change else model
                yield shown, rows, shown.predict(self.X[rows])
            known = None if rows.start else classes
            model.partial_fit(self.X[rows], None if labels is None else labels[rows], known)

    def score(self, model: Any, rows: slice, truth: Any, answers: np.ndarray) -> float:
        """Return the score of one chunk."""
        return self._score(model, self.X[rows], truth[rows], answers)

    def altered(self, trial: Trial, change: Change) -> Trial:
        """Follow the stream again, answering each chunk with a changed copy of the model."""
        if trial.error:
            return trial
        model, seed = clone(trial.model), trial.seed
        return self._attempt(seed, lambda: self._run(model, seed, change=change))

    def for_tuning(self) -> Any:
        """Return the stream's first chunks, if they are enough."""
        if (rows := self._tuning_rows) < 2 * self.chunk_size:
            return None
        labels = cast(np.ndarray, self.y)[:rows]
        return self.remember(("tuning",), lambda: self.on(self.X[:rows], labels))

    def score_beside_tuning(self, trial: Trial) -> float:
        """Return a trial's score on the later chunks."""
        if trial.error:
            return trial.score
        later = [
            (self.score(shown, rows, self.y, answers), len(answers))
            for shown, rows, answers in self.follow(self.started(clone(trial.model)))
            if rows.start >= self._tuning_rows
        ]
        scores, weights = zip(*later, strict=True)
        return float(np.average(scores, weights=weights))

    @property
    def _tuning_rows(self) -> int:
        return len(self.X) // self.chunk_size // 3 * self.chunk_size

    def score_of(self, model: Any, seed: int) -> float:
        """Return the score of a model that learns no more, on all chunks but the first."""
        _, X, _, truth = self.split(seed)
        answers = model.predict(X)
        return self._score(model, X, answers if truth is None else truth, answers)

    def untrained(self, seed: int) -> Trial:
        """Return no score: a stream starts from its first chunk."""
        return Trial(seed)

    def _run(
        self, model: Any, seed: int, own_twin: bool = False, change: Change | None = None
    ) -> tuple[Any, float, np.ndarray]:
        truth, model = self.y, self.started(model)
        if truth is None:
            twin = None if own_twin else self.baseline(seed).predictions
            truth = None if twin is None else np.concatenate([np.zeros(self.chunk_size), twin])
        total, answered = 0.0, []
        for shown, rows, answers in self.follow(model, change):
            answered.append(answers)
            total += len(answers) * (
                1 if truth is None else self.score(shown, rows, truth, answers)
            )
        predictions = np.concatenate(answered)
        return change(model) if change else model, total / len(predictions), predictions


def experiment_for(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None,
    scoring: Any,
    test_size: float,
    test: Any,
    chunk_size: int | None,
    pretrain: Any,
) -> Experiment:
    """Return the experiment that a study's options describe."""
    if chunk_size is None:
        return Experiment(
            model, X, y, scoring=scoring, test_size=test_size, test=test, pretrain=pretrain
        )
    if test is not None:
        raise ValueError("a stream is judged on its own rows: give chunks or test rows, not both")
    return StreamExperiment(model, X, y, scoring=scoring, chunk_size=chunk_size, pretrain=pretrain)
