"""Matching the columns of a second file to those of the training file.

Columns are matched by name if both files have a header, and else by position.
"""

import os
from contextlib import suppress

import numpy as np

from neurosim.data.cells import is_label_name
from neurosim.data.columns import Column, match_name, option_for
from neurosim.data.file_types import read_grid, with_zeros
from neurosim.data.messages import first_few, quote
from neurosim.data.options import Key, Keys, ReadOptions, each_key
from neurosim.data.roles import check_first_row
from neurosim.data.selection import Selection
from neurosim.data.table import Positions, Table
from neurosim.sentences import counted


class SecondFile:
    """A test file, or a file of rows to answer, whose columns get their roles from `training`.

    Attributes
    ----------
    selection : Selection
        The file's columns. The methods that match them fill in their roles.
    """

    def __init__(self, path: str | os.PathLike, training: Table, options: ReadOptions) -> None:
        self.training, self.options = training, options
        grid = with_zeros(read_grid(path, options), training.feature_names or [])
        self.selection = selection = Selection(grid)
        self._has_names = bool(grid.names and training.feature_names)
        positions = training.positions
        # The training file's positions, if this file has just as many columns.
        self._same_positions = (
            positions if positions and positions.width == len(grid.columns) else None
        )
        for key in each_key(options.keep):
            with suppress(ValueError):  # The option may have been meant for the training file.
                selection.kept += selection.find(key)
        selection.group = self._find_group()

    def match_features_and_label(self) -> None:
        """Find every feature of the training file, and its label if it has one."""
        # A training file has settled the label and the dropped columns. A built-in set has not.
        is_settled = bool(self.training.positions)
        label = None if is_settled else self.options.label
        if self._has_names:
            self._match_names(needs_label=self.training.y is not None, label=label)
        else:
            self._match_positions(label, drop=() if is_settled else self.options.drop)
            self._check_names_of_features()

    def match_features(self, label: Column | None) -> None:
        """Find every feature of the training file. `label` is a column that is no surprise."""
        selection, options = self.selection, self.options
        if self._has_names:
            self._match_names(needs_label=False, expected=label)
            return
        columns = self._columns_without([*each_key(options.drop), *each_key(options.label)])
        selection.features = self._features_among(columns)
        self._check_names_of_features()
        if options.header is None:
            check_first_row(selection)

    def find_label(self) -> Column | None:
        """Return the column that stands for the training file's label, if this file has one."""
        selection, key = self.selection, self.options.label
        if self._has_names:
            with suppress(ValueError):  # The option may have been meant for the training file.
                if named := selection.find_one(self.training.label_name if key is None else key):
                    return named
            return None if self.training.label_name else self._only_likely_label()
        if key is not None or selection.grid.label is not None:
            return selection.find_one(selection.grid.label if key is None else key)
        return selection.find_one(self._same_positions.label) if self._same_positions else None

    def usable_labels(self, column: Column | None) -> np.ndarray | None:
        """Return a column as labels of the training file's kind, or None if it cannot be those."""
        selection, options = self.selection, self.options
        if not column or column in (*selection.features, selection.group):
            return None
        rows, known = selection.rows, self.training.y
        as_text = column.is_text if known is None else known.dtype.kind not in "iufb"
        gaps = column.text_gaps((), kept=True) if as_text else ~np.isfinite(column.numbers)
        if not gaps[rows].any():
            y = column.numbers[rows] if options.real else column.labels(rows, as_text=as_text)
            if known is None or options.real or options.optional_label:
                return y
            if set(y.tolist()) & set(known.tolist()):
                return y
        selection.notes.append(f"ignored {column}, whose labels are missing or not the model's")
        return None

    def _find_group(self) -> Column | None:
        """Return the column that matches the training file's groups, or else the one asked for."""
        selection, positions = self.selection, self.training.positions
        if not positions or positions.group is None:
            return selection.find_one(self.options.group)
        if selection.grid.names and self.training.group_name:
            return match_name(selection.columns, self.training.group_name)
        return selection.columns[positions.group] if self._same_positions else None

    def _only_likely_label(self) -> Column | None:
        """Return the one column besides the features that can be a label, if there is just one."""
        selection = self.selection
        taken = {match_name(selection.columns, name) for name in self.training.feature_names or []}
        others = [
            each for each in selection.columns if each not in taken and each is not selection.group
        ]
        likely = [column for column in others if is_label_name(column.name)]
        if self.options.optional_label and not likely:  # A detector often learns without labels.
            likely = [
                each
                for each in others
                if not (each.is_named_id or each.why_not_classes(named=False))
            ]
        return likely[0] if len(likely) == 1 else None

    def _match_names(
        self, needs_label: bool, label: Key | None = None, expected: Column | None = None
    ) -> None:
        """Match columns by name, and note each further one except the `expected` one as dropped."""
        selection, training = self.selection, self.training
        wanted = list(training.feature_names or [])
        if needs_label and label is None:
            wanted.append(training.label_name or "class")
        found = [match_name(selection.columns, name) for name in wanted]
        if absent := [
            quote(name) for name, column in zip(wanted, found, strict=True) if not column
        ]:
            raise ValueError(f"it lacks columns that {training.source} has: {first_few(absent)}")
        columns = [column for column in found if column] + selection.find(label)
        if len(set(columns)) < len(columns):
            raise ValueError(f"one of its columns would stand for two of {training.source}")
        accounted_for = {*columns, selection.group, expected}
        if extra := [column for column in selection.columns if column not in accounted_for]:
            selection.notes.append(f"dropped {first_few(extra)}")
        if needs_label:
            selection.label = columns.pop()
        selection.features = columns

    def _match_positions(self, label: Key | None, drop: Keys) -> None:
        """Match columns by position, with or without those that the training file has dropped."""
        selection, training = self.selection, self.training
        columns = self._columns_without(drop)
        needs_label = training.y is not None
        needed = training.X.shape[1] + int(needs_label)
        positions = training.positions or Positions(needed, [], None)
        if len(columns) not in (positions.width, needed):
            raise ValueError(
                f"it has {counted(len(columns), 'column')} where {training.source} has "
                f"{positions.width}"
            )
        if needs_label and selection.grid.label is not None and len(columns) == needed:
            selection.label = selection.columns[selection.grid.label]
        elif training.positions:
            used = sorted(
                each for each in [*positions.features, positions.label] if each is not None
            )
            if len(columns) == positions.width:
                columns = [columns[index] for index in used]
            if positions.label is not None:
                selection.label = columns[used.index(positions.label)]
        elif needs_label:
            named = [column for column in columns if is_label_name(column.name)]
            selection.label = (selection.find(label) or named or columns)[-1]
        selection.features = [column for column in columns if column is not selection.label]
        if len(selection.features) != training.X.shape[1]:
            raise ValueError(f"{selection.label} is both dropped and asked for")

    def _columns_without(self, keys: Keys) -> list[Column]:
        """Return the columns without some, and without a group that has no place in training."""
        selection = self.selection
        left_out = set(selection.find(keys))
        if selection.group and not self._same_positions:
            left_out.add(selection.group)
        return [column for column in selection.columns if column not in left_out]

    def _features_among(self, columns: list[Column]) -> list[Column]:
        """Pick the features by position from columns that may include a label and others."""
        needed, positions = self.training.X.shape[1], self.training.positions
        unlabelled = [column for column in columns if column.index != column.grid.label]
        if len(unlabelled) == needed < len(columns):
            return unlabelled
        if positions and len(columns) == positions.width:
            return [columns[index] for index in positions.features]
        if len(columns) == needed:
            return columns
        numeric = [column for column in columns if not column.is_text]
        if len(numeric) == needed:
            return numeric
        fix = ": leave the others out with --drop" if len(columns) > needed else ""
        raise ValueError(
            f"it has {counted(len(columns), 'column')} for {counted(needed, 'feature')}{fix}"
        )

    def _check_names_of_features(self) -> None:
        """Object if a match by position takes what the header calls an id or a label as data."""
        selection = self.selection
        if not selection.grid.names:
            return
        selection.check_measurements()
        named = [each for each in selection.features if is_label_name(each.name)]
        if labels := [column for column in named if column not in selection.kept]:
            selection.problems.append(
                f"{first_few(labels)} stands where {self.training.source} has a feature: put the "
                f"columns in the same order, or give {option_for('keep', labels)} if it is that "
                "feature"
            )
