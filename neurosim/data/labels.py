"""Finding the column of classes where the user names none."""

from typing import NamedTuple

import numpy as np

from neurosim.data.cells import is_label_name
from neurosim.data.columns import Column

_HANDFUL = 5
"""A column of whole numbers with no more values than this is probably one of classes."""
_MANY_VALUES = 10
"""A last column with more values than this may well be a feature, such as a pixel."""
_COLUMNS_TO_SAMPLE = 30
_BY_POSITION = "the last column"


class LabelCandidates(NamedTuple):
    """The columns with the best claim to be the label, and how a note should describe them."""

    columns: list[Column]
    description: str


def label_candidates(columns: list[Column]) -> LabelCandidates:
    """Find the label by the file's format, or else by its name, its text or its position.

    Several candidates mean that the user must choose. A single one has still to be checked.
    """
    grid = columns[0].grid
    if set_apart := [column for column in columns if column.index == grid.label]:
        return LabelCandidates(set_apart, "the file's vector of classes")
    return _by_name(columns) or _by_text(columns) or _by_position(columns)


def has_label(columns: list[Column]) -> bool:
    """Tell whether a table that need not have a label has one."""
    if len(columns) < 2:
        return False
    candidates = label_candidates(columns)
    if candidates.description != _BY_POSITION:
        return True
    last = candidates.columns[-1]
    if not _may_be_classes(last):
        return False
    # A coarse sensor also gives a few whole numbers, but it seldom stays at one of them.
    commonest = int(np.bincount(last.text_indexes).max())
    return last.distinct_count <= _HANDFUL or commonest * 2 > len(last.text_indexes)


def _by_name(columns: list[Column]) -> LabelCandidates | None:
    """Find the columns with a name such as ``class``, preferring those that do hold classes."""
    named = [column for column in columns if is_label_name(column.name)]
    suited = [column for column in named if not column.why_not_classes(named=True)]
    if not {"x", "z"} & columns[0].grid.by_name.keys():  # Beside x or z, y is an axis.
        suited += [each for each in columns if each.name in ("y", "Y") and _may_be_classes(each)]
    found = suited or named[-1:]
    return LabelCandidates(found, str(found[-1])) if found else None


def _by_text(columns: list[Column]) -> LabelCandidates | None:
    """Find the columns of text, together with a last column of numbers that looks like classes."""
    last = columns[-1]
    texts = [column for column in columns if column.is_text and not column.is_dates]
    # Truth values and numbers with units are features, unless nothing else can be the label.
    if last in texts and not last.word_values:
        texts = [column for column in texts if not column.word_values]
    texts = [column for column in texts if not column.word_values or _may_be_classes(column)]
    description = "the only text column" if len(texts) == 1 else "the text column"
    classes = list(filter(_may_be_classes, texts))
    if not classes:
        return LabelCandidates(texts, description) if len(texts) == 1 else None
    # Where most features are small whole numbers, the last column may be just one more of them.
    competes = not last.is_text and _repeats_classes(last)
    if competes and (last.distinct_count <= _HANDFUL or not _mostly_classes(columns[:-1])):
        classes.append(last)
    return LabelCandidates(classes, description)


def _by_position(columns: list[Column]) -> LabelCandidates:
    """Take the last column that is not dates, and also the first if that is more like classes."""
    first = columns[0]
    last = next((column for column in reversed(columns) if not column.is_dates), columns[-1])
    both_suit = _repeats_classes(first) and _may_be_classes(last)
    if both_suit and last.distinct_count > max(first.distinct_count, _MANY_VALUES):
        return LabelCandidates([first, last], _BY_POSITION)
    return LabelCandidates([last], _BY_POSITION)


def _may_be_classes(column: Column) -> bool:
    """Tell whether a column looks like classes, without the help of a name."""
    return not column.why_not_classes(named=False)


def _repeats_classes(column: Column) -> bool:
    """Tell whether a column looks like classes, of which at least one has several rows."""
    return _may_be_classes(column) and column.distinct_count < len(column.numbers)


def _mostly_classes(columns: list[Column]) -> bool:
    """Tell whether most of the numeric columns would pass for classes."""
    numeric = [column for column in columns if not column.is_text][-_COLUMNS_TO_SAMPLE:]
    return sum(map(_may_be_classes, numeric)) * 2 > len(numeric)
