"""The handshakes and the cycles of a core, driven from its ports by a bench of its own."""

import re
import subprocess

import numpy as np
import pytest
from exports import run, small
from support import needs, quiet, split

import neurosim as ns
from neurosim.hardware.verilog import build_core
from neurosim.hardware.verilog.nets import packed

X, X_TEST, Y, Y_TEST = split("iris")
FORMATS = {"input": "s8/6", "weight": "s8/6", "rate": "u8/8"}
pytestmark = needs("iverilog")

TASKS = """
    reg clk = 0, rst = 0;
    integer cycle = 0, n, m;
    always #5 clk = !clk;
    always @(posedge clk) begin
        cycle <= cycle + 1;
        if (m_axis_tvalid && m_axis_tready) $display("answer %0d %0d", m_axis_tdata, cycle);
        if (s_axis_tvalid && s_axis_tready) $display("beat %0d %0d", rst, cycle);
        if (cycle == 200000) $fatal(1, "The core hangs.");
    end
    task pause(input integer cycles); repeat (cycles) @(posedge clk); endtask
    task give(input [1023:0] data, input [63:0] user); begin
        s_axis_tdata <= data; s_axis_tuser <= user; s_axis_tvalid <= 1;
        pause(1);
        while (!s_axis_tready) pause(1);
        s_axis_tvalid <= 0;
    end endtask
    task access(input writes, input [31:0] address, input [63:0] word); begin
        state_write <= writes; state_address <= address; state_wdata <= word; state_valid <= 1;
        pause(1);
        while (!state_ready) pause(1);
        if (!writes) $display("word %0d %0d", state_rdata, cycle);
        state_valid <= 0;
    end endtask
"""


class Driven:
    """A model's core, and the bench's statements that drive it."""

    def __init__(self, model, folder, lanes=1, **options):
        with quiet():
            ns.export_verilog(model, folder, lanes=lanes, **options)
        self.core = build_core(model, "model", lanes, True, options.get("capacity"))
        self.folder, self.words = folder, self.core.map.words()

    def sample(self, codes, target=None):
        core, user = self.core, 0 if target is None else 2 * int(target) + 1
        beats = (codes[first : first + core.lanes] for first in range(0, len(codes), core.lanes))
        return "".join(f"give({packed(list(map(int, b)), core.slot)}, {user});" for b in beats)

    def reading(self, addresses=None):
        return "".join(f"access(0, {address}, 0);" for address in addresses or self.words)

    def writing(self, words):
        return "".join(f"access(1, {address}, {word});" for address, word in words.items())

    def run(self, script):
        """Return the values and the cycles of the answers, the beats and the words."""
        ports = self.core.ports
        nets = [
            f"{net.declared('reg')} = 0;" if way == "input" else f"{net.declared('wire')};"
            for way, net in ports.values()
        ]
        wiring = ", ".join(f".{name}({name})" for name in ("clk", "rst", *ports))
        start = f"m_axis_tready = 1; learning_rate = {int(self.core.program.rate.start)};"
        (self.folder / "driver.v").write_text(
            f"module driver; {' '.join(nets)} {TASKS} model core ({wiring});\n"
            f"initial begin {start} {script} pause(1); $finish; end endmodule"
        )
        run(self.folder, "iverilog", "-g2005", "model.v", "driver.v")
        printed = run(self.folder, "vvp", "a.out")
        return {
            kind: np.array(re.findall(rf"{kind} (\w+) (\d+)", printed), int).reshape(-1, 2).T
            for kind in ("answer", "beat", "word")
        }


@pytest.fixture(scope="module")
def lvq():
    with quiet():
        return small("LVQ", precision=FORMATS, scale="minmax", learning_rate=0.4).fit(X, Y)


def filter_of(taps):
    signal = np.random.default_rng(0).uniform(-1, 1, 100)
    model = ns.LMS(precision=FORMATS | {"target": "s8/6"}, learning_rate=0.25, epochs=1)
    with quiet():
        return model.fit(ns.delay_line(signal, taps), np.roll(signal, 1) / 2)


