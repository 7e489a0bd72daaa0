"""Dividing a study's rows into those that a seed trains on and those that it holds out."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np
from sklearn.model_selection import train_test_split

CHOOSING_SHARE, CHOOSING_SEED = 0.2, 2**32 - 1
"""The share of the rows that is set aside to choose binary points and settings, and its seed."""
UNBROKEN_SHARE = 0.8
"""A filter's rows keep their order, so each seed takes another stretch of this share of them."""
GOLDEN = (math.sqrt(5) - 1) / 2
"""Moving on by this share for each seed spreads the held-out stretches evenly over a recording."""
MOST_BLOCKS, STRETCH_BLOCKS = 30, 5
"""For an interval, held-out rows form at most this many blocks, and a stretch forms this many."""

Selection = np.ndarray | slice
"""An index that selects some rows: a mask, positions or a slice."""

Sides = tuple[np.ndarray, np.ndarray]
"""The positions of the rows that train, and of those that are held out."""


class Split(NamedTuple):
    """The training and the held-out rows of one seed. The labels are None if there are none."""

    X_train: np.ndarray
    X_test: np.ndarray
    y_train: np.ndarray | None
    y_test: np.ndarray | None


@dataclass(frozen=True)
class Splitter:
    """Divides independent rows at random. Its subclasses keep related rows on the same side.

    Attributes
    ----------
    classes : ndarray
        The number of each row's class, or zeros if there are no classes.
    new_data : str
        The kind of new data that scores from such a split are for, in words.
    """

    classes: np.ndarray
    new_data: ClassVar[str] = "new rows from the same source"

    def at(self, rows: np.ndarray) -> Self:
        """Return the splitter for the rows at some positions."""
        return replace(self, **{name: values[rows] for name, values in vars(self).items()})

    def divide(self, seed: int, share: float) -> Sides:
        """Return the positions of a seed's training rows, and of the `share` that it holds out."""
        _, classes, counts = np.unique(self.classes, return_inverse=True, return_counts=True)
        alone = counts[classes] == 1  # A class of one row can only be trained on.
        rows = np.flatnonzero(~alone)
        held = math.ceil(share * len(rows))
        if min(held, len(rows) - held) < max(int(np.sum(counts > 1)), 1):
            raise ValueError(
                f"{len(classes)} rows are too few to hold out {share:.0%} of each class: "
                "give more rows, another test size, or separate test rows"
            )
        train, test = train_test_split(
            rows, test_size=share, stratify=classes[rows], random_state=seed
        )
        return np.concatenate([train, np.flatnonzero(alone)]), test

    def set_aside(self, test_size: float) -> Sides:
        """Return the positions that train and that score when a study chooses among setups.

        If independent rows are too few to divide, all of them serve for both.
        """
        try:
            return self.divide(CHOOSING_SEED, CHOOSING_SHARE)
        except ValueError:
            return np.arange(len(self.classes)), np.arange(len(self.classes))

    def thin(self, most: int) -> np.ndarray:
        """Return the positions of about `most` rows, in their order and with every class."""
        kept = np.random.default_rng(CHOOSING_SEED).permutation(len(self.classes)) < most
        kept[np.unique(self.classes, return_index=True)[1]] = True
        return np.flatnonzero(kept)

    def blocks(self, held: np.ndarray) -> np.ndarray:
        """Return the block of each held-out row, such that different blocks are independent."""
        return np.arange(len(held)) % MOST_BLOCKS

    def describe(self, share: float) -> str:
        """Say which rows are scored, as the end of a sentence."""
        return (
            f"{share:.0%} of the {len(self.classes):,} rows, which each run picks anew and does "
            "not train on"
        )


