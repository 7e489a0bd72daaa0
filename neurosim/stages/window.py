"""The window, which turns each stretch of consecutive readings into a row of features."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import maximum_filter1d, minimum_filter1d
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array

from neurosim.network.scaling import Samples
from neurosim.stages.cut import Cut, column_of, recording_bounds, window_starts
from neurosim.stages.whole_readings import power_of_ten, to_whole
from neurosim.stages.window_channels import Channel, fit_channels, highest_top
from neurosim.stages.window_features import STATISTICS, WindowTotal, feature_of, level_of
from neurosim.training import parameters
from neurosim.training.frames import by_name, unmasked

MOST_LENGTH, MOST_HOP = 2**16, 2**30


class Window:
    """Makes a sample from the statistics of some consecutive readings, such as their mean.

    Each column of the readings is a *channel*. All arithmetic is on whole numbers, so that exported
    C computes exactly the same features.

    Parameters
    ----------
    length : int
        How many readings a window has, from 2 to 65,536.
    hop : int, optional
        How many readings lie between the start of one window and the start of the next. By default
        it is half a window.
    features : sequence of str, optional
        The statistics to compute for each channel. The choices are "mean", "spread" (the standard
        deviation), "least", "greatest" and "change" (the mean absolute change from one reading to
        the next). By default each channel has all five.

    Attributes
    ----------
    channels_ : tuple of Channel
        For each channel, its ``name`` and the ``power`` of ten that makes its readings whole.
    columns_ : tuple of (int, str)
        The channel and the statistic of each feature.
    top_ : int
        Readings are counted in levels from 0 to this one, which span the `reading_limits`.
    is_named_ : bool
        Whether the channels' names came from a data frame. Later frames are then matched by name.

    Examples
    --------
    >>> readings = [1, 2, 4, 8, 16, 32]
    >>> window = Window(4, features=["mean", "greatest"]).fit(readings)
    >>> (window.cut(readings).X / window.feature_scales).tolist()
    [[3.75, 8.0], [15.0, 32.0]]
    """

    channels_: tuple[Channel, ...]
    columns_: tuple[tuple[int, str], ...]
    top_: int
    is_named_: bool

    def __init__(
        self, length: int, hop: int | None = None, features: Sequence[str] | None = None
    ) -> None:
        self.length = parameters.count("the window's length", length, least=2)
        self.hop = self.length // 2 if hop is None else parameters.count("hop", hop)
        if self.length > MOST_LENGTH:
            raise ValueError(f"a window holds at most {MOST_LENGTH:,} readings, not {length:,}")
        if self.hop > MOST_HOP:
            raise ValueError(f"hop must be at most {MOST_HOP:,}, not {hop:,}")
        names = [features] if isinstance(features, str) else features
        self.features = tuple(
            parameters.choice("each of features", name, STATISTICS)
            for name in (STATISTICS if names is None else names)
        )
        if not self.features or len(set(self.features)) < len(self.features):
            raise ValueError(f"features must name some statistics, each once, not {features!r}")

    def fit(self, readings: ArrayLike) -> Self:
        """Find how many decimals each channel has, and the range of its readings.

        Parameters
        ----------
        readings : array_like of shape (rows, channels), or (rows,) for one channel
            The training readings. A data frame also gives the channels their names.

        Returns
        -------
        Window
            This window, fitted.
        """
        X = _finite_readings(readings)
        channels = range(X.shape[1])
        names = list(getattr(readings, "columns", ()))
        is_named = bool(names) and all(isinstance(name, str) for name in names)
        names = list(map(str, names)) if is_named else [f"x{channel}" for channel in channels]
        self.channels_, self.top_ = fit_channels(X, names, self.length)
        self.is_named_ = is_named
        self.columns_ = tuple((channel, name) for channel in channels for name in self.features)
        return self

    def cut(
        self,
        readings: ArrayLike,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        regression: bool | None = None,
    ) -> Cut:
        """Return the features of every window. No window spans two groups or two labels.

        Parameters
        ----------
        readings : array_like of shape (rows, channels)
            The readings, in the order in which they were taken.
        y : array_like of shape (rows,), optional
            Each row's label or real target. A new recording starts where the label changes.
        groups : array_like of shape (rows,), optional
            The group of each row, such as a person. A new recording starts where it changes.
        regression : bool, optional
            Whether `y` holds real targets. These never end a recording, and each window gets the
            target of its last row. By default this is true if some value of `y` has a fraction.

        Returns
        -------
        Cut
            The samples. Their ``X`` holds whole numbers: each statistic times its `feature_scales`.
        """
        X = self._rows(readings)
        y, groups = column_of("y", y, len(X)), column_of("groups", groups, len(X))
        if regression is None:
            regression = y is not None and y.dtype.kind == "f" and bool((y != y.round()).any())
        labels = None if parameters.flag("regression", regression) else y
        bounds = recording_bounds(len(X), labels, groups)
        self._check_lengths(bounds, labels, groups)
        recordings, starts = window_starts(bounds, self.length, self.hop)
        return Cut(
            self._features(X, starts),
            None if y is None else y[starts + self.length - 1],
            None if groups is None else groups[starts],
            recordings,
            starts,
            self.length,
        )

    def keeping(self, columns: Iterable[int | str] | np.ndarray) -> Self:
        """Return a copy of this fitted window that computes only some of its features.

        The other features then cost no memory and no time on a chip.

        Parameters
        ----------
        columns : sequence of int or str, or a mask
            The features to keep, by position or by name, in the order that they are to have.

        Returns
        -------
        Window
            The copy, which still takes the readings of all channels.
        """
        names = self.feature_names
        given: list = [columns] if isinstance(columns, str) else list(columns)
        if len(given) == len(names) and np.asarray(given).dtype == bool:
            given = np.flatnonzero(given).tolist()
        places = [_feature_position(column, names) for column in given]
        if not places or len(set(places)) < len(places):
            raise ValueError(f"a window must keep some features, each once, not {given!r}")
        narrower = copy.copy(self)
        narrower.columns_ = tuple(self.columns_[place] for place in places)
        return narrower

    def as_passed(self, readings: ArrayLike) -> np.ndarray:
        """Return readings as firmware passes them: times their `reading_scales`, as integers."""
        return to_whole(self._rows(readings), self.reading_powers)

    @property
    def channel_names(self) -> list[str]:
        """The name of each column of the readings."""
        self._check_fitted()
        return [channel.name for channel in self.channels_]

    @property
    def feature_names(self) -> list[str]:
        """The name of each column of a cut's ``X``, such as ``ax_mean``."""
        names = self.channel_names
        return [f"{names[channel]}_{statistic}" for channel, statistic in self.columns_]

    @property
    def reading_powers(self) -> list[int]:
        """The exponents of the `reading_scales`."""
        self._check_fitted()
        return [channel.power for channel in self.channels_]

    @property
    def reading_scales(self) -> list[int | float]:
        """The power of ten by which firmware multiplies each channel's readings."""
        return [power_of_ten(power) for power in self.reading_powers]

    @property
    def feature_scales(self) -> np.ndarray:
        """Divide a cut's ``X`` by these to get the statistics in the units of the readings."""
        scales = self.reading_scales
        channels = [channel for channel, _ in self.columns_]
        return np.array([scales[each] * self.channels_[each].fineness for each in channels], float)

    @property
    def reading_limits(self) -> np.ndarray:
        """Two rows, with each channel's lower and upper limit. Readings are clamped to these."""
        scales = np.array(self.reading_scales, float)
        ends = [(each.origin, self.limit(place)) for place, each in enumerate(self.channels_)]
        return np.transpose(ends) / scales

    @property
    def used_channels(self) -> list[int]:
        """The positions of the channels that have a feature."""
        return sorted({channel for channel, _ in self.columns_})

    @property
    def shift(self) -> int:
        """The right shift that divides by the largest step of any channel in use."""
        return max(self.channels_[channel].step for channel in self.used_channels).bit_length() - 1

    def limit(self, channel: int) -> int:
        """Return the reading, as firmware passes it, of a channel's highest level."""
        return self.channels_[channel].origin + self.top_ * self.channels_[channel].step

    def gain(self, channel: int) -> int:
        """Return the factor that, followed by the shared `shift`, divides by a channel's step."""
        return (1 << self.shift) // self.channels_[channel].step

    def to_dict(self) -> dict[str, Any]:
        """Return a fitted window as plain values, which JSON can hold."""
        self._check_fitted()
        return {
            "length": self.length,
            "hop": self.hop,
            "features": list(self.features),
            "channels": [list(channel) for channel in self.channels_],
            "columns": [list(column) for column in self.columns_],
            "top": self.top_,
            "is_named": self.is_named_,
        }

    @classmethod
    def from_dict(cls, plain: Mapping[str, Any]) -> Self:
        """Return the window that `to_dict` has described. A damaged description is refused."""
        try:
            window = cls(plain["length"], plain["hop"], plain["features"])
            window.channels_ = tuple(Channel(*channel) for channel in plain["channels"])
            window.columns_ = tuple((channel, name) for channel, name in plain["columns"])
            window.top_ = parameters.count("the window's top level", plain["top"])
            window.is_named_ = parameters.flag("is_named", plain["is_named"])
        except (KeyError, TypeError) as error:
            raise ValueError(f"the window's description is damaged: {error!r}") from None
        channels = range(len(window.channels_))
        if not (
            all(channel.is_sound for channel in window.channels_)
            and window.top_ <= highest_top(window.length)
            and window.columns_
            and all(
                type(channel) is int and channel in channels and name in window.features
                for channel, name in window.columns_
            )
            and len(set(window.columns_)) == len(window.columns_)
        ):
            raise ValueError("the window's description holds values that no window can have")
        return window

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Window) and vars(self) == vars(other)

    def __repr__(self) -> str:
        some = "" if self.features == tuple(STATISTICS) else f", features={list(self.features)}"
        return f"Window({self.length}, hop={self.hop}{some})"

    def _check_fitted(self) -> None:
        """Refuse to go on if `fit` has not been called."""
        if "columns_" not in vars(self):
            raise NotFittedError("the window does not know its channels yet: call its fit first")

    def _rows(self, readings: ArrayLike) -> np.ndarray:
        """Return readings as an array whose columns are this window's channels."""
        names = self.channel_names
        X = _finite_readings(by_name(readings, names if self.is_named_ else None))
        if X.shape[1] != len(names):
            raise ValueError(
                f"the readings have {X.shape[1]} columns, but the window takes {len(names)} "
                f"channels: {', '.join(names)}"
            )
        return X

    def _check_lengths(
        self, bounds: np.ndarray, labels: np.ndarray | None, groups: np.ndarray | None
    ) -> None:
        """Refuse a recording that is shorter than one window, and say which it is."""
        lengths = np.diff(bounds)
        if bounds[-1] < self.length:
            raise ValueError(
                f"the log is too short: it has {bounds[-1]:,} readings, and one window takes "
                f"{self.length:,}. Record more, or use a shorter window"
            )
        short = np.count_nonzero(lengths < self.length)
        if not short:
            return
        shortest = lengths.argmin()
        first, stop = bounds[shortest : shortest + 2]
        known = {"group": groups, "label": labels}
        owner = " and ".join(
            f"{word} {str(column[first])!r}" for word, column in known.items() if column is not None
        )
        cure = "Leave out the rows of such recordings"
        if lengths[shortest] > 1:
            cure += f", or use a window of at most {lengths[shortest]:,}"
        if np.median(lengths) <= 2:
            cure = "The rows must be consecutive readings, in the order in which they were taken"
        raise ValueError(
            f"a window of {self.length:,} readings is longer than the recording of {owner} in rows "
            f"{first:,} to {stop - 1:,}, counted from 0, which has {lengths[shortest]:,}. Of the "
            f"{len(lengths):,} recordings, {short:,} {'is' if short == 1 else 'are'} too short. "
            f"{cure}"
        )

    def _features(self, X: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Return the features of the windows at `starts`, a channel at a time to save memory."""
        features = np.empty((len(starts), len(self.columns_)), np.int64)
        for index in self.used_channels:
            channel = self.channels_[index]
            whole = to_whole(X[:, index], [channel.power])
            levels = level_of(
                whole, channel.origin, self.limit(index), self.gain(index), self.shift
            )
            for column, (source, name) in enumerate(self.columns_):
                if source != index:
                    continue
                statistic = STATISTICS[name]
                totals = [_gather(total, levels, starts, self.length) for total in statistic.totals]
                value = statistic.finish(*totals, self.length, channel.unit)
                features[:, column] = feature_of(
                    value, channel.offset if statistic.has_offset else 0
                )
        return features


def _gather(total: WindowTotal, levels: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """Return one total for each window, in a time that does not depend on the windows' length."""
    if total.takes_previous:
        terms, length = total.term(levels[1:], levels[:-1]), length - 1
    else:
        terms = total.term(levels)
    if total.gathers == "sum":
        # The running sum may wrap around, but the difference of two is still exact.
        running = np.concatenate([[0], np.cumsum(terms)])
        return running[starts + length] - running[starts]
    sliding = minimum_filter1d if total.gathers == "minimum" else maximum_filter1d
    return sliding(terms, length)[starts + length // 2]


def _finite_readings(readings: ArrayLike) -> np.ndarray:
    """Return readings with a column for each channel, and refuse any that is not finite."""
    X = check_array(
        unmasked("readings", readings),
        ensure_2d=False,
        ensure_all_finite=False,
        ensure_min_samples=0,
        input_name="readings",
    )
    if not X.ndim or not len(X):
        raise ValueError("the log is too short: it has no rows of readings")
    X = X.reshape(len(X), -1)
    if not np.isfinite(X).all():
        Samples(X, None).refuse()
    return X


def _feature_position(column: Any, names: list[str]) -> int:
    """Return the position of a feature that is given by its name or its position."""
    if isinstance(column, str) and column in names:
        return names.index(column)
    is_whole = isinstance(column, int | np.integer) and not isinstance(column, bool)
    if is_whole and 0 <= column < len(names):
        return int(column)
    raise ValueError(
        f"the window has no feature {column!r}: give positions below {len(names)}, or some of its "
        "feature_names"
    )
