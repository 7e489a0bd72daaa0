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
    real: bool = False

    @property
    def reading(self) -> dict[str, Any]:
        """The options, as `read_table` takes them."""
        options = {"labelled": not self.no_label, **vars(self)}
        return {
            name: v for name, v in options.items() if name not in ("source", "no_label", "taps")
        }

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
        """Return the options for a learner, or for a saved model with its own delay line."""
        from sklearn.base import is_regressor

        return replace(
            self, real=is_regressor(model), taps=self.taps or getattr(model, "taps_", None)
        )

    def delayed(self, table: Table) -> Table:
        """Return a table whose one feature has become a delay line, if there are taps."""
        if self.taps is None:
            return table
        if table.X.shape[1] != 1:
            raise ValueError(
                f"--taps takes one feature, but {table.source} has {table.X.shape[1]}: leave the "
                "others out with --drop"
            )
        if self.missing == "drop" and table.present is not None and not table.present.all():
            raise ValueError(
                "with --taps no row can be left out, as the signal would jump: fill it in"
            )
        return replace(table, X=ns.delay_line(table.X, self.taps))

    @property
    def is_built_in(self) -> bool:
        """Whether the source names one of scikit-learn's sets."""
        from neurosim.data.tables import BUILT_IN

        return self.source in BUILT_IN

    def load(self, test: str | None = None) -> Table:
        """Read the data and say what was read. With a built-in set, options suit a `test` file."""
        from neurosim.data.tables import load_built_in, load_table

        if not self.is_built_in:
            return self.delayed(announce(load_table(self.source, **self.reading)))
        if Path(self.source).is_file():
            raise ValueError(
                f"{self.source} is both a built-in set and a file here: write ./{self.source} for "
                "the file, or rename it"
            )
        if not test and (self.label or self.drop or self.keep):
            raise ValueError("--label, --drop and --keep are for files, not for built-in sets")
        table = load_built_in(self.source)
        return self.delayed(announce(table.unlabelled() if self.no_label else table))

    def load_test(self, path: str, training: Table) -> Table:
        """Read a second file so that it lines up with the first, and say what was read."""
        from neurosim.data.tables import load_test_table

        as_read = replace(training, X=training.X[:, :1]) if self.taps else training
        return self.delayed(announce(load_test_table(path, as_read, **self.reading)))

    def python(self, path: str | None = None, names: str = "X, y") -> str:
        """Return the Python that reads the data, or a test file with the same options."""
        from neurosim.reports.python_text import spell_call

        if path is None and self.is_built_in:
            call = f"sklearn.datasets.load_{self.source.replace('-', '_')}(return_X_y=True)"
            return f"{names} = {call}[0], None" if self.no_label else f"{names} = {call}"
        options = {n: list(v) if v and type(v) is tuple else v for n, v in self.reading.items()}
        options["like"] = path and self.source
        rows = names.partition(",")[0]
        delay = f"; {rows} = ns.delay_line({rows}, {self.taps})" * bool(self.taps)
        return f"{names} = {spell_call(ns.read_table, path or self.source, **options)}{delay}"


def announce(table: Table, err: bool = False) -> Table:
    """Say what was read, and each thing that was decided on the way."""
    click.echo("\n  ".join([table.describe(), *table.notes]), err=err)
    return table


_READING = (
    option(
        "--label", metavar="COLUMN", help="The classes: by default found by name, text or place."
    ),
    option("--no-label", is_flag=True, help="Every column is a feature."),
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
    option("--encoding", metavar="NAME", default="utf-8-sig", help="The file's text encoding."),
)
data_options = gathered("data", Data, click.argument("source", metavar="DATA"), *_READING)


def reading_options(flag: str, meaning: str) -> Decorator:
    """Return the same options, for a command that may be given a file after a flag."""
    return gathered("data", Data, option(flag, "source", metavar="FILE", help=meaning), *_READING)
