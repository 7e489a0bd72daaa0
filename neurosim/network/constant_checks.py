"""Checks that the learning rate and other constants survive the cast to their formats."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from neurosim.errors import PrecisionError
from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import GENERATORS
from neurosim.formats.parse import Format
from neurosim.formats.rounding import split_reals
from neurosim.parts.fields import Constant

if TYPE_CHECKING:
    from neurosim.network.network import Network


def check_rate(network: Network, rate: float) -> None:
    """Refuse a learning rate that rounds to zero, or that has outgrown the format of ``rate``."""
    rate_format = network.formats["rate"]
    overflows, _, vanishes = losses(rate, rate_format)
    if vanishes and rate_format.rounding not in GENERATORS:
        fault = f"rounds to zero in rate ({rate_format}), so nothing would be learned. Raise"
    elif overflows and rate != network.blueprint.learning_rate:
        fault = f"overflows rate ({rate_format}), whose format was set for a lower rate. Lower"
    else:
        return
    raise PrecisionError(
        f"learning_rate={rate:g} {fault} learning_rate, or give the signal rate a format that "
        "holds it, with precision= or, after training, with with_precision"
    )


@lru_cache(64)
def losses(value: float, signal_format: Format) -> tuple[bool, bool, bool]:
    """Tell whether the cast of a value is an overflow, a near miss, and an underflow."""
    if isinstance(signal_format, Fixed):
        outcome = signal_format.outcome(*split_reals(value), draws=0)
    else:
        outcome = signal_format.outcome(value)
    return bool(outcome.overflowed), bool(outcome.near_miss), bool(outcome.underflowed)


def check_constants(network: Network) -> None:
    """Refuse a new network in which all the constants of some signal have rounded to zero."""
    survivors = {held.signal for held in network.parts.fields(Constant) if np.any(held.value)}
    for name, (_, greatest) in network.blueprint.constants.items():
        if name in survivors or name == "rate" or name not in network.formats:
            continue
        _, _, vanishes = losses(greatest, network.formats[name])
        if vanishes:
            raise PrecisionError(
                f"the constant {greatest:g} rounds to zero in {name} ({network.formats[name]}). "
                f"Give the signal {name} more fraction bits in precision="
            )
