import json
import runpy
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone
from strategies import formats
from support import ROOT, command, needs, quiet, split

import neurosim as ns
from neurosim.datapath.casting import Caster, RealCaster
from neurosim.datapath.datapath import Datapath
from neurosim.datapath.interpreter import Probe
from neurosim.equations.resolve import Expectations, Range
from neurosim.formats.parse import parse_format
from neurosim.formats.precision import Request
from neurosim.formats.rounding import split_reals
from neurosim.hardware.vectors import readmemh, trace
from neurosim.network import Signal, equation

X, _, Y, _ = split("iris")
simulate = runpy.run_path(ROOT / "examples/verilog/simulate.py")["simulate"]


def read(folder, group, name):
    """Return a file's codes as the manifest describes them, with NaN for x."""
    entry = json.loads((folder / "manifest.json").read_text())[group][name]
    words = (folder / entry["file"]).read_text().split()
    codes = np.array([np.nan if "x" in word else int(word, 16) for word in words], float)
    if entry["format"].startswith("s"):
        codes -= (codes >= 2 ** (entry["bits"] - 1)) * 2.0 ** entry["bits"]
    return codes.reshape(entry["shape"])


@pytest.mark.parametrize(
    "model",
    [
        *(
            ns.Perceptron(),
            ns.SingleLayerNet(batch_size=4),
            ns.LVQ(rule="lvq3"),
            ns.LVQ(rule="olvq1"),
        ),
        *(ns.FuzzyART(vigilance=0.9), ns.FuzzyARTMAP(), ns.MarkI(n_association=40, retina=(4, 4))),
        *(kind(device=ns.Device(noise=0.2)) for kind in (ns.Perceptron, ns.LVQ)),
    ],
    ids=repr,
)
def test_the_last_weights_are_those_of_partial_fit(model, tmp_path):
    model.set_params(
        precision="10:stochastic", scale="minmax", shuffle=False, epochs=1, random_state=0
    )
    with quiet():
        model.fit(X[30:], Y[30:])
        ns.export_vectors(model, X[:30], Y[:30], tmp_path, epochs=2)
        assert_array_equal(read(tmp_path, "start", "weights"), model.network_.parts.units.weights)
        model.partial_fit(X[:30], Y[:30]).partial_fit(X[:30], Y[:30])
    assert_array_equal(read(tmp_path, "expected", "weight")[-1], model.network_.parts.units.weights)
    assert ns.verify(tmp_path, tmp_path).compared["winner"] == 60


@pytest.mark.parametrize("model", [ns.FuzzyCMeans(random_state=0), ns.TRACED()], ids=repr)
def test_batch_learners_give_vectors_of_prediction(model, tmp_path):
    model.set_params(precision=12).fit(X, Y)
    ns.export_vectors(model, X[:20], Y[:20], tmp_path)
    winners = read(tmp_path, "expected", "winner").ravel().astype(int)
    labels = [neuron.label for neuron in model.neurons_] if hasattr(model, "neurons_") else range(3)
    assert_array_equal(np.array(labels)[winners], model.predict(X[:20]))


def test_a_prediction_does_not_depend_on_the_rows_before_it(tmp_path):
    model = start({"*": 8, "input": "u4/4:stochastic"})
    ns.export_vectors(model, X[[0] * 5], None, tmp_path)
    alone = model.network_.step(X[0]).codes("output")
    assert_array_equal(read(tmp_path, "expected", "output")[..., 0], [alone] * 5)


def test_the_files_do_not_depend_on_the_size_of_blocks(tmp_path, monkeypatch):
    model = ns.FuzzyARTMAP(precision=18, vigilance=0.9).fit(X[-5:], Y[-5:])
    whole = ns.export_vectors(model, X[:40], Y[:40], tmp_path / "whole")
    monkeypatch.setattr(trace, "MOST_BLOCK_STEPS", 7)
    monkeypatch.setattr(readmemh, "PIECE_WORDS", 11)
    monkeypatch.setattr(readmemh, "BLOCK_BYTES", 100)
    cut = ns.export_vectors(model, X[:40], Y[:40], tmp_path / "cut")
    assert [path.read_bytes() for path in cut] == [path.read_bytes() for path in whole]
    weights = read(tmp_path / "cut", "expected", "weight")
    assert np.isnan(weights[0, -1]).all()
    verdict = ns.verify(tmp_path / "whole", tmp_path / "cut")
    assert verdict
    assert verdict.compared["weight"] == np.isfinite(weights).sum()


