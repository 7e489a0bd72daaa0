"""What Fuzzy ART and Fuzzy ARTMAP share."""

from typing import Any, Self, cast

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

LEAST_CHOICE = 2.0**-40  # Any less would be lost beside a sum of weights, in float or in 64 bits.


class ResonantLearner(OnlineLearner):
    """A learner of complement coding, overlap units, a vigilant search and resonance."""

    vigilance: float
    choice: float
    max_categories: int | None

    weights_ = LearnedArray("weights")

    rate_factors = ()  # Slow learning is another algorithm.

    _free = ("shuffle", "epochs")
    _errs_by_loss = True

    @property
    def n_unlearned_(self) -> int:
        """How often a sample needed a new category when the memory was full."""
        return sum(self.errors_) - len(self.network_.parts.units.weights)

    def complement_code(self, X: ArrayLike) -> np.ndarray:
        """Return rows as the categories see them: scaled, cast, and followed by their complement.

        Parameters
        ----------
        X : array_like of shape (samples, features)

        Returns
        -------
        ndarray of shape (samples, 2 * features)
        """
        with self._recalling(X) as (network, samples):
            x = network.formats["input"].decode(network.datapath.load("input", samples[:]))
            return np.hstack([x, full_scale(network.datapath) - x])

    def choices(self, X: ArrayLike) -> np.ndarray:
        """Return ``|min(I, w)| / (choice + |w|)`` for each row I and each category w.

        Parameters
        ----------
        X : array_like of shape (samples, features)

        Returns
        -------
        ndarray of shape (samples, categories)
        """
        return self._unit_scores(X)[1]

    def matches(self, X: ArrayLike) -> np.ndarray:
        """Return ``|min(I, w)| / |I|``, which vigilance tests, for each row and each category.

        Parameters
        ----------
        X : array_like of shape (samples, features)

        Returns
        -------
        ndarray of shape (samples, categories)
        """
        _, overlaps = self._recall(X, outputs=True)
        return overlaps / (self.n_features_in_ * full_scale(self.network_.datapath))

    def predict(self, X: ArrayLike, *, vigilant: bool = False, novel: Any = -1) -> np.ndarray:
        """Return the category with the highest choice, or for a classifier its label.

        Parameters
        ----------
        X : array_like of shape (samples, features)
        vigilant : bool, default False
            Consider only the categories that pass vigilance.
        novel : default -1
            The answer for a row where none does. It must not be a class.

        Returns
        -------
        ndarray of shape (samples,)
        """
        with self._recalling(X) as (network, samples):
            search = network.parts.decision
            search = search._replace(vigilant_recall=parameters.flag("vigilant", vigilant))
            network.parts = network.parts._replace(decision=search)
            winners, _ = network.recall(samples)
        answers = network.answers(np.arange(len(network.parts.units.weights)))
        answers = self.classes_[answers] if is_classifier(self) else answers
        if not vigilant:
            return answers[winners]
        if novel in getattr(self, "classes_", answers).tolist():
            raise ValueError(f"novel={novel!r} is also a regular answer: give another")
        alike = np.asarray(novel).dtype.kind == answers.dtype.kind
        return np.array([*answers.tolist(), novel], None if alike else object)[winners]

    def _unit_scores(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        winners, overlaps = self._recall(X, outputs=True)
        alpha = self.network_.values("decision", "alpha")
        return winners, overlaps / (alpha + self.weights_.sum(axis=1))

    def with_network(self, network: Network) -> Self:  # noqa: D102
        twin = super().with_network(network)
        if (made := len(network.parts.units.weights) - len(self.weights_)) > 0:
            twin.errors_.append(made)  # Elsewhere, so many samples met no category.
            twin.n_iter_ += 1
        return twin

    def untrained(self) -> None:
        """Return None: there are no categories before training."""

    def _wire(self, width: int, epsilon: float) -> Parts:
        parameters.number("learning_rate", self.learning_rate, above=0, most=1)
        vigilance = parameters.number("vigilance", self.vigilance, least=0, most=1)
        alpha = parameters.number("choice", self.choice, least=LEAST_CHOICE)
        limit = parameters.MOST_WEIGHTS // (2 * width)
        if self.max_categories is not None:
            limit, _ = parameters.size(
                parameters.count("max_categories", self.max_categories), 2 * width
            )
        return Parts(
            ComplementCoding.of(width),
            OverlapUnits.none(2 * width, limit),
            VigilantSearch.at(vigilance, alpha, epsilon, width),
            Resonance(bool(self.learning_rate == 1)),
        )

    def _read(self, X: Any, y: Any, first: bool, classes: Any = None) -> tuple[Samples, np.ndarray]:
        samples, targets = super()._read(X, y, first, classes)
        if samples.scaler.kind == "standard":
            raise ValueError(
                f"{type(self).__name__} needs values from 0 to 1, so scale cannot be 'standard'"
            )
        samples.scaler = scaler = samples.scaler._replace(clips=True)
        self.n_clipped_: int = 0 if first else self.n_clipped_
        low, high = scaler.unclipped(samples.raw_extremes)
        if low.min() < 0 or high.max() > 1:
            if scaler.kind is None:
                raise ValueError(
                    f"{type(self).__name__} needs values from 0 to 1, but X runs from "
                    f"{low.min():g} to {high.max():g}: set scale to minmax, sigmoid or (low, high)"
                )
            for _, block in samples.blocks(len(samples)):
                scaled = scaler.unclipped(block.X)
                self.n_clipped_ += int(np.count_nonzero((scaled < 0) | (scaled > 1)))
        return samples, targets

    def _further_faults(self, run: OnlineRun, samples: Samples, targets: np.ndarray) -> list[Fault]:
        if not run.unlearned:
            return []
        units, passes = cast(OverlapUnits, run.network.parts.units), len(run.errors)
        lost = f"{run.unlearned:,} of {passes * len(targets):,} rows"
        lost += f" in {passes} passes" * (passes > 1)
        if len(absent := np.setdiff1d(targets, units.labels)):
            names = ", ".join(map(repr, self.classes_[absent].tolist()))
            lost += f", and has no category for the class{'es' * (len(absent) > 1)} {names}"
        text = (
            f"The memory is full at max_categories={units.limit}, so it has left out {lost}: "
            "raise max_categories, lower vigilance, or shuffle the rows."
        )
        return [Fault("weight", "memory full", text, run.unlearned)]

    def _limit(self, network: Network, targets: np.ndarray) -> Limit:
        if self.max_categories is not None:
            return Limit()
        most = cast(OverlapUnits, network.parts.units).limit
        return Limit(
            when_full=f"the categories passed the limit of {most:,}: lower vigilance, or set "
            "max_categories"
        )
