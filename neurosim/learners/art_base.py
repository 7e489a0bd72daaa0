"""The base class of Fuzzy ART and Fuzzy ARTMAP."""

from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from neurosim.learners.learned_array import LearnedArray
from neurosim.learners.online import OnlineLearner
from neurosim.network import (
    ComplementCoding,
    Network,
    OverlapUnits,
    Parts,
    Resonance,
    VigilantSearch,
)
from neurosim.network.scaling import Samples
from neurosim.parts.inputs import full_scale
from neurosim.training import parameters
from neurosim.training.divergence import Limit
from neurosim.training.passes import OnlineRun
from neurosim.training.warnings import Fault

LEAST_CHOICE = 2.0**-40
"""A smaller ``choice`` would be lost beside a sum of weights, in float64 or in 64 bits."""


class ResonantLearner(OnlineLearner):
    """A learner whose categories are boxes, and which adds one when no box matches a sample."""

    vigilance: float
    choice: float
    max_categories: int | None

    weights_ = LearnedArray("weights")

    rate_factors = ()  # A lower rate is slow learning, which is a different algorithm.

    _free_parameters = ("shuffle", "epochs")
    _counts_loss_as_errors = True

    @property
    def n_unlearned_(self) -> int:
        """How often a sample was not learned, because it needed a category in a full memory."""
        return sum(self.errors_) - len(self.network_.parts.units.weights)

    def complement_code(self, X: ArrayLike) -> np.ndarray:
        """Return the rows as the categories see them: scaled, cast, and followed by ``1 - x``.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.

        Returns
        -------
        ndarray of shape (samples, 2 * features)
        """
        with self._recalling(X) as (network, samples):
            x = network.formats["input"].decode(network.datapath.load("input", samples[:]))
            return np.hstack([x, full_scale(network.datapath) - x])

    def choices(self, X: ArrayLike) -> np.ndarray:
        """Return the choice values, by which each row ranks the categories.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.

        Returns
        -------
        ndarray of shape (samples, categories)
            ``sum(min(I, w)) / (choice + sum(w))``, where I is the `complement_code` of a row and w
            holds the weights of a category.
        """
        _, choices = self._unit_scores(X)
        return choices

    def matches(self, X: ArrayLike) -> np.ndarray:
        """Return how well each row matches each category. Vigilance is compared with this value.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.

        Returns
        -------
        ndarray of shape (samples, categories)
            ``sum(min(I, w)) / sum(I)``, where I is the `complement_code` of a row and w holds the
            weights of a category.
        """
        _, overlaps = self._recall(X, outputs=True)
        return overlaps / (self.n_features_in_ * full_scale(self.network_.datapath))

    def predict(self, X: ArrayLike, *, vigilant: bool = False, novel: object = -1) -> np.ndarray:
        """Answer each row with the category that has the highest choice value.

        Parameters
        ----------
        X : array_like of shape (samples, features)
            The samples, one in each row, before scaling.
        vigilant : bool, default False
            Whether to consider only the categories whose match is at least ``vigilance``.
        novel : object, default -1
            With `vigilant`, the answer for a row that no category matches. It must not be a class.

        Returns
        -------
        ndarray of shape (samples,)
            The category's number in Fuzzy ART, or its label in Fuzzy ARTMAP.
        """
        with self._recalling(X) as (network, samples):
            search = network.parts.decision
            search = search._replace(vigilant_recall=parameters.flag("vigilant", vigilant))
            network.parts = network.parts._replace(decision=search)
            winners, _ = network.recall(samples)
        answers = network.answers(np.arange(len(network.parts.units.weights)))
        if is_classifier(self):
            answers = self.classes_[answers]
        if not vigilant:
            return answers[winners]
        if novel in getattr(self, "classes_", answers).tolist():
            raise ValueError(
                f"novel={novel!r} is also a regular answer of this model: give a value that is not "
                "the label of a class or the number of a category"
            )
        is_same_type = np.asarray(novel).dtype.kind == answers.dtype.kind
        answers = np.array([*answers.tolist(), novel], None if is_same_type else object)
        return answers[winners]  # The winner -1, which stands for no match, picks `novel`.

    def with_network(self, network: Network) -> Self:
        """Return a deep copy of the model that holds `network`, which may have more categories."""
        model = super().with_network(network)
        added = len(network.parts.units.weights) - len(self.weights_)
        if added > 0:  # Record them as one more epoch, so that `n_unlearned_` stays right.
            model.errors_.append(added)
            model.n_iter_ += 1
        return model

    def untrained(self) -> None:
        """Return None, because there are no categories before training."""

    def _unit_scores(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        winners, overlaps = self._recall(X, outputs=True)
        alpha = self.network_.values("decision", "alpha")
        return winners, overlaps / (alpha + self.weights_.sum(axis=1))

    def _parts(self, features: int, epsilon: float) -> Parts:
        """Check the shared parameters, and return a network without any category."""
        parameters.number("learning_rate", self.learning_rate, above=0, most=1)
        vigilance = parameters.number("vigilance", self.vigilance, least=0, most=1)
        alpha = parameters.number("choice", self.choice, least=LEAST_CHOICE)
        width = 2 * features  # Each feature is followed by its complement.
        most_categories = parameters.MOST_WEIGHTS // width
        if self.max_categories is not None:
            most_categories = parameters.count("max_categories", self.max_categories)
            parameters.size(most_categories, width)
        return Parts(
            ComplementCoding.of(features),
            OverlapUnits.none(width, most_categories),
            VigilantSearch.at(vigilance, alpha, epsilon, features),
            Resonance(bool(self.learning_rate == 1)),
        )

    def _read(
        self, X: ArrayLike, y: ArrayLike | None, first: bool, classes: ArrayLike | None = None
    ) -> tuple[Samples, np.ndarray]:
        """Check the rows, clip their scaled values to [0, 1], and count the clipped values."""
        samples, targets = super()._read(X, y, first, classes)
        learner = type(self).__name__
        if samples.scaler.kind == "standard":
            raise ValueError(
                f"{learner} needs values from 0 to 1, so scale cannot be 'standard': use 'minmax', "
                "'sigmoid' or (low, high)"
            )
        samples.scaler = scaler = samples.scaler._replace(clips=True)
        if first:
            self.n_clipped_ = 0
        low, high = scaler.unclipped(samples.raw_extremes)
        if low.min() < 0 or high.max() > 1:
            if scaler.kind is None:
                raise ValueError(
                    f"{learner} needs values from 0 to 1, but X runs from {low.min():g} to "
                    f"{high.max():g}: set scale to 'minmax', 'sigmoid' or (low, high)"
                )
            for _, block in samples.blocks(len(samples)):
                scaled = scaler.unclipped(block.X)
                self.n_clipped_ += int(np.count_nonzero((scaled < 0) | (scaled > 1)))
        return samples, targets

    def _further_faults(self, run: OnlineRun, samples: Samples, targets: np.ndarray) -> list[Fault]:
        """Report the rows and the classes that a full memory has left out."""
        if not run.unlearned:
            return []
        units, epochs = cast(OverlapUnits, run.network.parts.units), len(run.errors)
        lost = f"{run.unlearned:,} of {epochs * len(targets):,} rows"
        if epochs > 1:
            lost += f" in {epochs} epochs"
        absent = np.setdiff1d(targets, units.labels)
        if len(absent):
            noun = "class" if len(absent) == 1 else "classes"
            labels = ", ".join(map(repr, self.classes_[absent].tolist()))
            lost += f", and has no category for the {noun} {labels}"
        text = (
            f"The memory is full at max_categories={units.limit}, so the model has left out "
            f"{lost}: raise max_categories, lower vigilance, or shuffle the rows."
        )
        return [Fault("weight", "memory full", text, run.unlearned)]

    def _divergence_limit(self, network: Network, targets: np.ndarray) -> Limit:
        if self.max_categories is not None:  # The user has chosen to let the memory fill up.
            return Limit()
        most = cast(OverlapUnits, network.parts.units).limit
        return Limit(
            when_full=f"the number of categories has passed the limit of {most:,}: lower "
            "vigilance, or set max_categories"
        )
