"""Writing golden vectors: the codes that a user's own hardware must show in every step."""

import json
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, nullcontext, suppress
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from rich.console import Console
from rich.filesize import decimal
from rich.progress import MofNCompleteColumn, Progress, TimeRemainingColumn
from sklearn.utils.validation import check_is_fitted

from neurosim.files import Kind, atomic, check, is_input
from neurosim.formats.fixed import Fixed
from neurosim.formats.names import LAST
from neurosim.hardware.vectors.readmemh import (
    MANIFEST,
    VECTORS_FORMAT,
    MemFile,
    digits,
    hexadecimal,
)
from neurosim.hardware.vectors.trace import Trace, in_update, name_of, names_for
from neurosim.learners.base import Learner
from neurosim.learners.online import OnlineLearner
from neurosim.network.listing import idle_signals
from neurosim.network.network import Network
from neurosim.network.scaling import Samples
from neurosim.network.step import Step
from neurosim.parts.fields import Role, Scratch, State, Wire
from neurosim.parts.format_roles import SigmoidTable
from neurosim.training import parameters
from neurosim.training.validation import takes_y

TRIAL_STEPS = 32
"""The files' size is stated after this many steps, which show the signals and their widths."""
SCALED_ROWS = 256
"""How many rows are scaled at a time."""

Groups = dict[str, dict[str, MemFile]]
"""The files of an export, by their group (start, given or expected) and then by their name."""


def export_vectors(
    model: Learner,
    X: ArrayLike,
    y: ArrayLike | None,
    folder: str | os.PathLike,
    *,
    epochs: int = 1,
    learn: bool = True,
    signals: Iterable[str] | None = None,
    progress: bool = False,
    force: bool = False,
) -> list[Path]:
    """Write golden vectors, against which you can check a simulation of your own hardware.

    They are ``$readmemh`` files with the model's starting state, the input of each step, and the
    codes of every signal in each step. `verify` compares a simulation with them.

    Parameters
    ----------
    model : Learner
        A fitted model in fixed point. It is left unchanged. To start from untrained weights, fit
        it with ``epochs=0``.
    X : array_like of shape (samples, features)
        The rows, which are taken in order, one in each step.
    y : array_like of shape (samples,), or None
        The labels or targets. Without them, a classifier only predicts.
    folder : str or path-like
        The folder for the files. An earlier export in it is replaced as a whole.
    epochs : int, default 1
        How many times to go through the rows, each time as `partial_fit` does without shuffling.
    learn : bool, default True
        Whether the steps learn. Fuzzy c-means and TRACED always only predict.
    signals : iterable of str, optional
        The signals whose expected codes are written. The default is all of them. As in
        ``precision=``, ``"weight"`` means that signal in every layer, and ``"hidden1.weight"`` or
        ``"last.weight"`` means it in one layer.
    progress : bool, default False
        Whether to state the size of the files and then show a progress bar, on standard error.
    force : bool, default False
        Whether to replace files of the same names that are not from an earlier export.

    Returns
    -------
    list of Path
        The path of the manifest, and then the paths of the files that it lists.
    """
    check_is_fitted(model)
    if not model.network_.datapath.fixed:
        raise ValueError("golden vectors need a fixed-point model: give --precision (precision=)")
    folder = Path(folder)
    learn = learn and isinstance(model, OnlineLearner) and (y is not None or not takes_y(model))
    network, samples, targets, rate = model.prepare_replay(X, y if learn else None, learn)
    classes = network.blueprint.classes  # The rows may have brought new ones.
    steps = len(samples) * parameters.count("epochs", epochs)
    if isinstance(signals, str):
        signals = [signals]
    wanted = None if signals is None else set(signals)
    earlier = _earlier_export(folder)
    kind = Kind("export", lambda path: path in earlier)
    check(folder / MANIFEST, kind, force)
    start, constants = _start(network)
    trace = Trace(network, steps, learn, wanted)
    run = _steps(network, samples, targets, rate, epochs)
    for step in islice(run, TRIAL_STEPS):
        trace.add(step)

    def groups() -> Groups:
        given = trace.given()
        if learn and classes is not None:
            given["target"] = MemFile.whole(targets, epochs)
        return {"start": start, "given": given, "expected": trace.expected()}

    # Find any file of the user's that is in the way now, and not after all the steps.
    names = {group: list(memories) for group, memories in groups().items()}
    if steps > TRIAL_STEPS:  # A later step may bring the first update.
        later = [*network.formats, *map(in_update, network.formats)]
        names["expected"] += [name for name in later if wanted is None or wanted & names_for(name)]
    for group in names:
        for name in names[group]:
            check(_file(folder, group, name), kind, force)
    manifest = _manifest(type(model).__name__, network, steps, learn, constants)
    columns = *Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=Console(stderr=True), disable=not progress)
    if progress:
        bar.console.print(_size_sentence(groups(), steps), highlight=False, soft_wrap=True)
    with bar if progress else nullcontext():
        line = bar.add_task("Steps", total=steps, completed=trace.taken)
        for step in run:
            trace.add(step)
            bar.advance(line)
        _check_signals(wanted or set(), trace)
        paths = _write(folder, manifest, groups(), bar, kind, force)
    # A testbench would take what is left of the earlier export for this model's.
    for path in earlier - {path.resolve() for path in paths}:
        if path.parent == folder.resolve() and not is_input(path):
            path.unlink(missing_ok=True)
    return paths


