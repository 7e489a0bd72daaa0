"""The options that commands share. Each decorator hands its command one object that holds them."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import neurosim as ns
from neurosim import files
from neurosim.cli._data import Data
from neurosim.cli._decorators import Decorator, gathered, option
from neurosim.cli._values import read_precision, read_scale, read_setting

if TYPE_CHECKING:
    from neurosim.data.tables import Table

REPORT = "report.html"
TARGET_HELP = "cortex-m0, cortex-m4, atmega328p, ice40-up5k, ecp5-25k or artix7-35t."


@dataclass(frozen=True)
class Model:
    """A learner as the options describe it."""

    name: str
    settings: tuple[str, ...]
    precisions: tuple[str, ...]
    scale: str | None

    @property
    def precision(self) -> Any:
        """What ``--precision`` says, as ``precision=`` takes it."""
        return read_precision(self.precisions)

    @property
    def pins(self) -> dict[str, Any]:
        """The same where a study chooses the other signals, so that each must be named."""
        if unnamed := [text for text in self.precisions if "=" not in text]:
            raise ValueError(
                f"here --precision pins one signal, as in accumulator=24, not {unnamed[0]!r}"
            )
        return self.precision or {}

    def build(self, data: Data, **more: Any) -> Any:
        """Return the unfitted learner, with `more` parameters such as ``random_state``."""
        if self.name is None:
            raise click.UsageError("Missing option '--model'.")
        from neurosim.study.recipes import usual_scale

        kind = getattr(ns, ns.LEARNERS[self.name])
        scale = read_scale(self.scale) if self.scale else usual_scale(kind, bool(data.taps))
        given = {"precision": self.precision, "scale": scale}
        return self.changed(kind()).set_params(**given | more)

    def changed(self, model: Any) -> Any:
        """Return a learner with the parameters of ``--param``."""
        settings = dict(map(read_setting, self.settings))
        own = {"precision": "--precision", "scale": "--scale", "random_state": "the seed option"}
        known = [name for name in model.get_params(deep=False) if name not in own]
        for name in settings:
            if name in own:
                raise ValueError(f"{name} is set by {own[name]}, not by --param")
            if name.partition("__")[0] not in known:
                learner = self.name or type(model).__name__
                raise ValueError(f"{learner} has no parameter {name!r}: use {', '.join(known)}")
        return model.set_params(**settings)


@dataclass(frozen=True)
class Study:
    """How a study judges its models, and where it runs and writes."""

    test: str | None
    test_size: float
    scoring: str | None
    jobs: int
    scheduler: str | None
    out: Path | None
    force: bool

    def check(self, data: Data, name: str, kind: files.Kind, pretrain: str | None) -> None:
        """Refuse, before any work, to put the report or the table `name` over another file."""
        protect(data.source, self.test, pretrain)
        if self.out is not None:
            files.check(self.out / REPORT, files.REPORT, self.force)
            files.check(self.out / name, kind, self.force)

    def read(self, data: Data, pretrain: str | None) -> tuple[Table, dict[str, Any]]:
        """Read the raw rows of all files, and return how a study is to cut and to judge them."""
        table = data.read(self.test)
        options: dict[str, Any] = {"scoring": self.scoring, "test_size": self.test_size}
        options |= {
            "groups": table.groups,
            "window": data.window,
            "hop": data.hop,
            "taps": data.taps,
        }
        for name, path in ("test", self.test), ("pretrain", pretrain):
            if path:
                rows = data.read_test(path, table)
                options[name] = rows.X, rows.y, rows.groups
        return table, options

    def running(self) -> dict[str, Any]:
        """Return ``n_jobs``, ``progress``, ``scheduler`` and ``folder``."""
        return dict(n_jobs=self.jobs, progress=True, scheduler=self.scheduler, folder=self.out)

    def note_origin(
        self, result: Any, data: Data, table: Table, pretrain: str | None = None
    ) -> None:
        """Tell a result where its rows came from, so that its commands can name them."""
        origin, python = result.origin, data.reading_python
        origin.command, origin.data = click.get_current_context().meta["command"], table.describe()
        origin.arguments = {"data": [data.source], "reading": data.arguments}
        origin.loading = [python()]
        if self.test:
            origin.arguments["test"] = ["--test", self.test]
            origin.loading.append(python(self.test, "X_test, y_test"))
        if pretrain:
            origin.arguments["pretrain"] = [pretrain]
            origin.loading.append(python(pretrain, "X_first, y_first"))

    def show(self, result: Any) -> None:
        """Print a result, and the Python that equals its study."""
        click.echo(f"\n{result}")
        show_python(*result.origin.loading, result.origin.call)

    def write(self, result: Any, name: str) -> None:
        """Write a result's report and its table, if there is a folder for them."""
        if self.out is not None:
            result.report(self.out / REPORT, force=self.force)
            result.to_csv(self.out / name, force=self.force)
            click.echo(f"\nWrote {self.out / REPORT} and {self.out / name}.")