@needs("yosys")
def test_no_input_reaches_an_output_without_a_register(lvq, tmp_path):
    ns.export_verilog(lvq, tmp_path, lanes=2)
    script = "hierarchy -top model; proc; memory; select -assert-none i:* %co*:-$dff o:* %i; "
    script += "select -assert-any i:* %co* o:* %i"
    subprocess.run(["yosys", "-qp", script, "model.v"], cwd=tmp_path, check=True)


def test_nothing_is_accepted_in_reset_or_while_block_ram_wakes(lvq, tmp_path):
    core = Driven(lvq, tmp_path, lanes=4)
    both = f"fork begin {core.sample([1] * 4)} end access(0, 0, 0); join"
    seen = core.run(f"{both} pause(100); rst <= 1; pause(1); fork {both} #2000 rst <= 0; join")
    for kind in "beat", "word":
        first, second = seen[kind][1]
        assert first >= 128
        assert second > first + 250


def test_a_reset_at_any_cycle_leaves_a_step_whole_or_undone(lvq, tmp_path):
    core, learning = Driven(lvq, tmp_path), 80
    step = core.sample([60, 3, 50, 9], 1)
    before = list(core.words.values())
    after = core.run(f"{step} pause({learning}); {core.reading()}")["word"][0].tolist()
    script = f"{core.writing(core.words)} {step} pause(n); rst <= 1; pause(1); rst <= 0;"
    seen = core.run(f"for (n = 0; n < {learning}; n = n + 1) begin {script} {core.reading()} end")
    states = seen["word"][0].reshape(learning, -1).tolist()
    assert before != after
    assert states == [before] + [after] * (learning - 1)
    assert len(seen["answer"][0]) <= learning - core.core.latency["predict"]


def test_an_unread_answer_does_not_block_the_state_port(lvq, tmp_path):
    core = Driven(lvq, tmp_path)
    first, second = lvq.network_.parts.units.weights[[0, -1]]
    samples = core.sample(first) + core.sample(second)
    seen = core.run(
        f"m_axis_tready <= 0; {samples} pause(200); {core.reading()} m_axis_tready <= 1; pause(99);"
    )
    assert seen["word"][0].tolist() == list(core.words.values())
    assert seen["answer"][0].tolist() == [0, 2]


@pytest.mark.parametrize("lanes", [1, 4])
def test_neither_port_starves_the_other(lanes, lvq, tmp_path):
    core = Driven(lvq, tmp_path, lanes)
    stream = f"forever begin {core.sample([1] * 4)} end"
    seen = core.run(f"fork {stream} forever access(0, 0, 0); begin pause(3000); $finish; end join")
    for kind in "answer", "word":
        assert len(seen[kind][1]) > 20
        assert np.diff(seen[kind][1]).max() < 2 * core.core.latency["predict"]


@pytest.mark.parametrize("learner", ["LVQ", "Perceptron", "FuzzyARTMAP"])
def test_unmapped_addresses_read_zero_and_ignore_writes(learner, tmp_path):
    with quiet():
        model = small(learner, precision=8, scale="minmax").fit(X[:, :3], Y)
    core = Driven(model, tmp_path, lanes=2)
    everywhere = range(2**core.core.map.address_bits)
    junk = {address: 85 for address in everywhere if address not in core.words}
    seen = core.run(core.writing(junk) + core.reading(everywhere))
    assert junk
    assert seen["word"][0].tolist() == [core.words.get(address, 0) for address in everywhere]


