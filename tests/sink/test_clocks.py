"""Stamps from a clock that ran ahead."""

import random

import pytest
from msgspec.structs import replace

from motejury_node.wire.messages import Digest, Status
from support.sinks import PERIOD, START, batch, episode, every_item, report

DAY = 1440


@pytest.fixture
def send(sink, now):
    def send(step, *reports, digests=()):
        """They arrive at this step."""
        now[0] = START + step * PERIOD
        sink.ingest("barn", batch(reports, digests))

    return send


def say(sink, step):
    """The gateway's status, by a clock that stands at this step."""
    sink.store([], [("barn", Status("online", START + step * PERIOD))])
    sink.grouper.catch_up()


def reading(step, value=20.0, count=1):
    return Digest("n0", "temperature", START + step * PERIOD, START + step * PERIOD, count, *[value] * 4)


def node(client):
    return client.get("/api/v1/nodes/n0").json()


def story(client):
    return [(each["kind"], each["start"][8:16], (each["end"] or "")[8:16]) for each in every_item(client, "incidents")]


def test_a_recovery_dated_tomorrow_does_not_hide_the_death_that_follows(client, send, alerter, after):
    recovery = report(20 + DAY, "n0", "normal")
    send(10, report(10, "n0", "error", "offset"))
    send(20, recovery, digests=[reading(25 + DAY)])
    after(alerter)
    send(200, report(200, "n0", "error", "range", value=-127))
    send(201, recovery)
    assert story(client) == [("range", "04T03:20", ""), ("offset", "04T00:10", "04T00:20")]
    assert (node(client)["state"], node(client)["channels"][0]["value"]) == ("error", -127)
    assert ("incident.opened", "range") in [(each["type"], each["data"]["kind"]) for each in after(alerter)]
    moved = client.get(f"/api/v1/reports/{recovery.id}").json()
    assert (moved["time"], moved["stamped"]) == ("2026-03-04T00:20:00Z", "2026-03-05T00:20:00Z")


def test_a_fault_dated_tomorrow_keeps_its_id_and_comments_and_is_closed_today(client, send):
    fault = report(10 + DAY, "n0", "error", "stuck")
    send(10, fault)
    client.post(f"/api/v1/incidents/{fault.id}/comments", json={"text": "on my way"})
    send(40, report(40, "n0", "normal"))
    assert story(client) == [("stuck", "04T00:10", "04T00:40")]
    assert [(each["id"], each["comment_count"]) for each in every_item(client, "incidents")] == [(fault.id, 1)]
    assert (node(client)["state"], node(client)["faults"]) == ("normal", 1)


def test_a_digest_dated_tomorrow_is_not_the_latest_reading(client, send):
    send(0, digests=[reading(DAY, 33.0)])
    assert node(client)["channels"][0]["value"] == 33
    send(5, digests=[reading(5, 21.0, count=100)])
    assert (node(client)["state"], node(client)["channels"][0]["value"]) == ("normal", 21)
    assert node(client)["last_seen"] == client.get("/api/v1/overview").json()["latest"] == "2026-03-04T00:05:00Z"
    assert client.get("/api/v1/series?node=n0&channel=temperature").json()["value"] == [21]


def test_a_fast_simulation_keeps_its_times_in_any_order(client, send):
    for each in episode(DAY, DAY + 30, "n0", "error", "offset")[::-1]:
        send(0, each)
    assert story(client) == [("offset", "05T00:00", "05T00:30")]


def test_a_late_batch_from_a_clock_that_is_still_fast_is_merely_late(sink, client, send):
    send(100)
    say(sink, 120)
    send(100, report(119, "n0", "error", "range", value=-127))
    send(100, report(60, "n0", "normal"))
    assert story(client) == [("range", "04T01:59", "")]


def test_what_came_before_the_gateway_said_that_its_clock_is_right_counts_then(sink, client, send):
    send(10, report(10, "n0", "error", "offset"))
    say(sink, 10 + DAY)
    send(20, report(20 + DAY, "n0", "normal"))
    send(200, report(200, "n0", "error", "range", value=-127))
    say(sink, 200)
    assert story(client) == [("range", "04T03:20", ""), ("offset", "04T00:10", "04T00:20")]
    assert node(client)["kind"] == "range"


def test_a_report_that_an_earlier_release_took_for_true_is_overruled_too(sink, client, send):
    send(DAY, report(DAY, "n0", "normal"))  # Stored, as then, with no note that it came early.
    send(200, report(200, "n0", "error", "range", value=-127))
    assert node(client)["kind"] == "range"


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("address", ["sqlite"], indirect=True)
def test_whatever_the_clock_did_the_last_true_report_stands(sink, client, send, seed):
    rng = random.Random(seed)
    verdicts = [("normal", ""), ("normal", ""), ("event", ""), ("error", "spike"), ("error", "stuck")]
    step, waiting, sent, given_out = 0, [], [], set()
    for number in range(30, -1, -1):
        step += rng.choice([1, 3, 40])
        lead = rng.choice([0, 0, 10 * DAY, 10 * DAY, 40_000 * DAY]) if number else 0
        waiting.append(replace(report(step + lead, "n0", *rng.choice(verdicts)), reason=str(number)))
        if not number or rng.random() < 0.6:
            send(step, *waiting, *sent[-1:])
            sent, waiting = sent + waiting, []
            given_out |= {each["id"] for each in every_item(client, "incidents")}
    assert [each["reason"] for each in every_item(client, "reports")][:1] == ["0"]
    assert len(every_item(client, "reports")) == len(sent)
    assert (node(client)["state"], node(client)["kind"]) == (sent[-1].label, sent[-1].kind)
    assert len(every_item(client, "incidents", open=True)) == (sent[-1].label != "normal")
    assert all(client.get(f"/api/v1/incidents/{each}").json()["members"] for each in given_out)
