"""The package that `motejury mote` writes, under real MicroPython."""

import json
import random
from binascii import crc_hqx
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from detector.network import NODES, PERIOD, START, between, readings
from mote.rig import agreement, packet_of, play, under_the_same_summaries
from motejury.cli import main
from motejury_node.detector import Summary, channel_key
from motejury_node.mote import packets
from motejury_simulator.worlds import make_layout, make_world, plant_events, plant_faults
from support.servers import require

OFFSET = between(300, 340, "a", lambda step, value: value + 6)


@pytest.fixture
def run(tmp_path):
    assert main(["mote", str(tmp_path)]) == 0
    return partial(play, require("micropython"), tmp_path)


def network(rows, lost=0.0, clock=lambda node, time: time):
    rng, nodes = random.Random(1), sorted({row[1] for row in rows})
    commands = [["start", node, {}] for node in nodes]
    for time, node, channel, value in rows:
        hearers = [other for other in nodes if rng.random() >= lost]
        commands.append(["observe", node, int(clock(node, time)), {channel: value}, hearers])
    return commands


def steps_by_node(printed, label):
    found, seen = {}, {}
    for node, _, _, its_label, *_ in printed:
        seen[node] = seen.get(node, -1) + 1
        if its_label == label:
            found.setdefault(node, []).append(seen[node])
    return found


def test_three_channels_and_eight_neighbours_fit_128_kb_and_get_the_gateway_s_labels(run):
    channels = ["temperature", "humidity", "pressure"]
    world = make_world("weather", make_layout("grid", 9), 700, 300.0, 2, channels, aligned=True, gaps=False)
    plant_events(world, 2)
    plant_faults(world, 2, rate=3)
    rows = [row for chunk in world.chunks() for row in zip(*chunk, strict=True)]
    commands, labels = under_the_same_summaries(rows, world.places, world.nodes[4])
    assert {"error", "normal"} <= set(labels.values())
    same, count = agreement(run(commands), labels)
    assert same >= 0.99 * count


def test_motes_that_lose_a_fifth_of_their_packets_tell_a_fault_from_an_event(run):
    event = between(420, 450, NODES, lambda step, value: value + 5 * min(1, (step - 419) / 3))
    printed = run(network(readings(lambda *at: event(*at[:2], OFFSET(*at)), steps=460), lost=0.2), "1m")
    assert steps_by_node(printed, "error") == {"a": list(range(300, 340))}
    assert all(420 <= steps[-1] < 460 for steps in map(steps_by_node(printed, "event").__getitem__, NODES))


def test_clocks_that_were_never_set_or_start_again_change_nothing_that_matters(run):
    def uptime(node, time):
        restart = START + 200 * PERIOD if node in "ab" and time >= START + 200 * PERIOD else START
        return time - restart + 100_000 * NODES.index(node)

    event = between(420, 450, NODES, lambda step, value: value + 5 * min(1, (step - 419) / 3))
    printed = run(network(readings(lambda *at: event(*at[:2], OFFSET(*at)), steps=460), clock=uptime), "1m")
    assert steps_by_node(printed, "error") == {"a": list(range(300, 340))}
    assert set(steps_by_node(printed, "event")) == set(NODES)


def test_repeated_foreign_and_damaged_packets_change_nothing(run):
    commands, _ = under_the_same_summaries(readings(OFFSET, steps=360), {}, "a")
    rng, noisy = random.Random(2), []
    wild = [Summary(START, "z", channel_key("temperature"), 99.0, 0)]
    for command in commands:
        noisy.append(command)
        if command[0] == "hear":
            damaged = bytearray.fromhex(command[2])
            damaged[rng.randrange(len(damaged))] ^= 1 << rng.randrange(8)
            junk = [damaged.hex(), command[2][:-8], rng.randbytes(20).hex(), "", command[2]]
            junk += [packet_of("z", wild, group="barn"), packet_of("a", wild)]
            noisy += [["hear", "a", packet] for packet in junk]
    assert run(noisy) == run(commands)


