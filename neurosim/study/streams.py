"""Judging a learner on a stream: each chunk is predicted first, and learned afterwards."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier

from neurosim.learners.base import Learner
from neurosim.network.scaling import spans
from neurosim.study.experiment import Change, Experiment, Rows, Trial
from neurosim.study.scores import Scoring
from neurosim.study.splits import CHOOSING_SEED, Split, UnbrokenStretch, take
from neurosim.training import parameters, warnings
from neurosim.training.training_run import TrainingRun
from neurosim.training.validation import takes_y

CHOOSING_SHARE = 1 / 3
"""The share of a stream's rows, taken all along it, on which points and settings are chosen."""


def test_then_train(
    model: Learner, X: ArrayLike, y: ArrayLike, *, chunk_size: int = 50, scoring: Scoring = None
) -> pd.DataFrame:
    """Score a learner on a stream: predict each chunk of rows first, and then learn it.

    Parameters
    ----------
    model : Learner
        Any learner that has ``partial_fit``. It stays as it is, and a fresh copy is trained.
    X : array_like of shape (samples, features)
        The samples, in the order in which they arrive.
    y : array_like of shape (samples,)
        The label or target of each sample.
    chunk_size : int, default 50
        The number of rows in each chunk.
    scoring : str or callable, optional
        A scikit-learn scorer or its name. The default is the same as in `sweep`, such as accuracy
        for a classifier.

    Returns
    -------
    DataFrame
        A row for each chunk but the first, which is only learned. It has the chunk's ``start``, its
        number of ``rows`` and its ``score``. For TRACED it also has the number of neurons that the
        chunk ``created``, ``updated`` and ``merged``.
    """
    if y is None:
        raise ValueError("test_then_train needs the labels y")
    stream = StreamExperiment(model, X, y, scoring=scoring, chunk_size=chunk_size)
    with warnings.collect_faults() as found:
        chunks, events, learner = [], [], clone(model)
        for _, rows, answers in stream.follow(learner):
            score = stream.score(learner, stream.X[rows], np.asarray(stream.y)[rows], answers)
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
        groups: ArrayLike | None = None,
        *,
        chunk_size: int,
        **options: Any,
    ) -> None:
        if options.get("test") is not None:
            raise ValueError(
                "a stream is judged on its own rows: give chunks or test rows, not both"
            )
        if groups is not None:
            raise ValueError(
                "a stream learns every row after predicting it, so it cannot keep groups apart: "
                "give chunks or groups, not both"
            )
        super().__init__(model, X, y, **options)
        self.chunk_size = parameters.count("chunk_size", chunk_size)
        if not hasattr(model, "partial_fit"):
            raise ValueError(
                f"{type(model).__name__} has no partial_fit, so it cannot learn from a stream: "
                "leave the chunk size out, or choose another learner"
            )
        if len(self.X) <= chunk_size:
            raise ValueError(
                f"{len(self.X)} rows are too few for two chunks of {chunk_size}: use smaller chunks"
            )
        if not (self.pretrain or self._learnable(self.X, self.y)[:chunk_size].any()):
            raise ValueError(
                "the first chunk has no normal row for the detector to learn from: use larger "
                "chunks"
            )

    @property
    def new_data(self) -> str:
        """The kind of new data that a score is for."""
        return "the next rows of the same stream"

    def _held_out_rows(self) -> str:
        return (
            f"a stream of {len(self.X):,} rows, where each chunk of {self.chunk_size} is predicted "
            "before it is learned"
        )

    def split(self, seed: int) -> Split:
        """Return all rows for training, and those after the first chunk as the test rows."""
        later = slice(self.chunk_size, None)
        X, y = self._at(np.flatnonzero(self._learnable(self.X, self.y)))
        return Split(X, self.X[later], y, None if self.y is None else self.y[later])

    def follow(
        self, model: Learner, change: Change | None = None
    ) -> Iterator[tuple[Learner, slice, np.ndarray]]:
        """Train a model on the stream, and yield its answers to each chunk before it learns them.

        Each item is the model that answered, the rows of the chunk, and the answers. With a
        `change`, the model that answers is the changed copy. The first chunk is only learned.
        """
        labels = self.y if takes_y(model) else None
        needs_classes = is_classifier(model) and not self.pretrain
        classes = np.unique(labels) if labels is not None and needs_classes else None
        learned = self._learnable(self.X, self.y)
        for rows in spans(len(self.X), self.chunk_size):
            if rows.start:
                shown = change(model) if change else model
                yield shown, rows, shown.predict(self.X[rows])
            known = None if rows.start else classes
            own = rows.start + np.flatnonzero(learned[rows])
            if len(own):
                model.partial_fit(take(self.X, own), None if labels is None else labels[own], known)

    def altered(self, trial: Trial, change: Change) -> Trial:
        """Follow the stream again, answering each chunk with a changed copy of the model."""
        if trial.error:
            return trial
        model, seed = clone(trial.model), trial.seed
        return self._attempt(seed, lambda: self._run(model, seed, change=change))

    def _unbiased_rows(self, seed: int) -> np.ndarray | None:
        """Return a mask of the scored rows that are not set aside, or None if none is left."""
        marks = ~self._choosing_rows()[self.chunk_size :]
        return marks if marks.any() else None

    def _choosing_rows(self) -> np.ndarray:
        """Return a mask of the rows that are set aside for choosing among setups.

        They lie all along the stream, so that they share its drift and its late classes.
        """

        def draw() -> np.ndarray:
            places = np.arange(len(self.X))
            if not isinstance(self.splitter, UnbrokenStretch):  # A signal cannot skip rows.
                np.random.default_rng(CHOOSING_SEED).shuffle(places)
            return places < max(CHOOSING_SHARE * len(self.X), 2)

        return self.remember(("aside",), draw)

    def _on(self, rows: Rows) -> Self:
        """Return the part of the stream that is set aside or, for a search, the rest of it."""
        marks = ~self._choosing_rows() if rows is Rows.SEARCHING else self._choosing_rows()
        other = self.subset(np.flatnonzero(marks))
        other.chunk_size = min(self.chunk_size, max(len(other.X) // 2, 1))
        return other

    def _run(
        self,
        model: Learner,
        seed: int,
        is_twin: bool = False,
        *,
        float_run: list[TrainingRun] | None = None,
        change: Change | None = None,
    ) -> Trial:
        """Train an unfitted model on the stream, and score it on each chunk as it goes."""
        truth, model = self.y, self.started(model)
        if self._is_scored_by_twin and not is_twin:
            twin = self.twin(seed).predictions
            truth = None if twin is None else np.concatenate([np.zeros(self.chunk_size), twin])
        unbiased = ~self._choosing_rows()
        answered, of_all, of_unbiased = [], [], []  # Each chunk's score, and its rows.
        for shown, rows, answers in self.follow(model, change):
            answered.append(answers)
            X, right = self.X[rows], None if truth is None else self._useful_labels(truth[rows])
            if right is None and not self.score.of_novelty:
                right = answers
            of_all.append((self.score(shown, X, right, answers), len(X)))
            if (kept := unbiased[rows]).any():
                own = None if right is None else self._useful_labels(right[kept])
                score = self.score(shown, X[kept], own, answers[kept])
                of_unbiased.append((score, kept.sum()))
        scores = _weighted_mean(of_all), _weighted_mean(of_unbiased or of_all)
        return Trial(seed, change(model) if change else model, *scores, np.concatenate(answered))


def _weighted_mean(chunks: list[tuple[float, int]]) -> float:
    """Return the mean of the chunks' scores, given each chunk's score and number of rows."""
    scores, weights = zip(*chunks, strict=True)
    return float(np.average(scores, weights=weights))
