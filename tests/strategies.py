"""Random formats and data for the property tests."""

import numpy as np
from hypothesis import strategies as st
from slow import NEXT_STATE, ROUND

import neurosim as ns

OVERFLOWS = ("saturate", "wrap", "symmetric", "zero")


@st.composite
def formats(draw, bits=(2, 32), integer_bits=(-2, 5), roundings=(*ROUND, *NEXT_STATE)):
    width = draw(st.integers(*bits))
    signed = draw(st.sampled_from([True, True, False]))
    return ns.Fixed(
        width,
        frac_bits=width - draw(st.integers(*integer_bits)),
        signed=signed,
        rounding=draw(st.sampled_from(list(roundings))),
        overflow=draw(st.sampled_from(OVERFLOWS if width > 1 else ["wrap", "saturate"])),
    )


@st.composite
def precisions(draw, stored, others, rate_bits=(5, 12)):
    """Name the stored signals and the rate, and any of the others; half the time all are narrow."""
    bits = draw(st.sampled_from([(2, 10), (2, 32)]))
    named = draw(st.sets(st.sampled_from(others), max_size=draw(st.sampled_from([1, 9]))))
    precision = {name: draw(formats(bits)) for name in (*stored, *sorted(named))}
    return precision | {"rate": draw(formats(rate_bits, integer_bits=(0, 2)))}


@st.composite
def problems(draw, low=-1.5, high=1.5):
    """Return a generator and some rows, on a grid that makes ties or off it, with their labels."""
    random = np.random.default_rng(draw(st.integers(0, 2**16)))
    width = draw(st.sampled_from([1, 2, 3, 5, 16, 17, 32, 37]))
    classes = draw(st.integers(2, 3))
    X = random.uniform(low, high, (draw(st.integers(classes, 8)), width))
    X = np.round(X * 8) / 8 if draw(st.booleans()) else X
    return random, X, random.permutation(len(X)) % classes


def assert_counts_equal(model, chip):
    counted = model.signals_.drop(columns="format").stack()
    assert {key: count for key, count in counted.items() if count} == dict(+chip.counts)