def test_a_mote_that_sleeps_and_is_restored_goes_on_exactly(run, tmp_path):
    commands, _ = under_the_same_summaries(readings(OFFSET, steps=360), {}, "a")
    state, sleepy = str(tmp_path / "state"), []
    for number, command in enumerate(commands):
        sleepy += [command, ["save", "a", state], ["restore", "a", state]] if number % 29 == 0 else [command]
    assert run(sleepy) == run(commands)

    whole = (tmp_path / "state").read_bytes()
    for damaged in (b"", whole[:-1], whole[:900] + b"?" + whole[901:]):
        (tmp_path / "state").write_bytes(damaged)
        with pytest.raises(RuntimeError, match="the saved state is damaged"):
            run([commands[0], ["restore", "a", state]])


def test_the_nearest_eight_are_kept_and_passers_by_take_no_memory(run):
    key, commands = channel_key("temperature"), [["start", "a", {"position": [0, 0]}]]
    for step in range(400):
        time = int(START + step * PERIOD)
        commands.append(["observe", "a", time, {"temperature": 20 + step % 7 / 10}, []])
        for node, east in [*((f"n{number:02}", number) for number in range(14, 0, -1)), (f"car{step}", 500)]:
            commands.append(["hear", "a", packet_of(node, [Summary(time, node, key, 20, 0)], (east, 0))])
        commands += [["heap", "a"]] * (step in (199, 399))
    printed = run([*commands, ["neighbours", "a"]])
    early, late = (line for line in printed if isinstance(line, int))
    assert late <= early + 1000
    assert [f"n{number:02}" for number in range(1, 9)] in printed


def test_failure_codes_a_silent_channel_and_an_accepted_level(run):
    commands = [["start", "a", {}]]
    for time, _, _, value in readings(between(200, 999, "a", lambda step, value: value + 9), nodes="a", steps=300):
        step = round((time - START) / PERIOD)
        values = {"temperature": -99.9 if step == 100 else value, "humidity": None if step > 150 else 2 * value}
        commands += [["observe", "a", int(time), values, []]] + [["accept", "a"]] * (step == 250)
    wrong = [(round((t - START) / PERIOD), *rest) for _, t, *rest, _ in run(commands) if rest[1] == "error"]
    assert wrong[:2] == [(100, "temperature", "error", "range"), (161, "humidity", "error", "silent")]
    assert set(range(220, 248)) <= {step for step, *_ in wrong[2:]} <= set(range(200, 248))


@pytest.mark.parametrize(
    ("commands", "cause"),
    [
        ([["start", "", {}]], "needs a name"),
        ([["start", "a", {"group": "g" * 41}]], "at most 40 bytes"),
        ([["start", "a", {}], ["observe", "a", 1750000000000, {}, []]], "whole seconds"),
        ([["start", "a", {}], ["observe", "a", 1, {f"c{n}": 1 for n in range(13)}, []]], "limit of 12 channels"),
    ],
)
def test_bad_arguments_name_the_cause(run, commands, cause):
    with pytest.raises(RuntimeError, match=cause):
        run(commands, "1m")


def test_the_list_for_mip_names_every_file(tmp_path):
    main(["mote", str(tmp_path)])
    listed = [path for path, _ in json.loads((tmp_path / "package.json").read_text())["urls"]]
    assert listed == sorted(f"motejury_mote/{file.name}" for file in (tmp_path / "motejury_mote").iterdir())


def test_the_largest_packet_fits_esp_now_and_comes_back_the_same():
    told = [(key, 2**32 - 1, 15, -1.5) for key in range(packets.MAX_CHANNELS)]
    sent = packets.Packet("é" * 20, "g" * packets.MAX_NAME_BYTES, (1.5, -2.0), told)
    assert len(packets.encode(sent)) <= 250
    assert vars(packets.decode(packets.encode(sent))) == vars(sent)


@given(st.binary(max_size=60))
def test_a_well_sealed_packet_of_nonsense_is_passed_over_or_read(body):
    packet = packets.decode(packets._sealed(packets.MARK + body))
    assert packet is None or packets.encode(packet) == packets._sealed(packets.MARK + body)


@given(st.text(max_size=20))
def test_a_channel_s_key_is_the_crc_of_its_name(name):
    assert channel_key(name) == crc_hqx(name.lower().encode(), 0)
