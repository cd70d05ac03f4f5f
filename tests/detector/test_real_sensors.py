"""What real sensors do that trips up a plain threshold."""

import math
import random

import pytest

from detector.network import NODES, PERIOD, START, between, errors, feed, judge, readings, steps_with, wave
from motejury import ChannelType, Detector, Settings
from motejury_node.detector.quantities import guess_quantity


def labels_after_learning(found):
    return {verdict.label for verdicts in found.values() for verdict in verdicts[100:]}


def test_a_signal_with_no_spread_may_move_one_step():
    rows = readings(between(300, 700, "a", lambda step, value: value + 0.5), signal=lambda step: 20, noise=0)
    assert labels_after_learning(judge(rows)) == {"normal"}


def test_a_coarse_sensor_may_repeat_itself():
    assert errors(judge(readings(digits=0, steps=2000))) == {}


def test_a_coarse_sensor_is_stuck_once_its_run_is_unlike_it():
    found = judge(readings(between(900, 1400, "a", lambda step, value: 21.0), digits=0, steps=1400))
    assert list(errors(found)) == ["a"]
    assert found["a"][-1].kind == "stuck"


@pytest.mark.parametrize("garbage", [0.0, 85.0, 4000.0, -9999.0])
def test_a_first_reading_that_is_garbage_spoils_nothing(garbage):
    spike = between(200, 201, "a", lambda step, value: value + 4)
    found = judge(readings(lambda step, node, value: garbage if (step, node) == (0, "a") else spike(step, node, value)))
    assert errors(found) == {"a": [0, 200] if garbage == -9999 else [200]}


def test_a_new_level_is_one_error_until_the_operator_accepts_it():
    rows = readings(between(400, 9999, "a", lambda step, value: value + 5), steps=2400)
    detector = Detector()
    before = [verdict for verdict in feed(detector, rows[: 6 * 2000]) if verdict.node == "a"]
    assert steps_with("error", before) == list(range(400, 1997))
    assert detector.accept("a")
    assert not detector.accept("a", "pressure")
    assert {verdict.label for verdict in feed(detector, rows[6 * 2000 :])} == {"normal"}


def test_a_step_that_the_neighbours_cannot_vouch_against_is_let_go_in_time():
    def rooms(step, node, value):
        return value + 0.7 * math.sin(step / (17 + 9 * NODES.index(node))) + 4 * (node == "a" and step >= 600)

    blamed = errors(judge(readings(rooms, steps=1800)))
    assert list(blamed) == ["a"]
    assert blamed["a"][0] < 620 < 680 < blamed["a"][-1] < 1500


def test_a_new_level_that_neighbours_share_is_accepted_unasked():
    found = judge(readings(between(400, 9999, NODES, lambda step, value: value + 5)))
    assert errors(found) == {}
    assert {verdict.label for verdicts in found.values() for verdict in verdicts[500:]} == {"normal"}


def test_a_device_that_reports_on_change_is_neither_stuck_nor_silent():
    sent = {}

    def on_change(step, node, value):
        if node not in sent or abs(value - sent[node][1]) >= 0.3 or step - sent[node][0] >= 12:
            sent[node] = step, value
            return value
        return None

    found = judge(readings(on_change, steps=3000, digits=1))
    assert errors(found) == {}
    assert len(found["a"]) < 600


def test_a_sensor_that_stops_is_silent_once():
    verdicts = judge(readings(between(400, 600, "a", lambda step, value: None)))["a"]
    assert [verdict.kind for verdict in verdicts if verdict.label == "error"] == ["silent"]
    assert verdicts[400].reason == "no reading for 50 min; one usually comes every 5 min"


@pytest.mark.parametrize("nodes", ["a", NODES])
@pytest.mark.parametrize("back_at", [450, 530, 620, 700])
def test_what_changed_during_an_outage_is_no_news(nodes, back_at):
    found = judge(readings(between(400, back_at, nodes, lambda step, value: None), steps=back_at + 40))
    assert {verdict.label for verdicts in found.values() for verdict in verdicts[-40:]} == {"normal"}


