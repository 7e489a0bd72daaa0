"""The random number generators behind stochastic rounding.

Each generator has a state of 32 bits. A *draw* takes one step, and uses the top 16 bits of the new
state. Both generators can also *leap*, which is to work out many following states at once. So
vectorised code draws exactly the numbers that hardware draws one after the other.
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
_MODULUS = 2**32
_LONGEST_LEAP = 512


class Congruential:
    """A linear congruential generator, which takes one multiply-add for each draw.

    The constants are from Press et al., *Numerical Recipes*.
    """

    name = "congruential"
    recipe = f"state = {MULTIPLIER} * state + {INCREMENT} (mod 2^32)"

    def step(self, state: Any, xor: Callable[..., Any] = operator.xor) -> Any:
        """Return the next state. The arguments are those of `XorShift.step`."""
        return (state * MULTIPLIER + INCREMENT) % _MODULUS

    def leaps(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return ``a`` and ``c`` such that ``a[k] * state + c[k]`` lies k + 1 steps ahead."""
        powers = np.cumprod(np.r_[1, np.full(count, MULTIPLIER)], dtype=np.uint32)
        return powers[1:], np.cumsum(powers[:-1], dtype=np.uint32) * np.uint32(INCREMENT)

    def states(self, state: int, count: int) -> np.ndarray:
        """Return the `count` states that follow `state`."""
        multipliers, increments = self.leaps(count)
        return multipliers * np.uint32(state) + increments


class XorShift:
    """Marsaglia's xorshift32 (2003), a linear-feedback shift register that needs no multiplier."""

    name = "xorshift"
    recipe = "state ^= state << 13, state ^= state >> 17, state ^= state << 5 (in 32 bits)"

    def step(self, state: Any, xor: Callable[..., Any] = operator.xor) -> Any:
        """Return the next state.

        The state may be an integer, an array, or a symbolic value of an exported program. For the
        last of these, the caller supplies the function for `xor`.
        """
        state = xor(state, (state << 13) % _MODULUS)
        state = xor(state, state >> 17)
        return xor(state, (state << 5) % _MODULUS)

    @functools.cached_property
    def leaps(self) -> np.ndarray:
        """A table whose entry ``[bit, k]`` lies k + 1 steps after the state ``1 << bit``.

        The generator is linear. So the states that follow any state are the xor of the table's
        rows for the bits that are set in it.
        """
        states = [1 << np.arange(32, dtype=np.int64)]
        for _ in range(_LONGEST_LEAP):
            states.append(self.step(states[-1]))
        return np.array(states[1:], np.uint32).T.copy()

    def states(self, state: int, count: int) -> np.ndarray:
        """Return the `count` states that follow `state`."""
        following = np.empty(count, np.uint32)
        for first in range(0, count, _LONGEST_LEAP):
            set_bits = [bit for bit in range(32) if (state >> bit) & 1]
            block = np.bitwise_xor.reduce(self.leaps[set_bits, : count - first])
            following[first : first + _LONGEST_LEAP] = block
            state = int(block[-1])
        return following


CONGRUENTIAL, XORSHIFT = Congruential(), XorShift()
GENERATORS: dict[str, Congruential | XorShift] = {
    "stochastic": CONGRUENTIAL,
    "stochastic_lfsr": XORSHIFT,
}
"""The generator of each stochastic rounding mode."""


def first_state(seed: int, signal: str) -> int:
    """Return the state in which a signal's generator starts.

    It is never zero, because a shift register would stay at zero.
    """
    digest = hashlib.sha256(f"{seed}/{signal}".encode()).digest()
    return int.from_bytes(digest[:4], "big") or 1


def draw(mode: str, state: int, shape: tuple[int, ...]) -> tuple[np.ndarray, int]:
    """Return an array of draws, filled row by row, and the generator's state after them."""
    states = GENERATORS[mode].states(int(state), int(np.prod(shape)))
    draws = (states >> (32 - DRAW_BITS)).astype(np.int64).reshape(shape)
    last_state = int(states[-1]) if states.size else state
    return draws, last_state


def seeded_draws(mode: str, seed: int | None, shape: tuple[int, ...]) -> np.ndarray | int:
    """Return the draws for a cast outside any datapath, or 0 if the mode is not stochastic.

    Without a seed, the draws differ from call to call.
    """
    if mode not in GENERATORS:
        return 0
    if seed is None:
        seed = secrets.randbits(32)
    draws, _ = draw(mode, first_state(seed, ""), shape)
    return draws
