"""Finding what went wrong in a fixed-point run, and saying so in one warning."""

import math
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from neurosim.datapath.datapath import Datapath
from neurosim.errors import PrecisionWarning
from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import GENERATORS
from neurosim.formats.names import beside
from neurosim.formats.parse import Format
from neurosim.network.network import Network
from neurosim.parts.device_weights import DeviceWeights
from neurosim.parts.layers import IdealWeights
from neurosim.parts.membership import Centroid
from neurosim.training.divergence import FINITE

RAILED = 0.1
"""The share of the weights at the ends of their format from which its range is at fault."""
FEWEST_LOST = 10
"""A table that never changed has stalled once it has lost so many updates for each weight."""

OVERFLOW, LOST_UPDATES, COARSE_INPUTS = "overflow", "updates lost", "coarse inputs"
DRIFT, COARSE_VALUES = "drift", "coarse values"


class Fault(NamedTuple):
    """Something that went wrong in a run.

    Attributes
    ----------
    signal : str
        The signal at fault.
    kind : str
        Such as "overflow" or "updates lost".
    text : str
        The fault and its cure, in words.
    times : int
        How often it happened, where that is counted.
    """

    signal: str
    kind: str
    text: str
    times: int = 1


_collected: ContextVar[list[Fault] | None] = ContextVar("collected", default=None)


@contextmanager
def collect_faults() -> Iterator[list[Fault]]:
    """Gather faults in a list instead of warning; unlike `warnings`, this is safe in threads."""
    faults: list[Fault] = []
    token = _collected.set(faults)
    try:
        yield faults
    finally:
        _collected.reset(token)


def report(faults: list[Fault], stacklevel: int = 2) -> None:
    """Give one `PrecisionWarning` for all the faults, if there are any."""
    if (collected := _collected.get()) is not None:
        collected.extend(faults)
    elif faults:
        warnings.warn(in_words(faults), PrecisionWarning, stacklevel=stacklevel + 1)


def in_words(faults: Iterable[Fault]) -> str:
    """Return the text of the warning for some faults."""
    return " ".join(fault.text for fault in faults)


def overflows(
    datapath: Datapath, earlier: Datapath | None = None, spare: Collection[str] = ()
) -> list[Fault]:
    """Describe each signal but the `spare` ones that has overflowed since an `earlier` state."""
    faults: list[Fault] = []
    if not datapath.is_counted or datapath.total("overflows") == (
        earlier.total("overflows") if earlier else 0
    ):
        return faults
    for name, count in datapath.counts("overflows", earlier).items():
        form = datapath.formats[name]
        if count and name not in spare:
            times = "once" if count == 1 else f"{count:,} times"
            text = f"{name} ({form}) overflowed {times}: {_room(name, form, datapath)}."
            faults.append(Fault(name, OVERFLOW, text, count))
    return faults


def _room(name: str, form: Format, datapath: Datapath) -> str:
    if not isinstance(form, Fixed):
        return f"it ends at {form.largest:g}, so give it more exponent bits, or set scale"
    entry = datapath.signal(name)
    low, high = -_codes_up_to(-entry["lowest"], form), _codes_up_to(entry["highest"], form)
    signed = form.signed or low < 0
    largest = max(high, form.max_code, -low - (form.overflow != "symmetric"))
    bits = largest.bit_length() + signed
    whole = bits - form.point
    cure = f"it needs at least {whole} integer bit{'s' * (whole != 1)}{', sign included' * signed}"
    cure += f", as in {replace(form, bits=bits, signed=signed)}" * (bits < 64)
    # A stored value goes on from where it was clipped, so how far it would get is not known.
    writes = (e for e in datapath.spec.equations if e.target is not None)
    if name != "input" and any(equation.result.signal == name for equation in writes):
        cure += ", or more if it grows on; left unnamed, it gets enough"
    return cure


