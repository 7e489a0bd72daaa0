"""Data sets, from the user's files or built in."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neurosim.data.cells import count, is_label_name, listing, quote
from neurosim.data.columns import Column, match_name, spell
from neurosim.data.file_types import read_grid, with_zeros
from neurosim.data.reading import Key, Keys, Reading
from neurosim.data.selection import Selection

BUILT_IN = ("iris", "wine", "digits", "breast-cancer")


class Positions(NamedTuple):
    """Where the features, the label and the group stood among the `width` columns of a file."""

    width: int
    features: list[int]
    label: int | None
    group: int | None = None


@dataclass(frozen=True, eq=False)
class Table:
    """A data set, and an account of how it was read.

    Attributes
    ----------
    X : ndarray of shape (rows, features)
        Finite float64 values in C order.
    y : ndarray of shape (rows,) or None
        int64 if all labels are whole numbers, else str. None if read without a label.
    feature_names : list of str or None
        None if the file has no header.
    label_name : str or None
        None if the file has no header or no label.
    source : str
        The name of the file or of the built-in set.
    notes : tuple of str
        Each thing that was decided or dropped.
    positions : Positions or None
        Where the columns stood in the file, by which a test file without names is read.
    present : ndarray of bool or None
        Which of the file's rows below its header are in `X`. None for a built-in set.
    groups : ndarray of shape (rows,) or None
        The person or recording of each row, as int64 or str.
    group_name : str or None
        None if the file has no header or no groups.
    dropped_rows : int
        How many rows were left out for their missing cells.
    starts : ndarray or None
        Where the rows are windows, the first reading of each.
    """

    X: np.ndarray
    y: np.ndarray | None
    feature_names: list[str] | None
    label_name: str | None
    source: str
    notes: tuple[str, ...] = ()
    positions: Positions | None = field(default=None, repr=False)
    present: np.ndarray | None = field(default=None, repr=False)
    groups: np.ndarray | None = field(default=None, repr=False)
    group_name: str | None = None
    dropped_rows: int = 0
    starts: np.ndarray | None = field(default=None, repr=False)

    def unlabelled(self) -> "Table":
        """Return the features alone."""
        return replace(self, y=None, label_name=None)

    def describe(self) -> str:
        """Say in one line what was read: rows, features, label and classes."""
        rows, features = self.X.shape
        size = f"{self.source}: {count(rows, 'row')}, {count(features, 'feature')}"
        if self.groups is not None:
            size += f", {count(len(np.unique(self.groups)), 'group')}"
            size += f" in {quote(self.group_name)}" if self.group_name else ""
        if self.y is None:
            return f"{size}, no label"
        if self.label_name:
            size += f", label {quote(self.label_name)}"
        elif self.positions:
            size += f", label in column {self.positions.label}"
        if self.y.dtype.kind == "f":
            return f"{size}, real values from {self.y.min():g} to {self.y.max():g}"
        classes = np.unique(self.y).tolist()
        return f"{size}, {count(len(classes), 'class')} ({listing(classes, 10)})"


def read_table(
    path: str | os.PathLike,
    label: Key | None = None,
    *,
    labelled: bool = True,
    drop: Keys = (),
    keep: Keys = (),
    missing: str = "error",
    header: bool | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    like: str | os.PathLike | None = None,
    real: bool = False,
    group: Key | None = None,
    optional_label: bool = False,
) -> tuple[Any, ...]:
    """Read features and labels from a file, as the command line does.

    Parameters
    ----------
    path : str or path-like
        A file with a row per sample: text, or by its extension ``.xlsx``, ``.npy``, ``.npz``,
        ``.mat``, ``.wav``, ``.arff`` or ``.libsvm``, or MNIST's IDX images. It may be packed as
        ``.gz``, ``.bz2``, ``.xz`` or ``.zip``.
    label : str or int, optional
        The column of classes, by name or zero-based index (negative from the end). The default
        is the one named like a label, else the only text column, else the last. A doubt is
        refused, as is a column that does not look like classes.
    labelled : bool, default True
        False makes every column a feature.
    drop : sequence of str or int
        Columns to leave out. Indexes always count the columns of the file.
    keep : sequence of str or int
        Features to use although they look like ids or clocks, or a label to take as it stands.
    missing : {"error", "drop"}, default "error"
        Whether a row with a missing cell is refused or left out.
    header : bool, optional
        Whether a line names the columns. Worked out by default.
    separator : str, optional
        One character, ``"tab"``, or ``"space"`` for runs of white space. Worked out by default.
    decimal : {".", ","}, optional
        The decimal mark. Worked out by default.
    encoding : str, default "utf-8-sig"
        The default reads UTF-8 with or without a byte-order mark.
    like : str or path-like, optional
        The training file or built-in set, to whose columns those of a test file are matched.
    real : bool, default False
        Whether the label is a real target: the column named like a label, ``y``, ``d`` or
        ``desired``, or else the last.
    group : str or int, optional
        The column that says from which person or recording each row comes. It is no feature.
    optional_label : bool, default False
        Whether the file may lack a label or have one class only, as suits a novelty detector.

    Returns
    -------
    X : ndarray of shape (rows, features)
        Finite float64 values.
    y : ndarray of shape (rows,) or None
        int64 if all labels are whole numbers, else str; float64 if `real`. None if not `labelled`.
    groups : ndarray of shape (rows,) or None
        Returned only if `group` is given. None for a test file that lacks the column.

    Raises
    ------
    ValueError
        If the file is unreadable or ambiguous. The message names the cause and the fix.
    """
    options: dict[str, Any] = dict(label=label, labelled=labelled, drop=drop, keep=keep)
    options |= dict(missing=missing, header=header, separator=separator, decimal=decimal)
    options |= dict(encoding=encoding, real=real, group=group, optional_label=optional_label)
    if like is None:
        table = load_table(path, **options)
    else:
        training = load_built_in(str(like)) if like in BUILT_IN else load_table(like, **options)
        read = load_unlabelled if optional_label else load_test_table
        table = read(path, training if labelled else training.unlabelled(), **options)
    return (table.X, table.y) if group is None else (table.X, table.y, table.groups)


def load_table(path: str | os.PathLike, label: Key | None = None, **options: Any) -> Table:
    """Read a file as `read_table` does, keeping its names and what was decided on the way."""
    with _naming(path):
        reading = Reading(label, **options)
        grid = read_grid(path, reading)
        selection = Selection(grid, is_real=reading.real, is_consecutive=reading.consecutive)
        selection.needs_classes = not reading.optional_label
        selection.group = next(iter(selection.find(reading.group)), None)
        selection.choose(label, reading.labelled, reading.drop, reading.keep)
        if reading.header is None:
            selection.check_first_row()
        X, y = selection.extract(reading.missing)
        if y is not None and not reading.real:
            _check_classes(selection, np.unique(y).tolist())
        return _table(path, selection, X, y)


def load_test_table(
    path: str | os.PathLike, training: Table, label: Key | None = None, **options: Any
) -> Table:
    """Read a test file so that its features and labels line up with those of `training`.

    Columns are matched by name if both have names, else by position. The options are those of
    `read_table`, so that one set serves both files, but a training file has already settled
    what `label`, `labelled`, `drop` and `keep` decide. With a built-in set, `label` and `drop`
    apply to the test file.
    """
    with _naming(path):
        reading = replace(Reading(label, **options), labelled=training.y is not None)
        selection = _second_file(path, training, reading)
        label, drop = (None, ()) if training.positions else (label, reading.drop)
        if selection.grid.names and training.feature_names:
            _match_names(selection, training, label)
        else:
            _match_positions(selection, training, label, drop)
            _check_unmatched_names(selection, training)
        selection.is_real = reading.real
        if training.y is None or reading.real:
            return _table(path, selection, *selection.extract(reading.missing))

        known = np.unique(training.y).tolist()
        text_labels = training.y.dtype.kind != "i"
        if reading.header is None:
            selection.check_first_row(known)
        X, y = selection.extract(reading.missing, text_labels=text_labels, known=known)
        assert y is not None
        selection.check_spellings(np.unique(y).tolist(), known, training.source)
        unknown = np.setdiff1d(y.astype(str), training.y.astype(str)).tolist()
        if len(unknown) == len(np.unique(y)) or (y.dtype.kind != "i" and not text_labels):
            raise ValueError(
                f"its labels ({listing(unknown)}) are not those of {training.source} "
                f"({listing(known)})"
            )
        if unknown:
            selection.notes.append(f"classes not in {training.source}: {listing(unknown)}")
        return _table(path, selection, X, y)


def load_unlabelled(
    path: str | os.PathLike, training: Table, label: Key | None = None, **options: Any
) -> Table:
    """Read the features of `training` from a file that may have its other columns too.

    The table has labels only if the file has usable ones for all rows.
    """
    with _naming(path):
        reading = replace(Reading(label, **options), labelled=False)
        selection = _second_file(path, training, reading)
        labels = (
            _label_like(selection, training, reading) if options.get("labelled", True) else None
        )
        if selection.grid.names and training.feature_names:
            _match_names(selection, replace(training, y=None), None, spare=labels)
        else:
            dropped = set(selection.find(reading.drop) + selection.find(label))
            dropped |= _added_group(selection, training)
            selection.features = _features_among(
                [c for c in selection.columns if c not in dropped], training
            )
            _check_unmatched_names(selection, training)
            if reading.header is None:
                selection.check_first_row()
        X, _ = selection.extract(reading.missing)
        y = _usable_labels(selection, labels, training, reading)
        selection.label = None if y is None else labels
        return _table(path, selection, X, y)


def _likely_label(selection: Selection, training: Table, reading: Reading) -> Column | None:
    """Return the one further column that can be the label, where the first file named none."""
    features = {match_name(selection.columns, name) for name in training.feature_names or []}
    further = [c for c in selection.columns if c not in features and c is not selection.group]
    likely = [column for column in further if is_label_name(column.name)]
    if reading.optional_label and not likely:  # A detector is often taught without its faults.
        likely = [c for c in further if not (c.is_named_id or c.why_not_classes(named=False))]
    return likely[0] if len(likely) == 1 else None


def _label_like(selection: Selection, training: Table, reading: Reading) -> Column | None:
    """Return the column of a second file that stands for the label of the first, if it has one."""
    key = reading.label
    if selection.grid.names and training.feature_names:
        with suppress(ValueError):  # The option may have been given for the first file.
            if named := selection.find(training.label_name if key is None else key):
                return named[0]
        return _likely_label(selection, training, reading) if not training.label_name else None
    positions = training.positions
    if key is not None or selection.grid.label is not None:
        return selection.find(selection.grid.label if key is None else key)[0]
    if positions and positions.label is not None and len(selection.columns) == positions.width:
        return selection.columns[positions.label]
    return None


def _usable_labels(
    selection: Selection, column: Column | None, training: Table, reading: Reading
) -> np.ndarray | None:
    """Return a column as labels of the kind that `training` has, unless it cannot be those."""
    if not column or column in (*selection.features, selection.group):
        return None
    rows, known = selection.rows, training.y
    as_text = column.is_text if known is None else known.dtype.kind not in "iufb"
    gaps = column.text_gaps((), kept=True) if as_text else ~np.isfinite(column.numbers)
    if not gaps[rows].any():
        y = column.numbers[rows] if reading.real else column.labels(rows, as_text=as_text)
        is_open = known is None or reading.real or reading.optional_label
        if is_open or set(y.tolist()) & set(np.asarray(known).tolist()):
            return y
    selection.notes.append(f"ignored {column}, whose labels are missing or not the model's")
    return None


def _second_file(path: str | os.PathLike, training: Table, reading: Reading) -> Selection:
    selection = Selection(with_zeros(read_grid(path, reading), training.feature_names or []))
    selection.keep_present(reading.keep)
    selection.group = _group_like(selection, training, reading.group)
    return selection


def _group_like(selection: Selection, training: Table, key: Key | None) -> Column | None:
    """Return the groups of a second file: where the first had its own, if that column is there."""
    if not training.positions or training.positions.group is None:
        return next(iter(selection.find(key)), None)
    if selection.grid.names and training.group_name:
        return match_name(selection.columns, training.group_name)
    is_alike = len(selection.columns) == training.positions.width
    return selection.columns[training.positions.group] if is_alike else None


def _added_group(selection: Selection, training: Table) -> set[Column]:
    """Return the column of groups, unless it has a place among the columns of the first file."""
    is_alike = training.positions and len(selection.columns) == training.positions.width
    return {selection.group} if selection.group and not is_alike else set()


def _features_among(columns: list[Column], training: Table) -> list[Column]:
    needed, numeric = training.X.shape[1], [column for column in columns if not column.is_text]
    unlabelled = [column for column in columns if column.index != column.grid.label]
    if len(unlabelled) == needed < len(columns):
        return unlabelled
    if training.positions and len(columns) == training.positions.width:
        return [columns[index] for index in training.positions.features]
    if needed not in (len(columns), len(numeric)):
        hint = ": leave the others out with --drop" * (len(columns) > needed)
        raise ValueError(
            f"it has {count(len(columns), 'column')} for {count(needed, 'feature')}{hint}"
        )
    return columns if len(columns) == needed else numeric


def _check_unmatched_names(selection: Selection, training: Table) -> None:
    """Doubt a match by position that makes a feature of what the header calls an id or a label."""
    if not selection.grid.names:
        return
    selection.check_measurements()
    if labels := [
        c for c in selection.features if is_label_name(c.name) and c not in selection.kept
    ]:
        selection.problems.append(
            f"{listing(labels)} stands where {training.source} has a feature: put the columns in "
            f"the same order, or give {spell('keep', labels)} if it is that feature"
        )


def load_built_in(name: str) -> Table:
    """Load one of the `BUILT_IN` sets, with the rows and class numbers of scikit-learn."""
    if name not in BUILT_IN:
        raise ValueError(f"there is no built-in set {name!r}: choose from {', '.join(BUILT_IN)}")
    from sklearn import datasets  # Slow to import, and files do without it.

    data = getattr(datasets, f"load_{name.replace('-', '_')}")()
    X, y = np.ascontiguousarray(data.data, np.float64), data.target.astype(np.int64)
    return Table(X, y, [str(each) for each in data.feature_names], "class", name)


@contextmanager
def _naming(path: str | os.PathLike) -> Iterator[None]:
    """Begin each error with the file that it is about."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"path must be the name of a file, not a {type(path).__name__}")
    try:
        yield
    except ValueError as error:
        raise ValueError(" ".join(f"{path}: {error}".splitlines())) from None


