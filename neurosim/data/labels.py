"""Finding the column of classes where the user names none."""

import numpy as np

from neurosim.data.cells import is_label_name
from neurosim.data.columns import Column

_HANDFUL = 5
BY_PLACE = "the last column"


def label_candidates(columns: list[Column]) -> tuple[list[Column], str]:
    """Return the columns with the best claim to be the label, and the rule that found them.

    More than one is a doubt. A single one may still not look like classes.
    """
    grid, first, last = columns[0].grid, columns[0], columns[-1]
    if apart := [column for column in columns if column.index == grid.label]:
        return apart, "the file's vector of classes"

    named = [column for column in columns if is_label_name(column.name)]
    fit = [column for column in named if not column.why_not_classes(named=True)]
    if not {"x", "z"} & grid.by_name.keys():  # Beside these, y is an axis.
        fit += [each for each in columns if each.name in ("y", "Y") and _may_be_classes(each)]
    if fit or named:
        return fit or named[-1:], str((fit or named)[-1])

    texts = [column for column in columns if column.is_text and not column.is_dates]
    # Truth values and numbers with units are features, unless nothing else can be the label.
    if last in texts and not last.meanings:
        texts = [column for column in texts if not column.meanings]
    texts = [column for column in texts if not column.meanings or _may_be_classes(column)]
    if classes := list(filter(_may_be_classes, texts)):
        # Where most features are small whole numbers, the last need not be more than another.
        rival = not last.is_text and _repeats_classes(last)
        if rival and (last.distinct <= _HANDFUL or not _mostly_classes(columns[:-1])):
            classes.append(last)
        return classes, "the only text column" if len(texts) == 1 else "the text column"
    if len(texts) == 1:
        return texts, "the only text column"
    last = next((column for column in reversed(columns) if not column.is_dates), last)
    # Many files put the label first, and end in a feature such as a pixel.
    doubt = _repeats_classes(first) and _may_be_classes(last) and first.distinct < last.distinct
    return [first, last] if doubt and last.distinct > 10 else [last], BY_PLACE


def has_label(columns: list[Column]) -> bool:
    """Tell whether a table that needs no label has one, which may then have a single class."""
    candidates, rule = label_candidates(columns)
    if rule != BY_PLACE:
        return len(columns) > 1
    last = candidates[-1]
    if len(columns) < 2 or not _may_be_classes(last):
        return False
    # A coarse sensor also gives a few whole numbers, but it seldom stays at one of them.
    commonest = int(np.bincount(last.codes).max())
    return last.distinct <= _HANDFUL or commonest * 2 > len(last.codes)


def _may_be_classes(column: Column) -> bool:
    return not column.why_not_classes(named=False)


def _repeats_classes(column: Column) -> bool:
    return _may_be_classes(column) and column.distinct < len(column.numbers)


def _mostly_classes(columns: list[Column]) -> bool:
    numeric = [column for column in columns if not column.is_text][-30:]
    return sum(map(_may_be_classes, numeric)) * 2 > len(numeric)