def _manifest(
    learner: str, network: Network, steps: int, learn: bool, constants: dict[str, object]
) -> dict[str, object]:
    """Return the entries of the manifest that describe the model and the run."""
    classes, idle = network.blueprint.classes, idle_signals(network.formats)
    manifest: dict[str, object] = {
        "format": VECTORS_FORMAT,
        "version": 1,
        "learner": learner,
        "steps": steps,
        "learning": learn,
        "constants": constants,
        "classes": None if classes is None else list(map(str, classes)),
        "formats": {name: str(each) for name, each in network.formats.items() if name not in idle},
    }
    if network.parts.hidden:
        manifest["layers"] = _layers(network, learn)
    return manifest


def _check_signals(wanted: set[str], trace: Trace) -> None:
    """Refuse a name in ``signals=`` that chose nothing in any step."""
    known = {name for signal in trace.names for name in names_for(signal)}
    if unknown := sorted(wanted - known):
        raise ValueError(f"unknown signal {unknown[0]!r}: the signals are {', '.join(trace.names)}")


def _file(folder: Path, group: str, name: str) -> Path:
    """Return the path of one file, such as ``expected_weight.mem``."""
    return folder / f"{group}_{name}.mem"


def _earlier_export(folder: Path) -> set[Path]:
    """Return the files of an earlier export: its manifest, and those that still match its list."""
    found = set()
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        index = folder / MANIFEST
        listed = json.loads(index.read_bytes()) if index.is_file() else {}
        if listed["format"] == VECTORS_FORMAT:
            found.add(index.resolve())
            for group in "start", "given", "expected":
                for name, entry in listed[group].items():
                    path = _file(folder, group, name)
                    size = _bytes(entry["shape"], entry["bits"])
                    if path.is_file() and not path.is_symlink() and path.stat().st_size == size:
                        found.add(path.resolve())
    return found


def _bytes(shape: Iterable[int], bits: int) -> int:
    """Return the size of a file with some shape, whose words have so many bits."""
    return math.prod(shape) * (digits(bits) + 1)


def _size_sentence(groups: Groups, steps: int) -> str:
    """Say how large the files will be. Later steps may bring further units or signals."""
    memories = [memory for group in groups.values() for memory in group.values()]
    words = sum(math.prod(memory.shape) for memory in memories)
    size = sum(_bytes(memory.shape, memory.format.bits) for memory in memories)
    bound = "at least " if steps > TRIAL_STEPS else ""
    noun = "step" if steps == 1 else "steps"
    return f"Writing {steps:,} {noun}: {bound}{words:,} words, {decimal(size)}."