@pytest.mark.parametrize(
    ("form", "given", "taken"),
    [
        ("u6/6", [64, 255, 63, 5], [63, 63, 63, 5]),
        ("s6/4", [32, -33, -128, -32], [31, -32, -32, -32]),
        ("s6/4:wrap", [32, -33, 65, -2], [-32, 31, 1, -2]),
        ("s6/4:zero", [32, -33, 31, -2], [0, 0, 31, -2]),
    ],
)
def test_a_code_outside_the_range_does_as_the_header_says(form, given, taken, tmp_path):
    model = filter_of(4).with_precision(FORMATS | {"input": form, "target": "s8/6"})
    core = Driven(model.with_delay_line(), tmp_path)
    [line] = (memory for memory in core.core.program.state if memory.name == "line")
    samples = "".join(core.sample([code]) for code in reversed(given))
    seen = core.run(f"{samples} pause(99); {core.reading(list(core.core.map.addresses(line)))}")
    assert seen["word"][0].tolist() == [code % 256 for code in taken]


def test_a_perceptron_with_all_units_wrong_takes_nearly_the_stated_cycles(tmp_path):
    rows = np.random.default_rng(0).uniform(-1, 1, (50, 16))
    with quiet():
        model = small("Perceptron", precision=FORMATS).fit(rows, np.arange(50) % 10)
    core = Driven(model, tmp_path)
    [weights] = (memory for memory in core.core.program.state if memory.name == "weights")
    wrong = dict.fromkeys(core.core.map.addresses(weights).ravel(), 100)
    wrong |= dict.fromkeys(core.core.map.addresses(weights)[9], 256 - 100)
    seen = core.run(f"{core.writing(wrong)} {core.sample([60] * 16, 9)} pause(2000);")
    taken = seen["answer"][1, 0] - seen["beat"][1, -1]
    assert core.core.typical_cycles["learn"] < taken
    assert 0.95 * core.core.latency["learn"] < taken <= core.core.latency["learn"]


def test_a_search_that_rejects_every_category_stays_within_the_stated_cycles(tmp_path):
    rows = np.linspace(0, 1, 6)[:, None]
    with quiet():
        model = ns.FuzzyARTMAP(precision=8, vigilance=0.99, epsilon=-1, max_categories=6)
        model.set_params(scale=(0, 1)).partial_fit(rows, np.zeros(6, int), classes=[0, 1])
    core = Driven(model, tmp_path)
    seen = core.run(f"{core.sample([0], 1)} pause(9000);")
    taken = seen["answer"][1, 0] - seen["beat"][1, -1]
    assert 2 * core.core.typical_cycles["learn"] < taken
    assert 0.5 * core.core.latency["learn"] < taken <= core.core.latency["learn"]


@pytest.mark.parametrize("lanes", [1, 2, 4])
@pytest.mark.parametrize("duty", ["predict", "learn"])
def test_a_stream_takes_the_stated_cycles_as_samples_load_meanwhile(duty, lanes, lvq, tmp_path):
    core = Driven(lvq, tmp_path, lanes)
    sample = core.sample([9, 8, 7, 6], 1 if duty == "learn" else None)
    seen = core.run(f"repeat (8) begin {sample} end pause(300);")
    assert set(np.diff(seen["answer"][1])) == {core.core.cycles[duty]}


@pytest.mark.parametrize(("taps", "lanes"), [(64, 1), (64, 4), (64, 16), (64, 64), (7, 3)])
def test_a_delay_line_is_nearly_free_and_keeps_the_newest_value_first(taps, lanes, tmp_path):
    model = filter_of(taps)
    core = Driven(model.with_delay_line(), tmp_path, lanes)
    assert (
        core.core.cycles["learn"] <= build_core(model, "m", lanes, True, None).cycles["learn"] + 4
    )
    assert lanes < 16 or core.core.cycles["learn"] <= 45
    [line] = (memory for memory in core.core.program.state if memory.name == "line")
    addresses = core.core.map.addresses(line).tolist()
    loading = core.writing({address: 10 + tap for tap, address in enumerate(addresses)})
    pushes = "".join(core.sample([code]) for code in range(9, 4, -1))
    seen = core.run(
        f"{core.sample([1]) * 3} pause(300); {loading} {pushes} pause(300);"
        + core.reading(addresses)
    )
    assert seen["word"][0].tolist() == list(range(5, 5 + taps))
    assert "A sample is one beat, with one input code" in (tmp_path / "model.v").read_text()


