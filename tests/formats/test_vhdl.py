"""The report's VHDL gives the simulator's codes."""

import itertools
import subprocess

import numpy as np
import pytest
from support import needs

import neurosim as ns
from neurosim.formats.vendors import spellings, vhdl_expressions

BENCH = """
library ieee;
use ieee.std_logic_1164.all, ieee.numeric_std.all, ieee.fixed_float_types.all, ieee.fixed_pkg.all;
use std.textio.all;
entity bench is end;
architecture run of bench is begin process begin
{}
wait; end process; end;
"""
# Bits and fraction bits. They overlap in every way, or lie wholly apart.
SOURCES = [(3, 8), (6, 3), (7, 6), (4, -3), (1, 0), (5, 2), (3, 5)]
TARGETS = [(4, 2), (3, 6), (3, -2), (8, 4), (2, 1), (1, 0), (1, 1)]


def spelled(form):
    return spellings(form) | vhdl_expressions(form)


def shown(row, expression):
    """Return a statement that prints a value's bits, and fails if it is not of the row's type."""
    return f"write(output, to_string(to_slv({row['VHDL'][:6]}'({expression}))) & LF);"


def words(codes, form):
    return [f"{int(code) % 2**form.bits:0{form.bits}b}" for code in codes]


def simulate(statements, folder):
    (folder / "bench.vhd").write_text(BENCH.format("\n".join(statements)))
    for stage in ["-a", "--std=08", "bench.vhd"], ["--elab-run", "--std=08", "bench"]:
        done = subprocess.run(["ghdl", *stage], cwd=folder, capture_output=True, text=True)
        assert not done.returncode, done.stdout + done.stderr
    return done.stdout.splitlines()


@needs("ghdl")
@pytest.mark.parametrize("signed", [True, False])
@pytest.mark.parametrize("overflow", ["saturate", "wrap"])
@pytest.mark.parametrize("rounding", ["nearest_even", "floor"])
def test_casts_are_bit_true(rounding, overflow, signed, tmp_path):
    statements, expected = [], []
    for (bits, point), (length, frac) in itertools.product(SOURCES, TARGETS):
        form = ns.Fixed(length, frac_bits=frac, signed=signed, rounding=rounding, overflow=overflow)
        codes, row = np.arange(-(2 ** (bits - 1)), 2 ** (bits - 1)), spelled(form)
        x = spelled(ns.Fixed(bits, frac_bits=point))["VHDL constant"]
        cast = row["VHDL cast"].replace("(x", f"({x}")
        statements += [f"for code in {codes[0]} to {codes[-1]} loop {shown(row, cast)} end loop;"]
        expected += words(form.cast(codes, frac_bits=point), form)
    assert simulate(statements, tmp_path) == expected


@needs("ghdl")
def test_constants_are_their_codes(tmp_path):
    statements, expected = [], []
    for form in map(ns.parse_format, ["s8/6", "u4/9", "s32/30", "u31/0", "u32/32", "s40/-2"]):
        row, codes = spelled(form), [form.min_code + 1, form.max_code]
        for code in codes:
            text = row["VHDL constant"].replace("code in hexadecimal", f"{code % 2**form.bits:x}")
            statements.append(shown(row, text.replace("code", str(code))))
        expected += words(codes, form)
    assert simulate(statements, tmp_path) == expected


@pytest.mark.parametrize("mode", ["nearest_up", "stochastic", "symmetric"])
def test_no_cast_is_offered_for_a_mode_that_vhdl_lacks(mode):
    row = spelled(ns.parse_format(f"s8/6:{mode}"))
    assert (row["VHDL cast"], f"{mode} needs your own logic" in row["VHDL"]) == ("", True)
