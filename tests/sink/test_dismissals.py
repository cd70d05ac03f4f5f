"""An operator's word covers an incident as it was, and nothing new or worse."""

import random

import pytest

from motejury_node.wire.messages import Digest, Report
from support.sinks import PERIOD, START, batch, episode, every_item, report, row_of_nodes

SPIKE = episode(10, 11, "n0", "error", "spike")
OFFSET = [report(10, "n0", "error", "offset")]
SILENCE = [report(10, "n0", "error", "silent")]
EVENT = [report(10, "n0", "event")]
BACK = report(12, "n0", "normal")
DEATH = report(15, "n0", "error", "range", value=-127)

WORSE = {
    "a spike, then death": (SPIKE, [DEATH]),
    "a spike, then silence on another channel": (SPIKE, [report(12, "n0", "error", "silent", channel="ph")]),
    "one failure code, then for good": (episode(10, 11, "n0", "error", "range", value=-127), [DEATH]),
    "a past offset, then another": (episode(10, 12, "n0", "error", "offset"), [report(15, "n0", "error", "offset")]),
    "an offset that freezes": (OFFSET, [report(15, "n0", "error", "stuck")]),
    "an offset that grows": (OFFSET, [BACK, report(15, "n0", "error", "offset", value=60)]),
    "silent, mended and silent again": (SILENCE, [BACK, report(20, "n0", "error", "silent")]),
    "an event that spreads": (EVENT, [report(12, f"n{number}", "event") for number in (1, 2, 3)]),
    "an event that grows": (EVENT, [BACK, report(15, "n0", "event", value=60)]),
    "an event that passes a limit": (EVENT, [report(15, "n0", "event", "limit")]),
    "a doubt that proves a fault": ([report(10, "n0", "suspect")], [report(12, "n0", "error", "offset")]),
}
NO_WORSE = {
    "another spike": (SPIKE, episode(15, 16, "n0", "error", "spike")),
    "an offset that wavers": (
        OFFSET,
        [BACK, *episode(13, 14, "n0", "error", "spike"), report(15, "n0", "error", "offset")],
    ),
    "a silence that ends": (SILENCE, [BACK]),
    "an event that ends": (EVENT, [BACK]),
}


def mark(client, status, **query):
    for each in every_item(client, "incidents", **query):
        client.patch(f"/api/v1/incidents/{each['id']}", json={"status": status}).raise_for_status()


def statuses(client):
    return [each["status"] for each in every_item(client, "incidents")]


def openings(alerts):
    return [each["data"] for each in alerts if each["type"] == "incident.opened"]


@pytest.mark.parametrize("was_announced", [True, False])
@pytest.mark.parametrize("case", WORSE)
@pytest.mark.parametrize("address", ["sqlite"], indirect=True)
def test_what_is_new_or_worse_is_new_and_alerts_once(sink, client, alerter, after, receiver, case, was_announced):
    dismissed, later = WORSE[case]
    sink.ingest("barn", batch(dismissed, nodes=row_of_nodes(5)))
    assert not was_announced or openings(after(alerter))
    mark(client, "dismissed")
    assert after(alerter) == []
    sink.ingest("barn", batch(later))
    assert statuses(client) == ["new"]
    assert [(each["status"], each["open"]) for each in openings(after(alerter))] == [("new", True)]
    assert len(every_item(client, "maintenance")) == (later[-1].label == "error")
    mark(client, "acknowledged")
    assert after(alerter) == []
    assert len({headers["webhook-id"] for headers, _ in receiver.posts}) == len(receiver.posts)


@pytest.mark.parametrize("case", NO_WORSE)
def test_more_of_the_same_stays_dismissed(sink, client, alerter, after, case):
    dismissed, later = NO_WORSE[case]
    sink.ingest("barn", batch(dismissed))
    mark(client, "dismissed")
    for each in later:
        sink.ingest("barn", batch([each]))
    assert (statuses(client), after(alerter), every_item(client, "maintenance")) == (["dismissed"], [], [])


def test_growth_is_measured_from_the_dismissal_and_not_step_by_step(sink, client):
    found = []
    for step, value in enumerate((25, 28, 33, 38)):
        sink.ingest("barn", batch(episode(10 + 3 * step, 11 + 3 * step, "n0", "error", "spike", value=value)))
        found += statuses(client)
        if found[-1] == "new":
            mark(client, "dismissed")
    assert found == ["new", "dismissed", "new", "dismissed"]


