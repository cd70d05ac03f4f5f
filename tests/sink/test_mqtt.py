"""A whole sink, with real brokers."""

import json
import socket

import pytest

from motejury_node.wire import codec
from motejury_node.wire.codec import MAX_MESSAGE_BYTES
from motejury_sink.ingest import link
from motejury_sink.ingest.broker import MAX_PACKET_BYTES
from motejury_sink.store import gateways
from support.servers import Mosquitto, wait_for
from support.sinks import Gateway, batch, episode, every_item, report, serving


def test_the_embedded_broker_carries_reports_wills_and_the_directory(tmp_path):
    will = {"state": "offline", "time": 1}
    with serving(db=tmp_path / "sink.db") as (sink, client), Gateway(sink.broker_url, "a/b", will=will) as gateway:
        gateway.publish("status", json.dumps({"state": "online", "time": 1}))
        gateway.deliver(batch(episode(1, 9, "n0", "error", "offset")))
        assert [each["gateway"] for each in every_item(client, "reports")] == ["a/b"] * 2
        assert len(every_item(client, "incidents")) == 1

        for count, name in enumerate(("Shed", "Barn"), 1):
            client.patch("/api/v1/nodes/n0", json={"name": name})
            wait_for(lambda count=count: len(gateway.directories) == count, "the directory")
        gateway.publish("status", json.dumps({"state": "online", "time": 2, "directory_revision": "stale"}))
        wait_for(lambda: len(gateway.directories) == 3, "the directory again")
        assert [each.nodes[0].name for each in gateway.directories] == ["Shed", "Barn", "Barn"]

        gateway.mqtt.socket().shutdown(socket.SHUT_RDWR)
        wait_for(lambda: every_item(client, "incidents", kind="gateway", open=True), "the outage")


def test_a_gateway_that_goes_quiet_without_a_will_has_an_outage(tmp_path, monkeypatch):
    for module in (link, gateways):
        monkeypatch.setattr(module, "OVERDUE_SECONDS", 0.3)
    with serving(db=tmp_path / "sink.db") as (sink, client), Gateway(sink.broker_url) as gateway:
        gateway.publish("status", json.dumps({"state": "online", "time": 1}))
        wait_for(lambda: every_item(client, "incidents", kind="gateway", open=True), "the outage")


def test_a_malformed_message_is_named_and_counted_and_the_next_is_stored(tmp_path, mosquitto, caplog):
    oversized = codec.encode(batch(report(step, "n0", "normal") for step in range(MAX_MESSAGE_BYTES // 150)))
    bad = {
        "empty": ("reports", b""),
        "version 123": ("reports", b"{}"),
        "malformed": ("reports", codec.encode(batch([report(1, "n0", "odd")]))),
        "unpacks to over the limit": ("reports", oversized),
        "status message is malformed": ("status", b'{"state": "asleep"}'),
        "status message is over the limit": ("status", b" " * (link.MAX_STATUS_BYTES + 1)),
    }
    with serving(db=tmp_path / "sink.db", broker=mosquitto.url) as (_, client), Gateway(mosquitto.url) as gateway:
        gateway.deliver(batch(token="first"))
        for number, (stream, payload) in enumerate(bad.values()):
            gateway.mqtt.publish(f"motejury/v1/{stream}/g{number}", payload, 1)
        gateway.mqtt.publish(f"motejury/v1/reports/{'g' * 201}", codec.encode(batch()), 1)
        gateway.deliver(batch([report(1, "n0", "event")]))
        assert len(every_item(client, "reports")) == 1
        assert "motejury_malformed_messages_total 7.0" in client.get("/metrics").text
    assert [cause for cause in bad if cause not in caplog.text] == []
    assert "Traceback" not in caplog.text


def test_health_follows_the_broker_and_the_database_and_nothing_is_lost(tmp_path, postgres, caplog):
    broker = Mosquitto(tmp_path)
    with serving(db=postgres.new_database(), broker=broker.url) as (_, client):
        wait_for(lambda: f"cannot connect to the broker at {broker.url}" in caplog.text, "the message")
        health = client.get("/healthz")
        assert (health.status_code, health.json()["broker"], health.json()["database"]) == (503, False, True)
        with broker, Gateway(broker.url) as gateway:
            wait_for(lambda: client.get("/healthz").is_success, "health")
            postgres.stop()
            try:
                gateway.publish("reports", codec.encode(batch([report(1, "n0", "event")])))
                gateway.publish("status", b'{"state": "offline"}')
                assert client.get("/healthz").json()["database"] is False
                assert client.get("/api/v1/reports").status_code == 503
                wait_for(
                    lambda: "will keep trying" in caplog.text.partition("cannot use the database")[2], "the message"
                )
                assert not gateway.acknowledged
            finally:
                postgres.start()
            gateway.deliver(batch([report(1, "n0", "event")]))
            assert [each["label"] for each in every_item(client, "incidents")] == ["error", "event"]
    assert "Traceback" not in caplog.text


def test_a_sink_hears_only_its_own_gateways_and_leaves_a_flood_to_be_resent(tmp_path, mosquitto, monkeypatch):
    monkeypatch.setattr(link, "MAX_WAITING_BYTES", 2000)
    batches = [batch([report(step, "n0", "normal")], token=str(step)) for step in range(10)]
    with (
        serving(db=tmp_path / "sink.db", broker=mosquitto.url, gateways=("barn",)) as (sink, client),
        Gateway(mosquitto.url) as gateway,
    ):
        gateway.deliver(batch())
        gateway.mqtt.publish("motejury/v1/reports/field", codec.encode(batch([report(1, "other", "event")])), 1)
        with sink.service.database.write():
            for each in batches * 3:
                gateway.publish("reports", codec.encode(each))
            wait_for(lambda: sink.service.counts["dropped_messages"], "the limit")
        gateway.deliver(*batches)
        assert [each["node"] for each in every_item(client, "reports")] == ["n0"] * 10


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with serving(db=tmp_path_factory.mktemp("guarded") / "sink.db", broker_passwords={"barn": "hay"}) as (sink, _):
        yield sink.broker_url


@pytest.mark.parametrize("login", [None, ("barn", "straw"), ("nobody", "")])
def test_a_wrong_login_is_refused_and_leaves_the_rightful_client_connected(guarded, login):
    with Gateway(guarded, login=("barn", "hay")) as rightful, Gateway(guarded, login=login) as stranger:
        assert stranger.connections[0] == "Not authorized"
        rightful.deliver(batch())
        assert rightful.connections == ["Success"]


def test_an_oversized_packet_ends_only_its_own_connection(guarded):
    with Gateway(guarded, login=("barn", "hay")) as gateway:
        gateway.mqtt.publish("anything", bytes(MAX_PACKET_BYTES + 1))
        wait_for(lambda: len(gateway.connections) == 2, "the next connection")
        gateway.deliver(batch())
