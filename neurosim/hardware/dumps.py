"""Moving learned state between Python and a device.

A *dump* is the state that a device has reached, as bytes from firmware or as words from a Verilog
core's state port. `with_state` reads a dump into a model, and `state_words` goes the other way.
"""

import math
import warnings
from collections.abc import Mapping
from typing import TypeVar, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from neurosim.formats.generators import GENERATORS, XORSHIFT
from neurosim.hardware.built_in import BuiltIn, built_in, difference
from neurosim.hardware.c.layout import StateLayout
from neurosim.hardware.c.saved_state import SavedState, sections
from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.step import Program
from neurosim.hardware.program.values import bits_for
from neurosim.hardware.state import MemoryMap
from neurosim.learners.base import Learner
from neurosim.network.growth import trim
from neurosim.network.network import Network
from neurosim.parts.fields import Life, Role
from neurosim.parts.protocols import Growing

LearnerT = TypeVar("LearnerT", bound=Learner)


class _Words(dict[int, int]):
    """The result of `state_words`. It remembers its core, so that `with_state` can check it."""

    core: BuiltIn


def state_words(
    model: Learner,
    *,
    exported: Learner | None = None,
    capacity: int | None = None,
    learn: bool = True,
) -> dict[int, int]:
    """Return the words that load a model into a Verilog core through its state port.

    Parameters
    ----------
    model : Learner
        The fitted model to load. It may differ from the exported model only in what learning
        changes, such as the weights.
    exported : Learner, optional
        The model from which the core was made. Without it, nothing checks that `model` suits the
        core, and a warning says so.
    capacity : int, optional
        The same `capacity` that was given to `export_verilog`.
    learn : bool, default True
        The same `learn` that was given to `export_verilog`.

    Returns
    -------
    dict of int to int
        The word to write to each address of the state port.

    Raises
    ------
    ValueError
        If the two models differ in something that is built into the core: the wiring, frozen
        layers, labels, constants, shapes, formats, scale or window.
    """
    if exported is None:
        warnings.warn(
            "These words suit only a core with this model's formats, scale, constants, wiring and "
            "frozen layers. Give exported=, the model from which the core was made, so that "
            "state_words can check this.",
            stacklevel=2,
        )
        program = core = Program(model, capacity, learn, one_entry=True)
    else:
        core = Program(exported, capacity, learn, one_entry=True)
        program = Program(model, _room_for(model, core), learn, one_entry=True)
    words = _Words(MemoryMap(program).words())
    words.core = built_in(program)
    cause = None if exported is None else difference(built_in(core), words.core)
    if cause:
        raise ValueError(
            f"the core cannot become this model, as they differ in {cause}, which the state port "
            "cannot change: export this model as a new core, or go on from the exported one with "
            "partial_fit"
        )
    return words


def _room_for(model: Learner, core: Program) -> int | None:
    """Return the core's capacity for an ART model, which must fit it. Other models have none."""
    check_is_fitted(model)
    if not (core.network.parts.grows and model.network_.parts.grows):
        return None
    units, room = len(model.network_.parts.units.weights), core.sizes["UNITS"].high
    if units > room:
        raise ValueError(
            f"the model has {units} categories, but the core has room for {room}: export a new "
            "core with a greater capacity"
        )
    return room


def with_state(
    model: LearnerT,
    dump: bytes | Mapping[int, int],
    *,
    capacity: int | None = None,
    learn: bool = True,
) -> LearnerT:
    """Return a copy of an exported model with the state that a device has reached.

    Parameters
    ----------
    model : Learner
        The model that was exported, with the same layers frozen. A wrong model is noticed for
        bytes from ``NAME_save`` and for the result of `state_words`, but not for other dumps.
    dump : bytes or mapping of int to int
        The device's state: the bytes that ``NAME_save`` wrote, the plain bytes of a ``NAME_state``
        from a little-endian processor, or the word at each address of a core's state port.
    capacity : int, optional
        The same `capacity` that was given to the export.
    learn : bool, default True
        The same `learn` that was given to the export.

    Returns
    -------
    Learner
        A fitted model, whose `partial_fit` goes on from the device's state. It keeps the learning
        rate of `model`, and not the device's. An ART model keeps the device's capacity as
        ``capacity_``, for later exports and for `state_words`.

    Raises
    ------
    ValueError
        If the dump is damaged, erased or from another model, or holds a value that this model
        could never reach.
    """
    if not isinstance(dump, bytes | bytearray | Mapping):
        raise ValueError("dump must be bytes, or a mapping of addresses to words")
    program = Program(model, capacity, learn, one_entry=isinstance(dump, Mapping))
    held = _from_words(program, dump) if isinstance(dump, Mapping) else _from_bytes(program, dump)
    for memory, codes in held.items():
        if memory.life is Life.STATE:  # Working memory may hold anything.
            _check_codes(program, memory, codes)
    network = program.network
    _fill(program, held)
    device_capacity = len(network.parts.units.weights)
    _undo_export(network, model.network_)
    restored = model.with_network(network.copy())
    if network.parts.grows:
        restored.capacity_ = device_capacity
    return restored


