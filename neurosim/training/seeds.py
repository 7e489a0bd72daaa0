"""Independent random generators for each purpose, such as shuffling, all from one seed."""

from numbers import Integral

import numpy as np
from sklearn.utils import check_random_state

from neurosim.training import parameters


def seed_of(random_state: object) -> int:
    """Return ``random_state`` if it is a whole number, or else draw a seed from it."""
    if isinstance(random_state, Integral):
        return parameters.count("random_state", random_state, least=0)
    return int(check_random_state(random_state).randint(2**31))


def generator(seed: int, purpose: str) -> np.random.RandomState:
    """Return the generator for one purpose. Its numbers are the same in every NumPy version."""
    return np.random.RandomState(bit_generator(seed, purpose))


def bit_generator(seed: int, purpose: str) -> np.random.PCG64:
    """Return the source of random bits behind `generator`."""
    return np.random.PCG64(np.array([*_words_of(seed), *purpose.encode()], np.uint32))


def _words_of(seed: int) -> list[int]:
    """Split a seed into 32-bit words, lowest first. NumPy would do the same, but more slowly."""
    return [(seed >> shift) & 0xFFFF_FFFF for shift in range(0, seed.bit_length() or 1, 32)]