def _table(
    path: str | os.PathLike, selection: Selection, X: np.ndarray, y: np.ndarray | None
) -> Table:
    names, label, group = selection.grid.names, selection.label, selection.group
    features = [column.index for column in selection.features]
    filled = selection.grid.filled
    present = np.ones(len(selection.rows), bool) if filled is None else filled.copy()
    present[present.copy()] = selection.rows
    return Table(
        X,
        y,
        [names[index] for index in features] if names else None,
        label.name if label else None,
        Path(path).name,
        tuple(selection.notes),
        Positions(
            len(selection.columns),
            features,
            label.index if label else None,
            group.index if group else None,
        ),
        present,
        selection.groups(),
        group.name if group else None,
        int(np.count_nonzero(~selection.rows)),
    )


def _check_classes(selection: Selection, classes: list) -> None:
    """Refuse a single class, and classes that may be slips of the hand."""
    if len(classes) < 2 and selection.needs_classes:
        raise ValueError(f"the rows that were read have one class only, {classes[0]!r}")
    selection.check_spellings(classes)
    if (label := selection.label) and not label.is_text and label.words.any():
        words = label.words & selection.rows
        marks = not any(map(str.isalnum, "".join(label.cells[words].tolist())))
        if words.any() and (marks or words.mean() < 0.1) and label not in selection.kept:
            raise ValueError(
                f"the labels are numbers but for {label.first(words)}: mend it, "
                f"or give {spell('keep', [label])} if it is a class"
            )
        selection.notes.append(f"read the labels as text, because of {label.first(label.words)}")


