import re
import subprocess
import zlib

import pytest
from exports import LEARNERS, ONLINE, SANITIZE, STRICT, run, small
from numpy.testing import assert_array_equal
from support import ROOT, needs, needs_library, quiet, split

import neurosim as ns
from neurosim.hardware.text import TEMPLATES

pytestmark = needs("gcc")

X, X_NEW, Y, Y_NEW = split("iris")
SAVE = """
    uint8_t bytes[MODEL_SAVED_BYTES];
    model_save(&model, bytes);
    FILE *file = fopen("saved", "wb");
    fwrite(bytes, sizeof bytes, 1, file);
    fclose(file);
"""
LOAD_AND_SAVE = """
#include <stdio.h>
#include "model.h"
int main(void) {
    static model_state model;
    uint8_t given[MODEL_SAVED_BYTES];
    FILE *input = fopen("given", "rb");
    if (fread(given, sizeof given, 1, input) != 1) return 1;
    model_reset(&model);
    const int is_refused = model_load(&model, given) == MODEL_REFUSED;
    printf("%s", is_refused ? "refused" : "loaded");
    SAVE
    return fclose(input);
}
""".replace("SAVE\n", SAVE)


def trained(name, rows=60, **more):
    with quiet():
        model = small(name, precision={"input": "u8/8", "weight": "s12/8"}, scale=(0, 8))
        return model.set_params(**more).fit(X[:rows], Y[:rows])


def saved_after_learning(model, folder):
    *_, main = ns.export_c(model, folder, test=(X_NEW, Y_NEW))
    main.write_text(main.read_text().replace('puts("PASS");', SAVE))
    run(folder, "gcc", *STRICT, *SANITIZE, main.name, "model.c")
    run(folder, "./a.out")
    (folder / "main.c").write_text(LOAD_AND_SAVE)
    run(folder, "gcc", *STRICT, *SANITIZE, "main.c", "model.c", "-o", "load")
    return (folder / "saved").read_bytes()


def loading(folder, given):
    """Return whether a fresh device takes some bytes, and what it saves afterwards."""
    (folder / "given").write_bytes(given)
    return run(folder, "./load"), (folder / "saved").read_bytes()


def with_crc(body):
    return body + zlib.crc32(body).to_bytes(4, "little")


@pytest.mark.parametrize("name", [name for name in ONLINE if hasattr(ns, LEARNERS[name].__name__)])
def test_saved_bytes_load_on_a_device_and_in_python(name, tmp_path):
    model = trained(name)
    saved = saved_after_learning(model, tmp_path)
    assert saved == with_crc(saved[:-4])
    assert loading(tmp_path, saved) == ("loaded", saved)
    back = ns.with_state(model, saved)
    with quiet():
        model.partial_fit(X_NEW, Y_NEW)
    for own, expected in zip(back.network_.tables(), model.network_.tables(), strict=True):
        assert_array_equal(own.value, expected.value)


def test_erased_damaged_and_foreign_bytes_are_refused_and_change_nothing(tmp_path):
    model = trained("LVQ")
    foreign = saved_after_learning(trained("LVQ", rows=70), tmp_path)
    saved = saved_after_learning(model, tmp_path)
    verdict, fresh = loading(tmp_path, bytes(len(saved)))
    assert (verdict, len(foreign)) == ("refused", len(saved))
    assert fresh != saved
    flipped = saved[:9] + bytes([saved[9] ^ 1]) + saved[10:]
    too_large = with_crc(saved[:6] + b"\xff\x7f" + saved[8:-4])  # The first weight has 12 bits.
    causes = {
        b"\xff" * len(saved): "erased",
        flipped: "CRC",
        foreign: "another model",
        too_large: "beyond its range",
    }
    for given, cause in causes.items():
        assert loading(tmp_path, given) == ("refused", fresh)
        with pytest.raises(ValueError, match=cause):
            ns.with_state(model, given)
    with pytest.raises(ValueError, match="but this model saves"):
        ns.with_state(model, saved[:-1])


@pytest.mark.parametrize(
    ("file", "size", "identity"),
    [
        ("v3/fuzzy-art-stochastic", 203, "0xe68f7437u"),
        ("v3/perceptron-averaged", 146, "0xcbe004deu"),
        ("v4/lms-taps", 26, "0x570665dcu"),
        ("v4/lvq-window", 194, "0xc1ea26cdu"),
        ("v4/mlp-frozen", 112, "0xaffd70d3u"),
        ("v4/novelty-stochastic", 211, "0x2b05dc97u"),
    ],
)
def test_a_model_keeps_the_identity_that_devices_have_saved(file, size, identity, tmp_path):
    header, _ = ns.export_c(ns.load(ROOT / f"tests/saved/{file}.npz"), tmp_path)
    defined = re.findall(r"#define MODEL_(?:SAVED_BYTES|IDENTITY) (\w+)", header.read_text())
    assert defined == [str(size), identity]


ROUND_TRIP = """
#include "model.h"
static model_state model;
static uint8_t given[MODEL_SAVED_BYTES] = {GIVEN}, bytes[MODEL_SAVED_BYTES];
static int count_differences(void) {
    int differences = model_load(&model, given) != 0;
    model_save(&model, bytes);
    for (int k = 0; k < MODEL_SAVED_BYTES; k++) differences += bytes[k] != given[k];
    given[5] ^= 1;
    return differences + (model_load(&model, given) != MODEL_REFUSED);
}
"""
ARM_MAIN = """
void _start(void) {
    register int status __asm__("r0") = count_differences() != 0;
    __asm__ volatile("movs r7, #1; svc 0" : : "r"(status));
}
"""
AVR_MAIN = """
__attribute__((noinline)) void passed(void) { __asm__ volatile("nop"); }
int main(void) { if (!count_differences()) passed(); __asm__ volatile("cli\\n sleep"); }
"""


def write_round_trip(folder, main):
    saved = saved_after_learning(trained("MLP", hidden=5), folder)
    given = ", ".join(map(str, saved))
    (folder / "main.c").write_text(ROUND_TRIP.replace("GIVEN", given) + main)


@needs("arm-none-eabi-gcc")
@needs("qemu-arm")
def test_a_cortex_m0_takes_the_bytes_of_this_processor(tmp_path):
    write_round_trip(tmp_path, ARM_MAIN)
    options = "-mcpu=cortex-m0", "-mthumb", "-Os", "-ffreestanding", "-nostdlib"
    (tmp_path / "runtime.c").write_text(TEMPLATES.get_template("runtime.c.j2").render())
    run(tmp_path, "arm-none-eabi-gcc", *options, "main.c", "model.c", "runtime.c", "-lgcc")
    assert subprocess.run(["qemu-arm", "a.out"], cwd=tmp_path).returncode == 0


@needs("avr-gcc")
@needs_library("simavr")
def test_an_avr_takes_the_bytes_of_this_processor(tmp_path):
    write_round_trip(tmp_path, AVR_MAIN)
    run(tmp_path, "avr-gcc", "-mmcu=atmega328p", "-Os", *STRICT, "main.c", "model.c")
    (tmp_path / "count.c").write_text(TEMPLATES.get_template("count.c.j2").render())
    run(tmp_path, "gcc", "count.c", "-lsimavr", "-o", "count")
    [address] = re.findall(r"(\w+) T passed", run(tmp_path, "avr-nm", "a.out"))
    printed = run(tmp_path, "./count", "a.out", "atmega328p", str(int(address, 16)))
    assert printed.count("gap") == 2  # One ends at the call of `passed`, and one with the program.
