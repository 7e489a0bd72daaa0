"""``neurosim minimize``."""

from typing import Any

import click

import neurosim as ns
from neurosim.cli import _options as shared
from neurosim.cli._data import Data, data_options
from neurosim.cli._decorators import option
from neurosim.cli._values import split_list
from neurosim.files import RESULTS

TABLE = "results.csv"


@click.command("minimize")
@data_options
@shared.model_options
@shared.tolerance_option
@option("--rounding", metavar="MODES", multiple=True, help="The modes that may be used.")
@option("--target", metavar="CHIP", help=f"Minimise what it takes of {shared.TARGET_HELP}")
@option("--no-tune", is_flag=True, help="Keep the learning rate as it is set.")
@shared.chunk_option
@shared.seeds_option
@shared.pretrain_option
@shared.normal_option
@shared.study_options()
def command(
    data: Data,
    model: shared.Model,
    study: shared.Study,
    tolerance: float | None,
    pretrain: str | None,
    normal: str | None,
    rounding: tuple[str, ...],
    target: str | None,
    no_tune: bool,
    chunk_size: int | None,
    seeds: int | str,
) -> None:
    """Find the cheapest datapath that scores within the tolerance of float64.

    DATA is a file, or iris, wine, digits or breast-cancer. --precision pins a signal.
    """
    study.check(data, TABLE, RESULTS, pretrain)
    data = data.suited_to(learner := model.build(data, precision=None))
    table, judging = study.read(data, pretrain)
    options: dict[str, Any] = {"pin": model.pins, "rounding": split_list(rounding), "seeds": seeds}
    options |= judging | study.running() | {"normal": normal}
    options |= {"tune": not no_tune, "chunk_size": chunk_size, "target": target}
    result = ns.minimize_bits(learner, table.X, table.y, tolerance=tolerance, **options)
    study.note_origin(result, data, table, pretrain)
    study.show(result)
    study.write(result, TABLE)
