"""``neurosim compare``."""

from typing import Any

import click

import neurosim as ns
from neurosim.cli import _options as shared
from neurosim.cli._data import Data, data_options
from neurosim.files import SIGNALS

TABLE = "signals.csv"


@click.command("compare")
@data_options
@shared.model_options
@shared.seed_option
@shared.seeds_option
@shared.chunk_option
@shared.tolerance_option
@shared.pretrain_option
@shared.normal_option
@shared.study_options()
def command(
    data: Data,
    model: shared.Model,
    study: shared.Study,
    seed: int,
    seeds: int | str,
    chunk_size: int | None,
    tolerance: float | None,
    pretrain: str | None,
    normal: str | None,
) -> None:
    """Run a model beside its float64 twin, and say which signal is at fault.

    DATA is a file, or iris, wine, digits or breast-cancer.
    """
    if not model.precisions:
        raise ValueError("compare needs --precision, such as --precision 8")
    study.check(data, TABLE, SIGNALS, pretrain)
    data = data.suited_to(learner := model.build(data, random_state=seed))
    table, judging = study.read(data, pretrain)
    options: dict[str, Any] = judging | study.running() | {"normal": normal}
    options |= {"seeds": seeds, "chunk_size": chunk_size}
    result = ns.compare(learner, table.X, table.y, tolerance=tolerance, **options)
    study.note_origin(result, data, table, pretrain)
    study.show(result)
    study.write(result, TABLE)
