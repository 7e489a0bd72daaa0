"""The scores that ``train`` and ``predict`` print, and the normal label of a detector."""

from dataclasses import replace

import click
import numpy as np
from sklearn.base import is_outlier_detector

from neurosim.data.table import Table
from neurosim.learners.base import Learner
from neurosim.learners.normal_rows import NOVEL
from neurosim.sentences import counted
from neurosim.study.inputs import check_normal
from neurosim.study.scores import Score


def known_normal(model: Learner) -> object:
    """Return the label that a detector has learned as normal, or None if it had no labels."""
    return getattr(model, "columns_", {}).get("normal")


def remember_normal(model: Learner, normal: object) -> None:
    """Store in a fitted detector the label of the rows that it has learned from."""
    model.columns_ = getattr(model, "columns_", {}) | {"normal": normal}


def announce_normal(table: Table, wanted: object) -> object:
    """Print and return the label that counts as normal: `wanted`, or else the commonest."""
    normal = check_normal(np.asarray(table.y), wanted)
    rows = int(np.count_nonzero(table.y == normal))
    click.echo(
        f"  took the label {normal!r} for normal: the detector learns only from its "
        f"{counted(rows, 'row')}"
    )
    return normal


def only_normal(table: Table, normal: object) -> Table:
    """Return the rows that have the `normal` label, or all rows if that is None."""
    return table if normal is None else rows_where(table, np.asarray(table.y == normal))


def rows_where(table: Table, chosen: np.ndarray) -> Table:
    """Return the rows of a table that a mask selects."""
    y = None if table.y is None else table.y[chosen]
    groups = None if table.groups is None else table.groups[chosen]
    return replace(table, X=table.X[chosen], y=y, groups=groups, present=None)


def score_clause(
    model: Learner, table: Table, answers: np.ndarray, rows: str, normal: object = None
) -> str:
    """Say how good a model's `answers` to a table are, or return "" if that cannot be told.

    `rows` is what to call the table's rows, such as "test windows".
    """
    if is_outlier_detector(model):
        return _alarm_clause(table, answers == NOVEL, rows, normal)
    if table.y is None:
        return ""
    score = Score(model)
    return f"the {score.name} on the {rows} is {score.spell(score.match(table.y, answers))}"


def _alarm_clause(table: Table, is_novel: np.ndarray, rows: str, normal: object) -> str:
    """Say for what share of the normal rows, and of the others, a detector raised an alarm."""
    if table.y is None:
        return f"the detector calls {is_novel.mean():.1%} of the {rows} novel"
    normal = check_normal(table.y, None) if normal is None else normal
    is_normal = table.y.astype(str) == str(normal)
    kinds = {f"with the normal label {normal!r}": is_normal, "with other labels": ~is_normal}
    shares = [
        f"{is_novel[chosen].mean():.1%} of the {chosen.sum():,} {rows} {kind}"
        for kind, chosen in kinds.items()
        if chosen.any()
    ]
    return f"the detector raises an alarm for {', and for '.join(shares)}"


def split_by_group(test: Table, training: Table, rows: str) -> dict[str, Table]:
    """Split test rows into those of new groups and those of training groups, by description."""
    if test.groups is None or training.groups is None:
        return {f"test {rows}": test}
    groups = test.groups.astype(str)
    is_known = np.isin(groups, np.unique(training.groups).astype(str))
    sides = {}
    for kind, chosen in ("new group", ~is_known), ("training group", is_known):
        if chosen.any():
            named = counted(len(np.unique(groups[chosen])), kind)
            sides[f"test {rows} of {named}"] = rows_where(test, chosen)
    return sides


def sentence(clause: str) -> str:
    """Give a clause a capital letter and a full stop."""
    return f"{clause[0].upper()}{clause[1:]}."