@pytest.mark.parametrize(("rows", "y", "bound"), [(10, Y[:10], ""), (50, None, "at least ")])
def test_the_size_is_stated_before_the_bar(rows, y, bound, tmp_path, capsys):
    ns.export_vectors(start(8), X[:rows], y, tmp_path)
    assert not capsys.readouterr().err
    paths = ns.export_vectors(start(8), X[:rows], y, tmp_path, progress=True)
    text = "".join(path.read_text() for path in paths[1:])
    first, bar = capsys.readouterr().err.split("\n", 1)
    size = f"{len(text.split()):,} words, {len(text) / 1000:.1f} kB"
    assert first == f"Writing {rows} steps: {bound}{size}."
    assert f"{rows}/{rows}" in bar


def test_too_many_words_are_refused_before_the_work(tmp_path):
    with pytest.raises(ValueError, match="limit of 100,000,000 words"):
        ns.export_vectors(start(8), X, Y, tmp_path, epochs=20_000)
    assert not list(tmp_path.iterdir())


@given(
    formats(bits=(1, 63)),
    st.integers(-70, 70),
    st.lists(st.integers(-(2**63) + 1, 2**63 - 1) | st.integers(-99, 99), min_size=1, max_size=4),
    st.lists(st.floats(allow_nan=False) | st.floats(-2, 2), min_size=1, max_size=4),
    st.integers(0, 2**16 - 1),
)
def test_the_interpreter_casts_as_a_format_does(form, shift, codes, reals, draw):
    frac = form.point + shift
    for caster, values, exact in [
        (Caster(form, frac), codes, (np.array(codes), frac)),
        (RealCaster(form), reals, split_reals(reals)),
    ]:
        expected = form.outcome(*exact, draw).codes.tolist()
        assert caster(np.array(values), draw).tolist() == expected
        assert [caster(value, draw) for value in values] == expected


stored, given_, step, total = map(Signal, ["stored", "given", "step", "total"])


@equation(stored.row, given_, stored.row)
def approach(w, r, x):
    w[:] = stored(w + step(r * (x - w)) + total.sum(x, r))


@equation(stored.row, given_, stored.row)
def draw_twice(w, r, x):
    w[:] = stored(w + total.sum(w * x) - total.sum(r * x))


@pytest.mark.parametrize("rule", [approach, draw_twice])
@pytest.mark.parametrize("sums", ["s6/4:stochastic", "s8/8:floor:wrap", "s14/14"])
@pytest.mark.parametrize("towards_a_unit", [False, True])
def test_a_layer_stores_what_its_units_do_in_turn(rule, sums, towards_a_unit):
    named = {"stored": "s8/6:stochastic", "given": "s6/5", "step": "s6/5:stochastic", "total": sums}
    requests = {name: Request(parse_format(named[name])) for name in rule.signals}
    ranges, lengths = dict.fromkeys(["stored", "given"], Range(-2, 2)), {"stored": 5}
    datapath = Datapath(
        {rule: True}, requests, Expectations(ranges, {}, {}, {}, lengths, {}, {}), 0
    )
    codes, rates = np.random.default_rng(0).integers(-40, 40, (5, 8)), np.array([3, -9, 20, 7])
    seen = []
    for at_once in True, False:
        padded = codes.astype(np.int16)
        weights, x = padded[:4, :5], padded[1 if towards_a_unit else 4, :5]
        probe = Probe(datapath.copy(), [weights])
        for w, r in [(weights, rates)] if at_once else zip(weights, rates, strict=True):
            rule(probe, w, r, x)
        casts = [(cast.term, cast.codes.tolist(), cast.units) for cast in probe.casts]
        seen.append((padded.tolist(), casts, probe.ownership.written))
    assert seen[0] == seen[1]
    assert seen[0][2] == [0, 1, 2, 3]


