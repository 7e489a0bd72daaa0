"""The columns of a grid in their roles, and the arrays that are made of them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np

from neurosim.data.cell_grid import CellGrid
from neurosim.data.cells import BLANK, UNSAVED, fold
from neurosim.data.columns import Column, find_column, option_for
from neurosim.data.messages import UNSAVED_FIX, first_few, option, quote
from neurosim.data.options import Key, Keys, each_key
from neurosim.data.summaries import summary_rows
from neurosim.sentences import counted

_LONGEST_LABEL = 200
_OUTER_COLUMNS = 8  # In a wide matrix, only this many at each end may be ids or clocks.
_CELLS_AT_A_TIME = 1 << 18


@dataclass
class Selection:
    """The columns of a grid in their roles. `roles` or `matching` fills these in.

    Attributes
    ----------
    grid : CellGrid
        The cells, without any rows of totals.
    is_real : bool
        Whether the label is a real target, and not a class.
    is_consecutive : bool
        Whether the rows are readings that will be cut into windows.
    features, label, group
        The columns that have each role.
    kept : list of Column
        The columns that the user wants as they are, whatever they look like.
    problems : list of str
        What stands in the way. Most checks add to this and do not raise an error, so that
        `extract` can name every option that is needed in one message.
    notes : list of str
        What was decided or left out.
    rows : ndarray of bool
        Which rows of the grid `extract` has taken.
    """

    grid: CellGrid
    is_real: bool = False
    is_consecutive: bool = False
    features: list[Column] = field(default_factory=list)
    label: Column | None = None
    group: Column | None = None
    kept: list[Column] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.columns = [Column(self.grid, index) for index in range(len(self.grid.columns))]
        if self.grid.filled is not None:  # Only text files and sheets have totals.
            self._leave_out_summaries()
        self.notes = list(self.grid.notes)
        self.rows = np.ones(len(self.grid.lines), bool)

    def find(self, keys: Keys | None) -> list[Column]:
        """Look up any number of columns by name or index."""
        return [find_column(self.columns, key, self.notes) for key in each_key(keys)]

    def find_one(self, key: Key | None) -> Column | None:
        """Look up a column by name or index, if there is a `key`."""
        return next(iter(self.find(key)), None)

    def check_measurements(self) -> None:
        """Object to each feature that names or orders the rows, unless it is kept."""
        self._read_words_as_numbers()
        features = self.features
        if not self.is_consecutive:
            if self.grid.is_measured:
                return
            if self.grid.matrix is not None and len(features) > 2 * _OUTER_COLUMNS:
                features = features[:_OUTER_COLUMNS] + features[-_OUTER_COLUMNS:]
        kept = set(self.kept)
        ids, clocks = [], []
        for column in features:
            if column in kept:
                continue
            if column.looks_like_id():
                ids.append(column)
            elif column.looks_like_clock(self.is_consecutive):
                clocks.append(column)
        if suspects := ids + clocks:
            kind = "an id or a clock" if clocks else "an id"
            self.problems.append(
                f"{first_few(suspects)} looks like {kind}, not a measurement: give "
                f"{option_for('drop', suspects)}, or {option_for('keep', suspects)} to learn from "
                f"it{self.group_advice(ids)}"
            )

    def group_advice(self, columns: Iterable[Column]) -> str:
        """Return the end of a message that offers a refused column as the groups, if one suits."""
        suited = [column for column in columns if column.may_be_groups]
        if self.group or not suited:
            return ""
        return (
            f", or {option('group', suited[0].key)} if it names the people or recordings, which "
            "are then kept apart"
        )

    def check_spellings(
        self, column: Column | None, values: list, known: Collection[str] = (), source: str = ""
    ) -> None:
        """Refuse labels or groups that differ only in case or padding, unless they are kept.

        The `values` of the column are compared with each other, and with the `known` ones of the
        training file `source`.
        """
        if not column or column in self.kept:
            return
        old = set(map(str, known))
        spellings = {fold(each).rstrip("."): each for each in map(str, known)}
        for new in map(str, values):
            if new in old:
                continue
            other = spellings.setdefault(fold(new).rstrip("."), new)
            if other == new:
                continue
            here = column.point_to_first(column.cells == new)
            if other in old:
                there = f"{quote(other)} in {source}"
            else:
                there = column.point_to_first(column.cells == other)
            raise ValueError(
                f"the {'groups' if column is self.group else 'labels'} {here} and {there} differ "
                "only in case or padding: spell them alike, or give "
                f"{option_for('keep', [column])} to keep them apart"
            )

    def groups(self) -> np.ndarray | None:
        """Return the group of each row that `extract` has taken, if there is a column of groups."""
        if not self.group:
            return None
        groups = self.group.labels(self.rows, as_text=bool(self.group.is_word.any()))
        # Two spellings of one group would put it on both sides of a split.
        self.check_spellings(self.group, np.unique(groups).tolist())
        return groups

    def extract(
        self, missing: str, *, text_labels: bool = False, known: Collection[str] = ()
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return ``(X, y)``, or raise one error with all the `problems`.

        Parameters
        ----------
        missing : {"error", "drop"}
            What to do about rows with missing cells.
        text_labels : bool
            Whether the labels must be text even if they look like numbers.
        known : collection of str
            The classes of the training file, which never count as missing.
        """
        self._check_formulas()
        self._read_words_as_numbers()
        label, group = self.label, self.group
        gaps = {column: column.gaps() for column in self._check_features()}
        if label:
            gaps[label] = self._check_label(label, text_labels, known)
        if group:
            if group in (label, *self.features):
                raise ValueError(f"{group} cannot be the group, as the model learns from it")
            gaps[group] = group.text_gaps((), kept=False) if group.is_text else group.gaps()
        no_gaps = np.zeros(len(self.grid.lines), bool)
        self.rows = ~np.any([no_gaps, *gaps.values()], axis=0)
        if not self.rows.all():
            self._report_gaps(gaps, missing)
        if self.problems:
            raise ValueError("; also, ".join(self.problems))
        y = None
        if label and self.is_real:
            y = label.numbers[self.rows]
        elif label:
            y = label.labels(self.rows, as_text=text_labels)
        return self._feature_matrix(), y

    def _leave_out_summaries(self) -> None:
        """Take the rows of totals, means and the like out of the grid."""
        is_summary = summary_rows(self.columns)
        if is_summary.any():
            lines = self.grid.lines[is_summary].tolist()
            rows = counted(len(lines), "row")
            note = f"left out {rows} of totals or the like (line {first_few(lines)})"
            self.grid = self.grid.without(is_summary, note)
            self.columns = [Column(self.grid, column.index) for column in self.columns]

    def _read_words_as_numbers(self) -> None:
        """Turn truth values and numbers with units into numbers, in features and real targets."""
        target = [self.label] if self.label and self.is_real else []
        for column in self.features + target:
            if column.word_values:
                self.notes.append(column.read_words_as_numbers())

    def _check_formulas(self) -> None:
        """Refuse a formula without a saved value at once, before it is taken for a gap."""
        if self.grid.sheet_numbers is None:
            return
        for column in filter(None, [*self.features, self.label]):
            is_unsaved = column.cells == UNSAVED
            if is_unsaved.any():
                raise ValueError(
                    f"the formula on line {self.grid.lines[is_unsaved.argmax()]}, {column}, has no "
                    f"saved value: {UNSAVED_FIX}"
                )

    def _check_features(self) -> list[Column]:
        """Object to the features that are not numbers, and return those that may have gaps."""
        features = [each for each in self.features if each.index not in self.grid.finite_columns]
        if mixed := [column for column in features if column.is_text and column.holds_readings]:
            example = mixed[0].point_to_first(mixed[0].is_word)
            self.problems.append(
                f"there are numbers among the text of {first_few(mixed)} ({example}): put each "
                "reading alone in a cell, and drop a column only if it has none"
            )
        if texts := [column for column in features if column.is_text and column not in mixed]:
            example = texts[0].point_to_first(texts[0].is_word)
            self.problems.append(
                f"features must be numbers, but there is text in {first_few(texts)} ({example}): "
                f"give {option_for('drop', texts)}{self.group_advice(texts)}"
            )
        if empty := [column for column in features if column.is_empty]:
            self.problems.append(
                f"nothing is in {first_few(empty)}: give {option_for('drop', empty)}"
            )
        numeric = [column for column in features if not (column.is_text or column.is_empty)]
        if faulty := next((column for column in numeric if column.is_word.any()), None):
            fix = "mend it"
            if faulty.is_word[0] and not self.grid.names:
                fix += ", or give --header (header=True) if that line names the columns"
            self.problems.append(
                f"{faulty.point_to_first(faulty.is_word)}, {faulty}, is not a finite number: {fix}"
            )
        if bare := [
            each for each in numeric if each.may_be_hex_or_binary() and each not in self.kept
        ]:
            self.problems.append(
                f"{first_few(bare)} may be hexadecimal or binary: put 0x or 0b before each value, "
                f"or give {option_for('keep', bare)} if they are decimal"
            )
        return numeric

    def _check_label(self, label: Column, as_text: bool, known: Collection[str]) -> np.ndarray:
        """Object to cells that cannot be labels or targets, and tell which cells are missing."""
        if self.is_real:
            if label.is_word.any():
                self.problems.append(
                    f"the target, {label}, must be numbers, but it has "
                    f"{label.point_to_first(label.is_word)}"
                )
            return label.gaps()
        is_long = label.where(lambda cell: len(cell) > _LONGEST_LABEL)
        if is_long.any():
            self.problems.append(
                f"the label {label.point_to_first(is_long)} is beyond {_LONGEST_LABEL} characters"
            )
        is_kept = label in self.kept
        if as_text or label.is_text or is_kept:
            return label.text_gaps(known, kept=is_kept)
        return label.gaps()

    def _report_gaps(self, gaps: dict[Column, np.ndarray], missing: str) -> None:
        """Note the rows that have missing cells, and object unless they are to be dropped."""
        rows, first_row = len(self.rows), int(self.rows.argmin())
        lost = counted(int((~self.rows).sum()), "row")
        self.notes.append(f"dropped {lost} with missing cells")
        column = next(column for column in gaps if gaps[column][first_row])
        where = f"first {column.point_to_first(gaps[column])}, {column}"
        if not self.rows.any():
            self.problems.append(f"every row has missing cells ({where})")
            return
        if missing == "drop":
            return
        emptiest = max(gaps, key=lambda column: gaps[column].sum())
        blanks = int(gaps[emptiest].sum())
        if rows > 3 and blanks * 2 >= rows:  # Dropping these would lose most other readings too.
            self.problems.append(
                f"{emptiest} is missing in {blanks:,} of {counted(rows, 'row')} (first "
                f"{emptiest.point_to_first(gaps[emptiest])}): fill it in on every row"
            )
            return
        fix = f"give {option('missing', 'drop')} to leave such rows out"
        if column is self.label and column.cell(first_row) not in BLANK:
            fix += f", or {option_for('keep', [column])} if it is a class"
        self.problems.append(f"cells are missing in {lost} ({where}): {fix}")

    def _feature_matrix(self) -> np.ndarray:
        """Return the features of the chosen rows. To save memory, this may overwrite the grid."""
        rows, matrix = self.rows, self.grid.matrix
        indexes = [column.index for column in self.features]
        if matrix is None or max(indexes) >= matrix.shape[1]:
            X = np.stack([column.numbers for column in self.features], axis=1)
            return X if rows.all() else X[rows]
        if rows.all() and indexes == list(range(matrix.shape[1])):
            return np.require(matrix, np.float64, ["C", "W"])
        shape = int(rows.sum()), len(indexes)
        if matrix.itemsize == 8 and matrix.flags.carray:
            # Rows only move towards the start, so none is overwritten before it is read.
            X = np.ndarray(shape, np.float64, buffer=matrix)
        else:
            X = np.empty(shape)
        sources, step = np.flatnonzero(rows), _CELLS_AT_A_TIME // matrix.shape[1]
        for start in range(0, len(sources), step):
            X[start : start + step] = matrix[sources[start : start + step]].take(indexes, axis=1)
        return X
