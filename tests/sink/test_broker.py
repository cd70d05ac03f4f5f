"""The embedded broker, with paho as its client and with bare sockets for clients that misbehave."""

import contextlib
import queue
import random
import socket
import time

import pytest
from paho.mqtt import client as paho

from motejury_sink.ingest.broker import exchange
from support.servers import wait_for
from support.sinks import serving


@pytest.fixture
def port(tmp_path):
    with serving(db=tmp_path / "sink.db") as (sink, _):
        yield int(sink.broker_url.rpartition(":")[2])


class Party(contextlib.AbstractContextManager):
    def __init__(self, port, name="", lasting=False, username=None, **options):
        self._heard, self._answers = queue.Queue(), queue.Queue()
        self.mqtt = paho.Client(paho.CallbackAPIVersion.VERSION2, name, clean_session=not lasting, **options)
        self.mqtt.username_pw_set(username)
        self.mqtt.on_message = lambda _, __, message: self._heard.put(message)
        self.mqtt.on_connect = lambda _, __, flags, *___: self._answers.put(flags.session_present)
        self.mqtt.on_subscribe = self.mqtt.on_unsubscribe = lambda _, __, ___, codes, ____: self._answers.put(codes)
        self.mqtt.connect("127.0.0.1", port)
        self.mqtt.loop_start()
        self.is_resumed = self._answers.get(timeout=30)

    def subscribe(self, topic_filter, qos=1):
        self.mqtt.subscribe(topic_filter, qos)
        return self._answers.get(timeout=30)

    def publish(self, topic, payload=b"x", qos=1, retain=False):
        self.mqtt.publish(topic, payload, qos, retain).wait_for_publish(30)

    def heard(self):
        """All that the broker has for it so far."""
        mark = f"$mark/{random.random()}"
        self.subscribe(mark)
        self.publish(mark)
        messages = []
        while (message := self._heard.get(timeout=30)).topic != mark:
            messages.append(message)
        return messages

    def topics(self):
        return [message.topic for message in self.heard()]

    def __exit__(self, *_):
        self.mqtt.disconnect()
        self.mqtt.loop_stop()


def text(words):
    return len(words).to_bytes(2) + words


def framed(head, body):
    return bytes((head, len(body))) + body


def bare(port, keep_alive=0):
    """Connected as `bare`, with a will on `will`."""
    wire = socket.create_connection(("127.0.0.1", port), timeout=30)
    hello = text(b"MQTT") + b"\4\6" + keep_alive.to_bytes(2) + text(b"bare") + text(b"will") + text(b"gone")
    wire.sendall(framed(0x10, hello))
    assert wire.recv(4) == b"\x20\2\0\0"
    return wire


def test_a_quiet_client_is_cut_off_after_one_and_a_half_keep_alives_and_its_will_is_published(port):
    with Party(port) as witness:
        witness.subscribe("will")
        with bare(port, keep_alive=1) as wire:
            began = time.monotonic()
            wire.sendall(b"\xc0\0")
            assert wire.recv(2) == b"\xd0\0"
            assert wire.recv(1) == b""
            assert time.monotonic() - began >= 1.5
        assert witness.topics() == ["will"]


def test_only_a_disconnect_withdraws_the_will(port):
    with Party(port) as witness:
        witness.subscribe("will")
        with bare(port) as replaced, bare(port) as leaving:
            leaving.sendall(b"\xe0\0")
            assert replaced.recv(1) == leaving.recv(1) == b""
        assert witness.topics() == ["will"]


@pytest.mark.parametrize("qos", [0, 1])
def test_little_is_held_for_a_subscriber_that_stops_reading_and_others_go_on(port, monkeypatch, caplog, qos):
    monkeypatch.setattr(exchange, "MAX_SESSION_BYTES", 1 << 20)
    with bare(port) as stalled, Party(port) as sound:
        stalled.sendall(framed(0x82, b"\0\1" + text(b"flood") + bytes([qos])))
        assert stalled.recv(5)[0] == 0x90
        sound.subscribe("flood")
        for _ in range(400):
            sound.publish("flood", bytes(100_000))
        assert len(sound.heard()) == 400
        stalled.settimeout(1)
        held = 0
        with contextlib.suppress(TimeoutError):
            while data := stalled.recv(1 << 20):
                held += len(data)
    # The rest is in the kernel's buffers.
    assert held < 20_000_000
    assert "drops messages for 'bare'" in caplog.text