def _fill(program: Program, held: Mapping[Storage, np.ndarray]) -> None:
    """Write the codes of each memory of the state into the program's network."""
    network = program.network
    for memory in program.state:
        (layer, name), codes = memory.origin, held[memory]
        if layer == "generator":
            network.datapath.signal(name)["state"] = codes.item()
        else:
            getattr(network.parts.part(layer), name)[...] = codes


def _undo_export(network: Network, original: Network) -> None:
    """Take out of a program's network what only hardware has: spare units and a delay line."""
    trim(network)
    if not len(network.parts.units.weights) and len(original.parts.units.weights):
        raise ValueError("the dump is not of this model: it has no units")
    if network.parts.grows:
        units = network.parts.units
        limit = max(cast(Growing, original.parts.units).limit, len(units.weights))
        network.parts = network.parts._replace(units=units._replace(limit=limit))
    network.parts = network.parts._replace(inputs=original.parts.inputs)
    network.blueprint = original.blueprint


def _check_codes(program: Program, memory: Storage, codes: np.ndarray) -> None:
    """Refuse codes that no run could have left in a memory.

    Compiled code checks no index, so a wild label or count would make it read outside an array.
    """
    low, high = _reachable_range(program, memory)
    is_beyond = (codes < low) | (codes > high)
    if is_beyond.any():
        raise _beyond_range(memory, int(codes[is_beyond][0]), low, high)


def _reachable_range(program: Program, memory: Storage) -> tuple[int, int]:
    """Return the least and the greatest code that a memory can come to hold."""
    if memory not in program.state:
        return memory.low, memory.high
    layer, name = memory.origin
    if layer == "generator":  # A shift register never reaches zero, and would stay there.
        is_register = GENERATORS[program.formats[name].rounding] is XORSHIFT
        return int(is_register), memory.high
    kind = program.network.parts.field(layer, name).kind
    if not (isinstance(kind, Role) and kind.within):
        return memory.low, memory.high
    point = program.formats[memory.signal].point
    low, high = (math.ldexp(end, point) for end in kind.within)
    # Faults may have put the exported values beyond those bounds.
    low = min(math.floor(low), int(np.min(memory.start)))
    high = max(math.ceil(high), int(np.max(memory.start)))
    return max(low, memory.low), min(high, memory.high)


def _beyond_range(memory: Storage, code: int, low: int, high: int) -> ValueError:
    """Return the error for a code that lies outside its memory's range."""
    return ValueError(
        f"the dump is not of this model: {memory.name} holds {code}, which is beyond its range "
        f"of {low} to {high}"
    )


def _from_words(program: Program, words: Mapping[int, int]) -> dict[Storage, np.ndarray]:
    """Return the codes of each memory of the state, from the words of a core's state port."""
    cause = difference(built_in(program), words.core) if isinstance(words, _Words) else None
    if cause:
        raise ValueError(f"the words are not of this model, as their core differs in {cause}")
    port = MemoryMap(program)
    given = {memory: _words_of(memory, port, words) for memory in program.state}
    every_word = [word for own in given.values() for word in own]
    if len(every_word) > 1 and all(_is_all_ones(word, port.word_bits) for word in every_word):
        raise ValueError("every bit of the dump is set, as in a memory that has been erased")
    return {
        memory: np.array([_code(word, memory) for word in own], np.int64).reshape(memory.lengths)
        for memory, own in given.items()
    }


def _words_of(memory: Storage, port: MemoryMap, words: Mapping[int, int]) -> list[int]:
    """Return the word of each element of one memory. All must be there, as whole numbers."""
    found = []
    for address in port.addresses(memory).ravel().tolist():
        if address not in words:
            raise ValueError(f"the dump lacks address {address}, which is in {memory.name}")
        if not isinstance(words[address], int | np.integer):
            raise ValueError(
                f"the word at address {address} must be a whole number, not {words[address]!r}"
            )
        found.append(int(words[address]))
    return found


def _is_all_ones(word: int, fewest_bits: int = 0) -> bool:
    """Tell whether a word is -1, or a run of at least `fewest_bits` ones."""
    return word == -1 or (word & (word + 1) == 0 and word.bit_length() >= fewest_bits)


def _code(word: int, memory: Storage) -> int:
    """Return the code in a word. Bits above the code may be zeros, or copies of its sign."""
    bits = bits_for(memory.low, memory.high)
    above, code = divmod(word, 2**bits)
    if memory.low < 0 and code >> (bits - 1) and _is_all_ones(above):
        return code - 2**bits
    if above:
        raise _beyond_range(memory, word, memory.low, memory.high)
    return code


def _from_bytes(program: Program, dump: bytes | bytearray) -> dict[Storage, np.ndarray]:
    """Return the codes of each member of the state, from saved bytes or from a plain dump."""
    if set(dump) == {0xFF}:
        raise ValueError("every byte of the dump is 0xFF, as in a memory that has been erased")
    layout = StateLayout(program)
    saved = SavedState(layout)
    if saved.recognises(dump):
        return saved.read(dump)
    placed = sections(layout, layout.dumped)
    if not placed[-1].end <= len(dump) <= layout.size:
        raise ValueError(
            f"the dump has {len(dump):,} bytes, but this model's save function writes "
            f"{saved.size:,}, and its state has {layout.size:,}: check that the dump is whole, and "
            "give the model, capacity and learn that were exported"
        )
    return {section.member: section.read(dump) for section in placed}
