"""Faults in the memory that holds a network's weights."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from neurosim.formats.fixed import Fixed
from neurosim.formats.parse import Format
from neurosim.network.growth import with_rows
from neurosim.parts.fields import Field, UnitsInUse
from neurosim.parts.layers import Held, Place


class StuckBits(NamedTuple):
    """For each word of the weights, which bits are stuck, and which of those at one."""

    mask: np.ndarray
    ones: np.ndarray

    def impose(self, table: Held, part: Any, form: Format) -> None:
        """Force the bits in place. A layer that has grown has sound words for its new units."""
        weights, rows = table.value, min(len(table.value), len(self.mask))
        words = to_words(weights[:rows], form) & ~self.mask[:rows] | self.ones[:rows]
        weights[:rows] = from_words(words, form)
        if table.name == "weights" and "biases" in part._fields:  # A dead unit loses its bias too.
            part.biases[((self.mask == 2**form.bits - 1) & (self.ones == 0)).all(axis=1)] = 0


def random_bits(
    shape: tuple[int, ...], bits: int, chance: float, random: np.random.RandomState
) -> np.ndarray:
    """Return words in which each of so many bits is set with some chance."""
    words = np.zeros(shape, np.uint64)
    for bit in range(bits):
        words |= (random.random_sample(shape) < chance).astype(np.uint64) << np.uint64(bit)
    return words


def to_words(stored: np.ndarray, form: Format) -> np.ndarray:
    """Return the bits of stored codes or floats, as uint64."""
    if not isinstance(form, Fixed):
        return form.to_words(stored)
    return stored.astype(np.int64).view(np.uint64) & np.uint64(2**form.bits - 1)


def from_words(words: np.ndarray, form: Format) -> np.ndarray:
    """Return the codes or floats that some bits hold."""
    if not isinstance(form, Fixed):
        return form.from_words(words)
    codes, spare = words.view(np.int64), 64 - form.bits
    return np.maximum(codes << spare >> spare, form.min_code) if form.signed else codes


def inflict(
    network: Any,
    flipped: float,
    stuck: float,
    zeroed: Mapping[Place, np.ndarray],
    random: np.random.RandomState,
) -> None:
    """Flip and stick bits of every table with some chances, and stick the `zeroed` words."""
    for table in network.tables():
        weights, form = table.value, network.formats[table.signal]
        flips, mask, ones = (
            random_bits(weights.shape, form.bits, chance, random)
            for chance in (flipped, stuck, 0.5)
        )
        weights[:] = from_words(to_words(weights, form) ^ flips, form)
        ones &= mask
        if table.place in zeroed:
            mask[zeroed[table.place]], ones[zeroed[table.place]] = 2**form.bits - 1, 0
        if earlier := network.stuck.get(table.place):
            old_mask, old_ones = (with_rows(words, len(mask)) for words in earlier)
            mask, ones = mask | old_mask, ones & ~old_mask | old_ones
        if mask.any():
            network.stuck = network.stuck | {table.place: StuckBits(mask, ones)}
    network.impose_faults()


def remove_units(network: Any, units: np.ndarray) -> None:
    """Take some units out of each field that has an entry for them."""
    count, cut = len(network.parts.units.weights), {}
    for layer, name, field, array in network.parts.fields(Field):
        if field.per_unit and len(array):
            cut[layer, name] = np.delete(array, units, axis=0)
        elif isinstance(field, UnitsInUse):
            cut[layer, name] = np.array([count - len(units)], np.int64)
    network.parts = network.parts.replaced(cut)
    network.stuck = {
        place: StuckBits(*(np.delete(with_rows(words, count), units, 0) for words in stuck))
        if place in cut
        else stuck
        for place, stuck in network.stuck.items()
    }
    network.table_devices = {
        place: device._replace(gains=np.delete(device.gains, units, 0)) if place in cut else device
        for place, device in network.table_devices.items()
    }