@pytest.mark.parametrize("code", [-127.0, -9999.0, 7999.0])
def test_a_failure_code_is_an_error_from_the_first_reading(code):
    found = judge(readings(between(0, 150, "a", lambda step, value: code)))
    assert errors(found) == {"a": list(range(150))}
    assert {verdict.kind for verdict in found["a"][:150]} == {"range"}


def test_85_is_a_code_in_a_room_and_a_temperature_in_a_boiler():
    at_85 = between(400, 401, "a", lambda step, value: 85.0)
    assert errors(judge(readings(at_85))) == {"a": [400]}
    assert errors(judge(readings(at_85, signal=lambda step: wave(step) - wave(400) + 85))) == {}


def test_agreement_does_not_make_wrapped_frost_an_event():
    found = judge(readings(lambda step, node, value: round(value % 655.36, 2), signal=lambda step: wave(step) - 18.5))
    for verdicts in found.values():
        assert all((verdict.label == "error") == (verdict.value > 600) for verdict in verdicts)
    assert "a" in errors(found)


def test_a_glitch_on_every_node_at_once_is_an_error():
    assert errors(judge(readings(between(400, 401, NODES, lambda step, value: 0.0)))) == {n: [400] for n in NODES}


def test_a_network_that_freezes_is_stuck_and_its_jump_back_is_not():
    held = {}
    found = judge(readings(lambda step, node, value: held.setdefault(node, value) if 400 <= step < 480 else value))
    for node in NODES:
        assert set(range(415, 480)) <= set(errors(found)[node]) <= set(range(400, 480))
        assert found[node][470].kind == "stuck"


def test_a_counter_may_grow_and_start_again_but_not_dip():
    def count(step, node, value):
        return 0.0 if (step, node) == (200, "a") else float(step * 7 + step % 5 + 1000 if step < 400 else step - 400)

    found = judge(readings(count, channel="energy_kwh"))
    assert errors(found) == {"a": [200]}
    assert labels_after_learning({"b": found["b"]}) == {"normal"}
    assert found["a"][200].estimate == pytest.approx(2400, abs=10)


def test_wind_may_turn_through_north():
    rows = readings(
        lambda step, node, value: value % 360,
        channel="wind_direction",
        signal=lambda step: 15 * wave(step) + 50,
        noise=4,
    )
    assert labels_after_learning(judge(rows)) == {"normal"}


def test_humidity_may_sit_at_saturation():
    rows = readings(
        lambda step, node, value: min(value, 100.4), channel="humidity", signal=lambda step: 4.9 * wave(step)
    )
    assert errors(judge(rows)) == {}


def test_light_may_be_zero_all_night_and_a_lamp_may_come_on():
    def light(step, node, value):
        return 400.0 if node == "a" and 500 <= step < 540 else max(0.0, round(200 * (value - 21)))

    assert errors(judge(readings(light, channel="illuminance"))) == {}


def test_a_shower_after_dry_weeks_is_not_an_error():
    rng = random.Random(3)

    def rain(step, node, value):
        return round(rng.expovariate(1), 1) if node in "ab" and step % 900 > 890 else 0.0

    assert errors(judge(readings(rain, channel="rain", steps=3000))) == {}


def test_irregular_and_unlike_clocks_give_the_same_verdicts():
    rng, rows = random.Random(4), []
    for number, node in enumerate(NODES):
        step = rng.random()
        while step < 900:
            fault = 4 * (node == "a" and 600 <= step < 700)
            rows.append((START + step * PERIOD, node, "temperature", wave(step) + rng.gauss(0, 0.03) + fault))
            step += (0.5 + 0.4 * number) * rng.uniform(0.5, 1.5)
    found = errors(judge(sorted(rows)))
    assert list(found) == ["a"]
    assert set(range(602, 698)) - set(found["a"]) == set()
    assert set(found["a"]) <= set(range(600, 702))