def test_retained_messages_go_only_to_who_subscribes_to_them(port):
    with Party(port) as first:
        first.subscribe("a/#")
        for topic in ("a/1", "a/2", "b/1"):
            first.publish(topic, retain=True)
        first.publish("a/2", b"", retain=True)
        assert [message.retain for message in first.heard()] == [False] * 3
        with Party(port) as second:
            assert second.topics() == []
            second.subscribe("a/+")
            assert [(message.topic, message.retain) for message in second.heard()] == [("a/1", True)]
        assert first.topics() == []


def test_a_lasting_session_keeps_qos_1_in_order_and_repeats_what_was_not_acknowledged(port):
    with Party(port) as sensor:
        with Party(port, "gw", lasting=True, manual_ack=True) as forgetful:
            forgetful.subscribe("r/#")
            sensor.publish("r/unacknowledged")
            wait_for(forgetful._heard.qsize, "the message")
        for qos in (0, 1, 2):
            sensor.publish(f"r/{qos}", qos=qos)
        with Party(port, "gw", lasting=True, username="another") as stranger:
            assert (stranger.is_resumed, stranger.topics()) == (False, [])
        with Party(port, "gw", lasting=True) as back:
            assert back.is_resumed
            assert [(each.topic, each.dup) for each in back.heard()] == [
                ("r/unacknowledged", True),
                ("r/1", False),
                ("r/2", False),
            ]
        with Party(port, "gw") as clean:
            sensor.publish("r/later")
            assert (clean.is_resumed, clean.topics()) == (False, [])


def test_absent_sessions_and_retained_messages_are_bounded(port, monkeypatch, caplog):
    monkeypatch.setattr(exchange, "MAX_ABSENT_BYTES", 25_000)
    monkeypatch.setattr(exchange, "MAX_RETAINED_BYTES", 15_000)
    for name in ("older", "newer"):
        with Party(port, name, lasting=True) as party:
            party.subscribe("big/#")
    with Party(port) as sensor:
        for number in range(2):
            sensor.publish(f"big/{number}", bytes(10_000), retain=True)
        sensor.subscribe("big/#")
        assert sensor.topics() == ["big/0"]
    with Party(port, "newer", lasting=True) as newer, Party(port, "older", lasting=True) as older:
        assert (newer.topics(), older.is_resumed) == (["big/0", "big/1"], False)
    assert "retains no more" in caplog.text and "ends the session of 'older'" in caplog.text


def test_it_routes_as_mosquitto_does(port, mosquitto):
    chance = random.Random(1)

    def path(levels):
        return "/".join(chance.choices(levels, k=chance.randint(1, 3))) or "a"

    steps = [(path(["a", "b", "", "+"]) + chance.choice(["", "/#"]), path(["a", "b", ""])) for _ in range(40)]

    def story(port):
        told = []
        for topic_filter, topic in steps:
            with Party(port, protocol=paho.MQTTv311) as party:
                party.subscribe(topic_filter)
                party.publish(topic, retain=True)
                told.append(sorted((each.topic, each.retain) for each in party.heard()))
        return told

    assert story(port) == story(mosquitto.port)


def test_malformed_packets_end_only_their_own_connection(port, caplog):
    chance = random.Random(1)
    with Party(port) as sound:
        sound.subscribe("after")
        for _ in range(300):
            with bare(port) as wire:
                body = chance.choice([b"", b"\0\1", text(b"a/#"), b"\0\1" + text(b"#/")]) + chance.randbytes(3)
                wire.sendall(framed(chance.randrange(256), body[: chance.randrange(len(body) + 1)]))
        sound.publish("after")
        assert sound.topics() == ["after"]
    assert "the broker closed a connection" in caplog.text
    assert "Traceback" not in caplog.text
