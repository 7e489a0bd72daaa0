"""The generators behind stochastic rounding. Each has 32 bits of state, and draws the top 16.

Both can leap any number of steps at once, so vectorised code draws exactly what serial hardware
draws.
"""

import functools
import hashlib
import operator
import secrets
from collections.abc import Callable
from typing import Any

import numpy as np

DRAW_BITS = 16
MULTIPLIER, INCREMENT = 1664525, 1013904223
_WORD, _LEAP = 2**32, 512


class Congruential:
    """One multiply-add for each draw. The constants are from Press et al., *Numerical Recipes*."""

    name = "congruential"
    recipe = f"state = {MULTIPLIER} * state + {INCREMENT} (mod 2^32)"

    def step(self, state: Any, xor: Callable[..., Any] = operator.xor) -> Any:
        """Return the next state."""
        return (state * MULTIPLIER + INCREMENT) % _WORD

    def leaps(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return ``a`` and ``c`` such that ``a[k] * state + c[k]`` lies k + 1 steps ahead."""
        powers = np.cumprod(np.r_[1, np.full(count, MULTIPLIER)], dtype=np.uint32)
        return powers[1:], np.cumsum(powers[:-1], dtype=np.uint32) * np.uint32(INCREMENT)

    def states(self, state: int, count: int) -> np.ndarray:
        """Return so many states that follow one."""
        multipliers, increments = self.leaps(count)
        return multipliers * np.uint32(state) + increments


class XorShift:
    """Marsaglia's xorshift32 (2003), a linear-feedback shift register that needs no multiplier."""

    name = "xorshift"
    recipe = "state ^= state << 13, state ^= state >> 17, state ^= state << 5 (in 32 bits)"

    def step(self, state: Any, xor: Callable[..., Any] = operator.xor) -> Any:
        """Return the next state."""
        state = xor(state, (state << 13) % _WORD)
        state = xor(state, state >> 17)
        return xor(state, (state << 5) % _WORD)

    @functools.cached_property
    def leaps(self) -> np.ndarray:
        """For each bit of a state, its share of the following states, which are their xor."""
        shares = [1 << np.arange(32, dtype=np.int64)]
        for _ in range(_LEAP):
            shares.append(self.step(shares[-1]))
        return np.array(shares[1:], np.uint32).T.copy()

    def states(self, state: int, count: int) -> np.ndarray:
        """Return so many states that follow one."""
        found = np.empty(count, np.uint32)
        for first in range(0, count, _LEAP):
            shares = self.leaps[[bit for bit in range(32) if state >> bit & 1], : count - first]
            found[first : first + _LEAP] = block = np.bitwise_xor.reduce(shares)
            state = int(block[-1])
        return found


CONGRUENTIAL, XORSHIFT = Congruential(), XorShift()
GENERATORS: dict[str, Any] = {"stochastic": CONGRUENTIAL, "stochastic_lfsr": XORSHIFT}
"""The generator of each rounding mode that draws."""


def first_state(seed: int, signal: str) -> int:
    """Return the state from which a signal's own stream starts. A shift register stays at zero."""
    digest = hashlib.sha256(f"{seed}/{signal}".encode()).digest()
    return int.from_bytes(digest[:4], "big") or 1


def draw(mode: str, state: int, shape: tuple[int, ...]) -> tuple[np.ndarray, int]:
    """Return an array of draws, filled row by row, and the state after them."""
    states = GENERATORS[mode].states(int(state), int(np.prod(shape)))
    draws = (states >> (32 - DRAW_BITS)).astype(np.int64).reshape(shape)
    return draws, int(states[-1]) if states.size else state


def seeded_draws(mode: str, seed: int | None, shape: tuple[int, ...]) -> Any:
    """Return any draws for a cast outside a datapath; without a seed they differ each time."""
    if mode not in GENERATORS:
        return 0
    return draw(mode, first_state(secrets.randbits(32) if seed is None else seed, ""), shape)[0]
