"""A stream of random numbers for each purpose, from one seed."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from neurosim.training import parameters


def seed_of(random_state: Any) -> int:
    """Return a given seed, or draw one."""
    if isinstance(random_state, Integral):
        return parameters.count("random_state", random_state, least=0)
    return int(check_random_state(random_state).randint(2**31))


def generator(seed: int, purpose: str) -> np.random.RandomState:
    """Return a stream of its own for one purpose, which NumPy keeps the same in every version."""
    return np.random.RandomState(bit_generator(seed, purpose))


def bit_generator(seed: int, purpose: str) -> np.random.PCG64:
    """Return the source of that stream."""
    return np.random.PCG64(np.array([*_words_of(seed), *purpose.encode()], np.uint32))


def _words_of(seed: int) -> list[int]:
    """Cut a seed up as NumPy would, only sooner."""
    return [seed >> shift & 2**32 - 1 for shift in range(0, seed.bit_length() or 1, 32)]
