"""The page's tables: one unit's weights before and after a step, and the signals of that step."""

import numpy as np

from neurosim.formats.fixed import Fixed
from neurosim.formats.names import LAST, layer_of, role_of
from neurosim.formats.parse import Format
from neurosim.network.faults import to_words
from neurosim.network.listing import idle_signals
from neurosim.parts.inputs import ComplementCoding, InputUnits
from neurosim.plot.explorer.casts import ExactCast, WeightChange, marks_of
from neurosim.plot.explorer.drawings import LayerView
from neurosim.plot.explorer.moments import ModelSnapshot

MOST_COLUMNS = 4
FLOAT64_DIGITS = 53
SHOWN_COUNTERS = "overflows", "near_misses", "lost_updates"
NOT_BY_INPUT = "exponential", "projection", "along", "extent", "ratio", "cosine", "alignment"
"""Signals whose rows run over classes or axes, of which there may be as many as inputs."""

Row = dict[str, object]


def bits_of(code: float, signal_format: Format) -> str:
    """Spell a code's bits with the binary point, or a float's sign, exponent and mantissa.

    Digits in brackets are not stored. They lie between the stored bits and the point.

    Examples
    --------
    >>> [bits_of(5, Fixed(4, frac_bits=point)) for point in (2, 4, 6, -1)]
    ['01.01', '.0101', '.(00)0101', '0101(0).']
    """
    [word] = to_words(np.array([code]), signal_format).tolist()
    bits = f"{word:0{signal_format.bits}b}"
    if not isinstance(signal_format, Fixed):
        mantissa = 1 + signal_format.exponent_bits
        return f"{bits[0]} {bits[1:mantissa]} {bits[mantissa:]}"
    whole_bits = signal_format.bits - signal_format.point
    if whole_bits < 0:
        sign = "1" if code < 0 else "0"
        return f".({sign * -whole_bits}){bits}"
    if signal_format.point < 0:
        return f"{bits}({'0' * -signal_format.point})."
    return f"{bits[:whole_bits]}.{bits[whole_bits:]}"


def _cell(code: float, signal_format: Format, mark: str = "") -> Row:
    """Return a stored value with its bits, which float64 has too many of to show."""
    cell: Row = {"value": _digits(float(signal_format.decode(code)))}
    if isinstance(signal_format, Fixed) or signal_format.bits < 64:
        cell["bits"] = bits_of(code, signal_format)
    if mark:
        cell["mark"] = mark
    return cell


def _stored(value: float, signal_format: Format, mark: str = "") -> Row:
    """Return the cell of a real value that the format holds exactly."""
    if not isinstance(signal_format, Fixed):
        return _cell(value, signal_format, mark)
    code = min(round(value / signal_format.step), signal_format.max_code)
    cell = _cell(code, signal_format, mark)
    if signal_format.bits > FLOAT64_DIGITS:  # The real value has lost the last bits of the code.
        del cell["bits"]
    return cell


def _digits(value: float) -> str:
    return f"{value + 0.0:.6g}"  # Adding zero turns -0 into 0.


def telling_inputs(snapshot: ModelSnapshot, view: LayerView, unit: int) -> list[int]:
    """Return a few positions among the drawn inputs, if possible those whose weight is updated."""
    change = snapshot.casts.change(view.layer, unit)
    is_idle = np.zeros(len(view.inputs)) if change is None else change.update[view.inputs] == 0
    return sorted(np.argsort(is_idle, kind="stable")[:MOST_COLUMNS].tolist())


def weight_rows(
    snapshot: ModelSnapshot, view: LayerView, unit: int, positions: list[int]
) -> list[Row]:
    """Return a unit's weights at some `positions` among the drawn inputs, and any bias.

    Each row has the value before the step, the update, and the value after the step. There are no
    rows for what the step did not write.
    """
    network, rows = snapshot.before, []
    if change := snapshot.casts.change(view.layer, unit):
        weight_format = network.formats[network.parts.field(view.layer, "weights").signal]
        for at in positions:
            rows.append(_weight_row(view.input_names[at], change, view.inputs[at], weight_format))
    has_bias = getattr(network.parts.part(view.layer), "has_bias", False)
    if has_bias and (change := snapshot.casts.change(view.layer, unit, "biases")):
        bias_format = network.formats[network.parts.field(view.layer, "biases").signal]
        rows.append(_weight_row("bias", change, 0, bias_format) | {"isBias": True})
    return rows


def _weight_row(name: str, change: WeightChange, place: int, signal_format: Format) -> Row:
    """Return the value at one `place` of a change: before, its update, and after."""
    return {
        "name": name,
        "before": None if change.before is None else _stored(change.before[place], signal_format),
        "update": _digits(change.update[place]),
        "after": _stored(change.after[place], signal_format),
        "mark": change.marks[place],
    }


