"""Refusing a learning rate or a constant that does not survive its cast."""

from functools import lru_cache
from typing import Any

import numpy as np

from neurosim.errors import PrecisionError
from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import GENERATORS
from neurosim.formats.parse import Format
from neurosim.formats.rounding import split_reals
from neurosim.parts.fields import Constant


def check_rate(network: Any, rate: float) -> None:
    """Refuse a rate that vanishes, or that overflows a format which was settled for another."""
    form = network.formats["rate"]
    overflows, _, vanishes = losses(rate, form)
    if vanishes and form.rounding not in GENERATORS:
        fault = "rounds to zero in"
    elif overflows and rate != network.blueprint.learning_rate:
        fault = "overflows"
    else:
        return
    raise PrecisionError(
        f"learning_rate={rate:g} {fault} rate ({form}): change learning_rate, or give rate a "
        "format that holds it, as with_precision can after training"
    )


@lru_cache(64)
def losses(value: float, form: Format) -> tuple[bool, bool, bool]:
    """Tell whether casting a value overflows, nearly misses, and underflows."""
    if isinstance(form, Fixed):
        outcome = form.outcome(*split_reals(value), draws=0)
    else:
        outcome = form.outcome(value)
    return bool(outcome.overflowed), bool(outcome.near_miss), bool(outcome.underflowed)


def check_constants(network: Any) -> None:
    """Refuse a new network in which all that a constant signal holds has rounded to zero."""
    held = {role.signal.name for *_, role, code in network.parts.fields(Constant) if np.any(code)}
    for name, (_, value) in network.blueprint.constants.items():
        if name in held or name == "rate" or name not in network.formats:
            continue
        if losses(value, network.formats[name])[2]:
            raise PrecisionError(
                f"the constant {value:g} rounds to zero in {name} ({network.formats[name]}): give "
                f"{name} a format that holds it"
            )
