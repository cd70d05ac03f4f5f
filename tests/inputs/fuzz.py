"""Feeds any bytes to the decoders and formats, and on through a gateway, whose output the sink must be able to read.

test_properties.py calls `feed`. For a coverage-guided run, install atheris and, in tests/, run:

    python -m inputs.fuzz -max_total_time=300
"""

import contextlib
import json
import logging
import sys
import tempfile
import zlib
from pathlib import Path

from inputs.samples import NODE_OF, chirpstack

NOW = 1_772_615_700.0
_DEVICE = {"ieee_address": "0x1", "friendly_name": "a", "definition": {"exposes": [{"property": "x", "access": 2}]}}
MESSAGES = [
    *(sample(NOW, 7.5) for sample in NODE_OF),
    ("zigbee2mqtt/bridge/devices", [_DEVICE]),
    ("zigbee2mqtt/bridge/groups", [{"friendly_name": "g"}]),
    ("zigbee2mqtt/bridge/state", {"state": "offline"}),
    ("tele/shed/LWT", "Offline"),
    ("tele/hub/SENSOR", {"ZbReceived": {"0x1": {"Name": "a", "Humidity": 5}}, "E": {"Power": [1, 2]}, "TempUnit": "F"}),
    ("homeassistant/sensor/a/b/config", {"stat_t": "porch/sensor/b/state", "dev_cla": "x", "unit_of_meas": "°F"}),
    ("porch/sensor/b/state", "1"),
    ("zigbee2mqtt/b/temperature", "1"),
    chirpstack(NOW + 1, 0, object={"messages": [[{"measurementId": "4101", "measurementValue": 1, "type": "a"}]]}),
    chirpstack(NOW + 2, 0, object={"history": [{"timestamp": NOW, "a": 1}, {"id": 1, "name": "a", "value": 1}]}),
    ("json/a", {"id": 1, "at": NOW, "a": [{"b": 1}]}),
    ("number/a/b", "1"),
    ("line", "time,node,a\n2026-03-04 09:15,a,1\n04.03.2026 09:16;a;1,5\ntime,node,channel,value\n1,a,b,2"),
    (
        "v3/a/devices/b/up",
        {
            "end_device_ids": {"device_id": "b"},
            "uplink_message": {
                "normalized_payload": [{"air": {"temperature": 1}}],
                "locations": {"user": {"latitude": 1, "longitude": 2, "altitude": 3}},
            },
        },
    ),
]
TOPICS = [*(topic for topic, _ in MESSAGES), "summaries", "batch", "ack", "directory"]


def as_bytes(payload):
    return (payload if isinstance(payload, str) else json.dumps(payload)).encode()


def feed(messages):
    """Returns the counters. Raises if a message causes anything but a UserError, or harms the one after it."""
    from agent.rig import Core
    from motejury_node.agent import Config, Input
    from motejury_node.agent.traffic.intake import Intake
    from motejury_node.errors import UserError
    from motejury_node.reporting import verdict_rows
    from motejury_node.wire import codec
    from motejury_node.wire.messages import Ack, Batch, Directory
    from motejury_node.wire.summaries import decode_summaries, encode_summaries

    mapped = [
        Input("json", topic="json/+", node="{1}{id}", time="at", channels={"x": "a.0.b"}),
        Input("json", topic="json/+"),
        Input("number", topic="number/+/+"),
        Input(file=Path("lines")),
    ]
    core = Core()
    intake = Intake([*Config(broker="").live_inputs(), *mapped], "gw", core.counters)
    for topic, payload in messages:
        if topic == "summaries":
            with contextlib.suppress(UserError):
                core.gateway.hear("other", decode_summaries(payload))
        elif shape := {"batch": Batch, "ack": Ack, "directory": Directory}.get(topic):
            # Hardly any bytes are a DEFLATE stream, so the MessagePack inside needs feeding by itself.
            for message in (payload, b"\1" + zlib.compress(payload, wbits=-15)):
                with contextlib.suppress(UserError):
                    decoded = codec.decode(message, shape)
                    if shape is Directory:
                        core.gateway.apply(decoded, NOW)
        elif topic == "line":
            for line in payload.splitlines():
                core.gateway.take(intake.line(intake.sources[-1], line, NOW, "a line", "lines"), NOW)
        else:
            core.gateway.take(intake.message(topic, payload, False, NOW), NOW)
    last = b'{"node": "the one after", "temperature": 1}'
    core.gateway.take(intake.message("motejury/v1/readings", last, False, NOW), NOW)
    core.gateway.tick(NOW + 1, True)
    core.gateway.finish()
    out = core.gateway.drain()
    assert "the one after" in [verdict.node for verdict in out.verdicts]
    codec.decode(codec.encode(Batch("t", tuple(out.reports), tuple(out.digests), tuple(out.nodes))), Batch)
    decode_summaries(encode_summaries(out.summaries[:4000]))
    verdict_rows(out.verdicts)
    return core.counters


def _main():
    import atheris
    import msgspec

    with atheris.instrument_imports(include=["motejury_node"]):
        feed([])
    from motejury_node.wire.messages import Ack, Batch, Digest, Directory, NodeEntry, Report

    logging.disable()
    entry = NodeEntry("plain", x=1.0, y=2.0, group="g", retired=True, accepted={"a": NOW})
    batch = Batch("t", (Report(NOW, "a", "b", "error"),), (Digest("a", "b", NOW, NOW, 1, 1, 1, 1, 1),), (entry,))
    seeds = [as_bytes(payload) for _, payload in MESSAGES] + [b"\1\1a" + bytes(11)]
    seeds += map(msgspec.msgpack.encode, (batch, Ack(("t",)), Directory("r", (entry,))))
    with tempfile.TemporaryDirectory() as corpus:
        for index, seed in enumerate(seeds):
            Path(corpus, str(index)).write_bytes(bytes([index]) + seed)

        def one(data):
            feed([(TOPICS[part[0] % len(TOPICS)], part[1:]) for part in data.split(b"~~~") if part])

        atheris.Setup([*sys.argv, corpus], one)
        atheris.Fuzz()


if __name__ == "__main__":
    _main()
