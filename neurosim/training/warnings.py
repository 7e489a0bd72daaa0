"""Finding what went wrong in a run with narrow formats, and saying so in one `PrecisionWarning`.

Each check returns a list of `Fault`, which is empty for a healthy run. The text of a fault says
what happened, in which signal, and what cures it.
"""

import math
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple, cast

import numpy as np

from neurosim.datapath.datapath import Datapath
from neurosim.errors import PrecisionWarning
from neurosim.formats.fixed import Fixed
from neurosim.formats.generators import GENERATORS
from neurosim.formats.names import LAST, beside, in_layer, layer_of, role_of
from neurosim.formats.parse import Format
from neurosim.network.network import Network
from neurosim.parts.device_weights import DeviceWeights
from neurosim.parts.layers import IdealWeights
from neurosim.parts.membership import Centroid
from neurosim.training.divergence import FINITE

SHARE_AT_THE_ENDS = 0.1
"""The range of a format is at fault if this share of the weights ends up at its two ends."""
FEWEST_LOST = 10
"""A table that never changed has stalled once it has lost this many updates for each weight."""
GROWTH_BITS = 3
"""The integer bits that a suggested format has to spare, for a value that keeps growing."""
FINER_BITS = 4
"""The fraction bits that a suggested format adds, where stochastic rounding is no cure."""
LONGEST_WORD = 63

# The kinds of fault.
OVERFLOW = "overflow"
LOST_UPDATES = "updates lost"
DRIFT = "drift"
COARSE_INPUTS = "coarse inputs"
COARSE_VALUES = "coarse values"

Entries = tuple[tuple[str, str], ...]
"""Entries for ``precision=``, each a signal's name and the text of a format."""


class Fault(NamedTuple):
    """Something that went wrong in a run.

    Attributes
    ----------
    signal : str
        The signal at fault.
    kind : str
        The kind of fault, such as "overflow" or "updates lost".
    text : str
        What happened and what cures it, in full sentences.
    times : int
        How often it happened, where that is counted.
    suggested : tuple of (str, str)
        The entries for ``precision=`` that the warning offers as a cure, if it can offer any.
    """

    signal: str
    kind: str
    text: str
    times: int = 1
    suggested: Entries = ()


_collected: ContextVar[list[Fault] | None] = ContextVar("collected", default=None)


@contextmanager
def collect_faults() -> Iterator[list[Fault]]:
    """Gather faults in a list instead of warning. Unlike `warnings`, this is safe in threads."""
    faults: list[Fault] = []
    token = _collected.set(faults)
    try:
        yield faults
    finally:
        _collected.reset(token)


def report(faults: list[Fault], stacklevel: int = 2) -> None:
    """Give one `PrecisionWarning` for all the faults, or hand them to `collect_faults`."""
    collected = _collected.get()
    if collected is not None:
        collected.extend(faults)
    elif faults:
        text = in_words(faults) + _what_to_pass(faults)
        warnings.warn(text, PrecisionWarning, stacklevel=stacklevel + 1)


def in_words(faults: Iterable[Fault]) -> str:
    """Join the texts of some faults into one paragraph."""
    return " ".join(fault.text for fault in faults)


def _what_to_pass(faults: list[Fault]) -> str:
    """Return the end of a warning, which spells out the formats that the faults suggest."""
    suggested: dict[str, str] = {}
    for fault in faults:
        for name, text in fault.suggested:
            suggested.setdefault(name, text)
    if not suggested:
        return ""
    entries = ", ".join(f'"{name}": "{text}"' for name, text in suggested.items())
    options = " ".join(f"--precision {name}={text}" for name, text in suggested.items())
    return (
        f' For example, pass precision={{"stored": P, {entries}}}, where P is the word length or '
        "format that you gave. If you gave a dict, keep its other entries. On the command line, "
        f"add {options} after your other options."
    )


def as_entries(changed: Mapping[str, Format], datapath: Datapath) -> Entries:
    """Return new formats for some of a datapath's signals, as ``precision=`` takes them."""
    in_hidden_layers = {role_of(name) for name in datapath.formats if layer_of(name)}
    return tuple(
        # A bare name would cover the signal in every layer.
        (in_layer(LAST, name) if name in in_hidden_layers else name, str(signal_format))
        for name, signal_format in changed.items()
    )


def keeping_small_values(signals: Iterable[str], datapath: Datapath) -> Entries:
    """Suggest stochastic rounding for some signals, or finer steps where they have it already."""
    changed: dict[str, Format] = {}
    for name in signals:
        old = datapath.formats[name]
        if old.rounding not in GENERATORS:
            changed[name] = replace(old, rounding="stochastic")
        elif isinstance(old, Fixed) and old.bits + FINER_BITS <= LONGEST_WORD:
            wider = old.bits + FINER_BITS
            changed[name] = replace(old, bits=wider, frac_bits=old.point + FINER_BITS)
    return as_entries(changed, datapath)


