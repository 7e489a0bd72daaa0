"""How a network and a step are shown: as text for `print`, and as HTML in a notebook."""

from __future__ import annotations

import html
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from neurosim.equations.resolve import reach
from neurosim.formats.fixed import Fixed
from neurosim.formats.names import LAST, layer_of, role_of
from neurosim.formats.parse import Format
from neurosim.network.listing import idle_signals, signals_by_part
from neurosim.network.scaling import Scaler
from neurosim.parts.layers import MAIN_PARTS, IdealWeights

if TYPE_CHECKING:
    from neurosim.network.network import Network
    from neurosim.network.step import Step

MOST_LISTED_UNITS = 16
MEANINGS = {
    "input": "a feature, after any scaling",
    "weight": "a learned weight",
    "forward_weight": "the copy of a weight that is multiplied",
    "bias": "a unit's learned offset",
    "difference": "a difference from a weight",
    "product": "a product, before it is added up",
    "accumulator": "the running sum",
    "output": "a unit's finished sum or distance",
    "activation": "a unit's sum after its activation function",
    "target": "the right answer",
    "rate": "the learning rate",
    "error": "how far a unit's output should move",
    "slope": "the slope of the activation function",
    "delta": "how far a unit's sum should move",
    "gain": "the factor of a unit's updates",
    "update": "the change for one weight or bias",
    "batch": "the summed updates of a batch",
    "choice": "the constant alpha in a category's norm",
    "norm": "a category's summed weights, plus alpha",
    "closeness": "how near a centre is, where the nearest has 1",
    "membership": "how much the sample belongs to a cluster",
    "pull": "how much the sample counts in a centre's mean",
    "score": "how far outside a neuron the sample lies",
}
"""What the main signals stand for. A signal that is not listed is shown without a meaning."""

_HEADINGS = {"inputs": "inputs", "units": "layer", "decision": "decision", "rule": "learning"}
_FORMAT_LEGEND = "A format such as s8/6 is signed (u is unsigned), with 8 bits and a step of 2^-6."


class DescribedPart(NamedTuple):
    """A part's name, its description, and the formats of the signals that it is first to use."""

    name: str
    text: str
    formats: dict[str, Format]


def described_parts(network: Network) -> list[DescribedPart]:
    """Describe the parts of a network in the order of a step, leaving out perfect memories."""
    parts, idle = network.real_parts(), idle_signals(network.formats)
    shown = [name for name in network.formats if name not in idle]
    described = []
    for name, signals in signals_by_part(network.blueprint, shown).items():
        part, is_hidden = parts.part(name), name in parts.layer_names[:-1]
        is_hidden_device = not is_hidden and name not in MAIN_PARTS
        if isinstance(part, IdealWeights) or (is_hidden_device and not signals):
            continue
        has_description = type(part).__str__ is not object.__str__
        text = str(part) if has_description else type(part).__name__
        if name == "inputs":
            text += _scale_note(network.blueprint.scaler)
        if is_hidden:
            text = f"{name}: {text}" if part.learns else f"{name}: {text} (frozen)"
        formats = {signal: network.formats[signal] for signal in signals}
        described.append(DescribedPart(name, text, formats))
    return described


def network_as_text(network: Network) -> str:
    """Return a heading for each part, and under it a line for each of its signals."""
    parts = described_parts(network)
    rows = {
        signal: (signal, str(signal_format), _range_text(signal_format), _meaning(signal))
        for part in parts
        for signal, signal_format in part.formats.items()
    }
    header = ("signal", "format", "range" if network.datapath.fixed else "", "meaning")
    widths = [max(map(len, column)) for column in zip(header, *rows.values(), strict=True)]

    def line(cells: tuple[str, ...]) -> str:
        padded = [cell.ljust(width) for cell, width in zip(cells, widths, strict=True) if width]
        return "     " + "  ".join(padded).rstrip()

    lines = ["The network's parts in order, each with the signals that it is the first to use."]
    lines += [*_legend(network.formats.values()), line(header)]
    for part in parts:
        arrow = "   " if part.name == "inputs" else "-> "
        heading = f"{_HEADINGS[part.name]}: " if part.name in _HEADINGS else ""
        lines.append(arrow + heading + part.text)
        lines += [line(rows[signal]) for signal in part.formats]
    return "\n".join(lines)


def network_as_html(network: Network) -> str:
    """Return a table with a row for each signal of each part."""
    rows = []
    for part in described_parts(network):
        if not part.formats:
            rows.append((part.text, "", "", "", ""))
        for signal, own in part.formats.items():
            rows.append((part.text, signal, str(own), _range_text(own), _meaning(signal)))
    table = pd.DataFrame(rows, columns=["part", "signal", "format", "range", "meaning"])
    if not network.datapath.fixed:
        table = table.drop(columns="range")
    return str(table.set_index(["part", "signal"]).to_html())