@pytest.mark.parametrize(("learner", "units"), [("LVQ", 30), ("Perceptron", 10)])
def test_with_a_lane_for_each_feature_a_prediction_takes_a_cycle_a_unit(learner, units, tmp_path):
    rows = np.random.default_rng(0).uniform(-1, 1, (100, 16))
    with quiet():
        model = small(learner, precision=FORMATS, scale=None).fit(rows, np.arange(100) % 10)
    core, codes = Driven(model, tmp_path, 16), np.round(rows[:20] * 64)
    answers, cycles = core.run("".join(map(core.sample, codes)) + "pause(200);")["answer"]
    assert answers.tolist() == model.predict(codes / 64).tolist()
    assert np.diff(cycles).max() <= units + 2


@pytest.mark.parametrize("learner", ["LVQ", "Perceptron", "LMS"])
def test_overlapping_predictions_survive_stalls_accesses_and_learning(learner, tmp_path):
    random = np.random.default_rng(0)
    if learner == "LMS":
        model, features = filter_of(4).with_delay_line(), 1
    else:
        with quiet():
            model, features = small(learner, precision=FORMATS, scale="minmax").fit(X, Y), 4
    core = Driven(model, tmp_path, 4)
    targets = random.choice([None] * 15 + [0, 1, 2], 150)
    samples = [core.sample(random.integers(0, 64, features), target) for target in targets]
    ending = f"pause(600); {core.reading()} $finish;"
    one_by_one = core.run("pause(120);".join(samples) + ending)
    stalls = "forever begin m_axis_tready <= !m_axis_tready; pause(1 + ($random & 31)); end"
    accesses = "repeat (9) begin pause(70); access(0, 0, 0); end"
    crowded = core.run(f"fork {stalls} {accesses} begin {''.join(samples)} {ending} end join")
    assert core.core.in_flight > 1
    assert len(set(one_by_one["answer"][0])) > 1
    assert crowded["answer"][0].tolist() == one_by_one["answer"][0].tolist()
    assert crowded["word"][0, 9:].tolist() == one_by_one["word"][0].tolist()


def test_a_reset_drops_all_overlapping_answers(lvq, tmp_path):
    core = Driven(lvq, tmp_path, 4)
    first, last = map(core.sample, lvq.network_.parts.units.weights[[0, -1]])
    script = f"m_axis_tready <= 0; {first * 3} pause(n); rst <= 1; pause(1); rst <= 0;"
    script += f"m_axis_tready <= 1; {last} pause(60);"
    seen = core.run(f"for (n = 0; n < 30; n = n + 1) begin {script} end")
    assert seen["answer"][0].tolist() == [2] * 30


def test_a_filter_with_a_lane_for_each_tap_learns_in_two_states(tmp_path):
    core = Driven(filter_of(4), tmp_path, 4)
    seen = core.run(f"repeat (8) begin {core.sample([9, 8, 7, 6], 20)} end pause(99);")
    assert np.diff(seen["answer"][1]).max() <= 15
    assert len(core.core.netlist.multipliers) == 4


def test_a_count_beyond_the_memory_cannot_hang_the_stream(tmp_path):
    with quiet():
        model = small("FuzzyART", precision=8, scale="minmax", max_categories=5).fit(X)
    core = Driven(model, tmp_path, 4)
    [used] = (memory for memory in core.core.program.state if memory.name == "used")
    address = core.core.map.addresses(used).item()
    script = core.writing({address: 7}) + core.reading([address]) + core.sample([9] * 4, 0)
    seen = core.run(f"{script} pause({core.core.latency['learn']});")
    assert seen["word"][0].tolist() == [5]
    assert len(seen["answer"][0]) == 1
