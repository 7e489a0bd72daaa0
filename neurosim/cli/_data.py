"""The options that say which data a command reads, and how."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import neurosim as ns
from neurosim.cli._decorators import Decorator, gathered, option

if TYPE_CHECKING:
    from neurosim.data.tables import Table
    from neurosim.stages.delay import DelayLine
    from neurosim.stages.window import Window

_NOT_FOR_READING = "source", "no_label", "taps", "window", "hop"


@dataclass(frozen=True)
class Data:
    """A file or a built-in set, and how to read it."""

    source: str
    label: str | None
    no_label: bool
    drop: tuple[str, ...]
    keep: tuple[str, ...]
    missing: str
    header: bool | None
    separator: str | None
    decimal: str | None
    encoding: str
    taps: int | None
    group: str | None
    window: int | None
    hop: int | None
    real: bool = False
    optional_label: bool = False

    @property
    def reading(self) -> dict[str, Any]:
        """The options, as `read_table` takes them."""
        options = {"labelled": not self.no_label, **vars(self)}
        return {name: v for name, v in options.items() if name not in _NOT_FOR_READING}

    @property
    def stage(self) -> Window | DelayLine | None:
        """The stage that the options ask for, not yet fitted."""
        from neurosim.stages.options import stage_of

        return stage_of(self.window, self.hop, self.taps, flag="--")

    @property
    def arguments(self) -> list[str]:
        """The options that were given, as another command would take them."""
        command = click.get_current_context().command
        words = []
        for parameter in command.params:
            name = str(parameter.name)
            value = vars(self).get(name)
            if name in ("source", "real") or value in (None, (), parameter.default):
                continue
            if isinstance(value, bool):
                words += parameter.opts[:1] if value else parameter.secondary_opts
            else:
                values = value if isinstance(value, tuple) else [value]
                words += [word for each in values for word in (parameter.opts[0], str(each))]
        return words

    def suited_to(self, model: Any) -> Data:
        """Return the options with which a learner's kind of label is read."""
        from sklearn.base import is_outlier_detector, is_regressor

        return replace(self, real=is_regressor(model), optional_label=is_outlier_detector(model))

    @property
    def is_built_in(self) -> bool:
        """Whether the source names one of scikit-learn's sets."""
        from neurosim.data.tables import BUILT_IN

        return self.source in BUILT_IN

    def read(self, test: str | None = None) -> Table:
        """Read the raw rows and say what was read. With a built-in set, options suit a `test`."""
        from neurosim.data.tables import load_built_in, load_table

        stage = self.stage
        if not self.is_built_in:
            table = load_table(self.source, **self.reading, consecutive=self.window is not None)
            return check_readings(announce(table), stage)
        if Path(self.source).is_file():
            raise ValueError(
                f"{self.source} is both a built-in set and a file here: write ./{self.source} for "
                "the file, or rename it"
            )
        if self.group is not None or (not test and (self.label or self.drop or self.keep)):
            raise ValueError(
                "--label, --group, --drop and --keep are for files, not for built-in sets"
            )
        table = load_built_in(self.source)
        return check_readings(announce(table.unlabelled() if self.no_label else table), stage)

    def read_test(self, path: str, training: Table) -> Table:
        """Read a second file's raw rows so that they line up with the first's, and say so."""
        from neurosim.data.tables import load_test_table, load_unlabelled

        read = load_unlabelled if self.optional_label else load_test_table
        return check_readings(announce(read(path, training, **self._test_reading)), self.stage)

    @property
    def _test_reading(self) -> dict[str, Any]:
        """A detector that learns without labels is still scored by those of a second file."""
        return self.reading | {"labelled": self.optional_label or not self.no_label}

    def reading_python(self, path: str | None = None, names: str = "X, y") -> str:
        """Return the Python that reads the raw rows, with any groups under `groups_name`."""
        from neurosim.reports.python_text import spell_call

        if path is None and self.is_built_in:
            call = f"sklearn.datasets.load_{self.source.replace('-', '_')}(return_X_y=True)"
            return f"{names} = {call}[0], None" if self.no_label else f"{names} = {call}"
        reading = self.reading if path is None else self._test_reading
        options = {n: list(v) if v and type(v) is tuple else v for n, v in reading.items()}
        options["like"] = path and self.source
        if self.group is not None:
            names += f", {groups_name(names)}"
        return f"{names} = {spell_call(ns.read_table, path or self.source, **options)}"


