"""The LMS filter on a million samples, beside Arm's C in Q15 and padasip in float."""

from functools import partial

import numpy as np
from timing import Row, peer_module, race, same

import neurosim as ns

SAMPLES, RATE = 2**20, 2**-7
Q15 = dict.fromkeys(["input", "target", "weight", "rate"], "s16/15")
Q15 |= dict.fromkeys(["error", "gain"], "s16/15:floor:wrap")
Q15 |= {"output": "s16/15:floor", "update": "s17/15:floor"}


def echo(taps, samples):
    """Return the codes of a signal and of its echo."""
    random = np.random.default_rng(taps)
    signal, path = random.integers(-8000, 8000, samples), random.normal(0, 0.5 / taps**0.5, taps)
    return np.int16(signal), np.int16(np.convolve(signal, path)[:samples])


def ours(signal, target, taps, precision):
    reals, wanted = signal / 2**15, target / 2**15
    given = dict(learning_rate=RATE, fit_intercept=False, precision=precision)
    return lambda: ns.LMS(**given).filter(ns.delay_line(reals, taps), wanted)


def against_arm(taps, faster):
    dsp, (signal, target) = peer_module("cmsisdsp"), echo(taps, SAMPLES)

    def arm():
        state, zeros = dsp.arm_lms_instance_q15(), partial(np.zeros, dtype=np.int16)
        dsp.arm_lms_init_q15(state, taps, zeros(taps), zeros(taps + SAMPLES), int(RATE * 2**15), 0)
        return dsp.arm_lms_q15(state, signal, target, zeros(SAMPLES))

    peer, own = race({"CMSIS-DSP": arm, "Q15": ours(signal, target, taps, Q15)}).values()
    yield Row(own, peer, same(own.result * 2**15, peer.result, "codes"), faster=faster)


def against_padasip(taps):
    peer_filter, (signal, target) = (
        peer_module("padasip").filters.FilterLMS,
        echo(taps, SAMPLES // 8),
    )
    rows = ns.delay_line(signal / 2**15, taps)

    def padasip():
        return peer_filter(taps, mu=RATE, w="zeros").run(target / 2**15, rows)[0]

    peer, own = race({"padasip": padasip, "float64": ours(signal, target, taps, None)}).values()
    yield Row(own, peer, same(own.result, peer.result, "outputs", 1e-9), faster=50)


FASTER = {16: 1, 64: 2, 256: 3}
CONTESTS = {f"lms-{taps}-arm": partial(against_arm, taps, FASTER[taps]) for taps in FASTER}
CONTESTS |= {f"lms-{taps}-padasip": partial(against_padasip, taps) for taps in FASTER}