@pytest.mark.parametrize("status", ["dismissed", "acknowledged"])
def test_a_small_event_does_not_pass_its_status_to_a_large_one(sink, client, status):
    large = [report(12, f"n{number}", "event", witnesses=["n2"]) for number in (3, 4, 5)]
    sink.ingest("barn", batch(EVENT + large))
    mark(client, status, node="n0")
    assert statuses(client) == ["new", status]
    sink.ingest("barn", batch([report(13, "n1", "event", witnesses=["n0", "n3"])]))
    assert statuses(client) == ["new"]


def test_an_acknowledged_incident_may_spread_but_not_turn_graver(sink, client, alerter, after):
    sink.ingest("barn", batch(SPIKE))
    after(alerter)
    mark(client, "acknowledged")
    sink.ingest("barn", batch(episode(12, 13, "n0", "error", "spike", channel="ph")))
    assert (statuses(client), after(alerter)) == (["acknowledged"], [])
    sink.ingest("barn", batch([DEATH]))
    assert (statuses(client), [each["kind"] for each in openings(after(alerter))]) == (["new"], ["range"])


def test_a_retired_nodes_faults_last_until_it_was_retired(sink, client, now):
    sink.ingest("barn", batch([*episode(1, 5, "n0", "error", "offset"), report(100, "n0", "error", "silent")]))
    now[0] = START + 160 * PERIOD
    client.patch("/api/v1/nodes/n0", json={"retired": True})
    now[0] += 3600
    client.patch("/api/v1/nodes/n0", json={"x": 1, "y": 1})
    sink.grouper.catch_up()
    times = [(each["start"][11:16], each["end"][11:16]) for each in every_item(client, "incidents")]
    assert times == [("01:40", "02:40"), ("00:01", "00:05")]
    client.patch("/api/v1/nodes/n0", json={"retired": False})
    assert [each["kind"] for each in every_item(client, "incidents", open=True)] == ["silent"]


def test_a_node_that_is_brought_back_is_unknown_until_each_channel_is_heard(sink, client):
    sink.ingest("barn", batch([*SILENCE, report(10, "n0", "normal", channel="ph")]))
    client.patch("/api/v1/nodes/n0", json={"retired": True})
    # The gateway closes what was open, and forgets the node.
    sink.ingest("barn", batch([Report(START + 20 * PERIOD, "n0", "temperature", "normal", reason="retired")]))
    assert client.get("/api/v1/nodes/n0").json()["state"] == "unknown"
    client.patch("/api/v1/nodes/n0", json={"retired": False})
    later = START + 30 * PERIOD
    for channel in ("ph", "temperature"):
        (listed,) = every_item(client, "maintenance")
        assert (listed["state"], "brought back" in listed["advice"]) == ("unknown", True)
        sink.ingest("barn", batch(digests=[Digest("n0", channel, later, later, 1, 7, 7, 7, 7)]))
    assert (client.get("/api/v1/nodes/n0").json()["state"], every_item(client, "maintenance")) == ("normal", [])


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("address", ["sqlite"], indirect=True)
def test_no_history_of_dismissals_hides_a_death(sink, client, alerter, after, seed):
    rng = random.Random(seed)
    verdicts = [("event", ""), ("suspect", "local"), *(("error", kind) for kind in ("spike", "offset", "range"))]
    sink.ingest("barn", batch(nodes=row_of_nodes(3)))
    step = 0
    for _ in range(12):
        step += rng.choice([3, 8, 40])
        for each in episode(step, step + 2, f"n{rng.randrange(3)}", *rng.choice(verdicts)):
            sink.ingest("barn", batch([each]))
            if rng.random() < 0.5:
                mark(client, "dismissed")
        assert "acknowledged" not in statuses(client)
    after(alerter)
    mark(client, "dismissed")
    sink.ingest(
        "barn", batch([report(step + 4, each["node"], "error", "range") for each in every_item(client, "nodes")])
    )
    dead = {node for each in openings(after(alerter)) if each["open"] for node in each["nodes"]}
    assert dead == {each["node"] for each in every_item(client, "maintenance")} == {"n0", "n1", "n2"}