def overflows(
    datapath: Datapath, earlier: Datapath | None = None, ignored: Collection[str] = ()
) -> list[Fault]:
    """Describe each signal that has overflowed.

    Parameters
    ----------
    datapath : Datapath
        The datapath whose counters are read.
    earlier : Datapath, optional
        An earlier state of the same datapath, whose overflows have been reported already.
    ignored : collection of str
        The signals that may overflow without a warning.
    """
    if not datapath.is_counted:
        return []
    if datapath.total("overflows") == (earlier.total("overflows") if earlier else 0):
        return []
    counts = datapath.counts("overflows", earlier)
    return [
        _overflow(datapath, name, count)
        for name, count in counts.items()
        if count and name not in ignored
    ]


def _overflow(datapath: Datapath, name: str, count: int) -> Fault:
    """Describe the overflows of one signal, and a format with room for its values."""
    narrow = datapath.formats[name]
    times = "once" if count == 1 else f"{count:,} times"
    text = f"The signal {name} ({narrow}) overflowed {times}: its values left its range, which "
    if not isinstance(narrow, Fixed):
        text += (
            f"ends at {narrow.largest:g}. Give it a format with more exponent bits, or make the "
            'data smaller with scale="minmax".'
        )
        return Fault(name, OVERFLOW, text, count)

    low, high = _ends(narrow)
    counters = datapath.signal(name)
    bits, signed = _word_that_holds(counters["lowest"], counters["highest"], narrow)
    integer_bits = bits - narrow.point
    text += f"is {low:g} to {high:g}. It needs at least "
    if integer_bits < 1:  # All of its values are small fractions.
        text += f"{bits} bits with the same step"
    else:
        text += "1 integer bit" if integer_bits == 1 else f"{integer_bits} integer bits"
    if signed:
        text += ", sign included"
    if bits > LONGEST_WORD:
        return Fault(name, OVERFLOW, f"{text}, so give it a coarser step.", count)
    text += f", as in {replace(narrow, bits=bits, signed=signed)}."
    if name == "input":
        text += ' If the data are not scaled, scale="minmax" is the cheaper cure.'
    elif name != "target":  # Other values build on earlier ones, which the overflow cut short.
        text += " Add some bits to spare, as its values can grow further once they have room."
        bits = min(bits + GROWTH_BITS, LONGEST_WORD)
    wider = replace(narrow, bits=bits, signed=signed)
    return Fault(name, OVERFLOW, text, count, as_entries({name: wider}, datapath))


def _word_that_holds(lowest: float, highest: float, narrow: Fixed) -> tuple[int, bool]:
    """Return the word length and the sign that a format needs to reach two values."""
    low_code, high_code = -_code_reaching(-lowest, narrow), _code_reaching(highest, narrow)
    signed = narrow.signed or low_code < 0
    # Two's complement has one more negative code than positive ones.
    negative_reach = -low_code if narrow.overflow == "symmetric" else -low_code - 1
    magnitude_bits = max(high_code, narrow.max_code, negative_reach).bit_length()
    return magnitude_bits + int(signed), signed


def _code_reaching(value: float, fixed_format: Fixed) -> int:
    """Return a value in steps of a format, rounded up. Infinity counts as the largest float."""
    finite = 0.0 if math.isnan(value) else min(max(value, FINITE.low), FINITE.high)
    return math.ceil(Fraction(finite) * Fraction(2) ** fixed_format.point)


def _ends(fixed_format: Fixed) -> tuple[float, float]:
    """Return the lowest and the highest value of a format."""
    return fixed_format.min_code * fixed_format.step, fixed_format.max_code * fixed_format.step


def weights_at_limits(network: Network, ignored: Collection[str]) -> list[Fault]:
    """Describe weight tables that are held at the ends of their format, but for those in `ignored`.

    Small updates push such weights out by only one step at a time. Those are counted as near
    misses, so `overflows` does not see them.
    """
    datapath = network.datapath
    # A device has limits of its own.
    if not (datapath.fixed and isinstance(network.parts.device, IdealWeights)):
        return []
    if datapath.total("near_misses") <= datapath.count_of("input", "near_misses"):
        return []
    faults = []
    for table in network.tables():
        name, weights = table.signal, table.value
        # Units without a bias are prototypes, which rightly rest at the ends of the data.
        if name in ignored or beside(name, "bias") not in datapath.rows:
            continue
        clips = datapath.count_of(name, "near_misses")
        if clips < weights.size or datapath.signal(name)["overflows"]:
            continue
        narrow = cast(Fixed, network.formats[name])
        share = np.mean((weights == narrow.max_code) | (weights == narrow.min_code))
        if share >= SHARE_AT_THE_ENDS:
            low, high = _ends(narrow)
            text = (
                f"The signal {name} ({narrow}) overflowed by one step {clips:,} times, and "
                f"{share:.0%} of the weights are stuck at the ends of its range, {low:g} and "
                f"{high:g}. Give it more integer bits."
            )
            wider = replace(narrow, bits=min(narrow.bits + GROWTH_BITS, LONGEST_WORD))
            faults.append(Fault(name, OVERFLOW, text, clips, as_entries({name: wider}, datapath)))
    return faults