def groups_name(names: str) -> str:
    """Return what printed Python calls the groups: ``groups_test`` beside ``X_test, y_test``."""
    return "groups" + names.partition(",")[0].removeprefix("X")


def check_readings(table: Table, stage: Window | DelayLine | None) -> Table:
    """Return a table, unless its rows cannot be the consecutive readings that a stage takes."""
    if stage is None:
        return table
    is_line = isinstance(stage, ns.DelayLine)
    if is_line and table.X.shape[1] != 1:
        raise ValueError(
            f"--taps takes one feature, but {table.source} has {table.X.shape[1]}: leave the "
            "others out with --drop"
        )
    if table.dropped_rows:
        raise ValueError(
            f"with {'--taps' if is_line else '--window'} no row can be left out, as the signal "
            f"would jump: fill in the missing cells of {table.source}"
        )
    return table


def fit_stage(stage: Window | DelayLine | None, table: Table) -> Window | DelayLine | None:
    """Return a stage that is fitted to a table's readings, and knows their names."""
    import pandas as pd

    return stage and stage.fit(pd.DataFrame(table.X, columns=table.feature_names, copy=False))


def describe_windows(window: Window, table: Table) -> str:
    """Say in a note what a window has made of a file."""
    from neurosim.data.cells import count

    rows, features = table.X.shape
    return (
        f"  cut {count(rows, 'window')} of {window.length:,} readings, one every {window.hop:,}, "
        f"with {count(features, 'feature')} each"
    )


def staged(table: Table, stage: Window | DelayLine | None) -> Table:
    """Return the table of the rows that a fitted stage makes of a table's readings."""
    if stage is None:
        return table
    is_real = table.y is not None and table.y.dtype.kind == "f"
    cut = stage.cut(table.X, table.y, table.groups, regression=is_real)
    if isinstance(stage, ns.Window):
        table = replace(table, feature_names=stage.feature_names, present=None, starts=cut.starts)
    return replace(table, X=cut.X, y=cut.y, groups=cut.groups)


def announce(table: Table, err: bool = False) -> Table:
    """Say what was read, and each thing that was decided on the way."""
    click.echo("\n  ".join([table.describe(), *table.notes]), err=err)
    return table


_READING = (
    option(
        "--label", metavar="COLUMN", help="The classes: by default found by name, text or place."
    ),
    option("--no-label", is_flag=True, help="Every column is a feature."),
    option(
        "--group",
        metavar="COLUMN",
        help="The person or recording of each row. Groups are kept apart, and are no feature.",
    ),
    option("--drop", metavar="COLUMN", multiple=True, help="Leave a column out, by name or index."),
    option(
        "--keep",
        metavar="COLUMN",
        multiple=True,
        help="Use an id, a clock or a label as it stands.",
    ),
    option(
        "--missing",
        type=click.Choice(["error", "drop"]),
        default="error",
        help="What to do about rows with missing cells.",
    ),
    option("--header/--no-header", default=None, help="Whether a line names the columns."),
    option("--separator", metavar="CHARACTER", help="One character, tab or space."),
    option("--decimal", metavar="MARK", help="The decimal mark, a point or a comma."),
    option("--taps", metavar="N", type=int, help="Make a delay line of the one feature."),
    option(
        "--window",
        metavar="N",
        type=int,
        help="The rows are consecutive readings, and a sample is the features of N of them.",
    ),
    option(
        "--hop",
        metavar="N",
        type=int,
        help="The readings from one window's start to the next; by default half a window.",
    ),
    option("--encoding", metavar="NAME", default="utf-8-sig", help="The file's text encoding."),
)
data_options = gathered("data", Data, click.argument("source", metavar="DATA"), *_READING)


def reading_options(flag: str, meaning: str) -> Decorator:
    """Return the same options, for a command that may be given a file after a flag."""
    return gathered("data", Data, option(flag, "source", metavar="FILE", help=meaning), *_READING)
