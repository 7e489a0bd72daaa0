"""Taking what a device has learned back into Python, and a model's state out to a core."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from neurosim.hardware.c.saved_state import SavedState, sections
from neurosim.hardware.c.source import Source
from neurosim.hardware.program.statements import Storage
from neurosim.hardware.program.step import Program
from neurosim.hardware.program.values import bits_for
from neurosim.hardware.state import MemoryMap
from neurosim.network.growth import trim


def state_words(model: Any, *, capacity: int | None = None, learn: bool = True) -> dict[int, int]:
    """Return the word for each address of a core's state port, to load a model into it.

    Parameters
    ----------
    model : Learner
        With the shapes, the formats and any frozen layers of the one that was exported.
    capacity, learn
        As they were given to `export_verilog`.

    Returns
    -------
    dict of int to int
    """
    return MemoryMap(Program(model, capacity, learn, one_entry=True)).words()


def with_state(
    model: Any, dump: bytes | Mapping[int, int], *, capacity: int | None = None, learn: bool = True
) -> Any:
    """Return a copy of an exported model with the state that a device has reached.

    Parameters
    ----------
    model : Learner
        The one that was exported, with the same layers frozen.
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
    """
    if not isinstance(dump, bytes | bytearray | Mapping):
        raise ValueError("dump must be bytes, or a mapping of addresses to words")
    program = Program(model, capacity, learn, one_entry=isinstance(dump, Mapping))
    held = _from_words(program, dump) if isinstance(dump, Mapping) else _from_bytes(program, dump)
    network = program.network
    for memory in program.state:
        (layer, name), codes = memory.origin, held[memory]
        if codes.min() < memory.low or codes.max() > memory.high:
            raise ValueError(
                f"the dump is not of this model: {memory.name} holds values beyond its range"
            )
        if layer == "generator":
            network.datapath.signal(name)["state"] = codes.item()
        else:
            getattr(network.parts.part(layer), name)[...] = codes
    room = {"capacity_": len(network.parts.units.weights)} if network.parts.grows else {}
    trim(network)
    if not len(network.parts.units.weights):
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


def _from_words(program: Program, words: Mapping[int, int]) -> dict[Storage, np.ndarray]:
    held, addresses = {}, MemoryMap(program).addresses
    for memory in program.state:
        wanted = addresses(memory).ravel().tolist()
        if missing := [address for address in wanted if address not in words]:
            raise ValueError(f"the dump lacks address {missing[0]}, which is in {memory.name}")
        size = 2 ** bits_for(memory.low, memory.high)
        offset = size // 2 * (memory.low < 0)
        codes = [(int(words[address]) + offset) % size - offset for address in wanted]
        held[memory] = np.array(codes, np.int64).reshape(memory.lengths)
    return held


def _from_bytes(program: Program, dump: bytes | bytearray) -> dict[Storage, np.ndarray]:
    if set(dump) == {0xFF}:
        raise ValueError("every byte of the dump is 0xFF, as in a memory that has been erased")
    source = Source(program, "model")
    if (saved := SavedState(source)).is_meant_by(dump):
        return saved.read(dump)
    if not source.unpadded_size <= len(dump) <= source.size:
        raise ValueError(
            f"the dump has {len(dump):,} bytes, but this model's state has {source.size:,}, and "
            "the bytes are not as its save function writes them"
        )
    return {section.member: section.read(dump) for section in sections(source, source.layout)}
