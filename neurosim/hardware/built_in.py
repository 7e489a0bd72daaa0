"""What is built into a core, and so stays as it is whatever is written to its state port."""

from typing import Any

from neurosim.hardware.c.source import Source
from neurosim.hardware.program.step import Program

BuiltIn = dict[str, Any]
"""Plain values, each under the words by which a message names it."""


def built_in(program: Program) -> BuiltIn:
    """Return all that two programs must share if one's state is to work in the other's core."""
    source, scaler = Source(program, "model"), program.network.blueprint.scaler
    found: BuiltIn = {
        "the classes": [str(label) for label in program.classes],
        "the shapes of the learned state": [(each.name, each.lengths) for each in program.state],
        "the window or the delay line": program.stage and program.stage.to_dict(),
        "the scale": [_plain(each) for each in (scaler.low, scaler.spans)]
        + [scaler.kind == "sigmoid", scaler.clips],
    }
    for signal in _outer_signals(program):
        found[f"the format of {signal}"] = str(program.formats[signal])
    for table in program.tables:
        found[f"the constant table {table.name}"] = _plain(table.start)
    for name, definition in source.constants.items():
        found[f"the constant {name}"] = definition
    found["a setting, or the format of an inner signal"] = source.definitions, source.bodies
    return found


def difference(first: BuiltIn, second: BuiltIn) -> str | None:
    """Return the name of the first thing in which two cores differ, if there is any."""
    return next((name for name in first | second if first.get(name) != second.get(name)), None)


def _outer_signals(program: Program) -> list[str]:
    """Return the signals whose codes cross a port."""
    signals = ["input", *(memory.signal for memory in program.state if memory.signal)]
    if program.is_real:
        signals.append(program.network.parts.field("units", "outputs").signal)
    if program.is_real and program.learns:
        signals.append("target")
    if program.uses_rate:
        signals.append("rate")
    return signals


def _plain(array: Any) -> Any:
    return None if array is None else array.tolist()