def signal_rows(
    snapshot: ModelSnapshot, views: list[LayerView], units: list[int], x: np.ndarray
) -> list[Row]:
    """Return a row for each signal on the way of the raw sample `x` through one unit of each layer.

    The rows go forward through the layers up to the decision, and then back in the update.
    """
    network = snapshot.before
    layers = [LAST if view.layer == "units" else view.layer for view in views]
    found = {(False, "input"): _input_row(snapshot, views[0], x)}
    for depth in range(len(views)):
        for learning in False, True:
            for signal, row in _rows_of_unit(snapshot, views, units, depth, learning).items():
                found.setdefault((learning, signal), row)
    shown = {signal for _, signal in found}
    for signal in network.formats:  # Other units may have lost something in further signals.
        if signal not in shown and any(snapshot.counts[c][signal] for c in SHOWN_COUNTERS):
            found[True, signal] = {"cells": [], "byInput": False}

    def depth_of(signal: str) -> int:
        return 0 if signal == "input" else layers.index(layer_of(signal) or LAST)

    def place_in_step(key: tuple[bool, str]) -> tuple[bool, int]:
        learning, signal = key
        return learning, -depth_of(signal) if learning else depth_of(signal)

    rows, counted = [], set()
    for learning, signal in sorted(found, key=place_in_step):
        row = {"signal": signal, "learning": learning, "depth": depth_of(signal)}
        if signal not in counted:  # A signal may serve in both phases, and has one count for both.
            counts = {counter: snapshot.counts[counter][signal] for counter in SHOWN_COUNTERS}
            row |= {counter: count for counter, count in counts.items() if count}
            counted.add(signal)
        rows.append(row | found[learning, signal])
    return rows


def _input_row(snapshot: ModelSnapshot, view: LayerView, x: np.ndarray) -> Row:
    """Return what the first layer saw, with marks where the cast of the sample lost something."""
    network, step = snapshot.before, snapshot.step
    input_format = network.formats["input"]
    marks = np.full(len(step.seen), "", object)
    if isinstance(network.parts.inputs, InputUnits | ComplementCoding):
        [scaled] = network.blueprint.scaler(x[None])
        marks[: len(x)] = marks_of(scaled, input_format.decode(step.sample), input_format)
    cells = [_cell(step.seen[k], input_format, marks[k]) for k in view.inputs[:MOST_COLUMNS]]
    return {"cells": cells, "byInput": True}


def _rows_of_unit(
    snapshot: ModelSnapshot, views: list[LayerView], units: list[int], depth: int, learning: bool
) -> dict[str, Row]:
    """Return the row of each signal that the followed unit of one layer used in one phase."""
    view, idle = views[depth], idle_signals(snapshot.before.formats)
    by_signal: dict[str, list[ExactCast]] = {}
    for cast in snapshot.casts.of_unit(view.layer, units[depth], learning):
        signal = cast.term.signal
        is_sent_back = role_of(signal) == "share" and view is not views[-1]
        if signal not in idle and (not is_sent_back or units[depth + 1] in cast.units):
            by_signal.setdefault(signal, []).append(cast)
    rows = {
        signal: _cast_row(snapshot, view, _representative(casts, learning))
        for signal, casts in by_signal.items()
    }
    if learning:
        for field in "weights", "biases":
            if hasattr(snapshot.before.parts.part(view.layer), field):
                _mark_as_change(snapshot, view, units[depth], field, rows)
    return rows


def _mark_as_change(
    snapshot: ModelSnapshot, view: LayerView, unit: int, field: str, rows: dict[str, Row]
) -> None:
    """Give the row of a unit's new weights or bias the marks of its change, such as "lost"."""
    signal = snapshot.before.parts.field(view.layer, field).signal
    change = snapshot.casts.change(view.layer, unit, field) if signal in rows else None
    if change is not None:
        places = view.inputs[:MOST_COLUMNS] if field == "weights" else [0]
        signal_format = snapshot.before.formats[signal]
        cells = [_stored(change.after[k], signal_format, change.marks[k]) for k in places]
        rows[signal] = {"cells": cells, "byInput": field == "weights"}


def _representative(casts: list[ExactCast], learning: bool) -> ExactCast:
    """Return the cast that stands for a signal, if possible one that is the unit's own.

    Up to the decision that is the first cast. In the update it is the latest, and a row of values
    is preferred to a bias's single value.
    """
    own = [cast for cast in casts if cast.units] or casts
    if not learning:
        return own[0]
    return max(reversed(own), key=lambda cast: (cast.term.row, cast.codes.ndim))


def _cast_row(snapshot: ModelSnapshot, view: LayerView, cast: ExactCast) -> Row:
    """Return the first values of a cast. A running sum is shown by its final value."""
    signal_format = snapshot.before.formats[cast.term.signal]
    codes = np.ravel(cast.codes)
    if cast.term.operation == "sum":
        sums = np.atleast_2d(cast.codes)[:MOST_COLUMNS]
        marks = [snapshot.casts.sum_mark(cast.term.signal, running) for running in sums]
        return _row_of(sums[:, -1], signal_format, marks, by_input=False)
    width = snapshot.before.parts.part(view.layer).weights.shape[1]
    by_input = cast.codes.ndim > 0 and len(codes) == width
    by_input &= role_of(cast.term.signal) not in NOT_BY_INPUT
    places = (view.inputs if by_input else np.arange(len(codes)))[:MOST_COLUMNS]
    exact, stored = np.ravel(cast.exact)[places], signal_format.decode(codes[places])
    marks = marks_of(exact, stored, signal_format).tolist()
    return _row_of(codes[places], signal_format, marks, by_input)


def _row_of(codes: np.ndarray, signal_format: Format, marks: list[str], by_input: bool) -> Row:
    """Return the cells of a signal's row. They are `by_input` if each belongs to a drawn input."""
    cells = [_cell(code, signal_format, mark) for code, mark in zip(codes, marks, strict=True)]
    return {"cells": cells, "byInput": by_input}
