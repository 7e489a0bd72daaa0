"""A cocotb bench for the AXI wrapper, whose driver knows nothing but the JSON map.

It runs inside the simulator, in the folder of an export, and takes what to expect from plan.json.
"""

import itertools
import json
import logging
import random
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge, Timer
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiResp,
    AxiStreamBus,
    AxiStreamFrame,
    AxiStreamSink,
    AxiStreamSource,
)

MAP, PLAN = (json.loads(Path(name).read_text()) for name in ("model_map.json", "plan.json"))
FRAMES, REGISTERS, STATE = MAP["s_axis"], MAP["registers"], MAP["state"]
HANDSHAKES = ["s_axis_tready", "m_axis_tvalid", "s_axi_bvalid", "s_axi_rvalid"]
HANDSHAKES += ["s_axi_awready", "s_axi_wready", "s_axi_arready"]
RANDOM = random.Random(0)
bench = cocotb.test(timeout_time=2, timeout_unit="ms")


def code_in(word, field):
    code = (word >> field.get("offset", 0)) % 2 ** field["bits"]
    return code - 2 ** field["bits"] if field["signed"] and code >> (field["bits"] - 1) else code


def encoded(row):
    form, scale = FRAMES["input"], FRAMES["input"]["scale"]
    if scale["kind"] == "linear":
        row = [(x - low) / s for x, low, s in zip(row, scale["low"], scale["span"], strict=True)]
    if scale["clips"]:
        row = [min(max(x, 0), 1) for x in row]
    return [min(max(round(x * 2 ** form["fraction_bits"]), form["min"]), form["max"]) for x in row]


def command_for(target):
    """Return the command that learns with a label or a real value, or without a target."""
    fields = FRAMES["command"]["fields"]
    command = 1 << fields["learn"]["offset"]
    if "target" not in fields:
        return command
    field = fields["target"]
    if MAP["model"]["classes"]:
        code = MAP["model"]["classes"].index(target)
    else:
        code = round(target * 2 ** field["fraction_bits"])
    return command | (code % 2 ** field["bits"]) << field["offset"]


def elements():
    """Yield the address of each element of the state, its region and its first code."""
    for region in STATE["regions"].values():
        for indices in itertools.product(*map(range, region["shape"])):
            address, code = region["address"], region["initial"]
            for index, stride in zip(indices, region["strides"], strict=True):
                address, code = address + index * stride, code[index]
            yield address, region, code


def stalls():
    while True:
        yield from [RANDOM.random() < 0.4] * RANDOM.randint(1, 4)


class Driver:
    def __init__(self, dut):
        logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
        self.dut, self.in_frame = dut, False
        timing = dut.aclk, dut.aresetn, False
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), *timing)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), *timing)
        self.bus = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axi"), *timing)

    @classmethod
    async def started(cls, dut):
        dut.aresetn.value = 0
        await Timer(1, "ns")
        Clock(dut.aclk, 10, "ns").start(start_high=False)
        driver = cls(dut)
        await driver.reset()
        writes, reads = driver.bus.write_if, driver.bus.read_if
        channels = writes.aw_channel, writes.w_channel, writes.b_channel
        for channel in *channels, reads.ar_channel, reads.r_channel, driver.source:
            channel.set_pause_generator(stalls())
        return driver

    async def reset(self):
        await FallingEdge(self.dut.aclk)
        self.dut.aresetn.value = 0
        await RisingEdge(self.dut.aclk)
        assert not any(getattr(self.dut, name).value for name in HANDSHAKES)
        self.dut.aresetn.value = 1
        self.in_frame = False
        await RisingEdge(self.dut.aclk)

    async def load(self, address, size):
        reply = await self.bus.read(address, size)
        assert reply.resp == AxiResp.OKAY
        return int.from_bytes(reply.data, "little", signed=True)

    async def store(self, address, size, number):
        data = (number % 256**size).to_bytes(size, "little")
        return (await self.bus.write(address, data)).resp

    async def read(self, name):
        """Return the fields of a register, or its only one."""
        register = REGISTERS[name]
        word = await self.load(register["address"], register["bytes"])
        fields = {key: code_in(word, field) for key, field in register["fields"].items()}
        return fields.get(name, fields)

    async def write(self, name, **codes):
        register = REGISTERS[name]
        word = sum(code << register["fields"][key]["offset"] for key, code in codes.items())
        assert await self.store(register["address"], register["bytes"], word) == AxiResp.OKAY
        if name == "control":
            self.in_frame = codes.get("command_in_frame", False)

    async def flags(self):
        return {name for name, is_set in (await self.read("status")).items() if is_set}

    async def settle(self):
        await self.source.wait()
        while "busy" in await self.flags():
            pass

    async def state(self):
        size = STATE["element_bytes"]
        return {address: await self.load(address, size) for address, _, _ in elements()}

    def send(self, row, command=0, further_beats=0):
        beat, slot = FRAMES["data_bits"] // 8, FRAMES["slot_bits"] // 8
        data = b"".join((code % 256**slot).to_bytes(slot, "little") for code in encoded(row))
        data = data.ljust(FRAMES["beats"] * beat, b"\0")
        if self.in_frame:
            data += command.to_bytes(FRAMES["command"]["beats"] * beat, "little")
            command = RANDOM.getrandbits(FRAMES["command"]["bits"])
        data = (data * (2 + abs(further_beats)))[: len(data) + further_beats * beat]
        self.source.send_nowait(AxiStreamFrame(data, tuser=command))

    def send_bad(self, row, command):
        beats = FRAMES["beats"] + (FRAMES["command"]["beats"] if self.in_frame else 0)
        self.send(row, command, RANDOM.choice([*range(1 - beats, 0), 1, 2, beats, 8, 16]))

    async def answer(self):
        frame = await self.sink.recv()
        assert len(frame.tdata) * 8 == MAP["m_axis"]["data_bits"]
        return int.from_bytes(frame.tdata, "little", signed=MAP["m_axis"]["answer"]["signed"])

    async def check_reset_values(self):
        for register in REGISTERS.values():
            word = await self.load(register["address"], register["bytes"])
            assert word % 256 ** register["bytes"] == register["reset"]