def step_as_text(step: Step) -> str:
    """Return the values of every signal up to the winner, and then those of the update."""

    def listed(signals: dict[str, np.ndarray]) -> list[str]:
        lines = []
        for signal, values in signals.items():
            name, meaning = f"{signal} ({step.formats[signal]})", _meaning(signal)
            lines.append(f"{name}: {meaning}" if meaning else name)
            lines.append("    " + _values_text(values, line_width=100, most_values=60))
        return lines

    has_hidden = len(step.updated_in) > 1
    lines = [
        "One sample's way through the network, with the real values of every signal.",
        "Each unit has its own row or value. A running sum is shown after each addition.",
        *_legend(step.formats.values()),
        "",
        "ANSWERING",
    ]
    for layer, signals in _by_layer(step, step.forward).items():
        if has_hidden and layer in step.updated_in:
            lines.append(f"-> {layer}")
        lines += listed(signals)
    lines.append(step.outcome)
    if step.learning:
        lines += ["", "LEARNING (weights and biases are shown after their update)"]
    for layer, signals in _by_layer(step, step.learning).items():
        if has_hidden:
            lines.append(f"<- {layer}")
        lines += [f"Updated units: {_units_text(step.updated_in[layer])}.", *listed(signals)]
    return "\n".join(lines)


def step_as_html(step: Step) -> str:
    """Return a table with a row for each signal, followed by the winner and the updated units."""
    rows = []
    for phase, values_by_signal in ("answering", step.forward), ("learning", step.learning):
        for layer, signals in _by_layer(step, values_by_signal).items():
            for signal, values in signals.items():
                text = _values_text(values, line_width=10**6, most_values=24)
                signal_format = str(step.formats[signal])
                rows.append((phase, layer, signal, signal_format, _meaning(signal), text))
    table = pd.DataFrame(rows, columns=["", "layer", "signal", "format", "meaning", "values"])
    if len(step.updated_in) > 1:
        table = table.set_index(["", "layer", "signal"])
        layers = step.updated_in.items()
        updated = "; ".join(f"{_units_text(units)} in {layer}" for layer, units in layers)
    else:
        table = table.drop(columns="layer").set_index(["", "signal"])
        updated = _units_text(step.updated)
    shown = table.to_html(formatters={"values": str})
    return f"{shown}<p>{html.escape(step.outcome)} Updated units: {updated}.</p>"


def _by_layer(step: Step, signals: dict[str, np.ndarray]) -> dict[str, dict[str, np.ndarray]]:
    """Group signals by layer, without the idle ones. Any before a hidden layer are ``inputs``."""
    idle = idle_signals(step.formats)
    grouped: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    layer = "inputs" if len(step.updated_in) > 1 and "input" in signals else LAST
    for name, values in signals.items():
        if layer != "inputs" or layer_of(name):
            layer = layer_of(name) or LAST
        if name not in idle:
            grouped[layer][name] = values
    return grouped


def _meaning(signal: str) -> str:
    if layer_of(signal) and role_of(signal) == "share":
        return "one later unit's part of a unit's error"
    return MEANINGS.get(role_of(signal), "")


def _legend(formats: Iterable[Format]) -> list[str]:
    """Return the line that explains fixed-point formats, or no line if there are none."""
    return [_FORMAT_LEGEND] if any(isinstance(each, Fixed) for each in formats) else []


def _scale_note(scaler: Scaler) -> str:
    if scaler.is_offset:
        return " (an offset is subtracted)"
    return f" (scaled by {scaler.kind})" if scaler.kind else ""


def _range_text(signal_format: Format) -> str:
    if not isinstance(signal_format, Fixed):
        return ""
    low, high = reach(signal_format)
    limit = high + signal_format.step
    if f"{high:g}" == f"{limit:g}":  # Six digits would round the greatest value up to the limit.
        return f"{low:g} to under {limit:g}"
    return f"{low:g} to {high:g}"


def _values_text(values: np.ndarray, line_width: int, most_values: int) -> str:
    return np.array2string(
        values, line_width, precision=6, suppress_small=True, prefix="    ", threshold=most_values
    )


def _units_text(units: list[int]) -> str:
    """Return the numbers of some units, such as ``0, 3, 4``, and cut a long list short."""
    text = ", ".join(map(str, units[:MOST_LISTED_UNITS])) or "none"
    further = len(units) - MOST_LISTED_UNITS
    return f"{text} and {further:,} more" if further > 0 else text