def _codes_up_to(value: float, form: Fixed) -> int:
    """Return the least code, of any width, that reaches a value. Infinity counts as a float."""
    finite = 0.0 if math.isnan(value) else min(max(value, FINITE.low), FINITE.high)
    numerator, denominator = finite.as_integer_ratio()
    return -(-(numerator << max(form.point, 0)) // (denominator << max(-form.point, 0)))


def on_the_rails(network: Network, spare: Collection[str]) -> list[Fault]:
    """Describe weights that press against the ends of their format, a near miss at a time."""
    datapath, faults = network.datapath, []
    any_clips = datapath.total("near_misses") > datapath.count_of("input", "near_misses")
    for table in network.tables() if datapath.fixed and any_clips else ():
        name, weights, form = table.signal, table.value, network.formats[table.signal]
        # Prototypes rest at the ends of the data, and a device has stops of its own.
        has_sums = beside(name, "bias") in datapath.rows
        if name in spare or not (has_sums and isinstance(network.parts.device, IdealWeights)):
            continue
        clips = datapath.count_of(name, "near_misses")
        if clips < weights.size or datapath.signal(name)["overflows"]:  # Those have their words.
            continue
        assert isinstance(form, Fixed)
        if (share := np.mean((weights == form.max_code) | (weights == form.min_code))) >= RAILED:
            text = (
                f"{name} ({form}) overflowed by a step {clips:,} times, and {share:.0%} of the "
                "weights end on its rails: give it more integer bits."
            )
            faults.append(Fault(name, OVERFLOW, text, clips))
    return faults


def crushed_inputs(network: Network) -> list[Fault]:
    """Describe inputs of which most features vary in the data but not in their codes."""
    form, (low, high) = network.formats["input"], network.extremes
    if not isinstance(form, Fixed) or form.rounding in GENERATORS:
        return []
    varying, ends = low < high, (form.min_code * form.step, form.max_code * form.step)
    wide = np.minimum(high, ends[1]) - np.maximum(low, ends[0]) > form.step
    if 2 * np.count_nonzero(wide) >= np.count_nonzero(varying):  # A shortcut for most data.
        return []
    least, greatest = replace(form, overflow="saturate").quantize([low, high])
    crushed = varying & (least == greatest)
    if 2 * crushed.sum() <= varying.sum():
        return []
    if crushed.sum() == varying.sum() and np.ptp(least) == 0:
        what = f"every input became {least[0]:g}"
    else:
        what = f"{crushed.sum()} of {len(low)} features became a single code"
    text = f"input ({form}) is too coarse, {what}: give it more fraction bits, or set scale."
    return [Fault("input", COARSE_INPUTS, text)]


def stall(datapath: Datapath, signals: Iterable[str]) -> list[Fault]:
    """Describe learning that stopped because these signals rounded its updates away."""
    names = list(signals)
    listed = " and ".join(f"{name} ({datapath.formats[name]})" for name in names)
    text = (
        f"Learning has stalled, as updates round to zero in {listed}: give "
        f"{'it' if len(names) == 1 else 'them'} more bits or stochastic rounding, or raise "
        "learning_rate."
    )
    return [Fault(names[0], LOST_UPDATES, text)]


def stalled_tables(network: Network) -> list[Fault]:
    """Describe each table beside the layers' weights that has lost its updates, and stayed."""
    faults: list[Fault] = []
    if not network.datapath.is_counted or network.datapath.total("lost_updates") < FEWEST_LOST:
        return faults
    for place in network.blueprint.further_tables:
        table = network.parts.field(*place)
        counts = network.datapath.signal(table.signal)
        if counts["lost_updates"] >= FEWEST_LOST * table.value.size and not counts["changes"]:
            faults += stall(network.datapath, [table.signal])
    return faults


def stuck_centers(network: Network, memberships: np.ndarray) -> list[Fault]:
    """Describe the centres of c-means that rounding has left without pull, or has merged."""
    formats, centers = network.formats, network.parts.units.weights
    lost = network.datapath.counts("underflows")
    idle = cast(Centroid, network.parts.rule).masses == 0
    vanished = [name for name in ("membership", "pull", "mass") if lost[name]]
    if not vanished and memberships[:, idle].any():  # Native floats count no underflows.
        vanished = ["pull"]
    if vanished and idle.any():
        text = (
            f"Learning has stalled, as all that pulls a centre rounds to zero in {vanished[-1]} "
            f"({formats[vanished[-1]]}): give it more bits, or lower m."
        )
        return [Fault(vanished[-1], LOST_UPDATES, text)]
    merged = network.datapath.fixed and len({row.tobytes() for row in centers}) < len(centers)
    if merged and np.ptp(network.extremes, axis=0).any():
        text = (
            f"Centres have merged in weight ({formats['weight']}), and cannot part again: give it "
            "more bits, start them further apart, or use fewer clusters."
        )
        return [Fault("weight", COARSE_VALUES, text)]
    return []


def coarse_device(network: Network, fewest_steps: int = 1) -> list[Fault]:
    """Describe a device whose levels have swallowed every step, if there were enough to tell."""
    parts, faults = network.parts, []
    names = *parts.layer_names[: len(parts.hidden_devices)], "units"
    places = [(name, "weights") for name in names]
    devices = dict(zip(places, (*parts.hidden_devices, parts.device), strict=True))
    for place, device in (devices | network.table_devices).items():
        if not (isinstance(device, DeviceWeights) and device.spacing):
            continue
        asked, moved = device.moves
        if asked >= fewest_steps and not moved:
            signal = parts.field(*place).signal
            which = f"of {signal} " if len(parts.tables()) > 1 else ""
            text = (
                f"Learning has stalled, as every step {which}is under half the {device.spacing:g} "
                "between the device's levels: give it more levels, or raise learning_rate."
            )
            faults.append(Fault(signal, LOST_UPDATES, text))
    return faults
