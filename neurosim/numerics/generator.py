"""The generator behind stochastic rounding: one 32-bit multiply-add per draw.

    state = (1664525 * state + 1013904223) mod 2**32,   draw = state >> 16

The constants are those of Press et al., *Numerical Recipes*. A congruential generator can leap
any number of steps at once, so vectorised code draws exactly what serial hardware draws.
"""

import hashlib
import secrets

import numpy as np

MULTIPLIER = 1664525
INCREMENT = 1013904223
DRAW_BITS = 16


def first_state(seed: int, signal: str) -> int:
    """Return the state from which a signal's own stream starts."""
    digest = hashlib.sha256(f"{seed}/{signal}".encode()).digest()
    return int.from_bytes(digest[:4], "big")


def leaps(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return ``a`` and ``c`` such that ``a[k] * state + c[k]`` lies k + 1 steps ahead."""
    powers = np.cumprod(np.r_[1, np.full(count, MULTIPLIER)], dtype=np.uint32)
    return powers[1:], np.cumsum(powers[:-1], dtype=np.uint32) * np.uint32(INCREMENT)


def draw(state: int, shape: tuple[int, ...]) -> tuple[np.ndarray, int]:
    """Return an array of draws, filled row by row, and the state after them."""
    multipliers, increments = leaps(int(np.prod(shape)))
    states = multipliers * np.uint32(state) + increments
    draws = (states >> (32 - DRAW_BITS)).astype(np.int64).reshape(shape)
    return draws, int(states[-1]) if states.size else state


def seeded_draws(seed: int | None, shape: tuple[int, ...]) -> np.ndarray:
    """Return draws for a cast outside any datapath; without a seed they differ each time."""
    return draw(secrets.randbits(32) if seed is None else first_state(seed, ""), shape)[0]
