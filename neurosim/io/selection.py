"""Choosing the label, the features and the rows of a grid, and saying what stands in the way."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np

from neurosim.io.cells import count, is_number, listing, option, quote
from neurosim.io.columns import LABEL_NAMES, Column, find_column, spell
from neurosim.io.layout import HEADER_FIX, Grid

Key = str | int
Keys = Key | Iterable[Key]

_LONGEST_LABEL = 200


@dataclass
class Selection:
    """The columns of a grid in their roles.

    Checks add to `problems` rather than raise, so that one message names every option needed.
    """

    grid: Grid
    label: Column | None = None
    features: list[Column] = field(default_factory=list)
    kept: list[Column] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.columns = [Column(self.grid, index) for index in range(self.grid.cells.shape[1])]
        self.notes = list(self.grid.notes)

    def find(self, keys: Keys | None) -> list[Column]:
        """Look up one column or several by name or index."""
        if keys is None:
            return []
        several = keys if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]
        return [find_column(self.columns, key, self.notes) for key in several]

    def choose(self, label: Key | None, labelled: bool, drop: Keys, keep: Keys) -> None:
        """Give each column of a training file its role."""
        dropped, self.kept = self.find(drop), self.find(keep)
        if label is not None:
            if not labelled:
                raise ValueError("give --label (label=) or --no-label (labelled=False), not both")
            self.label = find_column(self.columns, label, self.notes)
        for column in dropped:
            if column is self.label or column in self.kept:
                raise ValueError(f"{column} is both dropped and asked for")
        dropped += [
            column
            for column in self.columns[:-1]
            if column.name in (None, f"unnamed {column.index}") and column.is_empty
        ]
        if dropped:
            self.notes.append(f"dropped {listing(list(dict.fromkeys(dropped)))}")
        used = [column for column in self.columns if column not in dropped]
        if len(used) <= labelled:
            raise ValueError(
                "no column is left for features: see --drop (drop=), --separator (separator=) "
                "and --no-label (labelled=False)"
            )
        if labelled:
            self._choose_label(used)
        self.features = [column for column in used if column is not self.label]

        name, uses = Counter(column.name for column in used).most_common(1)[0]
        if name and uses > 1:
            twins = [column for column in used if column.name == name]
            self.problems.append(
                f"{uses} columns are named {quote(name)}: rename them, "
                f"or give {spell('drop', twins[1:])}"
            )
        if ids := [
            each for each in self.features if each not in self.kept and each.looks_like_id()
        ]:
            self.problems.append(
                f"{listing(ids)} looks like an id, not a measurement: give {spell('drop', ids)}, "
                f"or {spell('keep', ids)} to learn from it"
            )

    def _choose_label(self, used: list[Column]) -> None:
        named = self.label is not None
        texts = [column for column in used if column.is_text]
        label = self.label = self.label or (texts[0] if len(texts) == 1 else used[-1])
        reason = None if label in self.kept else label.why_not_classes(named=named)
        if reason is None:
            if not named:
                rule = "the only text column" if texts == [label] else "the last column"
                self.notes.append(f"took {rule} as the label")
                for rival in filter(_named_like_label, [] if _named_like_label(label) else used):
                    self.notes.append(f"to take {rival}, give {option('label', rival.key)}")
            return

        # Labels are seldom in the middle, unless a name or text gives them away.
        likely = [*filter(_named_like_label, used), *texts, used[-1], used[0], *used[1:][:30]]
        better = next((each for each in likely if not each.why_not_classes(named=False)), None)
        fixes = [f"{option('label', better.key)} for {better}"] if better else []
        if not label.why_not_classes(named=True):
            fixes.append(f"{option('label', label.key)} if these are classes")
        elif (named or not better) and label.is_whole and len(set(label.cells)) > 1:
            fixes.append(f"{spell('keep', [label])} if these are classes")
        fixes.append("--no-label (labelled=False) if there is none")
        self.problems.append(
            f"the label, {label}, does not look like classes ({reason}): give {', or '.join(fixes)}"
        )
        self.label = better or label  # Later checks then name what else that choice needs.

    def check_first_row(self, known: Collection[str] = ()) -> None:
        """Doubt a header that names a class, and a first row whose label stands alone."""
        if not self.label:
            return
        if names := self.grid.names:
            if any(map(is_number, names)) and self.label.name in self.label.cells.tolist():
                self.problems.append(
                    f"the header ({listing(names)}) may be a row of data: {HEADER_FIX}"
                )
            return
        first, *rest = self.label.cells.tolist()
        if not self.label.words[0] or first in rest or first in known or not rest:
            return
        if (
            first.lower() in LABEL_NAMES - {"y"}
            or not self.label.words[1:].any()
            or len(rest) >= 4 * len(set(rest))
        ):
            self.problems.append(
                f"line {self.grid.lines[0]} may be column names or data, as no other row has the "
                f"label {quote(first)}: {HEADER_FIX}"
            )

    def extract(
        self, missing: str, *, text_labels: bool = False
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return ``(X, y)``, or raise every problem found so far."""
        if missing not in ("error", "drop"):
            raise ValueError(f"missing must be 'error' or 'drop', not {missing!r}")
        gaps = {column: column.gaps() for column in self._check_features()}
        if label := self.label:
            gaps[label] = label.gaps(as_text=text_labels or label.is_text or label in self.kept)
            if (long := np.strings.str_len(label.cells) > _LONGEST_LABEL).any():
                self.problems.append(
                    f"the label {label.first(long)} is beyond {_LONGEST_LABEL} characters"
                )
        rows = ~np.any([np.zeros(len(self.grid.lines), bool), *gaps.values()], axis=0)
        if not rows.all():
            lost = count(int((~rows).sum()), "row")
            column = next(column for column in gaps if gaps[column][rows.argmin()])
            where = f"first {column.first(gaps[column])}, {column}"
            if not rows.any():
                self.problems.append(f"every row has missing cells ({where})")
            elif missing == "error":
                self.problems.append(
                    f"cells are missing in {lost} ({where}): "
                    f"give {option('missing', 'drop')} to leave such rows out"
                )
            self.notes.append(f"dropped {lost} with missing cells")
        if self.problems:
            raise ValueError("; also, ".join(self.problems))
        X = np.ascontiguousarray(np.array([column.numbers[rows] for column in self.features]).T)
        return X, label.labels(rows, as_text=text_labels) if label else None

    def _check_features(self) -> list[Column]:
        """Report the features that are not numbers, and return those that are."""
        if texts := [column for column in self.features if column.is_text]:
            example = texts[0].first(texts[0].words | ~texts[0].words.any())
            self.problems.append(
                f"features must be numbers, but there is text in {listing(texts)} ({example}): "
                f"give {spell('drop', texts)}"
            )
        if empty := [column for column in self.features if column.is_empty]:
            self.problems.append(f"nothing is in {listing(empty)}: give {spell('drop', empty)}")
        numeric = [column for column in self.features if not (column.is_text or column.is_empty)]
        if spoilt := [column for column in numeric if column.words.any()]:
            column = spoilt[0]
            fix = "mend it"
            if column.words[0] and not self.grid.names:
                fix += ", or give --header (header=True) if that line names the columns"
            self.problems.append(
                f"{column.first(column.words)}, {column}, is not a finite number: {fix}"
            )
        return numeric


def _named_like_label(column: Column) -> bool:
    return (column.name or "").lower() in LABEL_NAMES
