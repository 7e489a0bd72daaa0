"""Shuffling the samples of each epoch in compiled code.

The order is exactly the one that NumPy's ``RandomState(PCG64(seed)).permutation`` gives, which is
Fisher and Yates's shuffle on masked draws of O'Neill's generator PCG64. Calling NumPy instead would
add a third to the time of a short step, and would need the GIL in every epoch.

The generator is kept in a *shuffler* of six 64-bit words: the high and low halves of its state, the
high and low halves of its increment, whether half of a draw is left over, and that half.
"""

from typing import Any

import numpy as np

from neurosim.jit.inlining import outlined
from neurosim.jit.primitives import high_product

_MULTIPLIER_HIGH, _MULTIPLIER_LOW = np.uint64(0x2360ED051FC65DA4), np.uint64(0x4385DF649FCCF645)


def shuffler_from(state: dict[str, Any]) -> np.ndarray:
    """Return the shuffler for the ``state`` of NumPy's PCG64."""
    high, low = divmod(state["state"]["state"], 2**64)
    step_high, step_low = divmod(state["state"]["inc"], 2**64)
    words = high, low, step_high, step_low, state["has_uint32"], state["uinteger"]
    return np.array(words, np.uint64)


def state_of(shuffler: np.ndarray) -> dict[str, Any]:
    """Return the ``state`` of NumPy's PCG64 for a shuffler."""
    high, low, step_high, step_low, has_spare, spare = shuffler.tolist()
    state = {"state": high << 64 | low, "inc": step_high << 64 | step_low}
    return {"bit_generator": "PCG64", "state": state, "has_uint32": has_spare, "uinteger": spare}


@outlined
def shuffle(order: np.ndarray, shuffler: np.ndarray) -> None:
    """Fill `order` with a new permutation, and advance the `shuffler`."""
    high, low, has_spare, spare = shuffler[0], shuffler[1], shuffler[4] != 0, shuffler[5]
    step_high, step_low, mask = shuffler[2], shuffler[3], 0
    for position in range(len(order)):
        order[position] = position
    last = len(order) - 1
    while mask < last:  # A draw is masked to the fewest bits that can hold `last`.
        mask = 2 * mask + 1
    while last > 0:
        while last > mask >> 1:
            draw = spare
            if not has_spare:
                # Advance the 128-bit state. Its 64-bit output serves for two draws of 32 bits.
                high = high * _MULTIPLIER_LOW + low * _MULTIPLIER_HIGH
                high += high_product(low, _MULTIPLIER_LOW) + step_high
                low = low * _MULTIPLIER_LOW + step_low
                high += np.uint64(low < step_low)
                mixed, turn = high ^ low, high >> np.uint64(58)
                draw = mixed >> turn | mixed << (np.uint64(64) - turn & np.uint64(63))
                spare = draw >> np.uint64(32)
            has_spare, chosen = not has_spare, int(np.int64(draw)) & mask
            # A draw beyond the range swaps nothing, which is quicker than a branch on it.
            here, there = np.uint64(last), np.uint64(chosen if chosen < last else last)
            order[here], order[there] = order[there], order[here]
            last -= chosen <= last
        mask >>= 1
    shuffler[0], shuffler[1], shuffler[4], shuffler[5] = high, low, has_spare, spare