async def meddle(driver, is_done):
    """Keep the bus busy with accesses that change nothing."""
    addresses = [address for address, _, _ in elements()]
    while not is_done():
        await driver.load(RANDOM.choice(addresses), STATE["element_bytes"])
        assert await driver.store(REGISTERS["identity"]["address"], 4, 0) == AxiResp.SLVERR


@bench
async def streams(dut):
    """Go through the plan in four parts: with tuser and without, one by one and in a burst."""
    driver = await Driver.started(dut)
    await driver.check_reset_values()
    assert await driver.state() == {address: code for address, _, code in elements()}
    steps, confidences = PLAN["steps"], {}
    for part in range(4):
        own = range(part * len(steps) // 4, (part + 1) * len(steps) // 4)
        if FRAMES["command"]:
            await driver.write("control", command_in_frame=part // 2)
        driver.sink.set_pause_generator(stalls())
        traffic = cocotb.start_soon(meddle(driver, driver.source.idle)) if part % 2 else None
        bad_frames = 0
        for place in own:
            step = steps[place]
            command = command_for(step["target"]) if step["learns"] else 0
            if place == own[0] or RANDOM.random() < 0.4:
                driver.send_bad(step["row"], command)
                bad_frames += 1
            driver.send(step["row"], command)
            if not traffic:
                assert await driver.answer() == step["answer"] == await driver.read("answer")
                if "confidence" in REGISTERS:
                    confidences[place] = await driver.read("confidence")
        if traffic:
            assert [await driver.answer() for _ in own] == [steps[p]["answer"] for p in own]
            await traffic
        await driver.settle()
        assert driver.sink.empty()
        assert await driver.read("answers") == len(own)
        assert await driver.read("bad_frames") == bad_frames
        assert await driver.flags() - {"memory_full"} == {"bad_frame"}
        await driver.write("status", bad_frame=1)
        assert "bad_frame" not in await driver.flags()

        # A reset in the middle of a frame and of a read leaves nothing behind.
        driver.send(steps[0]["row"], command, further_beats=30)
        driver.bus.init_read(STATE["address"], 4)
        await ClockCycles(dut.aclk, RANDOM.randint(3, 12))
        await driver.reset()
        await driver.check_reset_values()
    size = STATE["element_bytes"]
    words = {(at - STATE["address"]) // size: w for at, w in (await driver.state()).items()}
    Path("seen.json").write_text(json.dumps({"words": words, "confidences": confidences}))


@bench
async def registers(dut):
    """Try the decoder and the strobes while both streams are stuck."""
    driver = await Driver.started(dut)
    driver.sink.pause = True
    for _ in range(12):
        driver.send(PLAN["steps"][0]["row"])
    await RisingEdge(dut.m_axis_tvalid)
    await ClockCycles(dut.aclk, 500)
    assert "busy" in await driver.flags()
    assert await driver.read("answers") == 1
    before, size = await driver.state(), STATE["element_bytes"]

    places = [(each["address"], each["bytes"]) for each in REGISTERS.values()]
    places += [(address, size) for address in before]
    mapped = {address + word for address, length in places for word in range(0, length, 4)}
    near = {address ^ 2**bit for address in mapped for bit in range(2, len(dut.s_axi_araddr))}
    unmapped = sorted(near - mapped)
    for address in RANDOM.sample(unmapped, 100):
        assert await driver.store(address, 4, 1) == AxiResp.SLVERR
        assert (await driver.bus.read(address, 4)).resp == AxiResp.SLVERR
    for name, register in REGISTERS.items():
        if register["access"] == "read-only":
            held = await driver.read(name)
            assert await driver.store(register["address"], register["bytes"], -1) == AxiResp.SLVERR
            assert await driver.read(name) == held
    assert await driver.state() == before

    writable = [(address, size, region) for address, region, _ in elements()]
    writable = list({id(each[2]): each for each in writable}.values())  # The last of each region.
    if (rate := REGISTERS.get("learning_rate")) and rate["access"] == "read-write":
        writable.append((rate["address"], rate["bytes"], rate["fields"]["learning_rate"]))
    for address, length, form in writable:
        first = await driver.load(address, length)
        for code in form["min"], form["max"], RANDOM.randint(form["min"], form["max"]):
            assert await driver.store(address, length, code) == AxiResp.OKAY
            assert (await driver.load(address, length) - code) % 256**length == 0
        if code_in(form["max"] + 1, form) > form["max"]:
            assert await driver.store(address, length, form["max"] + 1) == AxiResp.SLVERR
        elif form["bits"] > 8:
            assert await driver.store(address + 1, 1, 0xA5) == AxiResp.OKAY
            if length == 8:  # The low word waits for the high one.
                assert await driver.load(address, length) == code
                assert await driver.store(address + 7, 1, code >> 56) == AxiResp.OKAY
            code = code_in(code & ~0xFF00 | 0xA500, form)
        assert (await driver.load(address, length) - code) % 256**length == 0
        assert await driver.store(address, length, first) == AxiResp.OKAY
    assert await driver.state() == before

    if size == 8:  # The high word that is read belongs to the low one before it.
        address, _, form = max(writable, key=lambda each: each[2]["bits"] * (each[0] in before))
        await driver.store(address, 8, form["max"])
        await driver.load(address, 4)
        await driver.store(address, 8, 0)
        assert await driver.load(address + 4, 4) == form["max"] >> 32 != 0
        assert await driver.load(address + 4, 4) == 0
        await driver.store(address, 8, before[address])

    # A response that nobody takes holds up no access of the other kind.
    responses = driver.bus.write_if.b_channel
    responses.clear_pause_generator()
    responses.pause = True
    writes = [cocotb.start_soon(driver.write("status", bad_frame=1)) for _ in range(2)]
    await RisingEdge(dut.s_axi_bvalid)
    assert await driver.read("identity") == REGISTERS["identity"]["reset"]
    responses.pause = False
    for write in writes:
        await write

    await driver.write("control", pause=1)
    driver.sink.pause = False
    while "busy" in await driver.flags():
        pass
    assert driver.sink.count() == await driver.read("answers") < 12
    await driver.write("control", pause=0)
    await driver.settle()
    assert driver.sink.count() == 12


@bench
async def flags(dut):
    """Raise each sticky flag of a classifier that has no free unit, and clear it."""
    driver = await Driver.started(dut)
    row, before = PLAN["steps"][0]["row"], await driver.state()
    classes = len(MAP["model"]["classes"])
    for in_frame, target in (0, classes), (1, classes), (1, 64):
        await driver.write("control", command_in_frame=in_frame)
        driver.send(row, 2 * target)  # A prediction has no target.
        predicted = await driver.answer()
        assert "unknown_target" not in await driver.flags()
        driver.send(row, 2 * target + 1)
        driver.send(row)
        assert [await driver.answer(), await driver.answer()] == [predicted] * 2
        await driver.write("status", bad_frame=1)
        assert "unknown_target" in await driver.flags()
        await driver.write("status", unknown_target=1)
        assert "unknown_target" not in await driver.flags()
    assert await driver.state() == before

    for label in MAP["model"]["classes"]:
        driver.send(row, command_for(label))
    await driver.settle()
    assert await driver.flags() == {"memory_full"}
    await driver.write("status", memory_full=1)
    assert not await driver.flags()


@bench
async def rate(dut):
    """Learn at a rate of zero, and raise the rate while those frames still wait."""
    driver = await Driver.started(dut)
    step, before = PLAN["steps"][0], await driver.state()
    usual = await driver.read("learning_rate")
    driver.sink.pause = True
    await driver.write("learning_rate", learning_rate=0)
    for _ in range(3):
        driver.send(step["row"], command_for(step["target"]))
    await driver.source.wait()
    await driver.write("learning_rate", learning_rate=usual)
    driver.sink.pause = False
    await driver.settle()
    assert await driver.state() == before
    driver.send(step["row"], command_for(step["target"]))
    await driver.settle()
    assert await driver.state() != before
