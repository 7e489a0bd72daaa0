import csv
import dataclasses
from fractions import Fraction

import numpy as np
import pytest
import slow
from hypothesis import given
from hypothesis import strategies as st
from strategies import formats
from support import REFERENCE

import neurosim as ns
from neurosim.formats.rounding import drop_bits

DETERMINISTIC = formats((1, 63), integer_bits=(-80, 140), roundings=tuple(slow.ROUND))


def test_casts_equal_ap_fixed():
    checked = 0
    with open(REFERENCE / "ap_fixed_vectors.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["note"] != "sat_sym_1bit"]
    for row in rows:
        a, b = (int(row[f"{name}_raw"] or 0) for name in "ab")
        fa, fb = (int(row[f"{n}_width"] or 0) - int(row[f"{n}_int_bits"] or 0) for n in "ab")
        if row["op"] in ("add", "sub"):
            frac = max(fa, fb)
            exact = (a << frac - fa) + (b << frac - fb) * (1 if row["op"] == "add" else -1)
        else:
            exact, frac = (a * b, fa + fb) if row["op"] == "mul" else (a, fa)
        kind = "ap_fixed" if row["out_signed"] == "1" else "ap_ufixed"
        fields = ",".join(row[k] for k in ("out_width", "out_int_bits", "rounding", "overflow"))
        if -(2**63) <= exact < 2**63 and not (
            kind == "ap_fixed" and fields.startswith("1,") and "SYM" in fields
        ):
            form = ns.parse_format(f"{kind}<{fields}>")
            assert form.cast([exact], frac).tolist() == [int(row["expected_raw"])], row
            if row["op"] == "quantise":
                assert form.encode(exact * 2.0**-frac) == int(row["expected_raw"]), row
            checked += 1
    assert checked == 5400  # The other rows' exact operands do not fit int64.


@given(DETERMINISTIC, st.lists(st.integers(-(2**63), 2**63 - 1), max_size=9), st.integers(-90, 160))
def test_cast_is_exact_whatever_the_shift(form, codes, frac):
    codes = [*codes, -(2**63), 2**63 - 1, 0, 1, -1]
    expected = [slow.encode(code * Fraction(2) ** -frac, form) for code in codes]
    assert form.cast(codes, frac).tolist() == expected


@given(DETERMINISTIC, st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=9))
def test_encode_is_exact_for_any_float(form, reals):
    reals = reals + [k * 2.0 ** -(form.frac_bits + 1) for k in (-5, -3, -1, 1, 3, 5)]
    assert form.encode(reals).tolist() == [slow.encode(real, form) for real in reals]


@given(formats((1, 63), integer_bits=(-9, 70)), st.booleans())
def test_a_format_reads_back_from_its_text(form, is_open):
    form = dataclasses.replace(form, frac_bits=None) if is_open else form
    assert ns.parse_format(str(form)) == form


def test_encode_keeps_the_shape_and_saturates_infinity():
    codes = ns.parse_format("s4/0").encode([[np.inf, -np.inf], [2.5, 2**62]])
    assert codes.dtype == np.int64
    assert codes.tolist() == [[7, -8], [2, 7]]


@pytest.mark.parametrize("mode", slow.NEXT_STATE)
def test_stochastic_rounding_is_seeded_and_unbiased(mode):
    form, values = ns.parse_format(f"s8/0:{mode}"), np.full((200, 64), -2.3)
    codes = form.encode(values, random_state=1)
    assert set(codes.ravel()) == {-3, -2}
    assert codes.mean() == pytest.approx(-2.3, abs=0.015)
    assert abs(codes.mean(axis=0) + 2.3).max() < 0.13  # Also for every 64th draw.
    assert (codes == form.encode(values, random_state=1)).all()
    assert (codes != form.encode(values, random_state=2)).any()


def test_xorshift_gives_the_sequence_of_its_paper():
    assert slow.xorshift(2463534242) == 723471715


@pytest.mark.parametrize("mode", slow.NEXT_STATE)
def test_successive_draws_are_independent(mode):
    ups = ns.parse_format(f"s8/0:{mode}").encode(np.full(40_000, 0.5), random_state=3)
    for lag in 1, 2, 16, 64:
        assert abs(np.corrcoef(ups[lag:], ups[:-lag])[0, 1]) < 0.02


@pytest.mark.parametrize("mode", slow.ROUND)
@pytest.mark.parametrize("count", [0, 1, 3, 62, 63, 70])
def test_integers_and_arrays_drop_their_bits_alike(mode, count):
    codes = [*range(-20, 21), -(2**63), 2**63 - 1, 2**61, -(2**61), 2**62]
    whole = ns.Fixed(64, frac_bits=0, rounding=mode)
    expected = [slow.encode(Fraction(code, 2**count), whole) for code in codes]
    assert [drop_bits(code, count, mode) for code in codes] == expected
    assert drop_bits(np.array(codes), count, mode).tolist() == expected
    assert drop_bits(np.array(codes), np.full(len(codes), count), mode).tolist() == expected


def test_a_negative_point():
    form = ns.parse_format(str(ns.Fixed(8, frac_bits=-2)))
    assert form.encode([22, 1000]).tolist() == [6, 127]
    assert ns.parse_format("s8/-2:floor").encode(22) == 5


def test_wrapping_does_not_clamp_first():
    assert ns.parse_format("s4/0:floor:wrap").cast([3 - 9, 3 + 9], 0).tolist() == [-6, -4]


@pytest.mark.parametrize("rounding", [*slow.ROUND, *slow.NEXT_STATE])
def test_rounding_leaves_an_exact_result_alone(rounding):
    assert ns.Fixed(32, frac_bits=16, rounding=rounding).cast(-(2**16) * 2**15, 32) == -32768


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("s8", ns.Fixed(8)),
        (" U8/8 ", ns.Fixed(8, frac_bits=8, signed=False)),
        ("s8/6:wrap", ns.Fixed(8, frac_bits=6, overflow="wrap")),
        ("ap_fixed<16, 4>", ns.Fixed(16, frac_bits=12, rounding="floor", overflow="wrap")),
        ("float32", ns.float32),
    ],
)
def test_spellings(text, form):
    assert ns.parse_format(text) == form


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: ns.parse_format("Q3.12"), "s16/12.*s15/12"),
        (lambda: ns.parse_format("s8/6:round"), "unknown rounding 'round'"),
        (lambda: ns.parse_format("ap_fixed<8,2,AP_RND,AP_WRAP_SM>"), "AP_WRAP_SM"),
        (lambda: ns.parse_format("eight"), "cannot read"),
        (lambda: ns.parse_format("e4m3:floor"), "a float cannot have the mode 'floor'"),
        (lambda: ns.Fixed(0), "bits"),
        (lambda: ns.Float(4, True), "mantissa_bits must be a whole number"),
        (lambda: ns.Fixed(64, signed=False), "1 to 63"),
        (lambda: ns.Fixed(8, frac_bits=1.5), "frac_bits"),
        (lambda: ns.Fixed(1, overflow="symmetric"), "symmetric"),
        (lambda: ns.Fixed(8).encode(1), "open"),
        (lambda: ns.Fixed(8, frac_bits=0).encode([np.nan]), "NaN"),
        (lambda: ns.Fixed(8, frac_bits=0).cast([0.5], 0), "integer codes"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(ValueError, match=message):
        attempt()


def test_formats_cannot_be_changed():
    with pytest.raises(dataclasses.FrozenInstanceError):
        ns.Fixed(8).bits = 9
