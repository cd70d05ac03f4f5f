"""Gateways that are away, and what is known of their nodes meanwhile."""

import json

import pytest

from motejury_node.wire.messages import Status
from motejury_sink.store import gateways
from support.servers import wait_for
from support.sinks import WEBHOOK_SECRET, Gateway, batch, every_item, report, serving


@pytest.fixture
def say(sink, now):
    """Has the gateway `barn` give its status, after some seconds. It hosts `well` and `dead`."""

    def say(state, seconds=1):
        now[0] += seconds
        sink.find_unreturned()
        if state:
            sink.store([], [("barn", Status(state, now[0]))])

    sink.ingest("barn", batch([report(1, "well", "normal"), report(1, "dead", "error", "range")]))
    sink.ingest("field", batch([report(1, "elsewhere", "normal")]))
    say("online")
    return say


def states(client, path="nodes", **query):
    return {each["node"]: each["state"] for each in every_item(client, path, **query)}


def outages(client):
    return [(each["open"], each["status"]) for each in every_item(client, "incidents", kind="gateway")]


def told_of_outage(alerts):
    return [each["type"] for each in alerts if each["data"]["kind"] == "gateway"]


@pytest.mark.parametrize(("state", "seconds"), [("offline", 0), ("stopped", gateways.RESTART_SECONDS + 1)])
def test_an_outage_alerts_and_its_nodes_are_unknown_until_it_ends(client, alerter, after, say, state, seconds):
    say(state)
    say(None, seconds)
    assert told_of_outage(after(alerter)) == ["incident.opened"]
    assert states(client) == {"dead": "error", "elsewhere": "normal", "well": "unknown"}
    assert states(client, state="unknown") == {"well": "unknown"}
    assert list(states(client, "maintenance").items()) == [("dead", "error"), ("well", "unknown")]
    well = client.get("/api/v1/nodes/well").json()
    assert (well["channels"][0]["label"], well["faults"], "gateway, barn" in well["advice"]) == ("unknown", 0, True)
    counts = client.get("/api/v1/overview").json()["counts"]
    assert (counts["unknown"], counts["normal"], counts["gateways_offline"]) == (1, 1, 1)
    metrics = client.get("/metrics").text
    assert 'motejury_nodes{state="unknown"} 1.0' in metrics
    assert "motejury_gateway_outages 1.0" in metrics
    assert every_item(client, "gateways")[0]["outage"] == every_item(client, "incidents", kind="gateway")[0]["id"]

    say("online")
    assert states(client) == {"dead": "error", "elsewhere": "normal", "well": "normal"}
    assert list(states(client, "maintenance")) == ["dead"]
    assert told_of_outage(after(alerter, 3600)) == ["incident.closed"]


def test_a_brief_restart_raises_nothing(client, say):
    say("stopped")
    say(None, gateways.RESTART_SECONDS - 2)
    assert states(client)["well"] == "normal"
    say("online")
    say(None, 3600)
    assert outages(client) == []


def test_an_orderly_stop_does_not_end_an_outage(client, say):
    say("offline")
    say("stopped")
    assert (outages(client), states(client)["well"]) == ([(True, "new")], "unknown")


def test_only_another_gateway_can_vouch_for_a_node_during_an_outage(sink, client, say):
    say("offline")
    sink.ingest("barn", batch([report(2, "well", "normal"), report(2, "late", "normal")]))
    assert set(states(client, state="unknown")) == {"well", "late"}
    sink.ingest("field", batch([report(3, "well", "normal")]))
    assert set(states(client, state="unknown")) == {"late"}


def test_the_nodes_of_a_forgotten_gateway_stay_unknown(sink, client, say):
    say("offline")
    sink.store([], [("barn", None)])
    assert (outages(client), states(client)["well"]) == ([(False, "new")], "unknown")
    assert list(states(client, "maintenance")) == ["dead"]


def test_dismissing_an_outage_covers_neither_its_nodes_nor_the_next_one(client, alerter, after, say):
    say("offline")
    after(alerter)
    client.patch(f"/api/v1/incidents/{every_item(client, 'gateways')[0]['outage']}", json={"status": "dismissed"})
    assert (states(client)["well"], list(states(client, "maintenance"))) == ("unknown", ["dead"])
    say("online")
    say("offline")
    assert outages(client) == [(True, "new")]
    assert told_of_outage(after(alerter)) == ["incident.opened"]


def test_a_running_sink_tells_of_a_gateway_that_stopped_for_good(tmp_path, receiver, monkeypatch):
    monkeypatch.setattr(gateways, "RESTART_SECONDS", 0.2)
    settings = {"db": tmp_path / "sink.db", "webhooks": (receiver.url,), "webhook_secret": WEBHOOK_SECRET}
    with serving(**settings) as (sink, client), Gateway(sink.broker_url) as gateway:
        gateway.deliver(batch([report(1, "well", "normal")]))
        gateway.publish("status", json.dumps({"state": "stopped", "time": 1}))
        ((_, body),) = wait_for(lambda: receiver.posts, "the alert")
        assert "was stopped and has not come back" in json.loads(body)["data"]["reason"]
        assert states(client) == {"well": "unknown"}
