"""Golden vectors: what a simulation of the user's hardware must show at every step."""

import json
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, nullcontext, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from rich.console import Console
from rich.filesize import decimal
from rich.progress import MofNCompleteColumn, Progress, TimeRemainingColumn
from sklearn.utils.validation import check_is_fitted

from neurosim.files import Kind, atomic, check, is_input
from neurosim.formats.fixed import Fixed
from neurosim.formats.names import LAST
from neurosim.hardware.vectors.readmemh import MANIFEST, VECTORS_FORMAT, Memory, digits, hexadecimal
from neurosim.hardware.vectors.trace import Trace, in_update, name_of, names_for
from neurosim.learners.online import OnlineLearner
from neurosim.network.listing import idle_signals
from neurosim.network.network import Network
from neurosim.network.step import Step
from neurosim.parts.fields import Role, Scratch, State, Wire
from neurosim.parts.format_roles import SigmoidTable
from neurosim.training import parameters
from neurosim.training.validation import takes_y

TRIAL_STEPS = 32
"""The size is stated after so many steps, which show the signals and their widths."""
SCALED_ROWS = 256

Groups = dict[str, dict[str, Memory]]


def export_vectors(
    model: Any,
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
        An earlier export in it is replaced as a whole.
    epochs : int, default 1
        How many passes, each as `partial_fit` makes it without shuffling.
    learn : bool, default True
        If false, the steps only predict, as they always do for c-means and TRACED.
    signals : iterable of str, optional
        The expected signals to write; by default all. As in ``precision=``, ``"weight"`` means that
        signal in every layer, and ``"hidden1.weight"`` or ``"last.weight"`` in one.
    progress : bool, default False
        Whether to state the size and then show a bar, on standard error.
    force : bool, default False
        Whether to replace files of the same names that are not from an earlier export.

    Returns
    -------
    list of Path
        The manifest, and the files that it lists.
    """
    check_is_fitted(model)
    if not model.network_.datapath.fixed:
        raise ValueError("golden vectors need a fixed-point model: give --precision (precision=)")
    folder, classes = Path(folder), getattr(model, "classes_", None)
    learn = learn and isinstance(model, OnlineLearner) and (y is not None or not takes_y(model))
    network, samples, targets, rate = model.prepare_replay(X, y if learn else None, learn)
    classes = network.blueprint.classes  # The rows may have brought new ones.
    steps = len(samples) * parameters.count("epochs", epochs)
    wanted = None if signals is None else {*([signals] if isinstance(signals, str) else signals)}
    earlier = _earlier(folder)
    kind = Kind("export", lambda path: path in earlier)
    check(folder / MANIFEST, kind, force)
    start, constants = _start(network)
    trace, run = (
        Trace(network, steps, learn, wanted),
        _steps(network, samples, targets, rate, epochs),
    )
    for step in islice(run, TRIAL_STEPS):
        trace.add(step)

    def groups() -> Groups:
        given = trace.given()
        if learn and classes is not None:
            given["target"] = Memory.whole(targets, epochs)
        return {"start": start, "given": given, "expected": trace.expected()}

    names = {group: list(memories) for group, memories in groups().items()}
    if steps > TRIAL_STEPS:  # A later step may bring the first update.
        later = [*network.formats, *map(in_update, network.formats)]
        names["expected"] += [name for name in later if wanted is None or wanted & names_for(name)]
    for group in names:
        for name in names[group]:
            check(_file(folder, group, name), kind, force)
    idle = idle_signals(network.formats)
    manifest = {
        **{"format": VECTORS_FORMAT, "version": 1, "learner": type(model).__name__},
        **{"steps": steps, "learning": learn, "constants": constants},
        "classes": None if classes is None else list(map(str, classes)),
        "formats": {name: str(form) for name, form in network.formats.items() if name not in idle},
    }
    if network.parts.hidden:
        manifest["layers"] = _layers(network, learn)
    columns = *Progress.get_default_columns()[:2], MofNCompleteColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=Console(stderr=True), disable=not progress)
    if progress:
        bar.console.print(_size(groups(), steps), highlight=False, soft_wrap=True)
    with bar if progress else nullcontext():
        line = bar.add_task("Steps", total=steps, completed=trace.taken)
        for step in run:
            trace.add(step)
            bar.advance(line)
        if unknown := sorted((wanted or set()) - set().union(*map(names_for, trace.names))):
            known = ", ".join(trace.names)
            raise ValueError(f"unknown signal {unknown[0]!r}: the signals are {known}")
        paths = _write(folder, manifest, groups(), bar, kind, force)
    # A testbench would take what is left of the earlier export for this model's.
    for path in earlier - {path.resolve() for path in paths}:
        if path.parent == folder.resolve() and not is_input(path):
            path.unlink(missing_ok=True)
    return paths


def _file(folder: Path, group: str, name: str) -> Path:
    return folder / f"{group}_{name}.mem"


def _earlier(folder: Path) -> set[Path]:
    """Return a folder's manifest if it is ours, and the files that are still as it lists them."""
    found = set()
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        index = folder / MANIFEST
        if (
            index.is_file()
            and (listed := json.loads(index.read_bytes()))["format"] == VECTORS_FORMAT
        ):
            found.add(index.resolve())
            for group in "start", "given", "expected":
                for name, entry in listed[group].items():
                    path = _file(folder, group, name)
                    size = _bytes(entry["shape"], entry["bits"])
                    if path.is_file() and not path.is_symlink() and path.stat().st_size == size:
                        found.add(path.resolve())
    return found


def _bytes(shape: Iterable[int], bits: int) -> int:
    return math.prod(shape) * (digits(bits) + 1)


def _size(groups: Groups, steps: int) -> str:
    """Say how large the files will be. Later steps may bring further units or signals."""
    memories = [memory for group in groups.values() for memory in group.values()]
    words = sum(math.prod(memory.shape) for memory in memories)
    size = sum(_bytes(memory.shape, memory.format.bits) for memory in memories)
    bound = "at least " * (steps > TRIAL_STEPS)
    return f"Writing {steps:,} step{'s' * (steps > 1)}: {bound}{words:,} words, {decimal(size)}."


def _steps(network: Network, samples: Any, targets: Any, rate: Any, epochs: int) -> Iterator[Step]:
    # Every prediction meets the generators in the same state.
    drawing = filter(network.datapath.is_stochastic, network.formats if targets is None else ())
    states = {name: network.datapath.signal(name)["state"] for name in drawing}
    for _ in range(epochs):
        network.start_pass(len(samples))
        for first in range(0, len(samples), SCALED_ROWS):
            for row, scaled in enumerate(samples[first : first + SCALED_ROWS], first):
                yield network.advance(
                    scaled, None if targets is None else targets[row].item(), rate
                )
                for name, state in states.items():
                    network.datapath.signal(name)["state"] = state


def _layers(network: Network, learn: bool) -> list[dict[str, Any]]:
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


def _start(network: Network) -> tuple[dict[str, Memory], dict[str, Any]]:
    """Return the arrays of the parts, and their single values with the generators' states."""
    memories, constants = {}, {}
    for held in network.parts.all_fields():
        name, field, value = name_of(held, network.parts), held.kind, held.value
        form = network.formats.get(field.signal.name) if isinstance(field, Role) else None
        unused = isinstance(field, Role) and not form
        if isinstance(field, SigmoidTable) and name != held.name:  # Not every hidden layer has one.
            unused = held.signal not in network.datapath.addresses
        if isinstance(field, Wire | Scratch) or unused or not np.size(value):
            continue
        if not np.ndim(value):
            constants[name] = np.asarray(value).item()
        elif isinstance(form, Fixed):
            memories[name] = Memory.of(value, form)
        elif value.dtype.kind in "iub" and value.size > (not field.per_unit):  # No lone counters.
            memories[name] = Memory.whole(value)
        elif type(field) is State and field.most:  # A counter that goes on from training.
            constants[name] = value.item()
    for name in filter(network.datapath.is_stochastic, network.formats):
        constants[f"{name}_generator"] = int(network.datapath.signal(name)["state"])
    return memories, {
        n: v for n, v in constants.items() if type(v) is not float or math.isfinite(v)
    }


def _write(
    folder: Path, manifest: dict[str, Any], groups: Groups, bar: Progress, kind: Kind, force: bool
) -> list[Path]:
    paths = [folder / MANIFEST]
    line = bar.add_task("Files", total=sum(map(len, groups.values())))
    with ExitStack() as stack:
        for group, memories in groups.items():
            manifest[group] = {}
            for name, (shape, form, blocks) in memories.items():
                paths.append(_file(folder, group, name))
                entry = {"file": paths[-1].name, "format": str(form), "bits": form.bits}
                manifest[group][name] = entry | {"shape": shape}
                with stack.enter_context(atomic(paths[-1], kind, force)).open("wb") as file:
                    for codes in blocks:
                        file.writelines(hexadecimal(codes, form))
                bar.advance(line)
        index = stack.enter_context(atomic(paths[0], kind, force))
        index.write_text(json.dumps(manifest, indent=1) + "\n")
    return paths
