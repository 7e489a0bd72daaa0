"""Giving each column of a training file its role, and checking that the choice makes sense."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from neurosim.data.cells import is_label_name, is_number, is_target_name
from neurosim.data.columns import Column, find_column, label_options, option_for
from neurosim.data.labels import has_label, label_candidates
from neurosim.data.messages import HEADER_FIX, first_few, option, quote
from neurosim.data.options import ReadOptions
from neurosim.data.selection import Selection

_COLUMNS_TO_SEARCH = 30
_RARE_SHARE = 0.1
"""Words among numbered classes are taken for typing errors if they fill less than this share."""
_FEWEST_ROWS_TO_COMPARE, _MOST_ROWS_TO_COMPARE = 10, 1000


def choose_roles(selection: Selection, options: ReadOptions) -> None:
    """Set the group, the label and the features of a selection."""
    selection.group = selection.find_one(options.group)
    dropped, selection.kept = selection.find(options.drop), selection.find(options.keep)
    if options.label is not None:
        if not options.labelled:
            raise ValueError("give --label (label=) or --no-label (labelled=False), not both")
        selection.label = find_column(selection.columns, options.label, selection.notes)
    used = _used_columns(selection, dropped)

    labelled = options.labelled
    may_lack_label = labelled and options.optional_label and not selection.label
    if may_lack_label and used and not has_label(used):
        labelled = False
        selection.notes.append("found no label, so every column is a feature")
    if len(used) < (2 if labelled else 1):
        raise ValueError(
            "no column is left for features: see --drop (drop=), --separator (separator=) "
            "and --no-label (labelled=False)"
        )
    if labelled and options.real:
        _choose_target(selection, used)
    elif labelled:
        _choose_label(selection, used, options.optional_label)
    selection.features = [column for column in used if column is not selection.label]
    _check_names_differ(selection, used)
    selection.check_measurements()


def check_first_row(selection: Selection, known: Collection[str] = ()) -> None:
    """Object if the first row of data may be a header, or the header a row of data.

    `known` holds the classes of the training file, if this is a second file.
    """
    grid, label = selection.grid, selection.label
    if not grid.names and _first_row_stands_out(selection):
        cells = first_few([column.cell(0) for column in selection.columns])
        selection.problems.append(
            f"line {grid.lines[0]} ({cells}) is unlike the rest, so it may be column names or "
            f"data: {HEADER_FIX}"
        )
    elif not label or selection.is_real or grid.is_measured:
        return
    elif grid.names:
        if any(map(is_number, grid.names)) and label.name in label.texts:
            selection.problems.append(
                f"the header ({first_few(grid.names)}) may be a row of data: {HEADER_FIX}"
            )
    elif label.cell(0) not in known and _first_label_may_be_a_name(label):
        selection.problems.append(
            f"line {grid.lines[0]} may be column names or data, as no other row has the label "
            f"{quote(label.cell(0))}: {HEADER_FIX}"
        )


def check_classes(selection: Selection, classes: list, one_is_enough: bool) -> None:
    """Refuse a single class, and classes that look like typing errors."""
    if len(classes) < 2 and not one_is_enough:
        raise ValueError(f"the rows that were read have one class only, {classes[0]!r}")
    label = selection.label
    selection.check_spellings(label, classes)
    if not label or label.is_text or not label.is_word.any():
        return
    words = label.is_word & selection.rows
    is_punctuation = not any(map(str.isalnum, "".join(label.cells[words].tolist())))
    if (
        words.any()
        and (is_punctuation or words.mean() < _RARE_SHARE)
        and label not in selection.kept
    ):
        raise ValueError(
            f"the labels are numbers but for {label.point_to_first(words)}: mend it, "
            f"or give {option_for('keep', [label])} if it is a class"
        )
    selection.notes.append(
        f"read the labels as text, because of {label.point_to_first(label.is_word)}"
    )


def _used_columns(selection: Selection, dropped: list[Column]) -> list[Column]:
    """Return all columns but the group, the `dropped` ones, and empty ones without a name."""
    if selection.group and selection.group is selection.label:
        raise ValueError(f"{selection.group} cannot be both the label and the group")
    for column in dropped:
        if column in (selection.label, selection.group) or column in selection.kept:
            raise ValueError(f"{column} is both dropped and asked for")
    empty = [
        column
        for column in selection.columns[:-1]
        if column.name in (None, f"unnamed {column.index}") and column.is_empty
    ]
    left_out = dict.fromkeys(dropped + empty)
    if left_out:
        selection.notes.append(f"dropped {first_few(list(left_out))}")
    return [
        each for each in selection.columns if each not in left_out and each is not selection.group
    ]


def _check_names_differ(selection: Selection, used: list[Column]) -> None:
    """Object to columns that share a name, which a second file could not be matched to."""
    [(name, uses)] = Counter(column.name for column in used).most_common(1)
    if name and uses > 1:
        first, *others = [column for column in used if column.name == name]
        fix = "rename them"
        if all(np.array_equal(other.cells, first.cells) for other in others):
            fix += f", or give {option_for('drop', others)}"
        selection.problems.append(f"{uses} columns are named {quote(name)}: {fix}")


def _choose_target(selection: Selection, used: list[Column]) -> None:
    """Choose the column of real targets by its name, or else take the last, unless one is given."""
    if selection.label:
        return
    named = [column for column in used if is_target_name(column.name)]
    if len(named) > 1:
        selection.problems.append(f"the target may be any of {label_options(named)}")
    selection.label = (named or used)[-1]
    selection.notes.append(f"took {selection.label if named else 'the last column'} as the target")


def _choose_label(selection: Selection, used: list[Column], one_class_is_enough: bool) -> None:
    """Choose the column of classes unless one is given, and object if it does not look the part."""
    label, is_named, description = selection.label, True, None
    if label is None:
        candidates, description = label_candidates(used)
        label = selection.label = candidates[-1]
        if len(candidates) > 1:
            advice = selection.group_advice(each for each in candidates if each.is_named_id)
            selection.problems.append(
                f"the label may be any of {label_options(candidates)}{advice}"
            )
            return
        is_named = is_label_name(label.name) and label.is_whole
    objection = None
    if label not in selection.kept:
        if not (one_class_is_enough and label.distinct_count == 1):
            objection = label.why_not_classes(named=is_named)
        if not (objection or is_named) and label.is_named_clock:
            objection = "it tells the time"
    if objection:
        _object_to_label(selection, used, label, objection, is_named)
    elif description:
        selection.notes.append(f"took {description} as the label")


def _object_to_label(
    selection: Selection, used: list[Column], label: Column, objection: str, is_named: bool
) -> None:
    """Say why a column is no label, and offer another column or a way to accept this one."""
    # Labels are seldom in the middle, unless a name or text gives them away.
    likely = [column for column in used if is_label_name(column.name)]
    likely += [column for column in used if column.is_text]
    likely += [used[-1], *used[: _COLUMNS_TO_SEARCH + 1]]
    suited = (
        each for each in likely if each is not label and not each.why_not_classes(named=False)
    )
    better = next(suited, None)
    fixes = [f"{option('label', better.key)} for {better}"] if better else []
    if not label.why_not_classes(named=True):
        fixes.append(f"{option('label', label.key)} if these are classes")
    elif (is_named or not better) and label.is_whole and len(label.texts) > 1:
        fixes.append(f"{option_for('keep', [label])} if these are classes")
    fixes.append("--no-label (labelled=False) if there is none")
    selection.problems.append(
        f"the label, {label}, does not look like classes ({objection}): give {', or '.join(fixes)}"
    )
    selection.label = better or label  # Later checks then name what else that choice needs.


def _first_label_may_be_a_name(label: Column) -> bool:
    """Tell whether the first label is a word that no other row has, where that is unlikely."""
    other_rows, other_classes = len(label.numbers) - 1, len(label.texts) - 1
    # The first cell's text has the index 0.
    if not (label.is_word[0] and other_rows and label.text_indexes[1:].all()):
        return False
    others_are_numbers = not label.is_word[1:].any()
    return is_label_name(label.cell(0)) or others_are_numbers or other_rows >= 4 * other_classes


def _first_row_stands_out(selection: Selection) -> bool:
    """Tell whether the first row is far from the rest, or is alone in rising, as wavelengths do."""
    if selection.grid.filled is None or len(selection.features) < 2:
        return False  # Only text files and sheets can have a header in the place of a row.
    X = np.array([column.numbers[:_MOST_ROWS_TO_COMPARE] for column in selection.features]).T
    is_complete = np.isfinite(X).all(axis=1)
    if is_complete.sum() < _FEWEST_ROWS_TO_COMPARE or not is_complete[0]:
        return False
    X = X[is_complete]
    first, rest = X[0], X[1:]
    span = np.ptp(rest, axis=0)
    is_far = (np.abs(first - np.median(rest, axis=0)) > 3 * span) & (span > 0)
    rises = np.diff(X).min(axis=1) > 0
    rises_alone = len(first) >= 8 and rises[0] and not rises[1:].any()
    return bool(is_far.mean() > 0.5 or rises_alone)
