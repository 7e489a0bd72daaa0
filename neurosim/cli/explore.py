"""``neurosim explore``."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import neurosim as ns
from neurosim.cli import _options as shared
from neurosim.cli._data import Data, data_options, fit_stage, staged
from neurosim.cli._decorators import option
from neurosim.files import EXPLORER

STREAMS, PAGE = "streams", "explore.html"


@click.command("explore")
@data_options
@shared.model_options
@shared.seed_option
@shared.chunk_option
@option("--test", metavar="FILE", help="Score on these rows, in place of the training rows.")
@option("--out", metavar="FILE", default=PAGE, help="The page, or a folder for it.")
@shared.force_option
def command(
    data: Data,
    model: shared.Model,
    seed: int,
    chunk_size: int | None,
    test: str | None,
    out: str,
    force: bool,
) -> None:
    """Write a page on which a model learns beside its float64 twin, step by step.

    DATA is a file; or iris, wine, digits or breast-cancer; or streams, for five that drift.
    """
    import pandas as pd
    from sklearn.base import is_outlier_detector

    from neurosim.data.drifting_streams import KINDS

    path = Path(out, PAGE) if out.endswith("/") or Path(out).is_dir() else Path(out)
    shared.check_output(path, data.source, test, kind=EXPLORER, force=force)
    options: Any = {"path": path, "chunk_size": chunk_size, "force": force}
    if data.source == STREAMS and not Path(STREAMS).exists():
        if data.stage or data.group is not None:
            raise ValueError("--window, --taps and --group are for files, not for the streams")
        # A scale learned from the first chunk would not hold what drifts.
        learner = model.build(data, random_state=seed, **{} if model.scale else {"scale": (-5, 5)})
        streams = {kind: ns.make_stream(kind, random_state=seed) for kind in KINDS}
        ns.plot.explore(learner, streams, test=test, **options)
    else:
        data = data.suited_to(learner := model.build(data, random_state=seed))
        log = data.read(test)
        stage = fit_stage(data.stage, log)
        table = staged(log, stage)
        rows = staged(data.read_test(test, log), stage) if test else None
        if is_outlier_detector(learner):
            table, rows = _for_detector(log, table, rows)
        names = None if data.taps else table.feature_names
        X = pd.DataFrame(table.X, columns=names) if names else table.X
        ns.plot.explore(learner, X, table.y, test=rows and (rows.X, rows.y), **options)
    click.echo(f"Wrote {path}.")


def _for_detector(log: Any, training: Any, test: Any) -> tuple[Any, Any]:
    """Return the normal training rows and any test rows, labelled as a detector answers."""
    import numpy as np

    from neurosim.cli._scoring import announce_normal, only_normal
    from neurosim.learners.normal_rows import NORMAL, NOVEL, normal_rows

    normal = None if log.y is None else announce_normal(log, None)
    training = only_normal(training, normal)
    if test is None or test.y is None:
        return training.unlabelled(), test
    truth = np.where(normal_rows(test.y, normal), NORMAL, NOVEL)
    return replace(training, y=np.full(len(training.X), NORMAL)), replace(test, y=truth)
