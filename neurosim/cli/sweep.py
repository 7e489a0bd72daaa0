"""``neurosim sweep``."""

from typing import Any

import click

import neurosim as ns
from neurosim.cli import _options as shared
from neurosim.cli._data import Data, data_options
from neurosim.cli._decorators import option
from neurosim.cli._values import read_bits, read_value, split_list, split_setting
from neurosim.files import RESULTS

TABLE = "results.csv"


@click.command("sweep")
@data_options
@shared.model_options
@option("--bits", metavar="LIST", help="Word lengths or formats: 2-16 (default), or 8,float16.")
@option("--rounding", metavar="MODES", multiple=True, help="A curve each: floor,stochastic.")
@option("--signal", metavar="NAMES", multiple=True, help="Sweep these, not all stored signals.")
@option(
    "--vary",
    metavar="NAME=LIST",
    multiple=True,
    help="A parameter, a signal or a fault: faults.flipped=0,0.01. Repeat it for a grid.",
)
@option("--no-tune", is_flag=True, help="Keep the learner's settings, and search for no better.")
@shared.chunk_option
@shared.seeds_option
@shared.tolerance_option
@shared.pretrain_option
@shared.normal_option
@shared.study_options()
def command(
    data: Data,
    model: shared.Model,
    study: shared.Study,
    bits: str | None,
    rounding: tuple[str, ...],
    signal: tuple[str, ...],
    vary: tuple[str, ...],
    no_tune: bool,
    chunk_size: int | None,
    seeds: int | str,
    tolerance: float | None,
    pretrain: str | None,
    normal: str | None,
) -> None:
    """Train at each word length, and say how many bits learning and inference need.

    DATA is a file, or iris, wine, digits or breast-cancer. --precision pins other signals.
    """
    options: dict[str, Any] = {"rounding": split_list(rounding), "signals": split_list(signal)}
    options |= {"vary": _read_vary(vary) or None, "tune": not no_tune}
    data = data.suited_to(learner := model.build(data))
    if bits or not vary:
        options |= {"precisions": read_bits(bits or "2-16"), "pin": model.pins}
        learner.precision = None
    study.check(data, TABLE, RESULTS, pretrain)
    table, judging = study.read(data, pretrain)
    options |= judging | study.running() | {"normal": normal, "chunk_size": chunk_size}
    result = ns.sweep(learner, table.X, table.y, seeds=seeds, tolerance=tolerance, **options)
    if result.table["score"].isna().all():
        raise ValueError(f"every run failed: {result.table['error'].iloc[0]}")
    study.note_origin(result, data, table, pretrain)
    study.show(result)
    study.write(result, TABLE)


def _read_vary(texts: tuple[str, ...]) -> dict[str, list[Any]]:
    varied: dict[str, list[Any]] = {}
    for name, values in (split_setting(text, "--vary") for text in texts):
        if name in varied:
            raise ValueError(f"--vary is given twice for {name}")
        if name.startswith("precision__"):
            varied[name] = read_bits(values)
        else:
            varied[name] = [read_value(value) for value in split_list([values]) or ()]
    return varied