@dataclass(frozen=True)
class Stretches(Splitter):
    """Holds out one long stretch of each class of a recording. Seed 0 holds out the last.

    Attributes
    ----------
    times : ndarray
        The position of each row in the recording.
    reach : ndarray
        For each row, the distance within which a held-out row keeps it from being trained on.
    """

    times: np.ndarray
    reach: np.ndarray
    new_data: ClassVar[str] = "other stretches of the same recordings"

    def divide(self, seed: int, share: float) -> Sides:
        """Return the training rows of a seed, and the `share` that it holds out, in their order."""
        places, counts = _places(self.classes)
        from_the_end = (counts - 1 - places - (seed * GOLDEN % 1 * counts).astype(int)) % counts
        held = from_the_end < np.ceil(share * counts)
        # A class that is too short to lie on both sides can only be trained on.
        held &= np.isin(self.classes, self.classes[self._clear_of(held)])
        trains = self._clear_of(held)
        if not held.any() or not np.isin(self.classes, self.classes[trains]).all():
            raise self._too_short(share)
        return np.flatnonzero(trains), np.flatnonzero(held)

    def set_aside(self, test_size: float) -> Sides:
        """Return the rows that train, and the stretches that score, when a study chooses."""
        return self.divide(CHOOSING_SEED, CHOOSING_SHARE)

    def blocks(self, held: np.ndarray) -> np.ndarray:
        """Return the number of the shorter stretch in which each held-out row lies."""
        places, counts = _places(self.classes[held])
        return places * STRETCH_BLOCKS // counts

    def describe(self, share: float) -> str:
        """Say which rows are scored, as the end of a sentence."""
        of_what = "each class's rows" if self.classes.any() else "the rows"
        return (
            f"an unbroken {share:.0%} of {of_what}, because the {len(self.classes):,} rows follow "
            "each other in time. Each run holds out a different stretch"
        )

    def _clear_of(self, held: np.ndarray) -> np.ndarray:
        """Return a mask of the rows that have no held-out row within their reach."""
        times = np.sort(self.times[held])
        first = np.searchsorted(times, self.times - self.reach, side="right")
        return first == np.searchsorted(times, self.times + self.reach, side="left")

    def _too_short(self, share: float) -> ValueError:
        """Return the error for a recording that cannot be divided."""
        return ValueError(
            f"a recording of {len(self.classes):,} rows or windows is too short to hold out "
            f"{share:.0%} of it, apart from the rest: give a longer one, or use a shorter window"
        )


@dataclass(frozen=True)
class UnbrokenStretch(Stretches):
    """Trains a regressor on one unbroken stretch of a recording, and holds out what follows."""

    new_data: ClassVar[str] = "later stretches of the same recordings"

    def divide(self, seed: int, share: float) -> Sides:
        """Return the training rows of a seed, and the `share` of its stretch that follows them."""
        start = np.random.default_rng(seed).integers(len(self.times) - self._length + 1)
        return self._cut(start + np.arange(self._length), share)

    def set_aside(self, test_size: float) -> Sides:
        """Divide the early rows, which no seed holds out, for choosing among setups."""
        return self._cut(np.arange(max(int(self._length * (1 - test_size)), 2)), CHOOSING_SHARE)

    def thin(self, most: int) -> np.ndarray:
        """Return the positions of the first rows, since skipping rows would break the signal."""
        return np.arange(min(most, len(self.times)))

    def describe(self, share: float) -> str:
        """Say which rows are scored, as the end of a sentence."""
        stretch = f"{self._length:,} of the {len(self.times):,} rows"
        return f"the last {share:.0%} of a stretch of {stretch}. Each run takes a different stretch"

    @property
    def _length(self) -> int:
        """The number of rows in each seed's stretch."""
        return int(len(self.times) * UNBROKEN_SHARE)

    def _cut(self, rows: np.ndarray, share: float) -> Sides:
        """Hold out the last `share` of some consecutive rows, and train on those clear of it."""
        held = np.zeros(len(self.times), bool)
        first_held = len(rows) - math.ceil(share * len(rows))
        held[rows[first_held:]] = True
        trains = rows[self._clear_of(held)[rows]]
        if not (held.any() and len(trains)):
            raise self._too_short(share)
        return trains, np.flatnonzero(held)


