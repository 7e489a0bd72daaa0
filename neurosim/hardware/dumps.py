"""Taking what a device has learned back into Python, and a model's state out to a core."""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from neurosim.formats.generators import GENERATORS, XORSHIFT
from neurosim.hardware.built_in import BuiltIn, built_in, difference
from neurosim.hardware.c.saved_state import SavedState, sections
from neurosim.hardware.c.source import Source
from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.step import Program
from neurosim.hardware.program.values import bits_for
from neurosim.hardware.state import MemoryMap
from neurosim.network.growth import trim
from neurosim.parts.fields import Life, Role


class _Words(dict[int, int]):
    """The words of a state, which know what is built into the core that they are for."""

    core: BuiltIn


def state_words(
    model: Any, *, exported: Any = None, capacity: int | None = None, learn: bool = True
) -> dict[int, int]:
    """Return the word for each address of a core's state port, to load a model into it.

    Parameters
    ----------
    model : Learner
        It may differ from the one that was exported only in what the state port holds.
    exported : Learner, optional
        The model from which the core was made. Without it nothing can be checked, and a warning
        says so.
    capacity, learn
        As they were given to `export_verilog`.

    Returns
    -------
    dict of int to int

    Raises
    ------
    ValueError
        If the core cannot become the model, as it has other wiring, frozen layers, labels,
        constants, shapes or formats, or another scale or window.
    """
    if exported is None:
        warnings.warn(
            "These words suit only a core with this model's formats, scale, constants, wiring and "
            "frozen layers. Give exported=, the model from which the core was made, to have that "
            "checked.",
            stacklevel=2,
        )
        program = core = Program(model, capacity, learn, one_entry=True)
    else:
        core = Program(exported, capacity, learn, one_entry=True)
        program = Program(model, _room_for(model, core), learn, one_entry=True)
    words = _Words(MemoryMap(program).words())
    words.core = built_in(program)
    if core is not program and (cause := difference(built_in(core), words.core)):
        raise ValueError(
            f"the core cannot become this model, as they differ in {cause}, which the state port "
            "cannot change: export this model as a new core, or go on from the exported one with "
            "partial_fit"
        )
    return words


def _room_for(model: Any, core: Program) -> int | None:
    """Return the core's capacity, if the model has units that must fit into it."""
    check_is_fitted(model)
    if not (core.network.parts.grows and model.network_.parts.grows):
        return None
    units, room = len(model.network_.parts.units.weights), core.sizes["UNITS"].high
    if units > room:
        raise ValueError(f"the model has {units} categories, but the core has room for {room}")
    return room


def with_state(
    model: Any, dump: bytes | Mapping[int, int], *, capacity: int | None = None, learn: bool = True
) -> Any:
    """Return a copy of an exported model with the state that a device has reached.

    Parameters
    ----------
    model : Learner
        The one that was exported, with the same layers frozen. Saved bytes and the result of
        `state_words` tell which that is, but plain bytes and words from a port do not.
    dump : bytes or mapping of int to int
        The bytes that ``NAME_save`` wrote, the plain bytes of a ``NAME_state`` from a little-endian
        processor, or the word at each address of a core's state port.
    capacity, learn
        As they were given to the export.

    Returns
    -------
    Learner
        Fitted. It keeps its own learning rate, and `partial_fit` goes on from the device's state.
        An ART model keeps the device's room as ``capacity_``, for later exports and `state_words`.

    Raises
    ------
    ValueError
        If the dump is damaged, erased or of another model, or holds a value that this model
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
    for memory in program.state:
        (layer, name), codes = memory.origin, held[memory]
        if layer == "generator":
            network.datapath.signal(name)["state"] = codes.item()
        else:
            getattr(network.parts.part(layer), name)[...] = codes
    room = {"capacity_": len(network.parts.units.weights)} if network.parts.grows else {}
    trim(network)
    if not len(network.parts.units.weights) and len(model.network_.parts.units.weights):
        raise ValueError("the dump is not of this model: it has no units")
    if network.parts.grows:
        units = network.parts.units
        limit = max(model.network_.parts.units.limit, len(units.weights))
        network.parts = network.parts._replace(units=units._replace(limit=limit))
    network.parts = network.parts._replace(inputs=model.network_.parts.inputs)  # No delay line.
    network.blueprint = model.network_.blueprint
    twin = model.with_network(network.copy())
    vars(twin).update(room)
    return twin


def _check_codes(program: Program, memory: Storage, codes: np.ndarray) -> None:
    """Refuse codes that no run could have left in a memory, as compiled code checks no index."""
    low, high = _reach(program, memory)
    if (is_beyond := (codes < low) | (codes > high)).any():
        raise _beyond_range(memory, int(codes[is_beyond][0]), low, high)


def _reach(program: Program, memory: Storage) -> tuple[int, int]:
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
    return ValueError(
        f"the dump is not of this model: {memory.name} holds {code}, which is beyond its range "
        f"of {low} to {high}"
    )


def _from_words(program: Program, words: Mapping[int, int]) -> dict[Storage, np.ndarray]:
    if isinstance(words, _Words) and (cause := difference(built_in(program), words.core)):
        raise ValueError(f"the words are not of this model, as their core differs in {cause}")
    given, port = {}, MemoryMap(program)
    for memory in program.state:
        wanted = port.addresses(memory).ravel().tolist()
        if missing := [address for address in wanted if address not in words]:
            raise ValueError(f"the dump lacks address {missing[0]}, which is in {memory.name}")
        if odd := [each for each in wanted if not isinstance(words[each], int | np.integer)]:
            raise ValueError(f"the word at address {odd[0]} is {words[odd[0]]!r}, no whole number")
        given[memory] = [int(words[address]) for address in wanted]
    every = [word for own in given.values() for word in own]
    if len(every) > 1 and all(_is_all_ones(word, port.word_bits) for word in every):
        raise ValueError("every bit of the dump is set, as in a memory that has been erased")
    return {
        memory: np.array([_code(word, memory) for word in own], np.int64).reshape(memory.lengths)
        for memory, own in given.items()
    }


def _is_all_ones(word: int, fewest_bits: int = 0) -> bool:
    return word == -1 or (word & (word + 1) == 0 and word.bit_length() >= fewest_bits)


def _code(word: int, memory: Storage) -> int:
    """Return the code in a word, whose further bits may be zeros or copies of its sign."""
    bits = bits_for(memory.low, memory.high)
    above, code = divmod(word, 2**bits)
    if memory.low < 0 and code >> (bits - 1) and _is_all_ones(above):
        return code - 2**bits
    if above:
        raise _beyond_range(memory, word, memory.low, memory.high)
    return code


def _from_bytes(program: Program, dump: bytes | bytearray) -> dict[Storage, np.ndarray]:
    if set(dump) == {0xFF}:
        raise ValueError("every byte of the dump is 0xFF, as in a memory that has been erased")
    source = Source(program, "model")
    if (saved := SavedState(source)).is_meant_by(dump):
        return saved.read(dump)
    laid = sections(source, source.dumped)
    if not laid[-1].end <= len(dump) <= source.size:
        raise ValueError(
            f"the dump has {len(dump):,} bytes, but this model's state has {source.size:,}, and "
            "the bytes are not as its save function writes them"
        )
    return {section.member: section.read(dump) for section in laid}