@pytest.mark.parametrize("blank", [math.nan, math.inf, -math.inf, None])
def test_what_is_not_a_number_is_not_a_reading(blank):
    detector, verdicts = Detector(), []
    for time, node, channel, value in readings(between(400, 401, "a", lambda step, value: value + 5)):
        verdicts += detector.observe(time, node, {channel: blank if node == "b" and time % 900 else value})
    assert all(math.isfinite(verdict.value) for verdict in verdicts)
    assert steps_with("error", verdicts) == [400]


def test_a_repeated_or_late_reading_changes_no_other_verdict():
    rows = readings()
    noisy = [*rows[:2400], rows[2394], rows[2388], (START + 100.5 * PERIOD, "a", "temperature", 50.0), *rows[2400:]]
    found = judge(noisy)["a"]
    assert [verdict.value for verdict in found if verdict.late] == [50.0]
    assert [(v.label, v.score) for v in found if not v.late] == [(v.label, v.score) for v in judge(rows)["a"]]


@pytest.mark.parametrize("step", [0, 1, 300])
@pytest.mark.parametrize("stamp", [0.0, START + 4e8])
def test_one_bad_time_stamp_blocks_no_later_reading(step, stamp):
    detector, verdicts = Detector(), []
    for time, node, channel, value in readings(between(400, 401, "a", lambda step, value: value + 5)):
        verdicts += detector.observe(
            stamp if (time, node) == (START + step * PERIOD, "a") else time, node, {channel: value}
        )
    assert steps_with("error", verdicts) == [400]
    assert sum(verdict.late for verdict in verdicts) <= 1


def test_a_node_alone_is_still_checked_and_says_that_nobody_could_confirm_it():
    found = judge(readings(between(400, 401, "a", lambda step, value: value + 5), nodes="a"))
    assert errors(found) == {"a": [400]}
    assert "no neighbour could confirm it" in found["a"][400].reason
    assert "no neighbour could confirm it" in found["a"][500].reason


def test_the_return_from_a_spike_is_normal():
    verdicts = judge(readings(between(400, 401, "a", lambda step, value: value + 30)))["a"]
    assert [verdict.label for verdict in verdicts[399:430]] == ["normal", "error", *["normal"] * 29]


@pytest.mark.parametrize("unit", [(1.8, 32), (1, 273.15), (100, 0)])
def test_neighbours_may_use_other_units(unit):
    def spoil(step, node, value):
        return value + 4 * (700 <= step < 760) if node == "a" else value * unit[0] + unit[1]

    found = judge(readings(spoil, steps=900))
    assert errors(found) == {"a": list(range(700, 760))}
    assert found["a"][750].estimate == pytest.approx(wave(750), abs=0.5)


@pytest.mark.parametrize(
    ("name", "nature"),
    [
        ("windDirection", "circular"),
        ("wind_dir_deg", "circular"),
        ("wind_avg_m_s", "zero_inflated"),
        ("solar_rad", "zero_inflated"),
        ("rain_total", "counter"),
        ("RH (%)", "saturating"),
        ("battery_temperature", "continuous"),
        ("phase", "continuous"),
    ],
)
def test_a_channel_s_type_follows_from_its_name(name, nature):
    assert guess_quantity(name).nature == nature


def test_a_channel_s_limits_and_codes_can_be_set():
    rows = readings(lambda step, node, value: {5: 3.0, 6: 99.0}.get(step, value) if node == "a" else value)
    found = judge(rows, settings=Settings(channels={"temperature": ChannelType(high=60, codes=(3,))}))
    assert errors(found) == {"a": [5, 6]}
    assert found["a"][6].reason == "the value 99 is above 60, the most possible"


def test_a_calm_written_as_zero_is_not_a_turn_to_the_north():
    calm = between(400, 420, "abc", lambda step, value: 0.0)
    rows = readings(calm, channel="wind_direction", signal=lambda step: 10 * wave(step), noise=4)
    assert labels_after_learning(judge(rows)) == {"normal"}