def crushed_inputs(network: Network) -> list[Fault]:
    """Describe an input format in which most features have one code, although the data vary."""
    input_format = network.formats["input"]
    if not isinstance(input_format, Fixed) or input_format.rounding in GENERATORS:
        return []
    lows, highs = network.extremes
    varies = lows < highs
    least, greatest = _ends(input_format)
    spans_a_step = np.minimum(highs, greatest) - np.maximum(lows, least) > input_format.step
    if 2 * np.count_nonzero(spans_a_step) >= np.count_nonzero(varies):  # True of most data.
        return []
    cast_lows, cast_highs = replace(input_format, overflow="saturate").quantize([lows, highs])
    is_crushed = varies & (cast_lows == cast_highs)
    if 2 * is_crushed.sum() <= varies.sum():
        return []
    if is_crushed.sum() == varies.sum() and np.ptp(cast_lows) == 0:
        effect = f"every input became {cast_lows[0]:g}"
    else:
        effect = f"{is_crushed.sum()} of {len(lows)} features have the same code in every sample"
    text = (
        f"The signal input ({input_format}) is too coarse to tell the samples apart: {effect}. "
        f"Its format holds {least:g} to {greatest:g} in steps of {input_format.step:g}. Give it "
        'more fraction bits, or bring each feature to the range 0 to 1 with scale="minmax".'
    )
    return [Fault("input", COARSE_INPUTS, text)]


def stall(datapath: Datapath, signals: Iterable[str]) -> list[Fault]:
    """Describe learning that has stopped because these signals round its updates away."""
    names = list(signals)
    listed = " and ".join(f"{name} ({datapath.formats[name]})" for name in names)
    text = (
        f"Learning has stalled: the updates are too small for the steps of their format, so they "
        f"round to zero in {listed}, and are lost. Give "
        f"{'that signal' if len(names) == 1 else 'those signals'} stochastic rounding or more "
        "fraction bits, or raise learning_rate."
    )
    return [Fault(names[0], LOST_UPDATES, text, suggested=keeping_small_values(names, datapath))]


def stalled_tables(network: Network) -> list[Fault]:
    """Describe each table, other than a layer's weights, that has lost all of its updates."""
    datapath = network.datapath
    if not datapath.is_counted or datapath.total("lost_updates") < FEWEST_LOST:
        return []
    faults = []
    for place in network.blueprint.further_tables:
        table = network.parts.field(*place)
        counters = datapath.signal(table.signal)
        if counters["lost_updates"] >= FEWEST_LOST * table.value.size and not counters["changes"]:
            faults += stall(datapath, [table.signal])
    return faults


def stuck_centers(network: Network, memberships: np.ndarray) -> list[Fault]:
    """Describe centres of c-means that rounding has stopped from moving, or has merged."""
    formats, centers = network.formats, network.parts.units.weights
    underflows = network.datapath.counts("underflows")
    has_no_pull = cast(Centroid, network.parts.rule).masses == 0
    vanished = [name for name in ("membership", "pull", "mass") if underflows[name]]
    if not vanished and memberships[:, has_no_pull].any():  # Native floats count no underflows.
        vanished = ["pull"]
    if vanished and has_no_pull.any():
        signal = vanished[-1]
        text = (
            "Learning has stalled: a centre cannot move, because the pull of every sample on it "
            f"rounds to zero in {signal} ({formats[signal]}). Give that signal more fraction bits "
            "in precision, or lower m."
        )
        return [Fault(signal, LOST_UPDATES, text)]
    have_merged = network.datapath.fixed and len({row.tobytes() for row in centers}) < len(centers)
    if have_merged and np.ptp(network.extremes, axis=0).any():
        text = (
            f"Some centres have merged: they were rounded to the same codes in weight "
            f"({formats['weight']}), and equal centres never part again. Give weight more bits in "
            "precision, start the centres further apart with init, or use fewer clusters."
        )
        return [Fault("weight", COARSE_VALUES, text)]
    return []


def coarse_device(network: Network, fewest_steps: int = 1) -> list[Fault]:
    """Describe each device that was asked to move at least `fewest_steps` times, and never did."""
    parts = network.parts
    layers = *parts.layer_names[: len(parts.hidden_devices)], "units"
    places = [(layer, "weights") for layer in layers]
    devices = dict(zip(places, (*parts.hidden_devices, parts.device), strict=True))
    faults = []
    for place, device in (devices | network.table_devices).items():
        if not (isinstance(device, DeviceWeights) and device.spacing):
            continue
        asked, moved = device.moves
        if asked >= fewest_steps and not moved:
            signal = parts.field(*place).signal
            text = (
                f"Learning has stalled: every step of {signal} is under half the distance between "
                f"two levels of its device, which is {device.spacing:g}, so no weight moves. Give "
                "the device more levels, or raise learning_rate."
            )
            faults.append(Fault(signal, LOST_UPDATES, text))
    return faults
