"""Which rows count as normal, and what ``train`` and ``predict`` say of a model's answers."""

from dataclasses import replace
from typing import Any

import click
import numpy as np
from sklearn.base import is_outlier_detector

from neurosim.data.cells import count
from neurosim.data.tables import Table
from neurosim.learners.normal_rows import NOVEL
from neurosim.study.inputs import check_normal
from neurosim.study.scores import Score


def known_normal(model: Any) -> Any:
    """Return the label that a detector was taught as normal, if it was trained on a file's."""
    return getattr(model, "columns_", {}).get("normal")


def remember_normal(model: Any, normal: Any) -> None:
    """Let a fitted detector know the label of the rows that it has learned from."""
    model.columns_ = getattr(model, "columns_", {}) | {"normal": normal}


def announce_normal(table: Table, wanted: Any) -> Any:
    """Return the label of the rows that a detector is to learn from, and say which it is."""
    normal = check_normal(np.asarray(table.y), wanted)
    rows = int(np.count_nonzero(table.y == normal))
    click.echo(
        f"  took the label {normal!r} for normal, and learns from its {count(rows, 'row')} alone"
    )
    return normal


def only_normal(table: Table, normal: Any) -> Table:
    """Return the rows that have the `normal` label, or all rows if there is none."""
    return table if normal is None else rows_where(table, table.y == normal)


def rows_where(table: Table, chosen: np.ndarray) -> Table:
    """Return the rows of a table that a mask selects."""
    y, groups = (None if each is None else each[chosen] for each in (table.y, table.groups))
    return replace(table, X=table.X[chosen], y=y, groups=groups, present=None)


def verdict(model: Any, table: Table, answers: np.ndarray, rows: str, normal: Any = None) -> str:
    """Return a clause on the answers to some `rows`, or nothing where there is nothing to say."""
    if is_outlier_detector(model):
        return _alarms(table, answers == NOVEL, rows, normal)
    if table.y is None:
        return ""
    score = Score(model)
    return f"the {score.name} on the {rows} is {score.spell(score.match(table.y, answers))}"


def _alarms(table: Table, is_novel: np.ndarray, rows: str, normal: Any) -> str:
    if table.y is None:
        return f"the detector calls {is_novel.mean():.1%} of the {rows} novel"
    normal = check_normal(table.y, None) if normal is None else normal
    is_normal = table.y.astype(str) == str(normal)
    kinds = {f"with the normal label {normal!r}": is_normal, "with other labels": ~is_normal}
    shares = [
        f"{is_novel[own].mean():.1%} of the {own.sum():,} {rows} {kind}"
        for kind, own in kinds.items()
        if own.any()
    ]
    return f"the detector raises an alarm for {', and for '.join(shares)}"


def split_by_group(test: Table, training: Table, rows: str) -> dict[str, Table]:
    """Return test rows under their description, with any groups apart that were also trained on."""
    if test.groups is None or training.groups is None:
        return {f"test {rows}": test}
    groups = test.groups.astype(str)
    is_known = np.isin(groups, np.unique(training.groups).astype(str))
    sides = {}
    for kind, own in ("new group", ~is_known), ("training group", is_known):
        if own.any():
            named = count(len(np.unique(groups[own])), kind)
            sides[f"test {rows} of {named}"] = rows_where(test, own)
    return sides


def sentence(clause: str) -> str:
    """Return a clause as a sentence."""
    return f"{clause[0].upper()}{clause[1:]}."
