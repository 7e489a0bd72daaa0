"""Golden vectors: what a simulation of the user's hardware must show at every step."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from neurosim.io.memories import MANIFEST, VECTORS_FORMAT, Memory, hexadecimal
from neurosim.io.writing import atomic
from neurosim.learners import parameters
from neurosim.learners.online import OnlineLearner
from neurosim.network.network import Network
from neurosim.network.parts import Learned, Wire, roles
from neurosim.network.step import Step
from neurosim.numerics.fixed import Fixed

MOST_WORDS = 100_000_000
WHOLE_NUMBERS = ("labels", "counts", "fans")
"""The arrays of the state that are no signal's: the rest of those are working memory."""

Values = dict[tuple[str, Any], dict[int | None, np.ndarray]]
"""One step's codes, by the signal's name and the cast that gave them, and then by unit."""


def export_vectors(
    model: Any,
    X: ArrayLike,
    y: ArrayLike | None,
    folder: str | os.PathLike,
    *,
    epochs: int = 1,
    learn: bool = True,
    signals: Iterable[str] | None = None,
) -> list[Path]:
    """Write ``$readmemh`` files of a model's state, some inputs, and every signal at each step.

    Parameters
    ----------
    model : Learner
        Fitted, in fixed point; it is left unchanged. Fit it with ``epochs=0`` to start from
        untrained weights.
    X : array_like of shape (samples, features)
        The rows, in order.
    y : array_like of shape (samples,), or None
        Without labels, a classifier only predicts.
    folder : str or path-like
    epochs : int, default 1
        How many passes, each as `partial_fit` makes it without shuffling.
    learn : bool, default True
        If false, the steps only predict, as they always do for c-means and TRACED.
    signals : iterable of str, optional
        The expected signals to write; by default all.

    Returns
    -------
    list of Path
        The manifest, and the files that it lists.
    """
    check_is_fitted(model)
    if not model.network_.datapath.fixed:
        raise ValueError("golden vectors need a fixed-point model: give --precision (precision=)")
    folder, classes = Path(folder), getattr(model, "classes_", None)
    learn = learn and isinstance(model, OnlineLearner) and (classes is None or y is not None)
    network, samples, targets, rate = model.rehearsal(X, y if learn else None, learn)
    classes = network.blueprint.classes  # The rows may have brought new ones.
    steps = len(samples) * parameters.count("epochs", epochs)
    wanted = None if signals is None else {*([signals] if isinstance(signals, str) else signals)}
    _check_size(steps * (network.parts.units.weights.size if wanted is None else 1))
    start, constants = _start(network)
    run: list[Values] = []
    given: dict[str, list[Any]] = defaultdict(list)
    known, words = {"winner": None}, 0
    for step in _steps(network, samples, targets, rate, epochs):
        values = _values(step, network, learn)
        given["input"].append(step.sample)
        given["rate"] += [step.rate] * learn
        known |= dict.fromkeys(name for name, _ in values)
        run.append({k: v for k, v in values.items() if wanted is None or k[0] in wanted})
        words += sum(codes.size for units in run[-1].values() for codes in units.values())
        _check_size(words * steps // len(run))
    if unknown := sorted((wanted or set()) - set(known)):
        raise ValueError(f"unknown signal {unknown[0]!r}: the signals are {', '.join(known)}")
    stimuli = {n: Memory(np.array(v), network.formats[n]) for n, v in given.items() if v}
    if learn and classes is not None:
        stimuli["target"] = Memory.whole(np.tile(targets, epochs))
    groups = {"start": start, "given": stimuli, "expected": _expected(run, network)}
    manifest = {
        **{"format": VECTORS_FORMAT, "version": 1, "learner": type(model).__name__},
        **{"steps": steps, "learning": learn, "constants": constants},
        "classes": None if classes is None else list(map(str, classes)),
        "formats": {name: str(form) for name, form in network.formats.items()},
    }
    return _write(folder, manifest, groups)


def _check_size(words: int) -> None:
    if words > MOST_WORDS:
        raise ValueError(
            f"the vectors would pass the limit of {MOST_WORDS:,} words: give fewer rows or epochs, "
            "or choose some with --signal (signals=)"
        )


def _steps(network: Network, samples: Any, targets: Any, rate: Any, epochs: int) -> Iterator[Step]:
    for _ in range(epochs):
        network.start_pass(len(samples))
        for row in range(len(samples)):
            if targets is None:
                yield network.copy().advance(samples[row], None)
            else:
                yield network.advance(samples[row], int(targets[row]), rate)


def _start(network: Network) -> tuple[dict[str, Memory], dict[str, Any]]:
    """Return the arrays of the parts, and their single values with the generators' states."""
    memories, constants = {}, {}
    for part in network.parts:
        for field, value in part._asdict().items():
            role = roles(part).get(field)
            form = network.formats.get(role.signal.name) if role else None
            if isinstance(role, Wire) or (role and not form) or not np.size(value):
                continue
            if not np.ndim(value):
                constants[field] = np.asarray(value).item()
            elif isinstance(form, Fixed):
                memories[field] = Memory(value.copy(), form)
            elif field in WHOLE_NUMBERS:
                memories[field] = Memory.whole(value)
    for name in filter(network.datapath.is_stochastic, network.formats):
        constants[f"{name}_generator"] = int(network.datapath.signal(name)["state"])
    return memories, {name: value for name, value in constants.items() if np.isfinite(value)}


def _values(step: Step, network: Network, learned: bool) -> Values:
    values: Values = defaultdict(dict)
    state = [
        field for field in network.parts.fields(Learned) if field[2].signal.name in network.formats
    ]
    stored = {role.signal.name for _, _, role, codes in state if codes.size} - {"rate"}
    units = len(network.parts.units.weights)
    for lesson, casts in enumerate(step.casts):
        calls, seen, latest = Counter(cast.term for cast in casts), Counter[Any](), None
        for term, codes, unit in casts:
            # A cast without a row of its own is one of a series over all units, or follows its row.
            if unit is None and lesson and term.signal != "rate":
                unit = seen[term] if calls[term] == units else latest
            latest, seen[term] = unit, seen[term] + 1
            twice = lesson and term.signal in step.forward
            if not (lesson and term.signal in stored):
                values["lesson_" * twice + term.signal, term][unit] = np.ravel(codes)
        if not lesson:
            values["winner", None][None] = np.array([step.winner])
    for _, field, role, codes in state if learned else ():
        name = role.signal.name if role.signal.name in stored else field
        values[name, role] = {unit: np.ravel(row).copy() for unit, row in enumerate(codes)}
    return {key: by_unit for key, by_unit in values.items() if by_unit}


def _expected(run: list[Values], network: Network) -> dict[str, Memory]:
    """Lay each signal out by step, unit and index, masking what a step does not compute."""
    widths: dict[str, dict[Any, int]] = defaultdict(dict)
    units: Counter[str] = Counter()
    for values in sorted(run, key=len, reverse=True):  # The fullest step gives the order.
        for (name, source), by_unit in values.items():
            widths[name][source] = len(next(iter(by_unit.values())))
            units[name] = max(units[name], *(1 + (unit or 0) for unit in by_unit))
    _check_size(len(run) * sum(units[name] * sum(widths[name].values()) for name in widths))
    memories = {}
    for name, sources in widths.items():
        codes = np.ma.masked_all((len(run), units[name], sum(sources.values())), np.int64)
        ends = np.cumsum(list(sources.values()))
        for step, values in enumerate(run):
            for source, end in zip(sources, ends, strict=True):
                for unit, row in values.get((name, source), {}).items():
                    codes[step, unit or 0, end - len(row) : end] = row
        signal = getattr(next(iter(sources)), "signal", None)
        form: Any = signal and network.formats[getattr(signal, "name", signal)]
        memories[name] = Memory(codes, form) if form else Memory.whole(codes)
    return memories


def _write(
    folder: Path, manifest: dict[str, Any], groups: dict[str, dict[str, Memory]]
) -> list[Path]:
    index = folder / MANIFEST
    if index.exists() and VECTORS_FORMAT.encode() not in index.read_bytes()[:100]:
        raise ValueError(f"{index} is not from an earlier export: give another folder")
    paths = [index]
    with ExitStack() as stack:
        for group, memories in groups.items():
            manifest[group] = {}
            for name, (codes, form) in memories.items():
                paths.append(folder / f"{group}_{name}.mem")
                entry = {"file": paths[-1].name, "format": str(form), "bits": form.bits}
                manifest[group][name] = entry | {"shape": codes.shape}
                stack.enter_context(atomic(paths[-1])).write_bytes(hexadecimal(codes, form))
        stack.enter_context(atomic(index)).write_text(json.dumps(manifest, indent=1) + "\n")
    return paths
