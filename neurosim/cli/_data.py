"""The options that say which data a command reads, and how."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import neurosim as ns
from neurosim.cli._decorators import Decorator, gathered, option

if TYPE_CHECKING:
    from neurosim.data.table import Table
    from neurosim.learners.base import Learner
    from neurosim.stages.options import Stage

_NOT_FOR_READ_TABLE = "source", "no_label", "taps", "window", "hop"


@dataclass(frozen=True)
class DataOptions:
    """A file or a built-in set, and how to read it.

    The fields are the options of the same names. `real` and `optional_label` are not options, but
    follow from the learner: see `suited_to`.
    """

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
        """The options as keyword arguments for `read_table`."""
        options = {"labelled": not self.no_label, **vars(self)}
        return {name: value for name, value in options.items() if name not in _NOT_FOR_READ_TABLE}

    @property
    def stage(self) -> Stage | None:
        """The window or delay line that the options ask for, not yet fitted."""
        from neurosim.stages.options import stage_of

        return stage_of(self.window, self.hop, self.taps, flag="--")

    @property
    def arguments(self) -> list[str]:
        """The options that the user gave, as words for another command line."""
        words = []
        for parameter in click.get_current_context().command.params:
            value = vars(self).get(str(parameter.name))
            if parameter.name in ("source", "real") or value in (None, (), parameter.default):
                continue
            if isinstance(value, bool):
                words += parameter.opts[:1] if value else parameter.secondary_opts
            else:
                for each in value if isinstance(value, tuple) else [value]:
                    words += [parameter.opts[0], str(each)]
        return words

    @property
    def is_built_in(self) -> bool:
        """Whether the source names one of scikit-learn's data sets."""
        from neurosim.data.tables import BUILT_IN

        return self.source in BUILT_IN

    def suited_to(self, model: Learner) -> DataOptions:
        """Return these options, set to read the kind of label that a learner takes."""
        from sklearn.base import is_outlier_detector, is_regressor

        return replace(self, real=is_regressor(model), optional_label=is_outlier_detector(model))

    def read(self, test: str | None = None) -> Table:
        """Read the rows, before any window is cut from them, and print what was read.

        Options that name columns are refused for a built-in set, unless there is a `test` file to
        which they can apply.
        """
        from neurosim.data.tables import load_built_in, load_table

        stage = self.stage
        if not self.is_built_in:
            table = load_table(self.source, **self.reading, consecutive=self.window is not None)
            return announce(table, stage)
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
        return announce(table.unlabelled() if self.no_label else table, stage)

    def read_test(self, path: str, training: Table) -> Table:
        """Read a second file so that its columns match `training`'s, and print what it has."""
        from neurosim.data.tables import load_test_table, load_unlabelled

        read = load_unlabelled if self.optional_label else load_test_table
        return announce(read(path, training, **self._test_reading), self.stage)

    def reading_python(self, path: str | None = None, names: str = "X, y") -> str:
        """Return the Python that reads the source, or a second file at `path`, into `names`."""
        from neurosim.reports.python_text import spell_call

        if path is None and self.is_built_in:
            call = f"sklearn.datasets.load_{self.source.replace('-', '_')}(return_X_y=True)"
            return f"{names} = {call}[0], None" if self.no_label else f"{names} = {call}"
        options = self.reading if path is None else self._test_reading
        options |= {name: list(options[name]) for name in ("drop", "keep") if options[name]}
        options["like"] = self.source if path else None
        if self.group is not None:
            ending = names.partition(",")[0].removeprefix("X")  # X_test goes with groups_test.
            names += f", groups{ending}"
        return f"{names} = {spell_call(ns.read_table, path or self.source, **options)}"

    @property
    def _test_reading(self) -> dict[str, Any]:
        """`reading` for a test file, whose labels score even a detector that learned without."""
        return self.reading | {"labelled": self.optional_label or not self.no_label}


def announce(table: Table, stage: Stage | None, err: bool = False) -> Table:
    """Print what was read and decided, check that a `stage` can take the rows, and return them."""
    click.echo("\n  ".join([table.describe(), *table.notes]), err=err)
    if stage is None:
        return table
    is_delay_line = isinstance(stage, ns.DelayLine)
    if is_delay_line and table.X.shape[1] != 1:
        raise ValueError(
            f"--taps takes one feature, but {table.source} has {table.X.shape[1]}: leave the "
            "others out with --drop"
        )
    if table.dropped_rows:
        raise ValueError(
            f"with {'--taps' if is_delay_line else '--window'} no row can be left out, as the "
            f"signal would jump: fill in the missing cells of {table.source}"
        )
    return table


_column_option = partial(option, section="Options for the columns of the data", metavar="COLUMN")
_file_option = partial(option, section="Options for the layout of a file")
_log_option = partial(option, section="Options for a log of consecutive readings", type=int)

_READING = (
    _column_option(
        "--label",
        help="The column that holds the right answers. A COLUMN is a name, or an index from 0. By "
        "default it is the column with a name such as class or label, or else the only column of "
        "text, or else the last column.",
    ),
    _column_option(
        "--no-label", is_flag=True, help="The data have no label, so every column is a feature."
    ),
    _column_option(
        "--group",
        help="The column that says which person or recording each row comes from. It is not used "
        "as a feature, and a study never trains and tests on the same group.",
    ),
    _column_option(
        "--drop", multiple=True, help="Leave this column out. You can repeat the option."
    ),
    _column_option(
        "--keep",
        multiple=True,
        help="Use this column although it was refused: a feature that looks like an id or a "
        "clock, or a label that does not look like classes. You can repeat the option.",
    ),
    _file_option(
        "--missing",
        type=click.Choice(["error", "drop"]),
        default="error",
        help="Whether a row with a missing cell stops the command, or is left out.",
    ),
    _file_option(
        "--header/--no-header",
        default=None,
        help="Whether the file has a line that names its columns. By default this is detected.",
    ),
    _file_option(
        "--separator",
        metavar="CHARACTER",
        help="The character between cells, or the word tab or space. By default it is detected.",
    ),
    _file_option(
        "--decimal",
        metavar="MARK",
        help='The decimal mark in the numbers, "." or ",". By default it is detected.',
    ),
    _log_option(
        "--taps",
        metavar="N",
        help="Make each sample from the latest N values of the file's only feature, as the delay "
        "line of a filter does.",
    ),
    _log_option(
        "--window",
        metavar="N",
        help="Make each sample from the statistics of N consecutive rows, such as the mean and the "
        "spread of each column.",
    ),
    _log_option(
        "--hop",
        metavar="N",
        help="The number of rows from the start of one window to the start of the next. By default "
        "it is half a window.",
    ),
    _file_option(
        "--encoding",
        metavar="NAME",
        default="utf-8-sig",
        help="The text encoding of the file, such as cp1252. The default reads any UTF-8.",
    ),
)
data_options = gathered("data", DataOptions, click.argument("source", metavar="DATA"), *_READING)


def reading_options(flag: str, meaning: str) -> Decorator:
    """Return `data_options` for a command that takes its file after a `flag`, and not as DATA."""
    source = option(flag, "source", metavar="FILE", help=meaning)
    return gathered("data", DataOptions, source, *_READING)
