"""`with_state` refuses what no run of the model could have left, in each kind of dump."""

import zlib

import numpy as np
import pytest
from saved.dumps import FOLDER, X, Y

import neurosim as ns
from neurosim.hardware.c.layout import StateLayout
from neurosim.hardware.c.saved_state import SavedState, sections
from neurosim.hardware.program.step import Program
from neurosim.hardware.state import MemoryMap

KINDS = ["saved", "plain", "words"]


def dump_of(model, kind, name=None, code=None):
    """Return the exported state, with another code in the first element of one memory."""
    program = Program(model, one_entry=kind == "words")
    if kind == "words":
        port = MemoryMap(program)
        changed = [port.addresses(each).flat[0] for each in program.state if each.name == name]
        return port.words() | dict.fromkeys(changed, code)
    layout = StateLayout(program)
    saved = SavedState(layout)
    data = bytearray(saved.size if kind == "saved" else layout.size)
    for section in saved.sections if kind == "saved" else sections(layout, layout.layout):
        if section.member in (program.rate, *program.state):
            codes = np.ravel(section.member.start).astype(f"<i{section.width}")
            codes[0] = code if section.member.name == name else codes[0]
            data[section.offset : section.end] = codes.tobytes()
    if kind == "saved":
        data[:4] = saved.identity.to_bytes(4, "little")
        data[-4:] = zlib.crc32(data[:-4]).to_bytes(4, "little")
    return data


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("file", "name", "code"),
    [
        ("fuzzy-art", "used", 25),
        ("fuzzy-art", "used", 32 + 3),  # Its lowest five bits alone would pass.
        ("fuzzy-artmap", "labels", 3),
        ("fuzzy-artmap", "labels", 4),
        ("perceptron", "weights", 5000),
        ("perceptron", "weights", -5000),
        ("single-layer", "rows_held", 9),
    ],
)
def test_a_code_beyond_its_memory_is_refused(file, name, code, kind):
    model = ns.load(FOLDER / f"{file}.npz")
    back = ns.with_state(model, dump_of(model, kind))
    assert ns.state_words(back, exported=model) == ns.state_words(model, exported=model)
    with pytest.raises(ValueError, match=f"{name} holds {code}, which is beyond its range"):
        ns.with_state(model, dump_of(model, kind, name, code))


@pytest.mark.parametrize("kind", KINDS)
def test_a_code_that_fits_its_word_but_cannot_be_reached_is_refused(kind):
    art = ns.FuzzyART(precision={"input": "u8/8", "weight": "u10/8"}).fit(X)
    with pytest.raises(ValueError, match="weights holds 300"):
        ns.with_state(art, dump_of(art, kind, "weights", 300))
    formats = {"input": "u8/8", "weight": "s12/8:stochastic_lfsr"}
    model = ns.Perceptron(precision=formats, epochs=1).fit(X, Y)
    with pytest.raises(ValueError, match="weight_generator holds 0"):
        ns.with_state(model, dump_of(model, kind, "weight_generator", 0))


@pytest.mark.parametrize("word", [-1, 0xFFFF, 0xFFFFFFFF])
def test_erased_memory_is_refused_although_its_codes_fit(word):
    model = ns.load(FOLDER / "lms.npz")
    for erased in dict.fromkeys(ns.state_words(model, exported=model), word), b"\xff" * 64:
        with pytest.raises(ValueError, match="erased"):
            ns.with_state(model, erased)


@pytest.mark.parametrize("word", [-3, 0xFFD, 0xFFFD, 0xFFFFFFFD])
def test_a_word_may_extend_its_sign_or_not(word):
    model = ns.load(FOLDER / "perceptron.npz")
    back = ns.with_state(model, dump_of(model, "words", "weights", word))
    assert back.network_.parts.units.weights[0, 0] == -3
