"""Kinds of trouble that people meet with cheap sensors, and sound behaviour that looks like them."""

import math
import random

import pytest

from detector.network import NODES, between, errors, judge, readings, steps_with, wave

DAY = 288  # steps


def flagged(verdicts, steps):
    return sum(verdicts[step].label in ("error", "suspect") for step in steps) / len(steps)


def alone(signal, channel, steps=900, digits=1):
    return readings(signal=signal, channel=channel, steps=steps, nodes="a", noise=0, digits=digits)


def compressor(seed, on, off):
    """A load by step, in watts."""
    rng, loads = random.Random(seed), []
    while len(loads) < 3000:
        loads += [rng.gauss(6, 0.3) for _ in range(round(off * rng.uniform(0.7, 1.3)))]
        loads += [rng.gauss(240, 7) for _ in range(round(on * rng.uniform(0.7, 1.3)))]
    return loads


def sunshine(step):
    return 4000 * max(0.0, math.sin(step / DAY * 2 * math.pi)) * (0.85 + 0.15 * math.sin(step / 23))


def inverters(spoil, steps):
    def output(step, node, value):
        return spoil(step, node, float(round(value * (1 + 0.02 * ord(node) % 0.1))) if sunshine(step) else 0.0)

    return readings(output, signal=sunshine, channel="power", noise=8, steps=steps)


def test_a_huge_power_glitch_is_an_error_and_the_load_s_own_steps_are_not():
    loads = compressor(1, 14, 20)
    assert errors(judge(alone(lambda step: 250_000 if step in (410, 733) else loads[step], "power"))) == {
        "a": [410, 733]
    }


def test_an_absurd_temperature_is_an_error_each_time():
    wild = range(150, 700, 83)
    found = judge(readings(lambda step, node, value: 3e5 + step if node == "a" and step in wild else value))
    assert errors(found) == {"a": list(wild)}


def test_a_hygrometer_that_stays_soaked_after_a_fog_is_flagged():
    def humidity(step):
        return 200 - 7 * wave(step) + 45 * math.exp(-(((step - 760) / 40) ** 2))

    def latch(step, node, value):
        return 100.0 if node == "a" and step > 760 else min(value, 100.0)

    found = judge(readings(latch, signal=humidity, channel="humidity", noise=0.4, digits=1, steps=1300))
    assert flagged(found["a"], range(880, 1300)) > 0.8
    assert set(errors(found)) <= {"a"}


@pytest.mark.parametrize("nonsense", [-151.3, 347.0])
def test_a_sensor_that_is_frozen_at_nonsense_from_birth_is_flagged(nonsense):
    found = judge(readings(between(0, 9999, "a", lambda step, value: nonsense), steps=1200))
    assert flagged(found["a"], range(110, 1200)) > 0.9
    assert set(errors(found)) <= {"a"}


def test_a_sensor_that_flickers_from_birth_is_wrong_only_when_it_flickers():
    rng = random.Random(5)
    wrong = {step for step in range(1200) if rng.random() < 0.3}
    found = judge(readings(lambda step, node, value: value + 64 * (node == "a" and step in wrong), steps=1200))
    assert len(set(errors(found)["a"]) & wrong) > 0.75 * len(wrong)
    assert len(set(errors(found)["a"]) - wrong) < 10