def start(precision):
    return ns.LVQ(
        prototypes_per_class=2, scale="minmax", precision=precision, epochs=0, random_state=0
    ).fit(X, Y)


@needs("iverilog")
@pytest.mark.parametrize(
    "formats",
    [("s8/6", "s10/8", "u4/7"), ("s12/10", "s8/7", "u2/6"), ("s16/12", "s20/16", "u8/12")],
)
def test_the_verilog_core_matches_to_the_bit(formats, tmp_path):
    model = start(dict(zip(("input", "weight", "rate"), formats, strict=True)))
    ns.export_vectors(model, X, Y, tmp_path, epochs=3)
    verdict = simulate(model, 3 * len(X), tmp_path)
    assert verdict, verdict
    assert verdict.compared["weight"] == verdict.compared["accumulator"] == 3 * len(X) * 24


@needs("iverilog")
def test_a_planted_wrong_rounding_is_caught_at_its_step(tmp_path):
    precision = {"input": "s8/6", "weight": "s10/8", "rate": "u4/7"}
    right, wrong = start(precision), start(precision | {"weight": "s10/8:nearest_up"})
    wrong.prototypes_ = right.prototypes_
    ns.export_vectors(right, X, Y, tmp_path)
    found = simulate(right, len(X), tmp_path, ties_to_even=False).difference
    for step in range(found.step + 1):
        ours, theirs = (m.partial_fit(X[[step]], Y[[step]]).prototypes_ for m in (right, wrong))
        assert (ours == theirs).all() == (step < found.step)
    assert (found.signal, [found.unit, found.index]) == (
        "weight",
        np.argwhere(ours != theirs)[0].tolist(),
    )
    assert (found.expected, found.found) == (
        256 * ours[ours != theirs][0],
        256 * theirs[ours != theirs][0],
    )
    result = command("verify", tmp_path, tmp_path / "dump.txt")
    assert result.exit_code == 1
    assert f"step {found.step}, unit {found.unit}, in weight" in result.output


