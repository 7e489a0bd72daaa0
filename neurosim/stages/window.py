"""A stage that turns each stretch of consecutive readings into a row of features."""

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
from neurosim.stages.window_features import STATISTICS, Total, feature_of, level_of
from neurosim.training import parameters
from neurosim.training.frames import by_name, unmasked

MOST_LENGTH, MOST_HOP = 2**16, 2**30


class Window:
    """Statistics of each channel over some consecutive readings, computed on whole numbers.

    Parameters
    ----------
    length : int
        The readings in a window, from 2 to 65,536.
    hop : int, optional
        The readings from the start of one window to that of the next; by default half a window.
    features : sequence of str, optional
        Some of "mean", "spread" (the standard deviation), "least", "greatest" and "change" (the
        mean absolute change from one reading to the next). By default each channel has all five.

    Attributes
    ----------
    channels_ : tuple of Channel
        Each column of the readings, with its ``name`` and the ``power`` of its reading scale.
    columns_ : tuple of (int, str)
        The channel and the statistic of each feature.
    top_ : int
        The highest level. Readings beyond `reading_limits` are clamped to level 0 or to this.
    is_named_ : bool
        Whether the channels' names came from a table, so that later tables are matched by them.

    Examples
    --------
    >>> window = Window(4, features=["mean", "greatest"]).fit(readings := [1, 2, 4, 8, 16, 32])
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
        """Find each channel's reading scale and range.

        Parameters
        ----------
        readings : array_like of shape (rows, channels), or (rows,) for one channel

        Returns
        -------
        Window
            Itself.
        """
        X, names = _checked(readings), list(getattr(readings, "columns", ()))
        is_named = bool(names) and all(isinstance(name, str) for name in names)
        if not is_named:
            names = [f"x{channel}" for channel in range(X.shape[1])]
        self.channels_, self.top_ = fit_channels(X, [str(name) for name in names], self.length)
        self.is_named_ = is_named
        self.columns_ = tuple((c, name) for c in range(len(names)) for name in self.features)
        return self

    def cut(
        self,
        readings: ArrayLike,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        regression: bool | None = None,
    ) -> Cut:
        """Return the features of every window. None spans two groups or two labels.

        Parameters
        ----------
        readings : array_like of shape (rows, channels)
            In the order in which they were taken.
        y, groups : array_like of shape (rows,), optional
            Each row's label and group. A new recording starts wherever either changes.
        regression : bool, optional
            Whether `y` holds real targets. Those end no recording, and a window has the target of
            its last row. By default it does if some of its values have a fraction.

        Returns
        -------
        Cut
            Its ``X`` holds whole numbers: each statistic times its `feature_scales`.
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
        """Return a fitted window that computes only some features. The others cost nothing.

        Parameters
        ----------
        columns : sequence of int or str, or a mask
            Columns of a cut's ``X``, by position or by name, in the order that they are to have.

        Returns
        -------
        Window
            It still takes all channels.
        """
        names = self.feature_names
        given: list[Any] = [columns] if isinstance(columns, str) else list(columns)
        if len(given) == len(names) and np.asarray(given).dtype == bool:
            given = np.flatnonzero(given).tolist()
        places = [_place(column, names) for column in given]
        if not places or len(set(places)) < len(places):
            raise ValueError(f"a window must keep some features, each once, not {given!r}")
        twin = copy.copy(self)
        twin.columns_ = tuple(self.columns_[place] for place in places)
        return twin

    def as_passed(self, readings: ArrayLike) -> np.ndarray:
        """Return readings as firmware passes them: times their `reading_scales`, in 32 bits."""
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
        return np.array([scales[c] * self.channels_[c].fineness for c, _ in self.columns_], float)

    @property
    def reading_limits(self) -> np.ndarray:
        """A row of each channel's least reading, and one of its greatest. Others are clamped."""
        scales = np.array(self.reading_scales, float)
        ends = [(each.origin, self.limit(place)) for place, each in enumerate(self.channels_)]
        return np.transpose(ends) / scales

    @property
    def used_channels(self) -> list[int]:
        """The positions of the channels that have a feature."""
        return sorted({channel for channel, _ in self.columns_})

    @property
    def shift(self) -> int:
        """The bits of the coarsest step. All channels share this shift."""
        return max(self.channels_[c].step for c, _ in self.columns_).bit_length() - 1

    def limit(self, channel: int) -> int:
        """Return the reading, as firmware passes it, of a channel's highest level."""
        return self.channels_[channel].origin + self.top_ * self.channels_[channel].step

    def gain(self, channel: int) -> int:
        """Return the factor that, with the `shift`, divides by a channel's step."""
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
        """Return the window that `to_dict` described, or raise ``ValueError`` if none could be."""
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
        if "columns_" not in vars(self):
            raise NotFittedError("the window does not know its channels yet: call its fit first")

    def _rows(self, readings: Any) -> np.ndarray:
        names = self.channel_names
        X = _checked(by_name(readings, names if self.is_named_ else None))
        if X.shape[1] != len(names):
            raise ValueError(
                f"the readings have {X.shape[1]} columns, but the window takes {len(names)} "
                f"channels: {', '.join(names)}"
            )
        return X

    def _check_lengths(self, bounds: np.ndarray, labels: Any, groups: Any) -> None:
        lengths = np.diff(bounds)
        if bounds[-1] < self.length:
            raise ValueError(
                f"the log is too short: it has {bounds[-1]:,} readings, and one window takes "
                f"{self.length:,}. Record more, or use a shorter window"
            )
        if not (short := np.count_nonzero(lengths < self.length)):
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
        """Compute a channel at a time, so that the working memory is a few columns."""
        features = np.empty((len(starts), len(self.columns_)), np.int64)
        for place in self.used_channels:
            channel = self.channels_[place]
            whole = to_whole(X[:, place], [channel.power])
            levels = level_of(
                whole, channel.origin, self.limit(place), self.gain(place), self.shift
            )
            for column, (own, name) in enumerate(self.columns_):
                if own == place:
                    totals, finish, has_offset = STATISTICS[name]
                    gathered = [_gather(total, levels, starts, self.length) for total in totals]
                    statistic = finish(*gathered, self.length, channel.unit)
                    features[:, column] = feature_of(statistic, channel.offset if has_offset else 0)
        return features


def _gather(total: Total, levels: np.ndarray, starts: np.ndarray, length: int) -> np.ndarray:
    """Return a total of each window, in a time that does not depend on their length."""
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


def _checked(readings: Any) -> np.ndarray:
    """Return finite readings, with a column for each channel."""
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


def _place(column: Any, names: list[str]) -> int:
    if isinstance(column, str) and column in names:
        return names.index(column)
    is_whole = isinstance(column, int | np.integer) and not isinstance(column, bool)
    if is_whole and 0 <= column < len(names):
        return int(column)
    raise ValueError(
        f"the window has no feature {column!r}: give positions below {len(names)}, or some of its "
        "feature_names"
    )
