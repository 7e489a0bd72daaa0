"""What the studies share: their options, reading their files, and showing their results."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from neurosim import files
from neurosim.cli._data import DataOptions
from neurosim.cli._decorators import Decorator, gathered, option
from neurosim.cli._options import force_option, normal_option, protect, show_python

if TYPE_CHECKING:
    from neurosim.data.table import Table
    from neurosim.learners.base import Learner
    from neurosim.study.result import Result

REPORT = "report.html"


@dataclass(frozen=True)
class StudyOptions:
    """How a study scores its models, where it runs, and where it writes."""

    test: str | None
    test_size: float
    scoring: str | None
    jobs: int
    scheduler: str | None
    out: Path | None
    force: bool

    def read(self, data: DataOptions, pretrain: str | None = None) -> tuple[Table, dict[str, Any]]:
        """Read all files. Return the main table, and the keyword arguments for any study."""
        table = data.read(self.test)
        options: dict[str, Any] = dict(
            groups=table.groups,
            window=data.window,
            hop=data.hop,
            taps=data.taps,
            scoring=self.scoring,
            test_size=self.test_size,
            n_jobs=self.jobs,
            progress=True,
            scheduler=self.scheduler,
            folder=self.out,
        )
        for name, path in ("test", self.test), ("pretrain", pretrain):
            if path:
                rows = data.read_test(path, table)
                options[name] = rows.X, rows.y, rows.groups
        return table, options

    def note_origin(
        self, result: Result, data: DataOptions, table: Table, pretrain: str | None = None
    ) -> None:
        """Tell a result which files it came from, so that the commands it prints can name them."""
        origin = result.origin
        origin.command = click.get_current_context().meta["command"]
        origin.data = table.describe()
        origin.arguments = {"data": [data.source], "reading": data.arguments}
        origin.loading = [data.reading_python()]
        if self.test:
            origin.arguments["test"] = ["--test", self.test]
            origin.loading.append(data.reading_python(self.test, "X_test, y_test"))
        if pretrain:
            origin.arguments["pretrain"] = [pretrain]
            origin.loading.append(data.reading_python(pretrain, "X_first, y_first"))


@dataclass(frozen=True)
class TrialOptions:
    """How ``sweep``, ``compare`` and ``minimize`` train each model, and what they accept."""

    tolerance: float | None
    seeds: int | str
    chunk_size: int | None
    pretrain: str | None
    normal: str | None


def run_study(
    function: Callable[..., Any],
    learner: Learner,
    data: DataOptions,
    study: StudyOptions,
    trials: TrialOptions,
    csv_name: str = "results.csv",
    csv_kind: files.Kind = files.RESULTS,
    **own_options: object,
) -> None:
    """Call a study's `function` on the data, print its result, and write its files."""
    protect(data.source, study.test, trials.pretrain)
    if study.out is not None:  # Refuse before any work is done.
        files.check(study.out / REPORT, files.REPORT, study.force)
        files.check(study.out / csv_name, csv_kind, study.force)
    data = data.suited_to(learner)
    table, options = study.read(data, trials.pretrain)
    result = function(
        learner,
        table.X,
        table.y,
        tolerance=trials.tolerance,
        seeds=trials.seeds,
        chunk_size=trials.chunk_size,
        normal=trials.normal,
        **options,
        **own_options,
    )
    study.note_origin(result, data, table, trials.pretrain)
    show_result(result)
    if study.out is not None:
        result.report(study.out / REPORT, force=study.force)
        result.to_csv(study.out / csv_name, force=study.force)
        click.echo(f"\nWrote {study.out / REPORT} and {study.out / csv_name}.")


def show_result(result: Result) -> None:
    """Print the result of a study, and the Python that repeats it."""
    click.echo(f"\n{result}")
    show_python(*result.origin.loading, result.origin.call)


def _read_seeds(text: str) -> int | str:
    """Read ``--seeds``."""
    if text != "auto" and not text.strip().lstrip("+-").isdecimal():
        raise ValueError(f"give a whole number or auto, not {text!r}")
    return text if text == "auto" else int(text)


_scoring_option = partial(option, section="Options for training and scoring")
_running_option = partial(option, section="Options for where the study runs")


def study_options(test_size: float = 0.3) -> Decorator:
    """Return the decorator that passes `StudyOptions` to a command as ``study``."""
    return gathered(
        "study",
        StudyOptions,
        option(
            "--out",
            metavar="FOLDER",
            type=click.Path(file_okay=False, writable=True, path_type=Path),
            help="Write the results and an HTML report to this folder. An interrupted study "
            "resumes from there. By default the answer is only printed.",
        ),
        force_option,
        _scoring_option(
            "--test",
            metavar="FILE",
            help="Score the models on the rows of this file, and train them on all of DATA. By "
            "default a part of DATA is held out for scoring.",
        ),
        _scoring_option(
            "--test-size",
            metavar="SHARE",
            default=test_size,
            help="The share of the rows, or of the groups, that is held out for scoring.",
        ),
        _scoring_option(
            "--scoring",
            metavar="NAME",
            help="The score to use, by its name in scikit-learn, such as f1_macro. By default it "
            "is the accuracy for a classifier, and the ratio of signal to error for a regressor.",
        ),
        _running_option(
            "--jobs", metavar="N", default=-1, help="How many CPU cores to use, or -1 for all."
        ),
        _running_option(
            "--scheduler",
            metavar="ADDRESS",
            help="Run on the Dask cluster whose scheduler has this address. By default the study "
            "runs on this computer.",
        ),
    )


trial_options = gathered(
    "trials",
    TrialOptions,
    _scoring_option(
        "--tolerance",
        metavar="LOSS",
        type=float,
        help="How far a score may fall below float64's and still count as good enough. By default "
        "it is 0.01, which is one point of accuracy, or 0.5 dB for a regressor.",
    ),
    _scoring_option(
        "--seeds",
        metavar="N",
        default="auto",
        type=_read_seeds,
        help="How many times each run is repeated with other random choices. With auto, runs are "
        "added for as long as the answer is in doubt, up to a limit.",
    ),
    _scoring_option(
        "--chunk-size",
        metavar="N",
        type=int,
        help="Treat the rows as a stream: score the model on each chunk of N rows, and then let "
        "it learn that chunk. By default it trains in passes over all training rows.",
    ),
    _scoring_option(
        "--pretrain",
        metavar="FILE",
        help="First train each model on this file in float64. The model is then rounded to its "
        "precision, and adapts to DATA in one pass, as it would on a chip.",
    ),
    normal_option,
)
