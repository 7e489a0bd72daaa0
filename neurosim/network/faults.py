"""Faults in the memory that holds a network's weights."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from neurosim.formats.fixed import Fixed
from neurosim.formats.parse import Format
from neurosim.network.growth import with_rows
from neurosim.parts.fields import Field, UnitsInUse
from neurosim.parts.layers import Held, Place
from neurosim.parts.protocols import LayerWithBiases, Part

if TYPE_CHECKING:
    from neurosim.network.network import Network


class StuckBits(NamedTuple):
    """The stuck bits of one table of weights.

    Attributes
    ----------
    mask : ndarray of uint64
        For each weight, a word in which the stuck bits are set.
    ones : ndarray of uint64
        For each weight, a word in which the bits that are stuck at one are set.
    """

    mask: np.ndarray
    ones: np.ndarray

    def impose(self, table: Held, part: Part, word_format: Format) -> None:
        """Force the stuck bits of a table to their values.

        Units that were added after the faults have none. A dead unit, all of whose weights are
        stuck at zero, loses its bias too.
        """
        weights, rows = table.value, min(len(table.value), len(self.mask))
        words = to_words(weights[:rows], word_format) & ~self.mask[:rows] | self.ones[:rows]
        weights[:rows] = from_words(words, word_format)
        if table.name == "weights" and "biases" in part._fields:
            is_stuck_at_zero = (self.mask == 2**word_format.bits - 1) & (self.ones == 0)
            is_dead = is_stuck_at_zero.all(axis=1)
            cast(LayerWithBiases, part).biases[is_dead] = 0


def random_bits(
    shape: tuple[int, ...], bits: int, chance: float, random: np.random.RandomState
) -> np.ndarray:
    """Return words of some number of `bits`, in which each bit is set with some `chance`."""
    words = np.zeros(shape, np.uint64)
    for bit in range(bits):
        words |= (random.random_sample(shape) < chance).astype(np.uint64) << np.uint64(bit)
    return words


def to_words(stored: np.ndarray, word_format: Format) -> np.ndarray:
    """Return the bits of stored codes or floats, as uint64."""
    if not isinstance(word_format, Fixed):
        return word_format.to_words(stored)
    return stored.astype(np.int64).view(np.uint64) & np.uint64(2**word_format.bits - 1)


def from_words(words: np.ndarray, word_format: Format) -> np.ndarray:
    """Return the codes or floats that some words of bits stand for. This undoes `to_words`."""
    if not isinstance(word_format, Fixed):
        return word_format.from_words(words)
    codes = words.view(np.int64)
    if not word_format.signed:
        return codes
    unused_bits = 64 - word_format.bits
    sign_extended = (codes << unused_bits) >> unused_bits
    return np.maximum(sign_extended, word_format.min_code)  # A symmetric format lacks one code.


def inflict(
    network: Network,
    flipped: float,
    stuck: float,
    zeroed: Mapping[Place, np.ndarray],
    random: np.random.RandomState,
) -> None:
    """Give faults to every table of a network.

    Each bit is inverted with the chance `flipped`, and gets stuck with the chance `stuck`. For some
    tables, `zeroed` also selects weights whose bits all get stuck at zero.
    """
    for table in network.tables():
        weights, word_format = table.value, network.formats[table.signal]
        flips, mask, ones = (
            random_bits(weights.shape, word_format.bits, chance, random)
            for chance in (flipped, stuck, 0.5)
        )
        weights[:] = from_words(to_words(weights, word_format) ^ flips, word_format)
        ones &= mask
        if table.place in zeroed:
            mask[zeroed[table.place]], ones[zeroed[table.place]] = 2**word_format.bits - 1, 0
        if earlier := network.stuck.get(table.place):
            old_mask, old_ones = (with_rows(words, len(mask)) for words in earlier)
            mask, ones = mask | old_mask, ones & ~old_mask | old_ones
        if mask.any():
            network.stuck = network.stuck | {table.place: StuckBits(mask, ones)}
    network.impose_faults()


def remove_units(network: Network, units: np.ndarray) -> None:
    """Remove some units from a network, with their entries in every field, fault and device."""
    count, cut = len(network.parts.units.weights), {}
    for held in network.parts.fields(Field):
        if held.kind.per_unit and len(held.value):
            cut[held.place] = np.delete(held.value, units, axis=0)
        elif isinstance(held.kind, UnitsInUse):
            cut[held.place] = np.array([count - len(units)], np.int64)
    network.parts = network.parts.replaced(cut)
    # Copies of a network share these dicts, so they are replaced and not changed.
    stuck, devices = dict(network.stuck), dict(network.table_devices)
    for place in cut:
        if place in stuck:
            mask, ones = (np.delete(with_rows(words, count), units, 0) for words in stuck[place])
            stuck[place] = StuckBits(mask, ones)
        if place in devices:
            gains = np.delete(devices[place].gains, units, 0)
            devices[place] = devices[place]._replace(gains=gains)
    network.stuck, network.table_devices = stuck, devices
