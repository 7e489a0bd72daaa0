"""The parts of a model that are built into a Verilog core, where no state port can change them."""

import numpy as np

from neurosim.hardware.c.source import CSource
from neurosim.hardware.program.step import Program

BuiltIn = dict[str, object]
"""Values that can be compared with ``==``. Each key is the phrase for it in an error message."""


def built_in(program: Program) -> BuiltIn:
    """Return all that two models must share for one's state to work in the other's core."""
    source, scaler = CSource(program, "model"), program.network.blueprint.scaler
    scale = _as_list(scaler.low), _as_list(scaler.spans), scaler.kind == "sigmoid", scaler.clips
    found: BuiltIn = {
        "the classes": [str(label) for label in program.classes],
        "the shapes of the learned state": [(each.name, each.lengths) for each in program.state],
        "the window or the delay line": program.stage and program.stage.to_dict(),
        "the scale": scale,
    }
    for signal in _port_signals(program):
        found[f"the format of {signal}"] = str(program.formats[signal])
    for table in program.tables:
        found[f"the constant table {table.name}"] = _as_list(table.start)
    for name, definition in source.constants.items():
        found[f"the constant {name}"] = definition
    found["a setting, or the format of an inner signal"] = source.definitions, source.bodies
    return found


def difference(first: BuiltIn, second: BuiltIn) -> str | None:
    """Return the phrase for the first thing in which two cores differ, or None."""
    return next((name for name in first | second if first.get(name) != second.get(name)), None)


def _port_signals(program: Program) -> list[str]:
    """Return the signals whose codes go in or out through the core's ports."""
    signals = ["input", *(memory.signal for memory in program.state if memory.signal)]
    if program.is_regressor:
        signals.append(program.network.parts.field("units", "outputs").signal)
    if program.is_regressor and program.learns:
        signals.append("target")
    if program.uses_rate:
        signals.append("rate")
    return signals


def _as_list(array: np.ndarray | None) -> object:
    """Return an array as nested lists, which ``==`` compares as a whole."""
    return None if array is None else array.tolist()