def _match_names(
    selection: Selection, training: Table, label: Key | None, spare: Column | None = None
) -> None:
    wanted = list(training.feature_names or [])
    if training.y is not None and label is None:
        wanted.append(training.label_name or "class")
    found = [match_name(selection.columns, name) for name in wanted]
    if absent := [quote(name) for name, column in zip(wanted, found, strict=True) if not column]:
        raise ValueError(f"it lacks columns that {training.source} has: {listing(absent)}")
    columns = [column for column in found if column] + selection.find(label)
    if len(used := set(columns)) < len(columns):
        raise ValueError(f"one of its columns would stand for two of {training.source}")
    if extra := [
        c for c in selection.columns if c not in used and c not in (selection.group, spare)
    ]:
        selection.notes.append(f"dropped {listing(extra)}")
    if training.y is not None:
        selection.label = columns.pop()
    selection.features = columns


def _match_positions(selection: Selection, training: Table, label: Key | None, drop: Keys) -> None:
    dropped = set(selection.find(drop)) | _added_group(selection, training)
    columns = [column for column in selection.columns if column not in dropped]
    needed = training.X.shape[1] + (training.y is not None)
    width, features, at, _ = training.positions or Positions(needed, [], None)
    if len(columns) not in (width, needed):
        raise ValueError(
            f"it has {count(len(columns), 'column')} where {training.source} has {width}"
        )
    if training.y is not None and selection.grid.label is not None and len(columns) == needed:
        selection.label = selection.columns[selection.grid.label]
    elif training.positions:
        # The test file may come without the columns that were dropped from the training file.
        used = sorted(features if at is None else [*features, at])
        columns = [columns[index] for index in used] if len(columns) == width else columns
        selection.label = None if at is None else columns[used.index(at)]
    elif training.y is not None:
        named = [c for c in columns if is_label_name(c.name)]
        selection.label = (selection.find(label) or named or columns)[-1]
    selection.features = [column for column in columns if column is not selection.label]
    if len(selection.features) != training.X.shape[1]:
        raise ValueError(f"{selection.label} is both dropped and asked for")
