"""What each released agent really sent, byte for byte, through a broker. `record_gateway.py` tells the story."""

import base64
import json
from pathlib import Path

import pytest

from motejury_node.wire import codec
from motejury_node.wire.messages import Batch
from support.servers import wait_for
from support.sinks import WEBHOOK_SECRET, Gateway, every_item, serving


@pytest.mark.parametrize("recording", sorted(Path(__file__).parent.glob("gateways/*.json")), ids=lambda path: path.stem)
def test_all_is_stored_and_its_clock_step_does_not_hide_a_dead_sensor(recording, tmp_path, mosquitto, now, receiver):
    messages = [
        (time, name.split("/")[2], base64.b64decode(text)) for time, name, text in json.loads(recording.read_text())
    ]
    settings = {"broker": mosquitto.url, "webhooks": (receiver.url,), "webhook_secret": WEBHOOK_SECRET}
    sent = set()
    with serving(db=tmp_path / "sink.db", **settings) as (sink, client), Gateway(mosquitto.url) as gateway:
        wait_for(lambda: client.get("/healthz").is_success, "the sink to subscribe")
        for now[0], stream, payload in messages:
            gateway.publish(stream, payload)
            if stream == "reports":
                batch = codec.decode(payload, Batch)
                sent |= {each.id for each in batch.reports}
                wait_for(lambda batch=batch: batch.token in gateway.acknowledged, "the acknowledgement")
        wait_for(lambda: every_item(client, "gateways")[0]["state"] == "stopped", "the last status")
        assert {each["id"] for each in every_item(client, "reports")} == sent
        assert sink.service.counts["malformed_messages"] == 0
        nodes = [(each["name"], each["x"], each["state"], each["kind"]) for each in every_item(client, "nodes")]
        assert nodes == [("Küche", 0, "error", "range"), (None, 5, "normal", ""), (None, 0, "normal", "")]
        assert [each["nodes"] for each in every_item(client, "incidents", kind="limit", open=False)] == [["n1"]]
        assert client.get("/api/v1/series?node=n2&channel=temperature").json()["value"][-1] == pytest.approx(
            22, abs=0.3
        )
        (death,) = every_item(client, "incidents", open=True)

        def is_told():
            now[0] += 1
            alerts = [json.loads(body)["data"] for _, body in receiver.posts]
            return any(each["id"] == death["id"] and each["open"] for each in alerts)

        wait_for(is_told, "the alert")
