"""Choosing the label, the features and the rows of a grid, and saying what stands in the way."""

from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from neurosim.data.cell_grid import Grid
from neurosim.data.cells import (
    BLANK,
    UNSAVED,
    UNSAVED_FIX,
    count,
    fold,
    is_label_name,
    is_number,
    is_target_name,
    listing,
    option,
    quote,
)
from neurosim.data.columns import Column, find_column, spell
from neurosim.data.labels import has_label, label_candidates
from neurosim.data.layout import HEADER_FIX
from neurosim.data.reading import Key, Keys
from neurosim.data.summaries import summary_rows

_LONGEST_LABEL = 200
_WIDE = 16  # Of a wider matrix, only the outer columns are doubted as ids or clocks.
_CELLS_AT_A_TIME = 1 << 18


@dataclass
class Selection:
    """The columns of a grid in their roles.

    Checks add to `problems` rather than raise, so that one message names every option needed.
    """

    grid: Grid
    label: Column | None = None
    features: list[Column] = field(default_factory=list)
    is_real: bool = False  # Whether the label is a real target, and no class.
    is_consecutive: bool = False  # Whether the rows are readings that will be cut into windows.
    needs_classes: bool = True  # Otherwise the label may be absent, or the same in all rows.
    group: Column | None = None
    kept: list[Column] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.columns = [Column(self.grid, index) for index in range(len(self.grid.columns))]
        if self.grid.filled is not None and (summaries := summary_rows(self.columns)).any():
            lines = self.grid.lines[summaries].tolist()
            note = (
                f"left out {count(len(lines), 'row')} of totals or the like (line {listing(lines)})"
            )
            self.grid = self.grid.without(summaries, note)
            self.columns = [Column(self.grid, column.index) for column in self.columns]
        self.notes = list(self.grid.notes)
        self.rows = np.ones(len(self.grid.lines), bool)

    def find(self, keys: Keys | None) -> list[Column]:
        """Look up one column or several by name or index."""
        if keys is None:
            return []
        several = keys if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]
        return [find_column(self.columns, key, self.notes) for key in several]

    def keep_present(self, keys: Keys) -> None:
        """Keep those columns of a second file that it has: `keys` were given for the first."""
        for key in keys if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]:
            with suppress(ValueError):
                self.kept += self.find(key)

    def choose(self, label: Key | None, labelled: bool, drop: Keys, keep: Keys) -> None:
        """Give each column of a training file its role."""
        dropped, self.kept = self.find(drop), self.find(keep)
        if label is not None:
            if not labelled:
                raise ValueError("give --label (label=) or --no-label (labelled=False), not both")
            self.label = find_column(self.columns, label, self.notes)
        if self.group and self.group is self.label:
            raise ValueError(f"{self.group} cannot be both the label and the group")
        for column in dropped:
            if column in (self.label, self.group) or column in self.kept:
                raise ValueError(f"{column} is both dropped and asked for")
        dropped += [
            column
            for column in self.columns[:-1]
            if column.name in (None, f"unnamed {column.index}") and column.is_empty
        ]
        if dropped:
            self.notes.append(f"dropped {listing(list(dict.fromkeys(dropped)))}")
        unused = {*dropped, self.group}
        used = [column for column in self.columns if column not in unused]
        if labelled and used and not (self.needs_classes or self.label or has_label(used)):
            labelled = False
            self.notes.append("found no label, so every column is a feature")
        if len(used) <= labelled:
            raise ValueError(
                "no column is left for features: see --drop (drop=), --separator (separator=) "
                "and --no-label (labelled=False)"
            )
        if labelled and self.is_real:
            self._choose_target(used)
        elif labelled:
            self._choose_label(used)
        self.features = [column for column in used if column is not self.label]

        name, uses = Counter(column.name for column in used).most_common(1)[0]
        if name and uses > 1:
            twins = [column for column in used if column.name == name]
            fix = "rename them"
            if all(np.array_equal(twin.cells, twins[0].cells) for twin in twins):
                fix += f", or give {spell('drop', twins[1:])}"
            self.problems.append(f"{uses} columns are named {quote(name)}: {fix}")
        self.check_measurements()

    def check_measurements(self) -> None:
        """Doubt each feature that names or orders the rows, unless it is kept."""
        self._take_meanings()
        if self.grid.is_measured and not self.is_consecutive:
            return
        kept, features = set(self.kept), self.features
        if self.grid.matrix is not None and len(features) > _WIDE and not self.is_consecutive:
            features = features[: _WIDE // 2] + features[-_WIDE // 2 :]
        features = [column for column in features if column not in kept]
        ids = dict.fromkeys(filter(Column.looks_like_id, features))
        clocks = [c for c in features if c not in ids and c.looks_like_clock(self.is_consecutive)]
        if doubted := [*ids, *clocks]:
            kind = "an id or a clock" if clocks else "an id"
            self.problems.append(
                f"{listing(doubted)} looks like {kind}, not a measurement: give "
                f"{spell('drop', doubted)}, or {spell('keep', doubted)} to learn from it"
                f"{self._offer_group(ids)}"
            )

    def _offer_group(self, columns: Iterable[Column]) -> str:
        """Return the advice to take one of some refused columns as the groups, if one suits."""
        suited = [column for column in columns if column.may_be_groups]
        if self.group or not suited:
            return ""
        return (
            f", or {option('group', suited[0].key)} if it names the people or recordings, which "
            "are then kept apart"
        )

    def _take_meanings(self) -> None:
        target = [self.label] if self.label and self.is_real else []
        for column in self.features + target:
            if column.meanings:
                self.notes.append(column.take_meanings())

    def _choose_target(self, used: list[Column]) -> None:
        named = [c for c in used if is_target_name(c.name)]
        if self.label is None and len(named) > 1:
            fixes = " or ".join(option("label", column.key) for column in named[:8])
            self.problems.append(f"the target may be any of {listing(named, 8)}: give {fixes}")
        if self.label is None:
            self.label = (named or used)[-1]
            self.notes.append(f"took {self.label if named else 'the last column'} as the target")

    def _choose_label(self, used: list[Column]) -> None:
        named, rule = self.label is not None, None
        texts = [column for column in used if column.is_text]
        if self.label is None:
            candidates, rule = label_candidates(used)
            self.label = candidates[-1]
            if len(candidates) > 1:
                fixes = [option("label", column.key) for column in candidates[:8]]
                self.problems.append(
                    f"the label may be any of {listing(candidates, 8)}: give {' or '.join(fixes)}"
                    f"{self._offer_group(c for c in candidates if c.is_named_id)}"
                )
                return
            named = is_label_name(self.label.name) and self.label.is_whole
        label = self.label
        is_accepted = label in self.kept or (label.distinct == 1 and not self.needs_classes)
        reason = None if is_accepted else label.why_not_classes(named=named)
        if rule and not (reason or named or label in self.kept) and label.is_named_clock:
            reason = "it tells the time"
        if reason is None:
            if rule:
                self.notes.append(f"took {rule} as the label")
            return

        # Labels are seldom in the middle, unless a name or text gives them away.
        by_name = [column for column in used if is_label_name(column.name)]
        likely = [*by_name, *texts, used[-1], used[0], *used[1:][:30]]
        likely = [column for column in likely if column is not label]
        better = next((each for each in likely if not each.why_not_classes(named=False)), None)
        fixes = [f"{option('label', better.key)} for {better}"] if better else []
        if not label.why_not_classes(named=True):
            fixes.append(f"{option('label', label.key)} if these are classes")
        elif (named or not better) and label.is_whole and len(label.texts) > 1:
            fixes.append(f"{spell('keep', [label])} if these are classes")
        fixes.append("--no-label (labelled=False) if there is none")
        self.problems.append(
            f"the label, {label}, does not look like classes ({reason}): give {', or '.join(fixes)}"
        )
        self.label = better or label  # Later checks then name what else that choice needs.

    def check_first_row(self, known: Collection[str] = ()) -> None:
        """Doubt a header that names a class, and a first row that stands alone."""
        if not self.grid.names and self._first_row_stands_out():
            cells = listing([column.cell(0) for column in self.columns])
            self.problems.append(
                f"line {self.grid.lines[0]} ({cells}) is unlike "
                f"the rest, so it may be column names or data: {HEADER_FIX}"
            )
            return
        if not self.label or self.is_real or self.grid.is_measured:
            return
        if names := self.grid.names:
            if any(map(is_number, names)) and self.label.name in self.label.texts:
                self.problems.append(
                    f"the header ({listing(names)}) may be a row of data: {HEADER_FIX}"
                )
            return
        first, others = self.label.cell(0), len(self.rows) - 1
        if not self.label.words[0] or first in known or not others:
            return
        if self.label.codes[1:].all() and (
            is_label_name(first)
            or not self.label.words[1:].any()
            or others >= 4 * (len(self.label.texts) - 1)
        ):
            self.problems.append(
                f"line {self.grid.lines[0]} may be column names or data, as no other row has the "
                f"label {quote(first)}: {HEADER_FIX}"
            )

    def _first_row_stands_out(self) -> bool:
        """Tell whether the first row is far off or alone sorted, as wavelengths are."""
        if self.grid.filled is None or len(self.features) < 2 or len(self.grid.lines) < 10:
            return False  # Only text and sheets can have a header in the place of a row.
        X = np.array([column.numbers[:1000] for column in self.features]).T
        first, rest = X[0], X[1:][np.isfinite(X[1:]).all(axis=1)]
        if len(rest) < 9 or not np.isfinite(first).all():
            return False
        span = np.ptp(rest, axis=0)
        far = (np.abs(first - np.median(rest, axis=0)) > 3 * span) & (span > 0)
        rising = np.diff(np.vstack([first, rest])).min(axis=1) > 0
        return bool(far.mean() > 0.5 or (len(first) >= 8 and rising[0] and not rising[1:].any()))

    def check_spellings(self, classes: list, known: Collection[str] = (), source: str = "") -> None:
        """Refuse classes that differ only in case or padding, from each other or from `known`."""
        self._check_alike("labels", self.label, classes, known, source)

    def groups(self) -> np.ndarray | None:
        """Return each row's group. Two spellings of one would put it on both sides of a split."""
        if not (group := self.group):
            return None
        groups = group.labels(self.rows, as_text=bool(group.words.any()))
        self._check_alike("groups", group, np.unique(groups).tolist())
        return groups

    def _check_alike(
        self,
        what: str,
        column: Column | None,
        values: list,
        known: Collection[str] = (),
        source: str = "",
    ) -> None:
        if not column or column in self.kept:
            return
        spellings = {fold(str(each)).rstrip("."): str(each) for each in known}
        old = set(map(str, known))
        for new in (each for each in map(str, values) if each not in old):
            if (other := spellings.setdefault(fold(new).rstrip("."), new)) != new:
                first = column.first
                there = f"{quote(other)} in {source}" if other in old else None
                raise ValueError(
                    f"the {what} {first(column.cells == new)} and "
                    f"{there or first(column.cells == other)} differ only in case or padding: "
                    f"spell them alike, or give {spell('keep', [column])} to keep them apart"
                )

    def extract(
        self, missing: str, *, text_labels: bool = False, known: Collection[str] = ()
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return ``(X, y)``, or raise every problem found so far."""
        self._check_formulas()
        self._take_meanings()
        gaps = {column: column.gaps() for column in self._check_features()}
        if (label := self.label) and self.is_real:
            if label.words.any():
                self.problems.append(
                    f"the target, {label}, is no number at {label.first(label.words)}"
                )
            gaps[label] = label.gaps()
        elif label:
            kept = label in self.kept
            as_text = text_labels or label.is_text or kept
            gaps[label] = label.text_gaps(known, kept=kept) if as_text else label.gaps()
            if (long := label.where(lambda cell: len(cell) > _LONGEST_LABEL)).any():
                self.problems.append(
                    f"the label {label.first(long)} is beyond {_LONGEST_LABEL} characters"
                )
        if group := self.group:
            if group in (label, *self.features):
                raise ValueError(f"{group} cannot be the group, as the model learns from it")
            gaps[group] = group.text_gaps((), kept=False) if group.is_text else group.gaps()
        rows = self.rows = ~np.any([np.zeros(len(self.grid.lines), bool), *gaps.values()], axis=0)
        if not rows.all():
            lost = count(int((~rows).sum()), "row")
            column = next(column for column in gaps if gaps[column][rows.argmin()])
            where = f"first {column.first(gaps[column])}, {column}"
            emptiest = max(gaps, key=lambda column: gaps[column].sum())
            blanks = int(gaps[emptiest].sum())
            if not rows.any():
                self.problems.append(f"every row has missing cells ({where})")
            elif missing == "error" and blanks * 2 >= len(rows) > 3:
                # Leaving these rows out would lose most of the other columns' readings.
                self.problems.append(
                    f"{emptiest} is missing in {blanks:,} of {count(len(rows), 'row')} (first "
                    f"{emptiest.first(gaps[emptiest])}): fill it in on every row"
                )
            elif missing == "error":
                self.problems.append(
                    f"cells are missing in {lost} ({where}): "
                    f"give {option('missing', 'drop')} to leave such rows out"
                )
                if column is label and label.cell(int(rows.argmin())) not in BLANK:
                    self.problems[-1] += f", or {spell('keep', [label])} if it is a class"
            self.notes.append(f"dropped {lost} with missing cells")
        if self.problems:
            raise ValueError("; also, ".join(self.problems))
        y = None
        if label:
            y = label.numbers[rows] if self.is_real else label.labels(rows, as_text=text_labels)
        return self._gather(rows), y

    def _gather(self, rows: np.ndarray) -> np.ndarray:
        """Return the features of some rows. This uses up the grid's matrix, to save its memory."""
        matrix, indexes = self.grid.matrix, [column.index for column in self.features]
        shape = int(rows.sum()), len(indexes)
        if matrix is None or max(indexes) >= matrix.shape[1]:
            X = np.stack([column.numbers for column in self.features], axis=1)
            return X if rows.all() else X[rows]
        if rows.all() and indexes == list(range(matrix.shape[1])):
            return np.require(matrix, np.float64, ["C", "W"])
        if matrix.itemsize == 8 and matrix.flags.carray:
            # Rows only move towards the start, so none is overwritten before it is read.
            X = np.ndarray(shape, np.float64, buffer=matrix)
        else:
            X = np.empty(shape)
        sources, step = np.flatnonzero(rows), _CELLS_AT_A_TIME // matrix.shape[1]
        for start in range(0, len(sources), step):
            X[start : start + step] = matrix[sources[start : start + step]].take(indexes, axis=1)
        return X

    def _check_formulas(self) -> None:
        """Refuse formulas without values alone, since other advice would rest on their gaps."""
        if self.grid.stored is None:
            return
        for column in filter(None, [*self.features, self.label]):
            if (unsaved := column.cells == UNSAVED).any():
                raise ValueError(
                    f"the formula on line {self.grid.lines[unsaved.argmax()]}, {column}, has no "
                    f"saved value: {UNSAVED_FIX}"
                )

    def _check_features(self) -> list[Column]:
        """Report the features that are not numbers, and return those that may have gaps."""
        features = [each for each in self.features if each.index not in self.grid.finite_columns]
        if mixed := [column for column in features if column.is_text and column.holds_readings]:
            self.problems.append(
                f"there are numbers among the text of {listing(mixed)} "
                f"({mixed[0].first(mixed[0].words)}): put each reading alone in a cell, and drop "
                "a column only if it has none"
            )
        if texts := [column for column in features if column.is_text and column not in mixed]:
            example = texts[0].first(texts[0].words | ~texts[0].words.any())
            self.problems.append(
                f"features must be numbers, but there is text in {listing(texts)} ({example}): "
                f"give {spell('drop', texts)}{self._offer_group(texts)}"
            )
        if empty := [column for column in features if column.is_empty]:
            self.problems.append(f"nothing is in {listing(empty)}: give {spell('drop', empty)}")
        numeric = [column for column in features if not (column.is_text or column.is_empty)]
        if spoilt := [column for column in numeric if column.words.any()]:
            column = spoilt[0]
            fix = "mend it"
            if column.words[0] and not self.grid.names:
                fix += ", or give --header (header=True) if that line names the columns"
            self.problems.append(
                f"{column.first(column.words)}, {column}, is not a finite number: {fix}"
            )
        if bare := [each for each in numeric if each.looks_like_words() and each not in self.kept]:
            self.problems.append(
                f"{listing(bare)} may be hexadecimal or binary: put 0x or 0b before each word, "
                f"or give {spell('keep', bare)} if they are decimal"
            )
        return numeric
