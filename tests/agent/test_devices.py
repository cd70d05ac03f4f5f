"""Devices' habits, from their messages through to reports, in virtual time."""

import json
import random

import pytest

from agent.rig import START, Core
from inputs.samples import chirpstack
from motejury_node.agent import Config, Input
from motejury_node.agent.traffic.intake import Intake
from motejury_node.reporting import Limit

OUTAGES = ("silent", "bridge", "clock")


class Site(Core):
    def __init__(self, **settings):
        super().__init__(**settings)
        self.intake = Intake(Config(broker="", **settings).live_inputs(), "gw", self.counters)

    def hear(self, wall, topic, payload):
        self.wait_until(wall)
        payload = payload if isinstance(payload, str) else json.dumps(payload)
        self.gateway.take(self.intake.message(topic, payload.encode(), False, wall), wall)

    def wake(self, wall, states, spacing=0.1):
        self.hear(wall, "porch/status", "online")
        for at, state in enumerate(states):
            self.hear(wall + 1 + at * spacing, "porch/sensor/temperature/state", state)
        self.hear(wall + 2 + len(states) * spacing, "porch/status", "offline")

    @property
    def readings(self):
        return self.gateway.counts()["readings"]


@pytest.mark.parametrize("period", [5, 600])
@pytest.mark.parametrize("copies", [1, 2])
def test_esphome_in_deep_sleep_gives_one_reading_a_wake_until_it_stays_away(period, copies):
    site = Site()
    for step in range(30):
        site.wake(START + step * period, [str(18 + step // 7)] * copies)
    assert site.readings == 30
    assert not site.troubles(*OUTAGES)
    site.wait_until(START + 40 * period)
    assert site.troubles(*OUTAGES) == [("porch@gw", "bridge")]


def test_esphome_that_reads_often_while_awake_is_taken_for_down_only_in_its_first_sleep():
    site = Site()
    for step in range(20):
        site.wake(START + step * 900, [str(random.Random(step + at / 9).gauss(18, 0.1)) for at in range(8)], spacing=5)
    assert site.troubles(*OUTAGES) == [("porch@gw", "bridge")]


def test_esphome_that_wakes_with_a_dead_sensor_is_not_down_and_the_sensor_is_silent():
    site = Site()
    for step in range(40):
        site.wake(START + step * 600, [str(18 + step % 3) if step < 20 else "nan"])
    assert site.troubles(*OUTAGES) == [("porch", "silent")]


def test_esphome_state_resent_after_a_short_loss_of_the_broker_is_skipped():
    site = Site()
    for step in range(4):
        site.hear(START + step * 60, "porch/sensor/temperature/state", "18")
    site.hear(START + 190, "porch/status", "offline")
    site.hear(START + 195, "porch/status", "online")
    site.hear(START + 196, "porch/sensor/temperature/state", "18")
    assert site.readings == 4


@pytest.mark.parametrize("size", [3, 25])
@pytest.mark.parametrize("missed", [3, 15, 30])
def test_history_after_a_gap_is_judged_at_its_own_time_and_blames_nothing(missed, size):
    site = Site()
    times = [START + step * 600 for step in range(80)]
    value = {time: round(random.Random(time).gauss(18, 0.1), 2) for time in times}
    lost = waiting = times[30 : 30 + missed]
    value[lost[1]] = -9999
    for time in times:
        if time not in lost:
            site.hear(time, *chirpstack(time, value[time]))
        if time == times[30 + missed]:
            known, judged = len(site.reports), len(site.verdicts)
        if time >= times[30 + missed] and waiting:
            history = [{"timestamp": each, "temperature": value[each]} for each in waiting[:size]]
            site.hear(time + 60, *chirpstack(time + 60, 0, object={"history": history}))
            waiting = waiting[size:]
    assert {v.time for v in site.verdicts if v.kind != "silent"} >= set(lost)
    assert [v.time for v in site.verdicts if v.kind == "range"] == [lost[1]]
    assert [report for report in site.reports[known:] if report.kind in OUTAGES] == []
    assert "silent" not in [verdict.kind for verdict in site.verdicts[judged:]]


def test_a_device_that_sends_only_batches_is_watched_for_silence():
    site = Site()
    for hour in range(12):
        now = START + hour * 3600
        batch = [{"timestamp": now - 600 * age, "level": hour + age % 2} for age in range(6)]
        site.hear(now, *chirpstack(now, 0, object={"history": batch}))
    assert site.readings == 72
    assert not site.troubles(*OUTAGES)
    site.wait_until(START + 24 * 3600)
    assert site.troubles(*OUTAGES) == [("field-3", "silent")]


def test_what_is_set_under_a_devices_own_name_for_a_quantity_holds():
    inputs = [Input("tasmota", ignore=["pm25"])]
    site = Site(inputs=inputs, limits={"carbon_dioxide": Limit(high=1000)})
    for step in range(6):
        site.hear(START + step * 60, "tele/a/SENSOR", {"S": {"CarbonDioxide": 1500 + step, "PM25": 3}})
    site.finish()
    assert site.gateway.detector.series() == [("a/S", "co2")]
    assert site.troubles("limit") == [("a/S", "limit")]
