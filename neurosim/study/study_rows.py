"""The rows of a study, and which of them train and score for each seed."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from copy import copy
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from neurosim.learners.base import Learner
from neurosim.reports.python_text import Code
from neurosim.stages.cut import Cut
from neurosim.stages.delay import DelayLine
from neurosim.stages.window import Window
from neurosim.study import inputs
from neurosim.study.scores import Score, Scoring
from neurosim.study.splits import MOST_BLOCKS, Sides, Split, Stretches, take
from neurosim.study.trials import Rows
from neurosim.training import parameters

SCREENING_ROWS = 2000
"""When many settings are tried quickly, each trains on at most this many rows."""

Remembered = TypeVar("Remembered")


class StudyRows:
    """The data of an `Experiment`, checked for its learner and divided for each seed.

    Parameters
    ----------
    model : Learner
        The learner to study.
    X : array_like of shape (samples, features)
        The samples, one in each row.
    y : array_like of shape (samples,), optional
        The labels or targets. Without them, a clusterer is scored against its float64 twin.
    groups : array_like of shape (samples,), optional
        The person, machine or recording of each row. No group is on both sides of any split.
    scoring : str or callable, optional
        A scikit-learn scorer, to use instead of the learner's usual `Score`.
    test_size : float, default 0.3
        The share of each class, or of the groups, that a seed holds out.
    test : (X, y) or (X, y, groups), optional
        Separate rows to score on, so that all of `X` trains. Data frames are matched by column
        name.
    pretrain : (X, y) or (X, y, groups), optional
        Rows to train on first, in float64. A trial rounds that model, and adapts it in one pass.
    normal : label, optional
        The label of the rows that a novelty detector learns from. The default is the commonest.
    overlap : (starts, length), optional
        The readings that each row covers, if the rows are windows. `from_cut` fills this in.

    Attributes
    ----------
    score : Score
        How models are scored.
    splitter : Splitter
        Divides the rows: at random, in stretches or by group.
    is_ordered : bool
        Whether the rows follow each other in time.
    other_groups : dict
        The groups of the "test" and the "pretrain" rows, or None for rows that have none.
    labelled : list of str
        Which of the "pretrain", "training" and "test" rows came with labels.
    stage : Window, DelayLine or None
        The fitted stage that made the rows from raw readings.
    chunk_size : int or None
        For a stream, how many rows are predicted before they are learned.
    """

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
        scoring: Scoring = None,
        test_size: float = 0.3,
        test: inputs.OtherRows | None = None,
        pretrain: inputs.OtherRows | None = None,
        normal: Hashable = None,
        overlap: inputs.Overlap | None = None,
    ) -> None:
        inputs.check_learner(model, y)
        if pretrain is not None and not hasattr(model, "partial_fit"):
            raise ValueError(
                f"{type(model).__name__} has no partial_fit, so it cannot go on learning after "
                "pretraining: leave pretrain out, or choose another learner"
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
            classes, learned = self.splitter.classes, self._learnable(self.X, self.y)
            self.splitter = inputs.group_splitter(self.groups, classes, self.y, learned)
        self._pretraining_rate = {
            n: v for n, v in model.get_params().items() if n == "learning_rate"
        }
        self._forget()

    @classmethod
    def from_cut(
        cls, model: Learner, cut: Cut, stage: Window | DelayLine | None = None, **options: Any
    ) -> Self:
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
    def options(self) -> dict[str, object]:
        """The arguments of a study that describe these rows, for printing the study's call."""
        options: dict[str, object] = {"scoring": self.score.scoring, "test_size": self.test_size}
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
        """Return the Python for the ``test`` or ``pretrain`` rows, such as "(X_test, y_test)"."""
        groups = "" if self.other_groups.get(name) is None else f", groups_{suffix}"
        return Code(f"(X_{suffix}, y_{suffix}{groups})")

    def describe(self) -> str:
        """Say in a few sentences how models are scored, for the end of a study's output."""
        against = " against the float64 model's clusters" if self._is_scored_by_twin else ""
        text = f"The score is the {self.score.name}{against} on {self._held_out_rows()}."
        if isinstance(window := self.stage, Window):
            text += (
                f" Each row is a window of {window.length:,} readings, and a new window starts "
                f"every {window.hop:,} readings."
            )
        if self.pretrain:
            text += (
                f" Each model is trained in float64 on {len(self.pretrain[0]):,} other rows, is "
                "rounded, and then adapts in one pass."
            )
        return text

    def _held_out_rows(self) -> str:
        """Say which rows are scored, as the end of a sentence."""
        if self.test is not None:
            return f"{len(self.test[0]):,} test rows, after training on {len(self.X):,} other rows"
        return self.splitter.describe(self.test_size)

    def rows_of(self, seed: int) -> Sides:
        """Return the positions of a seed's training rows, and of the rows that it holds out.

        If there are separate test rows, no row is held out. A detector learns from only the normal
        rows among the training rows; `split` returns just those.
        """
        if self.test is not None:
            return np.arange(len(self.X)), np.arange(0)
        return self.remember(("rows", seed), partial(self.splitter.divide, seed, self.test_size))

    def subset(self, positions: np.ndarray, test_size: float | None = None) -> Self:
        """Return the experiment on the rows at some `positions`, without any separate test rows.

        The subset keeps groups and stretches apart in the same way as this experiment does.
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
        latest = self._latest  # The runs of one seed follow each other, so one split is cached.
        if latest is None or latest[0] != seed:
            train, held = self.rows_of(seed)
            X, y = self._at(train[self._learnable(self.X, self.y)[train]])
            X_test, y_test = self.test or self._at(held)
            latest = self._latest = seed, Split(X, X_test, y, y_test)
        return latest[1]

    def on(self, rows: Rows) -> Self:
        """Return this experiment with the training and scoring rows that `rows` describes."""
        return self if rows is Rows.JUDGING else self.remember((rows,), partial(self._on, rows))

    def remember(self, key: tuple[object, ...], compute: Callable[[], Remembered]) -> Remembered:
        """Return the result of `compute`, which is called only once for each key."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._known:
                self._known[key] = compute()
            return self._known[key]

    def _settle_normal(self, normal: Hashable) -> None:
        """Fix a detector's normal label for all splits, and pretrain on normal rows only."""
        named = {"pretrain": self.pretrain, "training": (self.X, self.y), "test": self.test}
        labels = {name: rows[1] for name, rows in named.items() if rows and rows[1] is not None}
        self.labelled = list(labels)
        if not (self.score.of_novelty and labels):
            if normal is not None:
                raise ValueError(
                    "--normal (normal=) is only for a novelty detector, on rows with labels"
                )
            return
        self.score.normal = inputs.check_normal(labels[self.labelled[0]], normal)
        if self.y is not None:
            inputs.check_normal(self.y, self.score.normal)
        if self.pretrain:
            self.pretrain = self.pretrain[0][self._learnable(*self.pretrain)], None

    def _learnable(self, X: np.ndarray, y: np.ndarray | None) -> np.ndarray:
        """Return a mask of the rows that may be learned: all, or a detector's normal rows."""
        if y is None or not self.score.of_novelty:
            return np.ones(len(X), bool)
        return y == self.score.normal

    @property
    def _is_scored_by_twin(self) -> bool:
        """Whether there are no labels, so that float64's answers count as the right ones."""
        return self.y is None and not self.score.of_novelty

    def _useful_labels(self, y: np.ndarray | None) -> np.ndarray | None:
        """Return labels, or None if they cannot score a detector because all are normal."""
        return inputs.telling_labels(y, self.score)

    def _blocks(self, seed: int) -> np.ndarray:
        """Return the block of each row that a seed scores on. Blocks are independent evidence."""
        if self.test is None:
            return self.splitter.blocks(self.rows_of(seed)[1])
        if self.holds_out_groups:
            return pd.factorize(self.other_groups["test"])[0] % MOST_BLOCKS
        tested = inputs.splitter_for(*self.test, self.score.of_values, None)
        return tested.blocks(np.arange(len(self.test[0])))

    def _on(self, rows: Rows) -> Self:
        """Make the experiment that `on` returns."""
        kept, chosen = self._set_aside()
        if rows is Rows.SCREENING:
            kept = kept[self.splitter.at(kept).thin(SCREENING_ROWS)]
        other = self.subset(kept)
        other.test = None if rows is Rows.SEARCHING else self._at(chosen)
        return other

    def _at(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the samples and the labels at some positions."""
        return take(self.X, rows), None if self.y is None else self.y[rows]

    def _set_aside(self) -> Sides:
        """Return the positions that train and that score when a study chooses among setups."""
        return self.remember(("aside",), partial(self.splitter.set_aside, self.test_size))

    def _unbiased_rows(self, seed: int) -> np.ndarray | None:
        """Return a mask of the held-out rows that are not set aside for choosing.

        None means that all held-out rows are to be used: either none is set aside, or too few would
        be left.
        """

        def find() -> np.ndarray | None:
            held, chosen = self.rows_of(seed)[1], self._set_aside()[1]
            marks = ~np.isin(held, chosen)
            classes = self.splitter.classes
            is_one_class = classes.any() and len(np.unique(classes[held[marks]])) < 2
            return None if marks.all() or not marks.any() or is_one_class else marks

        return None if self.test is not None else self.remember(("unbiased", seed), find)

    def _forget(self) -> None:
        """Empty the caches. Every copy of an experiment starts with empty ones."""
        self._known: dict[tuple[object, ...], Any] = {}
        self._locks: dict[tuple[object, ...], threading.Lock] = {}
        self._latest = None

    def __getstate__(self) -> dict[str, object]:
        caches = "_known", "_locks", "_latest"
        return {name: value for name, value in vars(self).items() if name not in caches}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        self._forget()