def test_a_rain_total_that_alternates_with_garbage_keeps_its_count():
    garbage = range(500, 640, 2)
    verdicts = judge(alone(lambda step: 51_000 + step if step in garbage else 42 + 0.3 * min(step // 9, 30), "rain"))
    assert errors(verdicts) == {"a": list(garbage)}
    assert {verdicts["a"][step].estimate for step in garbage} == {51.0}


def test_a_lone_thermometer_that_alternates_with_one_wrong_value_is_wrong_only_then():
    rng = random.Random(6)
    wrong = {step for step in range(450, 900) if rng.random() < 0.5}
    blamed = set(errors(judge(alone(lambda step: 71.2 if step in wrong else wave(step), "temperature")))["a"])
    assert len(blamed & wrong) > 0.9 * len(wrong)
    assert len(blamed - wrong) < 5


def test_a_total_that_leaps_and_goes_on_is_suspect_once():
    verdicts = judge(alone(lambda step: 9 + 0.013 * step + 40 * (step >= 500), "energy", digits=2))["a"]
    assert (steps_with("suspect", verdicts), steps_with("error", verdicts)) == ([500], [])


def test_a_total_that_spikes_and_comes_back_is_an_error():
    found = judge(alone(lambda step: 70 + step // 40 * 0.1 + 900 * (step in (333, 610)), "energy"))
    assert errors(found) == {"a": [333, 610]}


def test_an_inverter_that_holds_its_morning_value_through_the_night_is_stuck():
    frozen = range(3 * DAY + 30, 5 * DAY)
    held = {}
    rows = inverters(
        lambda step, node, value: held.setdefault(0, value) if node == "a" and step in frozen else value, 1500
    )
    found = judge(rows)
    assert flagged(found["a"], frozen) > 0.9
    assert list(errors(found)) == ["a"]


def test_an_inverter_may_sit_at_its_limit_every_noon():
    found = judge(inverters(lambda step, node, value: min(value, 2500.0) if node == "a" else value, 1200))
    assert errors(found) == {}
    assert flagged(found["a"], range(60, 1200)) < 0.1


def test_a_flat_line_is_found_among_gaps():
    rng = random.Random(7)

    def gappy(step, node, value):
        return None if rng.random() < 0.6 else 20.5 if 1500 <= step < 1800 else value

    rows = readings(gappy, signal=lambda step: 20 + 3 * math.sin(step / 25), nodes="a", digits=3, steps=2200)
    verdicts = judge(rows)["a"]
    flat = [verdict.label for verdict in verdicts if verdict.value == 20.5]
    assert flat.count("error") > 0.85 * len(flat)
    assert not [verdict for verdict in verdicts if verdict.label == "error" and verdict.value != 20.5]


def test_a_gauge_that_stays_dry_through_its_neighbours_rains_is_told_of():
    rng = random.Random(8)

    def rain(step, node, value):
        is_wet = step % 300 > 250 and not (node == "a" and step > 1000)
        return 0.2 * sum(rng.random() < 0.5 for _ in range(8)) if is_wet else 0.0

    found = judge(readings(rain, channel="rain", steps=1900))
    assert any(step > 1000 for step in steps_with("suspect", found["a"]))
    assert errors(found) == {}


@pytest.mark.parametrize(("channel", "scale"), [("power", 1), ("current", 1 / 230)])
def test_a_fridge_may_cycle_and_an_air_conditioner_wake_after_days(channel, scale):
    fridge, rng = compressor(2, 8, 13), random.Random(9)

    def cooler(step):
        return rng.gauss(900 + 100 * math.sin(step / 9), 15) if step > 1100 and step % DAY > 190 else rng.gauss(3, 0.2)

    for load in (fridge.__getitem__, cooler):
        verdicts = judge(alone(lambda step, load=load: scale * load(step), channel, steps=1700, digits=3))["a"]
        assert steps_with("error", verdicts) == []
        assert flagged(verdicts, range(1700)) < 0.1


def test_a_freezer_that_thaws_is_told_of_and_keeps_its_values():
    def freezers(step, node, value):
        cycle = math.sin(step / (1.9 + 0.3 * NODES.index(node)))
        thaw = -math.expm1(-max(step - 800, 0) / 110) if node == "a" else 0
        return round(value + cycle * (not thaw) + 39 * thaw, 1)

    found = judge(readings(freezers, signal=lambda step: -19, steps=1150))
    assert errors(found) == {}
    assert flagged(found["a"], range(815, 1150)) > 0.5
    assert all(verdict.estimate == verdict.value for verdict in found["a"])
    assert {verdict.kind for verdict in found["a"] if verdict.label == "suspect"} == {"local"}


@pytest.mark.parametrize("readings_to_peak", [8, 30, 90])
def test_a_fire_seen_by_one_thermometer_is_told_of_and_never_blamed(readings_to_peak):
    fire = between(500, 999, "a", lambda step, value: value + 60 * ((step - 499) / readings_to_peak) ** 2)
    found = judge(readings(fire, steps=500 + readings_to_peak))
    assert errors(found) == {}
    assert flagged(found["a"], range(500 + readings_to_peak // 4, 500 + readings_to_peak)) > 0.8


def test_showers_are_never_errors_and_become_normal():
    def bathroom(step, node, value):
        since = (step - 200) % 150
        return value + 30 * (1 - 0.3 ** (since + 1)) * math.exp(-since / 9) * (node == "a" and step >= 200)

    found = judge(readings(bathroom, signal=lambda step: 2 * wave(step), channel="humidity", noise=0.1, steps=2600))
    assert errors(found) == {}
    assert flagged(found["a"], range(200, 215)) > 0.5
    assert flagged(found["a"], range(2000, 2600)) < 0.03


@pytest.mark.parametrize(("channel", "level"), [("wind_chill", -28), ("voltage_ph2", 210), ("soil_humidity_raw", 600)])
def test_a_misleading_name_condemns_no_sound_sensor(channel, level):
    assert errors(judge(readings(signal=lambda step: level + wave(step), channel=channel))) == {}


@pytest.mark.parametrize("channel", ["total_dissolved_solids", "total_phosphorus"])
def test_a_name_with_total_in_it_switches_no_check_off(channel):
    found = judge(readings(between(500, 620, "a", lambda step, value: value + 12), channel=channel))
    assert flagged(found["a"], range(500, 620)) > 0.9
    assert set(errors(found)) <= {"a"}


def test_a_vane_that_is_knocked_round_is_flagged():
    def vanes(step, node, value):
        return (value + 110 * (node == "a" and step >= 600)) % 360

    rows = readings(vanes, signal=lambda step: 30 * wave(step), channel="wind_direction", noise=6, digits=0, steps=900)
    found = judge(rows)
    assert flagged(found["a"], range(600, 900)) > 0.8
    assert set(errors(found)) <= {"a"}


def test_a_barometer_cannot_change_alone():
    sagging = between(500, 999, "a", lambda step, value: value - min(0.1 * (step - 500), 8))
    found = judge(readings(sagging, signal=lambda step: 990 + wave(step), channel="pressure"))
    assert list(errors(found)) == ["a"]
    assert set(range(570, 700)) <= set(errors(found)["a"])


@pytest.mark.parametrize(("channel", "level", "least", "most"), [("humidity", 78, 0, 100), ("pm25", -18.5, 0, 999)])
def test_no_estimate_is_impossible_for_its_channel(channel, level, least, most):
    def spoil(step, node, value):
        return -9999.0 if node == "a" and step > 300 else max(least, min(most, value + level))

    estimates = [verdict.estimate for verdict in judge(readings(spoil, channel=channel))["a"]]
    assert least <= min(estimates) <= max(estimates) <= most