def _steps(
    network: Network, samples: Samples, targets: np.ndarray | None, rate: float | None, epochs: int
) -> Iterator[Step]:
    """Take the network through the rows, and yield each step. Without targets, it only predicts."""
    datapath, generators = network.datapath, {}
    if targets is None:  # Every prediction must meet the generators in the same state.
        stochastic = filter(datapath.is_stochastic, network.formats)
        generators = {name: datapath.signal(name)["state"] for name in stochastic}
    for _ in range(epochs):
        network.start_pass(len(samples))
        for first in range(0, len(samples), SCALED_ROWS):
            for row, scaled in enumerate(samples[first : first + SCALED_ROWS], first):
                target = None if targets is None else targets[row].item()
                yield network.advance(scaled, target, rate)
                for name, state in generators.items():
                    network.datapath.signal(name)["state"] = state


def _layers(network: Network, learn: bool) -> list[dict[str, object]]:
    """Describe each layer of a network that has hidden ones, from the first to the last."""
    parts = network.parts
    return [
        {
            "name": parts.scope_of(name).layer or LAST,
            "inputs": layer.weights.shape[1],
            "units": len(layer.weights),
            "learns": learn and bool(getattr(layer, "learns", True)),
        }
        for name, layer in zip(parts.layer_names, parts.layers, strict=True)
    ]


def _start(network: Network) -> tuple[dict[str, MemFile], dict[str, object]]:
    """Return the files of the parts' arrays, and the manifest's constants, before any step."""
    memories, constants = {}, {}
    for held in network.parts.all_fields():
        name, field, value = name_of(held, network.parts), held.kind, held.value
        signal_format = network.formats.get(field.signal.name) if isinstance(field, Role) else None
        unused = isinstance(field, Role) and not signal_format
        if isinstance(field, SigmoidTable) and name != held.name:  # Not every hidden layer has one.
            unused = held.signal not in network.datapath.addresses
        if isinstance(field, Wire | Scratch) or unused or not np.size(value):
            continue
        if not np.ndim(value):
            constants[name] = np.asarray(value).item()
        elif isinstance(signal_format, Fixed):
            memories[name] = MemFile.of(value, signal_format)
        elif value.dtype.kind in "iub" and (field.per_unit or value.size > 1):  # No lone counters.
            memories[name] = MemFile.whole(value)
        elif type(field) is State and field.most:  # A counter that goes on from training.
            constants[name] = value.item()
    for name in filter(network.datapath.is_stochastic, network.formats):
        constants[f"{name}_generator"] = int(network.datapath.signal(name)["state"])
    return memories, {name: value for name, value in constants.items() if _fits_json(value)}


def _fits_json(value: object) -> bool:
    """Tell whether JSON can hold a constant, which it cannot for an infinite one."""
    return not isinstance(value, float) or math.isfinite(value)


def _write(
    folder: Path,
    manifest: dict[str, object],
    groups: Groups,
    bar: Progress,
    kind: Kind,
    force: bool,
) -> list[Path]:
    """Write all files or none, and list them in the manifest. Return their paths."""
    paths = [folder / MANIFEST]
    line = bar.add_task("Files", total=sum(map(len, groups.values())))
    with ExitStack() as stack:
        for group, memories in groups.items():
            listed: dict[str, object] = {}
            manifest[group] = listed
            for name, (shape, signal_format, blocks) in memories.items():
                paths.append(_file(folder, group, name))
                entry = {
                    "file": paths[-1].name,
                    "format": str(signal_format),
                    "bits": signal_format.bits,
                }
                listed[name] = entry | {"shape": shape}
                with stack.enter_context(atomic(paths[-1], kind, force)).open("wb") as file:
                    for codes in blocks:
                        file.writelines(hexadecimal(codes, signal_format))
                bar.advance(line)
        index = stack.enter_context(atomic(paths[0], kind, force))
        index.write_text(json.dumps(manifest, indent=1) + "\n")
    return paths