@dataclass(frozen=True)
class Groups(Splitter):
    """Holds out whole groups, such that every class is still trained on.

    The splitters of scikit-learn do not promise that, and may leave a class out of either side.

    Attributes
    ----------
    groups : ndarray
        The number of each row's group.
    learned : ndarray
        A mask of the rows whose classes must be trained on. For a detector, these are the normal
        rows.
    """

    groups: np.ndarray
    learned: np.ndarray
    new_data: ClassVar[str] = "new groups"

    def divide(self, seed: int, share: float) -> Sides:
        """Return the rows of a seed's training groups, and of the `share` that it holds out."""
        numbers, groups = np.unique(self.groups, return_inverse=True)
        holds = np.zeros((len(numbers), self.classes.max() + 1), bool)
        holds[groups, self.classes] = True
        order = np.random.default_rng(seed).permutation(len(numbers))
        is_learned = np.isin(np.arange(holds.shape[1]), self.classes[self.learned])
        wanted = max(round(share * len(numbers)), 1)
        held = _pick_groups(holds, is_learned, order, wanted)[groups]
        if not held.any():
            raise ValueError(
                f"the groups are too few: the search sets some aside, and of the {len(numbers)} "
                "that are left none can be held out without losing a class. Give more groups"
            )
        return np.flatnonzero(~held), np.flatnonzero(held)

    def set_aside(self, test_size: float) -> Sides:
        """Return the rows of the groups that train, and of those that score, in a choice."""
        return self.divide(CHOOSING_SEED, CHOOSING_SHARE)

    def blocks(self, held: np.ndarray) -> np.ndarray:
        """Return the group of each held-out row. Where there are many, several share a number."""
        return self.groups[held] % MOST_BLOCKS

    def describe(self, share: float) -> str:
        """Say which rows are scored, as the end of a sentence."""
        count, held = len(np.unique(self.groups)), self.groups[self.divide(0, share)[1]]
        return (
            f"{len(np.unique(held)):,} of the {count:,} groups, which each run picks anew and does "
            "not train on"
        )


def _pick_groups(
    holds: np.ndarray, is_learned: np.ndarray, order: np.ndarray, wanted: int
) -> np.ndarray:
    """Return a mask of the groups to hold out, taking the `wanted` number in a given `order`.

    ``holds[group, class]`` says whether a group has rows of a class. Groups that add a class to the
    held-out side are picked first, and for their sake up to half of all groups may be held out. A
    group is never picked if it is the last to have a class that `is_learned`.
    """
    picked, count = np.zeros(len(holds), bool), 0
    left = holds.sum(axis=0)
    is_missing, half = left > 0, math.ceil(len(holds) / 2)
    for must_bring_a_class, most in (True, max(wanted, half)), (False, wanted):
        for group in order:
            classes = holds[group]
            if count >= most or (must_bring_a_class and not is_missing.any()):
                break
            is_useful = is_missing[classes].any() or not must_bring_a_class
            if is_useful and not picked[group] and (left[classes & is_learned] > 1).all():
                picked[group], is_missing[classes] = True, False
                left[classes] -= 1
                count += 1
    return picked


def _places(classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's position among the rows of its class, and the size of that class."""
    counts, order = np.bincount(classes), np.argsort(classes, kind="stable")
    places = np.empty(len(classes), int)
    places[order] = np.arange(len(classes)) - (np.cumsum(counts) - counts)[classes[order]]
    return places, counts[classes]


def take(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the rows at some positions. Consecutive rows, as of a delay line, are not copied."""
    is_unbroken = len(rows) > 0 and (np.diff(rows) == 1).all()
    return X[rows[0] : rows[-1] + 1] if is_unbroken else X[rows]