@pytest.fixture(scope="module")
def vectors(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")
    ns.export_vectors(clone(start(8)).fit(X, Y), X[:3], Y[:3], folder)
    return folder


def lines(vectors):
    codes = read(vectors, "expected", "difference").astype(int)
    return [
        f"{s} difference {u} {k} {code % 2**32:08x}" for (s, u, k), code in np.ndenumerate(codes)
    ]


@pytest.mark.parametrize(
    "restyle",
    [
        str,
        str.upper,
        lambda text: "A title\nstep,signal,unit,index,value\n" + text.replace(" ", ", "),
        lambda text: "\ufeff" + text.replace("\n", " // ok\r\n\r\n"),
        lambda text: "# Loading src/*.v\n# 5 weights read\n#\n# " + text.replace("\n", "\n# "),
        lambda text: "/* was:\n0 winner 0 0 f */" + text.replace("\n", " /* // */\n"),
    ],
)
def test_a_dump_reads_in_any_style(vectors, restyle, tmp_path):
    (tmp_path / "dump").write_bytes(restyle("\n".join(lines(vectors)[::-1])).encode())
    verdict = ns.verify(vectors, tmp_path / "dump")
    assert (bool(verdict), verdict.compared) == (True, {"difference": 72})


def test_a_dump_that_stops_early_or_has_unknown_bits_does_not_pass(vectors, tmp_path):
    (tmp_path / "dump").write_text("\n".join(lines(vectors)[:48]))
    assert "nothing for step 2" in ns.verify(vectors, tmp_path / "dump").missing
    (tmp_path / "dump").write_text("\n".join([*lines(vectors), "1 output 2 0 xx1"]))
    assert "found unknown bits" in str(ns.verify(vectors, tmp_path / "dump"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no value"),
        ("0 weigth 0 0 1", "none of"),
        ("0 weight 6 0 1", "6 units"),
        ("0 weight 1", "line 1"),
        ("0 winner 0 0 1\nstep=0 weight unit=0 index=0 ff", "line 2"),
        ("#REF!,weight,0,0,1", "line 1"),
    ],
)
def test_a_bad_dump_is_refused(vectors, text, cause, tmp_path):
    (tmp_path / "dump").write_text(text)
    with pytest.raises(ValueError, match=cause):
        ns.verify(vectors, tmp_path / "dump")


def test_a_folder_of_memories_is_a_dump(vectors, tmp_path):
    shutil.copy(vectors / "expected_weight.mem", tmp_path / "weight.mem")
    assert ns.verify(vectors, tmp_path)
    words = (tmp_path / "weight.mem").read_text().split()
    words[24 + 9] = f"{int(words[24 + 9], 16) ^ 1:x}"
    (tmp_path / "weight.mem").write_text("\n".join(words))
    found = ns.verify(vectors, tmp_path).difference
    assert (found.step, found.unit, found.index) == (1, 2, 1)


def test_a_folder_with_a_bad_word_or_too_many_is_refused(vectors, tmp_path):
    for text, cause in ("0 1 g", "'g' is not"), ("0 1 2 3", "4 words, not 3"):
        (tmp_path / "winner.mem").write_text(text)
        with pytest.raises(ValueError, match=cause):
            ns.verify(vectors, tmp_path)


def test_a_signal_with_gaps_fails_unless_it_may_be_partial(vectors, tmp_path):
    winners = read(vectors, "expected", "winner").astype(int).ravel()
    whole = [f"{step} winner 0 0 {unit}" for step, unit in enumerate(winners)]
    dump, differences = tmp_path / "dump", lines(vectors)
    for some in differences[:1], differences[:-1], differences[1:], differences[:1] * 72:
        dump.write_text("\n".join(whole + some))
        assert f"holds {len(set(some))} of that signal's 72" in ns.verify(vectors, dump).missing
        assert command("verify", vectors, dump).exit_code == 1
        allowed = command("verify", vectors, dump, "--partial")
        assert (allowed.exit_code, "All" in allowed.output) == (0, False)
    dump.write_text("2 winner 0 0 7")
    assert not ns.verify(vectors, dump, partial=True)


def test_words_that_do_not_matter_are_no_gaps(vectors, tmp_path):
    codes = read(vectors, "expected", "update")
    assert np.isnan(codes).any()
    known = [(*place, int(c) % 2**32) for place, c in np.ndenumerate(codes) if not np.isnan(c)]
    (tmp_path / "dump").write_text("".join("{} update {} {} {:x}\n".format(*v) for v in known))
    assert ns.verify(vectors, tmp_path / "dump")


def test_the_x_of_0x2_is_an_unknown_digit(vectors, tmp_path):
    winners = (vectors / "expected_winner.mem").read_text().split()
    (tmp_path / "winner.mem").write_text("".join(f"0x{unit}\n" for unit in winners))
    (tmp_path / "dump").write_text(
        "".join(f"{s} winner 0 0 0x{u}\n" for s, u in enumerate(winners))
    )
    for dump in tmp_path, tmp_path / "dump":
        assert "found unknown bits (the x of 0x" in str(ns.verify(vectors, dump).difference)


@pytest.mark.parametrize("block", [1, 1000])
def test_a_memory_may_have_addresses_and_comments(vectors, block, tmp_path, monkeypatch):
    monkeypatch.setattr(readmemh, "BLOCK_BYTES", block)
    words, file = (vectors / "expected_weight.mem").read_text().split(), tmp_path / "weight.mem"
    late, early = "\n".join(words[26:]), " ".join(words[:26])
    file.write_text(f"/* 1\n2 // 3\n4\n*/ @1A {late} // /*\n@0000\n{early}/**/")
    assert str(ns.verify(vectors, tmp_path)) == "All 3 steps match: 72 values of weight."
    shutil.copy(vectors / "expected_winner.mem", tmp_path)
    for text in f"@1a {late}", early, "":
        file.write_text(text)
        assert ns.verify(vectors, tmp_path).missing
        assert ns.verify(vectors, tmp_path, partial=True)
    for text, cause in (
        ("@48 0", "73 words, not 72"),
        ("@g 0", "address"),
        ("0 /* 1", "never closes"),
    ):
        file.write_text(text)
        with pytest.raises(ValueError, match=cause):
            ns.verify(vectors, tmp_path)