def protect(*inputs: str | None) -> None:
    """Let nothing that this command writes replace these files."""
    click.get_current_context().with_resource(files.protecting(*inputs))


def check_output(
    out: str | Path, *inputs: str | None, kind: files.Kind = files.ANSWERS, force: bool = False
) -> None:
    """Refuse, before any work, to write over an input or over a file of another kind."""
    protect(*inputs)
    files.check(out, kind, force)


def show_python(*lines: str) -> None:
    """Print the Python that equals a command, with its imports."""
    from neurosim.reports.python_text import with_imports

    click.echo("\n    ".join(["\nIn Python:", *with_imports(*lines)]))


scale_option = option(
    "--scale",
    metavar="KIND",
    help="minmax, standard, sigmoid, none or LOW,HIGH. The default is the learner's own, or else "
    "minmax; with --taps it is none.",
)

model_options = gathered(
    "model",
    Model,
    option(
        "--model",
        "name",
        type=click.Choice(list(ns.LEARNERS), case_sensitive=False),
        metavar="NAME",
        help=f"The learner: {', '.join(ns.LEARNERS)}.",
    ),
    option(
        "--param",
        "-p",
        "settings",
        metavar="NAME=VALUE",
        multiple=True,
        help="A parameter of the learner, such as epochs=10, hidden=64,32 or learning_rate=2^-6.",
    ),
    option(
        "--precision",
        "precisions",
        metavar="[SIGNAL=]FORMAT",
        multiple=True,
        help="Bits or a format, such as 8 or weight=s10/9:stochastic. Repeat it for more signals.",
    ),
    scale_option,
)

force_option = option(
    "--force", is_flag=True, help="Replace files that are not earlier outputs, but never an input."
)


def study_options(test_size: float = 0.3) -> Decorator:
    """Return the options that say how a study judges, and where it runs and writes."""
    return gathered(
        "study",
        Study,
        option("--test", metavar="FILE", help="Judge on these rows, and train on all of DATA."),
        option(
            "--test-size",
            metavar="SHARE",
            default=test_size,
            help="The share of rows, or of groups, to hold out.",
        ),
        option("--scoring", metavar="NAME", help="A scikit-learn scorer, such as f1_macro."),
        option("--jobs", metavar="N", default=-1, help="How many cores to use; -1 is all."),
        option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
        option(
            "--out",
            metavar="FOLDER",
            type=click.Path(file_okay=False, writable=True, path_type=Path),
            help="Write the results and the report here. An interrupted study resumes from it.",
        ),
        force_option,
    )


seed_option = option("--seed", metavar="N", default=0, help="Seeds all that is random.")
seeds_option = option(
    "--seeds",
    metavar="N",
    default="auto",
    type=lambda text: text if text == "auto" else int(text),
    help="How many seeds, counting from 0; auto adds them while an answer is open.",
)
chunk_option = option(
    "--chunk-size", type=int, help="Take the rows as a stream: test each chunk, then train."
)
tolerance_option = option(
    "--tolerance",
    metavar="LOSS",
    type=float,
    help="How far the score may fall below float64's: 0.01, or 0.5 dB.",
)
normal_option = option(
    "--normal",
    metavar="LABEL",
    help="For --model novelty: the label of the rows to learn from; by default the commonest.",
)
pretrain_option = option(
    "--pretrain", metavar="FILE", help="Train on these rows in float64, round, and adapt to DATA."
)
