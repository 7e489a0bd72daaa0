"""Reading data sets, from the user's files or built in."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from neurosim.data.file_types import read_grid
from neurosim.data.matching import SecondFile
from neurosim.data.messages import first_few
from neurosim.data.options import Key, Keys, ReadOptions
from neurosim.data.roles import check_classes, check_first_row, choose_roles
from neurosim.data.selection import Selection
from neurosim.data.table import Positions, Table

BUILT_IN = ("iris", "wine", "digits", "breast-cancer")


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
) -> tuple:
    """Read features and labels from a file, as the command line does.

    Parameters
    ----------
    path : str or path-like
        A file with a row for each sample. It may be text such as CSV, a file ending in ``.xlsx``,
        ``.npy``, ``.npz``, ``.mat``, ``.wav``, ``.arff`` or ``.libsvm``, or MNIST's IDX images. It
        may be packed as ``.gz``, ``.bz2``, ``.xz`` or ``.zip``.
    label : str or int, optional
        The column of classes, by its name or its index from 0. A negative index counts from the
        end. By default it is the column with a name such as ``class``, or else the only column of
        text, or else the last column.
    labelled : bool, default True
        Whether the file has a label. If it has none, every column is a feature.
    drop : sequence of str or int
        The columns to leave out. Indexes always count all columns of the file.
    keep : sequence of str or int
        The columns to use although they would be refused: features that look like ids or clocks,
        or a label that does not look like classes.
    missing : {"error", "drop"}, default "error"
        Whether a row with a missing cell is refused or left out.
    header : bool, optional
        Whether the file has a line that names its columns. By default this is detected.
    separator : str, optional
        The character between two cells, or ``"tab"``, or ``"space"`` for any run of white space.
        By default it is detected.
    decimal : {".", ","}, optional
        The decimal mark in the numbers. By default it is detected.
    encoding : str, default "utf-8-sig"
        The text encoding. The default reads UTF-8, with or without a byte-order mark.
    like : str or path-like, optional
        The training file, or the name of a built-in set. `path` is then read as a test file, and
        its columns are put in the same order.
    real : bool, default False
        Whether the label is a real value to predict, and not a class. By default its column is
        then the one named like a label, ``y``, ``d`` or ``desired``, or else the last.
    group : str or int, optional
        The column that says which person or recording each row comes from. It is not a feature.
    optional_label : bool, default False
        Whether the file may lack a label or have only one class, as suits a novelty detector.

    Returns
    -------
    X : ndarray of shape (rows, features)
        The features, as finite float64 values.
    y : ndarray of shape (rows,) or None
        The labels: int64 if all are whole numbers, and else str. Real targets are float64. It is
        None if there is no label.
    groups : ndarray of shape (rows,) or None
        The group of each row, which is returned only if `group` is given. It is None for a test
        file that lacks the column.

    Raises
    ------
    ValueError
        If the file is unreadable or ambiguous. The message names the cause and the fix.
    """
    options: dict[str, Any] = dict(
        label=label,
        labelled=labelled,
        drop=drop,
        keep=keep,
        missing=missing,
        header=header,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        real=real,
        group=group,
        optional_label=optional_label,
    )
    if like is None:
        table = load_table(path, **options)
    else:
        training = load_built_in(str(like)) if like in BUILT_IN else load_table(like, **options)
        read = load_unlabelled if optional_label else load_test_table
        table = read(path, training if labelled else training.unlabelled(), **options)
    return (table.X, table.y) if group is None else (table.X, table.y, table.groups)


def load_table(path: str | os.PathLike, label: Key | None = None, **given: Any) -> Table:
    """Read a training file with the options of `read_table`, and keep its names and notes."""
    with _errors_naming(path):
        options = ReadOptions(label, **given)
        grid = read_grid(path, options)
        selection = Selection(grid, is_real=options.real, is_consecutive=options.consecutive)
        choose_roles(selection, options)
        if options.header is None:
            check_first_row(selection)
        X, y = selection.extract(options.missing)
        if y is not None and not options.real:
            check_classes(selection, np.unique(y).tolist(), one_is_enough=options.optional_label)
        return _table(path, selection, X, y)


def load_test_table(
    path: str | os.PathLike, training: Table, label: Key | None = None, **given: Any
) -> Table:
    """Read a test file so that its features and labels match those of `training`.

    The options are those of `read_table`, so that one set serves both files. A training file has
    already settled what `label`, `labelled` and `drop` decide. If `training` is a built-in set,
    `label` and `drop` apply to the test file.
    """
    with _errors_naming(path):
        options = replace(ReadOptions(label, **given), labelled=training.y is not None)
        file = SecondFile(path, training, options)
        file.match_features_and_label()
        selection = file.selection
        selection.is_real = options.real
        if training.y is None or options.real:
            return _table(path, selection, *selection.extract(options.missing))

        known = np.unique(training.y).tolist()
        text_labels = training.y.dtype.kind != "i"
        if options.header is None:
            check_first_row(selection, known)
        X, y = selection.extract(options.missing, text_labels=text_labels, known=known)
        assert y is not None
        classes = np.unique(y).tolist()
        selection.check_spellings(selection.label, classes, known, training.source)
        unknown = np.setdiff1d(y.astype(str), training.y.astype(str)).tolist()
        if len(unknown) == len(classes) or (y.dtype.kind != "i" and not text_labels):
            raise ValueError(
                f"its labels ({first_few(unknown)}) are not those of {training.source} "
                f"({first_few(known)})"
            )
        if unknown:
            selection.notes.append(f"classes not in {training.source}: {first_few(unknown)}")
        return _table(path, selection, X, y)


def load_unlabelled(
    path: str | os.PathLike, training: Table, label: Key | None = None, **given: Any
) -> Table:
    """Read the features of `training` from a file that need not have a label.

    The table has labels only if the file has usable ones for all rows.
    """
    with _errors_naming(path):
        options = replace(ReadOptions(label, **given), labelled=False)
        file = SecondFile(path, training, options)
        label_column = file.find_label() if given.get("labelled", True) else None
        file.match_features(label_column)
        X, _ = file.selection.extract(options.missing)
        y = file.usable_labels(label_column)
        file.selection.label = None if y is None else label_column
        return _table(path, file.selection, X, y)


def load_built_in(name: str) -> Table:
    """Load one of the `BUILT_IN` sets, with the rows and class numbers of scikit-learn."""
    if name not in BUILT_IN:
        raise ValueError(f"there is no built-in set {name!r}: choose from {', '.join(BUILT_IN)}")
    from sklearn import datasets  # It is slow to import, and files do without it.

    data = getattr(datasets, f"load_{name.replace('-', '_')}")()
    X, y = np.ascontiguousarray(data.data, np.float64), data.target.astype(np.int64)
    return Table(X, y, [str(each) for each in data.feature_names], "class", name)


@contextmanager
def _errors_naming(path: str | os.PathLike) -> Iterator[None]:
    """Make each error one line that begins with the file that it is about."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"path must be the name of a file, not a {type(path).__name__}")
    try:
        yield
    except ValueError as error:
        raise ValueError(" ".join(f"{path}: {error}".splitlines())) from None


def _table(
    path: str | os.PathLike, selection: Selection, X: np.ndarray, y: np.ndarray | None
) -> Table:
    """Return the arrays of a selection, with the account of where they stood in the file."""
    grid, label, group = selection.grid, selection.label, selection.group
    features = [column.index for column in selection.features]
    present = selection.rows
    if grid.filled is not None:  # The file's empty rows are not in the grid.
        present = grid.filled.copy()
        present[grid.filled] = selection.rows
    return Table(
        X,
        y,
        feature_names=[grid.names[index] for index in features] if grid.names else None,
        label_name=label.name if label else None,
        source=Path(path).name,
        notes=tuple(selection.notes),
        positions=Positions(
            width=len(selection.columns),
            features=features,
            label=label.index if label else None,
            group=group.index if group else None,
        ),
        present=present,
        groups=selection.groups(),
        group_name=group.name if group else None,
        dropped_rows=int(np.count_nonzero(~selection.rows)),
    )
